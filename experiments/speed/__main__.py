"""Time rsm-bench against its peers, side by side, and print the tables as Markdown.

    python experiments/speed --quick
    python experiments/speed --data-dir FOLDER [--only estimators sweep ...] [--paths SVC ...]

Needs the `speed` extra for scikit-learn-intelex and PyOD, and aeon for Rotation Forest. Without
them their rows are left out.
"""

import argparse
import os
import platform
from pathlib import Path

import estimators
import processes

from rsm_bench.sweep.storage.fingerprint import versions

PARTS = {
    "estimators": estimators.against_peers,
    "threads": estimators.two_threads,
    "one_row": estimators.one_row,
    "features": estimators.features,
    "sweep": processes.whole_sweep,
    "commands": processes.commands,
    "growth": processes.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small bundled data, a few minutes")
    parser.add_argument("--data-dir", nargs="*", default=[], help="folders with the other datasets")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--paths", nargs="*", default=[], help="time those whose names hold this")
    parser.add_argument("--csv", type=Path, help="where to keep the times, dataset by dataset")
    parser.add_argument("--earlier", type=Path, help="a checkout whose commands are timed too")
    given = parser.parse_args()
    options = estimators.Options(given.quick, given.data_dir, given.paths, given.csv, given.earlier)
    packages = ", ".join(f"{name} {version}" for name, version in versions().items())
    print(f"{os.cpu_count()} cores, {platform.machine()}; {packages}")
    for name in given.only:
        for title, table in PARTS[name](options):
            print(f"\n### {title}\n")
            for row in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
                print("| " + " | ".join(map(str, row)) + " |", flush=True)


if __name__ == "__main__":
    main()
