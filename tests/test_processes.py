import multiprocessing
import os
from pathlib import Path

import pytest
from commands import wait_until

from rsm_bench import processes
from rsm_bench.processes import map_in_forks

with_forks = pytest.mark.skipif(not processes.CAN_FORK, reason="no forks")


def once_a_fork_has_begun(in_a_fork):
    """A function that gives its item and its process. A fork first calls `in_a_fork`."""
    parent = os.getpid()

    def function(item):
        if os.getpid() != parent:
            Path("begun").touch()
            in_a_fork()
        wait_until(Path("begun").exists)
        return item, os.getpid()

    return function


@with_forks
@pytest.mark.usefixtures("here")
def test_forks_share_the_items_and_the_order_stays():
    items, makers = zip(*map_in_forks(once_a_fork_has_begun(int), range(9), 3), strict=True)
    assert items == tuple(range(9))
    assert set(makers) - {os.getpid()}
    assert not set(makers) & {child.pid for child in multiprocessing.active_children()}


@with_forks
@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("mishap", [lambda: os._exit(1), lambda: 1 / 0], ids=["dies", "raises"])
def test_what_a_fork_does_not_deliver_is_done_again(mishap):
    results = map_in_forks(once_a_fork_has_begun(mishap), range(4), 2)
    assert results == [(item, os.getpid()) for item in range(4)]


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        map_in_forks(lambda item: 1 / item, [1, 0, 2], 2)


def test_without_forks_all_is_done_here(monkeypatch):
    monkeypatch.setattr(processes, "CAN_FORK", False)
    assert map_in_forks(lambda _: os.getpid(), range(3), 3) == [os.getpid()] * 3
