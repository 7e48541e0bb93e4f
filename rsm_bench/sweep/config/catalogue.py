"""Find the YAML files of the config groups: the user's own first, then the package's."""

from pathlib import Path
from typing import Any

from rsm_bench.errors import UserError, unknown
from rsm_bench.files import shipped

GROUPS = ("data", "learner", "method", "experiment", "executor")
YAML_SUFFIXES = (".yaml", ".yml")


def conf_folders(extra: list[str]) -> list[Path]:
    for folder in extra:
        if not Path(folder).is_dir():
            raise UserError(f"conf_dir names {folder}, which is not a folder.")
    users_folders = [Path(folder) for folder in [*extra, "conf"] if Path(folder).is_dir()]
    return [*users_folders, shipped("conf")]


def names_in(group: str, folders: list[Path]) -> dict[str, Path]:
    paths = [path for folder in reversed(folders) for path in (folder / group).glob("*.y*ml")]
    return dict(sorted({path.stem: path for path in paths}.items()))


def main_config(name: str, folders: list[Path]) -> Path:
    """The file that `--config-name` means: one at the top of a conf folder, or a path."""
    endings = [""] if name.endswith(YAML_SUFFIXES) else YAML_SUFFIXES
    is_path = Path(name).name != name
    for folder in [Path()] if is_path else [*folders, Path()]:
        for ending in endings:
            if (path := folder / f"{name}{ending}").is_file():
                return path
    if is_path:
        raise UserError(f"There is no config {name}. Check --config-path and --config-name.")
    raise UserError(
        f"{unknown('config', name, names_in('', folders))} Add its folder with --config-dir, or "
        "name a study with experiment=NAME."
    )


def read_yaml(path: Path) -> dict[str, Any]:
    from rsm_bench.sweep.config.hydra_adapter import load_yaml  # slow, and completion needs none

    content = load_yaml(path)
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content
