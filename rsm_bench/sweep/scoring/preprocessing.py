"""The steps of `preprocess=`, fitted on one training fold before any method sees it.

Between steps the table is as a dataset's: whole attributes, with numbered levels. Each step gets
it imputed and one-hot encoded, unless it takes missing values or categories itself.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rsm_bench.ensemble.preparation import InnerFold, encoder_for, split_inside
from rsm_bench.ensemble.randomness import random_order
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Training, dense
from rsm_bench.learners.levels import Levels
from rsm_bench.learners.own_splits import OwnSplits
from rsm_bench.learners.traits import is_sampler, unset_seeds
from rsm_bench.sweep.scoring.table import Attributes


class Preprocessed:
    """A training fold after the steps, and the way to bring other rows along."""

    def __init__(self, steps: Sequence[Any], given: Training, attributes: Attributes) -> None:
        self._steps: list[_Transformer | _Sampler] = []
        order = random_order(given.seed, len(given.y))
        if steps:
            given = given.take(order)  # so that no row's place in the file decides anything
            np.random.seed(given.seed)
        self._given = self.training = given
        for definition in steps:
            step = clone(definition).set_params(**unset_seeds(definition, given.seed))
            with _naming(step):
                if is_sampler(step):
                    self._steps.append(_Sampler(step, attributes))
                    self.training = self._steps[-1].apply(self.training)
                else:
                    self._steps.append(fitted := _Transformer(step, attributes, self.training))
                    self.training, attributes = fitted.training, fitted.attributes
        self.attributes = attributes
        self.resamples = any(map(is_sampler, steps))
        if steps and not self.resamples:
            self.training = self.training.take(np.argsort(order))

    def transform(self, values: np.ndarray) -> np.ndarray:
        for step in self._steps:
            if isinstance(step, _Transformer):
                with _naming(step.model):
                    values = step.transform(values)
        return values

    @cached_property
    def inner_folds(self) -> list[InnerFold]:
        """Split before resampling: held-out rows must be real, and have no twin in training."""
        folds = []
        for training, held_out in split_inside(self._given):
            for step in self._steps:
                with _naming(step.model, " on an inner fold"):
                    training = step.apply(training)
            training = training.take(random_order(training.seed, len(training.y)))
            folds.append(InnerFold(training, replace(held_out, X=self.transform(held_out.X))))
        return folds


@contextmanager
def _naming(step: Any, where: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise UserError(f"preprocess: {type(step).__name__} failed{where}: {error}") from error


class _Input:
    """Encodes rows for one step."""

    def __init__(self, step: Any, attributes: Attributes, values: np.ndarray) -> None:
        self._attributes = attributes
        self.encoder = encoder_for(step, values, attributes.nominal, runs_whole=True)
        self.names = attributes.names
        if self.encoder.one_hot:
            self.names = [f"x{place}" for place in range(self.encoder.bounds[-1])]

    def encode(self, values: np.ndarray) -> Any:
        columns = self.encoder.transform(values).copy()  # a step may work in place
        return columns if self.encoder.one_hot else self._attributes.frame(columns)

    def decode(self, X: Any) -> np.ndarray:
        if self.encoder.one_hot:
            return self.encoder.decode(np.asarray(dense(X), np.float64))
        return self._attributes.levels.to_matrix(pd.DataFrame(X))


def _labels(training: Training) -> np.ndarray | None:
    """As the user knows them."""
    if training.task == "detection":
        return None
    return training.y if training.classes is None else training.classes[training.y]


class _Sampler:
    def __init__(self, model: Any, attributes: Attributes) -> None:
        self.model, self._attributes = model, attributes

    def apply(self, training: Training) -> Training:
        model, given = clone(self.model), _Input(self.model, self._attributes, training.X)
        X, y = model.fit_resample(given.encode(training.X), _labels(training))
        if hasattr(model, "sample_indices_"):  # it only repeats or drops rows
            return training.take(model.sample_indices_)
        if training.classes is not None:
            y = pd.Index(training.classes).get_indexer(y)
        return replace(training, X=given.decode(X), y=np.asarray(y), groups=None, times=None)


class _Transformer:
    """A fitted step. The attributes in `always` go around it.

    One that selects or rescales keeps its attributes: their names, groups and levels.
    """

    def __init__(self, model: Any, attributes: Attributes, training: Training) -> None:
        self.model, self._always = model, np.array(attributes.always, np.int64)
        self._given = np.setdiff1d(np.arange(len(attributes.names)), self._always)
        values = training.X[:, self._given]
        model.set_params(**OwnSplits(model).settings(training))
        self._input = _Input(model, attributes.take(self._given), values)
        output = _as_frame(model.fit_transform(self._input.encode(values), _labels(training)))
        if not output.shape[1] or len(output) != len(values):
            raise ValueError(f"it gave {len(output)} rows of {output.shape[1]} features")
        self._sources = self._find_sources()
        if self._sources is not None:
            self._kept = np.union1d(self._sources, self._always)
            self._is_number = ~attributes.nominal[self._sources]
            self.attributes = attributes.take(self._kept)
        elif attributes.feature_groups is not None:
            raise ValueError("it makes new features, for which feature_groups has no labels")
        else:
            self.attributes = _new_attributes(output, attributes.take(self._always))
            self._output_levels = Levels.of(output)
        self.training = self._with(training, self._values(training.X, output))

    def _find_sources(self) -> np.ndarray | None:
        """The attribute behind each column that comes out; None if any column is a new one."""
        try:
            names = self.model.get_feature_names_out(self._input.names)
        except AttributeError:
            return None
        columns = pd.Index(self._input.names).get_indexer(names)
        if (columns < 0).any():
            return None
        return self._given[self._input.encoder.attributes[columns]]

    def _values(self, before: np.ndarray, output: pd.DataFrame) -> np.ndarray:
        if self._sources is None:
            values = np.hstack([self._output_levels.to_matrix(output), before[:, self._always]])
        else:
            values = before[:, self._kept]
            places = np.searchsorted(self._kept, self._sources[self._is_number])
            values[:, places] = output.loc[:, self._is_number].to_numpy(np.float64)
        if np.isinf(values).any():
            raise ValueError("it gave infinite values")
        return values

    def _with(self, training: Training, values: np.ndarray) -> Training:
        return replace(training, X=values, nominal=self.attributes.nominal)

    def transform(self, values: np.ndarray) -> np.ndarray:
        output = self.model.transform(self._input.encode(values[:, self._given]))
        return self._values(values, _as_frame(output))

    def apply(self, training: Training) -> Training:
        return self._with(training, self.transform(training.X))


def _as_frame(output: Any) -> pd.DataFrame:
    return pd.DataFrame(dense(output)).infer_objects()


def _new_attributes(output: pd.DataFrame, always: Attributes) -> Attributes:
    n_new = output.shape[1]
    names = [name if isinstance(name, str) else f"component {name}" for name in output.columns]
    levels = {n_new + place: texts for place, texts in always.levels.by_column.items()}
    return Attributes(
        names + always.names,
        Levels(Levels.of(output).by_column | levels),
        always=tuple(n_new + place for place in always.always),
    )
