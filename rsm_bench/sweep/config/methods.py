"""What the YAML file of a learner or a method may say."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rsm_bench.data.settings import OneOrMore, Strict
from rsm_bench.ensemble.combiners.named import COMBINERS
from rsm_bench.ensemble.samplers.interface import is_list
from rsm_bench.metrics import TASKS, Task
from rsm_bench.sweep.config.objects import Live
from rsm_bench.sweep.config.schema import RowSize

RULE_NAMES = tuple(COMBINERS)
_FOR_ANY_METHOD = {"description", "instead", "scale", "learner_params"}
_FOR_WHOLE_MODELS = {"estimator", *TASKS, "size_parameter"}


class LearnerDefinition(Strict):
    """An estimator for each task it serves, or one `_target_` whose task is its own."""

    description: str = ""
    scale: bool = False
    scale_target: bool = False  # for regression
    keep_copies: bool = False  # for LOF
    estimator: Live = None
    classification: Live = None
    regression: Live = None
    detection: Live = None

    @model_validator(mode="before")
    @classmethod
    def _gather_arguments(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Beside a `_target_`, every key but ours is an argument of that class."""
        if "_target_" not in values:
            return values
        ours = {"description", "scale", "scale_target", "keep_copies", "size_parameter"}
        ours &= cls.model_fields.keys()
        arguments = {key: value for key, value in values.items() if key not in ours}
        return {key: values[key] for key in ours & values.keys()} | {"estimator": arguments}

    def targets(self) -> list[Any]:
        given = (getattr(self, key) for key in ("estimator", *TASKS))
        return [target for target in given if target is not None]


class Method(LearnerDefinition):
    """An ensemble of the swept learner or, if it names an estimator, that estimator whole."""

    subspaces: bool | None = None  # see `takes_ratio`
    sampler: Live = None
    voting: Live = None  # in place of the axis
    rows: RowSize = 1.0
    bootstrap: bool = False
    single: bool = False
    vote_weights: Literal["cv"] | None = None
    feature_weights: Literal["univariate"] | list[float] | dict[Any, float] | None = None
    feature_groups: list[Any] | dict[Any, Any] | None = None  # these two in place of the dataset's
    always: OneOrMore[Any] | None = None
    candidates: int = Field(default=1, ge=1, le=1000)
    steps: OneOrMore[Live] = []  # transformers that each member has before its learner
    d_parameter: str | None = None  # of such a pipeline; it takes d, and members see all features
    learner: str | None = None  # its own, whatever is swept
    default_learner: str | None = None  # what learner=auto means for it
    learner_params: dict[Task, dict[str, Any]] = {}
    tunes_splits: bool = False
    instead: dict[Task, str] = {}

    size_parameter: str | None = None  # of a whole estimator; it is set to L

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        """A key of the other kind of method would be ignored."""
        changed = self.model_dump(exclude_defaults=True).keys() - _FOR_ANY_METHOD
        if self.runs_whole and (strays := changed - _FOR_WHOLE_MODELS - {"scale_target"}):
            raise ValueError(f"{min(strays)} is for a sampling plan, and this method runs whole")
        if not self.runs_whole and (strays := changed & _FOR_WHOLE_MODELS):
            raise ValueError(f"{min(strays)} needs a _target_")
        if self.d_parameter and self.sampler is not None:
            raise ValueError("d_parameter gives members all features, so it takes no sampler")
        return self

    @property
    def runs_whole(self) -> bool:
        return bool(self.targets())

    @property
    def takes_ratio(self) -> bool:
        """Whether it takes the ratio, d, replace and rows axes, as a sampler usually does."""
        if self.subspaces is None:
            return bool(self.d_parameter) or not (self.sampler is None or is_list(self.sampler))
        return self.subspaces

    @property
    def named_rule(self) -> str | None:
        """Its `voting`, if that is the name of a rule and not a combiner of its own."""
        return self.voting if isinstance(self.voting, str) and self.voting in RULE_NAMES else None

    @property
    def brings_learner(self) -> bool:
        """Whether it runs the same model whichever learner is swept."""
        return self.runs_whole or self.learner is not None

    @property
    def has_size(self) -> bool:
        return self.size_parameter is not None if self.runs_whole else not self.single
