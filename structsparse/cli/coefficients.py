"""Files of coefficients by name: `name,coef`, and for interaction models `center`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ..arrays import Floats
from ..models.base import SparseModel
from .cells import is_word
from .names import INTERCEPT, Names, Place
from .reading import blaming
from .rows import Row, guess_separator, read_lines, split_rows
from .writing import original_text


class Entry(NamedTuple):
    line: int
    name: str
    value: float
    center: float


class Answer(NamedTuple):
    coef: Floats
    intercept: float | None
    interaction_coef: sparse.csr_array | None


def coefficient_table(model: SparseModel) -> pd.DataFrame:
    """The intercept, every column, and the products that are not zero."""
    columns = model.terms_.column_names
    table = pd.DataFrame({"name": [INTERCEPT, *columns], "coef": np.r_[model.intercept_, model.coef_]})
    if hasattr(model, "center_"):
        table["center"] = np.r_[np.nan, model.center_]
        products = sparse.coo_array(model.interaction_coef_)
        labels = [f"{columns[j]}:{columns[k]}" for j, k in zip(products.row, products.col)]
        table = pd.concat([table, pd.DataFrame({"name": labels, "coef": products.data})], ignore_index=True)
    names = Names(columns, hasattr(model, "center_"))
    for name in table["name"]:
        names.place(name)  # an ambiguous name would make the file useless
    return table


def read_entries(path: Path) -> list[Entry]:
    entries = []
    for line, (name, value, *centre) in _rows(path):
        with blaming(f"Line {line}"):
            entries.append(Entry(line, original_text(name), _number(value), _number(*centre or ["0"])))
    return entries


def assemble(entries: list[Entry], names: Names, our_center: Floats, sizes: Floats) -> Answer:
    """The file's answer, restated for columns less `our_center`. `sizes` are their largest values."""
    width = len(names.columns)
    values: dict[Place, float] = {}
    their_center = np.zeros(width)
    for line, name, value, center in entries:
        with blaming(f"Line {line}"):
            if (place := names.place(name)) in values:
                raise ValueError(f"{name!r} is listed twice.")
        values[place] = value
        if len(place) == 1:
            their_center[place] = center
    coef = np.array([values.get((j,), 0.0) for j in range(width)])
    products = sparse.dok_array((width, width))
    for place, value in values.items():
        if len(place) == 2:
            products[place] = value
    form, shift = sparse.csr_array(products), our_center - their_center
    shift[np.abs(shift) <= 1e-12 * sizes] = 0  # rounding must not give an intercept to a model without one
    intercept = values[()] + shift @ (coef + form @ shift) if () in values else None
    return Answer(coef + (form + form.T) @ shift, intercept, form if names.has_products else None)


def _rows(path: Path) -> list[Row]:
    """Rows of a name, a value and perhaps a centre, without the header and any row numbers."""
    lines = read_lines(path, "utf-8-sig", "Save the file as CSV in UTF-8.")
    rows = split_rows(lines, guess_separator(lines))
    header = rows[0][1] if rows else []
    if header and (not header[0] or is_word(header[-1])):
        rows = rows[1:]
    if not rows:
        raise ValueError("There are no coefficients in the file.")
    width = 3 if header[-1].lower() in ("center", "centre") else 2
    numbered = len(header) == width + 1 and not header[0] and all(row[0].isdecimal() for _, row in rows)
    for line, cells in rows:
        if not 2 <= len(cells) - numbered <= width:
            raise ValueError(
                f"Line {line} has {len(cells)} cell(s). Give a name and one coefficient on each line, "
                "and any centres in a last column headed 'center'."
            )
    return [(line, cells[numbered:]) for line, cells in rows]


def _number(text: str) -> float:
    """Programs write no thousands separators, so a comma is a decimal mark."""
    try:
        if np.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a finite number. Give the name first, then the coefficient.")
