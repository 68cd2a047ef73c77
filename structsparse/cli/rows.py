"""From a file to its header and rows: the separator, titles, empty and ragged lines."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from .cells import marks_that_fit
from .spelling import tidy

_SEPARATORS = "\t;|,"
_ENCODING_ADVICE = "Save the file as CSV in UTF-8, or give its --encoding, such as cp1252 or utf-16."

Row = tuple[int, list[str]]


def read_lines(path: str | Path, encoding: str, advice: str = _ENCODING_ADVICE) -> list[str]:
    try:
        text = Path(path).read_text(encoding=encoding)
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from error
    except UnicodeError as error:
        raise ValueError(f"{error}. {advice}") from error
    except LookupError as error:
        raise ValueError(f"--encoding: there is no encoding {encoding!r}.") from error
    if "\0" in text:  # pandas would cut the cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} has a NUL character. {advice}")
    return text.split("\n")


def split_rows(head: list[str], separator: str) -> list[Row]:
    """The rows that are not empty, each with the number of its last line."""
    reader = csv.reader((line + "\n" for line in head), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, list(map(str.strip, cells))) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _usual_width(sample: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    counts = Counter(len(cells) for _, cells in sample)
    return max(counts.items(), key=lambda item: item[::-1], default=(0, 0))


def guess_separator(head: list[str]) -> str:
    """The one that splits the most rows evenly. Commas lose ties, as they may be decimal marks."""
    widths = {
        mark: _usual_width(split_rows(head, mark))
        for mark in _SEPARATORS
        if any(mark in line for line in head)
    }
    splitting = {mark: n_rows for mark, (width, n_rows) in widths.items() if width > 1}
    return max(splitting, key=splitting.__getitem__, default=",")


def find_header(sample: list[Row], header_line: int | None) -> Row:
    """The given row, or else the first one that is too full to be a title."""
    if not sample:
        raise ValueError("The file is empty.")
    if header_line is None:
        width, _ = _usual_width([(line, without_empty_end(cells)) for line, cells in sample])
        headers = (row for row in sample if _could_be_header(row[1], width))
    else:
        headers = (row for row in sample if row[0] == header_line)
    line, cells = next(headers, (0, []))
    names = [tidy(cell) for cell in without_empty_end(cells)]
    if not names:
        raise ValueError("Found no header; give the line of the column names with --header-line.")
    numeric = [name for name in names if marks_that_fit(name)]
    if header_line is None and numeric and (line > sample[0][0] or 2 * len(numeric) >= len(names)):
        raise ValueError(
            f"Line {line} should name the columns, but has the number {numeric[0]!r}. "
            "Add a header that names every column, or give --header-line."
        )
    return line, names


def _could_be_header(cells: list[str], width: int) -> bool:
    cells = without_empty_end(cells)
    if cells[0].startswith(("#", "sep=")) and len(cells) != width:
        return False
    return (len(cells) == width and all(cells[1:])) or 2 * sum(map(bool, cells)) > width


def without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def data_rows(lines: list[str], header_end: int, separator: str, width: int) -> tuple[list[int], bytes]:
    """Line numbers and text of the rows, each with `width` cells: pandas would pad or shift ragged ones."""
    line_numbers, rows = [], []
    filler = separator + '" \t\xa0'
    remaining: Iterator[tuple[int, str]] = islice(enumerate(lines, start=1), header_end, None)
    for number, line in remaining:
        if not line.strip(filler):
            continue
        if _width(line, separator) != width:
            # The reader takes further lines only while a quoted cell is open.
            source = (text + "\n" for _, text in chain([(number, line)], remaining))
            line = _regular_row(source, number, separator, width)
        line_numbers.append(number)
        rows.append(line)
    if not rows:
        raise ValueError("There are no rows below the header.")
    return line_numbers, "\n".join(rows).encode()


def _width(line: str, separator: str) -> int | None:
    """The number of cells, or None if a quote may be open."""
    if '"' not in line:
        return line.count(separator) + 1
    if line.count('"') % 2:
        return None
    return len(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def _regular_row(source: Iterator[str], number: int, separator: str, width: int) -> str:
    try:
        cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ValueError(f"Line {number} has a stray or unclosed quote ({error}); correct it.") from error
    if len(cells) < width or len(without_empty_end(cells)) > width:
        raise ValueError(
            f"Line {number} has {len(cells)} cell(s), ending in {cells[-1][:40]!r}, but the header has "
            f"{width}. Correct or delete the line, or give --separator or --header-line."
        )
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells[:width])
