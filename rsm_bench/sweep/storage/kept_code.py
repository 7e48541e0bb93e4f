"""Choose between the code that a study keeps and the user's originals, and make it importable."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from types import ModuleType

from rsm_bench.errors import UserError
from rsm_bench.inventory import CODE, REQUIREMENTS
from rsm_bench.results import top_folder
from rsm_bench.sweep.storage.main_excerpt import MAIN, NOT_KEPT

_EXCERPT = f"{MAIN}.py"


class KeptCode:
    """The `code` folder of a study. `places` are the folders that may hold the originals."""

    def __init__(self, study: Path, places: list[str]) -> None:
        self.folder, self.requirements = study / CODE, study / REQUIREMENTS
        paths = sorted(self.folder.rglob("*.py")) if self.requirements.is_file() else []
        self.files = [path.relative_to(self.folder).as_posix() for path in paths]
        # In the order of an import, which ends with the working folder and then conf_dir.
        searched = [Path(place).resolve() for place in [*sys.path, ".", *places]]
        self._originals: dict[str, Path] = {}
        for name in set(self.files) - {_EXCERPT}:
            if found := [place / name for place in searched if (place / name).is_file()]:
                self._originals[name] = found[0]
        self._top = top_folder(study).resolve()

    @property
    def has_all_originals(self) -> bool:
        """Whether each module is also at hand outside the folder's own copies."""
        copies = [self._top / CODE, self._top / "studies"]
        originals = self._originals.values()
        return len(originals) == len(self.files) and not any(
            path.is_relative_to(copy) for path in originals for copy in copies
        )

    def edited_originals(self) -> list[Path]:
        return sorted(
            path
            for name, path in self._originals.items()
            if path.read_bytes() != (self.folder / name).read_bytes()
        )

    def other_versions(self) -> Iterator[str]:
        """The pinned packages that are missing here, or have another version."""
        for line in _lines(self.requirements):
            package, is_pinned, pinned = line.partition("==")
            if is_pinned and not line.startswith("#"):
                try:
                    installed = metadata.version(package)
                except (metadata.PackageNotFoundError, ValueError):
                    installed = "not installed"
                if installed != pinned:
                    yield f"{package} {pinned} -> {installed}"

    def gaps(self) -> list[str]:
        """What the study used, and could not keep."""
        lines = [*_lines(self.requirements), *_lines(self.folder / _EXCERPT)]
        return [line.removeprefix(NOT_KEPT) for line in lines if line.startswith(NOT_KEPT)]

    @contextmanager
    def imported_first(self) -> Iterator[None]:
        """Put the kept modules before any others, and the kept definitions in `__main__`."""
        place, main, writes_none = (
            str(self.folder.resolve()),
            sys.modules[MAIN],
            sys.dont_write_bytecode,
        )
        sys.path.insert(0, place)
        sys.dont_write_bytecode = True  # the folder stays as it was sent
        try:
            if _EXCERPT in self.files:
                sys.modules[MAIN] = ModuleType(MAIN)
                self._run_excerpt()
            yield
        finally:
            sys.path.remove(place)
            sys.modules[MAIN], sys.dont_write_bytecode = main, writes_none

    def _run_excerpt(self) -> None:
        path = self.folder / _EXCERPT
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(sys.modules[MAIN]))
        except Exception as error:
            raise UserError(
                f"Cannot run {path}: {type(error).__name__}: {error}. Install what "
                f"{self.requirements} lists, or add what the file lacks."
            ) from None


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8", errors="replace").splitlines() if path.is_file() else []
