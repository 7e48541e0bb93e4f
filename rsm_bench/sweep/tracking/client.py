"""Where the MLflow store is, and how to open it."""

import logging
import os
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from rsm_bench.errors import UserError
from rsm_bench.files import cache_folder, write_atomically

STORE = "mlflow.db"
ARTIFACT_FOLDER = "mlflow-artifacts"
_SQLITE = "sqlite:///"
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def tracking_uri(setting: str | None, folder: Path | None) -> str:
    """The setting, else MLFLOW_TRACKING_URI, else the store in `folder` or the newest nearby."""
    uri = setting or os.environ.get("MLFLOW_TRACKING_URI")
    if uri:
        return _SQLITE + path.resolve().as_posix() if (path := sqlite_path(uri)) else uri
    if folder is None:
        places = (STORE, f"*/{STORE}", f"results/*/{STORE}", f"results/runs/*/{STORE}")
        stores = [store for place in places for store in Path().glob(place)]
        if not stores:
            raise UserError("No MLflow store here. Give a results folder or tracking.uri=...")
        folder = max(stores, key=lambda store: store.stat().st_mtime).parent
    return _SQLITE + (folder / STORE).resolve().as_posix()


def sqlite_path(uri: str) -> Path | None:
    return Path(uri.removeprefix(_SQLITE)) if uri.startswith(_SQLITE) else None


def without_secrets(text: str, uri: str) -> str:
    """`text` without the user, password and query of `uri`, wherever in it they stand."""
    for secret in re.findall(r"://(.+)@|\?(.+)", uri):
        for part in filter(None, secret):
            text = text.replace(f"{part}@", "").replace(part, "***")
            text = text.replace(part.partition(":")[2] or part, "***")
    return text


def import_mlflow() -> Any:
    os.environ.update(_IMPATIENT | dict(os.environ) | QUIET)  # read by MLflow as it is imported
    import mlflow

    logging.disable(logging.WARNING)  # its notices can quote the URI
    return mlflow


def open_client(uri: str) -> Any:
    mlflow = import_mlflow()
    if (path := sqlite_path(uri)) and not path.exists():
        _create_store(path, mlflow)
    client = mlflow.MlflowClient(uri)
    if path:
        _follow_move(path)
    return client


def _follow_move(store: Path) -> None:
    """Point our runs at the artifacts beside the store, after their folder was moved or copied.

    MLflow records absolute locations, and has no call that changes one.
    """
    beside = store.parent / ARTIFACT_FOLDER
    find_moved = """
        select distinct experiment_id, artifact_location, tags.value from experiments
        join runs using (experiment_id) join tags using (run_uuid)
        where tags.key = 'rsm.folder' and artifact_location like ? and artifact_location != ?
    """
    with closing(sqlite3.connect(store, timeout=60)) as database, database:
        moved = database.execute(
            find_moved, (f"file:%/{ARTIFACT_FOLDER}", beside.as_uri())
        ).fetchall()
        for experiment, old, folder in moved:
            if folder != "own" and not beside.is_dir():
                continue  # a shared store that moved alone still finds its artifacts
            values = {"experiment": experiment, "old": old, "new": beside.as_uri()}
            database.execute(
                "update runs set artifact_uri = :new || substr(artifact_uri, length(:old) + 1) "
                "where experiment_id = :experiment and instr(artifact_uri, :old || '/') = 1",
                values,
            )
            database.execute(
                "update experiments set artifact_location = :new where experiment_id = :experiment",
                values,
            )


def _create_store(path: Path, mlflow: Any) -> None:
    """Put a finished, empty database in place: building one is slow and must not be cut short."""
    empty = cache_folder() / f"mlflow-{mlflow.__version__}.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".", suffix=".part") as scratch:
        draft = Path(scratch, STORE)
        if _is_sound(empty):
            shutil.copyfile(empty, draft)
        else:
            mlflow.MlflowClient(_SQLITE + draft.as_posix()).search_experiments()
            with suppress(OSError):
                write_atomically(empty, draft.read_bytes())
        with FileLock(path.with_name(f".{path.name}.lock")):
            if not path.exists():
                draft.replace(path)


def _is_sound(database: Path) -> bool:
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as connection,
    ):
        is_empty = connection.execute("select count(*) from runs").fetchone() == (0,)
        return is_empty and connection.execute("pragma quick_check").fetchone() == ("ok",)
    return False


def download_results(run_id: str, uri: str, folder: Path) -> None:
    """Copy a parent run's artifacts into `folder`."""
    if (path := sqlite_path(uri)) and not path.exists():
        raise UserError(f"There is no MLflow store at {path}.")
    try:
        client = open_client(uri)
        run = client.get_run(run_id)
        parent = run.data.tags.get("mlflow.parentRunId", run_id)
        client.download_artifacts(parent, "", str(folder))
    except Exception as error:
        raise UserError(without_secrets(f"Cannot read MLflow run {run_id}: {error}", uri)) from None
