"""Proof that a slow step has been done, so that a rerun can leave it out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsm_bench.files import write_atomically
from rsm_bench.sweep.storage.fingerprint import digest


@dataclass(frozen=True)
class Receipt:
    """A hash of the state that a step left: all that it read, and all that it wrote.

    It speaks of contents only, so one that outlives a kill, an edit or a copy merely fails to hold.
    """

    folder: Path
    step: str

    @property
    def _path(self) -> Path:
        return self.folder / "units" / f"{self.step}.receipt"

    def holds(self, state: Any) -> bool:
        return self._path.is_file() and self._path.read_bytes() == digest(state).encode()

    def write(self, state: Any) -> None:
        write_atomically(self._path, digest(state))
