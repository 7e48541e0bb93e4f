import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.ensemble import BaggingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rsm_bench import RandomSubspaceClassifier as RSM
from rsm_bench import RandomSubspaceRegressor

X, y = load_wine(return_X_y=True)
X = StandardScaler().fit_transform(X)
NEW = X + np.random.default_rng(0).normal(size=X.shape)
LEARNERS = [
    DecisionTreeClassifier(),
    KNeighborsClassifier(1),
    LDA(),
    GaussianNB(),
    make_pipeline(StandardScaler(), LogisticRegression()),
    SVC(),
]


@pytest.mark.parametrize(
    ("voting", "combine"),
    [
        ("soft", lambda p: p.mean(axis=0)),
        ("hard", lambda p: np.eye(3)[p.argmax(axis=2)].mean(axis=0)),
        ("product", lambda p: gmean(np.maximum(p, 1e-6), axis=0)),
        ("median", lambda p: np.median(p, axis=0)),
        ("max", lambda p: p.max(axis=0)),
    ],
)
def test_equals_members_fitted_by_hand(voting, combine):
    model = RSM(LDA(), 8, max_features=3, max_samples=0.8, replace=True, voting=voting).fit(X, y)
    members = [
        LDA().fit(X[rows][:, columns], y[rows]).predict_proba(NEW[:, columns])
        for rows, columns in zip(model.rows_, model.subspaces_, strict=True)
    ]
    expected = combine(np.array(members))
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(NEW), expected, atol=1e-8)


def test_a_tied_vote_goes_to_the_first_class():
    model = RSM(n_estimators=2, max_features=2, voting="hard", random_state=0).fit(X, y)
    votes = model.member_predict_proba(NEW).argmax(axis=2)
    assert (votes[0] != votes[1]).any()
    np.testing.assert_array_equal(model.predict(NEW), votes.min(axis=0))


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_stages_are_the_smaller_ensembles_whatever_the_threads(learner):
    large = RSM(learner, 30, bootstrap=True, n_jobs=2, random_state=3).fit(X, y)
    small = clone(large).set_params(n_estimators=7, n_jobs=None).fit(X, y)
    np.testing.assert_array_equal(
        list(large.staged_predict_proba(NEW))[6], small.predict_proba(NEW)
    )
    np.testing.assert_array_equal(list(large.staged_predict(NEW))[-1], large.predict(NEW))


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_constant_subspaces_predict_the_priors(learner, engine):
    table = np.column_stack([X[:, 0], np.full((len(X), 3), 0.1)])
    model = RSM(learner, 12, max_features=1, engine=engine, random_state=0).fit(table, y)
    is_constant = np.concatenate(model.subspaces_) > 0
    assert 0 < model.n_constant_members_ == is_constant.sum() < 12
    members = model.member_predict_proba(table)
    assert np.isfinite(members).all()
    assert np.allclose(members[is_constant], np.bincount(y) / len(y))


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_members_that_miss_classes_give_them_no_probability(learner):
    labels = np.where(np.arange(len(y)) == 5, 0, 1 + (np.arange(len(y)) < 20))
    model = RSM(learner, 40, max_samples=12, random_state=0).fit(X, labels)
    members = model.member_predict_proba(NEW)
    np.testing.assert_allclose(members.sum(axis=2), 1)
    assert {len(set(labels[rows])) for rows in model.rows_} == {1, 2, 3}
    for rows, own in zip(model.rows_, members, strict=True):
        assert not own[:, np.setdiff1d(range(3), labels[rows])].any()


def test_nominal_attributes_are_sampled_whole():
    rng = np.random.default_rng(0)
    town = rng.choice([*"abcdefghijklmnopqrst", None], 600)
    table = pd.DataFrame(
        {"size": rng.normal(size=600), "town": town, "flag": rng.random(600) < 0.5}
    )
    table.loc[::7, "size"] = np.nan
    labels = np.where(pd.isna(town) | np.isin(town, list("acegikmoqs")), "yes", "no")
    model = RSM(n_estimators=300, max_features=1, random_state=0).fit(table, labels)
    drawn = np.concatenate(model.subspaces_)
    np.testing.assert_allclose(np.bincount(drawn) / 300, 1 / 3, atol=0.08)
    assert (model.member_predict_proba(table)[drawn == 1].argmax(axis=2) == (labels == "yes")).all()
    recoded = table.astype({"town": pd.CategoricalDtype(list("tsrqponmlkjihgfedcbaz"))})
    np.testing.assert_array_equal(model.predict_proba(recoded), model.predict_proba(table))
    assert np.isfinite(model.predict_proba(table.assign(town="unseen"))).all()


