"""Walk rows down a grown tree."""

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import LANES, address
from rsm_bench.learners.nonzeros import Nonzeros


@inlined
def _write_leaf(leaf: np.void, entries: np.ndarray, outputs: np.ndarray, row: int) -> None:
    for entry in range(leaf["entry"], leaf["entry"] + leaf["n_entries"]):
        outputs[entries[entry].output, row] = entries[entry].value


@kernel
def walk(nodes: np.ndarray, entries: np.ndarray, columns: np.ndarray, outputs: np.ndarray) -> None:
    """Write each row's leaf value into zeroed `outputs`."""
    values, stride, n_rows = address(columns), columns.shape[1], outputs.shape[1]
    places = np.empty(LANES, np.int64)
    for first in range(0, n_rows, LANES):
        # Several rows at once and without branches: the processor overlaps their loads.
        for lane in range(LANES):
            places[lane] = 0
        moved = 1
        while moved:
            moved = 0
            for lane in range(LANES):
                node = nodes[np.uint64(places[lane])]
                child = node.left + (values[node.column * stride + first + lane] > node.threshold)
                moved |= child ^ places[lane]
                places[lane] = child
        for lane in range(min(LANES, n_rows - first)):
            _write_leaf(nodes[places[lane]], entries, outputs, first + lane)


@kernel
def walk_nonzeros(
    nodes: np.ndarray, entries: np.ndarray, X: Nonzeros, zeros: np.ndarray, outputs: np.ndarray
) -> None:
    """The same for sparse rows. Each is spread out in turn in `zeros`, which has every column."""
    values = address(zeros)
    for row in range(outputs.shape[1]):
        for entry in range(X.bounds[row], X.bounds[row + 1]):
            values[X.places[entry]] = X.values[entry]
        node = nodes[0]
        while not node.n_entries:
            # A branch, as it nearly always goes the way of the zeros, and so is predicted.
            if values[node.column] > node.threshold:
                node = nodes[np.uint32(node.left + 1)]
            else:
                node = nodes[np.uint32(node.left)]
        _write_leaf(node, entries, outputs, row)
        for entry in range(X.bounds[row], X.bounds[row + 1]):
            values[X.places[entry]] = 0.0
