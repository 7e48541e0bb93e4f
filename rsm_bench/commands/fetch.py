from argparse import Namespace

from rsm_bench.data import load_datasets
from rsm_bench.files import cache_folder
from rsm_bench.sweep.config.hydra_adapter import configs
from rsm_bench.terminal import say


def main(options: Namespace) -> int:
    succeeded = True
    for config in configs(options.words):
        datasets, problems = load_datasets(config)
        for dataset in datasets:
            say(dataset.describe())
        for problem in problems:
            say(problem.message, "red")
            succeeded &= problem.optional
    say(f"Cache: {cache_folder()}")
    return 0 if succeeded else 1
