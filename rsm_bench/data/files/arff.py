"""ARFF as Weka reads it, dense and sparse, and KEEL's dialect of it.

liac-arff and SciPy reject much that Weka accepts, and liac-arff can hang, so the tokens are cut
here. No pattern gives back what it has matched, which keeps the time linear.
"""

import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rsm_bench.data.dataset import abridged
from rsm_bench.data.limits import check_filling, check_shape, check_sparse_shape
from rsm_bench.data.sparse_columns import Columns, SparseColumns
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError
from rsm_bench.sparsity import SparseArray, canonical

_QUOTED = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
_EMPTY_CELL = r",(?=[ \t]*+(?:,|$))"
# Commas separate as spaces do. A comment or an unclosed quotation takes the rest of the line.
_TOKEN = re.compile(rf"""[^\0- ,'"{{}}%]++|{_QUOTED.pattern}|[{{}}]|['"%].*+|{_EMPTY_CELL}""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|[0-7]{1,2}|u[0-9a-fA-F]{4}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_DATA_LINE = re.compile(r"(?im)^[ \t]*+@data\b.*+")
_FIRST_STATEMENT = re.compile(r"(?m)^[ \t]*+([^%\s].*+)")
_SPARSE_ROW = re.compile(r"(?m)^[ \t]*+\{")
_TOKENS_AT_ONCE = 2**16
_NUMERIC_TYPES = ("numeric", "real", "integer")
_MISSING = ("?", "")
_KEEL_MISSING = "<null>"
_MISSING_NUMBERS = pa.array([*_MISSING, _KEEL_MISSING])


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool = False
    levels: list[str] | None = None  # of a nominal attribute, as tokens


def is_arff(head: str) -> bool:
    first = _FIRST_STATEMENT.search(head)
    return bool(first and re.match(r"(?i)@(relation|attribute)(\s|$)", first[1]))


def parse_arff(text: str) -> Table:
    data_line = _DATA_LINE.search(text)
    if data_line is None:
        raise UserError("There is no @data line, so this is not ARFF. Check the file's suffix.")
    header, body = text[: data_line.start()].split("\n"), text[data_line.end() :]
    attributes, inputs, outputs = _declarations(header)
    columns: Columns
    if plain := _plain_columns(body, len(attributes)):
        columns = [_typed(*pair) for pair in zip(plain, attributes, strict=True)]
    else:
        columns = _columns(body, attributes, len(header))
    table = Table([attribute.name for attribute in attributes], columns, declares_types=True)
    _apply_keel_roles(table, inputs, outputs)
    return table


def _malformed(line_number: int, cause: str) -> UserError:
    return UserError(f"The ARFF is malformed in line {line_number}: {cause}. Correct it.")


def _tokens(line: str, line_number: int) -> list[str]:
    """The line's words, braces and quotations, and a comma for each empty cell."""
    tokens = _TOKEN.findall(line)
    if tokens and tokens[-1][0] == "%":
        tokens.pop()
    elif tokens and tokens[-1][0] in "'\"" and not _QUOTED.fullmatch(tokens[-1]):
        raise _malformed(line_number, f"the quotation {tokens[-1][:40]} is not closed")
    return tokens


def _without_empty_cells(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token != ","] if "," in tokens else tokens


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token.startswith(("'", '"')) else token


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) > 1:
        # Half of a surrogate pair is no text, and stays as it was written.
        return chr(int(code[1:], 16)).encode(errors="backslashreplace").decode()
    return _CONTROLS.get(code, code)


def _declarations(header: list[str]) -> tuple[list[_Attribute], list[str], list[str]]:
    """The attributes, and the names that KEEL lists as inputs and as outputs."""
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {"@input": [], "@output": []}
    for number, line in enumerate(header, start=1):
        # Published files have remarks that lack their percent sign.
        if not re.match(r"(?i)\s*+@(?!relation)", line):
            continue
        tokens = _without_empty_cells(_tokens(line, number))
        keyword = tokens[0].lower()
        if keyword == "@attribute":
            attributes.append(_attribute(tokens[1:], number))
        elif keyword.removesuffix("s") in roles:
            roles[keyword.removesuffix("s")] += map(_unquoted, tokens[1:])
        else:
            raise _malformed(number, f"{keyword[:40]!r} is no declaration")
    if not attributes:
        raise _malformed(len(header), "no @attribute comes before @data")
    [(name, count)] = Counter(attribute.name for attribute in attributes).most_common(1)
    if count > 1:
        raise UserError(f"The ARFF declares {name!r} more than once. Rename one.")
    return attributes, roles["@input"], roles["@output"]


