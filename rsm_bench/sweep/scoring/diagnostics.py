"""Why an ensemble works: how good its members are, and how they differ."""

import numpy as np

from rsm_bench.kernels.compiling import kernel
from rsm_bench.kernels.simd import LANES, address, bit_count, load, set_lanes
from rsm_bench.learners.base import Members
from rsm_bench.learners.outputs import Outputs
from rsm_bench.metrics import Predicted, Task, Truth, usual_metric

PAIRED_MEMBERS = 200  # pairwise measures use at most the first so many
PAIRWISE = ("agreement", "kappa", "q_statistic", "double_fault")


class Diagnostics:
    """Running measures of the members that have been added so far."""

    def __init__(self, task: Task, truth: Truth, drawn: Members, n_drawable: int) -> None:
        self._task, self._truth, self._n_drawable = task, truth, n_drawable
        self._y = y = truth.y
        self._bounds = drawn.bounds
        self._n_distinct, self._n_covered = _distinct_counts(drawn.columns, drawn.bounds)
        self._scores, self._size, self._n_constant = np.empty(len(drawn)), 0, 0
        n_paired = min(len(drawn), PAIRED_MEMBERS)
        if truth.classes is not None:
            n_classes = len(truth.classes)
            # Bit planes of the labels, then one of the mistakes: a pair costs rows / 64 steps.
            n_planes = (n_classes - 1).bit_length() + 1
            self._bits = np.zeros((n_paired, n_planes, -(-len(y) // 64)), np.int64)
            self._shares = np.zeros((n_paired, n_classes))
            self._pair_sums = np.zeros((n_paired, len(PAIRWISE)))
        else:
            self._mean, self._squares = np.zeros(len(y)), np.zeros(len(y))

    def add(self, outputs: Outputs, is_constant: np.ndarray) -> None:
        """Rows beyond those of `y` are ignored."""
        self._n_constant += int(np.count_nonzero(is_constant))
        if (labels := outputs.labels) is not None:
            _compare(
                labels, self._y, self._size, self._scores, self._bits, self._shares, self._pair_sums
            )
            self._size += len(labels)
            return
        for predictions in outputs.values[:, 0, : len(self._y)]:
            self._scores[self._size] = usual_metric(self._task).measure(
                self._truth, Predicted(predictions)
            )
            self._size += 1
            step = predictions - self._mean
            self._mean += step / self._size
            self._squares += step * (predictions - self._mean)

    def summary(self) -> dict[str, float]:
        size = self._size
        summary = {
            "d": round(self._bounds[size] / size),
            "member_score": float(self._scores[:size].mean()),
            "distinct_features": float(self._n_distinct[:size].sum() / size),
            "coverage": int(self._n_covered[:size].sum()) / self._n_drawable,
            "constant_members": self._n_constant,
        }
        if size > 1 and self._task == "classification":
            n_paired = min(size, PAIRED_MEMBERS)
            means = self._pair_sums[:n_paired].sum(axis=0) / (n_paired * (n_paired - 1) / 2)
            summary |= dict(zip(PAIRWISE, means.tolist(), strict=True))
        elif size > 1:
            summary["ambiguity"] = float(self._squares.mean() / size)
        return summary


@kernel
def _distinct_counts(columns: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each member, how many different columns it has, and how many no earlier member has."""
    n_distinct, n_new = np.zeros(len(bounds) - 1, np.int64), np.zeros(len(bounds) - 1, np.int64)
    last_user = np.full(columns.max() + 1, -1)
    for member in range(len(bounds) - 1):
        for column in columns[bounds[member] : bounds[member + 1]]:
            n_distinct[member] += last_user[column] < member
            n_new[member] += last_user[column] < 0
            last_user[column] = member
    return n_distinct, n_new


@kernel
def _compare(
    labels: np.ndarray,
    y: np.ndarray,
    first: int,
    accuracies: np.ndarray,
    bits: np.ndarray,
    shares: np.ndarray,
    pair_sums: np.ndarray,
) -> None:
    """Score new members, and sum each one's pairwise measures with all the members before it."""
    n_rows, (_, n_planes, n_words) = len(y), bits.shape
    codes, mistakes = np.zeros(64 * n_words, np.int32), n_planes - 1
    for member in range(first, first + len(labels)):
        said, n_wrong = labels[member - first], 0
        for row in range(n_rows):
            codes[row] = said[row] | (said[row] != y[row]) << mistakes
            n_wrong += said[row] != y[row]
        accuracies[member] = 1 - n_wrong / n_rows
        if member >= len(bits):
            continue
        for row in range(n_rows):
            shares[member, said[row]] += 1
        for row in range(0, len(codes), LANES):
            for plane in range(n_planes):
                is_set = load(address(codes), row) & (1 << plane) > 0
                bits[member, plane, row // 64] |= set_lanes(is_set) << row % 64
        for other in range(member):
            n_different = n_both_wrong = n_one_wrong = 0
            for word in range(n_words):
                different = 0
                for plane in range(mistakes):
                    different |= bits[member, plane, word] ^ bits[other, plane, word]
                n_different += bit_count(different)
                ours, theirs = bits[member, mistakes, word], bits[other, mistakes, word]
                n_both_wrong += bit_count(ours & theirs)
                n_one_wrong += bit_count(ours ^ theirs)
            agreement, chance = 1 - n_different / n_rows, 0.0
            for label in range(shares.shape[1]):
                chance += shares[member, label] * shares[other, label]
            chance /= n_rows * n_rows
            only_ours = n_wrong - n_both_wrong
            together = (n_rows - n_both_wrong - n_one_wrong) * n_both_wrong
            apart = only_ours * (n_one_wrong - only_ours)
            # Where kappa or Q is 0 / 0, members that never differ count as 1, and others as 0.
            pair_sums[member, 0] += agreement
            pair_sums[member, 1] += (agreement - chance) / (1 - chance) if chance < 1 else 1.0
            pair_sums[member, 2] += (
                (together - apart) / (together + apart)
                if together + apart
                else 1.0 * (not n_one_wrong)
            )
            pair_sums[member, 3] += n_both_wrong / n_rows
