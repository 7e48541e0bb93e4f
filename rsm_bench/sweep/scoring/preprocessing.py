"""The steps of `preprocess=`, fitted on one training fold before any method sees it.

Between steps the table is as a dataset's: whole attributes, with numbered levels. Each step gets
it imputed and one-hot encoded, unless it takes missing values or categories itself. A sparse
table stays sparse for as long as the steps give sparse output.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from rsm_bench.ensemble.preparation import InnerFold, encoder_for, split_inside
from rsm_bench.ensemble.randomness import random_order
from rsm_bench.errors import UserError
from rsm_bench.learners.base import Training, dense
from rsm_bench.learners.levels import Levels
from rsm_bench.learners.own_splits import OwnSplits
from rsm_bench.learners.traits import is_sampler, takes_sparse, unset_seeds
from rsm_bench.sparsity import canonical, dense_for, side_by_side, with_columns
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

    def transform(self, values: Any) -> Any:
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

    def __init__(self, step: Any, attributes: Attributes, values: Any) -> None:
        self._attributes = attributes
        if not takes_sparse(step):
            values = dense_for("it", values)
        self.encoder = encoder_for(
            step, values, attributes.nominal, runs_whole=True, matches_dense=True
        )
        self.names = attributes.names
        if self.encoder.one_hot:
            self.names = [f"x{place}" for place in range(self.encoder.bounds[-1])]

    def encode(self, values: Any) -> Any:
        columns = self.encoder.transform(values).copy()  # a step may work in place
        return columns if self.encoder.one_hot else self._attributes.frame(columns)

    def decode(self, X: Any) -> Any:
        if self.encoder.keeps_sparse:
            return canonical(X)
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
        values, self._is_sparse = training.X[:, self._given], sparse.issparse(training.X)
        model.set_params(**OwnSplits(model).settings(training))
        self._input = _Input(model, attributes.take(self._given), values)
        output = self._as_table(model.fit_transform(self._input.encode(values), _labels(training)))
        if not output.shape[1] or output.shape[0] != values.shape[0]:
            raise ValueError(f"it gave {output.shape[0]} rows of {output.shape[1]} features")
        self._sources = self._find_sources()
        if self._sources is not None:
            self._kept = np.union1d(self._sources, self._always)
            self._is_number = ~attributes.nominal[self._sources]
            self.attributes = attributes.take(self._kept)
        elif attributes.feature_groups is not None:
            raise ValueError("it makes new features, for which feature_groups has no labels")
        else:
            self._output_levels = Levels({}) if sparse.issparse(output) else Levels.of(output)
            always = attributes.take(self._always)
            self.attributes = _new_attributes(output, self._output_levels, always)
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

    def _as_table(self, output: Any) -> pd.DataFrame | sparse.csc_array:
        if self._is_sparse and sparse.issparse(output):
            return canonical(output)
        return pd.DataFrame(dense(output)).infer_objects()

    def _values(self, before: Any, output: Any) -> Any:
        is_sparse = sparse.issparse(output)
        if self._sources is None and is_sparse:
            values = side_by_side(output, before[:, self._always])
        elif self._sources is None:
            always = dense(before[:, self._always])
            values = np.hstack([self._output_levels.to_matrix(output), always])
        elif is_sparse:
            places = np.searchsorted(self._kept, self._sources)
            values = with_columns(before[:, self._kept], places, output)
        else:
            values = dense(before[:, self._kept])
            places = np.searchsorted(self._kept, self._sources[self._is_number])
            values[:, places] = output.loc[:, self._is_number].to_numpy(np.float64)
        if np.isinf(values.data if is_sparse else values).any():
            raise ValueError("it gave infinite values")
        return values

    def _with(self, training: Training, values: Any) -> Training:
        return replace(training, X=values, nominal=self.attributes.nominal)

    def transform(self, values: Any) -> Any:
        output = self.model.transform(self._input.encode(values[:, self._given]))
        return self._values(values, self._as_table(output))

    def apply(self, training: Training) -> Training:
        return self._with(training, self.transform(training.X))


def _new_attributes(output: Any, own_levels: Levels, always: Attributes) -> Attributes:
    n_new = output.shape[1]
    columns = getattr(output, "columns", range(n_new))
    names = [name if isinstance(name, str) else f"component {name}" for name in columns]
    levels = {n_new + place: texts for place, texts in always.levels.by_column.items()}
    return Attributes(
        names + always.names,
        Levels(own_levels.by_column | levels),
        always=tuple(n_new + place for place in always.always),
    )
