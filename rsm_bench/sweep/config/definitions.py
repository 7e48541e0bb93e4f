"""Find the learners, methods, combiners and steps that a config names, and build them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rsm_bench.ensemble.combiners.interface import as_combiner
from rsm_bench.ensemble.combiners.named import COMBINERS, OWN
from rsm_bench.ensemble.estimators.base import BaseEnsemble
from rsm_bench.ensemble.parts import name_of
from rsm_bench.ensemble.samplers.interface import as_sampler
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.inputs import task_of
from rsm_bench.learners.traits import final_step, is_sampler, steps_of
from rsm_bench.metrics import AUTO, Task
from rsm_bench.sweep.config.catalogue import YAML_SUFFIXES, conf_folders, names_in, read_yaml
from rsm_bench.sweep.config.methods import LearnerDefinition, Method
from rsm_bench.sweep.config.objects import built, built_part, described
from rsm_bench.sweep.config.parameters import check_parameters
from rsm_bench.sweep.config.schema import Config, validated
from rsm_bench.sweep.config.templates import read_template

Definition = TypeVar("Definition", bound=LearnerDefinition)


class Definitions:
    """What a config can name. Remembers the learners and methods that were used."""

    def __init__(self, config: Config) -> None:
        self._config, self._folders = config, conf_folders(config.conf_dir)
        self._inline = {"learner": dict(config.learners), "method": config.methods}
        self.used: dict[str, dict[str, Any]] = {"learner": {}, "method": {}}
        self.code_folders: list[Path] = []
        for folder in [Path(), *self._folders[:-1]]:
            self._import_from(folder)
        self.preprocess = [self._step_definition(step) for step in config.preprocess]
        self.preprocess_steps = steps_from("preprocess", self.preprocess)

    def described_preprocess(self) -> list[Any]:
        return described(self.preprocess)

    def _import_from(self, folder: Path) -> None:
        self.code_folders.append(folder.resolve())
        if str(folder.resolve()) not in sys.path:
            sys.path.append(str(folder.resolve()))

    def _step_definition(self, step: Any) -> Any:
        if isinstance(step, str) and label_of(step) != step:
            self._import_from(Path(step).parent)
            step = read_yaml(Path(step))
        elif isinstance(step, str) and "." in step:
            step = {"_target_": step}
        if isinstance(step, str) or (isinstance(step, dict) and "_target_" not in step):
            raise UserError(
                f"preprocess={step} names no class. Give a YAML file, or a mapping such as "
                "{_target_:sklearn.decomposition.PCA,n_components:10}."
            )
        return step

    def learner(self, name: str) -> LearnerDefinition:
        learner = self._definition("learner", name, LearnerDefinition)
        if not learner.targets():
            raise UserError(f"Learner {name!r} names no estimator. Add `_target_: package.Class`.")
        return learner

    def method(self, name: str) -> Method:
        method, label = self._definition("method", name, Method), label_of(name)
        if method.estimator is not None and method.size_parameter is None:
            [estimator] = self.estimators(label, method).values()
            if isinstance(estimator, BaseEnsemble):
                self.used["method"][label] = self._from_template(label, method, estimator)
        return self.used["method"][label]

    def _from_template(self, name: str, method: Method, ensemble: BaseEnsemble) -> Method:
        keys, learner, swept = read_template(name, ensemble)
        for parameter, axes in swept.items():
            if not any(map(self._config.was_given, [*axes, "experiment"])):
                raise UserError(
                    f"{parameter} of {name} would be ignored, as the sweep varies it. "
                    f"Give {axes[0]}= instead."
                )
        if not (learner is None or isinstance(learner, str)):
            label = type(final_step(learner)).__name__
            label = f"{label} of {name}" if label in self._inline["learner"] else label
            self._inline["learner"][label], learner = {"estimator": learner}, label
        keys |= {"default_learner": learner, "scale": keys["scale"] or method.scale}
        keys |= {"description": method.description, "scale_target": method.scale_target}
        return validated(Method, keys, f"In method {name!r}: ")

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

    def estimators(self, name: str, definition: LearnerDefinition) -> dict[Task, Any]:
        """The definition's estimator for each task that it serves."""
        by_task = {}
        for target in definition.targets():
            with building(name, target):
                estimator = built(target)
                by_task[task_of(estimator)] = clone(estimator)
        return by_task

    def combiner(self, rule: str) -> Any:
        """The user's own combiner that a value of the `voting` axis names; else None."""
        if rule in self._config.combiners:
            if rule in (AUTO, OWN, *COMBINERS):
                raise UserError(
                    f"A combiner is called {rule!r}, and that name is taken. Rename it."
                )
            return part_from(rule, self._config.combiners[rule], as_combiner)
        if "." in rule:
            return part_from(rule, rule, as_combiner)
        if rule != AUTO and rule not in COMBINERS:
            hint = " Or give your own as module.function."
            raise UserError(
                f"{unknown('voting', rule, [AUTO, *COMBINERS, *self._config.combiners])}{hint}"
            )
        return None


def label_of(name: str) -> str:
    """A definition's name: for a YAML file given by its path, the file's stem."""
    return Path(name).stem if name.endswith(YAML_SUFFIXES) else name


@contextmanager
def building(name: str, target: Any) -> Iterator[None]:
    """Say what could not be built, and give the first cause."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        source = target.get("_target_") if isinstance(target, dict) else name_of(target)
        kind = "" if isinstance(cause, UserError) else f"{type(cause).__name__}: "
        raise UserError(f"Cannot build {name!r} from {source}: {kind}{cause}") from None


def part_from(name: str, definition: Any, check: Callable[[Any], Any] = as_sampler) -> Any:
    """A sampler or, with that `check`, a combiner."""
    with building(name, definition):
        part = built_part(definition)
        check(part)
    return part


def steps_from(name: str, definitions: list[Any]) -> tuple[Any, ...]:
    """Transformers and resamplers, with any pipeline taken apart."""
    steps: list[Any] = []
    for definition in definitions:
        with building(name, definition):
            steps += _steps(name, clone(built(definition)))
    return tuple(steps)


def _steps(name: str, step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [leaf for inner in steps_of(step) for leaf in _steps(name, inner)]
    if not (is_sampler(step) or (hasattr(step, "fit_transform") and hasattr(step, "transform"))):
        raise TypeError("a step needs fit_transform and transform, or fit_resample")
    check_parameters(name, step)
    return [step]
