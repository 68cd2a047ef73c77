"""An on-disk cache of compiled code that survives races, edits and damaged files.

Numba's own cache numbers its files in an index. Two processes that compile at once can take the same number
for different argument types, and it watches only the kernel's own source file. Here there is no index: a
file is named after everything that its code depends on, and opens with a checksum.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_FOLDER = Path(__file__).parent
# Every file from which a kernel takes code or a constant.
SOURCES = [
    *sorted(_FOLDER.glob("*.py")),
    _FOLDER.parent / "penalties" / "table.py",
    _FOLDER.parent / "tuning.py",
]
_BUILD = hashlib.sha256(
    b"".join(path.read_bytes() for path in SOURCES) + f"{sys.version} {numba.__version__}".encode()
).hexdigest()


class CheckedCache(FunctionCache):
    """Numba still finds the folder and serialises the code. Only the files are ours."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(
            Path(self.cache_path), f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
        )


class _Files:
    """One file for each `key`, which holds the argument types and the processor's features."""

    def __init__(self, folder: Path, kernel: str) -> None:
        self._folder, self._kernel = folder, kernel

    def load(self, key: tuple) -> Any:
        """None, which has the kernel compiled anew, unless the file is whole and meant for this key."""
        path = self._path(key)
        with suppress(OSError):
            checksum, _, payload = path.read_bytes().partition(b"\n")
            if checksum == _checksum(path, payload):
                return pickle.loads(payload)
        return None

    def save(self, key: tuple, code: Any) -> None:
        path, payload = self._path(key), dumps(code)
        draft = path.with_suffix(f".{uuid4().hex}")
        with suppress(OSError):  # a full disk costs only the next process's time
            try:
                draft.write_bytes(_checksum(path, payload) + b"\n" + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, key: tuple) -> Path:
        digest = hashlib.sha256(f"{_BUILD} {key!r}".encode()).hexdigest()
        return self._folder / f"{self._kernel}-{digest[:32]}.nbc"


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).hexdigest().encode()
