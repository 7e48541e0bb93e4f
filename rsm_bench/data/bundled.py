"""The datasets that come with the package or with scikit-learn."""

from pathlib import Path

import pyarrow.parquet as pq

from rsm_bench.data.table import Table

FOLDER = Path(__file__).parent / "uci"
SKLEARN_LOADERS = {"digits": "load_digits", "wdbc": "load_breast_cancer", "wine": "load_wine"}
TRAIN_ROWS = {"dna": 2000, "letter": 16000, "satimage": 4435, "shuttle": 43500, "vowel": 528}


def read_bundled(name: str) -> Table:
    if name in SKLEARN_LOADERS:
        return _from_sklearn(name)
    table = pq.ParquetFile(FOLDER / f"{name}.parquet").read()
    return Table(
        table.column_names, table.columns, task="classification", train_rows=TRAIN_ROWS.get(name)
    )


def _from_sklearn(name: str) -> Table:
    from sklearn import datasets

    data = getattr(datasets, SKLEARN_LOADERS[name])()
    # The cultivars are numbered from 1 at UCI.
    labels = data.target + 1 if name == "wine" else data.target_names[data.target]
    return Table.from_arrays(data.data, labels, [str(column) for column in data.feature_names])
