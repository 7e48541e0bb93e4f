"""The error that the command line shows without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input. The message names the cause and the way out."""


def unknown(kind: str, value: object, choices: Iterable[object]) -> UserError:
    """The error for a name that is not among `choices`."""
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(value), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    shown = ", ".join(names[:60]) + (", ..." if len(names) > 60 else "")
    return UserError(f"Unknown {kind} {value!r}.{hint} Choose from: {shown}.")
