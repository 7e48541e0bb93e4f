"""Downloads from OpenML on disk: one checksummed file each, written in one step."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rsm_bench.data.settings import without_credentials
from rsm_bench.files import cache_folder, write_atomically

CHECKSUM_BYTES = 32


class Record(NamedTuple):
    """A dataset's columns, a task's splits or a suite's tasks, and what OpenML says of them."""

    table: pa.Table
    facts: dict[str, Any]


def record_path(server: str, kind: str, number: int) -> Path:
    # Ids mean different things on different servers.
    address = without_credentials(server).split("://")[-1].split("/api/")[0]
    return cache_folder() / "openml" / re.sub(r"[^\w.-]", "_", address) / f"{kind}-{number}.v1"


def write_record(path: Path, record: Record) -> None:
    sink = pa.BufferOutputStream()
    table = record.table.replace_schema_metadata({"facts": json.dumps(record.facts)})
    pq.write_table(table, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    write_atomically(path, hashlib.sha256(content).digest() + content)


def read_record(path: Path) -> Record | None:
    """The record, or None if it is absent or damaged."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    content = stored[CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != stored[:CHECKSUM_BYTES]:
        return None
    table = pq.ParquetFile(pa.BufferReader(content)).read()
    return Record(table, json.loads(table.schema.metadata[b"facts"]))
