"""Separate a command's folders from its `key=value` settings."""

from pathlib import Path
from typing import Any

from rsm_bench.errors import UserError, unknown
from rsm_bench.sweep.config.hydra_adapter import parse


def split(words: list[str], keys: list[str]) -> tuple[list[str], dict[str, Any]]:
    places = [word for word in words if "=" not in word or Path(word).exists()]
    settings = [word for word in words if word not in places]
    if any(word.startswith("~") for word in settings):
        raise UserError("Only run and fetch take ~key. Here, leave the setting out.")
    given = parse(settings)
    if "conf_dir" in given:  # these commands sweep nothing, so commas only list folders
        given["conf_dir"] = [[folder for folders in given["conf_dir"] for folder in folders]]
    if strangers := given.keys() - set(keys):
        raise unknown("key", min(strangers), keys)
    return places, {key: values[0] if len(values) == 1 else values for key, values in given.items()}


def one_folder(places: list[str]) -> Path:
    if len(places) != 1:
        raise UserError("Give one results folder, such as results/runs/default.")
    return Path(places[0])
