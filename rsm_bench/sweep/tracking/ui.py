"""Serve the MLflow interface on loopback, opened at the table of runs."""

import os
import socket
import subprocess
import sys
import time
import webbrowser
from contextlib import suppress

import psutil

from rsm_bench.errors import UserError
from rsm_bench.sweep.tracking.client import QUIET, open_client, sqlite_path, without_secrets
from rsm_bench.terminal import say

_HOST = "127.0.0.1"


def serve(uri: str, experiment: str, port: int, open_browser: bool) -> None:
    if (path := sqlite_path(uri)) and not path.exists():
        raise UserError(f"There is no MLflow store at {path}. Run a sweep first.")
    try:
        found = open_client(uri).get_experiment_by_name(experiment)
    except Exception as error:
        raise UserError(without_secrets(f"Cannot open {uri}: {error}", uri)) from None
    page = (
        f"/#/experiments/{found.experiment_id if found else 0}/runs?workflowType=machine_learning"
    )
    if uri.startswith("http"):
        _show(without_secrets(uri, uri).rstrip("/") + page, open_browser)
        return
    if _answers(port):
        raise UserError(f"Port {port} is in use. Choose another with --port.")
    # The URI goes by the environment, where other users cannot list its password.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        _HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    server = psutil.Popen(
        command,
        env=os.environ | QUIET | settings,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is not None:
            raise UserError(f"MLflow's server stopped with exit code {server.returncode}.")
        _show(f"http://{_HOST}:{port}{page}", open_browser)
        say("Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            server.wait()
    finally:
        with suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                process.kill()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _show(address: str, open_browser: bool) -> None:
    say(address)
    if open_browser:
        webbrowser.open(address)
