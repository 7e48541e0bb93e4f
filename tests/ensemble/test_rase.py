import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from rsm_bench import RaSEClassifier
from rsm_bench.ensemble.samplers.rase import information_criterion
from rsm_bench.learners.base import Members, Training
from rsm_bench.learners.neighbours.leave_one_out import LeaveOneOutLearner, LeaveOneOutNeighbors

rng = np.random.default_rng(0)
y = (np.arange(90) % 3 == 0).astype(np.int64)
X = rng.normal(size=(90, 30)) + 1.5 * y[:, None] * (np.arange(30) < 2)
TRAINING = Training(X, y, "classification", np.arange(2))
SUBSPACES = [np.array([0, 5, 9]), np.array([3, 4])]


def test_the_information_criterion_follows_the_paper():
    losses = information_criterion(TRAINING)(Members.of(SUBSPACES))
    for own, loss in zip(SUBSPACES, losses, strict=True):
        means = np.array([X[y == label][:, own].mean(axis=0) for label in (0, 1)])
        covariance = np.cov((X[:, own] - means[y]).T, bias=True)
        distance = mahalanobis(*means, np.linalg.inv(covariance)) ** 2
        assert loss == pytest.approx(np.log(np.log(90)) / np.sqrt(90) * (len(own) + 1) - distance)


def test_the_neighbour_criterion_is_the_best_leave_one_out_error():
    criterion = LeaveOneOutLearner(LeaveOneOutNeighbors(), TRAINING).errors
    [loss], [k] = criterion(Members.of(SUBSPACES[:1]))
    errors = {
        k: 90
        - cross_val_score(KNeighborsClassifier(k), X[:, SUBSPACES[0]], y, cv=LeaveOneOut()).sum()
        for k in (3, 5, 7, 9, 11)
    }
    assert loss == errors[k] == min(errors.values())


@pytest.mark.parametrize("base", ["lda", "knn"])
def test_iterating_concentrates_on_the_informative_attributes(base):
    first, second = (
        RaSEClassifier(base, 50, candidates=10, iterations=rounds, random_state=0).fit(X, y)
        for rounds in (0, 1)
    )
    assert set(second.feature_importances_.argsort()[-2:]) == {0, 1}
    assert second.feature_importances_[:2].sum() > first.feature_importances_[:2].sum()
    shares = first.decision_function(X) + first.threshold_
    assert first.score(X, y) == max(np.mean((shares > cut) == y) for cut in np.linspace(0, 1, 201))
