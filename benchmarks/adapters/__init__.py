"""One module per program. Each function fits one problem and puts only the public call on the clock."""

import signal
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Answer = dict[str, Any]


@dataclass
class Clock:
    """Times a block. Past the limit, SIGALRM ends the process, even inside compiled code."""

    limit: float = 0.0
    seconds: float = np.nan

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, self.limit)
        self._start = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._start
        signal.setitimer(signal.ITIMER_REAL, 0)


def pack(path: list[dict[tuple[int, int], float]]) -> Array:
    """An interaction path as rows (step, j, k, value), with main effects at j == k."""
    rows = [(step, *pair, value) for step, terms in enumerate(path) for pair, value in terms.items()]
    return np.reshape(rows, (-1, 4))


def matrix(data: dict[str, Array]) -> Any:
    """X, which if it is sparse travels as its three arrays."""
    if "X" in data:
        return data["X"]
    from scipy import sparse  # not every peer's environment has it

    parts = data["entries"], data["indices"], data["indptr"]
    return sparse.csc_matrix(parts, shape=(len(data["y"]), len(data["indptr"]) - 1))
