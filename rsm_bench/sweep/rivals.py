"""Fit a rival that runs whole, and read what it says itself."""

from typing import Any

import numpy as np

from rsm_bench.ensemble.combine import predicted_alone
from rsm_bench.ensemble.preparation import PreparedFold
from rsm_bench.learners.engines import in_units, safe_units
from rsm_bench.learners.generic import Template
from rsm_bench.learners.outputs import Outputs
from rsm_bench.learners.traits import has_probabilities, is_kind, ranks_by_decisions
from rsm_bench.learners.units import Units
from rsm_bench.metrics import Predicted
from rsm_bench.sweep.table import Table


def run_whole(
    estimator: Any, table: Table, fold: PreparedFold, new: Any, scales_target: bool
) -> tuple[Predicted, str]:
    """What `estimator`, fitted on the fold, says of the encoded rows `new`; and its engine."""
    training = fold.training
    units, target_units = safe_units(estimator, training)
    if scales_target:
        target_units = Units.standard(training.y[:, None])
    training = in_units(training, units, target_units)
    X, new = training.X, units.transform(new) if units else new
    if fold.keeps_categories:
        X, new = table.frame(X), table.frame(new)
        if is_kind(estimator, "XGBModel", "LGBMModel"):  # they refuse some characters in names
            X.columns = new.columns = [f"x{place}" for place in range(X.shape[1])]

    template, settings = (
        Template(estimator, training.task, training.classes),
        estimator.get_params(),
    )
    unset = [name for name in template.seed_names if settings[name] is None]
    model = template.fit(X, training.y, None, True, **dict.fromkeys(unset, training.seed % 2**31))
    values, labels, decisions = template.values(model, new).astype(np.float64), None, None
    if training.task == "classification":
        labels = template.labels(model, new)[None]
        decisions = template.decisions(model, new)[None] if ranks_by_decisions(model) else None
    if target_units:
        values = target_units.restore(values)
    outputs = Outputs(values[None], labels, decisions)
    predicted = predicted_alone(outputs, training.task, has_probabilities(model))
    return predicted, getattr(model, "engine_", "sklearn")
