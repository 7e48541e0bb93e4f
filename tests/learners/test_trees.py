import numpy as np
import pytest
from engines import both_engines, words
from scipy.stats import rankdata
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
)

from rsm_bench import RandomSubspaceClassifier, RandomSubspaceRegressor
from rsm_bench.learners.base import Members, Queries, Training
from rsm_bench.learners.nonzeros import as_exceptions
from rsm_bench.learners.tree.learner import Trees


def awkward_table(rng, n_rows):
    """Continuous, few-valued, binary, sparse, constant, duplicated, offset and crowded columns."""
    smooth = rng.normal(size=(n_rows, 3))
    return np.column_stack(
        [
            smooth,
            rng.integers(0, 5, n_rows),
            rng.integers(0, 40, n_rows),
            rng.integers(0, 2, (n_rows, 10)),
            rng.normal(size=n_rows) * (rng.random(n_rows) < 0.1),
            np.full(n_rows, 3.3),
            smooth[:, 0],
            smooth[:, 1] + 1e6,
            rng.integers(0, 60, n_rows) * 4e-8,
        ]
    )


def mostly_empty_table(rng, n_rows):
    """Signed numbers, counts, a few full columns, and some whose usual value is not zero."""
    X = (rng.random((n_rows, 80)) < 0.05) * rng.integers(1, 4, (n_rows, 80)).astype(float)
    X[:, :30] *= rng.normal(size=(n_rows, 30))
    X[:, 3], X[:, 5] = rng.normal(size=n_rows), rng.integers(0, 3, n_rows)
    X[:, 40:50] -= 7
    X[:, -1] *= 1e-7
    assert as_exceptions(X)
    return X


def grown(estimator, X, y, weights=None):
    regression = isinstance(estimator, DecisionTreeRegressor)
    task, classes = ("regression", None) if regression else ("classification", np.unique(y))
    training = Training(X, y, task, classes, weights)
    assert Trees.computes(estimator, training)
    return Trees(estimator, training).fit(Members.of([np.arange(X.shape[1])]))


def impurity(y, weights, criterion):
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.bincount(y, weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * (
        1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    )


@pytest.mark.parametrize("min_leaf", [1, 4])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("gini", 30), ("entropy", 4), ("squared_error", 0)]
)
@pytest.mark.parametrize("table", [awkward_table, mostly_empty_table])
def test_every_split_is_as_good_as_scikit_learns(table, criterion, n_classes, weighted, min_leaf):
    rng = np.random.default_rng(n_classes + min_leaf)
    X = table(rng, 500 if table is awkward_table else 200)
    signal = X[:, 0] + X[:, 3] / 2 + X[:, 5] + X[:, -1] * 1e6 + rng.normal(size=len(X))
    kind = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    y = signal.argsort().argsort() * n_classes // len(X) if n_classes else signal
    weights = rng.uniform(0.1, 3, len(X)) if weighted else np.ones(len(X))
    settings = {"criterion": criterion, "min_samples_leaf": min_leaf}
    [(nodes, _)] = grown(kind(**settings), X, y, weights if weighted else None).trees

    ranks = rankdata(X, "dense", axis=0)  # scikit-learn's float32 would merge close values
    pending = [(0, np.arange(len(X)))]
    while pending:
        index, rows = pending.pop()
        node = nodes[index]
        stump = kind(max_depth=1, **settings).fit(ranks[rows], y[rows], weights[rows])
        if node["left"] == index:
            assert stump.tree_.node_count == 1 or len(set(y[rows])) == 1
            continue
        ours = X[rows, node["column"]] <= node["threshold"]
        theirs = stump.apply(ranks[rows]) == 1
        costs = [
            sum(impurity(y[part], weights[part], criterion) for part in (rows[left], rows[~left]))
            for left in (ours, theirs)
        ]
        assert costs[0] == pytest.approx(costs[1], rel=1e-10, abs=1e-10)
        pending += [(node["left"], rows[ours]), (node["left"] + 1, rows[~ours])]


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 4},
        {"max_leaf_nodes": 12},
        {"min_samples_split": 0.1, "min_samples_leaf": 0.02},
        {"min_impurity_decrease": 0.01, "criterion": "entropy", "min_samples_leaf": 30},
    ],
)
@pytest.mark.parametrize("n_rows", [2_000, 40_000])
def test_unique_best_splits_give_scikit_learns_tree(settings, n_rows):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(n_rows, 4)), rng.normal(size=(500, 4))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=n_rows) > [[-1], [1]]).sum(axis=0)
    weights = rng.uniform(0.5, 2, n_rows)  # irrational weights leave no ties
    estimator = DecisionTreeClassifier(**settings)
    ours = grown(estimator, X, y, weights).apply(Queries(new), 0, 1)[0].T
    np.testing.assert_allclose(ours, estimator.fit(X, y, weights).predict_proba(new), atol=1e-12)


