"""The combiners that `voting` knows by name."""

from typing import Any

from rsm_bench.ensemble.combiners import rules, stacking
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.traits import has_probabilities, moves_threshold
from rsm_bench.metrics import Task

OWN = "own"  # the rule of a method that brings its combiner, or runs whole
# For each task, the first that serves it is the usual one.
COMBINERS: dict[str, Any] = {
    "soft": rules.Soft(),
    "hard": rules.Hard(),
    "product": rules.Product(),
    "mean": rules.Mean(),
    "median": rules.Median(),
    "max": rules.Max(),
    "vote": rules.Flags(),
    "stacking": stacking.Stacking(),
}
_WITHOUT_POSTERIORS = ("hard", "stacking")


def rules_for(task: Task) -> list[str]:
    return [name for name, combiner in COMBINERS.items() if task in combiner.tasks]


def resolve_rule(rule: str, task: Task, estimator: Any) -> str:
    """The rule that `rule` stands for; an error if it cannot combine this learner's members."""
    has_posteriors = task != "classification" or has_probabilities(estimator)
    if rule == "auto":
        # Mean posteriors would ignore a threshold that the learner sets.
        return rules_for(task)[0] if has_posteriors and not moves_threshold(estimator) else "hard"
    if rule not in rules_for(task):
        raise unknown(f"voting for {task}", rule, ["auto", *rules_for(task)])
    if not has_posteriors and rule not in _WITHOUT_POSTERIORS:
        raise UserError(
            f"voting={rule} needs posteriors, and {type(estimator).__name__} has no predict_proba. "
            "Use hard voting, or wrap the learner in CalibratedClassifierCV."
        )
    return rule


def learning_combiner(rule: str) -> Any:
    """The combiner of that name if it must be fitted, for `Recipe.combiner`; else None."""
    return COMBINERS[rule] if hasattr(COMBINERS[rule], "fit") else None
