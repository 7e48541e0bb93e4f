"""Which column is the label."""

from rsm_bench.data.leaks import SUBJECT_NAME
from rsm_bench.data.settings import Entry
from rsm_bench.data.table import Table
from rsm_bench.errors import UserError

LABEL_NAMES = ("class", "label", "target")


def target_position(table: Table, entry: Entry, excluded: set[int], features: set[int]) -> int:
    """The column that the user or the source names, or else the last that is not `excluded`.

    `features` are the columns that the user has asked for as attributes.
    """
    target = table.target if entry.target is None else entry.target
    if target is not None:
        return table.position(target, "target")
    if table.target_doubt:
        raise UserError(f"{table.target_doubt} Name the label with target=.")
    remaining = [i for i in table.sheet_columns or range(len(table.names)) if i not in excluded]
    if not remaining:
        raise UserError("No column is left to be the label. Drop fewer, or name it with target=.")
    unclaimed = [i for i in remaining if i not in features]
    labels = [i for i in unclaimed if table.names[i].casefold() in LABEL_NAMES]
    if table.sheet_columns:
        if len(labels) == 1:
            return labels[0]
        remaining = [
            i for i in unclaimed if not SUBJECT_NAME.fullmatch(table.names[i])
        ] or remaining
    last = remaining[-1]
    if table.is_users_file and labels and last not in labels:
        name = table.names[labels[0]]
        raise UserError(
            f"The column {name!r} is named like the label, but is not the last. Set "
            f"target={name}, or target={table.names[last] or last} for the last column."
        )
    return last
