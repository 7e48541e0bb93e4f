"""From what a user calls a metric, to its record."""

import inspect
import pkgutil
from typing import Any

from rsm_bench.errors import UserError, unknown
from rsm_bench.metrics import BUILT_IN, Metric

_READING_OF_ARGUMENT = {"y_score": "scores", "pred_decision": "scores", "y_proba": "probabilities"}
_ENDINGS_OF_ERRORS = ("_loss", "_error", "_deviance")


def metric_of(given: Any) -> Metric:
    """The metric meant by a built-in name, an import path, a function or a `Metric`."""
    if isinstance(given, str):
        if given in BUILT_IN:
            return BUILT_IN[given]
        if "." not in given:
            raise UserError(
                f"{unknown('metric', given, BUILT_IN)} Or give your own as module.function."
            )
        given = _imported(given)
    if isinstance(given, Metric):
        return given
    if isinstance(given, type) or not callable(given) or _n_required(given) > 2:
        raise UserError(
            f"{given!r} is not a metric. Give a name such as 'mcc', a function of "
            "(y_true, y_pred), or rsm_bench.Metric(function, ...); not a scorer."
        )
    return Metric(given, **_conventions(given))


def _imported(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise UserError(
            f"Cannot import the metric {path} ({type(error).__name__}: {error}). "
            "Its module must be installed, or lie in the working folder."
        ) from None


def _n_required(function: Any) -> int:
    return sum(
        argument.default is argument.empty and argument.kind is argument.POSITIONAL_OR_KEYWORD
        for argument in inspect.signature(function).parameters.values()
    )


def _conventions(function: Any) -> dict[str, Any]:
    """scikit-learn's metrics say by their names which way they run and what they read."""
    plain = getattr(function, "func", function)
    if not getattr(plain, "__module__", "").startswith("sklearn.metrics"):
        return {}
    second_argument = list(inspect.signature(plain).parameters)[1]
    return {
        "higher_is_better": not plain.__name__.endswith(_ENDINGS_OF_ERRORS),
        "reads": _READING_OF_ARGUMENT.get(second_argument, "predictions"),
    }
