"""HTML for notebooks. All text is escaped, as terms carry the names of users' columns."""

from collections.abc import Mapping
from html import escape

import pandas as pd

_MAX_ROWS = 12
_LEFT = 'style="text-align: left"'


def panel(headline: str, *parts: str) -> str:
    """A headline over `facts` and `rows`. The classes keep MathJax from typesetting a name with a $ in it."""
    body = "".join(parts)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline)}</b></p>{body}</div>'


def facts(lines: Mapping[str, str]) -> str:
    cells = (
        f"<tr><th {_LEFT}>{escape(name)}</th><td {_LEFT}>{escape(text)}</td></tr>"
        for name, text in lines.items()
    )
    return f"<table>{''.join(cells)}</table>"


def rows(table: pd.DataFrame) -> str:
    """A long table shows its first and last rows."""
    return table.to_html(max_rows=_MAX_ROWS, float_format="{:.4g}".format, border=0, escape=True)
