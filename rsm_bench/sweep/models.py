"""From a row of results back to a model that is ready to fit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rsm_bench.ensemble.counts import count_of
from rsm_bench.ensemble.design import TUNING_GRID, Choice, nested_choices
from rsm_bench.ensemble.estimators.classifier import RandomSubspaceClassifier
from rsm_bench.ensemble.estimators.detector import RandomSubspaceDetector
from rsm_bench.ensemble.estimators.regressor import RandomSubspaceRegressor
from rsm_bench.ensemble.estimators.table_encoder import TableEncoder
from rsm_bench.ensemble.preparation import INNER_FOLDS
from rsm_bench.errors import UserError, unknown
from rsm_bench.inventory import CODE
from rsm_bench.learners.traits import has_probabilities, is_sampler, unset_seeds
from rsm_bench.metrics import BUILT_IN, Metric, Predicted, Truth, rarest_class
from rsm_bench.results import CONFIGURATION, Results, read_results
from rsm_bench.sweep.config.definitions import label_of
from rsm_bench.sweep.config.schema import Config, validated
from rsm_bench.sweep.planning.grid import DataFacts, Expander
from rsm_bench.sweep.scoring.procedure import Procedure
from rsm_bench.sweep.storage.folder import locations

_LABELS = ["dataset", *CONFIGURATION]
_HALF = {"half", "0.5"}
_ENSEMBLES = {
    "classification": RandomSubspaceClassifier,
    "regression": RandomSubspaceRegressor,
    "detection": RandomSubspaceDetector,
}


def estimator_of(study: Any, row: Any = None, **labels: Any) -> Any:
    """The model of one configuration of a study, unfitted, with its scaling and preprocessing.

    This imports the code that the study's config names, so use it only on studies that you trust.

    Parameters
    ----------
    study : Study or path
        What `rsm_bench.run` returned, what `analysis.load` read, or a results folder.
    row : Series or dict, default=None
        A row of the scores, which gives all the labels at once.
    **labels
        Values of the columns `dataset`, `method`, `learner`, `ratio` (or `d`), `replace`, `rows`,
        `voting` and `L`. Give as many as single out one configuration. Where it is open, the
        ratio is "half" and L the largest.

    Returns
    -------
    model : estimator
        One of our ensembles, or a pipeline. Tuned parameters put it inside a `GridSearchCV`.

    Examples
    --------
    >>> import rsm_bench
    >>> study = rsm_bench.run(data="wine", method="rsm", learner="knn", L=10)  # doctest: +ELLIPSIS
    wine: 178 rows, ...
    >>> model = rsm_bench.estimator_of(study, ratio=0.25)
    >>> model.estimator, model.n_estimators, model.max_features, model.scale
    (KNeighborsClassifier(n_neighbors=1), 10, 0.25, True)
    """
    is_folder = isinstance(study, str | Path)
    parts = [read_results(study)] if is_folder else study.parts
    given = row._asdict() if hasattr(row, "_asdict") else {} if row is None else dict(row)
    labels = {name: given[name] for name in _LABELS if name in given} | labels
    scores = pd.concat([part.scores.assign(part=n) for n, part in enumerate(parts)])
    rows = _rows_of(scores[scores["status"] == "ok"], labels)
    first = rows.iloc[0]
    config = getattr(study, "config", None) if first["part"] == 0 else None
    if config is None:
        conf_dir = _code_folders(Path(study)) if is_folder else []
        config = validated(
            Config, yaml.safe_load(parts[first["part"]].config) | {"conf_dir": conf_dir}
        )
    return _model(config, parts[first["part"]], rows)


def _code_folders(results: Path) -> list[str]:
    """Where the run found the user's modules, and then the study's copy of them."""
    kept = [str(results / CODE)] if (results / CODE).is_dir() else []
    return locations(results).get("conf_dir", []) + kept


def _rows_of(scores: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """The rows of the one configuration that the labels mean."""
    if scores.empty:
        raise UserError("Nothing in this study finished, so it has no model to give.")
    if "d" in labels:
        labels["ratio"] = f"d={labels.pop('d')}"
    for name, value in labels.items():
        if name not in _LABELS:
            raise unknown("label", name, [*_LABELS, "d"])
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
        spellings = {text, text.lower() if isinstance(value, bool) else text, f"n={text}"}
        if name == "ratio" and text in _HALF and text not in set(scores[name]):
            spellings = _HALF
        is_meant = scores[name].astype(str).isin(spellings)
        if not is_meant.any():
            raise unknown(name, value, scores[name].unique())
        scores = scores[is_meant]
    for name in "task", *CONFIGURATION:
        values = scores[name].unique().tolist()
        usual = max(values) if name == "L" else "half"
        if name in ("L", "ratio") and usual in values:
            scores = scores[scores[name] == usual]
        elif len(values) > 1:
            label = "dataset" if name == "task" else name
            choices = ", ".join(scores[label].unique())
            raise UserError(f"Several configurations fit. Give {label}= as one of: {choices}.")
    return scores


def _only_method(config: Config, name: str) -> Config:
    """So that no other method's code is needed."""
    spellings = {label_of(method): method for grid in config.grids() for method in grid.method}
    method, grids = spellings.pop(name, name), []
    for grid in config.grids():
        params = {owner: values for owner, values in grid.params.items() if owner not in spellings}
        grids.append(dict(grid) | {"method": [method], "params": params})
    return config.model_copy(update=grids[0] | {"also": grids[1:]})


