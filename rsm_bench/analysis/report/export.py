"""Write tables as CSV, LaTeX and Markdown. In each, a user's text stays text."""

import re
import unicodedata

import pandas as pd

from rsm_bench.results import spreadsheet_safe

_TWO_DECIMALS = {"mean rank", "gain", "effect", "low", "high", "redundancy", "distinct features"}
_ROWS_PER_TABULAR = 40
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # they would extend a \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "−": "$-$",
    "×": r"$\times$",
    "²": r"\textsuperscript{2}",
}
_LATEX_LETTERS = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßœčćěłńřśšžźż")


def is_numeric(column: pd.Series) -> bool:
    return bool(pd.api.types.is_numeric_dtype(column))


def formatted(table: pd.DataFrame) -> list[tuple[str, ...]]:
    """The rows as text, each number with the precision that suits its column."""
    return list(zip(*(_as_text(str(name), column) for name, column in table.items()), strict=True))


def _as_text(name: str, column: pd.Series) -> list[str]:
    if not pd.api.types.is_float_dtype(column):
        return ["" if pd.isna(value) else str(value) for value in column]
    return ["" if pd.isna(value) else _number(name, value) for value in column]


def _number(column: str, value: float) -> str:
    if column == "p" or column.startswith("p ("):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if column in _TWO_DECIMALS or column.startswith("P("):
        text = f"{value:z.2f}"
    elif abs(value) >= 1000:
        text = f"{value:.0f}"
    elif column.endswith("seconds"):
        text = f"{value:.3f}" if value >= 0.01 else f"{value:.4f}"
    else:
        text = f"{value:#.4g}"
    return re.sub("^-", "−", text)


def to_csv(table: pd.DataFrame) -> str:
    """Full precision, with text that a spreadsheet would run as a formula defused."""
    columns = [
        column if is_numeric(column) else spreadsheet_safe(column.fillna("").astype("str"))
        for _, column in table.items()
    ]
    header = spreadsheet_safe(pd.Series(table.columns, dtype="str"))
    return pd.concat(columns, axis=1).to_csv(index=False, header=list(header), lineterminator="\n")


def to_latex(table: pd.DataFrame) -> str:
    """`tabular`s that need only booktabs. A long table is cut so that pages can break."""
    alignment = "".join("r" if is_numeric(column) else "l" for _, column in table.items())
    header, *rows = (
        " & ".join(latex_text(str(cell)) for cell in row) + r" \\"
        for row in [table.columns, *formatted(table)]
    )
    opening = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule"]
    closing = [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(
        "\n".join([*opening, *rows[start : start + _ROWS_PER_TABULAR], *closing])
        for start in range(0, max(len(rows), 1), _ROWS_PER_TABULAR)
    )


def latex_text(text: str) -> str:
    """Escape for pdfLaTeX. A character that its standard fonts lack is given as U+XXXX."""

    def escaped(character: str) -> str:
        if character in _LATEX:
            return _LATEX[character]
        if " " <= character <= "~" or character.lower() in _LATEX_LETTERS:
            return character
        return f"(U+{ord(character):04X})"

    one_line = " ".join(unicodedata.normalize("NFC", text).split())
    return re.sub("-(?=-)", "-{}", "".join(map(escaped, one_line)))


def to_markdown(table: pd.DataFrame) -> str:
    header, *rows = (
        [markdown_text(str(cell)) for cell in row] for row in [table.columns, *formatted(table)]
    )
    rule = ["---:" if is_numeric(column) else "---" for _, column in table.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def markdown_text(text: str) -> str:
    """Escape markup. An underscore inside a word and a spaced "<" are none, so they stay."""
    markup = r"[\\`*\[\]>|&$~#]|<(?! )|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))


def slug(text: str) -> str:
    """A piece of a file name that is safe on every system."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-") or "x"
