"""Files of coefficients by name: `name,coef`, and for interaction models `center`.

With several classes or responses, a column `coef[NAME]` for each takes the place of `coef`.
"""

from functools import reduce
from operator import add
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
from .spelling import match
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
    columns, outputs = model.terms_.column_names, model.coefficients().by_output()
    names, values = [INTERCEPT, *columns], [np.r_[own.intercept, own.coef] for own in outputs]
    if has_products := hasattr(model, "center_"):
        first, second = reduce(add, (abs(own.interactions) for own in outputs)).nonzero()
        names += [f"{columns[j]}:{columns[k]}" for j, k in zip(first, second)]
        if len(first):
            values = [np.r_[mains, own.interactions[first, second]] for mains, own in zip(values, outputs)]
    table = pd.DataFrame({"name": names} | dict(zip(_headings(model.output_names()), values)))
    if has_products:
        table["center"] = pd.Series(np.r_[np.nan, model.center_])
    known = Names(columns, has_products)
    for name in names:
        known.place(name)  # an ambiguous name would make the file useless
    return table if model.fitted_.spec.loss.has_level else table[1:]


def read_entries(path: Path, outputs: list | None) -> list[list[Entry]]:
    """Those of each output, in the order of `outputs`, which are their names if there are several."""
    headings, rows = _rows(path, len(outputs or [None]))
    positions = _positions(headings, outputs) if outputs else [0]
    entries: list[list[Entry]] = [[] for _ in positions]
    for line, (name, *cells) in rows:
        with blaming(f"Line {line}"):
            center = _number(*cells[len(positions) :] or ["0"])
            for own, position in zip(entries, positions):
                own.append(Entry(line, original_text(name), _number(cells[position]), center))
    return entries


def _headings(outputs: list | None) -> list[str]:
    return ["coef"] if outputs is None else [f"coef[{name}]" for name in outputs]


def _positions(headings: list[str], outputs: list) -> list[int]:
    """A column is headed by its class or response, as it is or as `fit` writes it."""
    for wanted in _headings(outputs), list(map(str, outputs)):
        if len(set((found := match(wanted, headings)).values())) == len(outputs):
            return [headings.index(found[name]) for name in wanted]
    raise ValueError(f"The header must name a column for each of {list(map(str, outputs))}.")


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


def _rows(path: Path, count: int) -> tuple[list[str], list[Row]]:
    """The headings of `count` values, and rows of a name, those and perhaps a centre, without row numbers."""
    lines = read_lines(path, "utf-8-sig", "Save the file as CSV in UTF-8.")
    rows = split_rows(lines, guess_separator(lines))
    header = rows[0][1] if rows else []
    if header and (count > 1 or not header[0] or is_word(header[-1])):
        rows = rows[1:]
    if not rows:
        raise ValueError("There are no coefficients in the file.")
    has_center = len(header) > count and header[-1].lower() in ("center", "centre")
    width = 1 + count + has_center
    numbered = len(header) == width + 1 and not header[0] and all(row[0].isdecimal() for _, row in rows)
    for line, cells in rows:
        if not count < len(cells) - numbered <= width:
            wanted = "one coefficient" if count == 1 else f"{count} coefficients"
            raise ValueError(
                f"Line {line} has {len(cells)} cell(s). Give a name and {wanted} on each line, "
                "and any centres in a last column headed 'center'."
            )
    return header[: len(header) - has_center][-count:], [(line, cells[numbered:]) for line, cells in rows]


def _number(text: str) -> float:
    """Programs write no thousands separators, so a comma is a decimal mark."""
    try:
        if np.isfinite(number := float(text.replace(",", "."))):
            return number
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a finite number. Give the name first, then the coefficient.")
