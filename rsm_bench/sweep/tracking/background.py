"""Keep the MLflow mirror in a process of its own, so that it can never hold up a sweep."""

import os
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from rsm_bench.processes import kill_tree, start_process
from rsm_bench.sweep.config.schema import Tracking
from rsm_bench.sweep.tracking.client import sqlite_path, tracking_uri, without_secrets
from rsm_bench.sweep.tracking.mirror import Mirror

_PATIENCE = {"file": 60, "server": 12}  # seconds without progress before giving up


class _Service:
    """Works through the calls in one thread, and answers the parent at once in another."""

    def __init__(self, connection: Connection, tracking: Tracking, uri: str, folder: Path) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MLflow's own messages can quote the URI
        self._calls: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._last_progress, self._error = time.monotonic(), ""
        work = threading.Thread(target=self._work, args=(tracking, uri, folder), daemon=True)
        work.start()
        while call := connection.recv():
            self._calls.put(call)
        self._calls.put(("", ()))
        patience = _PATIENCE["file" if sqlite_path(uri) else "server"]
        work.join(0.5)
        while work.is_alive() and time.monotonic() < self._last_progress + patience:
            work.join(0.5)
        connection.send(f"no answer for {patience} seconds" if work.is_alive() else self._error)

    def _pulse(self) -> None:
        self._last_progress = time.monotonic()

    def _work(self, tracking: Tracking, uri: str, folder: Path) -> None:
        try:
            mirror = Mirror(tracking, uri, folder, self._pulse)
            while True:
                method, arguments = self._calls.get()
                self._pulse()
                if not method:
                    return
                getattr(mirror, method)(*arguments)
        except Exception as error:
            self._error = f"{type(error).__name__}: {error}"


class BackgroundMirror:
    """Calls on a `Mirror` that return at once."""

    def __init__(self, tracking: Tracking, folder: Path) -> None:
        self._uri, self._process = tracking_uri(tracking.uri, folder), None
        if tracking.enabled:
            self._process, self._connection = start_process(_Service, tracking, self._uri, folder)

    def call(self, method: str, *arguments: Any) -> None:
        if self._process:
            with suppress(OSError):  # `finish` reports a dead process
                self._connection.send((method, arguments))

    def finish(self) -> str:
        """Wait while the mirror makes progress. Returns what went wrong, if anything did."""
        if not self._process:
            return ""
        try:
            self._connection.send(None)
            return without_secrets(self._connection.recv(), self._uri)[:300]
        except (EOFError, OSError):
            return "its process died"

    def close(self) -> None:
        if self._process:
            kill_tree(self._process)
