"""Prepare a training fold: the one function for that, in the estimators and in the sweep."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.ensemble.randomness import random_order
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Training
from rsm_bench.learners.traits import imputes, reads_levels, takes_categories, takes_missing

INNER_FOLDS = 3


class InnerFold(NamedTuple):
    training: Training
    held_out: Training


InnerFolds = Callable[[], list[InnerFold]]  # a function, as most ensembles never need them


@dataclass(frozen=True)
class PreparedFold:
    training: Training  # encoded
    order: np.ndarray  # the given rows that `training` holds, in its order
    encoder: Encoder
    inner_folds: InnerFolds  # encoded too


def split_inside(training: Training) -> list[InnerFold]:
    """The inner folds of rows that are in a random order."""
    if (n_rows := len(training.y)) < 2 * INNER_FOLDS:
        raise UserError(f"Inner cross-validation needs {2 * INNER_FOLDS} rows; got {n_rows}.")
    return [InnerFold(*map(training.take, fold)) for fold in training.folds(INNER_FOLDS)]


def encoder_for(
    estimator: Any, X: Any, nominal: np.ndarray, runs_whole: bool, **settings: bool
) -> Encoder:
    """A model that `runs_whole` gets levels and missing values whenever it can take them.

    Members get those only if they handle them by design.
    """
    if runs_whole:
        most_levels = int(np.nanmax(X[:, nominal], initial=-1)) + 1
        keeps_categories = takes_categories(estimator, most_levels)
        keeps_missing = takes_missing(estimator)
    else:
        keeps_categories = reads_levels(estimator)
        keeps_missing = keeps_categories or imputes(estimator)
    return Encoder(X, nominal, one_hot=not keeps_categories, fills=not keeps_missing, **settings)


def prepare_fold(
    given: Training,
    estimator: Any,
    *,
    scales: bool = False,
    runs_whole: bool = False,
    given_inner_folds: InnerFolds | None = None,
) -> PreparedFold:
    """Shuffle the rows, and encode the attributes in the way that `estimator` needs.

    `given` holds numbered levels and missing values. Rows that were resampled cannot be split
    fairly, and come with `given_inner_folds`.
    """
    assert given.nominal is not None
    # In random order, so that no tie is decided by a row's place in the file.
    order = random_order(given.seed, len(given.y))
    if given.weights is not None:
        order = order[given.weights[order] > 0]
    training = given.take(order)
    encoder = encoder_for(
        estimator,
        training.X,
        given.nominal,
        runs_whole,
        scales=scales,
        # A constant teaches nothing about labels, but a row that departs from it is an outlier.
        mutes_constants=given.task != "detection",
    )

    def encode(rows: Training) -> Training:
        return replace(rows, X=encoder.transform(rows.X), nominal=encoder.nominal)

    encoded = encode(training)

    @cache
    def inner_folds() -> list[InnerFold]:
        if given_inner_folds is None:
            return split_inside(encoded)
        return [InnerFold(*map(encode, fold)) for fold in given_inner_folds()]

    return PreparedFold(encoded, order, encoder, inner_folds)
