"""The first fit in a new process, after imports, against skglm."""

import tempfile
from functools import partial

from .. import problems
from ..report import Table
from ..runner import Runner

NOTE = (
    "One group lasso fit on `factors`, with no warm-up and no repeats. skglm keeps no compiled code on disk."
)


def run(runner: Runner) -> Table:
    table = Table("First fit in a new process", NOTE)
    data, design = problems.grouped("factors", runner.seed)
    data["alphas"] = data["alphas"][[50]]
    score = partial(design.score, data["y"], penalty="lasso", family="gaussian")
    with table.attempt("factors"), tempfile.TemporaryDirectory() as cache:
        theirs = runner.peer("skglm.single", data, numba_cache=cache)
        # The first run fills the cache that the second one reads.
        for state, limit in ("Empty Numba cache", 15), ("Warm Numba cache", 0.5):
            ours = runner.ours("single", data, numba_cache=cache)
            table.add(state, "skglm", theirs, ours, score)
            table.verdict(f"{state}, at most {limit} s", f"{ours['seconds']:.2f} s", ours["seconds"] <= limit)
    return table
