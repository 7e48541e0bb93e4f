"""Prepare a training fold: the one function for that, in the estimators and in the sweep."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.ensemble.sampling import random_order
from rsm_bench.learners.base import Training
from rsm_bench.learners.traits import imputes, reads_levels, takes_categories, takes_missing


@dataclass(frozen=True)
class PreparedFold:
    training: Training  # encoded
    order: np.ndarray  # the given rows that `training` holds, in its order
    encoder: Encoder
    keeps_categories: bool


def prepare_fold(
    given: Training, estimator: Any, *, scales: bool = False, runs_whole: bool = False
) -> PreparedFold:
    """Shuffle the rows, and encode the attributes in the way that `estimator` needs.

    `given` holds numbered levels and missing values. Members get those only if they handle them
    by design. A model that `runs_whole` gets them whenever it can take them.
    """
    assert given.nominal is not None
    # In random order, so that no tie is decided by a row's place in the file.
    order = random_order(given.seed, len(given.y))
    if given.weights is not None:
        order = order[given.weights[order] > 0]
    training = given.take(order)
    if runs_whole:
        levels = training.X[:, given.nominal]
        most_levels = int(np.nanmax(levels, initial=-1)) + 1
        keeps_categories = takes_categories(estimator, most_levels)
        keeps_missing = takes_missing(estimator)
    else:
        keeps_categories = reads_levels(estimator)
        keeps_missing = keeps_categories or imputes(estimator)
    encoder = Encoder(
        training.X,
        given.nominal,
        one_hot=not keeps_categories,
        fills=not keeps_missing,
        scales=scales,
        # A constant teaches nothing about labels, but a row that departs from it is an outlier.
        mutes_constants=given.task != "detection",
    )
    encoded = replace(training, X=encoder.transform(training.X), nominal=encoder.nominal)
    return PreparedFold(encoded, order, encoder, keeps_categories)
