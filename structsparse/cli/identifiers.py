"""Numeric columns that name the rows, and that a fit would take for measurements."""

import re
import warnings

import numpy as np
import pandas as pd

_FEW_ROWS = 20
_NAMES_AN_ID = re.compile(r"(?i:(^|[\W_])(id|identifier|rownames?)($|[\W_]))|[a-z](Id|ID)$|^Unnamed: 0")
# These words also name counts and measurements, so the values must be mostly distinct too.
_MAY_NAME_AN_ID = re.compile(r"(^|[\W_])(no|nr|number|code|key|row|case|subject|patient)\W*$", re.IGNORECASE)


def warn_of_identifiers(table: pd.DataFrame) -> None:
    if len(table) <= _FEW_ROWS:
        return
    for name, column in table.select_dtypes("number").items():
        if sign := _sign_of_identifier(str(name), column):
            warnings.warn(f"Column {name!r} {sign}; if it is an identifier, --drop it.", stacklevel=2)


def _sign_of_identifier(name: str, column: pd.Series) -> str | None:
    whole = column.dtype.kind in "iu"
    if whole and int(column.max()) - int(column.min()) + 1 == len(column) and column.is_unique:
        return "counts the rows"
    if _NAMES_AN_ID.search(name) or (_MAY_NAME_AN_ID.search(name) and column.nunique() > len(column) / 2):
        return "is fitted as a number" if np.all(column.dropna() % 1 == 0) and column.nunique() > 2 else None
    return None
