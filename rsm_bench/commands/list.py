from argparse import Namespace

from rsm_bench.commands.arguments import split
from rsm_bench.data.names import BUNDLED
from rsm_bench.errors import UserError
from rsm_bench.metrics import BUILT_IN
from rsm_bench.sweep.config.catalogue import GROUPS, conf_folders, names_in, read_yaml
from rsm_bench.terminal import say


def main(options: Namespace) -> int:
    places, settings = split(options.words, ["conf_dir"])
    if places:
        raise UserError(f"list takes no {places[0]!r}. To add a folder, give conf_dir=FOLDER.")
    folders = conf_folders(settings.get("conf_dir", []))
    for group in GROUPS:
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
