import subprocess
import sys
from pathlib import Path

import pytest
from commands import (
    QUIET,
    answers,
    assert_same_scores,
    call,
    finish,
    free_port,
    scores,
    start,
    wait_until,
    write_learner,
)

pytestmark = pytest.mark.usefixtures("here")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers, in a folder that holds none of the user's files."""
    port, elsewhere = free_port(), tmp_path_factory.mktemp("node")
    address = f"tcp://127.0.0.1:{port}"
    worker = f"worker {address} --host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard"
    scheduler = (
        f"scheduler --host 127.0.0.1 --port {port} --no-dashboard --dashboard-address 127.0.0.1:0"
    )
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *line.split()], cwd=elsewhere, stderr=subprocess.DEVNULL
        )
        for line in (scheduler, worker, worker)
    ]
    try:
        wait_until(lambda: answers(port))
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()


def test_losing_a_worker_midway_changes_no_score(cluster, here):
    address, workers = cluster
    # Each worker reports in, then waits, so that the kill lands in the middle of a job.
    wait = f"while not os.path.exists('{here}/go'): time.sleep(0.01)"
    write_learner("own", f"open(f'{here}/busy{{os.getppid()}}', 'w').close()\n        {wait}")
    line = f"run data=[wine,glass] learner=[own,tree,knn] L=5 {QUIET}"
    process = start(f"{line} executor=dask executor.address={address} out=dask")
    wait_until(lambda: list(here.glob("busy*")))
    victim = next(own for own in workers if Path(f"busy{own.pid}").exists())
    victim.kill()
    Path("go").touch()
    finish(process)
    call(f"{line} out=local")
    assert_same_scores("dask", "local")


def test_on_a_local_cluster_a_hang_or_a_crash_costs_only_its_own_cells():
    write_learner("hangs", "time.sleep(600)")
    write_learner("dies", "os._exit(7)")
    line = "run data=wine method=single learner=[hangs,dies,tree] timeout=2 executor=dask"
    call(f"{line} {QUIET} out=o", code=1)
    statuses = scores("o").groupby("learner")["status"].agg(set).to_dict()
    assert statuses == {"dies": {"failed"}, "hangs": {"timeout"}, "tree": {"ok"}}


def test_slurm_jobs_ask_for_what_the_config_says():
    from rsm_bench.sweep.config.hydra_adapter import configs
    from rsm_bench.sweep.execution.cluster import slurm_arguments

    [config] = configs(["executor=slurm", "executor.slurm.queue=long"])
    job = pytest.importorskip("dask_jobqueue.slurm").SLURMJob
    script = job("tcp://127.0.0.1:1", **slurm_arguments(config.executor)).job_script()
    assert all(
        part in script for part in ("-p long", "--cpus-per-task=8", "--nthreads 1", "--nworkers 8")
    )
