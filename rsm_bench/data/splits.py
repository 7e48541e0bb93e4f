"""Train/test splits: cross-validation, holdout, and the splits that come with a dataset.

Randomness comes from `RandomState`, whose streams NumPy keeps fixed from release to release.
"""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rsm_bench.data.dataset import Dataset, OfficialSplit, counted
from rsm_bench.data.settings import CrossValidation, DataSettings
from rsm_bench.errors import UserError

MIN_TRAINING_ROWS = 2
Scheme = Literal["official", "standard", "holdout", "folds"]


class TooFewRows(UserError):
    """A training fold cannot supply what a variant of the dataset asks for."""


@dataclass(frozen=True, eq=False)
class Split:
    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    second: str | None = None  # see CrossValidation
    validation: np.ndarray | None = None

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(f"{self.repeat} {self.fold} {len(self.train)}".encode())
        digest.update(np.concatenate([self.train, self.test]).astype("<i8").data)
        digest.update((self.second or "").encode())
        return digest.hexdigest()


def make_splits(dataset: Dataset, settings: DataSettings) -> list[Split]:
    """The dataset's splits. Its variants differ from it in their training rows at most."""
    return list(iterate_splits(dataset, settings))


def scheme_of(dataset: Dataset, settings: DataSettings) -> Scheme:
    """What decides the dataset's splits."""
    cv = settings.cv.model_copy(update=dataset.protocol.cv)
    if dataset.protocol.official:
        return "official"
    if cv.standard and dataset.protocol.train_rows:
        return "standard"
    return "folds" if cv.holdout is None else "holdout"


def describe_splits(dataset: Dataset, settings: DataSettings, splits: list[Split]) -> str:
    """Such as "5 stratified folds, 2 repeats"."""
    cv = settings.cv.model_copy(update=dataset.protocol.cv)
    n_repeats = len({split.repeat for split in splits})
    n_folds = len(splits) // n_repeats
    kind = "stratified" if cv.stratify and dataset.task != "regression" else "random"
    sizes = f"{len(splits[0].train):,} training and {len(splits[0].test):,} test rows"
    scheme = {
        "official": f"the task's own {counted(n_folds, 'fold')}",
        "standard": f"the standard split, with {sizes}",
        "holdout": f"a {kind} holdout, with {sizes}",
        "folds": f"{n_folds} {kind} folds",
    }[scheme_of(dataset, settings)]
    return scheme + (f", {n_repeats} repeats" if n_repeats > 1 else "")


def iterate_splits(dataset: Dataset, settings: DataSettings) -> Iterator[Split]:
    protocol = dataset.protocol
    cv = settings.cv.model_copy(update=protocol.cv)
    if protocol.original_classes is not None:
        strata = protocol.original_classes
    elif dataset.task == "regression":
        strata = np.zeros(len(dataset.y), dtype=np.int64)
    else:
        strata = dataset.y
    for repeat, fold, train, test in protocol.official or _own(dataset, strata, cv, settings):
        if protocol.original_classes is not None:
            train = train[dataset.y[train] == 0]
        if protocol.train_size is not None:
            random = np.random.RandomState([settings.seed, repeat, fold])
            train = _subsample(train, strata[train], protocol.train_size, random)
        if len(train) < MIN_TRAINING_ROWS:
            raise TooFewRows(f"A training fold would hold fewer than {MIN_TRAINING_ROWS} rows.")
        validation = None
        if cv.second == "validation":  # half of the held-out rows
            order = np.random.RandomState([settings.seed, repeat, fold, 1]).permutation(test)
            validation, test = np.sort(order[: len(test) // 2]), np.sort(order[len(test) // 2 :])
        yield Split(repeat, fold, train, test, cv.second, validation)


def _own(
    dataset: Dataset, strata: np.ndarray, cv: CrossValidation, settings: DataSettings
) -> Iterator[OfficialSplit]:
    rows = np.arange(len(strata))
    train_rows, seed, scheme = (
        dataset.protocol.train_rows,
        settings.seed,
        scheme_of(dataset, settings),
    )
    for repeat in range(cv.repeats):
        if scheme == "standard":
            yield repeat, 0, rows[:train_rows], rows[train_rows:]
        elif scheme == "holdout":
            yield repeat, 0, *_holdout(strata, cv, np.random.RandomState(seed + repeat))
        else:
            folds = _deal_folds(strata, cv, np.random.RandomState([seed, repeat]))
            for fold in range(cv.folds):
                yield repeat, fold, rows[folds != fold], rows[folds == fold]


def _deal_folds(
    strata: np.ndarray, cv: CrossValidation, random: np.random.RandomState
) -> np.ndarray:
    """Each row's fold. Dealing the rows out class by class spreads even the rarest class."""
    if cv.folds > len(strata):
        raise UserError(f"{len(strata)} rows are too few for cv.folds={cv.folds}. Lower it.")
    order = random.permutation(len(strata))
    if cv.stratify:
        order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty_like(order)
    folds[order] = np.arange(len(order)) % cv.folds
    return folds


def _holdout(
    strata: np.ndarray, cv: CrossValidation, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    assert cv.holdout is not None
    tested = math.ceil(cv.holdout * len(strata)) if cv.holdout < 1 else int(cv.holdout)
    if len(strata) - tested < MIN_TRAINING_ROWS:
        raise UserError(
            f"cv.holdout={cv.holdout} leaves too few of {len(strata)} rows to train on. Lower it."
        )
    if not cv.stratify:
        order = random.permutation(len(strata))  # as scikit-learn's train_test_split
        return order[tested:], order[:tested]
    order = _proportional_order(strata, random)
    return np.sort(order[:-tested]), np.sort(order[-tested:])


def _subsample(
    train: np.ndarray, strata: np.ndarray, size: int | float, random: np.random.RandomState
) -> np.ndarray:
    count = round(size * len(train)) if size < 1 else int(size)
    if count > len(train):
        raise TooFewRows(f"train_size={size} exceeds a training fold of {len(train)} rows.")
    return np.sort(train[_proportional_order(strata, random)[:count]])


def _proportional_order(strata: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """A random order that opens with one row of each class and keeps every prefix stratified."""
    shuffled = random.permutation(len(strata))
    counts = np.bincount(strata)
    ranks = np.empty_like(shuffled)
    ranks[np.argsort(strata[shuffled], kind="stable")] = np.arange(len(strata)) - np.repeat(
        np.cumsum(counts) - counts, counts
    )
    progress = np.where(ranks == 0, 0, (ranks + 0.5) / counts[strata[shuffled]])
    return shuffled[np.argsort(progress, kind="stable")]
