import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.covariance import EmpiricalCovariance
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from rsm_bench import GaussianDetector, KNNDetector, RandomSubspaceDetector

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 10))
IS_OUTLIER = np.arange(100) < 20
NEW = rng.normal(size=(100, 10)) * np.where(IS_OUTLIER, 3, 1)[:, None]


@pytest.mark.parametrize("voting", ["mean", "max", "vote"])
def test_equals_local_outlier_factors_combined_by_hand(voting):
    model = RandomSubspaceDetector(n_estimators=6, max_features=(1, 9), voting=voting).fit(X)
    members = [LocalOutlierFactor(novelty=True).fit(X[:, own]) for own in model.subspaces_]
    trained = np.array([own.negative_outlier_factor_ for own in members])
    raw = np.array(
        [own.score_samples(NEW[:, s]) for own, s in zip(members, model.subspaces_, strict=True)]
    )
    standard = (raw - trained.mean(axis=1, keepdims=True)) / trained.std(axis=1, keepdims=True)
    flags = raw < np.quantile(trained, 0.1, axis=1, keepdims=True)
    expected = {
        "mean": standard.mean(axis=0),
        "max": standard.min(axis=0),
        "vote": -flags.mean(axis=0),
    }
    np.testing.assert_allclose(model.score_samples(NEW), expected[voting], atol=1e-8)
    np.testing.assert_allclose(model.member_scores(NEW, raw=True), raw)


@pytest.mark.parametrize(
    "learner",
    [None, KNNDetector(), GaussianDetector(), OneClassSVM(), IsolationForest(n_estimators=10)],
)
def test_any_detector_finds_outliers_and_flags_the_stated_share(learner):
    model = RandomSubspaceDetector(learner, 10, contamination=0.05, random_state=0)
    assert (model.fit_predict(X) == -1).sum() == 10
    assert roc_auc_score(IS_OUTLIER, -model.decision_function(NEW)) > 0.95


def test_constant_subspaces_do_not_disturb_the_scores():
    table, new = (np.column_stack([own[:, :2], np.ones((len(own), 2))]) for own in (X, NEW))
    model = RandomSubspaceDetector(n_estimators=20, max_features=1, random_state=0).fit(table)
    assert model.n_constant_members_ > 0
    assert roc_auc_score(IS_OUTLIER, -model.score_samples(new)) > 0.75


def test_the_simple_detectors_measure_the_distances_they_name():
    squared = EmpiricalCovariance().fit(X).mahalanobis(NEW)
    np.testing.assert_allclose(GaussianDetector(0.0).fit(X).score_samples(NEW), -np.sqrt(squared))
    np.testing.assert_allclose(
        KNNDetector(3).fit(X).score_samples(NEW), -np.sort(cdist(NEW, X))[:, 2]
    )
