"""Fit a rival that runs whole, and read what it says itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsm_bench.ensemble.combiners.tally import predicted_alone
from rsm_bench.ensemble.design import Choice, with_choice
from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.held_out import best_candidates
from rsm_bench.ensemble.workbench import Workbench
from rsm_bench.learners.generic import Template
from rsm_bench.learners.outputs import Outputs
from rsm_bench.learners.trainer import in_units, safe_units
from rsm_bench.learners.traits import has_probabilities, is_kind, ranks_by_decisions, unset_seeds
from rsm_bench.learners.units import Units
from rsm_bench.metrics import Predicted
from rsm_bench.sweep.scoring.table import Attributes


def best_choice(
    bench: Workbench, fixed: Choice, choices: Sequence[Choice], attributes: Attributes | None
) -> Choice:
    """By the inner folds and the metric that tune an ensemble."""

    def merit(choice: Choice) -> float:
        by_fold = [
            run_whole(inner, fixed | choice, attributes, queries.X)[0]
            for inner, queries in bench.inner_benches
        ]
        return bench.metric.merit(bench.held_out_truth, Predicted.joined(by_fold))

    return choices[int(best_candidates(choices, merit)) if len(choices) > 1 else 0]


def run_whole(
    bench: Workbench, settings: Choice, attributes: Attributes | None, new: Any
) -> tuple[Predicted, str]:
    """What the bench's estimator, with `settings`, says of the encoded rows `new`; and its engine.

    With `attributes` it gets a DataFrame that has their names and categories.
    """
    estimator, training = with_choice(bench.estimator, settings), bench.training
    units, target_units = safe_units(estimator, training)
    if bench.scales_target:
        target_units = Units.standard(training.y[:, None])
    training = in_units(training, units, target_units)
    X, new = training.X, units.transform(new) if units else new
    if attributes:
        X, new = attributes.frame(X), attributes.frame(new)
        if is_kind(estimator, "XGBModel", "LGBMModel"):  # they refuse some characters in names
            X.columns = new.columns = [f"x{place}" for place in range(X.shape[1])]
        if isinstance(estimator, BaseEnsemble) and bench.feature_groups:
            estimator.set_params(feature_groups=attributes.feature_groups, always=attributes.always)

    template = Template(estimator, training.task, training.classes)
    model = template.fit(X, training, True, **unset_seeds(estimator, training.seed))
    values, labels, decisions = template.values(model, new).astype(np.float64), None, None
    if training.task == "classification":
        labels = template.labels(model, new)[None]
        decisions = template.decisions(model, new)[None] if ranks_by_decisions(model) else None
    if target_units:
        values = target_units.restore(values)
    outputs = Outputs(values[None], labels, decisions)
    predicted = predicted_alone(outputs, training.task, has_probabilities(model))
    return predicted, getattr(model, "engine_", "sklearn")
