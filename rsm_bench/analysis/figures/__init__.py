"""The report's figures. Each takes a `Scoreboard`, draws on `ax` (or new axes) and returns it."""

from rsm_bench.analysis.figures.curves import ratio_curve, ratio_size_heatmap, size_curve
from rsm_bench.analysis.figures.ranking import cost, critical_difference_diagram
from rsm_bench.analysis.figures.scatter import against_baseline, gain_against, kappa_error

__all__ = [
    "against_baseline",
    "cost",
    "critical_difference_diagram",
    "gain_against",
    "kappa_error",
    "ratio_curve",
    "ratio_size_heatmap",
    "size_curve",
]
