"""Run units on this machine's cores, or hand them to Dask."""

from collections import deque
from collections.abc import Callable, Generator
from functools import lru_cache
from multiprocessing.connection import wait

from joblib import effective_n_jobs

from rsm_bench.errors import UserError
from rsm_bench.sweep.config.schema import Config
from rsm_bench.sweep.execution.compilation import ensure_compiled
from rsm_bench.sweep.execution.jobs import make_jobs, order_for
from rsm_bench.sweep.execution.worker import Worker
from rsm_bench.sweep.planning.plan import Unit
from rsm_bench.sweep.scoring.fold import Outcome
from rsm_bench.sweep.scoring.table import Table

# Finished units as they land, with None now and then while nothing does.
Landings = Generator[tuple[Unit, Outcome] | None, None, None]


def n_workers(config: Config) -> int:
    return effective_n_jobs(config.n_jobs or -1)


def execute(units: list[Unit], config: Config, say: Callable[[str], None]) -> Landings:
    if not units:
        return
    if not (config.executor.address or config.executor.slurm):
        notice = "Compiling the tuned learners. This happens once and takes up to half a minute."
        ensure_compiled(
            ((unit.dataset.task, unit.procedure) for unit in units), lambda: say(notice)
        )
    if config.executor.kind == "local":
        yield from _run_locally(units, config)
        return
    try:
        from rsm_bench.sweep.execution.cluster import run_on_dask
    except ImportError as error:
        raise UserError(
            f"executor=dask needs {error.name}. In the project's folder: pip install '.[dask]'"
        ) from None
    yield from run_on_dask(units, config, n_workers(config), say)


def _run_locally(units: list[Unit], config: Config) -> Landings:
    jobs = deque(make_jobs(units, n_workers(config), most_seconds=60))
    table_of = lru_cache(maxsize=16)(Table.of)
    running: dict[Worker, deque[Unit]] = {}
    try:
        for _ in range(min(n_workers(config), len(jobs))):
            running[Worker(config.timeout)] = deque()
        while jobs or any(running.values()):
            for worker, own in running.items():
                if jobs and not own:
                    own += (job := jobs.popleft())
                    order = order_for(job, config.seed, config.predictions)
                    worker.begin(table_of(job[0].dataset), order)
            busy = [worker for worker, own in running.items() if own]
            if not wait([worker.connection for worker in busy], timeout=0.1):
                yield None
            for worker in busy:
                if outcome := worker.poll():
                    yield running[worker].popleft(), outcome
    finally:
        for worker in running:
            worker.close()
