"""Solve an SVM's dual by sequential minimal optimisation (Fan, Chen and Lin, 2005).

Classification, regression and detection are one problem. Each row has a signed *amount* between
its limits, and the amounts keep their sum. With K the similarities, minimise

    amounts @ K @ amounts / 2 - targets @ amounts + epsilon * sum(abs(amounts)).

A row's *residual* is its target less its entry of K @ amounts. Its *up* value is what the objective
gains as its amount rises, and its *down* value what it loses as that falls. The solver stops by
LIBSVM's rule, when no up value exceeds a down value by `tol`. Like LIBSVM it holds K in float32.
"""

from typing import NamedTuple

import numpy as np

from rsm_bench.kernels.compiling import inlined, kernel
from rsm_bench.kernels.simd import (
    LANES,
    Lanes,
    Pointer,
    address,
    advance,
    broadcast,
    count_from,
    higher_of,
    largest,
    load,
    lower_of,
    multiply_add,
    smallest,
    store,
    to_float,
    where,
    whole_vectors,
)
from rsm_bench.kernels.tiles import empty_aligned, in_tiles, multiply, squared_norms, tile_at
from rsm_bench.learners.svm.similarity import (
    Subspace,
    evaluate,
    similarity,
    single_sum,
)

_LEAST_CURVATURE = 1e-12
_NO_ROW = 2**30
_BATCH = LANES + 1  # rows of K that are computed together
FEWEST_CACHED = 2 * _BATCH
_NARROWEST_BATCHED = 32  # with fewer columns, one row of K is as cheap alone as in a batch
_STEPS_BETWEEN_CHECKS = 200


class Solver(NamedTuple):
    """What is the same for all the problems of one member."""

    space: Subspace
    products: np.ndarray  # of all pairs of rows; if empty, they are computed when needed
    places: np.ndarray  # of each row in `products`
    cache: np.ndarray
    epsilon: float
    tol: float


class Dual(NamedTuple):
    rows: np.ndarray
    residuals: np.ndarray
    amounts: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


class _State(NamedTuple):
    """A problem in whole vectors. Up is `residuals + rises`, and down is `residuals + falls`."""

    residuals: np.ndarray
    rises: np.ndarray  # minus infinity for an amount that cannot rise
    falls: np.ndarray  # infinity for one that cannot fall
    norms: np.ndarray
    tiles: np.ndarray  # of the rows, unless their products are at hand
    places: np.ndarray
    slots: np.ndarray  # where each row of K is in the cache, or -1
    owners: np.ndarray  # the row in each slot, or -1; and then the slot to fill next
    batch: np.ndarray
    fetched: np.ndarray  # the products of a batch


@inlined
def _set_offsets(state: _State, dual: Dual, epsilon: float, i: int) -> None:
    amount = dual.amounts[i]
    state.rises[i] = -np.inf if amount >= dual.highs[i] else epsilon if amount < 0 else -epsilon
    state.falls[i] = np.inf if amount <= dual.lows[i] else -epsilon if amount > 0 else epsilon


