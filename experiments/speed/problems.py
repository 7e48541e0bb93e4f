"""The datasets of the benchmark, as the matrices that both sides get."""

from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from rsm_bench.data import DataSettings, load_datasets, make_splits
from rsm_bench.ensemble.encoding import Encoder
from rsm_bench.sweep.scoring.table import NumericTable

Problem = tuple[Any, np.ndarray, Any, np.ndarray]

SUITES = {
    "tables": [
        "sonar", "vehicle", "dna", "letter", "satimage", "shuttle", "spambase", "mfeat-karhunen",
        "splice", "madelon", "colon", "orl-faces", "ionosphere", "pendigits", "kr-vs-kp", "cnae-9",
        "waveform-5000", "prostate-ge",
    ],
    "wide": ["colon", "orl-faces", "arcene", "prostate-ge", "leukemia-allaml", "warpar10p"],
    "words": ["BASEHOCK", "oh5.wc", "PCMAC", "cnae-9"],
    "regression": ["cpu_act", "triazines", "autompg", "concrete", "communities", "residential"],
    "outliers": ["cardio-outlier", "musk-outlier", "annthyroid-outlier", "satimage-2", "vowels"],
}  # fmt: skip
# These were kept out while the code was tuned.
HELD_OUT = [
    "ionosphere", "pendigits", "kr-vs-kp", "cnae-9", "waveform-5000", "prostate-ge",
    "leukemia-allaml", "warpar10p", "PCMAC", "concrete", "communities", "residential",
    "satimage-2", "vowels",
]  # fmt: skip
QUICK = {
    "tables": ["sonar", "vehicle", "ionosphere"],
    "wide": [{"synthetic": "classification", "N": 60, "D": 400}],
    "regression": [{"synthetic": "regression", "N": 300, "D": 40}],
}
LARGE = ["letter", "shuttle", "satimage", "madelon", "pendigits", "waveform-5000"]


def problems(names: list[Any], folders: list[str], kind: str = "tables") -> dict[str, Problem]:
    """Each dataset that is at hand, shuffled, with a quarter of its rows for testing.

    Word counts are sparse. The other tables are encoded and standardised, as is a numeric target.
    """
    task = kind if kind in ("regression", "outliers") else "auto"
    settings = DataSettings(data=names, task=task, cv={"holdout": 0.25})
    datasets, found = {}, {}
    for folder in [folders[place : place + 1] for place in range(len(folders) or 1)]:
        for dataset in load_datasets(
            settings.model_copy(update={"data_dir": folder}), optional=True
        )[0]:
            datasets.setdefault(dataset.name, dataset)  # of two namesakes, the first folder's
    for dataset in datasets.values():
        table, [split] = NumericTable.of(dataset), make_splits(dataset, settings)
        # scikit-learn's neighbours break ties by position, and some files are sorted by class.
        train, X, y = np.random.default_rng(0).permutation(split.train), table.values, table.y
        if kind == "words":
            X = sparse.csr_array(X)
        else:
            X = Encoder(X[train], table.attributes.nominal, scales=True).transform(X)
        if kind == "regression":
            y = (y - y[train].mean()) / y[train].std()
        found[dataset.name] = X[train], y[train], X[split.test], y[split.test]
    return found


@cache
def suite(kind: str, quick: bool, folders: tuple[str, ...]) -> dict[str, Problem]:
    names = QUICK.get(kind) if quick else SUITES[kind]
    return problems(names, list(folders), kind) if names else {}
