from argparse import Namespace
from importlib import metadata


def main(options: Namespace) -> int:
    print(f"rsm-bench {metadata.version('rsm-bench')} (Hydra {metadata.version('hydra-core')})")
    return 0
