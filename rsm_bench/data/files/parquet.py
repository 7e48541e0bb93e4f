"""Parquet: one file, or a folder of parts as Spark, Dask and Arrow write it."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rsm_bench.data.dataset import abridged
from rsm_bench.data.limits import check_file_size, check_shape
from rsm_bench.data.table import Table
from rsm_bench.data.target import LABEL_NAMES
from rsm_bench.errors import UserError

PARQUET_SUFFIXES = (".parquet", ".pq")
_PART_NAME = re.compile(r"part[-._]\d.*|[0-9a-f]{32}(-\d+)?\..*")
_WRITERS_MARKS = ("_SUCCESS", "_metadata", "_common_metadata")


def parts_of(folder: Path) -> list[Path]:
    """The folder's files in their order if they are parts of one table, and else none.

    Names decide, since unrelated tables may well have the same columns.
    """
    files = _parquet_files(folder)
    is_marked = folder.suffix.lower() in PARQUET_SUFFIXES or any(
        (folder / mark).exists() for mark in _WRITERS_MARKS
    )
    if not is_marked and not all(f.parent != folder or _PART_NAME.fullmatch(f.name) for f in files):
        return []
    # Dask's part.10 follows part.9.
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(12), str(file)))


def _parquet_files(folder: Path) -> list[Path]:
    """Those in the folder and in its partitions, which are called column=value."""
    files = [path for path in folder.glob("[!._]*") if path.is_file()]
    nested = [file for partition in folder.glob("*=*/") for file in _parquet_files(partition)]
    return [file for file in files if file.suffix.lower() in PARQUET_SUFFIXES] + nested


def read_parquet(content: bytes) -> Table:
    with pq.ParquetFile(pa.BufferReader(content)) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return _table(file.read())


def read_parts(folder: Path) -> Table:
    import pyarrow.dataset

    parts = parts_of(folder)
    if not parts:
        raise UserError("The folder holds no parts of one Parquet table. Give a file.")
    check_file_size(sum(part.stat().st_size for part in parts))
    schemas = [pq.read_schema(part) for part in parts]
    for part, schema in zip(parts, schemas, strict=True):
        if strangers := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise UserError(
                f"Only one of the parts {parts[0].name} and {part.name} has {abridged(strangers)}. "
                "Give all parts the same columns."
            )
    dataset = pyarrow.dataset.dataset(
        list(map(str, parts)), partitioning="hive", partition_base_dir=str(folder)
    )
    keys = [field for field in dataset.schema if field.name not in schemas[0].names]
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    dataset = dataset.replace_schema(pa.schema([*keys, *stored], stored.metadata))
    check_shape(dataset.count_rows(), len(dataset.schema))
    return _with_keys_placed(dataset.to_table(), [key.name for key in keys])


def _with_keys_placed(arrow: pa.Table, keys: list[str]) -> Table:
    """Only pandas records where the columns stood that became the names of partitions."""
    saved = (arrow.schema.pandas_metadata or {}).get("columns", [])
    order = [column["field_name"] for column in saved]
    if sorted(order) == sorted(arrow.column_names):
        return _table(arrow.select(order))
    table = _table(arrow)
    if keys:
        choices = [*keys, table.names[-1]]
        labels = [name for name in choices if name.casefold() in LABEL_NAMES]
        if len(labels) == 1:
            table.target = labels[0]
        else:
            table.target_doubt = f"The last column could have been any of {abridged(choices)}."
    return table


def _table(arrow: pa.Table) -> Table:
    saved = arrow.schema.pandas_metadata or {"index_columns": [], "columns": []}
    ignored = {name: "a saved index" for name in saved["index_columns"] if isinstance(name, str)}
    # Parquet itself forgets that numbers were categories.
    nominal = {c["name"] for c in saved["columns"] if c["pandas_type"] == "categorical"}
    columns = [
        column.cast(pa.string()) if name in nominal else column
        for name, column in zip(arrow.column_names, arrow.columns, strict=True)
    ]
    return Table(arrow.column_names, columns, ignored=ignored)
