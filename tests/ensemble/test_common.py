from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from rsm_bench import (
    GaussianDetector,
    KNNDetector,
    NaiveBayes,
    RandomSubspaceClassifier,
    RandomSubspaceDetector,
    RandomSubspaceRegressor,
    RaSEClassifier,
)


@parametrize_with_checks(
    [
        RandomSubspaceClassifier(),
        RandomSubspaceClassifier(GaussianNB(), 10, max_features=1.0),
        RandomSubspaceClassifier(LogisticRegression(tol=1e-12), 2, max_features=1.0),
        RandomSubspaceRegressor(),
        RandomSubspaceDetector(n_estimators=10),
        RaSEClassifier(n_estimators=10, candidates=10),
        RaSEClassifier("knn", n_estimators=5, candidates=5),
        RandomSubspaceClassifier(NaiveBayes(), 10),
        NaiveBayes(),
        KNNDetector(),
        GaussianDetector(),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
