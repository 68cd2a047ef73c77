"""Output files: checked before the work, and replaced only once all of them are complete."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from ..models.saving.files import replacing

# A spreadsheet runs text that starts so, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """`outputs` are by flag."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for flag, path in outputs.items():
        if path is None:
            continue
        if (owner := taken.setdefault(_identity(path), flag)) != flag:
            raise ValueError(f"{flag} {path} would overwrite {owner}.")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise ValueError(f"{flag} {path}: There is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise ValueError(f"{flag} {path} is not a regular file.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"{flag} {path}: Permission denied.")


def _identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def write_all(writers: Mapping[Path, Callable[[Path], Any]]) -> None:
    with ExitStack() as stack:
        for path, write in writers.items():
            try:
                write(stack.enter_context(replacing(path)))
            except OSError as error:
                raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = table.select_dtypes(exclude=["number", "bool"])
    table = table.assign(**{name: column.map(_as_text) for name, column in texts.items()})
    table.rename(columns=_as_text).to_csv(path, index=False)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def original_text(cell: str) -> str:
    """Undoes the protection that `write_csv` gives to text."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
