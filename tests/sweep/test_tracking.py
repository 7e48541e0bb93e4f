import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from commands import answers, call, finish, free_port, start, wait_until
from mlflow_runs import assert_mirrored

from rsm_bench.sweep.tracking.client import without_secrets

pytestmark = pytest.mark.usefixtures("here")
SWEEP = "run data=wine ratio=half L=[2,5] cv.folds=2 report=false out=o"


def test_reruns_and_larger_grids_add_no_duplicates_and_a_report_needs_only_the_run():
    call(SWEEP)
    [first] = assert_mirrored("o")
    call(SWEEP)
    assert assert_mirrored("o") == {first}
    call(f"{SWEEP} ratio=[half,sqrt] L=[2,5,9] report=true")
    [parent] = assert_mirrored("o")
    assert len(list(Path("o/mlflow-artifacts").glob(f"{parent}/artifacts/report.html"))) == 1
    call(f"report runs:/{parent} out=from_mlflow")
    for table in Path("o/tables").glob("*.csv"):
        assert table.read_text() == Path("from_mlflow/tables", table.name).read_text()


@contextmanager
def mlflow_server(port):
    command = f"-m mlflow server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///server.db"
    server = psutil.Popen(
        [sys.executable, *command.split()],
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        wait_until(lambda: answers(port))
        yield
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def test_a_server_that_was_down_is_brought_up_to_date_and_no_password_leaks():
    port = free_port()
    uri = f"http://someone:hunter2@127.0.0.1:{port}"
    output = call(f"{SWEEP} report=true tracking.uri={uri}")
    assert "rsm-bench sync o" in output
    with mlflow_server(port):
        output += call(f"sync o tracking.uri={uri}")
        output += call(SWEEP, env=os.environ | {"MLFLOW_TRACKING_URI": uri})
        assert_mirrored("o", uri=uri)
    assert "hunter2" not in output
    assert not [
        path for path in Path().rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()
    ]


@pytest.mark.parametrize("uri", ["postgresql://me:s3c@r/et@db/x", "https://host/x?token=s3c@r/et"])
def test_secrets_are_cut_from_messages(uri):
    assert "s3c" not in without_secrets(f"failed for {uri}", uri)


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_the_interface_is_served_on_loopback_at_the_table_of_runs():
    call(SWEEP)
    port = free_port()
    process = start(f"ui --no-browser --port {port}")
    try:
        assert process.stdout.readline().startswith(f"http://127.0.0.1:{port}/#/experiments/1/runs")
        reply = urlopen(f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get?experiment_id=1")
        assert b"rsm-bench" in reply.read()
    finally:
        process.send_signal(signal.SIGINT)
        finish(process)
    wait_until(lambda: not answers(port))


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_the_artifacts_follow_a_folder_that_is_moved_or_copied(relocate):
    call(SWEEP)
    [parent] = assert_mirrored("o")
    relocate("o", "elsewhere")
    before = {path: path.read_bytes() for path in Path("o").rglob("*") if path.is_file()}
    call(f"report runs:/{parent} tracking.uri=sqlite:///elsewhere/mlflow.db out=from_mlflow")
    call("report elsewhere")
    call("sync elsewhere")
    assert {path: path.read_bytes() for path in Path("o").rglob("*") if path.is_file()} == before
    assert Path("o").exists() == (relocate is shutil.copytree)
    assert Path(f"elsewhere/mlflow-artifacts/{parent}/artifacts/report.html").exists()
    assert assert_mirrored("elsewhere") == {parent}
