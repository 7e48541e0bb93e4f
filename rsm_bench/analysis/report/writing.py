"""Write the report: one HTML page, and each figure and table as files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rsm_bench.analysis import lineup, tables
from rsm_bench.analysis.field import fields_of
from rsm_bench.analysis.questions.findings import counted, sample_size
from rsm_bench.analysis.questions.verdicts import verdicts_of
from rsm_bench.analysis.report.export import slug, to_csv, to_latex
from rsm_bench.analysis.report.page import render_page
from rsm_bench.analysis.report.summary import headline_descriptions, ranking_notes, scoring_notes
from rsm_bench.analysis.scoreboard import Scoreboard, scoreboards
from rsm_bench.analysis.study import Study
from rsm_bench.errors import UserError
from rsm_bench.inventory import write_files
from rsm_bench.results import CONFIGURATION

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

    def pictures(self, pictures: list["Picture"]) -> list["Picture"]:
        for picture in pictures:
            self.contents[f"figures/{picture.name}.png"] = picture.png
            self.contents[f"figures/{picture.name}.pdf"] = picture.pdf
        return pictures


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
) -> Path:
    """Write `report.html`, `figures/` and `tables/` into `out`, and return the page's path.

    The options are those of `Scoreboard`. A task that lacks `metric` is shown on its own.
    """
    boards = scoreboards(
        study, metric, posthoc=posthoc, alpha=alpha, rope=rope, ensemble_size=ensemble_size
    )
    files, causes = _Files(), tables.causes(study)
    page = render_page(
        "report.html",
        title=study.name,
        study=study,
        extent=_extent(study),
        sections=[_section(board, files, len(study.tasks) > 1) for board in boards],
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


def _extent(study: Study) -> list[str]:
    return [
        sample_size(len(study.datasets), study.datasets["family"].nunique()),
        counted(len(study.scores[CONFIGURATION].drop_duplicates()), "configuration"),
        counted(int((study.scores["status"] == "ok").sum()), "fold score"),
    ]


def _section(board: Scoreboard, files: _Files, among_tasks: bool) -> dict[str, Any]:
    from rsm_bench.analysis.report import gallery  # matplotlib and seaborn are slow to import

    tag = f"-{board.task}" if among_tasks else ""
    answered, fields, learners = (
        verdicts_of(board).answers,
        fields_of(board),
        lineup.learners(board),
    )
    rankings = [
        {
            "notes": ranking_notes(field),
            "main": files.sheet(f"ranking{tag}{scope}", tables.ranking(board, field)),
            "pairs": files.sheet(f"pairwise{tag}{scope}", tables.pairwise(board, field)),
            "pictures": files.pictures(gallery.of_field(field, tag + scope)),
        }
        for field, scope in zip(fields, ["", "-wide"], strict=False)
    ]
    galleries = {
        learner: files.pictures(gallery.of_learner(board, learner, stem + tag))
        for learner, stem in _file_stems(learners[:_LEARNERS_DRAWN]).items()
    }
    return {
        "board": board,
        "answers": answered,
        "headlines": headline_descriptions(board),
        "scoring": scoring_notes(fields[-1]),
        "rankings": rankings,
        "galleries": {learner: pictures for learner, pictures in galleries.items() if pictures},
        "undrawn": learners[_LEARNERS_DRAWN:],
        "findings": files.sheet(f"findings{tag}", tables.findings(board, answered)),
        "per_dataset": files.sheet(f"per-dataset{tag}", tables.per_dataset(board)),
        "per_metric": files.sheet(f"per-metric{tag}", tables.per_metric(board, fields[-1])),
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
