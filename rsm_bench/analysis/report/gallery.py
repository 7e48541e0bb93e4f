"""Choose the report's figures, and render each to PNG and PDF."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import chain, islice

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rsm_bench.analysis import figures, lineup
from rsm_bench.analysis.figures import ranking, style
from rsm_bench.analysis.questions.explanations import TRAITS
from rsm_bench.analysis.scoreboard import Scoreboard
from rsm_bench.analysis.settings import BASELINE_PHRASES
from rsm_bench.analysis.shared_scores import SharedScores
from rsm_bench.processes import map_in_forks

_DPI = 170


@dataclass(frozen=True)
class Sketch:
    """A figure that is yet to be drawn, by `draw(ax=...)`."""

    name: str
    caption: str
    draw: Callable[..., object]
    size: tuple[float, float] = style.PANEL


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

    @property
    def files(self) -> dict[str, bytes]:
        return {f"figures/{self.name}.png": self.png, f"figures/{self.name}.pdf": self.pdf}


def render(groups: list[list[Sketch]], n_processes: int = 1) -> list[list[Picture]]:
    """The pictures of each group, without those that have nothing to show."""
    pictures = iter(map_in_forks(_picture, list(chain(*groups)), n_processes))
    return [[picture for picture in islice(pictures, len(group)) if picture] for group in groups]


def _picture(sketch: Sketch) -> Picture | None:
    with style.theme(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the tables spell such names
        figure = Figure(figsize=sketch.size, dpi=_DPI)
        FigureCanvasAgg(figure)
        try:
            sketch.draw(ax=figure.subplots())
        except style.NothingToDraw:
            return None
        figure.tight_layout(pad=0.6)
        figure.set_layout_engine(None)  # or each format would lay it out again
        png, pdf = BytesIO(), BytesIO()
        figure.savefig(png, format="png")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(sketch.name, sketch.caption, png.getvalue(), pdf.getvalue(), sketch.size[0])


def of_ranking(shared: SharedScores, suffix: str) -> list[Sketch]:
    """The figures that go with a ranking."""
    bars = (
        " A bar joins neighbours that the test cannot tell apart." if shared.ranking.groups else ""
    )
    return [
        Sketch(
            f"critical-difference{suffix}",
            f"Critical-difference diagram; the best rank is on the left.{bars}",
            partial(figures.critical_difference_diagram, shared.board, shared),
            ranking.diagram_size(shared),
        ),
        Sketch(
            f"cost{suffix}",
            "The time to search, fit and predict. Work that methods share is charged to none.",
            partial(figures.cost, shared.board, shared),
            ranking.cost_size(shared),
        ),
    ]


def of_learner(board: Scoreboard, learner: str, suffix: str) -> list[Sketch]:
    """Every figure of RSM with this learner, whether or not the sweep supports it."""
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
        Sketch(f"{name}-{suffix}", caption, partial(draw, board, learner=learner))
        for name, (caption, draw) in plans.items()
    ]
