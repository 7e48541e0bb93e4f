"""Write the bundled Parquet files from the data folder of the R package mlbench.

apt-get download r-cran-mlbench && dpkg -x r-cran-mlbench_*.deb mlbench
pip install rdata
python scripts/convert_mlbench.py mlbench/usr/lib/R/site-library/mlbench/data
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import rdata

from rsm_bench.data.sources.bundled import FOLDER


class Source(NamedTuple):
    name: str
    target: str = "Class"
    identifiers: tuple[str, ...] = ()
    nominal: bool = False  # otherwise R's factors are measurements, and become numbers again


SOURCES = {
    "breast-w": Source("BreastCancer", identifiers=("Id",)),
    "dna": Source("DNA", nominal=True),
    "glass": Source("Glass", "Type"),
    "ionosphere": Source("Ionosphere"),
    "letter": Source("LetterRecognition", "lettr"),
    "satimage": Source("Satellite", "classes"),
    "shuttle": Source("Shuttle"),
    "sonar": Source("Sonar"),
    "soybean": Source("Soybean", nominal=True),
    "vehicle": Source("Vehicle"),
    "vote": Source("HouseVotes84", nominal=True),
    "vowel": Source("Vowel", identifiers=("V1",)),  # V1 numbers the speakers
}


def convert(folder: Path, source: Source) -> pa.Table:
    frame = rdata.read_rda(folder / f"{source.name}.rda", default_encoding="ascii")[source.name]
    labels = frame.pop(source.target)
    columns = {
        str(name): text(column) if source.nominal else pa.array(column.astype(float))
        for name, column in frame.drop(columns=list(source.identifiers)).items()
    }
    return pa.table(columns | {"class": text(labels)})


def text(column: pd.Series) -> pa.Array:
    return pa.array([None if pd.isna(value) else str(value) for value in column])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert mlbench's data to Parquet.")
    parser.add_argument("folder", type=Path, help="the folder that holds mlbench's .rda files")
    folder = parser.parse_args().folder
    for name, source in SOURCES.items():
        table = convert(folder, source)
        pq.write_table(table, FOLDER / f"{name}.parquet", compression="zstd", compression_level=19)
