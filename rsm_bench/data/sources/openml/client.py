"""The process that runs the OpenML client. It reads requests and writes replies as JSON lines."""

import json
import os
import sys
import tempfile
import threading
from functools import partialmethod
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import numpy as np
import openml
import pyarrow as pa
import requests
from openml.exceptions import (
    OpenMLHashException,
    OpenMLNotAuthorizedError,
    OpenMLPrivateDatasetError,
    OpenMLServerException,
)

from rsm_bench.data.files.arff import parse_arff
from rsm_bench.data.limits import check_file_size
from rsm_bench.data.settings import without_credentials
from rsm_bench.data.sources.openml.cache import Record, write_record
from rsm_bench.errors import UserError

DEADLINE_IN_TIMEOUTS = 30  # ends a download that trickles and so is never silent
DATABASE_BUSY = 107
TASKS = {1: "classification", 2: "regression"}


def download_dataset(number: int) -> Record:
    dataset = openml.datasets.get_dataset(number, download_data=True)
    path = Path(str(dataset.data_file))
    check_file_size(path.stat().st_size)
    # The client's own parser fails on sparse data with a nominal column.
    table = parse_arff(path.read_text(encoding="utf-8"))

    def named(values: list[str]) -> list[str]:
        """OpenML may join several names with commas."""
        parts = [part.strip(" \"'") for value in values for part in [value, *value.split(",")]]
        return [name for name in table.names if name in parts]

    facts = {
        "name": dataset.name,
        "target": dataset.default_target_attribute,
        "ignored": named(dataset.ignore_attribute or []),
        "row_id": named([dataset.row_id_attribute or ""]),
    }
    return Record.of_dataset(table.names, table.columns, facts)


def download_task(number: int) -> Record:
    task: Any = openml.tasks.get_task(number)
    if task.task_type_id.value not in TASKS:
        raise UserError(f"it is a {task.task_type} task. Choose classification or regression.")
    splits = [
        {"repeat": repeat, "fold": fold, "train": samples[0].train, "test": samples[0].test}
        for repeat, folds in sorted(task.download_split().split.items())
        for fold, samples in sorted(folds.items())
    ]
    # Splits have no checksum, so a file that was cut short shows only in what it lacks.
    declared = task.estimation_procedure["parameters"]
    expected = int(declared.get("number_repeats") or 1) * int(declared.get("number_folds") or 1)
    rows = [np.sort(np.concatenate([split["train"], split["test"]])) for split in splits]
    if len(splits) < expected or any(not np.array_equal(r, range(len(rows[0]))) for r in rows):
        raise ValueError("the file of its folds is incomplete")
    kind = TASKS[task.task_type_id.value]
    facts = {"dataset": task.dataset_id, "target": task.target_name, "task": kind}
    return Record(pa.Table.from_pylist(splits), facts)


def download_suite(number: int) -> Record:
    tasks = openml.study.get_suite(number).tasks
    if not tasks:
        raise UserError("it holds no tasks. Check the id.")
    return Record(pa.table({"task": tasks}), {})


DOWNLOADS = {"dataset": download_dataset, "task": download_task, "suite": download_suite}


def explain(error: Exception, timeout: float) -> tuple[str, bool]:
    """What went wrong, and whether another try might help."""
    if isinstance(error, UserError):
        return str(error), False
    if isinstance(error, OpenMLPrivateDatasetError | OpenMLNotAuthorizedError):
        return "it is private. Set your API key with `openml configure apikey`.", False
    if isinstance(error, OpenMLServerException):
        said = f"the server says {error.message.removesuffix(' - None')!r} (code {error.code})"
        return (said, True) if error.code == DATABASE_BUSY else (f"{said}. Check the id.", False)
    if isinstance(error, OpenMLHashException):
        return "the file does not match its checksum", True
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"the server was silent for {timeout:g} s", True
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short", True
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered with HTTP {error.response.status_code}", True
    if isinstance(error, requests.ConnectionError):
        return f"no connection to {openml.config.server}", True
    if isinstance(error, ExpatError):
        return "the reply is not OpenML's XML", True
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0]}", True


def _raise_for_outage(response: requests.Response, **_: object) -> None:
    if response.status_code != 200 and "oml:error" not in response.text:
        response.raise_for_status()


def serve(request: dict[str, Any]) -> dict[str, Any]:
    # The client deletes and rewrites its cache as it goes, so each try gets an empty one.
    with tempfile.TemporaryDirectory(dir=os.environ["OPENML_CACHE_DIR"]) as scratch:
        openml.config.set_root_cache_directory(scratch)
        try:
            record = DOWNLOADS[request["kind"]](request["number"])
        except Exception as error:
            message, transient = explain(error, request["timeout"])
            if openml.config.apikey:
                message = message.replace(openml.config.apikey, "***")
            return {"error": without_credentials(message)[:400], "transient": transient}
    try:
        write_record(Path(request["path"]), record)
    except OSError as error:
        return {"error": f"the cache cannot be written ({error}). Set RSM_BENCH_CACHE."}
    return {}


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    own_server, own_key = openml.config.server.rstrip("/"), openml.config.apikey
    openml.config.set_retry_policy("human", n_retries=1)
    send = requests.Session.request
    for line in sys.stdin:
        request = json.loads(line)
        openml.config.server = request["server"]
        # The user's key goes only to the server that it was configured for.
        openml.config.apikey = own_key if request["server"] == own_server else ""
        # The client has no setting for a timeout, and it hides the status of an outage.
        requests.Session.request = partialmethod(  # type: ignore[method-assign, assignment]
            send, timeout=request["timeout"], hooks={"response": _raise_for_outage}
        )
        deadline = threading.Timer(DEADLINE_IN_TIMEOUTS * request["timeout"], os._exit, [1])
        deadline.daemon = True
        deadline.start()
        reply = serve(request)
        deadline.cancel()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
