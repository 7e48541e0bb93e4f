"""A rough time for a work unit. It orders the work and sets the pace of the progress bar."""

import math

from rsm_bench.data import Dataset, Split
from rsm_bench.ensemble.design import TUNING_GRID
from rsm_bench.ensemble.sampling import counts_of
from rsm_bench.learners.traits import final_step
from rsm_bench.sweep.scoring.fold import Procedure


def estimated_seconds(procedure: Procedure, dataset: Dataset, split: Split, size: int) -> float:
    n, n_test, n_classes = len(split.train), len(split.test), max(1, len(dataset.classes))
    if split.second:
        n_test += n if split.validation is None else len(split.validation)
    d: float = dataset.X.shape[1]
    passes, n_candidates = 1.0, len(procedure.choices) or 1
    if recipe := procedure.recipe:
        if not recipe.tunes_size:
            sizes = counts_of(recipe.sampling.max_features, int(d))
            d = sum(sizes) / len(sizes)
        if recipe.tunes_size or recipe.tunes_splits:
            n_candidates *= len(TUNING_GRID)
        if recipe.vote_weights or recipe.candidates > 1:
            passes += 2 * recipe.candidates
        n = max(2, min(counts_of(recipe.sampling.max_samples, n)))
    passes += 1.3 * n_candidates * (n_candidates > 1)
    learner = final_step(procedure.estimator)
    kind = type(learner).__name__
    if "Tree" in kind:
        is_forest = getattr(learner, "max_features", None) == "sqrt"
        tried = math.sqrt(d) if is_forest and not (recipe and recipe.tunes_splits) else d
        nanoseconds = n * math.log2(n) * (tried + 3) * (1 + min(n_classes, 40) / 20)
    elif kind.startswith(("KN", "LocalOutlier")):
        n_queries = n_test + 5 * n * (dataset.task == "detection")
        nanoseconds = n_queries * min(100 + 0.012 * n * (d + 4), 60 * d**1.5 + 60)
    elif kind in ("LinearDiscriminantAnalysis", "GaussianNB", "NaiveBayes", "Ridge"):
        nanoseconds = n_test * n_classes * (1 + 0.04 * d)
        nanoseconds += 0.0 if kind in ("GaussianNB", "NaiveBayes") else 0.05 * d * min(n, d) ** 2
        nanoseconds += 10 * n * d * bool(recipe and recipe.sampling.bootstrap)
    else:
        nanoseconds = 1e6 + (0.5 * n * n * (d + 20) if "SV" in kind else 30 * n * d * n_classes)
    slowdown = 15 if procedure.engine == "sklearn" else 1
    return 1e-3 + size * passes * slowdown * (nanoseconds + 2e4) * 1e-9
