"""Python objects in a config: built from a `_target_`, or given alive and described by one."""

import inspect
import pkgutil
import sys
from functools import partial
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType
from typing import Annotated, Any

from pydantic import PlainSerializer

_STATE = "_state_"  # a hash of what a description cannot hold, so that it is still one of a kind
_GETTER = "hydra.utils.get_object"


def is_plain(value: Any) -> bool:
    return value is None or type(value) in (bool, int, float, str)


def described(value: Any) -> Any:
    """The value as YAML can hold it. Nothing in the description is an address in memory."""
    if is_plain(value):
        return value
    if isinstance(value, dict):
        return {described(key): described(item) for key, item in value.items()}
    if type(value) in (list, range):
        return [described(item) for item in value]
    if type(value) is tuple:
        return {"_target_": "builtins.tuple", "_args_": [described(list(value))]}
    if isinstance(value, PurePath):
        return value.name
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return described(value.tolist())
    if isinstance(value, partial):
        bound = {"_args_": described([value.func, *value.args]), **described(value.keywords)}
        return {"_target_": "functools.partial", **bound}
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return {"_target_": _GETTER, "path": path_of(value)} | _state_if_local(value)
    arguments = _arguments_of(value)
    if arguments is None:
        return {"_target_": path_of(type(value)), _STATE: _state(value)}
    return {"_target_": path_of(type(value)), **described(arguments)} | _state_if_local(type(value))


Live = Annotated[Any, PlainSerializer(described)]  # a field that may hold any object


def path_of(named: Any) -> str:
    """The shortest import path of a class or function, which skips private modules."""
    parts, name = str(named.__module__).split("."), named.__qualname__
    modules = (".".join(parts[:stop]) for stop in range(1, len(parts) + 1))
    homes = (module for module in modules if getattr(sys.modules.get(module), name, None) is named)
    return f"{next(homes, named.__module__)}.{name}"


def _arguments_of(value: Any) -> dict[str, Any] | None:
    """What its class must be given to make it again, without the defaults; None if unknown."""
    if not hasattr(value, "__dict__") or inspect.ismethod(value):
        return None
    parameters = inspect.signature(type(value)).parameters
    if hasattr(value, "get_params"):
        given = value.get_params(deep=False)
    else:
        # Repeated splitters keep some of theirs in `cvargs`.
        held = {name.lstrip("_"): item for name, item in vars(value).items()} | getattr(
            value, "cvargs", {}
        )
        given = {name: held[name] for name in parameters if name in held}
        try:
            if _state(type(value)(**given)) != _state(value):
                return None
        except Exception:
            return None
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {
        name: argument
        for name, argument in given.items()
        if not (is_plain(argument) and repr(argument) == repr(defaults.get(name)))
    }


def _state(value: Any) -> str:
    from rsm_bench.sweep.storage.fingerprint import state_of

    return state_of(value)


def _state_if_local(named: Any) -> dict[str, str]:
    """A lambda, or what is defined inside a function, has no name that tells it from others."""
    return {_STATE: _state(named)} if "<" in named.__qualname__ else {}


def has_state(description: Any) -> bool:
    """Whether it stands for something that cannot be built from it."""
    if isinstance(description, dict):
        return _STATE in description or has_state(list(description.values()))
    return isinstance(description, list) and any(map(has_state, description))


def built(value: Any) -> Any:
    """The value with every `_target_` in it instantiated."""
    from rsm_bench.sweep.config.hydra_adapter import instantiate

    if isinstance(value, list):
        return [built(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "_target_" not in value:
        return {key: built(item) for key, item in value.items()}
    if has_state(value):
        raise TypeError(
            "it was given in Python, and holds a lambda or other state that a config cannot keep"
        )
    return instantiate(value)


def built_part(value: Any) -> Any:
    """A sampler or combiner. An import path, or a `_target_`, may name a class or a function."""
    if isinstance(value, str):
        value = {"_target_": value}
    if not isinstance(value, dict) or "_target_" not in value:
        return value
    target = pkgutil.resolve_name(value["_target_"])
    keywords = {key: item for key, item in value.items() if not key.startswith("_")}
    if isinstance(target, FunctionType) and "_args_" not in value:
        try:
            inspect.signature(target).bind(**keywords)
        except TypeError:  # so it is the part itself, and not a maker of one
            return partial(target, **built(keywords)) if keywords else target
    return built(value) if callable(target) else target
