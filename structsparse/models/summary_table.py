"""The table of selected terms that users get, and how it is shown."""

from collections.abc import Iterator
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_BASIC = ["term", "df", "effect", "coef"]
_MOST_LISTED = 12
_NOTHING = "No term is selected."


class _Line(NamedTuple):
    name: str
    cells: list[str]
    is_term: bool


class Summary(pd.DataFrame):
    """Shows a term's coefficients one to a line, where pandas would cut their dict short."""

    def by_coefficient(self) -> pd.DataFrame:
        """One row for each coefficient, with plain cells, for `to_csv` or `to_latex`."""
        rows = [
            {"term": row["term"], "reference": row.get("reference")} | entry
            for row in self.to_dict("records")
            for entry in self._entries(row)
        ]
        optional = [name for name in ("reference", "output") if any(name in row for row in rows)]
        names = ["term", "column", *optional, "coef", *self._ratio_columns()]
        table = pd.DataFrame(rows, columns=names)
        return table if "reference" in self else table.drop(columns="reference", errors="ignore")

    def __repr__(self) -> str:
        if not self._is_whole():
            return super().__repr__()
        if self.empty:
            return _NOTHING
        lines = list(self._lines())
        names = ["  " * (not line.is_term) + line.name for line in lines]
        width = min(60, max(map(len, names)))
        return "\n".join(
            " ".join([name.ljust(width), *map(str.rjust, line.cells, (4, 10, 13, 13))]).rstrip()
            for name, line in zip(names, lines)
        )

    def _repr_html_(self) -> str | None:
        if not self._is_whole():
            return super()._repr_html_()
        if self.empty:
            return f"<p>{_NOTHING}</p>"

        def row(line: _Line, tag: str) -> str:
            style = "text-align: left" + "; padding-left: 2em" * (not line.is_term)
            cells = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in line.cells)
            return f'<tr><{tag} style="{style}">{escape(line.name)}</{tag}>{cells}</tr>'

        head, *body = self._lines()
        rows = "\n".join(row(line, "td") for line in body)
        # The classes keep a notebook from reading the text between two dollar signs as mathematics.
        return (
            '<table class="dataframe tex2jax_ignore mathjax_ignore">\n'
            f"<thead>{row(head, 'th')}</thead>\n<tbody>\n{rows}\n</tbody>\n</table>"
        )

    def _ratio_columns(self) -> list[str]:
        return [name for name in self.columns if str(name).endswith("_ratio")][:1]

    def _is_whole(self) -> bool:
        """Whether it has all the columns that `_lines` reads, and no others."""
        return set(self.columns) - {"level", "reference", *self._ratio_columns()} == set(_BASIC)

    def _entries(self, row: dict[Any, Any]) -> list[dict[str, Any]]:
        """A term's coefficients."""
        numbers = ["coef", *self._ratio_columns()]
        if not isinstance(row["coef"], dict):
            column = row["level"] if pd.notna(row.get("level")) else row["term"]
            return [{"column": column} | {name: row[name] for name in numbers}]
        return [
            (dict(zip(("column", "output"), key)) if isinstance(key, tuple) else {"column": key})
            | {name: row[name][key] if isinstance(row[name], dict) else np.nan for name in numbers}
            for key in row["coef"]
        ]

    def _lines(self) -> Iterator[_Line]:
        ratio = self._ratio_columns()

        def below(name: str, *cells: str) -> _Line:
            return _Line(name, ["", "", *cells, *[""] * (1 + len(ratio) - len(cells))], False)

        def numbers(entry: dict[str, Any]) -> list[str]:
            return [_digits(entry["coef"], 6), *(_digits(entry[name], 4) for name in ratio)]

        yield _Line("term", [*_BASIC[1:], *(name.replace("_", " ") for name in ratio)], True)
        for row in self.to_dict("records"):
            term, entries = str(row["term"]), self._entries(row)
            sizes = [str(row["df"]), _digits(row["effect"], 4)]
            if not isinstance(row["coef"], dict) and pd.isna(row.get("level")):
                yield _Line(term, [*sizes, *numbers(entries[0])], True)
                continue
            yield _Line(term, [*sizes, *[""] * (1 + len(ratio))], True)
            if pd.notna(row.get("reference")):
                yield below(row["reference"], "reference")
            # Whole columns, each with all its outputs.
            outputs = len({entry.get("output") for entry in entries})
            most = max(1, _MOST_LISTED // outputs) * outputs
            for entry in entries[:most]:
                output = f" for {entry['output']}" if "output" in entry else ""
                yield below(f"{entry['column']}{output}", *numbers(entry))
            if len(entries) > most:
                yield below(f"and {len(entries) - most} more")


def _digits(value: object, count: int) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if np.isnan(value) else f"{value:.{count}g}"
