"""The score along the two axes of the grid: the subspace size d/D and the ensemble size L."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from rsm_bench.analysis import lineup
from rsm_bench.analysis.figures import style
from rsm_bench.analysis.figures.style import NothingToDraw
from rsm_bench.analysis.questions.findings import counted
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import Setting, method_name
from rsm_bench.analysis.shared_scores import shared_scores
from rsm_bench.analysis.statistics.paired import MIN_DATASETS, bootstrap_interval
from rsm_bench.sizes import HALF, TUNED, Replace
from rsm_bench.sizes import label as size_label

_DRAWS: dict[Replace, tuple[str, str, str]] = {
    False: ("RSM", "-", "o"),
    True: ("RSM, replacing", "--", "s"),
    "matched": ("RSM, matched", ":", "^"),
}
_DASHES = {"single": ":", "bagging": "--"}


class _Plot:
    """Lines through settings, all on the same datasets."""

    def __init__(self, board: Scoreboard, settings: list[Setting]) -> None:
        named = {repr(setting): setting for setting in lineup.well_covered(board, settings)}
        self.board, self.points = board, shared_scores(board, named).points
        units = board.by_family(self.points)
        self.means = units.mean()
        # How hard a dataset is shifts all lines alike, so the bands leave that out.
        levels = units.median(axis=1)
        self.centred = units.sub(levels - levels.mean(), axis=0)

    def kept(self, settings: list[Setting]) -> list[Setting]:
        return [setting for setting in settings if repr(setting) in self.points]

    def level(self, setting: Setting) -> float:
        return float(self.board.metric.from_points(self.means[repr(setting)]))

    def line(self, ax: Axes, x: list[float], settings: list[Setting], **look: str) -> None:
        if not settings:
            return
        colour = style.colour(self.board, settings[0].method)
        y = [self.level(setting) for setting in settings]
        sns.lineplot(
            x=x, y=y, estimator=None, color=colour, markersize=5, legend=False, ax=ax, **look
        )
        if len(self.centred) >= MIN_DATASETS and look.get("linestyle", "-") == "-":
            bands = [
                bootstrap_interval(self.centred[repr(setting)], self.board.alpha)
                for setting in settings
            ]
            low, high = self.board.metric.from_points(np.transpose(bands))
            ax.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)

    def reference(self, ax: Axes, setting: Setting, label: str) -> None:
        if self.kept([setting]):
            dashes = _DASHES.get(setting.method, "-.")
            colour = style.colour(self.board, setting.method)
            ax.axhline(self.level(setting), color=colour, linestyle=dashes, label=label)

    def title(self, ax: Axes, rsm: Setting, held: str) -> None:
        size = counted(len(self.points), "dataset")
        ax.set_title(
            f"{style.plain(rsm.learner, 36 - len(held[:18]))}, {style.plain(held, 18)}, {size}"
        )


def ratio_curve(board: Scoreboard, learner: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the score against d/D for each way of drawing, with the baselines as levels.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    learner : str, default=None
        RSM's learner, as the scores name it. By default, the first.
    ax : Axes, default=None
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    UserError
        If the study lacks two fixed subspace sizes.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from rsm_bench.analysis import Scoreboard, figures, load
    >>> board = Scoreboard(load("results/default"))
    >>> figures.ratio_curve(board, "tree", ax=Figure().subplots()).get_ylabel()
    'mean accuracy'
    """
    rsm = lineup.rsm_headline(board, learner)
    curves = {mode: lineup.along_ratio(board, rsm._replace(replace=mode)) for mode in _DRAWS}
    if max(map(len, curves.values())) < 2:
        raise NothingToDraw("A curve needs two fixed subspace sizes: sweep ratio or d.")
    levels = {method_name(method): pair[1] for method, pair in lineup.baselines(board, rsm).items()}
    if pair := lineup.at_equal_size(board, rsm._replace(ratio=TUNED), rsm):
        levels["RSM, tuned d"] = pair[0]
    on_curves = [setting for curve in curves.values() for setting in curve]
    plot = _Plot(board, [*on_curves, *levels.values()])
    ax = style.axes(ax)
    for mode, (label, dashes, marker) in _DRAWS.items():
        curve = plot.kept(curves[mode])
        x = [board.share(setting) for setting in curve]
        plot.line(ax, x, curve, label=label, linestyle=dashes, marker=marker)
    for label, setting in levels.items():
        elsewhere = setting.L not in (1, rsm.L)
        plot.reference(ax, setting, label + (f", L = {setting.L}" if elsewhere else ""))
    ax.axvline(0.5, color=style.FAINT, linewidth=0.8, zorder=1)
    ax.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "D/2", "0.75", "1"])
    ax.set(xlabel="share of the features, d/D", ylabel=board.metric.pooled_title)
    ax.margins(y=0.08)
    plot.title(ax, rsm, f"L = {rsm.L}")
    style.legend_below(ax)
    return ax


