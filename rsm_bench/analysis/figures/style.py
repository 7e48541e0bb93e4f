"""One look for every figure, and one colour for each method."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation

from rsm_bench.analysis.figures import font
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.errors import UserError

PANEL = (4.4, 3.5)
INK, FAINT = "#222222", "#888888"
MARKERS = "osD^vPX<>ph*"

# Okabe and Ito's palette for the methods of every study, Paul Tol's muted one for the rest.
_COLOURS = {
    "rsm": "#0072B2",
    "bagging": "#E69F00",
    "forest": "#009E73",
    "isolation_forest": "#009E73",
    "single": "#555555",
    "patches": "#56B4E9",
    "extra_trees": "#CC79A7",
    "boosting": "#D55E00",
    "weighted_votes": "#332288",
    "weighted_features": "#999933",
    "attribute_bagging": "#882255",
    "rase": "#AA4499",
}
_SPARE = ["#CC6677", "#117733", "#000000", "#44AA99", "#661100", "#6699CC", "#DDCC77"]
_THEME = {
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


class NothingToDraw(UserError):
    """The sweep lacks what a figure shows. The report leaves such a figure out."""


@contextmanager
def theme() -> Iterator[None]:
    """The report's style, whatever the user's matplotlibrc says."""
    layers = [dict(sns.axes_style("whitegrid")), _THEME, {"font.family": font.families()}]
    with mpl.style.context(["default", *layers]):
        yield


def axes(ax: Axes | None, size: tuple[float, float] = PANEL) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1]


def colour(board: Scoreboard, method: str) -> str:
    if method in _COLOURS:
        return _COLOURS[method]
    others = sorted(set(board.study.scores["method"].unique()) - set(_COLOURS))
    return dict(zip(others, cycle(_SPARE)))[method]


def plain(text: str, limit: int) -> str:
    """A user's text, cut in the middle to fit, and never read as mathtext."""
    text = " ".join(text.split())
    if len(text) > limit:
        text = f"{text[: limit // 2]}…{text[-(limit - 1 - limit // 2) :]}"
    return text.replace("$", r"\$")


def legend_below(ax: Axes, columns: int = 3) -> None:
    """Below the axis label, where it can cover no data."""
    below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
    ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.47, 0),
        bbox_transform=below,
        ncols=columns,
        columnspacing=1,
        handletextpad=0.4,
    )


def log_ticks(axis: Axis) -> None:
    """A few plain numbers on a logarithmic axis, however short or long it is."""
    low, high = sorted(axis.get_view_interval())
    decades = np.log10(high / low)
    steps = (1.0,) if decades > 2 else (1.0, 2.0, 5.0)
    axis.set_major_locator(LogLocator(subs=steps, numticks=8) if decades > 0.8 else MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