def test_a_tall_tree_separates_its_training_rows():
    rng = np.random.default_rng(0)
    X, y = rng.uniform(1, 2, (60_000, 2)), rng.integers(0, 2, 60_000)
    assert (grown(DecisionTreeClassifier(), X, y).apply(Queries(X), 0, 1)[0, 1] == y).all()


def test_regression_survives_a_huge_offset_in_the_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = X[:, 0] + rng.normal(size=300)
    tree = DecisionTreeRegressor(max_depth=3)
    model = RandomSubspaceRegressor(tree, 1, max_features=1.0).fit(X, y + 1e9)
    np.testing.assert_allclose(model.predict(X) - 1e9, tree.fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize("n_values", [2, 50])
def test_ties_between_columns_are_broken_at_random(n_values):
    column = np.arange(100) % n_values
    X, y = np.tile(column[:, None], 20), column >= n_values / 2
    model = RandomSubspaceClassifier(n_estimators=2000, max_features=1.0, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.feature_importances_, 1 / 20, atol=0.02)


@pytest.mark.parametrize(
    "tree", [DecisionTreeClassifier(max_features=2, max_depth=2), ExtraTreeClassifier(max_depth=2)]
)
def test_randomised_trees_average_to_scikit_learns(tree):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(100, 3)), np.zeros((100, 3))])
    y = X[:, 0] + 0.3 * X[:, 1] > 0
    ours, theirs = (
        RandomSubspaceClassifier(tree, 1500, max_features=1.0, engine=engine, random_state=0)
        .fit(X, y)
        .predict_proba(X)
        for engine in ("auto", "sklearn")
    )
    np.testing.assert_allclose(ours, theirs, atol=0.04)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(
    "tree",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(max_features="sqrt", max_leaf_nodes=20),
        ExtraTreeClassifier(),
    ],
    ids=repr,
)
def test_a_sparse_table_gives_the_trees_of_the_dense_one_whatever_its_origin(tree, real):
    X, y, new = words(real=real)
    model = RandomSubspaceClassifier(tree, 10, bootstrap=True, random_state=0)
    on_sparse = model.fit(X, y).member_predict_proba(new)
    members = zip(model.estimators_, model.estimators_features_, strict=True)
    np.testing.assert_array_equal([one.predict_proba(new[:, j]) for one, j in members], on_sparse)
    on_dense = model.fit(X.toarray() + 1, y).member_predict_proba(new.toarray() + 1)
    np.testing.assert_array_equal(on_sparse, on_dense)


@pytest.mark.parametrize(
    "tree", [DecisionTreeClassifier(max_features="sqrt"), ExtraTreeClassifier()], ids=repr
)
def test_random_trees_on_sparse_words_are_like_scikit_learns(tree):
    X, y, _ = words(real=True)
    sizes = []
    for engine in "auto", "sklearn":
        model = RandomSubspaceClassifier(tree, 60, engine=engine, random_state=0).fit(X, y)
        assert model.score(X, y) == 1
        sizes.append(np.mean([member.get_n_leaves() for member in model.estimators_]))
    assert sizes[0] == pytest.approx(sizes[1], rel=0.05)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("class_weight", ["balanced", {"a": 2.7, "b": 0.31, "c": 1.0}], ids=repr)
def test_class_weights_give_scikit_learns_tree(class_weight, bootstrap):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(3000, 4)), rng.normal(size=(200, 4))
    y = np.array(["c", "a", "b"])[(X.sum(axis=1) + rng.normal(size=3000) > [[0], [2]]).sum(axis=0)]
    tree = DecisionTreeClassifier(max_depth=3, class_weight=class_weight)
    ours, theirs = both_engines(RandomSubspaceClassifier, tree, X, y, bootstrap=bootstrap)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-12)
    np.testing.assert_array_equal(ours.estimators_[0].classes_, theirs.estimators_[0].classes_)
