"""The layout of a text file: its separator, its header, and which lines hold data."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from .cells import marks_that_fit
from .spelling import tidy

SPACES = " "  # as a separator, any run of spaces and tabs
_SEPARATORS = "\t;|,"
_ENCODING_ADVICE = "Save the file as CSV in UTF-8, or give its --encoding, such as cp1252 or utf-16."

Row = tuple[int, list[str]]  # the number of its last line, and its cells

csv.field_size_limit(2**31 - 1)


def read_lines(path: str | Path, encoding: str, advice: str = _ENCODING_ADVICE) -> list[str]:
    try:
        text = Path(path).read_text(encoding=encoding)
    except UnicodeError as error:
        raise ValueError(f"{error}. {advice}") from error
    except LookupError as error:
        raise ValueError(f"--encoding: there is no encoding {encoding!r}.") from error
    if "\0" in text:  # pandas would cut the cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} has a NUL character. {advice}")
    return text.split("\n")


def plain_spaces(lines: list[str], separator: str) -> list[str]:
    return [line.replace("\t", " ").strip() for line in lines] if separator == SPACES else lines


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def split_rows(lines: list[str], separator: str) -> list[Row]:
    """The rows that are not empty, without padding or empty cells at their ends."""
    rows = _reader((line + "\n" for line in plain_spaces(lines, separator)), separator)
    return [(line, cells) for line, row in rows if (cells := _trimmed(row))]


def _trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _usual_rows(rows: list[Row]) -> list[list[str]]:
    """Those with the commonest number of cells."""
    counts = Counter(len(cells) for _, cells in rows)
    width = max(counts, key=lambda width: (counts[width], width), default=0)
    return [cells for _, cells in rows if len(cells) == width]


def guess_separator(head: list[str]) -> str:
    """The mark that splits the most rows evenly. Commas lose ties, as they may be decimal marks."""
    marks = [mark for mark in _SEPARATORS if any(mark in line for line in head)]
    even = {mark: _usual_rows([row for row in _reader(head, mark) if any(row[1])]) for mark in marks}
    even = {mark: rows for mark, rows in even.items() if rows and len(rows[0]) > 1} or {",": []}
    mark = max(even, key=lambda mark: len(even[mark]))
    # Spaces also occur in titles and in text, so they count only if that mark leaves no row of names.
    if even[mark] and not any(marks_that_fit(cell.strip()) for cell in even[mark][0]):
        return mark
    spaced = split_rows(head, SPACES)
    usual = _usual_rows(spaced)
    return SPACES if len(usual) > len(even[mark]) and min(len(spaced[0][1]), len(usual[0])) > 1 else mark


def find_header(sample: list[Row], header_line: int | None) -> Row:
    """The given row, or else the first one that is too full to be a title."""
    if not sample:
        raise ValueError("The file is empty.")
    width = len(_usual_rows(sample)[0])
    wanted = (row for row in sample if row[0] == header_line)
    line, cells = next(
        wanted if header_line else (row for row in sample if _is_header(row[1], width)), (0, [])
    )
    if not cells:
        raise ValueError("Found no header; give the line of the column names with --header-line.")
    numeric = [cell for cell in cells if marks_that_fit(cell)]
    if header_line is None and numeric and (line > sample[0][0] or 2 * len(numeric) >= len(cells)):
        raise ValueError(
            f"Line {line} should name the columns, but has the number {numeric[0]!r}. "
            "Add a header that names every column, or give --header-line."
        )
    return line, [tidy(cell) for cell in cells]


def _is_header(cells: list[str], width: int) -> bool:
    if cells[0].startswith(("#", "sep=")) and len(cells) != width:
        return False
    return (len(cells) == width and all(cells[1:])) or 2 * sum(map(bool, cells)) > width


def data_rows(lines: list[str], header_end: int, separator: str, width: int) -> tuple[list[int], bytes]:
    """The line number of each row below the header, and their text, which is then safe to give to pandas.

    pandas tells no line numbers, pads a short row, and joins the rows between two stray quotes.
    """
    numbers, kept, filler = [], [], f'{separator}" \t\xa0'
    lines = plain_spaces([*lines, ""], separator)  # one more, so that an open quote always spans lines
    remaining = islice(enumerate(lines, start=1), header_end, None)
    following = (line for _, line in remaining)
    for number, line in remaining:
        if not line.lstrip(filler):
            continue
        if '"' in line or separator == SPACES or line.count(separator) != width - 1:
            # The reader takes further lines only while a quoted cell is open.
            source = chain([line], following)
            cells = next(reader := csv.reader(source, delimiter=separator, skipinitialspace=True))
            if reader.line_num > 1:
                line = _closed_quotes(lines[number - 1 : number - 1 + reader.line_num], number, separator)
            if len(cells) != width and not len(_trimmed(cells)) <= width <= len(cells):
                raise ValueError(
                    f"Line {number} has {len(cells)} cell(s), ending in {cells[-1][:40]!r}, but the header "
                    f"has {width}. Correct or delete the line, or give --separator or --header-line."
                )
        numbers.append(number)
        kept.append(line)
    if not kept:
        raise ValueError("There are no rows below the header.")
    return numbers, "\n".join(kept).encode()


def _closed_quotes(lines: list[str], number: int, separator: str) -> str:
    """A row of several lines, unless it only seems one."""
    try:
        list(_reader(lines, separator, strict=True))
    except csv.Error as error:
        raise ValueError(f"Line {number} has a stray or unclosed quote ({error}); correct it.") from error
    return "\n".join(lines)
