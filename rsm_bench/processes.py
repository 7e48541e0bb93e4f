"""Child processes that leave Ctrl-C to their parent and never outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil


def start_process(
    serve: Callable[..., object], *args: Any, may_fork: bool = True
) -> tuple[Any, Connection]:
    """Run `serve(connection, *args)` in a child. Returns it and this end of the connection."""
    # A fork inherits the imports and the loaded kernels, which saves each child over a second.
    context: Any = multiprocessing.get_context(
        "fork" if may_fork and sys.platform == "linux" else "spawn"
    )
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(os.getpid(), serve, theirs, *args), daemon=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # idle threads
        process.start()
    theirs.close()
    return process, ours


@contextmanager
def main_script_hidden() -> Iterator[None]:
    """A spawned child would run the user's script again, unless that had a `__main__` guard.

    Ours need nothing of it, as the classes and functions that it defines are sent to them.
    """
    namespace = vars(sys.modules["__main__"])
    hidden: dict[str, Any] = {
        name: namespace[name] for name in ("__file__", "__spec__") if name in namespace
    }
    namespace.update(__file__=None, __spec__=None)
    try:
        yield
    finally:
        del namespace["__file__"]
        namespace.update(hidden)


def _run(parent: int, serve: Callable[..., object], *args: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        serve(*args)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent and psutil.pid_exists(parent):
        time.sleep(0.2)
    os._exit(1)


def kill_tree(process: Any) -> None:
    if process.is_alive():
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
    process.join()
