import shlex
from argparse import Namespace
from pathlib import Path

from rsm_bench.commands.report import show_summary
from rsm_bench.data.settings import without_credentials
from rsm_bench.inventory import our_files
from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.sweep.run import run_config
from rsm_bench.terminal import say

_PAGES = {"Scores": "scores.csv", "Reproduction": "reproduction.html", "Report": "report.html"}


def main(options: Namespace) -> int:
    words = [word for word in options.words if not word.lstrip("+").startswith("tracking")]
    command, succeeded = shlex.join(["rsm-bench", "run", *map(without_credentials, words)]), True
    for config in configs(options.words):
        config.dry_run |= options.dry_run
        if (study := run_config(config, command)) is None:
            continue
        show_summary(study)
        if not study.parts[0].manifest["complete"]:
            say("The same command retries what failed, and only that.", "red")
            succeeded = False
        written = our_files(Path(config.out))
        for title, name in _PAGES.items():
            if name in written:
                say(f"{title}: {Path(config.out, name)}")
    return 0 if succeeded else 1
