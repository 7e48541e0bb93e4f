"""The transformers of a pipeline, fitted by scikit-learn or, for two common ones, by NumPy."""

import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from sklearn import config_context, feature_selection, preprocessing
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer

from rsm_bench.kernels.tiles import products_of
from rsm_bench.learners.base import Training, is_amount, is_count, only_changes
from rsm_bench.learners.rebuilding import as_scaler
from rsm_bench.learners.traits import parts_of
from rsm_bench.learners.units import Units

_COLUMN_BY_COLUMN = (
    preprocessing.Binarizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.PowerTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)
_SELECTORS = (feature_selection.SelectKBest, feature_selection.SelectPercentile)
_COLUMN_SCORES = (
    feature_selection.chi2,
    feature_selection.f_classif,
    feature_selection.f_regression,
)
_LEAST_VARIANCE = 1e-8  # of the first component's; a covariance holds too few digits of a smaller


class Step(Protocol):
    """A fitted transformer."""

    def transform(self, X: Any) -> Any: ...

    def as_estimator(self, columns: np.ndarray | None) -> Any:
        """For scikit-learn. A step that works column by column can be cut down to `columns`."""


def is_plain(step: Any) -> bool:
    """Whether it only transforms: it holds no model, makes no splits and changes no rows."""
    is_single = hasattr(step, "fit_transform") and parts_of(step) == [step]
    return is_single and not hasattr(step, "cv") and not hasattr(step, "fit_resample")


def works_by_column(step: Any, X: Any) -> bool:
    """Whether each column comes out the same, whichever others it is fitted with."""
    if type(step) is SimpleImputer and not sparse.issparse(X):
        # It drops a column without values, which would move the others.
        is_usual = step.missing_values is np.nan and not step.add_indicator
        return is_usual and not np.isnan(X).all(axis=0).any()
    return type(step) in _COLUMN_BY_COLUMN or selects_by_column(step)


def selects_by_column(step: Any) -> bool:
    """Whether it keeps the columns with the best scores, and scores each on its own."""
    return type(step) in _SELECTORS and step.score_func in _COLUMN_SCORES


def fit_step(step: Any, X: Any, training: Training, seed: int, checks: bool) -> tuple[Step, Any]:
    """A fitted copy of `step`, and what it makes of `X`. `checks` has its settings validated."""
    if not sparse.issparse(X):
        fitted: Step | None = None
        if only_changes(step, (preprocessing.StandardScaler,), {"copy"}):
            fitted = _Standardised(Units.standard(X))
        elif only_changes(
            step, (PCA,), {"n_components", "whiten", "svd_solver", "copy", "random_state"}
        ):
            fitted = _Components.of(step, X)
        if fitted:
            return fitted, fitted.transform(X)
    step = copy.deepcopy(step)  # unfitted, and quicker than `clone`
    if hasattr(step, "random_state"):
        step.random_state = seed % 2**31
    if hasattr(step, "copy"):
        step.copy = True  # other members read the same table
    with config_context(skip_parameter_validation=not checks, transform_output="default"):
        X = step.fit_transform(X, None if training.task == "detection" else training.y)
    return _Transformer(step), _as_table(X)


def _as_table(X: Any) -> Any:
    if sparse.issparse(X):
        return sparse.csc_array(X, dtype=np.float64)
    return np.require(np.asarray(X), np.float64, ["C", "W"])


@dataclass(frozen=True, eq=False)
class _Transformer:
    model: Any

    def transform(self, X: Any) -> Any:
        with config_context(transform_output="default"):
            return _as_table(self.model.transform(X))

    def as_estimator(self, columns: np.ndarray | None) -> Any:
        return self.model if columns is None else _cut_down(self.model, columns)


def _cut_down(model: Any, columns: np.ndarray) -> Any:
    """What such a transformer learns, it holds in arrays with an entry for each column."""
    narrow = copy.copy(model)
    narrow.n_features_in_ = len(columns)
    for name, value in vars(model).items():
        if isinstance(value, np.ndarray) and value.shape == (model.n_features_in_,):
            setattr(narrow, name, value[columns])
        elif type(value) in _COLUMN_BY_COLUMN:
            setattr(narrow, name, _cut_down(value, columns))
    return narrow


