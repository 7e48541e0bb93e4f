import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from rsm_bench import analysis
from rsm_bench.analysis.field import field_of
from rsm_bench.analysis.report.summary import scoring_notes, summary_of
from rsm_bench.analysis.reproduction.checks import write_reproduction
from rsm_bench.analysis.scoreboard import scoreboards
from rsm_bench.commands.arguments import split
from rsm_bench.errors import UserError
from rsm_bench.results import Results, read_results
from rsm_bench.sweep.tracking.client import download_results, tracking_uri
from rsm_bench.terminal import say, show_table

_RUN = "runs:/"


def main(options: Namespace) -> int:
    keys = ["out", "metric", "posthoc", "alpha", "rope", "L", "tracking.uri"]
    places, settings = split(options.words, keys)
    if not places:
        raise UserError("Give a results folder, such as results/runs/default, or runs:/ID.")
    uri = settings.pop("tracking.uri", None)
    if uri and not any(place.startswith(_RUN) for place in places):
        raise UserError("tracking.uri would be ignored: no runs:/ID is given. Leave it out.")
    parts = [_read(place, uri) for place in places]
    is_one_folder = len(places) == 1 and not places[0].startswith(_RUN)
    out = Path(str(settings.pop("out", places[0] if is_one_folder else "results/runs/report")))
    study = analysis.merge(parts)
    settings["ensemble_size"] = settings.pop("L", None)
    page = analysis.write_report(study, out, **settings)
    if len(parts) == 1:
        write_reproduction(parts[0], out)
    show_summary(study, **settings)
    say(f"Report: {page}")
    return 0


def _read(place: str, uri: str | None) -> Results:
    if not place.startswith(_RUN):
        return read_results(place)
    with tempfile.TemporaryDirectory() as folder:
        download_results(place.removeprefix(_RUN), tracking_uri(uri, None), Path(folder))
        return read_results(folder)


def show_summary(study: analysis.Study, metric: str | None = None, **options: Any) -> None:
    fields = [field_of(board) for board in scoreboards(study, metric, **options)]
    if fields:
        show_table(summary_of(study, fields))
    for field in fields:
        for note in scoring_notes(field):
            say(note)
