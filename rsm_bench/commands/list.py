from argparse import Namespace

from rsm_bench.data.names import BUNDLED
from rsm_bench.metrics import BUILT_IN
from rsm_bench.sweep.config.catalogue import conf_folders, names_in, read_yaml
from rsm_bench.terminal import say


def main(options: Namespace) -> int:
    folders = conf_folders([])
    for group in "data", "learner", "method", "experiment", "executor":
        searched = folders[-1:] if group == "data" else folders
        described = {
            name: read_yaml(path).get("description", "")
            for name, path in names_in(group, searched).items()
        }
        say(f"{group}=", "bold")
        for name, description in (described | (BUNDLED if group == "data" else {})).items():
            say(f"  {name:<20}{description}".rstrip())
    say("metric=", "bold")
    for name, metric in BUILT_IN.items():
        say(f"  {name:<20}{metric.title}, for {' and '.join(metric.tasks)}")
    return 0
