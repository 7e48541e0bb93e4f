from functools import partial

import numpy as np
import pytest
from sklearn import metrics

from rsm_bench import Metric
from rsm_bench.ensemble.scoring import metric_of
from rsm_bench.metrics import BUILT_IN, Predicted, Truth, auto_metric, rarest_class


def measured(names, truth, predicted):
    return {name: BUILT_IN[name].measure(truth, predicted) for name in names}


def said(probabilities):
    return Predicted(probabilities.T.copy(), probabilities.argmax(axis=1), has_probabilities=True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n_classes", [2, 5])
def test_classification_metrics_equal_scikit_learns(n_classes, seed):
    rng = np.random.default_rng(seed)
    y, positive = rng.permutation(np.arange(70) % n_classes), seed % n_classes
    votes = rng.multinomial(4, np.ones(n_classes) / n_classes, 70) / 4  # with ties and zeros
    weights = rng.uniform(0.1, 3, 70) if seed % 3 else None
    labels, scores = votes.argmax(axis=1), votes if n_classes > 2 else votes[:, 1]
    oracles = {
        "accuracy": partial(metrics.accuracy_score, y, labels),
        "balanced_accuracy": partial(metrics.balanced_accuracy_score, y, labels),
        "log_loss": partial(metrics.log_loss, y, votes),
        "roc_auc": partial(metrics.roc_auc_score, y, scores, multi_class="ovr"),
        "mcc": partial(metrics.matthews_corrcoef, y, labels),
        "f1_macro": partial(metrics.f1_score, y, labels, average="macro"),
        "f1": partial(metrics.f1_score, y == positive, labels == positive),
        "sensitivity": partial(metrics.recall_score, y == positive, labels == positive),
        "specificity": partial(metrics.recall_score, y != positive, labels != positive),
        "brier": partial(metrics.brier_score_loss, y, scores),
        "average_precision": partial(
            metrics.average_precision_score, y == positive, votes[:, positive]
        ),
    }
    truth = Truth(y, np.arange(n_classes), positive, weights)
    expected = {name: oracle(sample_weight=weights) for name, oracle in oracles.items()}
    assert measured(oracles, truth, said(votes)) == pytest.approx(expected)


def test_the_calibration_error_is_the_mean_gap_in_scikit_learns_calibration_curve():
    from sklearn.calibration import calibration_curve

    rng = np.random.default_rng(0)
    claimed = rng.random(500)
    y = (rng.random(500) < claimed**2).astype(int)
    observed, mean_claimed = calibration_curve(y, claimed, n_bins=10)
    expected = np.abs(observed - mean_claimed) @ np.histogram(claimed, 10, (0, 1))[0] / 500
    predicted = said(np.column_stack([1 - claimed, claimed]))
    assert BUILT_IN["calibration_error"].measure(
        Truth(y, np.arange(2)), predicted
    ) == pytest.approx(expected)


def test_rows_of_one_class_give_no_score_that_needs_two():
    predicted = said(np.array([[0.6, 0.3, 0.1], [0.1, 0.1, 0.8], [0.5, 0.1, 0.4]]))
    names, classes = ["balanced_accuracy", "roc_auc", "mcc"], np.arange(3)
    assert list(measured(names[:2], Truth(np.array([0, 2, 2]), classes), predicted).values()) == [
        0.75,
        1,
    ]
    assert np.isnan(
        list(measured(names, Truth(np.array([2, 2, 2]), classes), predicted).values())
    ).all()


@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_regression_metrics_equal_scikit_learns_in_any_unit(unit):
    y, guesses = np.random.default_rng(0).normal(size=(2, 80))
    expected = {
        "rmse": unit * metrics.root_mean_squared_error(y, guesses),
        "mae": unit * metrics.mean_absolute_error(y, guesses),
        "r2": metrics.r2_score(y, guesses),
    }
    assert measured(expected, Truth(unit * y), Predicted(unit * guesses)) == pytest.approx(
        expected, abs=0, rel=1e-9
    )


@pytest.mark.parametrize("seed", range(5))
def test_detection_metrics_equal_scikit_learns(seed):
    values, scores = np.random.default_rng(seed).normal(size=(2, 80)).round(1)
    y = (values > 0.8).astype(np.int64)
    expected = {
        "roc_auc": metrics.roc_auc_score(y, scores),
        "average_precision": metrics.average_precision_score(y, scores),
    }
    assert measured(expected, Truth(y), Predicted(scores)) == pytest.approx(expected)


def test_a_users_function_gets_their_labels_and_scikit_learns_shapes():
    truth = Truth(np.array([0, 1, 1, 0]), np.array(["ill", "Well"]))  # not in sorted order
    predicted = said(np.array([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.7, 0.3]]))
    assert Metric(lambda y, guess: (guess == "ill").sum()).measure(truth, predicted) == 3
    for function, name in (metrics.roc_auc_score, "roc_auc"), (metrics.log_loss, "log_loss"):
        assert metric_of(function).merit(truth, predicted) == pytest.approx(
            BUILT_IN[name].merit(truth, predicted)
        )


@pytest.mark.parametrize(("n_rare", "name"), [(20, "accuracy"), (19, "balanced_accuracy")])
def test_auto_turns_to_balanced_accuracy_above_four_fifths(n_rare, name):
    y = (np.arange(100) >= n_rare).astype(int)
    assert auto_metric("classification", Truth(y, np.arange(2))).name == name
    assert (rarest_class(y), rarest_class(np.arange(100) % 2)) == (0, 1)
