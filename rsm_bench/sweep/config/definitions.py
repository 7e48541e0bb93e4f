"""Learners and methods as their YAML files define them."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, model_validator
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rsm_bench.data.settings import Strict
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.inputs import task_of
from rsm_bench.learners.traits import is_sampler, steps_of
from rsm_bench.metrics import TASKS, Task
from rsm_bench.sweep.config.catalogue import conf_folders, names_in, read_yaml
from rsm_bench.sweep.config.hydra_adapter import instantiate
from rsm_bench.sweep.config.parameters import check_parameters
from rsm_bench.sweep.config.schema import Config, validated


class Learner(Strict):
    """An estimator for each task it serves, or one `_target_` whose task is its own."""

    description: str = ""
    scale: bool = False
    scale_target: bool = False  # for regression
    keep_copies: bool = False  # for LOF
    estimator: dict[str, Any] | None = None
    classification: dict[str, Any] | None = None
    regression: dict[str, Any] | None = None
    detection: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_arguments(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "_target_" not in values:
            return values
        own = {key: value for key, value in values.items() if key in cls.own_keys()}
        return own | {"estimator": {key: value for key, value in values.items() if key not in own}}

    @classmethod
    def own_keys(cls) -> set[str]:
        return {"description", "scale", "scale_target", "keep_copies"}

    def targets(self) -> list[dict[str, Any]]:
        return [target for key in ("estimator", *TASKS) if (target := getattr(self, key))]


class Method(Learner):
    """A sampling plan for the swept learner or, if it names an estimator, that estimator whole."""

    subspaces: bool = False  # whether it takes the ratio, d, replace and rows axes
    rows: float = Field(default=1.0, gt=0, le=1)
    bootstrap: bool = False
    single: bool = False
    vote_weights: Literal["cv"] | None = None
    feature_weights: Literal["univariate"] | list[float] | None = None
    candidates: int = Field(default=1, ge=1, le=1000)
    learner: str | None = None  # its own, whatever is swept
    learner_params: dict[Task, dict[str, Any]] = {}
    tunes_splits: bool = False
    instead: dict[Task, str] = {}

    size_parameter: str | None = None  # set to L
    learner_parameter: str | None = None  # set to the swept learner's name, one of `learners`
    learners: list[str] = []

    @classmethod
    def own_keys(cls) -> set[str]:
        return super().own_keys() | {"size_parameter", "learner_parameter", "learners"}

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        """A key of the other kind of method would be ignored."""
        changed = self.model_dump(exclude_defaults=True).keys() - {"description", "instead"}
        of_whole = (self.own_keys() - {"keep_copies"}) | {"estimator", "learner_params", *TASKS}
        if self.targets() and (strays := changed - of_whole):
            raise ValueError(f"{min(strays)} is for a sampling plan, and this method runs whole")
        if not self.targets() and (strays := changed & self.own_keys()):
            raise ValueError(f"{min(strays)} needs a _target_; otherwise it is the learner's")
        return self

    @property
    def brings_learner(self) -> bool:
        """Whether it runs the same model whichever learner is swept."""
        return not self.learner_parameter if self.targets() else self.learner is not None

    @property
    def has_size(self) -> bool:
        return self.size_parameter is not None if self.targets() else not self.single


Definition = TypeVar("Definition", bound=Learner)


class Definitions:
    """The learners and methods that a config can name. Remembers the ones that were used."""

    def __init__(self, config: Config) -> None:
        self._folders = conf_folders(config.conf_dir)
        self._inline = {"learner": config.learners, "method": config.methods}
        self.used: dict[str, dict[str, Any]] = {"learner": {}, "method": {}}
        self._estimators: dict[str, dict[Task, Any]] = {}
        self.code_folders: list[Path] = []
        for folder in [Path(), *self._folders[:-1]]:
            self._import_from(folder)
        self.preprocess = [self._step_definition(step) for step in config.preprocess]
        built = [_instantiate("preprocess", step, _steps) for step in self.preprocess]
        self.preprocess_steps = tuple(step for own in built for step in _steps(own))

    def _step_definition(self, step: dict[str, Any] | str) -> dict[str, Any]:
        if isinstance(step, str) and label_of(step) != step:
            self._import_from(Path(step).parent)
            step = read_yaml(Path(step))
        elif isinstance(step, str) and "." in step:
            step = {"_target_": step}
        if isinstance(step, str) or "_target_" not in step:
            raise UserError(
                f"preprocess={step} names no class. Give a YAML file, or a mapping such as "
                "{_target_:sklearn.decomposition.PCA,n_components:10}."
            )
        return step

    def _import_from(self, folder: Path) -> None:
        self.code_folders.append(folder.resolve())
        if str(folder.resolve()) not in sys.path:
            sys.path.append(str(folder.resolve()))

    def learner(self, name: str) -> Learner:
        learner = self._definition("learner", name, Learner)
        if not learner.targets():
            raise UserError(f"Learner {name!r} names no estimator. Add `_target_: package.Class`.")
        return learner

    def method(self, name: str) -> Method:
        return self._definition("method", name, Method)

    def _definition(self, group: str, name: str, model: type[Definition]) -> Definition:
        label = label_of(name)
        if label not in self.used[group]:
            files, inline = names_in(group, self._folders), self._inline[group]
            path = Path(name) if label != name else files.get(name)
            if path is None and name not in inline:
                raise unknown(group, name, sorted({*files, *inline}))
            values = inline.get(name, {})
            # A whole definition in the config, as in a saved one, stands alone.
            if path and not values.keys() & {"_target_", "description"}:
                values = read_yaml(path) | values
                if not path.is_relative_to(self._folders[-1]):
                    self._import_from(path.parent)
            self.used[group][label] = validated(model, values, f"In {group} {label!r}: ")
        return self.used[group][label]

    def estimators(self, name: str, definition: Learner) -> dict[Task, Any]:
        key = definition.model_dump_json()
        if key not in self._estimators:
            self._estimators[key] = {}
            for target in definition.targets():
                estimator = _instantiate(name, target)
                self._estimators[key][task_of(estimator)] = estimator
        return self._estimators[key]


def label_of(name: str) -> str:
    """A definition's name: for a YAML file given by its path, the file's stem."""
    return Path(name).stem if name.endswith((".yaml", ".yml")) else name


def _instantiate(name: str, target: dict[str, Any], check: Callable[[Any], Any] = task_of) -> Any:
    try:
        estimator = instantiate(target)
        check(estimator)
        return clone(estimator)
    except Exception as error:
        while error.__cause__ is not None:
            error = error.__cause__  # type: ignore[assignment]
        raise UserError(
            f"Cannot build {name!r} from {target.get('_target_')}: {type(error).__name__}: {error}"
        ) from None


def _steps(step: Any) -> list[Any]:
    """A preprocessing step or, of a pipeline, each of its own."""
    if isinstance(step, Pipeline):
        return [inner for own in steps_of(step) for inner in _steps(own)]
    if not (is_sampler(step) or (hasattr(step, "fit_transform") and hasattr(step, "transform"))):
        raise TypeError("a step needs fit_transform and transform, or fit_resample")
    check_parameters("preprocess", step)
    return [step]
