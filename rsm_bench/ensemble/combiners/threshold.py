"""The vote of RaSE (Tian and Feng, 2021), whose threshold is learnt."""

from typing import Self

import numpy as np

from rsm_bench.ensemble.combiners.rules import Hard


class ThresholdVote(Hard):
    """Predict the second class above the share of votes that gives the fewest training errors.

    Of equally good cuts, the one nearest one half is taken. The combined output is the share of
    the votes, stretched so that the threshold falls at one half.

    Attributes
    ----------
    threshold_ : float

    Examples
    --------
    >>> import numpy as np
    >>> from rsm_bench import ThresholdVote
    >>> votes = np.eye(2)[[[0, 1, 1], [0, 0, 1], [0, 0, 0], [0, 0, 0]]]
    >>> ThresholdVote().fit(votes, np.array([0, 1, 1])).threshold_
    0.125
    """

    fits_on_training_rows = True
    two_classes_only = True
    takes_weights = False

    def fit(self, outputs: np.ndarray, y: np.ndarray) -> Self:
        """Find the threshold. `y` is 1 for the second class."""
        shares = outputs.argmax(axis=2).mean(axis=0)
        levels = np.unique(np.concatenate([shares, [0.0, 1.0]]))
        cuts = np.append((levels[:-1] + levels[1:]) / 2, 1.0)
        missed = np.searchsorted(np.sort(shares[y == 1]), cuts, side="right")
        cleared = np.searchsorted(np.sort(shares[y == 0]), cuts, side="right")
        best = cuts[missed - cleared == (missed - cleared).min()]
        self.threshold_ = float(best[np.abs(best - 0.5).argmin()])
        return self

    def finish(self, totals: np.ndarray, weight: float, has_classes: bool) -> np.ndarray:
        margin = totals[1] / weight - self.threshold_
        room = np.where(margin > 0, 1 - self.threshold_, self.threshold_)
        second = 0.5 + 0.5 * margin / np.where(room > 0, room, 1)
        return np.array([1 - second, second])
