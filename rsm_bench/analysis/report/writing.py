"""Write the report: one HTML page, and each figure and table as files."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from joblib import cpu_count, effective_n_jobs

from rsm_bench.analysis import lineup, tables
from rsm_bench.analysis.questions.verdicts import verdicts_of
from rsm_bench.analysis.report.export import slug, to_csv, to_latex
from rsm_bench.analysis.report.page import render_page
from rsm_bench.analysis.report.summary import (
    extent,
    headline_descriptions,
    ranking_notes,
    scoring_notes,
)
from rsm_bench.analysis.scoreboard import Scoreboard, scoreboards
from rsm_bench.analysis.shared_scores import scores_to_rank
from rsm_bench.analysis.study import Study
from rsm_bench.errors import UserError
from rsm_bench.inventory import write_files

if TYPE_CHECKING:
    from rsm_bench.analysis.report.gallery import Picture

_LEARNERS_DRAWN = 8


@dataclass(frozen=True)
class Sheet:
    """A table, and the stem of its files."""

    name: str
    table: pd.DataFrame


class _Files:
    """What goes beside the page. Each table and figure passes through on its way to it."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes | str] = {}

    def sheet(self, name: str, table: pd.DataFrame) -> Sheet | None:
        if table.empty:
            return None
        self.contents[f"tables/{name}.csv"] = to_csv(table)
        self.contents[f"tables/{name}.tex"] = to_latex(table)
        return Sheet(name, table.dropna(axis=1, how="all"))

    def pictures(self, drawn: list[list["Picture"]]) -> list[list["Picture"]]:
        for picture in chain(*drawn):
            self.contents |= picture.files
        return drawn


def _is_of_a_report(name: str) -> bool:
    return name.startswith(("figures/", "tables/")) and not name.startswith("figures/reproduction-")


def write_report(
    study: Study,
    out: Path | str,
    metric: str | None = None,
    *,
    posthoc: str = "wilcoxon",
    alpha: float = 0.05,
    rope: float = 1.0,
    ensemble_size: int | None = None,
    n_jobs: int = 1,
) -> Path:
    """Write `report.html`, `figures/` and `tables/`.

    The files of an earlier report are replaced, and all others are left alone.

    Parameters
    ----------
    study : Study
        The results, from `load` or `merge`.
    out : str or Path
        The folder to write into. It is made if need be.
    metric : str, default=None
        A stored metric, or "auto". By default, the one that the sweep was run with. A task that
        lacks it uses its own.
    posthoc : {"wilcoxon", "nemenyi"}, default="wilcoxon"
        The test that separates the pairs of a ranking. Wilcoxon's has Holm's correction.
    alpha : float, default=0.05
        The level of the tests. Intervals cover 1 - alpha.
    rope : float, default=1.0
        The region of practical equivalence, in points to either side of zero.
    ensemble_size : int, default=None
        The L of the headlines. By default the study's `headline_L`, or else the largest that the
        methods share.
    n_jobs : int, default=1
        How many processes draw the figures, on Linux. -1 means one for each core.

    Returns
    -------
    Path
        The page.

    Raises
    ------
    UserError
        If an option is invalid, or the report would replace a file that rsm-bench did not write.
    """
    boards = scoreboards(
        study, metric, posthoc=posthoc, alpha=alpha, rope=rope, ensemble_size=ensemble_size
    )
    files, causes = _Files(), tables.causes(study)
    n_processes = min(effective_n_jobs(n_jobs), cpu_count())
    page = render_page(
        "report.html",
        title=study.name,
        study=study,
        extent=extent(study),
        sections=[_section(board, files, len(study.tasks) > 1, n_processes) for board in boards],
        unscored=[task for task in study.tasks if all(board.task != task for board in boards)],
        datasets=files.sheet("datasets", tables.datasets(study)),
        unfinished=files.sheet("unfinished", tables.unfinished(study)),
        causes=files.sheet("causes", causes),
        statuses=causes.groupby("status")["cells"].sum().to_dict(),
        unloaded=files.sheet("unloaded", tables.unloaded(study)),
    )
    path = Path(out) / "report.html"
    try:
        write_files(path.parent, files.contents | {path.name: page}, is_outdated=_is_of_a_report)
    except OSError as error:
        raise UserError(f"Cannot write the report ({error}). Choose another folder.") from error
    return path


def _section(
    board: Scoreboard, files: _Files, among_tasks: bool, n_processes: int
) -> dict[str, Any]:
    from rsm_bench.analysis.report import gallery  # matplotlib and seaborn are slow to import

    tag = f"-{board.task}" if among_tasks else ""
    answered, ranked, learners = (
        verdicts_of(board).answers,
        scores_to_rank(board),
        lineup.learners(board),
    )
    scopes = list(zip(ranked, [tag, f"{tag}-wide"], strict=False))
    stems = _file_stems(learners[:_LEARNERS_DRAWN])
    sketches = [
        *(gallery.of_ranking(shared, suffix) for shared, suffix in scopes),
        *(gallery.of_learner(board, learner, stem + tag) for learner, stem in stems.items()),
    ]
    drawn = files.pictures(gallery.render(sketches, n_processes))  # at once, to share out the work
    rankings = [
        {
            "notes": ranking_notes(shared),
            "main": files.sheet(f"ranking{suffix}", tables.ranking(board, shared)),
            "pairs": files.sheet(f"pairwise{suffix}", tables.pairwise(board, shared)),
            "pictures": pictures,
        }
        for (shared, suffix), pictures in zip(scopes, drawn, strict=False)
    ]
    galleries = zip(stems, drawn[len(scopes) :], strict=True)
    return {
        "board": board,
        "answers": answered,
        "headlines": headline_descriptions(board),
        "scoring": scoring_notes(ranked[-1]),
        "rankings": rankings,
        "galleries": {learner: pictures for learner, pictures in galleries if pictures},
        "undrawn": learners[_LEARNERS_DRAWN:],
        "findings": files.sheet(f"findings{tag}", tables.findings(board, answered)),
        "per_dataset": files.sheet(f"per-dataset{tag}", tables.per_dataset(board)),
        "per_metric": files.sheet(f"per-metric{tag}", tables.per_metric(board, ranked[-1])),
        "per_ratio": files.sheet(f"per-ratio{tag}", tables.per_ratio(board)),
        "within": files.sheet(f"within-datasets{tag}", tables.within_datasets(board)),
        "configurations": files.sheet(f"configurations{tag}", tables.configurations(board)),
    }


def _file_stems(names: list[str]) -> dict[str, str]:
    """Slugs, numbered where two names would share one."""
    slugs = [slug(name) for name in names]
    return {
        name: stem if slugs.count(stem) == 1 else f"{stem}_{number}"
        for number, (name, stem) in enumerate(zip(names, slugs, strict=True), start=1)
    }
