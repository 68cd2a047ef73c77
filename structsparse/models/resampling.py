"""The one resampling loop. A task is a pure function of its arguments, so any joblib backend can run it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from ..arrays import Mask
from ..solvers.path import End, Fits

Result = TypeVar("Result")
_pools = cache(ThreadpoolController)  # finding the libraries takes as long as a small path


@dataclass
class Signal:
    """Threads cannot be killed, so a task looks here between its steps."""

    abandoned: bool = False

    def ends(self, _: Fits) -> dict[End, Mask]:
        """As a path's `StopRule`."""
        return {End.ABANDONED: np.array([True])} if self.abandoned else {}


def progress_bar(fits: int, verbose: int | None) -> tqdm:
    """By default, it shows on a terminal after two seconds."""
    hidden = None if verbose is None else not verbose
    return tqdm(total=fits, unit="fit", leave=False, delay=0 if verbose else 2, disable=hidden)


def shares_memory(n_jobs: int | None) -> bool:
    """Whether tasks that release the GIL would run side by side, in threads of this process."""
    backend = get_active_backend(prefer="threads")[0]
    return effective_n_jobs(n_jobs) > 1 and getattr(backend, "supports_sharedmem", False)


def run_all(
    task: Callable[[Any, Signal], Result],
    items: Sequence,
    n_jobs: int | None,
    threads: bool,
    done: Callable[[], Any],
) -> list[Result]:
    """`threads` says that the task releases the GIL. `done` is called after each item."""
    # Resolved here, as a preference for threads makes joblib forget the n_jobs of `parallel_config`.
    results, n_jobs, signal = [], effective_n_jobs(n_jobs), Signal()
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    # A process gets large arrays as copy-on-write maps, since a solver writes to its warm state.
    parallel = Parallel(n_jobs, prefer="threads" if threads else None, return_as=return_as, mmap_mode="c")
    # Threads start at once and share X, but each must keep BLAS to one core.
    with _pools().limit(limits=1, user_api="blas") if threads and n_jobs > 1 else nullcontext():
        try:
            for result in parallel(delayed(task)(item, signal) for item in items):
                results.append(result)
                done()
        finally:
            signal.abandoned = len(results) < len(items)
    return results
