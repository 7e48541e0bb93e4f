"""Expand the entries of `data` into single datasets, and find the files among them."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from rsm_bench.data.files.formats import FORMAT_NAMES, dataset_name, holds_a_table
from rsm_bench.data.files.parquet import parts_of
from rsm_bench.data.names import BUNDLED, named_set, set_names
from rsm_bench.data.settings import Entry, SourceEntry, SyntheticEntry, parse_entries
from rsm_bench.data.sources.memory import InMemory
from rsm_bench.data.sources.synthetic import default_name
from rsm_bench.errors import UserError, unknown

# Among files of one name these win, since the others are often what they were made from.
PREFERRED_SUFFIXES = (".parquet", ".pq", ".csv", ".tsv", ".arff", ".xlsx")
OPENML = re.compile(r"(openml|task|suite):(.*)")
FIXED_BY_TASK = ("target", "cv", "train_rows", "first_rows", "classes")


@dataclass(frozen=True)
class Located:
    kind: Literal["bundled", "file", "memory", "synthetic", "openml", "absent"]
    entry: Entry  # holds no path
    path: Path | None = None
    absence: str = ""
    position: int = field(default=0, compare=False)  # of the entry of `data` that asked for it

    @property
    def source(self) -> str:
        if isinstance(self.entry, SyntheticEntry):
            return default_name(self.entry)
        return self.entry.source

    @property
    def is_users(self) -> bool:
        """Whether the settings for reading apply to it, and the guards against leaks."""
        return self.kind in ("file", "memory")

    @property
    def own_name(self) -> str:
        return dataset_name(self.path) if self.path else self.source

    @property
    def name(self) -> str:
        return self.entry.name or self.own_name


def locate(entry: Entry, folders: list[Path]) -> Iterator[Located]:
    if isinstance(entry, SyntheticEntry):
        yield Located("synthetic", entry)
    elif entry.in_memory is not None:
        if not isinstance(entry.in_memory, InMemory):
            raise UserError("in_memory is for data that is given to rsm_bench.run.")
        yield Located("memory", entry)
    elif match := OPENML.fullmatch(entry.source):
        _check_openml(entry, *match.groups())
        yield Located("openml", entry)
    elif entry.source in set_names():
        refuse_one_name(entry)
        overrides = {key: value for key, value in entry.given().items() if key != "source"}
        for member in parse_entries(named_set(entry.source)):
            yield from locate(member.but(**overrides), folders)
    elif entry.source in BUNDLED:
        path = _in_folders(entry, folders) if entry.prefer_folder else None
        yield _file(entry, path) if path else Located("bundled", _settled(entry))
    else:
        yield from _on_disk(entry, folders)


def refuse_one_name(entry: SourceEntry) -> None:
    if entry.name:
        raise UserError(f"{entry.source} holds several datasets, so it cannot take one name.")


def file_checksum(path: Path) -> str:
    if path.is_dir():
        parts = [
            f"{part.relative_to(path).as_posix()} {file_checksum(part)}" for part in parts_of(path)
        ]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_openml(entry: SourceEntry, kind: str, number: str) -> None:
    if not re.fullmatch(r"[1-9][0-9]*", number):
        raise UserError(f"{entry.source!r} needs a numeric OpenML id, as in {kind}:31.")
    if kind == "suite":
        refuse_one_name(entry)
    fixed = [key for key in FIXED_BY_TASK if getattr(entry, key) not in (None, [], {})]
    if kind != "openml" and fixed:
        raise UserError(
            f"{entry.source} brings its own target and folds, so it takes no {fixed[0]!r}. "
            "Give its dataset as openml:ID."
        )


def _on_disk(entry: SourceEntry, folders: list[Path]) -> Iterator[Located]:
    path = _in_folders(entry, folders) or Path(entry.source).expanduser()
    if entry.fallback and not path.exists():
        path = _in_folders(entry.but(source=entry.fallback), folders) or path
    if _is_one_table(path):
        yield _file(entry, path.resolve() if path.name in ("", "..") else path)
    elif path.is_dir():
        refuse_one_name(entry)
        if not (files := _tables_in(path)):
            raise UserError(f"The folder {path} holds no {FORMAT_NAMES} file.")
        yield from (_file(entry, file) for file in files)
    elif entry.openml:
        name = entry.name or (path.stem if path.suffix.lower() in PREFERRED_SUFFIXES else path.name)
        yield Located("openml", _settled(entry, source=f"openml:{entry.openml}", name=name))
    else:
        yield Located("absent", entry.but(source=path.name), absence=_absence(entry, folders))


def _file(entry: SourceEntry, path: Path) -> Located:
    fallback = {"openml": entry.openml} if entry.openml else {}
    return Located("file", _settled(entry, source=path.name, **fallback), path.absolute())


def _settled(entry: SourceEntry, **changes: object) -> SourceEntry:
    """The entry without the keys that only served to find its data."""
    searching = ("prefer_folder", "openml", "fallback", "sha256")
    given = {key: value for key, value in entry.given().items() if key not in searching}
    return SourceEntry.model_validate(given | changes)


def _is_one_table(path: Path) -> bool:
    return path.is_file() or (path.is_dir() and bool(parts_of(path)))


def _tables_in(folder: Path) -> list[Path]:
    return sorted(filter(holds_a_table, folder.iterdir()))


def _in_folders(entry: SourceEntry, folders: list[Path]) -> Path | None:
    if Path(entry.source).name != entry.source:
        return None
    found = [path for folder in folders if _is_one_table(path := folder / entry.source)] or [
        path
        for folder in folders
        for path in sorted(folder.iterdir())
        if dataset_name(path) == entry.source and holds_a_table(path)
    ]
    if entry.sha256:
        found = [path for path in found if file_checksum(path) == entry.sha256]
    found = [path for path in found if path.suffix.lower() in PREFERRED_SUFFIXES] or found
    if len(found) > 1 and len({file_checksum(path) for path in found}) > 1:
        raise UserError(
            f"{entry.source!r} could be {' or '.join(map(str, found))}. "
            "Give the file's path, or fewer folders in data_dir."
        )
    return found[0] if found else None


def _absence(entry: SourceEntry, folders: list[Path]) -> str:
    source = entry.source
    if Path(source).name != source:
        return f"There is no file or folder {source}. Check the path."
    if entry.optional or Path(source).suffix:
        return f"{source} was not found. Give the folder that holds it as data_dir=FOLDER."
    local = [dataset_name(path) for folder in folders for path in _tables_in(folder)]
    return (
        f"{unknown('dataset', source, [*set_names(), *BUNDLED, *local])} "
        "Or give openml:ID, task:ID, suite:ID, a file, a folder, or data_dir=FOLDER."
    )