def _attribute(tokens: list[str], line_number: int) -> _Attribute:
    if len(tokens) < 2:
        raise _malformed(line_number, "an attribute needs a name and a type")
    name = _unquoted(tokens[0])
    kind = tokens[1].lower().partition("[")[0]  # KEEL adds a range
    if kind == "{":
        if "}" not in tokens[2:]:
            raise _malformed(line_number, f"the values of {name!r} do not end in a brace")
        return _Attribute(name, levels=tokens[2 : tokens.index("}", 2)])
    if kind in (*_NUMERIC_TYPES, "string", "date"):
        return _Attribute(name, is_numeric=kind in _NUMERIC_TYPES)
    if kind == "relational":
        raise UserError(f"{name!r} is relational: its cells hold tables. Flatten it into columns.")
    raise _malformed(line_number, f"{name!r} has the unknown type {tokens[1][:40]!r}")


def _apply_keel_roles(table: Table, inputs: list[str], outputs: list[str]) -> None:
    # Published files misspell these lists, and one that names a stranger cannot be trusted.
    declared = set(table.names)
    if outputs and declared.issuperset(outputs):
        table.ignored = dict.fromkeys(outputs, "an output")
        if len(outputs) == 1:
            table.target = outputs[0]
        else:
            table.target_doubt = f"The file has several outputs: {abridged(outputs)}."
        if inputs and declared.issuperset(inputs):
            table.ignored |= dict.fromkeys(declared - {*inputs, *outputs}, "not among the inputs")
    elif outputs:
        table.notes.append(f"@outputs {abridged(outputs)} is not declared, and was passed over")


def _plain_columns(body: str, width: int) -> list[pa.ChunkedArray] | None:
    """Most files are CSV below their header, which Arrow reads without boxing cells."""
    if any(mark in body for mark in "'\"{%"):
        return None
    check_shape(body.count(",") // max(width - 1, 1), width)
    names = [str(position) for position in range(width)]
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**26),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string())
            ),
        )
        return [pc.ascii_trim_whitespace(column) for column in table.columns]
    return None


def _columns(body: str, attributes: list[_Attribute], first_line: int) -> Columns:
    """In a file with sparse rows, the numeric attributes stay sparse."""
    lines, width = body.split("\n"), len(attributes)
    n_rows = sum(line.lstrip()[:1] not in ("", "%") for line in lines)
    if not _SPARSE_ROW.search(body):
        check_shape(n_rows, width)
        cells = _cells(lines, width, first_line)
        return [cells.column(place, attribute) for place, attribute in enumerate(attributes)]
    check_sparse_shape(n_rows, width)
    others = {place: each for place, each in enumerate(attributes) if not each.is_numeric}
    check_filling(n_rows, len(others), "The nominal attributes", "Declare them numeric.")
    cells = _cells(lines, width, first_line)
    written = {place: cells.column(place, attribute) for place, attribute in others.items()}
    return SparseColumns(cells.numbers(attributes), written)


class _Cells(NamedTuple):
    """The tokens that the rows spell out, column after column, and the place of each."""

    tokens: pa.Array
    places: SparseArray

    def _tokens_of(self, place: int) -> pa.Array:
        return self.tokens[slice(*self.places.indptr[place : place + 2])]

    def column(self, place: int, attribute: _Attribute) -> pa.ChunkedArray:
        """What a sparse row leaves out is 0, or the first nominal value."""
        given = self._tokens_of(place)
        absent = pa.array([attribute.levels[0] if attribute.levels else "0"])
        order = np.full(self.places.shape[0], len(given))
        rows = self.places.indices[slice(*self.places.indptr[place : place + 2])]
        order[rows] = np.arange(len(given))
        return _typed(pa.chunked_array([given, absent]).take(order), attribute)

    def numbers(self, attributes: list[_Attribute]) -> SparseArray:
        """The table, with zeros for the attributes that are not numeric."""
        is_numeric = np.array([attribute.is_numeric for attribute in attributes])
        tokens = pc.if_else(np.repeat(is_numeric, np.diff(self.places.indptr)), self.tokens, "0")
        try:
            values = _typed(pa.chunked_array([tokens]), _Attribute("", is_numeric=True)).to_numpy()
        except UserError:
            for place in np.flatnonzero(is_numeric).tolist():  # to name the attribute at fault
                _typed(pa.chunked_array([self._tokens_of(place)]), attributes[place])
            raise
        places = self.places
        return canonical((values, places.indices, places.indptr), places.shape)


