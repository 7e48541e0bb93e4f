"""Write into a folder that may hold the user's files, and touch only what rsm-bench wrote.

An inventory in the folder lists those files with their hashes. A file that the user has added,
replaced or edited matches no entry, and is neither overwritten nor removed.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rsm_bench.errors import UserError
from rsm_bench.files import hash_of, write_atomically

INVENTORY = ".rsm-bench-files"
CODE = "code"  # the folder in which a study keeps the user's modules
REQUIREMENTS = f"{CODE}/requirements.txt"
# An inventory may come from someone else, so no name in it may lead out of the folder.
_NAME = re.compile(rf"((figures|tables)/|{CODE}/([^/\\.]+/)*)?[^/\\]+")
_FORMAT_1_LIST = ".report-files"


def our_files(folder: Path) -> dict[str, str]:
    """The files in `folder` that are as rsm-bench wrote them, with their hashes."""
    try:
        listed = json.loads((folder / INVENTORY).read_bytes())
    except FileNotFoundError:
        return {name: hash_of(folder / name) for name in _written_by_format_1(folder)}
    except ValueError:
        return {}
    found = {name: hash_of(folder / name) for name in listed if _NAME.fullmatch(name)}
    return {name: digest for name, digest in found.items() if digest in listed[name]}


def check_free(folder: Path, names: Iterable[str], ours: Iterable[str]) -> None:
    """Refuse to go on if writing one of `names` would replace a file that is not among `ours`."""
    if taken := sorted(name for name in set(names) - set(ours) if (folder / name).exists()):
        raise UserError(
            f"{folder} holds {', '.join(taken[:5])}, which rsm-bench did not write, or which has "
            "changed since, and would now be replaced. Choose another out=, or move it away."
        )


def write_files(
    folder: Path,
    contents: Mapping[str, bytes | str],
    is_outdated: Callable[[str], bool] = lambda name: False,
) -> None:
    """Write `contents`, and remove those of our other files that are outdated."""
    encoded = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in contents.items()
    }
    new = {name: hashlib.sha256(content).hexdigest() for name, content in encoded.items()}
    old = our_files(folder)
    for name in [name for name in new.keys() - old if hash_of(folder / name) == new[name]]:
        if name.startswith(f"{CODE}/"):  # it may be the user's original, which stays the user's
            del new[name], encoded[name]
        else:
            old[name] = new[name]
    check_free(folder, new, old)
    outdated = [name for name in old.keys() - new if is_outdated(name) or name == _FORMAT_1_LIST]
    # Both versions are listed first, so that a kill at any moment leaves no file unclaimed.
    _write_inventory(folder, old, new)
    for name, content in encoded.items():
        if old.get(name) != new[name]:
            write_atomically(folder / name, content)
    for name in outdated:
        (folder / name).unlink()
        del old[name]
        if name.startswith(f"{CODE}/"):
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # it holds more
                    (folder / parent).rmdir()
    _write_inventory(folder, old | new)


def _write_inventory(folder: Path, *versions: dict[str, str]) -> None:
    names = sorted({name for hashes in versions for name in hashes})
    listed = {name: [hashes[name] for hashes in versions if name in hashes] for name in names}
    write_atomically(folder / INVENTORY, json.dumps(listed, indent=1) + "\n")


def _written_by_format_1(folder: Path) -> set[str]:
    """That format had no inventory. Its files show by their copies, their lists or their titles."""
    names = set()
    for study in (manifest.parent for manifest in folder.glob("studies/*/manifest.json")):
        if re.fullmatch("[0-9a-f]{12}", study.name):
            copies = [path.relative_to(study).as_posix() for path in study.rglob("*")]
            names |= {name for name in copies if hash_of(study / name) == hash_of(folder / name)}
    with suppress(OSError, ValueError):
        names |= {*(folder / _FORMAT_1_LIST).read_text(encoding="utf-8").split(), _FORMAT_1_LIST}
    with suppress(OSError, ValueError, TypeError):
        if "decimals" in json.loads((folder / "manifest.json").read_bytes()):  # a published study
            page = (folder / "README.md").read_text(encoding="utf-8")
            names |= set(re.findall(r"\((figures/[\w-]+\.png)\)", page))
            names |= {"README.md", "config.yaml", "manifest.json", "scores.csv", "scores.parquet"}
    for page_path in folder.glob("rep*.html"):
        if "· rsm-bench</title>".encode() in page_path.read_bytes()[:2000]:
            names.add(page_path.name)
    if "reproduction.html" in names:
        pictures = folder.glob("figures/reproduction-*")
        names |= {"reproduction.md", *(f"figures/{path.name}" for path in pictures)}
    return {name for name in names if _NAME.fullmatch(name) and (folder / name).is_file()}