def test_missing_numbers_get_the_training_median_unless_a_pipeline_imputes():
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    for learner, strategy in (LDA(), "median"), (make_pipeline(SimpleImputer(), LDA()), "mean"):
        ours = RSM(learner, 1, max_features=1.0).fit(holes[::2], y[::2])
        expected = make_pipeline(SimpleImputer(strategy=strategy), LDA()).fit(holes[::2], y[::2])
        np.testing.assert_allclose(
            ours.predict_proba(holes), expected.predict_proba(holes), atol=1e-8
        )


@pytest.mark.parametrize(
    "learner", [None, GaussianNB(), LogisticRegression(tol=1e-9), LDA(tol=1e-6)]
)
def test_sparse_input_gives_the_dense_result(learner):
    table = np.maximum(X, 0)
    dense, thin = (
        RSM(learner, 5, random_state=0).fit(form(table), y).predict_proba(form(table))
        for form in (np.asarray, sparse.csr_array)
    )
    np.testing.assert_allclose(thin, dense, atol=1e-5)


def test_neighbour_ties_do_not_follow_the_order_of_the_file():
    table, labels = np.tile([[0.0], [1.0]], (50, 1)), np.repeat([0, 1], 50)
    answers = [
        RSM(KNeighborsClassifier(1), 1, random_state=seed).fit(table, labels).predict([[0.0]])[0]
        for seed in range(200)
    ]
    assert 0.38 < np.mean(answers) < 0.62


def test_class_weights_go_by_the_users_labels():
    learner = LogisticRegression(class_weight={10: 50, 20: 1, 30: 1}, tol=1e-9)
    ours = RSM(learner, 1, max_features=1.0).fit(X, 10 * y + 10).predict_proba(NEW)
    np.testing.assert_allclose(ours, learner.fit(X, 10 * y + 10).predict_proba(NEW), atol=1e-5)


def test_out_of_bag_estimates_use_only_members_that_missed_the_row():
    model = RSM(n_estimators=200, max_features=1.0, bootstrap=True, oob_score=True, random_state=0)
    members = model.fit(X, y).member_predict_proba(X)
    missed = np.array([~np.isin(np.arange(len(y)), rows) for rows in model.rows_])
    expected = (members * missed[..., None]).sum(axis=0) / missed.sum(axis=0)[:, None]
    np.testing.assert_allclose(model.oob_decision_function_, expected)
    peer = BaggingClassifier(n_estimators=200, oob_score=True, random_state=0).fit(X, y)
    assert model.oob_score_ == pytest.approx(peer.oob_score_, abs=0.025)


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_importances_find_the_informative_attributes(learner):
    table = np.random.default_rng(0).normal(size=(300, 8))
    model = RSM(learner, 40, random_state=0).fit(table, table[:, 2] + table[:, 5] > 0)
    importances = model.feature_importances_
    assert set(importances.argsort()[-2:]) == {2, 5}
    assert importances.sum() == pytest.approx(1)


def test_tree_importances_equal_scikit_learns():
    tree, target = DecisionTreeClassifier(max_depth=2), NEW[:, 0] + NEW[:, 1] > 0
    ours = RSM(tree, 1, max_features=1.0).fit(X, target).feature_importances_
    np.testing.assert_allclose(ours, tree.fit(X, target).feature_importances_, atol=1e-6)


def test_works_in_a_grid_search_and_a_pickle():
    grid = {"randomsubspaceclassifier__max_features": [1, 0.5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), RSM(LDA(), 10, random_state=0)), grid)
    restored = pickle.loads(pickle.dumps(search.fit(X, y)))
    assert search.best_params_ == {"randomsubspaceclassifier__max_features": 0.5}
    np.testing.assert_array_equal(restored.predict_proba(NEW), search.predict_proba(NEW))


def test_the_regressor_takes_the_mean_or_the_median_of_its_members():
    for voting, combine in ("auto", np.mean), ("median", np.median):
        model = RandomSubspaceRegressor(n_estimators=9, voting=voting).fit(X[:, 1:], X[:, 0])
        expected = combine(model.member_predict(NEW[:, 1:]), axis=0)
        np.testing.assert_allclose(model.predict(NEW[:, 1:]), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_features": 1.5}, "not a size"),
        ({"max_features": 14}, "14 of 13"),
        ({"max_features": (5, 2)}, "lower first"),
        ({"max_features": [1, 2]}, "2 sizes for 100 members"),
        ({"n_estimators": 0}, "at least 1"),
        ({"voting": "sfot"}, "Did you mean 'soft'"),
        ({"estimator": SVC(), "voting": "soft"}, "no predict_proba"),
        ({"estimator": SVC}, "instance"),
        ({"engine": "fast"}, "auto, sklearn"),
        ({"oob_score": True}, "bootstrap=True"),
        ({"feature_weights": [1, 2]}, "13 finite"),
        ({"estimator": DecisionTreeClassifier(max_depth=-1)}, "max_depth"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        RSM(**settings).fit(X, y)
