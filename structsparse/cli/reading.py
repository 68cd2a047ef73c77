"""Delimited text files as people save them. What cannot be read for certain is a one-line ValueError."""

import csv
import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd

from ..models.terms.table import first_where
from .cells import as_levels, as_numbers, clean_text, guess_decimal, in_natural_order, usual_gaps
from .rows import data_rows, find_header, guess_separator, read_lines, split_rows
from .spelling import find_name, match

_SAMPLE = 100  # the lines, and the cells of each, from which the layout is worked out
_ROWS_FOR_TOTALS = 10  # among fewer, a row may be the sum of the others by chance


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Puts the file's name before an error."""
    try:
        yield
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


def read_table(
    path: str | Path,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    header_line: int | None = None,
    missing: Collection[str] = (),
    merge_case: bool | None = None,
    drop: Collection[str] = (),
    factors: Collection[str] = (),
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The file's columns as numbers or text, indexed by line number so that later errors can name the line.

    The options are the command line's; those left at None are worked out from the file. With `like`, an
    earlier table, only that table's columns are read, and headers and levels take its spelling.
    """
    with blaming(path):
        lines = read_lines(path, encoding)
        head = lines[: (header_line or 0) + _SAMPLE]
        separator = separator or guess_separator(head)
        sample = split_rows(head, separator)
        header_end, names = find_header(sample, header_line)
        first_rows = [row[:_SAMPLE] for line, row in sample if line > header_end]
        decimal = decimal or guess_decimal(chain(*first_rows), separator)
        dropped = {find_name(name, names, "--drop") for name in drop}
        declared = [find_name(name, names, "--factors") for name in factors]
        # Factors are read as text, since the codes 1.1 and 1.10 are equal as numbers.
        known_levels: dict[str, list[str]] = {name: [] for name in declared}
        if like is not None:
            spelling = match(names, like.columns)
            names = [spelling.get(name, name) for name in names]
            dropped |= set(names) - set(like.columns)
            known_levels |= {name: list(map(str, like[name].dropna().unique())) for name in _texts(like)}
        kept = [position for position, name in enumerate(names) if name not in dropped]
        if not kept:
            raise ValueError(f"None of its columns is used. The first is {names[0]!r}.")
        # Only for speed: pandas leaves a whole column as text for one gap that it does not know.
        gaps = {
            position: usual_gaps(cells)
            for position, (name, cells) in enumerate(zip(names, zip_longest(*first_rows, fillvalue="")))
            if name not in known_levels
        }
        line_numbers, body = data_rows(lines, header_end, separator, len(names))
        del lines
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            usecols=kept,
            # While the mark is in doubt, a character that never occurs leaves both 1.234 and 1,234 as text.
            decimal="." if separator == "," and decimal is None else decimal or "\x01",
            dtype={position: str for position in kept if names[position] in known_levels} or None,
            keep_default_na=False,
            na_values={position: ["", *missing, *gaps.get(position, ())] for position in kept},
            skipinitialspace=True,
            low_memory=False,
        )
        frame.index, frame.columns = pd.Index(line_numbers, name="line"), pd.Index(names)[kept]
        frame = _drop_unnamed(frame, kept)
        for name in _texts(frame):
            column = clean_text(frame[name], missing)
            parsed = None if name in known_levels else as_numbers(column, decimal)
            if parsed is None:
                parsed = as_levels(column, known_levels.get(name, []), merge_case)
            frame[name] = in_natural_order(parsed) if name in declared else parsed
        if like is None:
            _refuse_totals(frame.select_dtypes("number"))
        return frame


def _refuse_totals(numbers: pd.DataFrame) -> None:
    """A spreadsheet's row of sums would pass for one huge observation."""
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    with np.errstate(all="ignore"):  # infinite values get their own error later
        is_sum = (last - above.sum()).abs() < 1e-3 * last.abs()
    if len(above) >= _ROWS_FOR_TOTALS and is_sum.sum() > len(is_sum) / 2:
        raise ValueError(f"Line {last.name} holds the sums of the rows above it; delete it.")


def _texts(frame: pd.DataFrame) -> pd.Index:
    return frame.select_dtypes(exclude=["number", "bool"]).columns


def _drop_unnamed(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Drops empty spacer columns, and the row names that R and pandas write first."""
    unnamed = frame.columns == ""
    for index in np.flatnonzero(unnamed):
        column, position = frame.iloc[:, index], positions[index]
        holds_row_names = position == 0 and column.is_unique and column.dtype.kind != "f"
        if column.notna().any() and not holds_row_names:
            value = first_where(column, column.notna())
            raise ValueError(f"Column {position + 1} has no name but holds {value}; name it in the header.")
    # The copy joins the columns, which pandas reads apart, and that speeds up all work on a wide frame.
    named = (frame.loc[:, ~unnamed] if unnamed.any() else frame).copy()
    if named.columns.has_duplicates:
        name = named.columns[named.columns.duplicated()][0]
        raise ValueError(f"The header names several columns {name!r}; rename all but one.")
    return named
