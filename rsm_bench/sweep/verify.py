"""Recompute stored scores from the saved config, and report every difference."""

import random
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from rsm_bench.errors import UserError
from rsm_bench.results import CELL, TIMES, Results, measures_of, read_results
from rsm_bench.sweep.config.schema import Config, validated
from rsm_bench.sweep.driver import prepare
from rsm_bench.sweep.execution.executors import execute
from rsm_bench.sweep.planning.plan import DatasetPlan, Unit
from rsm_bench.sweep.storage.fingerprint import code_version, versions
from rsm_bench.sweep.storage.folder import locations
from rsm_bench.terminal import progress, say, show_table


def verify(folder: Path, sample: int | None, settings: dict[str, Any]) -> bool:
    """Recompute `sample` units, or all. `settings` say where the data is and how to run."""
    results = read_results(folder)
    known = locations(folder)
    for key in known.keys() & settings.keys():
        given = settings.pop(key)
        known[key] = [*(given if isinstance(given, list) else [given]), *known[key]]
    saved = yaml.safe_load(results.config)
    if "metric" not in saved:  # format 1 always chose by accuracy, and took all rows as independent
        saved |= {"metric": "accuracy", "cv": saved["cv"] | {"groups": False}}
    config = validated(Config, saved | known | settings)
    config.openml.offline = True  # what is at hand; `fetch` gets more
    sweep = prepare(config, optional_data=True)
    stored = results.manifest["datasets"]
    plans = [plan for plan in sweep.plans if plan.dataset.name in stored]
    if absent := sorted(stored.keys() - {plan.dataset.name for plan in plans}):
        say(f"Not checked, for want of data (give data_dir=FOLDER): {', '.join(absent)}", "yellow")
    changed = [plan for plan in plans if not _same_data(plan, stored[plan.dataset.name])]
    for plan in changed:
        say(f"{plan.dataset.name}: the data or the folds differ from those scored.", "red")
    plans = [plan for plan in plans if plan not in changed]

    units = _choose(plans, results.scores, sample)
    if not units and not changed:
        raise UserError(f"{folder} holds no finished scores on the data at hand.")
    with (
        progress(len(units), sum(unit.cost for unit in units)) as advance,
        closing(execute(units, config, say)) as landings,
    ):
        for landing in landings:
            advance(landing and landing[0].cost)
            if landing:
                landing[0].outcome = landing[1]
    n_compared, differences = _compare(results, plans)
    if len(differences):
        show_table(differences.head(20))
    summary = f"{len(units):,} units, {n_compared:,} rows: {len(differences):,} differences."
    say(summary, "red" if len(differences) else "green")
    for change in _changes(results.manifest, sweep.expander.identities):
        say(f"Changed since the run: {change}")
    return not len(differences) and not changed


def _same_data(plan: DatasetPlan, stored: dict[str, Any]) -> bool:
    now = plan.description()
    return all(now[key] == stored.get(key) for key in ("digest", "folds_digest", "drawing_digest"))


def _choose(plans: list[DatasetPlan], scores: pd.DataFrame, sample: int | None) -> list[Unit]:
    """Units that had finished, a new random sample each time, spread over the datasets."""
    names = [name for name in CELL if name not in ("voting", "L")]
    lost = scores[scores["status"].isin(["failed", "timeout"])]
    unfinished, places = set(lost[names].itertuples(index=False, name=None)), {}
    for plan in plans:
        own = list(plan.units.values())
        random.shuffle(own)
        for place, unit in enumerate(own):
            split = unit.split
            if (
                plan.dataset.name,
                *unit.labels.values(),
                split.repeat,
                split.fold,
            ) not in unfinished:
                places[unit] = place + random.random()
    chosen = sorted(places, key=places.__getitem__)[:sample]
    plan_of = {plan.dataset: plan for plan in plans}
    # A pooled metric needs every fold of the repeat.
    groups = [
        plan_of[unit.dataset].repeat_of(unit) if unit.scoring.pooled else [unit] for unit in chosen
    ]
    return list(dict.fromkeys(unit for group in groups for unit in group if unit in places))


def _compare(results: Results, plans: list[DatasetPlan]) -> tuple[int, pd.DataFrame]:
    if not plans:
        return 0, pd.DataFrame()
    fresh = pd.concat([plan.scores() for plan in plans])
    both = fresh[fresh["status"] != "skipped"].merge(
        results.scores, "left", CELL, suffixes=("", "_stored")
    )
    # Published scores are rounded; others may differ in the last digits between processors.
    decimals = results.manifest.get("decimals")
    tolerance = 0.51 * 10.0**-decimals if decimals else 1e-9
    found = []
    for name in [
        "status",
        "chosen",
        "d",
        *(name for name in measures_of(fresh) if name not in TIMES),
    ]:
        now, then = both[name], both[f"{name}_stored"]
        if name in ("status", "chosen"):
            is_same = now == then
        else:
            is_same = np.isclose(
                now.astype(float), then.astype(float), 1e-7, tolerance, equal_nan=True
            )
        if name != "status":
            is_same |= both["status"] != both["status_stored"]  # reported once, as the status
        found.append(
            both[CELL].assign(measure=name, stored=then.astype(object), now=now.astype(object))[
                ~is_same
            ]
        )
    return len(both), pd.concat(found)


def _changes(manifest: dict[str, Any], identities: dict[str, dict[str, Any]]) -> list[str]:
    changes = [
        f"{package} {then} -> {versions().get(package)}"
        for package, then in manifest["versions"].items()
        if versions().get(package) != then
    ]
    if manifest["code"] != code_version():
        changes.append("the computing code or its libraries")
    for task, models in identities.items():
        stored = manifest["models"].get(task, {})
        changes += [
            f"the code of {name}"
            for name, now in models.items()
            if stored.get(name, {}).get("learner", now["learner"]) != now["learner"]
        ]
    return list(dict.fromkeys(changes))
