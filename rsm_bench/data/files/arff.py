"""ARFF, dense and sparse."""

import re
from typing import Any

import arff
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rsm_bench.data.limits import check_shape
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

Attribute = tuple[str, str | list[str]]  # its name, and its type or its nominal values

DATA_LINE = re.compile(r"(?im)^[ \t]*@data\b.*$")
DECLARATION = r"""(?im)^(\s*@attribute)\s+('[^\n]*?'|"[^\n]*?"|[^\s{]+)\s*"""


def parse_arff(text: str) -> Table:
    data_line = DATA_LINE.search(text)
    if data_line is None:
        raise UserError("There is no @data line, so this is not ARFF. Check the file's suffix.")
    header = _in_liac_dialect(text[: data_line.start()]) + "@data"
    body = text[data_line.end() :]
    try:
        attributes = arff.loads(header)["attributes"]
        check_shape(body.count("\n") - 1, len(attributes))
        if body.strip() and not any(mark in body for mark in "'\"{%"):
            columns = _plain_columns(body, attributes)
        else:
            columns = _columns(arff.loads(header + body)["data"], attributes)
    except arff.ArffException as error:
        # Not str(error), which fails on a line that holds a percent sign.
        cause = (error.message or "Bad layout in line %d.").replace("%d", str(error.line))
        raise UserError(f"The ARFF is malformed: {cause[:200]} Correct it.") from None
    except pa.ArrowInvalid as error:
        raise UserError(f"The ARFF is malformed: {str(error)[:200]}. Correct it.") from error
    return Table([name for name, _ in attributes], columns)


def _in_liac_dialect(header: str) -> str:
    """liac-arff rejects tabs and dates, and cuts the fraction off an "integer" in silence."""
    header = re.sub(DECLARATION, r"\1 \2 ", header)
    header = re.sub(r"(?im)^(\s*@relation)\s.*$", r"\1 data", header)
    header = re.sub(DECLARATION + r"(?<= )(integer|real|numeric)\b.*$", r"\1 \2 numeric", header)
    return re.sub(DECLARATION + r"(?<= )date\b.*$", r"\1 \2 string", header)


def _arrow_type(declared: str | list[str]) -> pa.DataType:
    return pa.float64() if declared == "NUMERIC" else pa.string()


def _columns(rows: list[list[Any]], attributes: list[Attribute]) -> list[pa.ChunkedArray]:
    return [
        pa.chunked_array([values], _arrow_type(declared))
        for values, (_, declared) in zip(zip(*rows, strict=True), attributes, strict=False)
    ]


def _plain_columns(body: str, attributes: list[Attribute]) -> list[pa.ChunkedArray]:
    """Rows without quotes, comments or sparsity are CSV, which Arrow reads without boxing cells."""
    types = {name: _arrow_type(declared) for name, declared in attributes}
    if " " in body or "\t" in body:
        body = re.sub(r"(?m)^[ \t]+|[ \t]+(?=,|$)|(?<=,)[ \t]+", "", body)
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body.encode()),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=2**26),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=types, null_values=["?", ""], strings_can_be_null=True
        ),
    )
    for name, declared in attributes:
        if isinstance(declared, list):
            undeclared = set(pc.drop_null(table[name]).unique().to_pylist()) - set(declared)
            if undeclared:
                raise UserError(
                    f"{min(undeclared)!r} is not among the declared values of {name!r}. Correct it."
                )
    return table.columns
