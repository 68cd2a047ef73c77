"""Ten-fold cross-validation of group SCAD against cv.grpreg."""

from functools import partial

import numpy as np

from .. import problems
from ..adapters import Answer
from ..report import Table
from ..runner import Runner
from . import reached
from .scad import MODEL

NOTE = """\
The same folds and alphas. Accuracy is that of the final fit, at the alpha that we chose. That alpha must be
within one standard error of the best on cv.grpreg's own error curve."""


def run(runner: Runner) -> Table:
    table, gains = Table("10-fold cross-validation of group SCAD", NOTE, convex=False), {}
    for name in runner.names("GROUPED"):
        with table.attempt(name):
            data, design = problems.grouped(name, runner.seed)
            data["folds"] = np.random.default_rng(runner.seed).permutation(len(data["y"])) % 10
            theirs, score = runner.peer("grpreg.cv", data), partial(design.score, data["y"], **MODEL)
            one, two = (runner.ours("cv", reached(data, theirs), n_jobs=n_jobs) for n_jobs in (1, 2))
            table.check(one["alphas"] == two["alphas"], f"{name}: n_jobs changed our choice of alpha")
            if "alphas" in theirs:
                theirs = _at_our_alpha(table, name, theirs, one["alphas"])
            table.add(name, "cv.grpreg", theirs, one, score)
            table.add(f"{name}, n_jobs=2", "cv.grpreg", theirs, two, score)
            gains[name] = one["seconds"] / two["seconds"]
    table.target("One core", [row for row in table.rows if row.workload in gains], each=10)
    for name, gain in gains.items():
        table.verdict(f"Second core on {name}, at least 1.7x more", f"{gain:.2f}x", gain >= 1.7)
    return table


def _at_our_alpha(table: Table, name: str, theirs: Answer, alpha: float) -> Answer:
    errors, chosen = theirs["errors"], abs(theirs["alphas"] - alpha).argmin()
    limit = errors.min() + theirs["standard_errors"][errors.argmin()]
    table.check(errors[chosen] <= limit, f"{name}: cv.grpreg rejects our choice of alpha")
    return theirs | {key: theirs[key][[chosen]] for key in ("alphas", "coefs", "intercepts")}
