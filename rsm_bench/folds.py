"""Deal rows into folds: the one function for that, outside a training fold and inside it."""

import warnings
from contextlib import suppress

import numpy as np
from numpy.random import RandomState

TrainTest = tuple[np.ndarray, np.ndarray]  # training rows and test rows

_MOST_BALANCED_GROUPS = 1000


def deal_folds(
    strata: np.ndarray,
    n_folds: int,
    random: RandomState | None = None,
    *,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    is_repeat: bool = False,
) -> list[TrainTest]:
    """Folds that keep the shares of `strata`, keep `groups` whole, and test only on later `times`.

    Without `random`, the rows must be in a random order already. There must be at least as many
    rows and groups as folds, and more times.
    """
    if times is not None:
        from sklearn.model_selection import TimeSeriesSplit

        moments = np.unique(times)
        spans = [later for _, later in TimeSeriesSplit(n_folds).split(moments)]
        return [forward_fold(times, moments[span[0]], moments[span[-1]], groups) for span in spans]
    if groups is None:
        return folds_of(_dealt(strata, n_folds, random))
    groups = np.unique(groups, return_inverse=True)[1]
    # Balancing is slow, and groups that are many or mostly single rows balance by being dealt.
    if groups.max() < min(_MOST_BALANCED_GROUPS, len(groups) // 2):
        with suppress(ValueError):  # every class has fewer rows than there are folds
            folds = _balanced(strata, n_folds, random or RandomState(0), groups, is_repeat)
            if len(np.unique(folds)) == n_folds:
                return folds_of(folds)
    return folds_of(_dealt(group_strata(strata, groups), n_folds, random)[groups])


def folds_of(fold_of_row: np.ndarray) -> list[TrainTest]:
    """Leave out each fold's rows in turn. Those of fold -1 always train."""
    is_tested = (fold_of_row == fold for fold in np.unique(fold_of_row[fold_of_row >= 0]))
    return [(np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in is_tested]


def forward_fold(
    times: np.ndarray, first: float, last: float, groups: np.ndarray | None
) -> TrainTest:
    """Test on the times from `first` to `last`, and train on the earlier rows of other groups."""
    is_test, is_train = (first <= times) & (times <= last), times < first
    if groups is not None:
        is_train &= ~np.isin(groups, groups[is_test])
    return np.flatnonzero(is_train), np.flatnonzero(is_test)


def group_strata(strata: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each of the groups, numbered from 0, the rarest stratum that it holds."""
    rarest_last = np.argsort(-np.bincount(strata)[strata], kind="stable")
    of_group = np.empty(groups.max() + 1, np.int64)
    of_group[groups[rarest_last]] = strata[rarest_last]
    return of_group


def _dealt(strata: np.ndarray, n_folds: int, random: RandomState | None) -> np.ndarray:
    """Each row's fold. Dealing the rows out class by class spreads even the rarest class."""
    order = random.permutation(len(strata)) if random else np.arange(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty_like(order)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def _balanced(
    strata: np.ndarray, n_folds: int, random: RandomState, groups: np.ndarray, is_repeat: bool
) -> np.ndarray:
    from sklearn.model_selection import StratifiedGroupKFold

    rows = np.arange(len(groups))
    if is_repeat:
        # The splitter shuffles only groups that are alike, so it is shown a resample of the rows.
        one_of_each = np.unique(groups, return_index=True)[1]
        rows = np.append(one_of_each, random.randint(len(rows), size=len(rows)))
    splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=random)
    of_group = np.empty(groups.max() + 1, np.int64)
    with warnings.catch_warnings(action="ignore"):  # of a class with fewer rows than folds
        for fold, (_, test) in enumerate(splitter.split(rows, strata[rows], groups[rows])):
            of_group[groups[rows[test]]] = fold
    return of_group[groups]
