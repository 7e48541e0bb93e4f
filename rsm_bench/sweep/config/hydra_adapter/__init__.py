"""Turn overrides and YAML files into validated configs. Nothing else imports Hydra or OmegaConf."""

from pathlib import Path
from typing import Any

import yaml
from hydra import utils
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rsm_bench.errors import UserError
from rsm_bench.sweep.config.hydra_adapter.composition import config_from, configs
from rsm_bench.sweep.config.hydra_adapter.overrides import parse
from rsm_bench.sweep.config.hydra_adapter.showing import configs_as_yaml

__all__ = ["config_from", "configs", "configs_as_yaml", "instantiate", "load_yaml", "parse"]


def instantiate(target: Any) -> Any:
    """Build what a mapping with a `_target_` describes."""
    return utils.instantiate(target, _convert_="all")


def load_yaml(path: Path) -> Any:
    """A file's content as Hydra reads it: 1e-3 is a number, which to PyYAML it is not."""
    try:
        return OmegaConf.to_container(OmegaConf.load(path))
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
