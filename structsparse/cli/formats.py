"""Each kind of file as a frame of raw cells. pandas does the parsing."""

import io
from collections.abc import Callable, Collection
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from .cells import guess_decimal, usual_gaps
from .rows import SPACES, data_rows, find_header, guess_separator, read_lines, split_rows
from .spelling import tidy

_SAMPLE = 100  # the lines, and the cells of each, from which the layout is worked out
# Before version 3.1, pandas' default parser reads 17 digits, and counts leading zeros among them.
_EXACT = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}


class TextFile:
    """Delimited text. Its rows are indexed by line number, so that later errors can name the line."""

    def __init__(
        self, lines: list[str], separator: str | None, decimal: str | None, header_line: int | None
    ) -> None:
        head = lines[: (header_line or 0) + _SAMPLE]
        self.lines, self.separator = lines, separator or guess_separator(head)
        sample = split_rows(head, self.separator)
        self.header_end, self.names = find_header(sample, header_line)
        rows = [cells for line, cells in sample if line > self.header_end]
        # R's write.table has no name over its row names. Between commas, only quotes tell it from a fault.
        like_r = self.separator in (SPACES, "\t") or lines[self.header_end - 1].startswith('"')
        if like_r and {len(cells) for cells in rows} == {len(self.names) + 1}:
            self.names.insert(0, "")
        self.first_rows = [cells[:_SAMPLE] for cells in rows]
        self.decimal = decimal or guess_decimal(chain(*self.first_rows), self.separator)

    def read(self, kept: list[int], texts: set[int], missing: Collection[str]) -> pd.DataFrame:
        numbers, body = data_rows(self.lines, self.header_end, self.separator, len(self.names))
        self.lines.clear()  # to make room for the frame
        # pandas leaves a whole column as text for one gap that it does not know, and text is slow to convert.
        columns = enumerate(zip_longest(*self.first_rows, fillvalue=""))
        gaps = {position: usual_gaps(cells) for position, cells in columns if position not in texts}
        return pd.read_csv(
            io.BytesIO(body),
            sep=self.separator,
            header=None,
            usecols=kept,
            # While the mark is in doubt, a character that never occurs leaves both 1.234 and 1,234 as text.
            decimal=self.decimal or ("." if self.separator in (",", SPACES) else "\x01"),
            dtype=dict.fromkeys(texts, str) or None,
            keep_default_na=False,
            na_values={position: ["", *missing, *gaps.get(position, ())] for position in kept},
            skipinitialspace=True,
            low_memory=False,
            **_EXACT,
        ).set_axis(pd.Index(numbers, name="line"))


class TypedFile:
    """A file that stores its columns' types. Its rows are numbered from 1."""

    decimal = "."

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame.empty:
            raise ValueError("The file has no rows.")
        self.frame = frame.reset_index(drop=not any(frame.index.names))
        self.names = [tidy(str(name)) for name in self.frame.columns]

    def read(self, kept: list[int], texts: set[int], missing: Collection[str]) -> pd.DataFrame:
        frame = self.frame.iloc[:, kept].set_axis(pd.RangeIndex(1, len(self.frame) + 1, name="row"))
        codes = pd.to_numeric(pd.Series(list(missing), dtype=object), errors="coerce").dropna()
        return frame.mask(frame.isin([*missing, *codes])) if missing else frame


def open_file(
    path: Path, encoding: str, separator: str | None, decimal: str | None, header_line: int | None
) -> TextFile | TypedFile:
    match path.suffix.lower():
        case ".parquet":
            return TypedFile(_load(pd.read_parquet, path, "parquet"))
        case ".dta":
            return TypedFile(pd.read_stata(path))
        case ".xlsx" | ".xlsm":
            # A sheet has titles, empty rows and mixed cells as text does, so it is read as text.
            sheet = _load(
                pd.read_excel, path, "excel", engine="openpyxl", header=None, dtype=object, na_filter=False
            )
            text = sheet.replace(r"[\r\n]", " ", regex=True).to_csv(
                header=False, index=False, lineterminator="\n"
            )
            return TextFile(text.split("\n"), ",", decimal or ".", header_line)
    return TextFile(read_lines(path, encoding), separator, decimal, header_line)


def _load(reader: Callable, path: Path, extra: str, **options: Any) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            return reader(file, **options)
    except BadZipFile as error:
        raise ValueError("The file is damaged, or is no Excel workbook.") from error
    except ImportError as error:
        raise ValueError(f"To read this kind of file, run: pip install 'structsparse[{extra}]'") from error
