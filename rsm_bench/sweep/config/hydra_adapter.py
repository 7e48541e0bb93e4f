"""Turn command-line overrides into validated configs, with Hydra's grammar and config groups."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir, utils
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rsm_bench.data.settings import without_credentials
from rsm_bench.errors import UserError, unknown
from rsm_bench.sweep.config.catalogue import conf_folders, names_in, read_yaml
from rsm_bench.sweep.config.schema import AXES, Config, Grid, validated

_GROUPS = ("experiment", "executor")
_DECIDING = {"data", "task", "method", "learner", "L", "cv.holdout", "cv.standard", "executor"}

# `${sized:2,50}` is 2 in a study's quick size and 50 in its full size.
OmegaConf.register_new_resolver(
    "sized", lambda quick, full, _root_: full if _root_.size == "full" else quick, replace=True
)


def parse(overrides: list[str]) -> dict[str, list[Any]]:
    """The values given for each key: several, if they were swept with commas or `range`."""
    parser, values = OverridesParser.create(), {}
    for text in overrides:
        try:
            override = parser.parse_override(text)
            if override.is_delete() or override.is_interval_sweep():
                raise HydraException("deletions and intervals are not supported")
            if override.is_sweep_override():
                each = [f"key={value}" for value in override.sweep_string_iterator()]
                values[override.key_or_group] = [
                    own.value() for own in parser.parse_overrides(each)
                ]
            else:
                values[override.key_or_group] = [override.value()]
        except HydraException as error:
            key, _, value = text.partition("=")
            if (
                not value
                or value[0] in "[{'\""
                or key.startswith("~")
                or value.startswith("interval(")
            ):
                raise UserError(
                    f"Cannot read {without_credentials(text)!r}: {str(error).splitlines()[0]}. "
                    "Write key=value or key=[a,b], and quote odd names: \"data=['my (1).csv']\"."
                ) from None
            values[key] = [value]  # a path or address with characters that Hydra reserves
    return values


def configs(overrides: list[str]) -> list[Config]:
    """One config, in which swept axes are lists. Sweeping another key gives one for each value."""
    values = parse(overrides)
    for key, given in values.items():
        if key.startswith(("learner.", "method.")):
            raise UserError(
                f"To set a parameter, name its owner: params.NAME.{key.split('.')[1]}=..."
            )
        if len(given) > 1 and key.split(".")[0] in AXES:
            values[key] = [
                [x for each in given for x in (each if isinstance(each, list) else [each])]
            ]
    if "d" in values and "ratio" in values and values["d"] != [None]:
        raise UserError("Give either d (counts) or ratio (shares), not both.")
    swept = [key for key, given in values.items() if len(given) > 1]
    result = []
    for choice in itertools.product(*values.values()):
        own = dict(zip(values, choice, strict=True))
        config = config_from(own)
        if swept:
            folder = ",".join(f"{key}={own[key]}" for key in swept).replace("/", "_")
            config.out = str(Path(config.out, folder))
        result.append(config)
    return result


def instantiate(target: Any) -> Any:
    """Build what a mapping with a `_target_` describes."""
    return utils.instantiate(target, _convert_="all")


def config_from(values: dict[str, Any], finish: Callable[[Any], Any] = lambda same: same) -> Config:
    """The default config with these values for its dotted keys.

    `finish` may change the composed values before they are validated.
    """
    values = dict(values)
    extra = values.get("conf_dir") or []
    folders = conf_folders([extra] if isinstance(extra, str) else extra)
    groups = {group: str(values.pop(group)) for group in _GROUPS if group in values}
    given, saved = set(_dotted_keys(values | groups)), None
    if groups.get("experiment", "").endswith((".yaml", ".yml")):
        saved = read_yaml(Path(groups.pop("experiment")))
    for group, name in groups.items():
        if name not in names_in(group, folders):
            raise unknown(group, name, names_in(group, folders))
    if "ratio" in values:
        values.setdefault("d", [])
    search_path = ",".join(f"'file://{folder.resolve()}'" for folder in folders[:-1])
    choices = [f"{group}={name}" for group, name in groups.items()]
    try:
        with initialize_config_dir(str(folders[-1]), version_base="1.3"):
            config = compose("config", [*choices, f"hydra.searchpath=[{search_path}]"])
        OmegaConf.set_struct(config, False)
        for key, value in [*(saved or {}).items(), *values.items()]:
            is_mapping = isinstance(value, dict) and isinstance(config.get(key), DictConfig)
            OmegaConf.update(config, key, value, merge=is_mapping and key not in AXES - {"params"})
        resolved: Any = OmegaConf.to_container(config, resolve=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, TypeError) as error:
        raise UserError(f"Cannot compose the config: {without_credentials(str(error))}") from None
    # A study's own keys must be used too, unless the command changes what would use them. A saved
    # config spells out every default, and was checked when it first ran.
    study = saved or {}
    if "experiment" in groups:
        study = read_yaml(names_in("experiment", folders)[groups["experiment"]])
    if not (values.keys() & _DECIDING or Grid.model_fields.keys() <= study.keys()):
        given |= set(_dotted_keys(study))
    checked = validated(Config, finish(resolved))
    checked.remember_given(given)
    return checked


def _dotted_keys(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from _dotted_keys(value, f"{prefix}{key}.")
        elif value is not None and value != []:
            yield f"{prefix}{key}"
