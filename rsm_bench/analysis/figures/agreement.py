"""Our figures against the published ones."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from rsm_bench.analysis.figures import style


def published_against_ours(published: pd.DataFrame, ours: pd.DataFrame, ax: Axes) -> None:
    """Both tables have datasets as rows and methods as columns."""
    points = pd.DataFrame({"published": published.stack(), "ours": ours.stack()}).dropna()
    points = points.rename_axis(["dataset", "method"]).reset_index()
    sns.scatterplot(
        points, x="published", y="ours", hue="method", style="method", palette="colorblind", ax=ax
    )
    ax.axline((points["ours"].mean(),) * 2, slope=1, color=style.FAINT, linewidth=0.8, zorder=0)
    sns.move_legend(ax, "upper left", bbox_to_anchor=(1, 1), title=None)
    # Name the datasets that lie furthest from the line.
    gaps = (points["ours"] - points["published"]).abs()
    furthest = (
        points.loc[gaps.groupby(points["dataset"]).idxmax()].assign(gap=gaps).nlargest(3, "gap")
    )
    for point in furthest[
        furthest["gap"] > 0.04 * (ax.get_ylim()[1] - ax.get_ylim()[0])
    ].itertuples():
        ax.annotate(
            point.dataset,
            (point.published, point.ours),
            (5, -3),
            textcoords="offset points",
            fontsize=8,
        )
