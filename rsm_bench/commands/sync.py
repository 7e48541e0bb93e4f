from argparse import Namespace
from contextlib import closing

from rsm_bench.commands.arguments import one_folder, split
from rsm_bench.results import read_results, top_folder
from rsm_bench.sweep.config.schema import Tracking, validated
from rsm_bench.sweep.tracking.background import BackgroundMirror
from rsm_bench.terminal import say


def main(options: Namespace) -> int:
    places, settings = split(options.words, ["tracking.uri", "tracking.experiment"])
    folder = one_folder(places)
    results = read_results(folder)
    tracking = validated(Tracking, {key.split(".")[1]: value for key, value in settings.items()})
    with closing(BackgroundMirror(tracking, top_folder(folder))) as mirror:
        mirror.open()
        mirror.call("log_scores", results.manifest, results.scores)
        mirror.call("log_files", results.manifest, folder)
        error = mirror.finish(folder)
    say(f"MLflow is not up to date ({error})." if error else "MLflow is up to date.")
    return 1 if error else 0