def _cells(lines: list[str], width: int, first_line: int) -> _Cells:
    from scipy import sparse

    chunks: list[pa.Array] = []
    pending: list[str] = []  # as Python's strings, all the tokens would take ten times the room
    rows, weights, every_position = [], set(), np.arange(width, dtype=np.int32)
    for number, line in enumerate(lines, start=first_line):
        tokens = _tokens(f",{line}", number)  # the comma shows an empty first cell
        if not _without_empty_cells(tokens):
            continue
        has_weight = len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}")
        weights.add(_weight(tokens[-2], number) if has_weight else 1.0)
        tokens = tokens[:-3] if has_weight else tokens
        if tokens[0] == "{":
            positions, values = _sparse_row(_without_empty_cells(tokens), width, number)
            rows.append(np.array(positions, np.int32))
        else:
            values = _dense_row(tokens, width, number)
            rows.append(every_position)
        pending += values
        if len(pending) > _TOKENS_AT_ONCE:
            chunks.append(pa.array(pending))
            pending = []
    if len(weights) > 1:
        raise UserError(
            f"The rows have weights, from {{{min(weights):g}}} to {{{max(weights):g}}}, which no "
            "method here would use. Remove the weights from the file."
        )
    pool = pa.concat_arrays([*chunks, pa.array(pending, pa.string())])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    entries = np.arange(len(pool), dtype=np.int32), np.concatenate([every_position[:0], *rows])
    places = sparse.csr_array((*entries, ends), (len(rows), width)).tocsc()
    return _Cells(pool.take(places.data), places)


def _weight(token: str, line_number: int) -> float:
    try:
        return float(token)
    except ValueError:
        raise _malformed(line_number, f"the row's weight {token[:40]!r} is no number") from None


def _dense_row(tokens: list[str], width: int, line_number: int) -> list[str]:
    values = _without_empty_cells(tokens)
    if len(values) < width == len(tokens):
        values = ["?" if token == "," else token for token in tokens]
    if len(values) != width:
        raise _malformed(line_number, f"{width} values are declared, and it has {len(values)}")
    return values


def _sparse_row(tokens: list[str], width: int, line_number: int) -> tuple[list[int], list[str]]:
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    with suppress(ValueError):
        positions = [int(index) for index in indices]
        is_paired = tokens[-1] == "}" and len(set(positions)) == len(indices) == len(values)
        if is_paired and all(0 <= position < width for position in positions):
            return positions, values
    raise _malformed(
        line_number, f"a sparse row needs pairs of a new index below {width} and a value, in braces"
    )


def _typed(tokens: pa.ChunkedArray, attribute: _Attribute) -> pa.ChunkedArray:
    if attribute.is_numeric:
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_in(tokens, _MISSING_NUMBERS), None, tokens).cast(pa.float64())
    encoded = pc.dictionary_encode(tokens.combine_chunks())
    texts = [None if each in _MISSING else _unquoted(each) for each in encoded.dictionary.tolist()]
    if attribute.is_numeric:
        values = pa.array([_number(text, attribute.name) for text in texts], pa.float64())
    else:
        values = pa.array(_declared_only(texts, attribute), pa.string())
    return pa.chunked_array([values.take(encoded.indices)])


def _number(text: str | None, name: str) -> float | None:
    if text is None or text in (*_MISSING, _KEEL_MISSING):
        return None
    try:
        return float(text)
    except ValueError:
        raise UserError(f"{name!r} is numeric, but holds {text[:40]!r}. Correct it.") from None


def _declared_only(texts: list[str | None], attribute: _Attribute) -> list[str | None]:
    if attribute.levels is None:
        return texts
    levels = {_unquoted(level).strip() for level in attribute.levels}
    for text in texts:
        if text is not None and text.strip() not in levels and text not in ("?", _KEEL_MISSING):
            raise UserError(
                f"{text[:40]!r} is not among the declared values of {attribute.name!r}. Correct it."
            )
    return [text if text is not None and text.strip() in levels else None for text in texts]
