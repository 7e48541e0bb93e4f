from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics

from rsm_bench.ensemble.sampling import Draw, Sampling
from rsm_bench.sweep.diagnostics import Diagnostics
from rsm_bench.sweep.metrics import measure


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("n_classes", [2, 5])
def test_classification_metrics_equal_scikit_learns(n_classes, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(70) % n_classes)
    votes = rng.multinomial(4, np.ones(n_classes) / n_classes, 70) / 4  # with ties and zeros
    assert measure("classification", y, votes.T.copy()) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, votes.argmax(axis=1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, votes.argmax(axis=1)),
            "log_loss": metrics.log_loss(y, votes),
            "roc_auc": metrics.roc_auc_score(
                y, votes if n_classes > 2 else votes[:, 1], multi_class="ovr"
            ),
        }
    )


def test_a_class_absent_from_the_test_fold_is_left_out_of_the_means():
    predicted = np.array([[0.6, 0.1, 0.5], [0.3, 0.1, 0.1], [0.1, 0.8, 0.4]])
    scores = measure("classification", np.array([0, 2, 2]), predicted)
    assert (scores["balanced_accuracy"], scores["roc_auc"]) == (0.75, 1.0)
    assert np.isnan(measure("classification", np.array([2, 2, 2]), predicted)["roc_auc"])


@pytest.mark.parametrize("seed", range(5))
def test_regression_and_detection_metrics_equal_scikit_learns(seed):
    y, scores = np.random.default_rng(seed).normal(size=(2, 80)).round(1)
    assert list(measure("regression", y, scores).values()) == pytest.approx(
        [
            own(y, scores)
            for own in (
                metrics.root_mean_squared_error,
                metrics.mean_absolute_error,
                metrics.r2_score,
            )
        ]
    )
    outliers = (y > 0.8).astype(np.int64)
    assert list(measure("detection", outliers, scores).values()) == pytest.approx(
        [own(outliers, scores) for own in (metrics.roc_auc_score, metrics.average_precision_score)]
    )


def yule_q(first, second):
    (both_wrong, only_second), (only_first, both_right) = metrics.confusion_matrix(first, second)
    together, apart = both_right * both_wrong, only_first * only_second
    return (together - apart) / (together + apart)


@pytest.mark.parametrize("n_classes", [2, 5, 33])
def test_diagnostics_equal_their_definitions(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=150)
    labels = np.where(rng.random((6, 150)) < 0.5, y, rng.integers(n_classes, size=(6, 150)))
    draw = Draw(Sampling(4, replace=True), np.arange(21), 10, seed=0)
    diagnostics = Diagnostics("classification", y, n_classes, draw, np.arange(6))
    for batch in np.split(labels.astype(np.int32), [2]):
        diagnostics.add(None, batch, np.zeros(len(batch), bool))
    pairs, subspaces = list(combinations(labels, 2)), draw.subspaces(np.arange(6)).columns
    assert diagnostics.summary() == pytest.approx(
        {
            "d": 4,
            "member_score": (labels == y).mean(),
            "agreement": np.mean([a == b for a, b in pairs]),
            "kappa": np.mean([metrics.cohen_kappa_score(a, b) for a, b in pairs]),
            "q_statistic": np.mean([yule_q(a == y, b == y) for a, b in pairs]),
            "double_fault": np.mean([(a != y) & (b != y) for a, b in pairs]),
            "distinct_features": np.mean([len(set(own)) for own in subspaces.reshape(6, 4)]),
            "coverage": len(set(subspaces)) / 20,
            "constant_members": 0,
        }
    )
