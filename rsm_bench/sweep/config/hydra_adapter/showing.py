"""What `--cfg job` prints: the composed config, fit to be run again and to be shown to others."""

import re
from typing import Any

from omegaconf import OmegaConf

from rsm_bench.data.settings import without_credentials
from rsm_bench.errors import UserError, unknown
from rsm_bench.sweep.config.hydra_adapter.composition import as_values, composed, studies
from rsm_bench.sweep.config.schema import Config, Grid, validated


def configs_as_yaml(overrides: list[str], package: str | None, resolve: bool) -> str:
    """One YAML document for each study, or for its part under the dotted key `package`."""
    documents = []
    for values, subfolder in studies(overrides):
        config, _ = composed(values)
        resolved = _without_secrets(as_values(config, resolve=True))  # an error may quote them
        effective = validated(Config, resolved).model_dump(mode="json")
        shown = resolved if resolve else _without_secrets(as_values(config, resolve=False))
        # With every axis spelled out, it runs as a saved config does, whatever lies beneath it.
        shown |= {axis: effective[axis] for axis in Grid.model_fields if axis not in shown}
        if subfolder:
            shown["out"] = f"{shown['out']}/{subfolder}"
        documents.append(_document(package or "_global_", shown, effective))
    return "---\n".join(documents)


def _document(package: str, shown: Any, effective: Any) -> str:
    """A part that the config leaves out is shown with the values that it takes."""
    for name in [] if package == "_global_" else package.split("."):
        if not isinstance(effective, dict):
            raise UserError(f"--package {package} goes too deep: nothing lies under its {name!r}.")
        if name not in effective:
            raise unknown("package", name, effective)
        effective = effective[name]
        shown = shown.get(name, effective) if isinstance(shown, dict) else effective
    if isinstance(shown, dict | list):
        return f"# @package {package}\n{OmegaConf.to_yaml(shown)}"
    return f"{shown}\n"


def _without_secrets(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_secrets(item, key) for item in value]
    if not isinstance(value, str):
        return value
    if key == "uri":  # a database's password may hold any character, or stand in the query
        value = re.sub(r"\?.*?(?=}*$)", "", re.sub(r"://.*@", "://", value))
    return without_credentials(value)
