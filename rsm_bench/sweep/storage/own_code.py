"""The copy of the user's modules that a study keeps, with the versions of what they import."""

import sys
from collections.abc import Iterable
from importlib import metadata, util
from pathlib import Path

import yaml

from rsm_bench.inventory import CODE, REQUIREMENTS
from rsm_bench.sweep.storage.fingerprint import (
    distributions_by_module,
    foreign_code,
    imports_in,
    is_installed,
)
from rsm_bench.sweep.storage.main_excerpt import MAIN, NOT_KEPT, excerpt_of_main, names_in_main


def own_code_files(modules: Iterable[str], saved_config: str = "") -> dict[str, bytes]:
    """The files to keep for these modules and all that they import, by name in the study's folder.

    The `saved_config` adds what it names, and says which parts of `__main__` the study uses.
    """
    config = yaml.safe_load(saved_config) or {}
    metrics = [config.get("metric", ""), *config.get("metrics", [])]
    named = [config, *({"_target_": metric} for metric in metrics if isinstance(metric, str))]
    pending, seen = {*modules, *foreign_code(named, None)}, {"rsm_bench"}
    files: dict[str, bytes] = {}
    requirements: set[str] = set()
    while pending := pending - seen:
        seen.add(module := pending.pop())
        top_level = module.partition(".")[0]
        if module == MAIN:
            source = excerpt_of_main(names_in_main(saved_config)).encode()
            files[f"{CODE}/{MAIN}.py"] = source
            pending |= _imports(source, package="")
        elif top_level == "rsm_bench" or not (path := _file_of(module)):
            continue
        elif is_installed(path):
            requirements |= _pins(module, path)
        elif path.suffix == ".py":
            is_package = path.stem == "__init__"
            name = module.replace(".", "/") + ("/__init__.py" if is_package else ".py")
            files[f"{CODE}/{name}"] = source = path.read_bytes()
            parent = module.rpartition(".")[0]
            pending |= {parent, *_imports(source, module if is_package else parent)}
        else:
            requirements.add(f"{NOT_KEPT}{module}, which is compiled")
    if files or requirements:
        files[REQUIREMENTS] = "".join(f"{line}\n" for line in sorted(requirements)).encode()
    return dict(sorted(files.items()))


def _file_of(module: str) -> Path | None:
    top_level = module.partition(".")[0]
    # Looking inside a package imports it, so an installed one is known by its top level.
    if module != top_level and (path := _file_of(top_level)) and is_installed(path):
        return path
    try:
        spec = util.find_spec(module)
    except (ImportError, ValueError, AttributeError):  # as for the class in `from module import C`
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def _pins(module: str, path: Path) -> set[str]:
    top_level = module.partition(".")[0]
    if top_level in sys.stdlib_module_names:
        return set()
    names = set(distributions_by_module().get(top_level, []))
    if len(names) > 1:  # they share a namespace
        names = {name for name in names if _installs(name, path)}
    pins = {f"{name}=={metadata.version(name)}" for name in names}
    return pins or {f"{NOT_KEPT}{top_level}, which is installed without a version"}


def _installs(distribution: str, path: Path) -> bool:
    return any(file.locate() == path for file in metadata.files(distribution) or [])


def _imports(source: bytes, package: str) -> set[str]:
    try:
        return set(imports_in(source, package))
    except SyntaxError:  # the file was edited while the study ran
        return set()
