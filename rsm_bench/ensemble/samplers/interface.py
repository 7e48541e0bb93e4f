"""What a sampler is, and how one is fitted and asked.

A sampler is an object with `sample(d, rng)`, which gives one member's attributes. A list of
subspaces and a function `(X, y, d, rng)` are wrapped as such. It may also have:

- `fit(X, y)`, called once for each training set. It gets the keywords that it names, of `groups`,
  `sample_weight`, `features` (the attributes to choose among) and `bench` (the `Workbench`).
- `sample_many(members, sizes, seed)`, to serve many members faster than one by one.
- `replace`, which is set from the ensemble's.
- `member_for(learner)`, which gives the estimator for its members, or refuses the learner.
- `two_classes_only = True`.
- `takes_sparse = True`, or else a sparse `X` is made dense for `fit` if it is small.
"""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from rsm_bench.ensemble.parts import call_fit, name_of
from rsm_bench.ensemble.randomness import ATTRIBUTES
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Members, dense
from rsm_bench.sparsity import is_small


class _FunctionSampler:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__ = function, name_of(function)

    def fit(self, X: Any, y: np.ndarray | None) -> Self:
        self._sample = lambda d, rng: self._function(X, y, d, rng)  # a copy shares X
        return self

    def sample(self, d: int, rng: np.random.Generator) -> Any:
        return self._sample(d, rng)


class _ListSampler:
    __name__ = "list"

    def __init__(self, subspaces: Any) -> None:
        self._subspaces, self._n_given = subspaces, 0

    def sample(self, d: int, rng: np.random.Generator) -> Any:
        if self._n_given == len(self._subspaces):
            raise UserError(
                f"sampler lists {self._n_given} subspaces, and more members than that need one. "
                f"Set n_estimators (in a sweep, L) to at most {self._n_given}."
            )
        self._n_given += 1
        return self._subspaces[self._n_given - 1]


def is_list(sampler: Any) -> bool:
    return isinstance(sampler, list | tuple | np.ndarray)


def as_sampler(given: Any) -> Any:
    """A fresh object with `sample`, for whatever a user gave as a sampler."""
    if is_list(given):
        return _ListSampler(given)
    if isinstance(given, type):
        raise UserError(f"The sampler is a class. Give an instance: {given.__name__}().")
    if hasattr(given, "sample"):
        if _takes(given.sample, 2):
            return clone(given, safe=False)
    elif callable(given) and _takes(given, 4):
        return _FunctionSampler(given)
    raise UserError(
        f"{name_of(given)} is not a sampler. Give a list of index arrays, a function of "
        "(X, y, d, rng), or an object with fit(X, y) and sample(d, rng)."
    )


def _takes(function: Callable[..., Any], n_arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(n_arguments))
    except TypeError:
        return False
    return True


def fitted_sampler(given: Any, replace: bool, bench: Workbench) -> Any:
    """It is fitted once for each workbench, however many sizes are then drawn."""
    key = id(given), replace
    if key not in bench.samplers:
        sampler, training = as_sampler(given), bench.training
        if replace:
            sampler.replace = True
        if hasattr(sampler, "fit"):
            groups = bench.feature_groups
            offered = {
                "groups": training.groups,
                "sample_weight": training.weights,
                "features": groups.firsts if groups else np.arange(bench.n_drawable),
                "bench": bench,
            }
            y = None if training.task == "detection" else training.y
            X = bench.attribute_table
            if is_small(X) and not getattr(sampler, "takes_sparse", False):
                X = dense(X)
            call_fit(sampler, X, y, training.seed, offered)
        bench.samplers[key] = given, sampler  # holding `given` keeps its id from being reused
    return bench.samplers[key][1]


def subspaces_from(sampler: Any, sizes: np.ndarray, seed: int, n_attributes: int) -> Members:
    """The attributes of members 0, 1, 2 and so on, asked for in that order."""
    if hasattr(sampler, "sample_many"):
        return sampler.sample_many(np.arange(len(sizes)), sizes, seed)
    sampler, subspaces = copy.deepcopy(sampler), []  # it may remember what it has given
    for member, d in enumerate(sizes.tolist()):
        given = sampler.sample(d, np.random.default_rng([seed, ATTRIBUTES, member]))
        subspaces.append(_checked_subspace(given, n_attributes, name_of(sampler), member))
    return Members.of(subspaces)


def _checked_subspace(given: Any, n_attributes: int, name: str, member: int) -> np.ndarray:
    try:
        indices = np.array(sorted(given) if isinstance(given, set | frozenset) else given)
    except ValueError:  # ragged
        indices = np.empty((0, 0))
    if indices.dtype == bool and indices.shape == (n_attributes,):
        indices = np.flatnonzero(indices)
    if indices.shape == (0,):
        fault = "no feature"
    elif indices.ndim != 1 or indices.dtype.kind not in "iu":
        fault = " ".join(repr(given).split())[:60]
    elif len(outside := indices[(indices < 0) | (indices >= n_attributes)]):
        fault = f"the position {outside[0]}"
    else:
        return indices
    raise UserError(
        f"The sampler {name} gave {fault} for member {member}. It must give a flat list of "
        f"whole numbers from 0 to {n_attributes - 1}."
    )
