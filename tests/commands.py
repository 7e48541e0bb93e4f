"""Call `rsm-bench` as a user does, in a process of its own."""

import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from rsm_bench.cli import main
from rsm_bench.results import ROW_KEY, TIMES, read_results

CASES = Path(__file__).parent / "cases"
QUIET = "report=false tracking.enabled=false cv.folds=2"
_SLOW_IMPORTS = [
    "rsm_bench.sweep.driver",
    "rsm_bench.commands.run",
    "rsm_bench.analysis.report.gallery",
]


def start(line, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "rsm_bench", *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finish(process, code=0):
    try:
        output = process.communicate(timeout=240)[0]
    finally:
        process.kill()
    return _checked(output, process.returncode, code)


def _checked(output, exit_code, expected):
    assert exit_code == expected, output
    assert "Traceback" not in output, output
    return output


def call(line, code=0, **options):
    """The command's output. Without `options`, its process is forked with the imports done."""
    if options or sys.platform != "linux":
        return finish(start(line, **options), code)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        process = context.Process(target=_main, args=(line.split(), dict(os.environ), log.name))
        process.start()
        process.join(240)
        process.kill()
        return _checked(log.read(), process.exitcode, code)


def _main(words, environment, log):
    os.environ.clear()
    os.environ.update(environment)
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    sys.exit(main(words))


def scores(folder):
    """The folder's scores, in a fixed order and without the times."""
    return read_results(folder).scores.drop(columns=TIMES).sort_values(ROW_KEY, ignore_index=True)


def assert_same_scores(first, second):
    pd.testing.assert_frame_equal(scores(first), scores(second), check_exact=True)


def stored_units(folder):
    return sorted(Path(folder).glob("units/*/*.json"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_learner(name, fit_body, folder=Path()):
    """A user's own learner: a decision stump whose `fit` first runs `fit_body`."""
    (folder / "conf/learner").mkdir(parents=True, exist_ok=True)
    (folder / f"conf/learner/{name}.yaml").write_text(f"_target_: {name}_code.Own\nmax_depth: 1\n")
    (folder / f"{name}_code.py").write_text(
        "import os, time\n"
        "from sklearn.tree import DecisionTreeClassifier\n"
        "class Own(DecisionTreeClassifier):\n"
        "    def fit(self, X, y, sample_weight=None):\n"
        f"        {fit_body}\n"
        "        return super().fit(X, y, sample_weight)\n"
    )
