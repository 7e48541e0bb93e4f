"""The plan of a sweep: its work units, and the rows of the scores table that each one fills."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rsm_bench.data import Dataset, Split, make_splits
from rsm_bench.ensemble.design import Cell
from rsm_bench.errors import UserError
from rsm_bench.results import scores_table
from rsm_bench.sweep.compute import Outcome, Procedure
from rsm_bench.sweep.config import Config
from rsm_bench.sweep.cost import estimated_seconds
from rsm_bench.sweep.fingerprint import code_version, digest
from rsm_bench.sweep.grid import Configuration, Expander

MOST_ROWS = 20_000_000


@dataclass(eq=False, slots=True)
class Unit:
    """One procedure on one fold. Configurations that differ only in name share it."""

    key: str
    dataset: Dataset
    split: Split
    procedure: Procedure
    cells: list[Cell]
    labels: dict[str, str]
    cost: float
    outcome: Outcome | None = None

    def __str__(self) -> str:
        settings = " ".join(f"{key}={value}" for key, value in self.labels.items())
        return f"{self.dataset.name} {settings} repeat={self.split.repeat} fold={self.split.fold}"


@dataclass
class DatasetPlan:
    dataset: Dataset
    splits: list[Split]
    configurations: list[Configuration]
    units: dict[tuple[str, int], Unit] = field(default_factory=dict)  # by procedure and split

    def add_units(self, seed: int) -> None:
        dataset = self.dataset
        shared: dict[str, tuple[Any, set[Cell]]] = {}
        for own in self.configurations:
            if own.procedure:
                shared.setdefault(own.procedure.identity, (own, set()))[1].update(own.cells)
        # Class names can reach a learner, through `class_weight`.
        content = digest(code_version(), dataset.digest, dataset.classes, seed)
        for identity, (own, cells) in shared.items():
            size = max(cells)[0]
            cost = estimated_seconds(own.procedure, dataset, self.splits[0], size)
            for index, split in enumerate(self.splits):
                key = digest(content + identity + split.digest)
                self.units[identity, index] = Unit(
                    key, dataset, split, own.procedure, sorted(cells), own.labels, cost
                )

    def unit_of(self, configuration: Configuration, split: int) -> Unit | None:
        procedure = configuration.procedure
        return self.units[procedure.identity, split] if procedure else None

    def scores(self, configurations: list[Configuration] | None = None) -> pd.DataFrame:
        """A row for each cell that is skipped or whose unit has an outcome."""
        rows, about = [], {"dataset": self.dataset.name, "task": self.dataset.task}
        for own in configurations or self.configurations:
            for index, split in enumerate(self.splits):
                unit = self.unit_of(own, index)
                outcome = unit.outcome if unit else Outcome("skipped", own.reason)
                if outcome is None:
                    continue
                common = about | own.labels | {"repeat": split.repeat, "fold": split.fold}
                common |= {"status": outcome.status, "reason": outcome.reason}
                for size, rule in own.cells:
                    measures = outcome.measures.get((size, rule), {})
                    rows.append({**common, "L": size, "voting": rule, **measures})
        return scores_table(rows)

    def description(self) -> dict[str, Any]:
        dataset, splits = self.dataset, self.splits
        return {
            "digest": dataset.digest,
            "folds_digest": digest([split.digest for split in splits]),
            "task": dataset.task,
            "family": dataset.family,
            "source": dataset.source,
            "rows": len(dataset.y),
            "train_rows": sum(len(split.train) for split in splits) / len(splits),
            "test_rows": sum(len(split.test) for split in splits) / len(splits),
            "attributes": dataset.X.shape[1],
            "classes": len(dataset.classes),
            "redundancy": None if pd.isna(dataset.redundancy) else dataset.redundancy,
            "notes": list(dataset.notes),
        }


def make_plan(config: Config, expander: Expander, datasets: list[Dataset]) -> list[DatasetPlan]:
    plans, n_rows = [], 0
    for dataset in datasets:
        splits = make_splits(dataset, config)
        configurations = expander.configurations(dataset, min(len(own.train) for own in splits))
        plans.append(DatasetPlan(dataset, splits, configurations))
        n_rows += len(splits) * sum(len(own.cells) for own in configurations)
        if n_rows > MOST_ROWS:
            raise UserError(
                f"The sweep would have more than {MOST_ROWS:,} rows of scores. "
                "Use fewer datasets, folds or values, or split it into several runs."
            )
    for plan in plans:
        plan.add_units(config.seed)
    return plans
