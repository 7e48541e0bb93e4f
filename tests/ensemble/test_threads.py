import threading

from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from rsm_bench import RandomSubspaceClassifier

EVENTS = {name: threading.Event() for name in ("first began", "second began", "first ended")}


class Waiting(DummyClassifier):
    def __init__(self, sets="", waits_for=""):
        super().__init__()
        self.sets, self.waits_for = sets, waits_for

    def fit(self, X, y):
        EVENTS[self.sets].set()
        assert EVENTS[self.waits_for].wait(30)
        return super().fit(X, y)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_fits_that_overlap_leave_the_blas_limit_as_it_was():
    X, y = load_iris(return_X_y=True)

    def first():
        RandomSubspaceClassifier(Waiting("first began", "second began"), 1).fit(X, y)
        EVENTS["first ended"].set()

    with threadpool_limits(2, "blas"):
        thread = threading.Thread(target=first)
        thread.start()
        assert EVENTS["first began"].wait(30)
        RandomSubspaceClassifier(Waiting("second began", "first ended"), 1).fit(X, y)
        thread.join()
        assert blas_threads() == {2}
