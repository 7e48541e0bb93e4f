"""Work that the units of a fold share changes no score, and is reported as shared."""

import numpy as np
import pytest
from computing import computed, planned

from rsm_bench.learners.neighbours.dense_index import DenseIndex
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.table import NumericTable

GRID = "data=vehicle method=[rsm,bagging] ratio=[0.25,half] L=[4,8] cv.folds=2"


@pytest.fixture
def searches(monkeypatch):
    """The number of subspaces in each search."""
    sizes, search = [], DenseIndex.search

    def counted(self, queries, subspaces, *arguments, **keywords):
        sizes.append(len(subspaces))
        return search(self, queries, subspaces, *arguments, **keywords)

    monkeypatch.setattr(DenseIndex, "search", counted)
    return sizes


def together(line):
    """As workers compute it, with a fold's units in one job."""
    [plan] = planned(line)
    for split in plan.splits:
        units = [unit for unit in plan.units.values() if unit.split is split]
        procedures = [unit.procedure for unit in units]
        fold = Fold(NumericTable.of(plan.dataset), split, 0, plan.scoring, procedures)
        for unit in units:
            unit.outcome = fold.compute(unit.procedure, unit.readouts, False)
    return plan.scores()


@pytest.mark.parametrize(
    "settings",
    [
        "learner=knn params.knn.n_neighbors=[1,3,9]",
        "learner=svm params.svm.C=[0.1,10]",
        "learner=[tree,logistic] params.tree.max_depth=[2,5] params.logistic.C=[0.1,10]",
    ],
)
def test_settings_score_the_same_together_as_alone(settings):
    line = f"{GRID} {settings}"
    np.testing.assert_array_equal(together(line)["accuracy"], computed(line)[1]["accuracy"])


def test_every_k_of_a_sweep_reads_one_list(searches):
    together(f"{GRID} learner=knn")
    for_one_k = sum(searches)
    scores = together(f"{GRID} learner=knn params.knn.n_neighbors=[1,3,9]")
    assert sum(searches) == 2 * for_one_k
    assert (scores["seconds"] > 0).all() and (scores["shared_seconds"] > 0).all()


def test_the_candidates_for_a_tuned_k_read_one_list(searches):
    tuned = "learner=knn params.knn.n_neighbors={tuned:[1,3,9]}"
    computed(f"data=wine method=rsm ratio=half L=8 cv.holdout=0.2 {tuned}")
    assert sum(searches) == 8 * (3 + 1)  # three inner folds, and the test rows


def test_members_that_see_every_column_are_computed_once(searches):
    plan, scores = computed(
        "data=wine method=[rsm,single] ratio=1.0 L=50 cv.holdout=0.2 learner=knn"
    )
    assert sum(searches) == len(plan.units) and scores["accuracy"].nunique() == 1


def test_members_that_are_computed_once_score_as_those_that_are_not():
    line = "data=wine method=rsm ratio=1.0 L=[3,7] cv.folds=2 learner=gaussian_nb"
    columns = ["accuracy", "roc_auc", "member_score", "agreement"]
    once, each = (computed(f"{line} engine={engine}")[1] for engine in ("auto", "sklearn"))
    np.testing.assert_allclose(once[columns], each[columns], atol=1e-9)
