"""Render self-contained HTML pages in the report's style."""

from pathlib import Path
from typing import Any

import pandas as pd

from rsm_bench.analysis.questions.findings import signed
from rsm_bench.analysis.report.export import formatted, is_numeric

_TEMPLATES = Path(__file__).parent / "templates"


def render_page(template: str | Path, **context: Any) -> str:
    """Fill a built-in template (by name) or your own (by path). All values are escaped.

    A template extends "base.html", which wants `title`, and may import "parts.html".
    """
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # a rerun needs no page

    folders = [_TEMPLATES]
    if isinstance(template, Path):
        folders, template = [template.parent, _TEMPLATES], template.name
    environment = Environment(
        loader=FileSystemLoader(folders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"formatted": formatted, "numeric": _numeric_columns, "signed": signed}
    return environment.get_template(template).render(context)


def _numeric_columns(table: pd.DataFrame) -> list[bool]:
    return [is_numeric(column) for _, column in table.items()]
