"""Datasets, tasks and suites from OpenML, downloaded once."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from typing import Any, Self

import numpy as np

from rsm_bench.data.dataset import OfficialSplit
from rsm_bench.data.settings import Column, OpenMLSettings
from rsm_bench.data.sources.openml.cache import Record, read_record, record_path
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

FIRST_PAUSE = 0.5
# A server that fails this many downloads in a row is not asked again for the rest of a suite.
GIVE_UP_AFTER = 5


class OpenML:
    """Reads the cache, and starts a process for the OpenML client only if something is missing.

    In its own process the client can be given a deadline, and its global settings and log
    handlers stay away from those of a user who has imported it too.
    """

    def __init__(self, settings: OpenMLSettings) -> None:
        self.settings = settings
        self._client: subprocess.Popen[str] | None = None
        self._cleanup = ExitStack()
        self._failures_in_a_row = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_client()

    def suite(self, number: int) -> list[int]:
        return self._record("suite", number).table["task"].to_pylist()

    def dataset(self, number: int, target: Column | None) -> tuple[str, Table]:
        """The dataset's name and table. `target` overrides its default target."""
        record = self._record("dataset", number)
        (names, columns), facts = record.dataset(), record.facts
        default = facts["target"]
        if target is None and default not in names:
            raise UserError(
                "OpenML names no single target for it. "
                f"Give one: {{source:openml:{number},target:NAME}}."
            )
        ignored = dict.fromkeys(facts["ignored"], "ignored on OpenML")
        ignored |= dict.fromkeys(facts["row_id"], "row id on OpenML")
        if default and default not in names:
            ignored |= dict.fromkeys(map(str.strip, default.split(",")), "another target")
        table = Table(names, columns, target=default, ignored=ignored, declares_types=True)
        return facts["name"], table

    def task(self, number: int) -> tuple[str, Table]:
        splits, facts = self._record("task", number)
        name, table = self.dataset(facts["dataset"], facts["target"])
        table.target, table.task = facts["target"], facts["task"]
        table.official = tuple(_official_split(row) for row in splits.to_struct_array())
        rows = len(table.columns[0]) if table.columns else 0
        if any(len(train) + len(test) != rows for _, _, train, test in table.official):
            record_path(self.settings.server, "task", number).unlink(missing_ok=True)
            raise UserError(
                f"Its folds do not match the {rows:,} rows of {name}. "
                f"Try again, or use openml:{facts['dataset']} with folds of your own."
            )
        return name, table

    def _record(self, kind: str, number: int) -> Record:
        path = record_path(self.settings.server, kind, number)
        if record := read_record(path):
            return record
        if self.settings.offline:
            state = "is damaged in" if path.exists() else "is not in"
            raise UserError(
                f"OpenML {kind} {number} {state} the cache, and openml.offline is set. "
                "Run `rsm-bench fetch` with the same data where OpenML can be reached."
            )
        self._download({"kind": kind, "number": number, "path": str(path)})
        if record := read_record(path):
            return record
        raise UserError(f"{path} cannot be read back. Set RSM_BENCH_CACHE to another folder.")

    def _download(self, request: dict[str, Any]) -> None:
        what = f"OpenML {request['kind']} {request['number']}"
        if self._failures_in_a_row >= GIVE_UP_AFTER:
            raise UserError(f"{what} was not requested, as the server keeps failing. Try later.")
        tries = self.settings.retries + 1
        for attempt in range(tries):
            time.sleep(FIRST_PAUSE * attempt)
            reply = self._ask(request)
            if not reply.get("transient"):
                self._failures_in_a_row = 0
                if reply:
                    raise UserError(f"{what} cannot be used: {reply['error']}")
                return
        self._failures_in_a_row += 1
        raise UserError(
            f"{what} could not be downloaded in {tries} {'try' if tries == 1 else 'tries'}: "
            f"{reply['error']}. Try later, or check openml.server and openml.timeout."
        )

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        """The client's reply, which is empty once the record is in the cache."""
        client = self._client = self._client or self._start_client()
        assert client.stdin and client.stdout
        # The address may hold a password, so it goes through the pipe and not the command line.
        connection = {"server": self.settings.server, "timeout": self.settings.timeout}
        with suppress(BrokenPipeError):
            print(json.dumps(request | connection), file=client.stdin, flush=True)
        if line := client.stdout.readline():
            return json.loads(line)
        self._stop_client()
        return {"error": "the download passed its deadline or was killed", "transient": True}

    def _start_client(self) -> subprocess.Popen[str]:
        scratch = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="rsm-bench-"))
        client = subprocess.Popen(
            [sys.executable, "-P", "-m", "rsm_bench.data.sources.openml.client"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # the client logs URLs with the API key in them
            text=True,
            # OpenML's Parquet copies come over plain HTTP and have no checksum; its ARFF has one.
            env=os.environ | {"OPENML_CACHE_DIR": scratch, "OPENML_SKIP_PARQUET": "true"},
        )
        self._cleanup.callback(client.communicate)
        self._cleanup.callback(client.kill)
        return client

    def _stop_client(self) -> None:
        self._client = None
        self._cleanup.close()


def _official_split(row: Any) -> OfficialSplit:
    train, test = (row[part].values.to_numpy().astype(np.int64) for part in ("train", "test"))
    return row["repeat"].as_py(), row["fold"].as_py(), train, test
