"""The scripts that a sweep is timed against: `scripts.py stock|careful LEARNER,... DATA...`."""

import itertools
import sys
import warnings
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from rsm_bench.data import DataSettings, load_datasets

LEARNERS = {
    "tree": DecisionTreeClassifier(),
    "knn": KNeighborsClassifier(1),
    "lda": LinearDiscriminantAnalysis(),
    "nb": GaussianNB(),
    "logistic": LogisticRegression(max_iter=1000),
    "svm": SVC(),
}
RATIOS, SIZES = [0.1, 0.25, 0.5, 0.75], [10, 25, 50, 100]
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def ensemble(learner: Any, ratio: float, replace: bool, size: int) -> Any:
    plan = {"max_features": ratio, "bootstrap": False, "bootstrap_features": replace}
    return make_pipeline(StandardScaler(), BaggingClassifier(learner, size, random_state=0, **plan))


def stock(X: np.ndarray, y: np.ndarray, *cell: Any) -> float:
    """One cross-validation for each cell."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return cross_val_score(ensemble(*cell), X, y, cv=FOLDS).mean()
        except ValueError:  # LDA raises on a subspace of constants
            return np.nan


def careful(X: np.ndarray, y: np.ndarray, *cell: Any) -> float:
    """Fits the largest ensemble once and scores its prefixes."""
    scores = []
    for train, test in FOLDS.split(X, y):
        with warnings.catch_warnings(action="ignore"):
            try:
                scaler, bag = ensemble(*cell).fit(X[train], y[train])
            except IndexError:
                return np.nan
            new, total = scaler.transform(X[test]), 0
            members = zip(bag.estimators_, bag.estimators_features_, strict=True)
            for size, (member, columns) in enumerate(members, 1):
                if hasattr(member, "predict_proba"):
                    total = total + member.predict_proba(new[:, columns])
                else:
                    total = total + np.eye(bag.n_classes_)[member.predict(new[:, columns])]
                if size in SIZES:
                    scores.append(np.mean(total.argmax(axis=1) == y[test]))
    return float(np.mean(scores))


if __name__ == "__main__":
    script, sizes = (stock, SIZES) if sys.argv[1] == "stock" else (careful, SIZES[-1:])
    datasets, _ = load_datasets(DataSettings(data=sys.argv[3:]))
    tables = [(own.X.astype(float).to_numpy(), own.y) for own in datasets]
    learners = [LEARNERS[name] for name in sys.argv[2].split(",")]
    cells = itertools.product(tables, learners, RATIOS, [False, True], sizes)
    print(np.nanmean(Parallel(2)(delayed(script)(*table, *cell) for table, *cell in cells)))
