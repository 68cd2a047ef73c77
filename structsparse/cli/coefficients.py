"""Files of coefficients by name: `name,coef`, and for interaction models `center`."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from ..models.base import SparseModel
from ..models.coefficients import Coefficients
from ..models.terms import product_readings
from ..models.terms.table import no_such_column
from .cells import is_word
from .reading import blaming
from .rows import Row, guess_separator, read_lines, split_rows, without_empty_end
from .spelling import tidy
from .writing import original_text

_INTERCEPT = "(Intercept)"

Place = tuple[int, ...]  # no column for the intercept, one for a main effect, two for a product


class _Names:
    """Finds a coefficient by our name for it, or else by R's."""

    def __init__(self, model: SparseModel) -> None:
        self.columns, self.has_products = model.terms_.column_names, hasattr(model, "center_")
        self.ours: dict[str, list[Place]] = {_INTERCEPT: [()]}
        self.foreign: dict[str, list[Place]] = {"Intercept": [()], "intercept": [()], "const": [()]}
        for position, name in enumerate(map(tidy, self.columns)):
            self.ours.setdefault(name, []).append((position,))
            self.foreign.setdefault(re.sub(r"\[([^][]*)\](?=:|$)", r"\1", name), []).append((position,))
        self.foreign |= self.ours

    def place(self, name: str) -> Place:
        readings = list(product_readings(tidy(name))) if self.has_products else [(tidy(name),)]
        for known in (self.ours, self.foreign):
            found = [
                tuple(sorted(sum(places, ())))
                for parts in readings
                for places in product(*(known.get(part, []) for part in parts))
                if len(parts) == 1 or all(places)
            ]
            if len(found) > 1:
                raise ValueError(f"The name {name!r} fits several coefficients; rename a column of the data.")
            if found:
                return found[0]
        raise no_such_column(name, self.columns)


def coefficient_table(model: SparseModel) -> pd.DataFrame:
    """The intercept, every column, and the products that are not zero."""
    columns = model.terms_.column_names
    table = pd.DataFrame({"name": [_INTERCEPT, *columns], "coef": np.r_[model.intercept_, model.coef_]})
    if hasattr(model, "center_"):
        table["center"] = np.r_[np.nan, model.center_]
        products = sparse.coo_array(model.interaction_coef_)
        labels = [f"{columns[j]}:{columns[k]}" for j, k in zip(products.row, products.col)]
        table = pd.concat([table, pd.DataFrame({"name": labels, "coef": products.data})], ignore_index=True)
    names = _Names(model)
    for name in table["name"]:
        names.place(name)  # an ambiguous name would make the file useless
    return table


def read_coefficients(path: Path, model: SparseModel) -> tuple[Coefficients, bool]:
    """The file's answer about the fitted model's own centre, and whether it gives an intercept."""
    names, width = _Names(model), len(model.coef_)
    values: dict[Place, float] = {}
    center = np.zeros(width)
    with blaming(path):
        for line, (name, value, *centred) in _rows(path):
            with blaming(f"Line {line}"):
                number, place = _number(value), names.place(original_text(name))
                if place in values:
                    raise ValueError(f"{name!r} is listed twice.")
                values[place] = number
                if len(place) == 1 and any(centred):
                    center[place] = _number(centred[0])
    coef = np.array([values.get((j,), 0.0) for j in range(width)])
    products = sparse.dok_array((width, width))
    for place, number in values.items():
        if len(place) == 2:
            products[place] = number
    form, shift = sparse.csr_array(products), getattr(model, "center_", 0) - center
    intercept = values.get((), 0.0) + shift @ (coef + form @ shift)
    moved = Coefficients(intercept, coef + (form + form.T) @ shift, form if names.has_products else None)
    return moved, () in values


def _rows(path: Path) -> list[Row]:
    """Rows of a name, a value and perhaps a centre, without the header and any row numbers."""
    lines = read_lines(path, "utf-8-sig", "Save the file as CSV in UTF-8.")
    rows = split_rows(lines, guess_separator(lines))
    end = max((len(without_empty_end(cells)) for _, cells in rows), default=0)
    rows = [(line, cells[:end]) for line, cells in rows]
    header = rows[0][1] if rows else []
    if header and (not header[0] or is_word(header[-1])):
        rows = rows[1:]
    if not rows:
        raise ValueError("There are no coefficients in the file.")
    width = 3 if header[-1].lower() in ("center", "centre") else 2
    numbered = len(header) == width + 1 and not header[0] and all(row[0].isdecimal() for _, row in rows)
    for line, cells in rows:
        if len(cells) != width + numbered:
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
