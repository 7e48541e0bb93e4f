"""What samplers and combiners have in common, whoever wrote them."""

import inspect
from typing import Any

import numpy as np

from rsm_bench.learners.traits import unset_seeds


def name_of(part: Any) -> str:
    part = getattr(part, "func", part)  # of a `functools.partial`
    return getattr(part, "__name__", repr(part) if isinstance(part, str) else type(part).__name__)


def call_fit(part: Any, X: Any, y: np.ndarray | None, seed: int, offered: dict[str, Any]) -> None:
    """Fit a sampler or combiner, with those of the `offered` keywords that its `fit` names."""
    if hasattr(part, "set_params"):
        part.set_params(**unset_seeds(part, seed))
    named = inspect.signature(part.fit).parameters
    keywords = {name: value for name, value in offered.items() if name in named}
    part.fit(_read_only(X), _read_only(y), **keywords)


def _read_only(values: Any) -> Any:
    """The members are fitted on these same arrays."""
    if isinstance(values, np.ndarray):
        values = values.view()
        values.flags.writeable = False
    return values
