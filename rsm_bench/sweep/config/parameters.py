"""`params`: the values of an estimator's parameters that are swept, and those that are tuned."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from rsm_bench.ensemble.design import Choice, choice_text, with_choice
from rsm_bench.errors import UserError, unknown

MOST_CHOICES = 1000  # tuned combinations for one estimator


class Variant(NamedTuple):
    label: str
    estimator: Any
    choices: tuple[Choice, ...]  # to tune among; the estimator has the first


def variants(name: str, estimator: Any, params: dict[str, Any]) -> Iterator[Variant]:
    """The estimator with each combination of the swept `params`."""
    if strangers := params.keys() - estimator.get_params().keys():
        raise unknown(f"parameter of {name}", min(strangers), estimator.get_params())
    axes = [values if isinstance(values, list) else [values] for values in params.values()]
    for point in itertools.product(*axes):
        given = dict(sorted(zip(params, point, strict=True)))
        tuned = {
            key: _candidates(f"params.{name}.{key}", value)
            for key, value in given.items()
            if isinstance(value, dict) and "tuned" in value
        }
        if (n_choices := math.prod(map(len, tuned.values()))) > MOST_CHOICES:
            raise UserError(
                f"params.{name} has {n_choices:,} combinations to tune among; the limit is "
                f"{MOST_CHOICES:,}. List fewer values."
            )
        choices = [dict(zip(tuned, own, strict=True)) for own in itertools.product(*tuned.values())]
        for choice in choices:
            check_parameters(name, with_choice(estimator, given | choice))
        shown = given | {key: f"tuned[{','.join(map(str, own))}]" for key, own in tuned.items()}
        yield Variant(
            f"({choice_text(shown)})" if shown else "",
            with_choice(estimator, given | choices[0]),
            tuple(choices) if tuned else (),
        )


def _candidates(key: str, value: dict[str, Any]) -> list[Any]:
    if len(value) > 1 or not isinstance(value["tuned"], list) or not value["tuned"]:
        raise UserError(f"{key} needs a list of values to tune among, as in {{tuned:[1,3,9]}}.")
    return value["tuned"]


def check_parameters(name: str, estimator: Any) -> None:
    """What scikit-learn would check in every `fit`, once and before any work."""
    try:
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except ValueError as error:
        raise UserError(f"In {name}: {error}") from None
