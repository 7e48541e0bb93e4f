"""The datasets that come with the package or with scikit-learn."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rsm_bench.data.table import Table

FOLDER = Path(__file__).parents[1] / "uci"
SKLEARN_LOADERS = {"digits": "load_digits", "wdbc": "load_breast_cancer", "wine": "load_wine"}
TRAIN_ROWS = {"dna": 2000, "letter": 16000, "satimage": 4435, "shuttle": 43500, "vowel": 528}
ROWS_PER_SPEAKER = 66  # in vowel, each of 15 speakers says 11 vowels 6 times


def read_bundled(name: str) -> Table:
    if name in SKLEARN_LOADERS:
        return _from_sklearn(name)
    table = pq.ParquetFile(FOLDER / f"{name}.parquet").read()
    names, columns, groups = table.column_names, table.columns, None
    if name == "vowel":
        groups, speakers = "speaker", np.arange(len(table)) // ROWS_PER_SPEAKER
        names, columns = [groups, *names], [pa.chunked_array([speakers]), *columns]
    return Table(
        names, columns, task="classification", train_rows=TRAIN_ROWS.get(name), groups=groups
    )


def _from_sklearn(name: str) -> Table:
    from sklearn import datasets

    data = getattr(datasets, SKLEARN_LOADERS[name])()
    # The cultivars are numbered from 1 at UCI.
    labels = data.target + 1 if name == "wine" else data.target_names[data.target]
    return Table.from_arrays(data.data, labels, [str(column) for column in data.feature_names])
