"""Every study that was run into one results folder, made fit to be reported together."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rsm_bench.analysis.merging import Clash, clashes, model_keys
from rsm_bench.errors import UserError
from rsm_bench.results import (
    Results,
    earlier_studies,
    read_manifest,
    read_results,
    top_folder,
)


def read_history(folder: Path | str) -> tuple[list[Results], list[str]]:
    """The folder's studies, the latest first, and a sentence on each thing that was left out.

    Where two studies mean different things by one name, the later keeps the name.
    """
    folder = Path(folder)
    if (top := top_folder(folder)) != folder:
        raise UserError(f"{folder} is one study of {top}. Give that folder with studies=all.")
    latest = read_results(folder)
    kept, omissions = [latest], []
    for path in earlier_studies(folder, latest.manifest["id"]):
        try:
            earlier = read_results(path)
        except UserError as error:
            omissions.append(f"Left out: study {path.name}. {error}")
            continue
        for later in kept:
            while clash := next(clashes(later, earlier, with_failed=True), None):
                earlier = _without(earlier, clash)
                omissions.append(_omission(earlier, clash))
            earlier = _without_solved_problems(earlier, later)
        if len(earlier.scores):
            kept.append(earlier)
    return kept, omissions


def further_datasets(folder: Path | str) -> list[str]:
    """The datasets that the folder's earlier studies have, and its latest lacks."""
    latest, names = read_manifest(folder), set[str]()
    for path in earlier_studies(Path(folder), latest["id"]):
        try:
            names |= read_manifest(path)["datasets"].keys()
        except UserError:
            continue  # it has no bearing on a report of the latest
    return sorted(names - latest["datasets"].keys())


def _without(results: Results, clash: Clash) -> Results:
    """`results` less the smallest part that ends the clash."""
    scores, manifest = results.scores, results.manifest
    if clash.subject == "dataset":
        return _without_datasets(results, [clash.name])
    if clash.subject == "metric":
        # Where it was the headline, it also made the choices, so those datasets go with it.
        led = [
            name for name, facts in manifest["datasets"].items() if facts["metric"] == clash.name
        ]
        metrics = {name: facts for name, facts in manifest["metrics"].items() if name != clash.name}
        scores = scores.assign(**{clash.name: np.nan})
        manifest = manifest | {"metrics": metrics}
        return _without_datasets(Results(scores, manifest, results.config), led)
    clashing = (scores["task"] == clash.task) & (model_keys(scores) == clash.name)
    if clash.subject == "search":
        clashing &= scores["search_seconds"] > 0
    return replace(results, scores=scores[~clashing])


def _without_datasets(results: Results, names: list[str]) -> Results:
    described = results.manifest["datasets"]
    datasets = {name: facts for name, facts in described.items() if name not in names}
    scores = results.scores[~results.scores["dataset"].isin(names)]
    return Results(scores, results.manifest | {"datasets": datasets}, results.config)


def _without_solved_problems(earlier: Results, later: Results) -> Results:
    """Data that failed to load once, and loaded later, is not missing."""
    datasets = later.manifest["datasets"]
    loaded = [*datasets, *(facts["source"] for facts in datasets.values())]
    problems = [
        problem
        for problem in earlier.manifest["problems"]
        if problem["source"] not in loaded and Path(problem["source"]).name not in loaded
    ]
    return replace(earlier, manifest=earlier.manifest | {"problems": problems})


def _omission(earlier: Results, clash: Clash) -> str:
    part = {
        "dataset": f"the dataset {clash.name}",
        "metric": f"the metric {clash.name}, and any dataset that it led",
        "model": f"the model {clash.name}",
        "search": f"the tuned configurations of {clash.name}",
    }[clash.subject]
    study = f"{earlier.manifest['id']} ({earlier.manifest['created']})"
    return f"Left out of study {study}: {part}. A later study has different {clash.what}."
