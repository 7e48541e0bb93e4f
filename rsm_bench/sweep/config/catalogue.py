"""Find the YAML files of the config groups: the user's own first, then the package's."""

from pathlib import Path
from typing import Any

import yaml

from rsm_bench.errors import UserError
from rsm_bench.files import shipped


def conf_folders(extra: list[str]) -> list[Path]:
    for folder in extra:
        if not Path(folder).is_dir():
            raise UserError(f"conf_dir names {folder}, which is not a folder.")
    own = [Path(folder) for folder in [*extra, "conf"] if Path(folder).is_dir()]
    return [*own, shipped("conf")]


def names_in(group: str, folders: list[Path]) -> dict[str, Path]:
    paths = [path for folder in reversed(folders) for path in (folder / group).glob("*.y*ml")]
    return dict(sorted({path.stem: path for path in paths}.items()))


def read_yaml(path: Path) -> dict[str, Any]:
    from omegaconf import OmegaConf  # reads 1e-3 as a number, which PyYAML does not

    try:
        content: Any = OmegaConf.to_container(OmegaConf.load(path))
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content
