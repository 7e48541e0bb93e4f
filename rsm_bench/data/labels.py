"""What the label column means: classes, a quantity, or a mark on outliers."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rsm_bench.data.columns import FEW_VALUES, Values, as_categories, look_alikes
from rsm_bench.data.dataset import Task, abridged
from rsm_bench.data.limits import MAX_CLASSES
from rsm_bench.data.settings import Options
from rsm_bench.errors import UserError, unknown

DETECTION_CLASSES = ("normal", "outlier")
ROWS_PER_CLASS = 5


class Labels(NamedTuple):
    y: np.ndarray
    classes: tuple[str, ...]
    task: Task
    notes: tuple[str, ...] = ()


def interpret(
    values: Values, name: str, options: Options, declared: Task | None, declares_types: bool = False
) -> Labels:
    """The labels of a column without missing values. `declared` is the source's own task.

    If the source `declares_types`, numbers that are not evidently classes are a quantity.
    """
    notes: tuple[str, ...] = ()
    task: str | None = declared if options.task == "auto" else options.task
    if task is None and isinstance(values, np.ndarray):
        task, other = _evident_task(values, name, declares_types)
        notes = (f"numeric target read as {task} (otherwise set task={other})",) if other else ()
    if task == "regression":
        return Labels(_quantity(values, name), (), "regression", notes)
    labels = _classes(as_categories(values), name, notes)
    classes = len(labels.classes)
    if task is None and options.target is None and classes > max(FEW_VALUES, len(values) / 3):
        raise UserError(
            f"The last column, {name!r}, has {classes:,} classes in {len(values):,} rows, so it "
            "may not be the label. Name the label column with target=."
        )
    return _outliers(labels, options.normal_class) if task == "outliers" else labels


def class_codes(classes: tuple[str, ...], wanted: list[str]) -> list[int]:
    codes = []
    for name in wanted:
        # The command line turns `true` into `True`, so letter case yields where it can.
        alike = [each for each in classes if each.casefold() == name.casefold()]
        if name not in classes and len(alike) != 1:
            raise unknown("class", name, classes)
        codes.append(classes.index(name if name in classes else alike[0]))
    return list(dict.fromkeys(codes))


def _evident_task(numbers: np.ndarray, name: str, declares_types: bool) -> tuple[Task, Task | None]:
    """The task, and the other one if a user might have meant that."""
    distinct = np.unique(numbers)
    if len(distinct) <= 2:
        return "classification", None
    whole = bool((distinct == distinct.round()).all())
    few = len(distinct) <= min(FEW_VALUES, len(numbers) / ROWS_PER_CLASS)
    if whole and few and np.ptp(distinct) <= FEW_VALUES:
        return "classification", "regression"
    if declares_types or (not whole and not few):
        return "regression", "classification"
    raise UserError(
        f"The target {name!r} holds {len(distinct)} different numbers from {distinct[0]:g} to "
        f"{distinct[-1]:g}, which could be classes or a quantity. Set task=classification or "
        "task=regression, or choose another column with target=."
    )


def _quantity(values: Values, name: str) -> np.ndarray:
    if isinstance(values, pd.Categorical):
        numbers = pd.to_numeric(values.categories, errors="coerce").to_numpy(dtype=float)
        if not np.isfinite(numbers).all():
            raise UserError(
                f"Regression needs numbers, but the target {name!r} holds "
                f"{values.categories[~np.isfinite(numbers)][0]!r}. Set task=classification, "
                "name it as missing=, or choose another column with target=."
            )
        values = numbers[values.codes]
    if np.ptp(values) == 0:
        raise UserError(f"The target {name!r} is constant. Choose another column with target=.")
    return values


def _classes(values: pd.Categorical, name: str, notes: tuple[str, ...]) -> Labels:
    classes = tuple(values.categories)
    if len(classes) < 2:
        raise UserError(
            f"The target {name!r} holds one class only ({classes[0]!r}), and two are needed. "
            "Choose another column with target=."
        )
    if len(classes) > MAX_CLASSES or len(classes) > max(2, 0.9 * len(values)):
        raise UserError(
            f"The target {name!r} has {len(classes):,} classes in {len(values):,} rows "
            f"({abridged(classes, 3)}). Classes must recur, and at most {MAX_CLASSES:,} are "
            "allowed. Choose another column with target=, or set task=regression."
        )
    if pair := look_alikes(values):
        notes = (*notes, f"{pair[0]!r} and {pair[1]!r} are different classes")
    return Labels(values.codes.astype(np.int64), classes, "classification", notes)


def _outliers(labels: Labels, normal_classes: list[str]) -> Labels:
    counts = np.bincount(labels.y)
    if normal_classes:
        normal = class_codes(labels.classes, normal_classes)
    elif labels.classes == ("0", "1") and counts[0] >= counts[1]:
        normal = [0]
    elif labels.classes != ("0", "1") and len(counts) == 2 and counts[0] != counts[1]:
        normal = [int(counts.argmax())]
    else:
        raise UserError(
            f"It is not evident which of the classes {abridged(labels.classes)} are outliers. "
            "Name the others with normal_class=."
        )
    outliers = [name for code, name in enumerate(labels.classes) if code not in normal]
    if not outliers:
        raise UserError("normal_class names every class, so no row is an outlier. Leave one out.")
    y = np.isin(labels.y, normal, invert=True).astype(np.int64)
    return Labels(y, DETECTION_CLASSES, "detection", (f"outliers are class {abridged(outliers)}",))
