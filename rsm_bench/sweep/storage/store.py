"""Finished units on disk: one small, checksummed JSON file each, written atomically."""

import hashlib
import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from rsm_bench.ensemble.held_out import Readout
from rsm_bench.files import write_atomically
from rsm_bench.metrics import Predicted
from rsm_bench.results import FORMAT, prediction_arrays, stored_prediction
from rsm_bench.sweep.planning.plan import Unit
from rsm_bench.sweep.scoring.procedure import Measures, Outcome
from rsm_bench.sweep.storage.fingerprint import digest

# Bytes. Leaving one row out makes thousands of such arrays, not worth packing or reading back.
_TINY_ARRAY = 256


class Store:
    def __init__(self, folder: Path, with_predictions: bool) -> None:
        self.folder, self._with_predictions = folder, with_predictions

    def _path(self, unit: Unit) -> Path:
        return self.folder / f"units/{unit.key[:2]}/{unit.key}.json"

    def predictions_file(self, unit: Unit) -> str:
        return f"predictions/{digest(unit.key, unit.readouts)}.npz"

    def _keeps_predictions(self, unit: Unit) -> bool:
        return self._with_predictions or unit.scoring.pooled

    def predictions(self, unit: Unit) -> dict[Readout, Predicted]:
        if unit.outcome and unit.outcome.predictions:
            return unit.outcome.predictions
        with np.load(self.folder / self.predictions_file(unit)) as archive:
            stored = dict(archive)  # or what the readouts share would be read for each
        return {readout: stored_prediction(stored, *readout) for readout in unit.readouts}

    def load(self, unit: Unit) -> Outcome | None:
        measures = _read(self._path(unit))
        if not all(readout in measures for readout in unit.readouts):
            return None
        if self._keeps_predictions(unit) and not _is_whole(
            self.folder / self.predictions_file(unit)
        ):
            return None
        return Outcome(measures=measures)

    def save(self, unit: Unit, outcome: Outcome) -> None:
        if self._keeps_predictions(unit):
            self._save_predictions(unit, outcome)
        path = self._path(unit)
        outcome.measures |= _read(path)  # what another grid stored stays as it is
        readouts = [[*readout, measures] for readout, measures in outcome.measures.items()]
        body = json.dumps({"format": FORMAT, "readouts": readouts})
        write_atomically(path, f"{hashlib.sha256(body.encode()).hexdigest()}\n{body}")

    def _save_predictions(self, unit: Unit, outcome: Outcome) -> None:
        dataset, rows, buffer = unit.dataset, unit.split.test, io.BytesIO()
        arrays = {"rows": rows, "y": dataset.y[rows], "classes": np.array(dataset.classes, str)}
        for readout in unit.readouts:
            arrays |= prediction_arrays(outcome.predictions[readout], *readout)
        is_tiny = all(array.nbytes <= _TINY_ARRAY for array in arrays.values())
        (np.savez if is_tiny else np.savez_compressed)(buffer, allow_pickle=False, **arrays)
        write_atomically(self.folder / self.predictions_file(unit), buffer.getvalue())
        if not (is_tiny and unit.scoring.pooled):  # those are about to be pooled
            outcome.predictions = {}


def _read(path: Path) -> dict[Readout, Measures]:
    """Whatever is stored for a unit; nothing, if its file is absent or damaged."""
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return {}
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        return {}
    return {Readout(size, rule): measures for size, rule, measures in json.loads(body)["readouts"]}


def _is_whole(path: Path) -> bool:
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # damage raises many kinds
        return archive.testzip() is None
    return False