@dataclass(frozen=True, eq=False)
class Selection:
    """A selector that has scored every column. It narrows subspaces, and leaves the table alone."""

    model: Any

    def kept(self, columns: np.ndarray) -> np.ndarray:
        if not len(kept := columns[_cut_down(self.model, columns).get_support()]):
            raise ValueError(f"{self.model} keeps none of a member's {len(columns)} columns.")
        return kept

    def transform(self, X: Any) -> Any:
        return X

    def as_estimator(self, columns: np.ndarray | None) -> Any:
        assert columns is not None
        return _cut_down(self.model, columns)


@dataclass(frozen=True, eq=False)
class _Standardised:
    units: Units

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.units.transform(X)

    def as_estimator(self, columns: np.ndarray | None) -> Any:
        return as_scaler(self.units if columns is None else self.units.take(columns))


@dataclass(frozen=True, eq=False)
class _Components:
    settings: PCA
    n_rows: int
    means: np.ndarray
    axes: np.ndarray  # one row for each component that is kept
    variances: np.ndarray
    total_variance: float

    @classmethod
    def of(cls, settings: PCA, X: np.ndarray) -> "_Components | None":
        """None where scikit-learn would approximate or refuse, or a component is too faint."""
        wanted, most = settings.n_components, min(X.shape)
        wanted = most if wanted is None else wanted
        is_share = is_amount(wanted) and 0 < wanted < 1
        if not (is_share or (is_count(wanted) and wanted <= most)) or len(X) < 2:
            return None
        is_tall = X.shape[1] <= 1000 and len(X) >= 10 * X.shape[1]
        is_exact = is_tall or max(X.shape) <= 500 or not 1 <= wanted < 0.8 * most
        if settings.svd_solver not in ("full", "covariance_eigh", *["auto"] * is_exact):
            return None
        means = np.ones(len(X)) @ X / len(X)
        centred, is_wide = X - means, X.shape[1] > len(X)
        products = products_of(centred.T if is_wide else centred)
        if not np.isfinite(products).all():
            return None
        size = len(products)
        few = None if is_share or 4 * wanted > size else (size - wanted, size - 1)
        values, vectors = eigh(
            products, subset_by_index=few, driver="evr" if few else "evd", check_finite=False
        )
        values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
        if is_share:
            wanted = min(
                most, np.searchsorted(np.cumsum(values), wanted * values.sum(), "right") + 1
            )
        if not values[wanted - 1] > _LEAST_VARIANCE * values[0]:
            return None
        axes = np.ascontiguousarray(vectors[:, :wanted].T)
        if is_wide:
            axes = axes @ centred / np.sqrt(values[:wanted, None])
        axes *= np.sign(axes[np.arange(wanted), np.abs(axes).argmax(axis=1), None])
        return cls(
            settings,
            len(X),
            means,
            axes,
            values[:wanted] / (len(X) - 1),
            products.trace() / (len(X) - 1),
        )

    def transform(self, X: np.ndarray) -> np.ndarray:
        scores = (X - self.means) @ self.axes.T
        return scores / np.sqrt(self.variances) if self.settings.whiten else scores

    def as_estimator(self, columns: np.ndarray | None) -> PCA:
        model, (size, d) = copy.deepcopy(self.settings), self.axes.shape
        model.mean_, model.components_ = self.means, self.axes
        model.n_components_, model.n_features_in_, model.n_samples_ = size, d, self.n_rows
        model.explained_variance_, n_others = self.variances, min(self.n_rows, d) - size
        model.explained_variance_ratio_ = model.explained_variance_ / self.total_variance
        model.singular_values_ = np.sqrt(model.explained_variance_ * (self.n_rows - 1))
        model.noise_variance_ = n_others and (self.total_variance - self.variances.sum()) / n_others
        return model
