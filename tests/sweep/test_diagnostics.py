from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics

from rsm_bench.learners.base import Members
from rsm_bench.learners.outputs import Outputs
from rsm_bench.metrics import Truth
from rsm_bench.sweep.scoring.diagnostics import Diagnostics


def yule_q(first, second):
    (both_wrong, only_second), (only_first, both_right) = metrics.confusion_matrix(first, second)
    together, apart = both_right * both_wrong, only_first * only_second
    return (together - apart) / (together + apart)


@pytest.mark.parametrize("n_classes", [2, 5, 33])
def test_diagnostics_equal_their_definitions(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=150)
    labels = np.where(rng.random((6, 150)) < 0.5, y, rng.integers(n_classes, size=(6, 150)))
    draw = Members.of(list(rng.integers(20, size=(6, 4))))
    diagnostics = Diagnostics("classification", Truth(y, np.arange(n_classes)), draw, 20)
    for batch in np.split(labels.astype(np.int32), [2]):
        diagnostics.add(Outputs(np.zeros((len(batch), 1, 1)), batch), np.zeros(len(batch), bool))
    pairs, subspaces = list(combinations(labels, 2)), draw.columns
    assert diagnostics.summary() == pytest.approx(
        {
            "d": 4,
            "member_score": (labels == y).mean(),
            "agreement": np.mean([a == b for a, b in pairs]),
            "kappa": np.mean([metrics.cohen_kappa_score(a, b) for a, b in pairs]),
            "q_statistic": np.mean([yule_q(a == y, b == y) for a, b in pairs]),
            "double_fault": np.mean([(a != y) & (b != y) for a, b in pairs]),
            "distinct_features": np.mean([len(set(own)) for own in subspaces.reshape(6, 4)]),
            "coverage": len(set(subspaces)) / 20,
            "constant_members": 0,
        }
    )
