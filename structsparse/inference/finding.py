"""A table that is shown together with what it claims."""

from html import escape
from textwrap import fill

import pandas as pd


class Finding(pd.DataFrame):
    """`attrs["statement"]` says what the table guarantees, and under which assumptions.

    `attrs["certified"]` is whether all the fits behind it were.
    """

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n\n{fill(self.attrs.get('statement', ''), 100, break_on_hyphens=False)}"

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and f"{table}<p>{escape(self.attrs.get('statement', ''))}</p>"