def _model(config: Config, results: Results, rows: pd.DataFrame) -> Any:
    row = rows.iloc[0]
    expander = Expander(_only_method(config, row["method"]))
    facts = results.manifest["datasets"][row["dataset"]]
    named = {metric.name: metric for metric in expander.metrics.by_path.values()}
    metric = (BUILT_IN | named)[facts["metric"]]
    data = DataFacts(row["task"], facts["classes"], None, facts["rows"], metric)
    procedure = next(
        configuration.procedure
        for configuration in expander.configurations(row["dataset"], data)
        if all(row[name] == label for name, label in configuration.labels.items())
        and (row["L"], row["voting"]) in configuration.readouts
        and configuration.procedure
    )
    if procedure.recipe and not procedure.recipe.single:
        drawing = _drawing(procedure, results, rows)
        model, choices = _ensemble(procedure, rows, drawing)
        model.set_params(random_state=config.seed)
        if row["task"] != "detection" and expander.metrics.headline is metric:
            model.set_params(scoring=metric.name if metric.name in BUILT_IN else metric)
    else:
        model, choices = _alone(procedure, int(row["L"]))
        model.set_params(**unset_seeds(model, config.seed))
    if procedure.scale_target:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
        choices = _prefixed("regressor__", choices)
    if procedure.preprocess:
        model = _behind(procedure.preprocess, model, config.seed)
        choices = _prefixed(f"{model.steps[-1][0]}__", choices)
    if len(choices) < 2:
        return model
    grid = [{name: [value] for name, value in choice.items()} for choice in choices]
    return GridSearchCV(model, grid, scoring=_Scorer(metric), cv=INNER_FOLDS)


def _drawing(procedure: Procedure, results: Results, rows: pd.DataFrame) -> dict[str, Any]:
    """`feature_groups` and `always`: the method's, or else the dataset's."""
    datasets = [results.manifest["datasets"][name] for name in rows["dataset"].unique()]
    if len({facts.get("drawing_digest") for facts in datasets}) > 1:
        raise UserError("The datasets have different feature groups. Give dataset=.")
    drawing = {
        key: datasets[0].get(key) if getattr(procedure, key) is None else getattr(procedure, key)
        for key in ("feature_groups", "always")
    }
    if procedure.preprocess and any(drawing.values()):
        raise UserError("A pipeline cannot carry feature_groups or always through preprocess.")
    return drawing


def _ensemble(
    procedure: Procedure, rows: pd.DataFrame, drawing: dict[str, Any]
) -> tuple[Any, list[Choice]]:
    recipe, row = procedure.recipe, rows.iloc[0]
    assert recipe
    model = _ENSEMBLES[row["task"]](clone(procedure.estimator), int(row["L"]), **drawing)
    is_named = recipe.combiner is None or row["voting"] == "stacking"
    settings = (
        vars(recipe) | vars(procedure) | {"voting": row["voting"] if is_named else recipe.combiner}
    )
    names = model.get_params(deep=False).keys() & settings.keys() - {"estimator", *drawing}
    model.set_params(**{name: clone(settings[name], safe=False) for name in names})
    choices = nested_choices(procedure.choices, "estimator")
    if parameter := recipe.parameter_for_d:
        sizes: Any = [0.5 if size == "half" else size for size in TUNING_GRID]
        if recipe.d_parameter:
            if rows["drawable"].nunique() > 1:
                raise UserError("This method's d depends on the data. Give dataset=.")
            asked = TUNING_GRID if recipe.tunes_size else [recipe.max_features]
            sizes = sorted({count_of(size, int(row["drawable"])) for size in asked})
        model.set_params(max_features=1.0, **{f"estimator__{parameter}": sizes[0]})
        choices = [
            choice | {f"estimator__{parameter}": size}
            for choice in choices or [{}]
            for size in sizes
        ]
    return model, choices


def _alone(procedure: Procedure, L: int) -> tuple[Any, list[Choice]]:
    estimator = clone(procedure.estimator)
    if procedure.size_parameter:
        estimator.set_params(**{procedure.size_parameter: L})
    encoder = TableEncoder(clone(estimator), procedure.scale, as_member=bool(procedure.recipe))
    model = make_pipeline(encoder, estimator)
    return model, _prefixed(f"{model.steps[-1][0]}__", list(procedure.choices))


def _behind(steps: tuple[Any, ...], model: Any, seed: int) -> Any:
    chain = make_pipeline
    if any(map(is_sampler, steps)):
        from imblearn.pipeline import make_pipeline as chain  # type: ignore[no-redef]
    seeded = [clone(step).set_params(**unset_seeds(step, seed)) for step in steps]
    return chain(TableEncoder(clone(steps[0])), *seeded, model)


def _prefixed(prefix: str, choices: list[Choice]) -> list[Choice]:
    return [{prefix + name: value for name, value in choice.items()} for choice in choices]


@dataclass(frozen=True)
class _Scorer:
    """One of our metrics, as `GridSearchCV` takes it."""

    metric: Metric

    def __call__(self, model: Any, X: Any, y: Any) -> float:
        if not hasattr(model, "classes_"):
            return self.metric.merit(Truth(np.asarray(y, float)), Predicted(model.predict(X)))
        classes = pd.Index(model.classes_)
        y, labels = classes.get_indexer(y), classes.get_indexer(model.predict(X))
        if has_probabilities(model):
            predicted = Predicted(model.predict_proba(X).T, labels, None, True)
        else:
            decisions = (
                model.decision_function(X).T if hasattr(model, "decision_function") else None
            )
            if decisions is not None and decisions.ndim == 1:
                decisions = np.array([-decisions, decisions])
            predicted = Predicted(np.eye(len(classes))[labels].T, labels, decisions, False)
        known = predicted.take(y >= 0)
        return self.metric.merit(Truth(y[y >= 0], model.classes_, rarest_class(y[y >= 0])), known)
