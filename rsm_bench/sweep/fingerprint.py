"""Hashes of the code that computes a score, so that a stored score is never stale."""

import ast
import hashlib
import json
import platform
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

from rsm_bench.files import PACKAGE

_COMPUTING_LIBRARIES = ("numba", "numpy", "scikit-learn", "scipy")
_COMPUTING_FILES = (
    "learners/*.py",
    "ensemble/*.py",
    "sweep/compute.py",
    "sweep/diagnostics.py",
    "sweep/metrics.py",
)
_COVERED = {"rsm_bench", "sklearn", "numpy", "scipy", "numba"}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@cache
def versions() -> dict[str, str]:
    packages = ("rsm-bench", *_COMPUTING_LIBRARIES, "pandas", "hydra-core", "mlflow", "openml")
    return {"python": platform.python_version()} | {
        name: metadata.version(name) for name in packages
    }


@cache
def code_version() -> str:
    files = sorted(path for pattern in _COMPUTING_FILES for path in PACKAGE.glob(pattern))
    sources = [path.read_text(encoding="utf-8") for path in files]
    return digest(sources, [versions()[name] for name in _COMPUTING_LIBRARIES])


def foreign_code(definition: Any) -> dict[str, str]:
    """For the modules behind a definition's `_target_`s: a version, or a hash of the source.

    The user's own modules are followed through their imports.
    """
    pending, found = [target.rpartition(".")[0] for target in _targets(definition)], {}
    named = set(pending)
    while pending:
        module = pending.pop()
        if module in found or module.split(".")[0] in _COVERED or not (path := _source(module)):
            continue
        if is_installed(path):
            if module in named or "." not in module:
                found[module] = _installed_version(module, path)
            pending.append(module.split(".")[0] if "." in module else "")
            continue
        found[module] = hashlib.sha256(path.read_bytes()).hexdigest()
        pending.append(module.rpartition(".")[0])
        if path.suffix == ".py":
            pending += _imports(
                path, module if path.stem == "__init__" else module.rpartition(".")[0]
            )
    return found


def own_modules(code: dict[str, str]) -> list[str]:
    """Those of `foreign_code` that another machine cannot be expected to have."""
    return [module for module in code if (path := _source(module)) and not is_installed(path)]


def is_installed(path: Path) -> bool:
    in_library = path.is_relative_to(sysconfig.get_path("stdlib"))
    return in_library or bool({"site-packages", "dist-packages"} & set(path.parts))


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [value["_target_"]] if "_target_" in value else []
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _targets(each)


@cache
def _source(module: str) -> Path | None:
    with suppress(ImportError, ValueError, AttributeError):
        if (spec := util.find_spec(module)) and spec.has_location and spec.origin:
            return Path(spec.origin)
    return None


def _installed_version(module: str, path: Path) -> str:
    owners = _distributions().get(module.split(".")[0], [])
    return digest(
        sorted(map(metadata.version, owners)), hashlib.sha256(path.read_bytes()).hexdigest()
    )


_distributions = cache(metadata.packages_distributions)


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
