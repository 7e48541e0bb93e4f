"""SVM members against LIBSVM run to a tight tolerance, and against its stopping rule."""

import numpy as np
import pytest
from engines import PLANS, both_engines, table
from sklearn.svm import SVC, SVR, OneClassSVM

from rsm_bench import RandomSubspaceClassifier, RandomSubspaceDetector, RandomSubspaceRegressor

TIGHT = 1e-6


def overlapping(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 50, n_columns))
    y = X[:, :4].sum(axis=1) + rng.normal(size=len(X)) > 0.5
    return X[:n_rows], y[:n_rows].astype(int), X[n_rows:]


def assert_same_classifiers(estimator, X, y, new, **plan):
    ours, theirs = both_engines(RandomSubspaceClassifier, estimator, X, y, **plan)
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-3
    )
    np.testing.assert_array_equal(ours.member_predict_proba(new), theirs.member_predict_proba(new))


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("kind", ["plain", "wide", "two"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_classifiers_equal_libsvms(kernel, kind, plan):
    X, y, new = overlapping(150, 8) if kind == "two" else table(kind)
    assert_same_classifiers(SVC(kernel=kernel, C=0.3, tol=TIGHT), X + 2, y, new + 2, **plan)


@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"class_weight": {"a": 5, "b": 1, "c": 0.5}},
        {"gamma": "auto", "C": 30},
        {"gamma": 0.01, "decision_function_shape": "ovo"},
    ],
    ids=repr,
)
def test_settings_are_honoured(settings):
    X, y, new = table("plain")
    y = np.array(["c", "a", "b"])[np.where(np.arange(len(y)) % 5, y, 0)]
    assert_same_classifiers(SVC(tol=TIGHT, **settings), X, y, new, bootstrap=True)


def test_a_member_that_lacks_classes_votes_among_the_others():
    X, y, new = table("classes")
    assert_same_classifiers(SVC(tol=TIGHT, C=100), X, y % 12, new, max_samples=25)


@pytest.mark.parametrize(
    ("settings", "shape"),
    [
        ({"cache_size": 0.01}, (700, 8)),
        ({"cache_size": 0.01}, (700, 70)),
        ({"kernel": "linear"}, (500, 8)),
    ],
)
def test_rows_on_demand_and_a_full_cache_change_nothing(settings, shape):
    X, y, new = overlapping(*shape)
    assert_same_classifiers(SVC(tol=1e-5, **settings), X, y, new)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("settings", [{}, {"kernel": "linear"}, {"epsilon": 0, "C": 5}], ids=repr)
def test_regressors_equal_libsvms(settings, plan):
    X, _, new = overlapping(120, 6)
    y = np.sin(X[:, 0]) + X[:, 1] + 3
    ours, theirs = both_engines(RandomSubspaceRegressor, SVR(tol=TIGHT, **settings), X, y, **plan)
    np.testing.assert_allclose(ours.member_predict(new), theirs.member_predict(new), atol=2e-3)


@pytest.mark.parametrize("plan", PLANS)
def test_detectors_equal_libsvms(plan):
    X, _, new = overlapping(150, 6)
    ours, theirs = both_engines(
        RandomSubspaceDetector, OneClassSVM(nu=0.2, tol=TIGHT), X, None, **plan
    )
    np.testing.assert_allclose(ours.score_samples(new), theirs.score_samples(new), atol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"C": 100}, {"kernel": "linear"}], ids=repr)
def test_each_member_meets_libsvms_stopping_rule(settings):
    X, y, _ = overlapping(900, 10)
    model = RandomSubspaceClassifier(SVC(**settings), 3, random_state=0).fit(X, y)
    signs, order = 2 * y - 1, model._order
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        amounts = np.zeros(len(y))
        amounts[order[member.support_]] = member.dual_coef_[0]
        residuals = signs - member.decision_function(X[:, columns])
        lows, highs = np.minimum(0, member.C * signs), np.maximum(0, member.C * signs)
        assert abs(amounts.sum()) < 1e-9 and ((lows <= amounts) & (amounts <= highs)).all()
        # The solver sees the kernel in float32, as LIBSVM does.
        assert residuals[amounts < highs].max() - residuals[amounts > lows].min() < 1.2e-3


def test_one_far_row_costs_the_others_no_digits():
    X, y, new = overlapping(150, 6)
    X[7] = 1e12
    assert_same_classifiers(SVC(gamma=0.3, tol=TIGHT), X, y, new)


def test_a_member_depends_on_neither_its_batch_nor_the_threads():
    X, y, new = overlapping(400, 8)
    few, many = (
        RandomSubspaceRegressor(SVR(), L, n_jobs=jobs, random_state=0).fit(X, y).member_predict(new)
        for L, jobs in [(3, 1), (30, 2)]
    )
    np.testing.assert_array_equal(few, many[:3])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_overflow_is_an_error_and_not_a_vote():
    X, y, new = overlapping(60, 4)
    with pytest.raises(ValueError, match="NaN or infinity"):
        RandomSubspaceClassifier(SVC(kernel="linear"), 2).fit(X * 1e200, y).predict(new)


@pytest.mark.parametrize(
    "settings", [{"kernel": "poly"}, {"max_iter": 10**6}, {"break_ties": True}]
)
def test_other_settings_take_the_generic_path(settings):
    assert (
        RandomSubspaceClassifier(SVC(**settings), 2).fit(*table("plain")[:2]).engine_ == "sklearn"
    )
