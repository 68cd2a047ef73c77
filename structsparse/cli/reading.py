"""Delimited text files as people save them. What cannot be read for certain is a one-line ValueError."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..models.terms.table import first_where, no_such_column

_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_MISSING_WORDS = {"na", "n/a", "#n/a", "<na>", "nan", "null"}
_MISSING_NUMBERS = _MISSING_WORDS | {"", "none", "-", "?"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        r"|[-+]?inf(inity)?"
    )
    for mark, other in (".,", ",.")
}

Row = tuple[int, list[str]]


def read_table(
    path: str | Path,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    header_line: int | None = None,
    missing: Collection[str] = (),
    merge_case: bool | None = None,
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The file's columns as numbers or text, indexed by line number so that later errors can name the line.

    Options left at None are worked out from the file. `missing` lists cells that count as empty.
    `merge_case` says whether levels that differ only in case are the same level. With `like`, an earlier
    table, headers and levels take that table's spelling.
    """
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise ValueError(f"The separator must be one character such as ';' or a tab, not {separator!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    try:
        lines = _read_lines(path, encoding)
        head = lines[: (header_line or 0) + _SAMPLE_LINES]
        separator = separator or _guess_separator(head)
        sample = _sample(head, separator)
        header_end, names = _find_header(sample, header_line)
        decimal = decimal or _guess_decimal([row for row in sample if row[0] > header_end], separator)
        known_levels: dict[str, list[str]] = {}
        if like is not None:
            spelling = _match(names, like.columns)
            names = [spelling.get(name, name) for name in names]
            texts = like.select_dtypes(exclude=["number", "bool"])
            known_levels = {name: texts[name].dropna().astype(str).unique().tolist() for name in texts}
        line_numbers, body = _data_rows(lines, header_end, separator, len(names))
        del lines
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            # While the mark is in doubt, a character that never occurs leaves both 1.234 and 1,234 as text.
            decimal="." if separator == "," and decimal is None else decimal or "\x01",
            dtype={position: str for position, name in enumerate(names) if name in known_levels},
            keep_default_na=False,
            na_values=["", *missing],
            skipinitialspace=True,
            low_memory=False,
        )
        frame.index, frame.columns = pd.Index(line_numbers, name="line"), pd.Index(names)
        frame = _drop_unnamed(frame)
        for name in frame.select_dtypes(exclude=["number", "bool"]):
            column = _clean_text(frame[name], missing)
            parsed = None if name in known_levels else _as_numbers(column, decimal)
            frame[name] = (
                _as_levels(column, known_levels.get(name, []), merge_case) if parsed is None else parsed
            )
        return frame
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from error


def find_column(frame: pd.DataFrame, name: str) -> str:
    """The frame's spelling of a column name that may differ in case or padding."""
    spelling = _match([name], frame.columns)
    if name not in spelling:
        raise no_such_column(name, frame.columns)
    return spelling[name]


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _fold(text: str) -> str:
    """What all spellings of a name, level or number share."""
    return _tidy(unicodedata.normalize("NFKC", text)).casefold().replace("\u2212", "-").removesuffix(".")


