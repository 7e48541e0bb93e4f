"""Compute a sweep in the test's own process, and the same with scikit-learn."""

from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.sweep.driver import prepare
from rsm_bench.sweep.scoring.fold import Fold
from rsm_bench.sweep.scoring.table import NumericTable


def planned(line):
    return prepare(configs(line.split())[0]).plans


def computed(line):
    """The sweep's one plan and its scores."""
    [plan] = planned(line)
    table = NumericTable.of(plan.dataset)
    folds = {split: Fold(table, split, 0, plan.scoring) for split in plan.splits}
    for unit in plan.units.values():
        unit.outcome = folds[unit.split].compute(unit.procedure, unit.readouts, True)
    return plan, plan.scores()


def accuracy(line):
    return computed(line)[1]["accuracy"].mean()


def by_hand(plan, model, score=lambda model, X, y: model.score(X, y)):
    dataset = plan.dataset
    X, y = dataset.X, dataset.y if dataset.labels is None else dataset.labels[dataset.y]
    return [
        score(model.fit(X.iloc[split.train], y[split.train]), X.iloc[split.test], y[split.test])
        for split in plan.splits
    ]
