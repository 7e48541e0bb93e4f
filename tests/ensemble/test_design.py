import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.feature_selection import f_classif, r_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from rsm_bench import Metric, RandomSubspaceRegressor, RaSEClassifier
from rsm_bench import RandomSubspaceClassifier as RSM

rng = np.random.default_rng(0)
X = rng.normal(size=(600, 12))
y = X[:, 0] + 0.5 * X[:, 1] + 0.3 * rng.normal(size=600) > 0


@pytest.mark.parametrize(
    "model",
    [
        RSM(LDA(), 20, max_features=5, vote_weights="cv"),
        RSM(LDA(), 20, max_features=5, feature_weights="univariate"),
        RSM(LDA(), 20, max_features=5, candidates=20),
        RSM(LDA(), 20, max_features="tuned"),
        RaSEClassifier("lda", 20, candidates=50, iterations=1),
        RaSEClassifier("knn", 10, candidates=20, iterations=1),
    ],
    ids=repr,
)
def test_accuracy_on_pure_noise_stays_at_chance(model):
    noise, labels = np.random.default_rng(1).normal(size=(300, 500)), np.arange(300) % 2
    accuracy = cross_val_score(model.set_params(random_state=0), noise, labels).mean()
    assert abs(accuracy - 0.5) < 3 * np.sqrt(0.25 / 300)


def test_a_member_that_only_memorises_gains_no_weight():
    model = RSM(KNeighborsClassifier(1), 60, max_features=2, vote_weights="cv", random_state=0)
    assert (model.fit(X, y).member_predict_proba(X).argmax(axis=2) == y).all()
    useful = np.array([0 in own for own in model.subspaces_])
    useless = np.array([own.min() > 1 for own in model.subspaces_])
    assert np.median(model.member_weights_[useless]) < 0.05 * model.member_weights_[useful].min()
    new = rng.normal(size=(50, 12))
    expected = np.average(model.member_predict_proba(new), axis=0, weights=model.member_weights_)
    np.testing.assert_allclose(model.predict_proba(new), expected)


def test_vote_weights_are_the_log_odds_of_cross_validated_accuracy():
    model = RSM(LDA(), 10, max_features=3, vote_weights="cv", random_state=0).fit(X, y)
    accuracy = np.array([cross_val_score(LDA(), X[:, own], y).mean() for own in model.subspaces_])
    expected = np.maximum(np.log(accuracy / (1 - accuracy)), 0)
    np.testing.assert_allclose(model.member_weights_, expected, atol=0.2)


def test_univariate_weights_are_correlations_with_the_target():
    statistic = f_classif(X, y)[0]
    weights = RSM(n_estimators=1, feature_weights="univariate").fit(X, y).feature_weights_
    np.testing.assert_allclose(weights, np.sqrt(statistic / (statistic + len(y) - 2)))
    target = X[:, 0] + rng.normal(size=600)
    model = RandomSubspaceRegressor(n_estimators=1, feature_weights="univariate").fit(X, target)
    np.testing.assert_allclose(model.feature_weights_, np.abs(r_regression(X, target)))


def test_selection_keeps_the_informative_subspaces():
    classifier = RSM(LDA(), 10, max_features=3, candidates=10, random_state=0).fit(X, y)
    regressor = RandomSubspaceRegressor(Ridge(), 10, max_features=3, candidates=10, random_state=0)
    for model in classifier, regressor.fit(X, X[:, 0]):
        assert len(model.subspaces_) == 10
        assert all(0 in own for own in model.subspaces_)


def test_tuning_avoids_the_peak_of_the_discriminant_and_takes_all_features_for_a_linear_target():
    wide = rng.normal(size=(120, 160)) + 0.25 * (np.arange(120) % 2)[:, None]
    model = RSM(LDA(), 5, max_features="tuned", random_state=0).fit(wide, np.arange(120) % 2)
    assert model.max_features_ < 80
    assert {len(own) for own in model.subspaces_} == {model.max_features_}
    regressor = RandomSubspaceRegressor(Ridge(), 5, max_features="tuned").fit(X, X.sum(axis=1))
    assert regressor.max_features_ == 12


def rare_positives(n_rows=1500):
    """3% positives that only three features together set apart: few features never say yes."""
    rng = np.random.default_rng(0)
    labels = (np.arange(n_rows) % 33 == 0).astype(int)
    return rng.normal(size=(n_rows, 30)) + 0.9 * labels[:, None] * (np.arange(30) < 3), labels


def test_tuning_on_lopsided_classes_follows_balanced_accuracy_by_default():
    table, labels = rare_positives()
    auto, plain = (
        RSM(KNeighborsClassifier(1), 25, max_features="tuned", scoring=scoring, random_state=0)
        for scoring in (None, "accuracy")
    )
    auto, plain = auto.fit(table, labels), plain.fit(table, labels)
    assert (auto.scoring_, plain.scoring_) == ("balanced_accuracy", "accuracy")
    assert auto.max_features_ == 30 > plain.max_features_


def fewest_right(y_true, y_pred):
    assert set(y_true) == {"no", "yes"}
    return np.mean(y_true != y_pred)


def test_selection_follows_the_users_own_metric_in_its_direction():
    labels = np.where(y, "yes", "no")
    for scoring, keeps_signal in (
        (fewest_right, False),
        (Metric(fewest_right, higher_is_better=False), True),
    ):
        model = RSM(LDA(), 5, max_features=3, candidates=10, scoring=scoring, random_state=0)
        assert {0 in own for own in model.fit(X, labels).subspaces_} == {keeps_signal}


@pytest.mark.parametrize(
    "scoring", ["balanced_accuracy", "mcc", "f1", "roc_auc", "log_loss", "brier"]
)
def test_by_any_metric_informative_members_get_the_most_weight(scoring):
    model = RSM(LDA(), 30, max_features=2, vote_weights="cv", scoring=scoring, random_state=0)
    useful = np.array([0 in own for own in model.fit(X, y).subspaces_])
    assert model.member_weights_[useful].min() > 1.5 * model.member_weights_[~useful].max()


def test_an_svm_is_chosen_and_scored_out_of_bag_by_its_decision_values():
    settings = {"max_features": 3, "candidates": 5, "max_samples": 0.5, "oob_score": True}
    model = RSM(SVC(), 6, scoring="roc_auc", random_state=0, **settings).fit(X, y)
    assert all(0 in own for own in model.subspaces_)
    known = ~np.isnan(model.oob_decision_function_[:, 1])
    assert model.oob_score_ > 0.02 + roc_auc_score(y[known], model.oob_decision_function_[known, 1])


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ("log_loss", "needs probabilities"),
        ("rmse", "does not score classification"),
        ("neg_log_loss", "Did you mean 'log_loss'"),
        (make_scorer(roc_auc_score), "not a scorer"),
    ],
)
def test_a_metric_that_cannot_choose_is_refused(scoring, message):
    with pytest.raises(ValueError, match=message):
        RSM(SVC(), 2, candidates=2, scoring=scoring).fit(X, y)
