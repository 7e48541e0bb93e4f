"""Read one of our own estimators, given as a method, as the method that it stands for."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.samplers.interface import is_list
from rsm_bench.errors import UserError
from rsm_bench.sweep.config.objects import described

# The parameters that a sweep varies, and the axes that do so.
_AXES = {"n_estimators": ["L"], "max_features": ["ratio", "d"], "replace": ["replace"]}
_SWEEP_KEYS = {
    "scoring": "give metric= to the sweep",
    "oob_score": "give cv.second=out_of_bag to the sweep",
    "engine": "give engine= to the sweep",
    "normalize": "give normalize= to the sweep",
    "contamination": "a sweep scores the ranking of new rows",
}


class TemplateParts(NamedTuple):
    keys: dict[str, Any]  # of a `Method`
    learner: Any  # the name of a learner, an estimator, or None
    swept: dict[str, list[str]]  # for each parameter that it sets and a sweep varies: the axes


def read_template(name: str, ensemble: BaseEnsemble) -> TemplateParts:
    """Its `random_state` and `n_jobs` give way to the sweep's `seed` and workers."""
    settings, recipe = ensemble.get_params(deep=False), ensemble.recipe()
    changed = described(ensemble).keys()
    for parameter in _SWEEP_KEYS.keys() & changed:
        raise UserError(f"{parameter} of {name} would be ignored: {_SWEEP_KEYS[parameter]}.")
    takes_size = "replace" in settings  # RaSE's sampler chooses the sizes
    keys = {
        "subspaces": None if recipe.sampler is not None and takes_size else takes_size,
        "sampler": recipe.sampler,
        "voting": None if described(ensemble.voting) == "auto" else ensemble.voting,
        "rows": _as_in_yaml(recipe.max_samples),
        "bootstrap": recipe.bootstrap,
        "vote_weights": recipe.vote_weights,
        "candidates": recipe.candidates,
        "feature_weights": _as_list(recipe.feature_weights),
        "feature_groups": _as_list(ensemble.feature_groups),
        "always": _as_list(ensemble.always),
        "scale": ensemble.scale,
        "keep_copies": settings.get("keep_copies", False),
    }
    varied = set(_AXES) if takes_size else {"n_estimators"}
    if is_list(recipe.sampler):
        keys["sampler"] = [
            sorted(each) if isinstance(each, set) else np.asarray(each).tolist()
            for each in recipe.sampler
        ]
        varied = (
            varied - {"n_estimators"} if ensemble.n_estimators == len(recipe.sampler) else varied
        )
    swept = {parameter: _AXES[parameter] for parameter in varied & changed}
    return TemplateParts(keys, settings.get("estimator", settings.get("base")), swept)


def _as_in_yaml(size: Any) -> Any:
    if isinstance(size, tuple):
        return dict(zip(("low", "high"), described(list(size)), strict=False))
    return {"each": described(size)} if isinstance(size, list | np.ndarray) else described(size)


def _as_list(values: Any) -> Any:
    if isinstance(values, pd.Series):
        return values.to_dict()
    return (
        values
        if values is None or isinstance(values, str | int | dict)
        else described(list(values))
    )
