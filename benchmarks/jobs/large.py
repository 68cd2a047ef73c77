"""Very many products, and a second core."""

import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from structsparse import InteractionRegressor, verify

from .. import problems, tables, workloads
from ..report import Table, rounded
from ..runner import Runner
from .real import best_time, model_for

FIRST_RELEASE = "a97b7fa"
_TIMER = """
import time, workloads
from structsparse import InteractionRegressor
InteractionRegressor(alphas=5).fit(*workloads.interactions(0, 100, 300))
data, start = workloads.interactions({seed}, 1000, 2000), time.perf_counter()
InteractionRegressor(verbose=0).fit(*data)
print(time.perf_counter() - start)
"""


def floors(runner: Runner, p: int = 10_000, verified: bool = False) -> Table:
    note = (
        f"`CAP()` to 200 terms at 1,000 x {p:,}. The floor is one X' diag(r) X in single precision, by tiles."
    )
    table = Table(
        "A path over very many products",
        note,
        columns=("Products", "Path (s)", "Floor (s)", "Floors", "Peak (GB)"),
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as process:  # so that the peak is its own
        seconds, floor, peak, certified, verdict = process.submit(_path, runner.seed, p, verified).result()
    table.lines.append([f"{p * (p - 1) // 2:,}", *map(rounded, (seconds, floor, seconds / floor, peak))])
    table.check(certified, "the path is not certified")
    table.verdict("At most 10 floors", rounded(seconds / floor), seconds <= 10 * floor)
    if verified:
        table.check(verdict == "optimal", f"verify says {verdict} of the last fit")
        table.verdict("Within 3 GB", rounded(peak), peak <= 3)
    return table


def _path(seed: int, p: int, verified: bool) -> tuple[float, float, float, bool, str | None]:
    X, y = workloads.interactions(seed, 1000, p)
    model, paths = InteractionRegressor(alphas=50, alpha_min_ratio=0.1, max_terms=200, verbose=0), []
    model.path(X[:200, :600], y[:200])
    seconds = best_time(lambda: paths.append(model.path(X, y)), 1)
    path, peak, verdict = paths[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9, None
    tile = X[:, :4000].astype(np.float32)
    floor = best_time(lambda: (tile.T * y.astype(np.float32)) @ tile, 3) * (p / tile.shape[1]) ** 2
    if verified:
        answer = {
            "coef": path.coefs[-1],
            "intercept": path.intercepts[-1],
            "interaction_coef": path.interaction_coefs[-1],
        }
        verdict = verify(model.set_params(alpha=path.alphas[-1]), X, y, **answer, tolerance=1e-5).verdict
    return seconds, floor, peak, all(each.converged for each in path.certificates), verdict


def validation(runner: Runner) -> Table:
    note = f"Default cross-validation of `CAP()`, over the time that {FIRST_RELEASE} takes at 1,000 x 2,000."
    table = Table("Cross-validation with many products", note, columns=("Data", "Seconds", "Share", "Terms"))
    before = _first_release(runner.seed)
    model = InteractionRegressor(verbose=0)
    InteractionRegressor(alphas=5).fit(*workloads.interactions(0, 100, 300))
    for name, data in (
        ("1,000 x 2,000", workloads.interactions(runner.seed, 1000, 2000)),
        ("Ames", tables.TABLES[0].filled()),
    ):
        seconds = best_time(partial(model.fit, *data), 1)
        table.check(model.certificate_.converged, f"{name}: not certified")
        table.lines.append([name, rounded(seconds), rounded(seconds / before), f"{len(model.selected_):,}"])
        table.verdict(
            f"{name}, at most a third of {rounded(before)} s",
            rounded(seconds / before),
            seconds <= before / 3,
        )
    return table


def _first_release(seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", FIRST_RELEASE, "structsparse"], cwd=problems.CHECKOUT
        )
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        env = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(problems.CHECKOUT / "benchmarks")])}
        return float(
            subprocess.check_output([sys.executable, "-c", _TIMER.format(seed=seed)], cwd=folder, env=env)
        )


def cores(runner: Runner) -> Table:
    note = "Default cross-validation with `n_jobs=2`, where one core takes about a second or more."
    table = Table("A second core", note, columns=("Job", "One core (s)", "Two (s)", "Gain"))
    real = {each.name: each for each in tables.TABLES}
    X, y, groups = workloads.GROUPED["wide"](runner.seed)
    jobs = {
        "SCAD, wide": (partial(model_for, "gaussian", "scad", groups=groups), (X, y)),
        "CAP, 500 x 300": (
            partial(model_for, "gaussian", "cap"),
            workloads.interactions(runner.seed, 500, 300),
        ),
        "CAP, attrition": (partial(model_for, "binomial", "cap"), real["attrition"].filled()),
        "HierNet, attrition": (partial(model_for, "binomial", "hiernet"), real["attrition"].filled()),
    }
    for name, (make, data) in jobs.items():
        make(alphas=3, alpha_min_ratio=0.5).fit(*data)
        models = [make(n_jobs=n_jobs) for n_jobs in (1, 2)]
        one, two = (best_time(partial(model.fit, *data), 1) for model in models)
        table.check(models[0].alpha_ == models[1].alpha_, f"{name}: n_jobs changed the choice of alpha")
        table.lines.append([name, *map(rounded, (one, two, one / two))])
        table.verdict(f"{name}, at least 1.7x", f"{rounded(one / two)}x", one >= 1.7 * two)
    return table
