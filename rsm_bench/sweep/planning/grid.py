"""Cross a grid's axes into the configurations for one dataset."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

from rsm_bench.data import Dataset
from rsm_bench.data.splits import cv_of
from rsm_bench.ensemble.combine import RULES, resolve_rule
from rsm_bench.ensemble.design import Choice, Recipe, check_search
from rsm_bench.ensemble.feature_groups import FeatureGroups
from rsm_bench.ensemble.held_out import Cell
from rsm_bench.ensemble.sampling import Sampling, counts_of
from rsm_bench.errors import UserError, unknown
from rsm_bench.learners.traits import is_sampler
from rsm_bench.metrics import TASKS, Metric, Task
from rsm_bench.sweep.config.definitions import Definitions, Learner, Method, label_of
from rsm_bench.sweep.config.parameters import variants
from rsm_bench.sweep.config.schema import Config, Grid
from rsm_bench.sweep.scoring.fold import Procedure
from rsm_bench.sweep.scoring.metrics import ChosenMetrics
from rsm_bench.sweep.storage.fingerprint import digest, foreign_code, own_modules

MOST_CONFIGURATIONS = 20_000  # for one dataset


@dataclass(frozen=True)
class Configuration:
    """Rows of the scores table for each fold: computed by `procedure`, or skipped for `reason`."""

    labels: dict[str, str]
    cells: list[Cell]
    procedure: Procedure | None = None
    reason: str = ""


@dataclass(frozen=True)
class _Model:
    """A method with one learner and one choice of its parameters, for one task."""

    labels: dict[str, str]
    method: Method
    estimator: Any = None
    scale: bool = False
    scale_target: bool = False
    keep_copies: bool = False
    identity: str = ""
    modules: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()
    reason: str = ""


class Expander:
    """Checks every name in a config at once, then expands its grids for any dataset."""

    def __init__(self, config: Config) -> None:
        self._config, self._grids = config, config.grids()
        self.definitions = Definitions(config)
        self.metrics = ChosenMetrics(config)
        # For each task and "method/learner", all that makes it this model and no other.
        self.identities: dict[str, dict[str, Any]] = {}
        steps, built = self.definitions.preprocess, self.definitions.preprocess_steps
        self._preprocess_code = foreign_code(steps, built)
        self._preprocess = digest(steps, self._preprocess_code) if steps else None
        self.modules = set(self._preprocess_code)  # behind the parts, apart from rsm-bench's own
        self._models = cache(self._make_models)
        for grid in self._grids:
            self._check(grid)

    def _check(self, grid: Grid) -> None:
        methods = {label_of(name): self.definitions.method(name) for name in grid.method}
        names = [
            own for name in grid.learner for own in (["tree", "lof"] if name == "auto" else [name])
        ]
        learners = {label_of(name): self.definitions.learner(name) for name in names}
        for name, definition in (learners | methods).items():
            self.definitions.estimators(name, definition)
        owners = {
            *learners,
            *methods,
            *(own for m in methods.values() for own in m.instead.values()),
        }
        if strangers := grid.params.keys() - owners:
            raise unknown("owner of params", min(strangers), sorted(owners))
        n_variants = sum(_n_variants(params) for params in grid.params.values()) + len(learners)
        axes = (grid.method, grid.d or grid.ratio, grid.replace, grid.rows, grid.L, grid.voting)
        size = n_variants * _n_variants(dict(enumerate(axes)))
        if size > MOST_CONFIGURATIONS * len(grid.method):
            raise UserError(
                f"The grid has about {size // len(grid.method):,} configurations for each method; "
                f"the limit is {MOST_CONFIGURATIONS:,}. Shorten an axis or split the sweep."
            )

    def methods_of(self, grid: Grid, tasks: Iterable[Task]) -> dict[str, Method]:
        """The methods that the grid runs for these tasks, of which one may stand in for another."""
        names = [
            self.definitions.method(name).instead.get(task, name)
            for name in grid.method
            for task in tasks
        ]
        return {label_of(name): self.definitions.method(name) for name in names}

    def configurations(self, dataset: Dataset, n_rows: int, metric: Metric) -> list[Configuration]:
        """`n_rows` is the size of the smallest training fold, and `metric` drives any choices."""
        self._check_samplers(dataset)
        merged: dict[Any, Configuration] = {}
        for index, grid in enumerate(self._grids):
            if grid.only and dataset.name.partition("[")[0] not in grid.only:
                continue
            for model in self._models(index, dataset.task):
                if model.method.targets():
                    expanded = self._whole(grid, model, dataset, metric)
                else:
                    expanded = self._ensembles(grid, model, dataset, n_rows, metric)
                for own in expanded:
                    first = merged.setdefault((*own.labels.values(), own.reason), own)
                    first.cells.extend([cell for cell in own.cells if cell not in first.cells])
        return list(merged.values())

    def _check_samplers(self, dataset: Dataset) -> None:
        if not any(map(is_sampler, self.definitions.preprocess_steps)):
            return
        if dataset.task == "detection":
            raise UserError("A sampler in preprocess needs labels, and detection has none.")
        if cv_of(dataset, self._config).second == "out_of_bag":
            raise UserError(
                "cv.second=out_of_bag would score the rows that preprocess has resampled. "
                "Use cv.second=validation."
            )

    def _make_models(self, index: int, task: Task) -> list[_Model]:
        grid = self._grids[index]
        models: list[_Model] = []
        default = "lof" if task == "detection" else "tree"
        swept = [default if name == "auto" else name for name in grid.learner]
        for name, method in self.methods_of(grid, [task]).items():
            if method.targets() and not method.learner_parameter:
                learners = [name]
            else:
                learners = [method.learner] if method.learner else swept
            for learner in learners:
                models += self._variants(grid, task, name, method, learner)
        for model in models:
            plan = model.method.model_dump(
                mode="json", exclude_defaults=True, exclude={"description"}
            )
            identity: dict[str, Any] = {
                "learner": model.identity,
                "method": plan,
                "preprocess": self._preprocess,
            }
            if task == "detection":
                identity["normalize"] = self._config.normalize
            self.identities.setdefault(task, {})["/".join(model.labels.values())] = identity
        return models

    def _variants(
        self, grid: Grid, task: Task, name: str, method: Method, learner: str
    ) -> Iterator[_Model]:
        is_whole = bool(method.targets())
        definition: Learner = method if is_whole else self.definitions.learner(learner)
        learner = label_of(learner)
        owner = name if is_whole or method.learner else learner
        estimator = self.definitions.estimators(owner, definition).get(task)
        fixed, reason = dict(method.learner_params.get(task, {})), ""
        if estimator is None:
            reason = f"{owner} has no estimator for {task}"
        elif method.learner_parameter:
            fixed[method.learner_parameter] = learner
            if learner not in method.learners:
                reason = f"{name} takes the learners {', '.join(method.learners)}"
        if reason:
            yield _Model({"method": name, "learner": learner}, method, reason=reason)
            return
        spec = definition.model_dump(include={"scale", "estimator", *TASKS})
        if scale_target := definition.scale_target and task == "regression":
            spec["scale_target"] = True
        if definition.keep_copies:
            spec["keep_copies"] = True
        code = foreign_code(spec, estimator)
        self.modules |= code.keys()
        params = grid.params.get(owner, {})
        _refuse_overridden(owner, params, method, task)
        if not is_whole and owner != name and name in grid.params:
            raise UserError(f"{name} has no parameters of its own. Use params.{learner} instead.")
        for settings, own, choices in variants(owner, clone(estimator).set_params(**fixed), params):
            labels = {"method": name, "learner": learner + settings}
            identity = digest(spec, task, fixed, settings, code)
            yield _Model(
                labels,
                method,
                own,
                definition.scale,
                scale_target,
                definition.keep_copies,
                identity,
                (*own_modules(code | self._preprocess_code),),
                choices,
            )

    def _whole(
        self, grid: Grid, model: _Model, dataset: Dataset, metric: Metric
    ) -> Iterator[Configuration]:
        labels = model.labels | {"ratio": "1", "replace": "false", "rows": "1"}
        cells = [(L, "own") for L in (grid.L if model.method.size_parameter else [1])]
        reason = model.reason
        if not reason and dataset.task == "classification" and len(dataset.classes) > 2:
            is_binary = not get_tags(model.estimator).classifier_tags.multi_class
            reason = f"{labels['method']} takes two classes only" if is_binary else ""
        if not reason and model.choices:
            try:
                check_search(dataset.task, model.estimator, metric)
            except UserError as error:
                reason = str(error)
        yield Configuration(labels, cells, None if reason else self._procedure(model, None), reason)

    def _ensembles(
        self, grid: Grid, model: _Model, dataset: Dataset, n_rows: int, metric: Metric
    ) -> Iterator[Configuration]:
        method = model.method
        n_drawable = None if self._preprocess else _n_drawable(dataset)
        sizes: list[Any] = [1.0, "tuned"] if method.tunes_splits and _tunes(grid) else [1.0]
        axes = (sizes, [False], ["auto"])
        if method.subspaces:
            axes = (grid.d or grid.ratio, grid.replace, grid.rows)
        for size, replace, rows in itertools.product(*axes):
            rows = method.rows if rows == "auto" else rows
            labels = model.labels | {
                "ratio": ("d=" if grid.d and method.subspaces else "") + _label(size),
                "replace": str(replace).lower(),
                "rows": ("n=" if isinstance(rows, int) else "") + _label(rows),
            }
            tunes_splits = size == "tuned" and not method.subspaces
            recipe = None
            for voting in grid.voting:
                try:
                    if model.reason:
                        raise UserError(model.reason)
                    voting = resolve_rule(voting, dataset.task, model.estimator)
                    d = 1.0 if tunes_splits else _counts(size, n_drawable)
                    plan = Sampling(
                        d, replace, _size(rows), method.bootstrap, method.feature_weights
                    )
                    recipe = Recipe(
                        plan, method.vote_weights, method.candidates, tunes_splits, method.single
                    )
                    recipe.check(dataset.task, voting, model.estimator, metric)
                    if model.choices:
                        check_search(dataset.task, model.estimator, metric)
                    _check_sizes(plan, n_drawable, n_rows)
                    outcome: Any = {"procedure": self._procedure(model, recipe)}
                except UserError as error:
                    voting = RULES[dataset.task][0] if voting == "auto" else voting
                    outcome = {"reason": str(error)}
                cells = [(L, voting) for L in ([1] if method.single else grid.L)]
                yield Configuration(labels, cells, **outcome)

    def _procedure(self, model: _Model, recipe: Recipe | None) -> Procedure:
        method, config = model.method, self._config
        settings = (method.size_parameter, config.engine, config.normalize)
        identity = digest(model.identity, repr(recipe), settings, self._preprocess)
        learner = (
            model.identity,
            model.estimator,
            model.scale,
            model.scale_target,
            model.keep_copies,
            model.modules,
        )
        return Procedure(
            identity, *learner, recipe, *settings, model.choices, self.definitions.preprocess_steps
        )


def _refuse_overridden(owner: str, params: dict[str, Any], method: Method, task: Task) -> None:
    causes = {method.size_parameter: "L sets it", method.learner_parameter: "learner= sets it"}
    if task == "detection":
        causes |= dict.fromkeys(
            ["contamination", "novelty"], "a sweep scores the ranking of new rows"
        )
    for name in params.keys() & causes.keys():
        raise UserError(f"params.{owner}.{name} would be ignored: {causes[name]}. Leave it out.")


def _tunes(grid: Grid) -> bool:
    return not grid.d and "tuned" in grid.ratio


def _n_variants(axes: dict[Any, Any]) -> int:
    count = 1
    for values in axes.values():
        count *= len(values) if isinstance(values, list) else 1
    return count


def _label(size: Any) -> str:
    if isinstance(size, dict):
        ends = size.get("each") or size.values()
        return ("/" if "each" in size else "..").join(map(_label, ends))
    return f"{size:.10g}" if isinstance(size, float) else str(size)


def _size(size: Any) -> Any:
    """A size from the config, as the estimators spell it."""
    if isinstance(size, dict):
        return size.get("each") or (size["low"], size["high"])
    return size


def _n_drawable(dataset: Dataset) -> int:
    groups = FeatureGroups.of(dataset.feature_groups, dataset.always, dataset.X.columns)
    return len(groups) if groups else dataset.X.shape[1]


def _counts(size: Any, n_drawable: int | None) -> Any:
    """As counts where D is known, so that ratios that give the same d are one procedure."""
    return _size(size) if size == "tuned" or not n_drawable else counts_of(_size(size), n_drawable)


def _check_sizes(plan: Sampling, n_drawable: int | None, n_rows: int) -> None:
    if n_drawable and (reason := plan.too_few(n_drawable)):
        raise UserError(reason)
    if not plan.bootstrap and (n := max(counts_of(plan.max_samples, n_rows, "rows"))) > n_rows:
        raise UserError(f"rows={n} exceeds the {n_rows} rows of a training fold")
