import shlex
from argparse import Namespace
from functools import partial
from pathlib import Path

from rsm_bench import analysis
from rsm_bench.analysis.reproduction.checks import write_reproduction
from rsm_bench.commands.report import show_summary
from rsm_bench.data.settings import without_credentials
from rsm_bench.inventory import our_files
from rsm_bench.results import Results, read_results
from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.sweep.config.schema import Config
from rsm_bench.terminal import say


def main(options: Namespace) -> int:
    chosen = configs(options.words)
    from rsm_bench.sweep.driver import dry_run, prepare, run  # after the quick checks: it is slow

    words = [
        without_credentials(word)
        for word in options.words
        if not word.lstrip("+").startswith("tracking")
    ]
    command, succeeded = shlex.join(["rsm-bench", "run", *words]), True
    for config in chosen:
        others = [read_results(folder) for folder in config.against]
        sweep = prepare(config)
        if options.dry_run or config.dry_run:
            dry_run(sweep)
            continue
        results = run(sweep, command, partial(_analyse, config, others))
        _conclude(config, results, others)
        succeeded &= results.manifest["complete"]
    return 0 if succeeded else 1


def _analyse(config: Config, others: list[Results], results: Results, folder: Path) -> None:
    if config.report:
        comparable = [analysis.comparable(results, other) for other in others]
        analysis.write_report(analysis.merge([results, *comparable]), folder)
        if reproduction := write_reproduction(results, folder):
            say(f"{reproduction.title}. {reproduction.tally()}.")


def _conclude(config: Config, results: Results, others: list[Results]) -> None:
    comparable = [analysis.comparable(results, other) for other in others]
    show_summary(analysis.merge([results, *comparable]))
    for other, shared in zip(others, comparable, strict=True):
        if rest := sorted(other.manifest["datasets"].keys() - shared.manifest["datasets"].keys()):
            say(f"Not compared, for want of the same data and folds: {', '.join(rest)}", "yellow")
        if namesakes := shared.manifest["namesakes"]:
            say(
                f"Not compared, as the name stands for another model there: {', '.join(namesakes)}",
                "yellow",
            )
    scores, out = results.scores, Path(config.out)
    lost = (
        scores[scores["status"] != "ok"].groupby(["status", "method", "learner", "reason"]).size()
    )
    for (status, method, learner, reason), count in lost.head(30).items():
        say(
            f"{count:,} {status}: {method} {learner}: {reason}",
            "yellow" if status == "skipped" else "red",
        )
    for problem in results.manifest["problems"]:
        if not problem["optional"]:
            say(f"not loaded: {problem['message']}", "red")
    if not results.manifest["complete"]:
        say("The same command retries what failed, and only that.", "red")
    pages = {"Scores": "scores.csv", "Reproduction": "reproduction.html", "Report": "report.html"}
    written = our_files(out)
    for title, name in pages.items():
        if name in written:
            say(f"{title}: {out / name}")
