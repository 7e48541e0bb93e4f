"""A column's unit and origin decide nothing, and no finite value breaks a kernel."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from rsm_bench import (
    GaussianDetector,
    KNNDetector,
    NaiveBayes,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    RaSEClassifier,
)
from rsm_bench import RandomSubspaceClassifier as RSM

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(300, 4)).round(2), rng.integers(0, 4, (300, 2))])
TARGET = X[:, 0] + X[:, 4] + 0.3 * rng.normal(size=300)
y = TARGET > 1.5
SCALED_KNN = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
CHANGES = {
    "nanometres": lambda table: table * 1e-9,
    "underflowing": lambda table: table * 1e-200,
    "overflowing": lambda table: table * 1e300,
    "Unix times": lambda table: 1.7e9 + 100 * table,
    "one of each": lambda table: table * [1e-180, 1e180, 1, 100, 1e-9, 7] + [0, 0, 0, 1e12, 0, -3],
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "model",
    [
        RSM(),
        RSM(ExtraTreeClassifier()),
        RSM(DecisionTreeClassifier(class_weight="balanced", max_depth=2)),
        RSM(SCALED_KNN),
        RSM(LDA()),
        RSM(LDA(), engine="sklearn"),
        RSM(NaiveBayes()),
        RSM(feature_weights="univariate"),
        RaSEClassifier(candidates=5),
    ],
    ids=repr,
)
def test_classifiers_ignore_units_and_origins(model, change):
    model = clone(model).set_params(n_estimators=10, random_state=0)
    expected, changed = (
        model.fit(table[:200], y[:200]).predict_proba(table[200:])
        for table in (X, CHANGES[change](X))
    )
    # Rounding decides between equally near neighbours, and at the float32 cuts of generic trees.
    is_exact = model.engine_ not in ("sklearn", "knn")
    assert np.mean(np.abs(changed - expected) > 1e-6) <= (0 if is_exact else 0.03)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e18, 1e200])
@pytest.mark.parametrize(
    "learner",
    [
        None,
        Ridge(),
        KNeighborsRegressor(),
        DecisionTreeRegressor(min_weight_fraction_leaf=0.2),
    ],
)
def test_regressors_ignore_the_targets_unit(learner, unit):
    plain, changed = (
        RandomSubspaceRegressor(learner, 10, vote_weights="cv", random_state=0).fit(
            X[:200], size * TARGET[:200]
        )
        for size in (1, unit)
    )
    np.testing.assert_allclose(changed.predict(X[200:]) / unit, plain.predict(X[200:]), atol=1e-8)
    np.testing.assert_allclose(changed.feature_importances_, plain.feature_importances_, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-300, 1e-9, 1e18, 1e300])
@pytest.mark.parametrize("model", [RSM(), RSM(NaiveBayes()), RandomSubspaceRegressor()], ids=repr)
def test_the_unit_of_the_weights_decides_nothing(model, unit):
    weights = np.random.default_rng(1).integers(1, 4, 200)
    model = clone(model).set_params(n_estimators=10, random_state=0)
    plain, changed = (clone(model).fit(X[:200], y[:200], size * weights) for size in (1, unit))
    np.testing.assert_allclose(1.0 * changed.predict(X[200:]), plain.predict(X[200:]), atol=1e-9)
    np.testing.assert_allclose(changed.feature_importances_, plain.feature_importances_, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-200, 1e-12, 1e200])
@pytest.mark.parametrize("learner", [None, KNNDetector(), GaussianDetector()], ids=repr)
def test_detectors_ignore_a_common_unit(learner, unit):
    table = np.random.default_rng(0).normal(size=(150, 6))
    plain, changed = (
        RandomSubspaceDetector(learner, 5, random_state=0)
        .fit(size * table[:100])
        .score_samples(size * table[100:])
        for size in (1, unit)
    )
    np.testing.assert_allclose(changed, plain, atol=1e-6)


@pytest.mark.parametrize("value", [1e200, -1.7976931348623157e308])
@pytest.mark.parametrize("learner", [SCALED_KNN, None, LDA(), NaiveBayes()], ids=repr)
def test_one_extreme_cell_costs_little(learner, value):
    table, labels = load_breast_cancer(return_X_y=True)
    table[[0, 1], [3, 5]] = value
    model = RSM(learner, 30, max_features=0.25, random_state=0).fit(table[::2], labels[::2])
    assert model.score(table[1::2], labels[1::2]) > 0.92


EXTREMES = [0.0, -0.0, 5e-324, 1e-310, 1e-170, 1e30, 3.5e38, 1e154, 1e200, 1.7976931348623157e308]
MUST_ANSWER = [
    RSM(),
    RSM(ExtraTreeClassifier()),
    RSM(DecisionTreeClassifier(criterion="entropy"), bootstrap=True),
    RSM(KNeighborsClassifier(1)),
    RSM(KNeighborsClassifier(3, weights="distance"), bootstrap=True, max_features=1.0),
    RSM(SCALED_KNN),
    RSM(SCALED_KNN, bootstrap=True),
    RSM(LDA()),
    RSM(NaiveBayes(), max_samples=0.7),
    RandomSubspaceRegressor(),
    RandomSubspaceDetector(),
    RandomSubspaceDetector(KNNDetector()),
    RandomSubspaceDetector(GaussianDetector()),
    RaSEClassifier("knn", candidates=2),
    RaSEClassifier("lda", candidates=2),
]
MAY_REFUSE = [RSM(GaussianNB()), RandomSubspaceRegressor(Ridge())]  # they square what they get


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", MUST_ANSWER + MAY_REFUSE, ids=repr)
def test_extreme_values_give_finite_answers_or_a_clear_error(model):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        shape = rng.choice([40, 700]), rng.choice([1, 4, 120])
        table = rng.normal(size=shape) * 10.0 ** rng.choice([-300, -20, 0, 0, 0, 20, 300], shape[1])
        is_extreme = rng.random(shape) < rng.choice([0.002, 0.05, 0.9])
        table[is_extreme] = (rng.choice(EXTREMES, shape) * rng.choice([-1, 1], shape))[is_extreme]
        table[rng.random(shape) < 0.01 * (seed % 2)] = np.nan
        train, labels = table[: len(table) * 3 // 4], np.arange(len(table) * 3 // 4) % 2
        fitted = clone(model).set_params(n_estimators=5, random_state=seed)
        try:
            fitted.fit(train, labels)
            read = next(
                filter(
                    None,
                    (
                        getattr(fitted, name, None)
                        for name in ("predict_proba", "score_samples", "predict")
                    ),
                )
            )
            assert np.isfinite(read(table)).all(), seed
        except ValueError as error:
            assert model in MAY_REFUSE and "NaN" in str(error), seed
