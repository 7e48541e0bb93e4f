"""Tables and plans on which the tuned paths are compared with scikit-learn."""

import numpy as np
from scipy import sparse

PLANS = [
    {},
    {"replace": True},
    {"max_features": (1, 1.0)},
    {"max_samples": 0.7},
    {"max_features": 1.0, "bootstrap": True},
]


def table(kind):
    rng = np.random.default_rng(0)
    n_rows, n_columns, n_classes = {"wide": (40, 150, 3), "classes": (400, 20, 40)}.get(
        kind, (200, 12, 3)
    )
    y = np.arange(n_rows + 50) % n_classes
    X = rng.normal(size=(len(y), n_columns)) + 0.4 * rng.normal(size=(n_classes, n_columns))[y]
    if kind == "singular":
        X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 2.0, X[:, 4] - X[:, 5]
    if kind == "nearly singular":  # on either side of LDA's tolerance
        X[:, 1], X[:, 3] = X[:, 0] + 2e-4 * X[:, 1], X[:, 2] + 2e-5 * X[:, 3]
    if kind == "offset":
        X[:, 0], X[:, 1] = X[:, 0] + 1e6, X[:, 1] * 1e5
    if kind == "collinear means":
        for label in range(n_classes):
            X[y == label] += label * 3 - X[:n_rows][y[:n_rows] == label].mean(axis=0)
        X[y == 1, 0] += 1e-4
    return X[:n_rows], y[:n_rows], X[n_rows:]


def both_engines(kind, estimator, X, y, **plan):
    ours, theirs = (
        kind(estimator, 8, engine=engine, random_state=1, **plan).fit(X, y)
        for engine in ("auto", "sklearn")
    )
    assert (ours.engine_ != "sklearn", theirs.engine_) == (True, "sklearn")
    return ours, theirs


def words(n_classes=3, seed=0, real=False):
    """Sparse counts, with a few frequent words. `real` makes them signed real numbers."""
    rng = np.random.default_rng(seed)
    y = np.arange(260) % n_classes
    rates = 0.4 / np.sqrt(np.arange(1, 301)) * rng.gamma(2, 0.5, size=(n_classes, 300))
    X = rng.poisson(rates[y]).astype(float)
    if real:
        X *= rng.normal(size=X.shape)
    return sparse.csr_array(X[:200]), y[:200], sparse.csr_array(X[200:])
