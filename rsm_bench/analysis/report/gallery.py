"""Choose the report's figures, and render each to PNG and PDF."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rsm_bench.analysis import figures, lineup
from rsm_bench.analysis.figures import ranking, style
from rsm_bench.analysis.questions.explanations import TRAITS
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import BASELINE_PHRASES
from rsm_bench.analysis.shared_scores import SharedScores

_DPI = 170


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes
    inches: float

    @property
    def source(self) -> str:
        return f"data:image/png;base64,{b64encode(self.png).decode()}"


def render(
    name: str, caption: str, draw: Callable[..., object], size: tuple[float, float] = style.PANEL
) -> list[Picture]:
    """The picture that `draw(ax=...)` makes, or none if it has nothing to show."""
    with style.theme(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the tables spell such names
        figure = Figure(figsize=size, dpi=_DPI)
        FigureCanvasAgg(figure)
        try:
            draw(ax=figure.subplots())
        except style.NothingToDraw:
            return []
        figure.tight_layout(pad=0.6)
        figure.set_layout_engine(None)  # or each format would lay it out again
        png, pdf = BytesIO(), BytesIO()
        figure.savefig(png, format="png")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return [Picture(name, caption, png.getvalue(), pdf.getvalue(), size[0])]


def of_ranking(shared: SharedScores, suffix: str) -> list[Picture]:
    """The figures that go with a ranking."""
    bars = (
        " A bar joins neighbours that the test cannot tell apart." if shared.ranking.groups else ""
    )
    return [
        *render(
            f"critical-difference{suffix}",
            f"Critical-difference diagram; the best rank is on the left.{bars}",
            partial(figures.critical_difference_diagram, shared.board, shared),
            ranking.diagram_size(shared),
        ),
        *render(
            f"cost{suffix}",
            "The time to search, fit and predict. Work that methods share is charged to none.",
            partial(figures.cost, shared.board, shared),
            ranking.cost_size(shared),
        ),
    ]


def of_learner(board: Scoreboard, learner: str, suffix: str) -> list[Picture]:
    """Every figure that the sweep supports for RSM with this learner."""
    rsm, title = lineup.rsm_headline(board, learner), board.metric.title
    side = "Below" if board.metric.lower_is_better else "Above"
    plans: dict[str, tuple[str, Callable[..., object]]] = {
        "ratio": (f"Subspace size and {title}, with the baselines.", figures.ratio_curve),
        "size": (f"Ensemble size and {title}.", figures.size_curve),
        "heatmap": (f"Mean gain over {rsm.size}, L = {rsm.L}.", figures.ratio_size_heatmap),
    }
    if len(board.datasets) > 1:
        for method, phrase in BASELINE_PHRASES.items():
            caption = f"One point per dataset. {side} the line, RSM leads {phrase}."
            plans[f"versus-{method}"] = caption, partial(figures.against_baseline, baseline=method)
    for trait, phrase in TRAITS.items():
        caption = f"Each dataset's gain against {phrase}."
        plans[f"gain-{trait}"] = caption, partial(figures.gain_against, trait=trait)
    plans["kappa-error"] = "Kappa-error diagram. A line joins one dataset.", figures.kappa_error
    return [
        picture
        for name, (caption, draw) in plans.items()
        for picture in render(f"{name}-{suffix}", caption, partial(draw, board, learner=learner))
    ]