def _by_fold(texts: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for text in texts:
        spellings[_fold(text)].append(text)
    return spellings


def _match(texts: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each text's known spelling: itself, or else the only one that folds alike."""
    spellings = _by_fold(known)
    candidates = ((text, spellings.get(_fold(text), [])) for text in texts)
    return {
        text: text if text in alike else alike[0]
        for text, alike in candidates
        if text in alike or len(alike) == 1
    }


def _read_lines(path: str | Path, encoding: str) -> list[str]:
    advice = "Save the file as CSV in UTF-8, or give its encoding, such as cp1252 or utf-16."
    try:
        text = Path(path).read_text(encoding=encoding)
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from error
    except UnicodeError as error:
        raise ValueError(f"{error}. {advice}") from error
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}.") from error
    if "\0" in text:  # pandas would cut the cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} has a NUL character. {advice}")
    return text.split("\n")


def _sample(head: list[str], separator: str) -> list[Row]:
    """The rows that are not empty, each with the number of its last line."""
    reader = csv.reader((line + "\n" for line in head), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [_tidy(cell) for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _usual_width(sample: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    counts = Counter(len(cells) for _, cells in sample)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def _guess_separator(head: list[str]) -> str:
    """The one that splits the most rows evenly. Commas lose ties, as they may be decimal marks."""
    widths = {
        mark: _usual_width(_sample(head, mark)) for mark in _SEPARATORS if any(mark in line for line in head)
    }
    splitting = {mark: n_rows for mark, (width, n_rows) in widths.items() if width > 1}
    return max(splitting, key=splitting.__getitem__, default=",")


def _marks_that_fit(text: str) -> set[str]:
    """The decimal marks under which the text is a number."""
    return {mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)}


def _guess_decimal(rows: list[Row], separator: str) -> str | None:
    fitting = (_marks_that_fit(cell) for _, cells in rows for cell in cells[:_SAMPLE_LINES])
    certain = {marks.pop() for marks in fitting if len(marks) == 1}
    return certain.pop() if len(certain) == 1 and separator not in certain else None


def _find_header(sample: list[Row], header_line: int | None) -> Row:
    """The given row, or else the first one that is too full to be a title."""
    if not sample:
        raise ValueError("The file is empty.")
    if header_line is None:
        width, _ = _usual_width([(line, _without_empty_end(cells)) for line, cells in sample])
        headers = (row for row in sample if _could_be_header(row[1], width))
    else:
        headers = (row for row in sample if row[0] == header_line)
    line, cells = next(headers, (0, []))
    names = _without_empty_end(cells)
    if not names:
        raise ValueError("Found no header; give the number of the line that holds the column names.")
    numeric = [name for name in names if _marks_that_fit(name)]
    if header_line is None and numeric and (line > sample[0][0] or 2 * len(numeric) >= len(names)):
        raise ValueError(
            f"Line {line} should name the columns, but has the number {numeric[0]!r}. "
            "Add a header that names every column, or give the header line."
        )
    return line, names


def _could_be_header(cells: list[str], width: int) -> bool:
    cells = _without_empty_end(cells)
    if cells[0].startswith(("#", "sep=")) and len(cells) != width:
        return False
    return (len(cells) == width and all(cells[1:])) or 2 * sum(map(bool, cells)) > width


def _without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _data_rows(lines: list[str], header_end: int, separator: str, width: int) -> tuple[list[int], bytes]:
    """Line numbers and text of the rows, each with `width` cells: pandas would pad or shift ragged ones."""
    line_numbers, rows = [], []
    filler = separator + '" \t\xa0'
    remaining: Iterator[tuple[int, str]] = islice(enumerate(lines, start=1), header_end, None)
    for number, line in remaining:
        if not line.strip(filler):
            continue
        if line.count(separator) != width - 1 or ('"' in line and line.count('"') % 2):
            # The reader takes further lines only while a quoted cell is open.
            source = (text + "\n" for _, text in chain([(number, line)], remaining))
            line = _regular_row(source, number, separator, width)
        line_numbers.append(number)
        rows.append(line)
    if not rows:
        raise ValueError("There are no rows below the header.")
    return line_numbers, "\n".join(rows).encode()


def _regular_row(source: Iterator[str], number: int, separator: str, width: int) -> str:
    try:
        cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(f"Line {number} has a stray or unclosed quote ({error}); correct it.") from error
    if len(cells) < width or len(_without_empty_end(cells)) > width:
        raise ValueError(
            f"Line {number} has {len(cells)} cell(s), ending in {cells[-1][:40]!r}, but the header has "
            f"{width}. Correct or delete the line, or give the separator or the header line."
        )
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells[:width])


def _drop_unnamed(frame: pd.DataFrame) -> pd.DataFrame:
    """Drops empty spacer columns, and the row names that R and pandas write first."""
    unnamed = frame.columns == ""
    for position in np.flatnonzero(unnamed):
        column = frame.iloc[:, position]
        holds_row_names = position == 0 and column.is_unique and column.dtype.kind != "f"
        if column.notna().any() and not holds_row_names:
            value = first_where(column, column.notna())
            raise ValueError(f"Column {position + 1} has no name but holds {value}; name it in the header.")
    named = frame.loc[:, ~unnamed].copy() if unnamed.any() else frame
    if named.columns.has_duplicates:
        name = named.columns[named.columns.duplicated()][0]
        raise ValueError(f"The header names several columns {name!r}; rename all but one.")
    return named


def _clean_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    tidied = {value: _tidy(str(value)) for value in column.dropna().unique().tolist()}
    return column.map({value: text for value, text in tidied.items() if text and text not in missing})


def _as_numbers(column: pd.Series, decimal: str | None) -> pd.Series | None:
    """None unless every cell is a number or a sign of a missing one."""
    texts, marks = {}, {".", ","}
    for value in column.dropna().unique().tolist():
        if (text := _fold(value)) not in _MISSING_NUMBERS:
            texts[value] = text
            marks &= _marks_that_fit(text)
            if not marks:
                return None
    if not texts and column.notna().any():
        return None
    readings = []
    for mark in [decimal] if decimal in marks else marks:
        plain = str.maketrans(mark, ".", ".,' ".replace(mark, ""))
        readings.append(column.map({value: float(text.translate(plain)) for value, text in texts.items()}))
    differs = (readings[0] != readings[-1]) & readings[0].notna()
    if differs.any():
        raise ValueError(
            f"Column {column.name!r} has {first_where(column, differs)}, where the mark could separate "
            "decimals or thousands; give the decimal mark."
        )
    numbers = readings[0].astype(np.float64)
    is_whole = (numbers.abs() < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype(np.int64) if is_whole else numbers


def _as_levels(column: pd.Series, known: list[str], merge_case: bool | None) -> pd.Series:
    """Gives each level one spelling: the known one, or else its commonest."""
    values = column.value_counts().index.tolist()
    spelling = {value: value for value in values}
    if merge_case is not False:
        matched = _match(values, known)
        spelling |= matched
        for folded, alike in _by_fold(value for value in values if value not in matched).items():
            # In short codes case often matters, as in the genotypes AA, Aa and aa.
            if len(alike) > 1 and merge_case is None and len(folded) <= 2 and folded != "no":
                raise ValueError(
                    f"Column {column.name!r} has both {alike[0]!r} and "
                    f"{first_where(column, column == alike[1])}; "
                    "spell them alike, or say whether to merge levels that differ in case."
                )
            spelling |= dict.fromkeys(alike, alike[0])
    for value in values:
        if value.lower() in _MISSING_WORDS and value not in known:
            warnings.warn(
                f"Column {column.name!r} has {first_where(column, column == value)}, which is read as a "
                "level; list it as a missing value if it is one.",
                stacklevel=3,
            )
    return column.map(spelling)