@kernel
def _start(solver: Solver, dual: Dual) -> _State:
    n, size = len(dual.rows), whole_vectors(len(dual.rows))
    n_slots = min(n, len(solver.cache) // size)
    # A problem of two small classes takes less time than a dozen allocations.
    floats = empty_aligned((4 + _BATCH) * size).reshape(4 + _BATCH, size)
    integers = np.full(2 * size + n_slots + 1 + _BATCH, -1, np.int32)
    norms, places, owners = floats[3], integers[:n], integers[2 * size : -_BATCH]
    for i in range(size):
        floats[0, i], floats[1, i], floats[2, i], norms[i] = 0, -np.inf, np.inf, 0
    if len(solver.products):
        tiles = floats[:0].reshape(0, 0, LANES)
        for i in range(n):
            places[i] = solver.places[dual.rows[i]]
            norms[i] = solver.products[places[i], places[i]]
    else:
        tiles = in_tiles(solver.space.by_column, solver.space.columns, dual.rows)
        norms = squared_norms(tiles)
    owners[-1] = 0
    state = _State(
        floats[0], floats[1], floats[2], norms, tiles, places, integers[size : 2 * size], owners,
        integers[-_BATCH:], floats[4:],
    )  # fmt: skip
    for i in range(n):
        state.residuals[i] = dual.residuals[i]
        _set_offsets(state, dual, solver.epsilon, i)
    return state


@inlined
def _likely_next(state: _State, row: int, highest: float, lowest: float) -> int:
    """Add each lane's worst offender that is not cached to the batch. Returns the batch's size."""
    worst, rows = broadcast(0.0), broadcast(np.int32(_NO_ROW))
    for i in range(0, len(state.slots), LANES):
        residuals = load(address(state.residuals), i)
        offence = higher_of(
            residuals + load(address(state.rises), i) - lowest,
            highest - residuals - load(address(state.falls), i),
        )
        is_worse = (offence > worst) & (load(address(state.slots), i) < 0)
        worst, rows = where(is_worse, offence, worst), where(is_worse, count_from(i), rows)
    store(address(state.batch), 1, where(worst > (highest - lowest) / 2, rows, _NO_ROW))
    size = 1
    for i in range(1, _BATCH):
        other = state.batch[i]
        state.batch[size] = other
        size += other != _NO_ROW and other != row
    return size if size < 4 else size // 4 * 4  # a product takes four rows at a time


@kernel
def _fetch(
    solver: Solver, state: _State, row: int, kept: int, highest: float, lowest: float
) -> None:
    """Put `row` of K in the cache, and leave row `kept` there."""
    d, width = state.tiles.shape[1], len(state.residuals)
    state.batch[0], size = row, 1
    if not d:
        source, target = address(solver.products[state.places[row]]), address(state.fetched)
        store(target, width - LANES, 0.0)
        for i in range(len(state.places)):
            target[i] = source[address(state.places)[i]]
    else:
        if d >= _NARROWEST_BATCHED:
            size = _likely_next(state, row, highest, lowest)
        chosen = np.empty((size, d))
        for i in range(size):
            tile, lane = divmod(state.batch[i], LANES)
            for j in range(d):
                chosen[i, j] = state.tiles[tile, j, lane]
        for tile in range(len(state.tiles)):
            target = advance(address(state.fetched), tile * LANES)
            multiply(
                address(chosen), (d, 1), size, tile_at(state.tiles, tile), d, target, width, False
            )
    n_slots = len(state.owners) - 1
    for i in range(size):
        slot = state.owners[n_slots]
        if kept >= 0 and state.owners[slot] == kept:
            slot = (slot + 1) % n_slots
        if state.owners[slot] >= 0:
            state.slots[state.owners[slot]] = -1
        new = state.batch[i]
        state.owners[slot], state.slots[new], state.owners[n_slots] = (
            new,
            slot,
            (slot + 1) % n_slots,
        )
        products, norm = advance(address(state.fetched), i * width), state.norms[new]
        for j in range(0, width, LANES):
            norms = load(address(state.norms), j)
            values = similarity(load(products, j), norm, norms, solver.space.gamma)
            store(address(solver.cache), slot * width + j, values)


@inlined
def _best(values: Lanes, rows: Lanes) -> tuple[float, int]:
    highest = largest(values)
    return highest, smallest(where(values == highest, rows, _NO_ROW))


@inlined
def _move(
    state: _State, step: float, rising: Pointer, falling: Pointer
) -> tuple[float, int, float]:
    """Update the residuals. Returns the highest up value, its row, and the lowest down value."""
    ups, downs, rows = broadcast(-np.inf), broadcast(np.inf), broadcast(np.int32(_NO_ROW))
    for i in range(0, len(state.residuals), LANES):
        residuals = load(address(state.residuals), i)
        if step:
            change = to_float(load(falling, i)) - to_float(load(rising, i))
            residuals = multiply_add(change, step, residuals)
            store(address(state.residuals), i, residuals)
        up = residuals + load(address(state.rises), i)
        rows, ups = where(up > ups, count_from(i), rows), higher_of(up, ups)
        downs = lower_of(residuals + load(address(state.falls), i), downs)
    highest, row = _best(ups, rows)
    return highest, row, smallest(downs)


@inlined
def _partner(state: _State, is_linear: bool, row: int, highest: float, similar: Pointer) -> int:
    """The row whose fall, as `row` rises, gains the most."""
    gains, rows = broadcast(0.0), broadcast(np.int32(_NO_ROW))
    for i in range(0, len(state.residuals), LANES):
        gap = highest - load(address(state.residuals), i) - load(address(state.falls), i)
        gap = higher_of(gap, broadcast(0.0))
        diagonals = (
            load(address(state.norms), i) + state.norms[row] if is_linear else broadcast(2.0)
        )
        curvature = multiply_add(to_float(load(similar, i)), -2.0, diagonals)
        gain = gap * gap / higher_of(curvature, broadcast(_LEAST_CURVATURE))
        rows, gains = where(gain > gains, count_from(i), rows), higher_of(gain, gains)
    return _best(gains, rows)[1]


@kernel
def _unsettled(state: _State, highest: float, lowest: float) -> np.ndarray:
    """The rows that may yet move. The others are at a limit, and pressed against it."""
    rows, size = np.empty(len(state.residuals), np.int64), 0
    for i in range(len(rows)):
        rows[size], residual = i, state.residuals[i]
        size += (residual + state.rises[i] >= lowest) | (residual + state.falls[i] <= highest)
    return rows[:size]


@kernel
def _descend(
    solver: Solver, dual: Dual, goal: float, patience: int
) -> tuple[float, float, int, np.ndarray]:
    """Step until the gap is below `goal` or, after `patience` steps, half the rows have settled.

    Returns the highest up value, the lowest down value, the number of steps, and the rows that
    have not settled; none if the goal was reached.
    """
    state, is_linear = _start(solver, dual), solver.space.gamma == 0
    cache, width = address(solver.cache), len(state.residuals)
    amounts, epsilon = dual.amounts, solver.epsilon
    highest, i, lowest = _move(state, 0.0, cache, cache)
    n_steps, unsettled = 0, dual.rows[:0]
    while highest - lowest >= goal:
        if n_steps >= patience and len(amounts) > 2 * LANES:
            rows, patience = _unsettled(state, highest, lowest), n_steps + _STEPS_BETWEEN_CHECKS
            if 2 * len(rows) <= len(amounts):
                unsettled = rows
                break
        if state.slots[i] < 0:
            _fetch(solver, state, np.int64(i), np.int64(-1), highest, lowest)
        rising = advance(cache, state.slots[i] * width)
        j = _partner(state, is_linear, i, highest, rising)
        if j == _NO_ROW:  # the similarities overflowed
            highest = np.nan
            break
        if state.slots[j] < 0:
            _fetch(solver, state, np.int64(j), np.int64(i), highest, lowest)
        falling = advance(cache, state.slots[j] * width)
        diagonals = state.norms[i] + state.norms[j] if is_linear else 2.0
        curvature = max(diagonals - 2.0 * rising[j], _LEAST_CURVATURE)
        # With an epsilon the objective has a kink at zero, where a step must end.
        ceiling = 0.0 if epsilon and amounts[i] < 0 else dual.highs[i]
        floor = 0.0 if epsilon and amounts[j] > 0 else dual.lows[j]
        step = (highest - state.residuals[j] - state.falls[j]) / curvature
        step = min(step, ceiling - amounts[i], amounts[j] - floor)
        amounts[i] = ceiling if step == ceiling - amounts[i] else amounts[i] + step
        amounts[j] = floor if step == amounts[j] - floor else amounts[j] - step
        _set_offsets(state, dual, epsilon, i)
        _set_offsets(state, dual, epsilon, j)
        highest, i, lowest = _move(state, step, rising, falling)
        n_steps += 1
    for row in range(len(amounts)):
        dual.residuals[row] = state.residuals[row]
    return highest, lowest, n_steps, unsettled


@kernel
def _part(dual: Dual, places: np.ndarray) -> Dual:
    rows, residuals, amounts, lows, highs = dual
    return Dual(rows[places], residuals[places], amounts[places], lows[places], highs[places])


@kernel
def _account_for(solver: Solver, dual: Dual, changes: np.ndarray) -> None:
    """Bring the residuals up to date with these changes in the amounts."""
    space = solver.space
    sums = evaluate(space, single_sum(dual.rows, changes), space.by_column, dual.rows, np.int64(1))
    for i in range(len(changes)):
        dual.residuals[i] -= sums[0, i]


@kernel
def solve(solver: Solver, dual: Dual) -> tuple[float, int]:
    """Optimise `dual.amounts`, given the targets as residuals. Returns the bias and the steps."""
    if np.count_nonzero(dual.amounts):
        _account_for(solver, dual, dual.amounts)
    # Setting rows aside empties the cache, so it waits until the steps have cost as much.
    steps_per_row = (1 + len(solver.space.columns) / 40) * (0.5 if solver.space.gamma else 0.2)
    n_steps, patience = 0, int(steps_per_row * len(dual.rows))
    while True:
        highest, lowest, steps, places = _descend(solver, dual, solver.tol, patience)
        n_steps += steps
        if not len(places):
            break
        # Rows that were set aside may stir again, so they are looked at before the end.
        goal, changes = max(solver.tol, (highest - lowest) / 10), np.zeros(len(dual.rows))
        part = _part(dual, places)
        while len(places):
            steps, kept = _descend(solver, part, goal, int(steps_per_row * len(places)))[2:]
            n_steps += steps
            for i in range(len(places)):
                changes[places[i]] += part.amounts[i] - dual.amounts[places[i]]
                dual.amounts[places[i]] = part.amounts[i]
            places, part = places[kept], _part(part, kept)
        _account_for(solver, dual, changes)
        patience = int(steps_per_row * len(dual.rows)) * (not np.count_nonzero(changes))
    total, n_free = 0.0, 0
    for i in range(len(dual.rows)):
        amount = dual.amounts[i]
        if dual.lows[i] < amount < dual.highs[i] and amount != 0:
            total, n_free = total + dual.residuals[i] - np.sign(amount) * solver.epsilon, n_free + 1
    if not n_free or highest != highest:
        return (highest + lowest) / 2, n_steps
    return total / n_free, n_steps


@kernel
def solve_pairs(
    solver: Solver, rows: np.ndarray, bounds: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One machine for each pair of classes. Class c has `rows[bounds[c]:bounds[c + 1]]`.

    Returns the amounts, with a row for each of a class's opponents, the biases and the steps.
    """
    n_classes = len(bounds) - 1
    n_pairs, pair = n_classes * (n_classes - 1) // 2, 0
    amounts = np.zeros((n_classes - 1, len(rows)))
    biases, n_steps = np.empty(n_pairs), np.empty(n_pairs, np.int32)
    places, floats = np.empty(len(rows), np.int64), np.empty((4, len(rows)))
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            n_first = bounds[first + 1] - bounds[first]
            n = n_first + bounds[second + 1] - bounds[second]
            dual = Dual(places[:n], floats[0, :n], floats[1, :n], floats[2, :n], floats[3, :n])
            for i in range(n):
                is_first = i < n_first
                place = bounds[first] + i if is_first else bounds[second] + i - n_first
                dual.rows[i], dual.residuals[i], dual.amounts[i] = rows[place], 2 * is_first - 1, 0
                dual.lows[i], dual.highs[i] = (
                    (is_first - 1) * limits[place],
                    is_first * limits[place],
                )
            biases[pair], n_steps[pair] = solve(solver, dual)
            for i in range(n_first):
                amounts[second - 1, bounds[first] + i] = dual.amounts[i]
            for i in range(n_first, n):
                amounts[first, bounds[second] + i - n_first] = dual.amounts[i]
            pair += 1
    return amounts, biases, n_steps
