"""A table that is shown together with what it claims."""

from html import escape
from textwrap import fill
from typing import Any, Self

import pandas as pd


class Finding(pd.DataFrame):
    """`attrs["statement"]` says what the table guarantees, and under which assumptions."""

    def stating(self, statement: str, **figures: Any) -> Self:
        self.attrs.update(statement=statement, **figures)
        return self

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{fill(self.attrs.get('statement', ''), 100)}"

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and f"{table}<p>{escape(self.attrs.get('statement', ''))}</p>"
