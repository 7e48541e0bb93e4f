"""Pipelines that end in a tuned learner, against the same pipelines run by scikit-learn."""

import pickle

import numpy as np
import pytest
from engines import both_engines, table, words
from sklearn import preprocessing as steps
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import RFE, SelectKBest, SelectPercentile
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from sklearn.svm import SVC

from rsm_bench import (
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    Rotation,
)

PLANS = [{}, {"replace": True}, {"bootstrap": True}]
PIPELINES = [
    make_pipeline(steps.MinMaxScaler(), KNeighborsClassifier()),
    make_pipeline(steps.RobustScaler(), "passthrough", SVC(tol=1e-7)),
    make_pipeline(steps.PowerTransformer(), GaussianNB()),
    make_pipeline(
        SimpleImputer(), steps.StandardScaler(), LogisticRegression(tol=1e-9, solver="newton-cg")
    ),
    make_pipeline(steps.StandardScaler(), PCA(3), GaussianNB()),
    make_pipeline(PCA(0.8, whiten=True), KNeighborsClassifier()),
    make_pipeline(SelectKBest(k=3), steps.MaxAbsScaler(), LDA()),
    make_pipeline(SelectPercentile(percentile=70), PCA(2), GaussianNB()),
    make_pipeline(GaussianRandomProjection(3), LDA()),
    make_pipeline(Rotation(), GaussianNB()),
]


def assert_members_agree(ours, theirs, new):
    outputs = ours.member_predict_proba(new)
    np.testing.assert_allclose(outputs, theirs.member_predict_proba(new), atol=1e-5)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(ours)).member_predict_proba(new), outputs
    )
    for member, columns, output in zip(ours.estimators_, ours.subspaces_, outputs, strict=True):
        np.testing.assert_array_equal(member.predict(new[:, columns]), output.argmax(axis=1))


@pytest.mark.filterwarnings("ignore:.*line search", "ignore:.*Line Search")
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("pipeline", PIPELINES, ids=lambda p: "+".join(dict(p.steps)))
def test_members_equal_scikit_learns(pipeline, plan):
    X, y, new = table("plain")
    if isinstance(pipeline[0], SimpleImputer):
        X[::7, 2] = new[::5, 3] = np.nan
    assert_members_agree(*both_engines(RandomSubspaceClassifier, pipeline, X, y, **plan), new)


def test_components_of_a_wide_table_equal_scikit_learns():
    X, y, new = table("wide")
    ours, theirs = both_engines(RandomSubspaceClassifier, make_pipeline(PCA(5), LDA()), X, y)
    assert_members_agree(ours, theirs, new)
    for name in "components_", "explained_variance_ratio_", "singular_values_", "noise_variance_":
        found, expected = (getattr(model.estimators_[0][0], name) for model in (ours, theirs))
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("first", [TfidfTransformer(), steps.MaxAbsScaler()], ids=repr)
def test_sparse_steps_feed_a_sparse_learner(first):
    X, y, new = words()
    pipeline = make_pipeline(first, MultinomialNB())
    assert_members_agree(*both_engines(RandomSubspaceClassifier, pipeline, X, y), new)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("first", [steps.MinMaxScaler(), PCA(2)], ids=repr)
def test_regressors_and_detectors_equal_scikit_learns(first, plan):
    X, y, new = table("plain")
    ours, theirs = both_engines(
        RandomSubspaceRegressor, make_pipeline(first, Ridge()), X, y, **plan
    )
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new), atol=1e-9)
    detector = make_pipeline(first, LocalOutlierFactor())
    ours, theirs = both_engines(RandomSubspaceDetector, detector, X, None, **plan)
    if not plan.get("bootstrap"):  # a row's copies tie, and scikit-learn takes any of them
        np.testing.assert_allclose(ours.score_samples(new), theirs.score_samples(new), atol=1e-6)


def test_a_step_that_holds_a_model_takes_the_generic_path():
    pipeline = make_pipeline(RFE(LDA(), n_features_to_select=2), LDA())
    assert RandomSubspaceClassifier(pipeline, 2).fit(*table("plain")[:2]).engine_ == "sklearn"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_hole_that_a_step_makes_is_an_error():
    X, y, new = table("plain")
    pipeline = make_pipeline(steps.FunctionTransformer(np.log), KNeighborsClassifier())
    with pytest.raises(ValueError, match="NaN"):
        RandomSubspaceClassifier(pipeline, 2).fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        RandomSubspaceClassifier(pipeline, 2).fit(np.abs(X), y).predict(new)
