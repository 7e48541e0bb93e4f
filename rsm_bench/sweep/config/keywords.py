"""Turn the keywords of `rsm_bench.run` into a config, with their Python objects left alive."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv
from sklearn.utils import Bunch

from rsm_bench.data.sources.memory import InMemory
from rsm_bench.ensemble.parts import name_of
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.traits import final_step
from rsm_bench.sweep.config.catalogue import conf_folders, names_in, read_yaml
from rsm_bench.sweep.config.definitions import building
from rsm_bench.sweep.config.hydra_adapter import config_from
from rsm_bench.sweep.config.objects import is_plain
from rsm_bench.sweep.config.schema import Config

_SEQUENCES = (list, tuple, range, np.ndarray, pd.Index)


def config_of(keywords: dict[str, Any]) -> Config:
    values = {key: value for key, value in keywords.items() if value is not None}
    if "d" in values and "ratio" in values:
        raise UserError("Give either d (counts) or ratio (shares), not both.")
    if "data" in values:
        values["data"] = _entries(values["data"])
    if isinstance(cv := values.get("cv", {}), int | np.integer | str):
        values["cv"] = {"folds": cv}
    elif not isinstance(cv, Mapping):
        with building("cv", cv):
            values["splitter"] = check_cv(values.pop("cv"))  # it takes (train, test) pairs too
    for axis, group in ("learner", "learners"), ("method", "methods"), ("voting", "combiners"):
        if axis in values:
            _name_objects(values, axis, group)
    # Hydra composes plain values only, so each object goes through it as a token.
    objects: dict[str, Any] = {}
    plain = {key: _with_tokens(value, objects, key) for key, value in values.items()}
    return config_from(plain, lambda composed: _with_objects(composed, objects))


def _entries(data: Any) -> list[Any]:
    if isinstance(data, Mapping) and not (isinstance(data, Bunch) or _is_entry(data)):
        return [_entry(value, str(name)) for name, value in data.items()]
    is_several = isinstance(data, list) or (isinstance(data, tuple) and _names_a_source(data[0]))
    if not is_several:
        return [_entry(data, None if _names_a_source(data) else "data")]
    return [
        _entry(value, None if _names_a_source(value) else f"data{place}")
        for place, value in enumerate(data, start=1)
    ]


def _is_entry(value: Any) -> bool:
    return isinstance(value, Mapping) and ("source" in value or "synthetic" in value)


def _names_a_source(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or _is_entry(value)


def _entry(value: Any, name: str | None) -> Any:
    if _is_entry(value) and not _names_a_source(value.get("source", "")):
        return {**value, **_entry(value["source"], value.get("name") or name or "data")}
    if _names_a_source(value):
        entry = dict(value) if _is_entry(value) else {"source": os.fspath(value)}
        return entry if name in (None, entry.get("source")) else entry | {"name": name}
    if isinstance(value, Bunch):  # from scikit-learn's loaders
        value = value.data, value.target
    if isinstance(value, tuple | list) and len(value) in (2, 3):
        return {"source": name, "in_memory": InMemory(*value)}
    if hasattr(value, "columns"):
        return {"source": name, "in_memory": InMemory(value)}
    raise UserError(
        f"The data {name!r} is a {type(value).__name__}. Give (X, y), (X, y, groups), a DataFrame "
        "that holds the label, or the name of a dataset or file."
    )


def _name_objects(values: dict[str, Any], axis: str, group: str) -> None:
    """Leave only names on the axis, and put what they stand for among the inline definitions."""
    given = values[axis]
    if isinstance(given, Mapping):
        pairs = [(str(name), value) for name, value in given.items()]
    else:
        each = given if isinstance(given, _SEQUENCES) else [given]
        pairs = [(_name(value), value) for value in each]
    definitions = {}
    for name, value in pairs:
        if isinstance(value, str | os.PathLike) and os.fspath(value) == name:
            continue
        if [other for other, _ in pairs].count(name) > 1:
            raise UserError(f"Two values of {axis} are called {name}. Name them: {{name: value}}.")
        definitions[name] = value if axis == "voting" else _definition(axis, value, values)
    values[axis] = [name for name, _ in pairs]
    if definitions:
        values[group] = {**values.get(group, {}), **definitions}


def _name(value: Any) -> str:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else name_of(final_step(value))


def _definition(axis: str, value: Any, values: dict[str, Any]) -> dict[str, Any]:
    if isinstance(value, str):  # a known one under another name
        extra = values.get("conf_dir", [])
        known = names_in(axis, conf_folders(extra if isinstance(extra, list) else [extra]))
        if value not in known:
            raise unknown(axis, value, known)
        value = read_yaml(known[value])
    elif not isinstance(value, Mapping):
        is_sampler = axis == "method" and not hasattr(value, "__sklearn_tags__")
        is_sampler |= (
            axis == "method" and hasattr(value, "sample") and not hasattr(value, "predict")
        )
        value = {"sampler" if is_sampler else "estimator": value}
    return {"description": "", **value}  # with one, it replaces any file of that name


def _with_tokens(value: Any, objects: dict[str, Any], key: str, depth: int = 0) -> Any:
    # The value of a parameter or of a definition's key is the user's own, tuples and all.
    is_opaque = depth == 2 and key in ("params", "learners", "methods")
    is_opaque |= depth == 1 and key == "combiners"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if is_plain(value):
        return value
    if is_opaque:
        value = value.tolist() if isinstance(value, np.ndarray) else value
        value = list(value) if isinstance(value, range) else value
    elif isinstance(value, Mapping):
        return {name: _with_tokens(item, objects, key, depth + 1) for name, item in value.items()}
    elif isinstance(value, _SEQUENCES):
        return [_with_tokens(item, objects, key, depth) for item in value]
    token = f"<object {len(objects)}>"
    objects[token] = value
    return token


def _with_objects(value: Any, objects: dict[str, Any]) -> Any:
    if isinstance(value, dict):
        return {name: _with_objects(item, objects) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_objects(item, objects) for item in value]
    return objects.get(value, value) if isinstance(value, str) else value
