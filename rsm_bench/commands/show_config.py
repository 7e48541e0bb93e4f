from argparse import Namespace

from rsm_bench.sweep.config.hydra_adapter import configs_as_yaml


def main(options: Namespace) -> int:
    print(configs_as_yaml(options.words, options.package, options.resolve), end="")
    return 0
