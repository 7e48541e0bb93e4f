"""What is timed: each path's ensemble, its peer, and the suite of datasets that they run on."""

from importlib.util import find_spec
from typing import Any

from sklearn.base import is_regressor
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, ExtraTreesClassifier
from sklearn.feature_selection import SelectPercentile
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, SVR, OneClassSVM
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from rsm_bench import (
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    Rotation,
)

Paths = dict[str, tuple[Any, Any, str]]

# Each is timed in random subspaces and bagged.
LEARNERS = {
    "logistic": (LogisticRegression(), "tables"),
    "SVC, RBF": (SVC(), "tables"),
    "SVC, linear": (SVC(kernel="linear"), "tables"),
    "SVR": (SVR(), "regression"),
    "words, trees": (DecisionTreeClassifier(), "words"),
    "words, 5-NN": (KNeighborsClassifier(), "words"),
    "words, MultinomialNB": (MultinomialNB(), "words"),
    "words, logistic": (LogisticRegression(), "words"),
    "trees, class_weight": (DecisionTreeClassifier(class_weight="balanced"), "tables"),
    "5-NN, Manhattan": (KNeighborsClassifier(metric="manhattan"), "tables"),
    "5-NN, cosine": (KNeighborsClassifier(metric="cosine"), "tables"),
    "LDA, shrinkage": (LinearDiscriminantAnalysis("lsqr", "auto"), "tables"),
    "least squares": (LinearRegression(), "regression"),
    "MinMaxScaler, 5-NN": (make_pipeline(MinMaxScaler(), KNeighborsClassifier()), "tables"),
    "SelectPercentile, logistic": (
        make_pipeline(SelectPercentile(percentile=50), LogisticRegression()),
        "tables",
    ),
    "PCA, LDA": (make_pipeline(PCA(0.9), LinearDiscriminantAnalysis()), "tables"),
    "d > N, LDA": (LinearDiscriminantAnalysis(), "wide"),
    "d > N, naive Bayes": (GaussianNB(), "wide"),
}


def pair(learner: Any, bagged: bool = False) -> tuple[Any, Any]:
    kinds = (RandomSubspaceClassifier, BaggingClassifier)
    if is_regressor(learner):
        kinds = (RandomSubspaceRegressor, BaggingRegressor)
    plan = {"max_features": 1.0 if bagged else 0.5, "bootstrap": bagged, "random_state": 0}
    return kinds[0](learner, 100, **plan), kinds[1](learner, 100, **plan)


class BaggedDetectors(BaggingRegressor):
    """scikit-learn's bagging of one-class SVMs, whose predictions it averages."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags

    def fit(self, X: Any, y: Any = None) -> Any:
        return super().fit(X, [0.0] * len(X))

    def decision_function(self, X: Any) -> Any:
        members = zip(self.estimators_, self.estimators_features_, strict=True)
        return -sum(member.decision_function(X[:, columns]) for member, columns in members)


def basic_paths() -> Paths:
    """Those that are also timed on two threads, and on one row."""
    pairs = {
        "RSM, trees": pair(DecisionTreeClassifier()),
        "Bagging, trees": pair(DecisionTreeClassifier(), bagged=True),
        "RSM, 1-NN": pair(KNeighborsClassifier(1)),
        "RSM, 5-NN": pair(KNeighborsClassifier(5)),
        "RSM, LDA": pair(LinearDiscriminantAnalysis()),
        "RSM, naive Bayes": pair(GaussianNB()),
        "Extra-trees": (
            RandomSubspaceClassifier(ExtraTreeClassifier(), max_features=1.0, random_state=0),
            ExtraTreesClassifier(random_state=0),
        ),
    }
    return {name: (*models, "tables") for name, models in pairs.items()}


def all_paths() -> Paths:
    paths = basic_paths()
    regressors = {"trees": DecisionTreeRegressor(), "ridge": Ridge(), "5-NN": KNeighborsRegressor()}
    for name, learner in regressors.items():
        paths[f"Regression, {name}"] = (*pair(learner), "regression")
    for name, (learner, kind) in LEARNERS.items():
        paths[f"RSM, {name}"] = (*pair(learner), kind)
        paths[f"Bagging, {name}"] = (*pair(learner, bagged=True), kind)
    for method, share, bootstrap in ("RSM", 0.5, False), ("Bagging", 1.0, True):
        plan = {"max_features": share, "bootstrap": bootstrap, "random_state": 0}
        models = (
            kind(OneClassSVM(nu=0.1), 100, **plan)
            for kind in (RandomSubspaceDetector, BaggedDetectors)
        )
        paths[f"{method}, OneClassSVM"] = (*models, "outliers")
    return paths | other_libraries()


def other_libraries() -> Paths:
    paths = {}
    if find_spec("sklearnex"):
        from sklearnex.ensemble import RandomForestClassifier

        ours = pair(DecisionTreeClassifier(max_features="sqrt"), bagged=True)[0]
        peer = RandomForestClassifier(n_jobs=1, random_state=0)
        paths["Random forest (intelex)"] = ours, peer, "tables"
    if find_spec("aeon"):
        from aeon.classification.sklearn import RotationForestClassifier

        rotated = make_pipeline(Rotation(), DecisionTreeClassifier())
        ours = RandomSubspaceClassifier(rotated, max_features=1.0, random_state=0)
        # With Gini, as ours has, it is faster than with its own default of entropy.
        peer = RotationForestClassifier(
            100, base_estimator=DecisionTreeClassifier(), random_state=0
        )
        paths["Rotation Forest (aeon)"] = ours, peer, "tables"
    if find_spec("pyod") and find_spec("combo"):
        from pyod.models.feature_bagging import FeatureBagging

        ours = RandomSubspaceDetector(n_estimators=10, max_features=(0.5, 1.0), random_state=0)
        paths["LOF, L = 10 (PyOD)"] = ours, FeatureBagging(random_state=0), "outliers"
    return paths
