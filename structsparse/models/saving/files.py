"""The file around a saved model: its format, version and checksum, and writing it whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

FORMAT, VERSION = "structsparse model", 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write to, which takes the file's place unless there is an error."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    with TemporaryDirectory(prefix=".structsparse-", dir=target.parent) as folder:
        yield (draft := Path(folder, path.name))
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_document(content: dict, path: Path) -> None:
    head = {"format": FORMAT, "version": VERSION, "written_by": f"structsparse {version('structsparse')}"}
    document = head | {"checksum": checksum(content), "model": content}
    text = json.dumps(document, indent=1, allow_nan=False)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_document(path: Path) -> dict:
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a saved model: it is not JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a model that structsparse saved.")
    found = document.get("version")
    if type(found) is not int or found < 1:
        raise ValueError(f"{path} is damaged: its format version is {found!r}.")
    if found > VERSION:
        raise ValueError(
            f"{path} has the format version {found}, which is newer than the version {VERSION} that this "
            "structsparse reads. Upgrade structsparse."
        )
    if document.get("checksum") != checksum(document.get("model")):
        raise ValueError(f"{path} is damaged, or has been edited: its checksum does not match.")
    return document["model"]


def checksum(content: object) -> str:
    """Of the content and not its layout, so that other line endings or indentation do no harm."""
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