def size_curve(board: Scoreboard, learner: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the score of RSM and of the baselines against the ensemble size.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    learner : str, default=None
        RSM's learner, as the scores name it. By default, the first.
    ax : Axes, default=None
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    UserError
        If the study lacks two ensemble sizes.
    """
    rsm = lineup.rsm_headline(board, learner)
    headlines = [rsm, *(pair[1] for pair in lineup.baselines(board, rsm).values())]
    curves = [list(lineup.along_ensemble_size(board, setting).values()) for setting in headlines]
    if len(curves[0]) < 2:
        raise NothingToDraw("A curve needs two ensemble sizes: sweep L.")
    plot = _Plot(board, [setting for curve in curves for setting in curve])
    ax = style.axes(ax)
    for headline, curve, marker in zip(
        headlines, map(plot.kept, curves), style.MARKERS, strict=False
    ):
        label = method_name(headline.method)
        if [setting.L for setting in curve] == [1]:
            plot.reference(ax, headline, label)
        else:
            plot.line(ax, [setting.L for setting in curve], curve, label=label, marker=marker)
    ax.set(xscale="log", xlabel="ensemble size L", ylabel=board.metric.pooled_title)
    ensembles = [setting for curve in curves for setting in curve if setting.method != "single"]
    ticks = _spaced(sorted({setting.L for setting in ensembles}))
    ax.set_xticks(ticks, map(str, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    plot.title(ax, rsm, rsm.size)
    style.legend_below(ax, 2)
    return ax


def _spaced(sizes: list[int]) -> list[int]:
    """Those sizes whose labels do not collide on a logarithmic axis."""
    step, kept = (sizes[-1] / sizes[0]) ** (1 / 10), [sizes[-1]]
    for size in reversed(sizes):
        if size * step <= kept[-1]:
            kept.append(size)
    return kept


def ratio_size_heatmap(
    board: Scoreboard, learner: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the gain over RSM's headline at every d/D and L. Holes in the grid stay blank.

    Parameters
    ----------
    board : Scoreboard
        The task and metric, with the options of the tests.
    learner : str, default=None
        RSM's learner, as the scores name it. By default, the first.
    ax : Axes, default=None
        Where to draw. By default, in a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Raises
    ------
    UserError
        If the study lacks two subspace sizes and two ensemble sizes.
    """
    rsm = lineup.rsm_headline(board, learner)
    plot = _Plot(board, board.variants(rsm, "ratio", "L"))
    grid = sorted(
        plot.kept(board.variants(rsm, "ratio", "L")),
        key=lambda setting: (not setting.has_fixed_size, board.share(setting)),
    )
    ratios = list(dict.fromkeys(setting.ratio for setting in grid))
    sizes = sorted({setting.L for setting in grid})
    if min(len(ratios), len(sizes)) < 2 or rsm not in grid:
        raise NothingToDraw("A heat map needs two ratios and two ensemble sizes: sweep both.")
    gains = pd.DataFrame(
        np.nan, index=[size_label(ratio) for ratio in reversed(ratios)], columns=sizes
    )
    for setting in grid:
        gain = plot.means[repr(setting)] - plot.means[repr(rsm)]
        gains.loc[size_label(setting.ratio), setting.L] = gain
    gains = gains.rename(index={size_label(HALF): "D/2"})
    gains.index = [style.plain(label, 12) for label in gains.index]
    # Tiny ensembles lose so much that they would wash out the rest of the scale.
    reach = max(board.rope, float(np.nanquantile(gains.abs(), 0.75)))
    readable = len(sizes) <= 9 and len(ratios) <= 14
    ax = style.axes(ax)
    sns.heatmap(
        gains,
        cmap="PuOr",
        vmin=-1.5 * reach,
        vmax=1.5 * reach,
        annot=readable,
        fmt="z.1f",
        annot_kws={"size": 8, "in_layout": False},
        cbar=not readable,
        linewidths=0.5,
        ax=ax,
    )
    ax.grid(False)
    ax.tick_params(rotation=0)
    ax.set(xlabel="ensemble size L", ylabel="share of the features, d/D")
    plot.title(ax, rsm, f"gain in {board.metric.unit}")
    return ax
