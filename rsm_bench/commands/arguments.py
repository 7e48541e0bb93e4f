"""Separate a command's folders from its `key=value` settings."""

from pathlib import Path
from typing import Any

from rsm_bench.errors import UserError, unknown
from rsm_bench.sweep.config.hydra_adapter import parse


def split(words: list[str], keys: list[str]) -> tuple[list[str], dict[str, Any]]:
    places = [word for word in words if "=" not in word or Path(word).exists()]
    given = parse([word for word in words if word not in places])
    if strangers := given.keys() - set(keys):
        raise unknown("key", min(strangers), keys)
    return places, {key: values[0] if len(values) == 1 else values for key, values in given.items()}


def one_folder(places: list[str]) -> Path:
    if len(places) != 1:
        raise UserError("Give one results folder, such as results/runs/default.")
    return Path(places[0])
