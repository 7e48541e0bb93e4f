"""What a scikit-learn estimator takes and gives, read from its tags, steps and parameters."""

from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

_LOSSES_WITHOUT_UNIT = ("squared_error", "friedman_mse", "absolute_error")
_METRICS_WITHOUT_ORIGIN = ("euclidean", "l2", "manhattan", "cityblock", "l1")


def final_step(estimator: Any) -> Any:
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def parts_of(estimator: Any) -> list[Any]:
    """The estimator, and every estimator inside it."""
    if not any(
        hasattr(value, "fit") or isinstance(value, list | tuple)
        for value in vars(estimator).values()
    ):
        return [estimator]  # the usual case, without the cost of `get_params`
    values = [estimator, *estimator.get_params().values()]
    return [value for value in values if hasattr(value, "fit") and not isinstance(value, type)]


def is_kind(estimator: Any, *endings: str) -> bool:
    """Whether its class or a base class has such a name. This needs no import of their library."""
    return any(base.__name__.endswith(endings) for base in type(estimator).__mro__)


def is_sampler(step: Any) -> bool:
    """Whether it changes the rows, as imbalanced-learn's samplers do."""
    return hasattr(step, "fit_resample")


def unset_seeds(estimator: Any, seed: int) -> dict[str, int]:
    """`seed` for each `random_state` in it that the user has left open."""
    return {
        name: seed % 2**31
        for name, value in estimator.get_params().items()
        if value is None and name.split("__")[-1] == "random_state"
    }


def has_probabilities(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba")


def ranks_by_decisions(estimator: Any) -> bool:
    return hasattr(estimator, "decision_function") and not has_probabilities(estimator)


def moves_threshold(estimator: Any) -> bool:
    """Whether its purpose is to predict another class than the most probable."""
    return is_kind(final_step(estimator), "ThresholdClassifier")


def imputes(estimator: Any) -> bool:
    """Whether it holds an imputer of its own, which must then see the missing values."""
    return any(is_kind(part, "Imputer", "MissingIndicator") for part in parts_of(estimator))


def reads_levels(estimator: Any) -> bool:
    """Whether, as a member, it takes numbered levels and missing values in place of one-hot."""
    return getattr(estimator, "reads_levels", False)


def steps_of(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _inner(estimator: Any) -> Any:
    """The model that a search, a calibration or a threshold hands its table to unchanged."""
    if is_kind(estimator, "SearchCV", "CalibratedClassifierCV", "ThresholdClassifier"):
        return estimator.estimator
    return None


def takes_missing(estimator: Any) -> bool:
    if imputes(estimator):
        return True
    if isinstance(estimator, Pipeline):
        return all(map(takes_missing, steps_of(estimator)))
    if (inner := _inner(estimator)) is not None:
        return takes_missing(inner)
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def takes_categories(estimator: Any, most_levels: int) -> bool:
    """Whether it reads a DataFrame whose nominal attributes have up to so many levels."""
    if isinstance(estimator, Pipeline):
        steps = (step for step in steps_of(estimator) if not _fills_categories(step))
        return takes_categories(next(steps, None), most_levels)
    if (inner := _inner(estimator)) is not None:
        return takes_categories(inner, most_levels)
    if getattr(estimator, "categorical_features", None) is not None:
        return most_levels <= getattr(estimator, "max_bins", most_levels)
    return (
        is_kind(estimator, "ColumnTransformer", "TableVectorizer", "LGBMModel")
        or (is_kind(estimator, "Encoder") and hasattr(estimator, "transform"))
        or getattr(estimator, "reads_categories", False)  # our own ensembles
        or bool(getattr(estimator, "enable_categorical", False))  # XGBoost
    )


def _fills_categories(step: Any) -> bool:
    return is_kind(step, "Imputer") and getattr(step, "strategy", "") in (
        "most_frequent",
        "constant",
    )


def weight_arguments(estimator: Any) -> list[str]:
    """The arguments of `fit` that take row weights; none if the model would not get them.

    In a pipeline they are the last step's, and those of steps that request them as metadata.
    """
    if not isinstance(estimator, Pipeline):
        return ["sample_weight"] if has_fit_parameter(estimator, "sample_weight") else []
    *earlier, (last_name, last) = estimator.steps
    arguments = [f"{last_name}__{inner}" for inner in weight_arguments(last)]
    # A resampler changes the rows, and their weights would no longer match.
    if not arguments or any(is_sampler(step) for _, step in earlier):
        return []
    return arguments + [
        f"{name}__sample_weight"
        for name, step in earlier
        if has_fit_parameter(step, "sample_weight")
        and get_routing_for_object(step).consumes("fit", ["sample_weight"])
    ]


def ignores_units(estimator: Any) -> bool:
    """Whether, but for rounding, a column's unit and origin cannot change the model."""
    if isinstance(estimator, Pipeline):
        first = estimator.steps[0][1]
        return type(first) is StandardScaler and first.with_mean and first.with_std
    if type(estimator) is LinearDiscriminantAnalysis:
        return estimator.solver == "svd"
    return _is_made_of_trees(estimator)


def takes_sparse(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse


def ignores_origin(estimator: Any) -> bool:
    """Whether, but for rounding, adding a number to a column cannot change the model.

    A user's estimator says so by an attribute of this name.
    """
    kind = type(estimator)
    if kind in (KNeighborsClassifier, KNeighborsRegressor):
        is_minkowski = estimator.metric == "minkowski" and estimator.p in (1, 2)
        is_plain = is_minkowski or estimator.metric in _METRICS_WITHOUT_ORIGIN
        return is_plain and not estimator.metric_params
    if kind is LogisticRegression:  # liblinear penalises the intercept
        return estimator.fit_intercept and estimator.solver != "liblinear"
    if kind in (SVC, SVR):
        return estimator.kernel == "linear"
    return getattr(estimator, "ignores_origin", False) is True or _is_made_of_trees(estimator)


def is_same_on_sparse(estimator: Any) -> bool:
    """Whether it is known to fit the same model to a sparse table as to the dense one."""
    if getattr(estimator, "solver", None) in ("sag", "saga"):  # they damp a sparse intercept
        return False
    counts_words = type(estimator) in (MultinomialNB, ComplementNB, BernoulliNB)
    return takes_sparse(estimator) and (counts_words or ignores_origin(estimator))


def ignores_target_unit(estimator: Any) -> bool:
    return _is_made_of_trees(estimator) and all(
        getattr(part, "loss", getattr(part, "criterion", "")) in _LOSSES_WITHOUT_UNIT
        and not getattr(part, "min_impurity_decrease", 0)
        and not getattr(part, "ccp_alpha", 0)
        for part in parts_of(estimator)
    )


def _is_made_of_trees(estimator: Any) -> bool:
    modules = [type(part).__module__ for part in parts_of(estimator)]
    return all(module.startswith(("sklearn.tree", "sklearn.ensemble")) for module in modules)
