from argparse import Namespace
from contextlib import chdir
from tempfile import TemporaryDirectory

from rsm_bench.commands.arguments import one_folder, split
from rsm_bench.sweep.config.schema import Tracking
from rsm_bench.sweep.tracking.client import tracking_uri
from rsm_bench.sweep.tracking.ui import serve


def main(options: Namespace) -> int:
    places, settings = split(options.words, ["tracking.uri", "tracking.experiment"])
    uri = tracking_uri(settings.get("tracking.uri"), one_folder(places) if places else None)
    experiment = str(settings.get("tracking.experiment", Tracking().experiment))
    # MLflow's server imports from its working folder, which may be someone else's results.
    with TemporaryDirectory() as empty, chdir(empty):
        serve(uri, experiment, options.port, not options.no_browser)
    return 0
