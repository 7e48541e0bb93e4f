"""The sparse text of LIBSVM and SVMlight: a label, then index:value pairs."""

import io
import re

import pyarrow as pa

from rsm_bench.data.sparse_columns import SparseColumns, extended, picked
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

_NUMBER = r"[-+]?+[\d.][-+\d.eE]*+"
_LABELS = re.compile(rf"{_NUMBER}(,{_NUMBER})*+")
# A time of day, such as 09:30, is no pair.
_PAIR = re.compile(rf"(0|[1-9]\d*+|qid):(?!0\d$)({_NUMBER}|(?i:[-+]?(nan|inf)))")
_HEAD_LINES = 20


def is_libsvm(head: str) -> bool:
    whole_words = head.rstrip("-+.:eE0123456789")  # the last one may be cut short
    lines = [words for line in whole_words.split("\n") if (words := line.partition("#")[0].split())]
    lines = lines[:_HEAD_LINES]
    return any(len(words) > 1 for words in lines) and all(
        _LABELS.fullmatch(label) and all(map(_PAIR.fullmatch, pairs)) for label, *pairs in lines
    )


def parse_libsvm(text: str) -> Table:
    """Index i becomes the column xi, so that files of different widths agree on their names."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y, queries = load_svmlight_file(
            io.BytesIO(text.encode()), zero_based=True, query_id=True
        )
    except (ValueError, OverflowError) as error:
        raise UserError(
            f"The file cannot be read as LIBSVM ({str(error)[:200]}). Each line needs one numeric "
            "label, then index:value pairs with rising indices."
        ) from error
    first = 0 if (X.indices == 0).any() else 1
    features = SparseColumns.of(X[:, first:])
    names = [f"x{index}" for index in range(first, X.shape[1])] + ["label"]
    columns, metadata = extended(features, [pa.chunked_array([y])]), set()
    if len(queries) == len(y):
        columns = extended(columns, [pa.chunked_array([queries])])
        columns = picked(columns, [len(names), *range(len(names))])
        names, metadata = ["qid", *names], {0}
    return Table(names, columns, absent_is_zero=True, target="label", metadata=metadata)
