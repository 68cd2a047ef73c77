"""Time each public interface on a small input, a usual one, and one ten times the usual.

python -m benchmarks.interfaces [words in a job's name]
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from structsparse import (
    GroupClassifier,
    GroupCox,
    GroupRegressor,
    InteractionClassifier,
    InteractionRegressor,
    verify,
)

from . import workloads

Call = Callable[[], Any]
FORMULA = "bs(x0, df=5) + poly(x1, 3) + x2 + x3 + site"


def table(n: int, p: int = 4, levels: int = 10) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(7)
    X, site = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x"), rng.integers(levels, size=n)
    y = np.sin(X["x0"]) + X["x1"] * (1 + X["x2"]) + rng.standard_normal(levels)[site] + rng.standard_normal(n)
    return X.assign(site=pd.Categorical([f"s{level}" for level in site])), y.to_numpy()


def grouped(p: int, size: int = 5, method: str = "path", weighted: bool = False, **options: Any) -> Call:
    X, y, groups = workloads.blocks(7, n=500, p=p, size=size, rho=0.5, active=5)
    X = np.ascontiguousarray(X) * np.random.default_rng(7).uniform(0.3, 3, X.shape[1])
    model = GroupRegressor(**{"groups": groups} | options)
    if "alpha" in options:
        model.alpha *= GroupRegressor(groups=groups, alphas=1).path(X, y).alphas[0]
    if method == "verify":
        return partial(verify, model.fit(X, y), X, y)
    return partial(getattr(model, method), X, y, np.linspace(0.2, 5, 500) if weighted else None)


def uneven(p: int) -> Call:
    rng = np.random.default_rng(7)
    return grouped(p, groups=np.repeat(np.arange(5 * p), rng.geometric(0.2, 5 * p))[: 5 * p])


def interacting(p: int, method: str = "fit", **options: Any) -> Call:
    X, y = workloads.interactions(7, n=500, p=p)
    model = InteractionRegressor(**options)
    return partial(verify, model.fit(X, y), X, y) if method == "verify" else partial(model.fit, X, y)


def on_table(model: Any, n: int, levels: int = 10) -> Call:
    X, y = table(n, levels=levels)
    return partial(model.fit, X, y > 0 if "Classifier" in type(model).__name__ else y)


def outcome(name: str, dimension: str, size: int) -> Call:
    """The default fit of a workload, as a data frame unless it is sparse."""
    X, y, groups = workloads.OUTCOMES[name][0](7, **{dimension: size})
    kind = GroupCox if "cox" in name else GroupClassifier if name == "multinomial" else GroupRegressor
    return partial(kind(groups=groups).fit, X if "sparse" in name else pd.DataFrame(X).add_prefix("x"), y)


def predicting(model: Any, n: int) -> Call:
    return partial(model.fit(*table(2000)).predict, table(n)[0])


def command_line(megabytes: int) -> Call:
    folder, (X, y) = TemporaryDirectory(), table(1000 * megabytes, p=50)
    X.assign(y=y).to_csv(Path(folder.name) / "data.csv", index=False)
    command = [sys.executable, "-m", "structsparse", "fit", "data.csv", "--target", "y"]
    return lambda: subprocess.run(command, cwd=folder.name, check=True, capture_output=True)


GROUPS, ROWS = (20, 400, 4000), (500, 10_000, 100_000)
JOBS: dict[str, tuple[str, tuple[int, ...], Callable[[int], Call]]] = {
    "SCAD, one alpha": ("groups", GROUPS, partial(grouped, method="fit", alpha=0.2)),
    "SCAD path": ("groups", GROUPS, grouped),
    "SCAD path, row weights": ("groups", GROUPS, partial(grouped, weighted=True)),
    "SCAD path, uneven groups": ("groups", GROUPS, uneven),
    "SCAD path, unstandardised": ("groups", GROUPS, partial(grouped, standardize=False)),
    "Lasso path, 20 large groups": ("columns each", (10, 100, 1000), partial(grouped, 20, penalty="lasso")),
    "SCAD, default CV": ("groups", GROUPS, partial(grouped, method="fit")),
    "Conic, one alpha": (
        "groups",
        (8, 20, 200),
        partial(grouped, method="fit", alpha=0.2, penalty="lasso", solver="conic"),
    ),
    "verify, SCAD": ("groups", GROUPS, partial(grouped, method="verify", alpha=0.2)),
    "CAP, one alpha": ("variables", (10, 100, 1000), partial(interacting, alpha=0.5)),
    "CAP, CV, pairs of one variable": ("variables", (30, 500, 5000), partial(interacting, pairs=[0])),
    "verify, CAP": ("variables", (10, 100, 1000), partial(interacting, method="verify", alpha=0.5)),
    "Formula, SCAD, CV": ("rows", ROWS, partial(on_table, GroupRegressor(formula=FORMULA))),
    "Formula, logistic SCAD, CV": ("rows", ROWS, partial(on_table, GroupClassifier(formula=FORMULA))),
    "Formula, CAP, CV": ("rows", ROWS, partial(on_table, InteractionRegressor(formula=FORMULA))),
    "Logistic CAP, CV": ("rows", ROWS, partial(on_table, InteractionClassifier())),
    "Factor, 20,000 rows, CV": ("levels", (10, 100, 1000), partial(on_table, GroupRegressor(), 20_000)),
    **{
        f"`{name}`, default CV": (
            "rows" if dimension == "n" else "groups",
            (usual // 10, usual, 10 * usual),
            partial(outcome, name, dimension),
        )
        for name, dimension, usual in (
            ("cox_wide", "p", 2500),
            ("cox_tall", "n", 20_000),
            ("multinomial", "p", 2000),
            ("responses", "p", 5000),
            ("sparse", "p", 20_000),
        )
    },
    "predict, formula": (
        "rows",
        (100, 100_000, 1_000_000),
        partial(predicting, GroupRegressor(formula=FORMULA)),
    ),
    "predict, CAP": (
        "rows",
        (100, 100_000, 1_000_000),
        partial(predicting, InteractionRegressor(alpha=0.02)),
    ),
    "Command line, CV, with imports": ("MB", (1, 20, 200), command_line),
}


def seconds(call: Call) -> float:
    start = perf_counter()
    call()
    return perf_counter() - start


def main() -> None:
    print("| Job | Size | Small (s) | Usual (s) | Ten times (s) |\n|---|---|---|---|---|")
    for name, (unit, sizes, prepare) in JOBS.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            prepare(sizes[0])()  # loads the compiled code
            times = " | ".join(f"{seconds(prepare(size)):.2g}" for size in sizes)
            print(f"| {name} | {' / '.join(f'{size:,}' for size in sizes)} {unit} | {times} |", flush=True)


if __name__ == "__main__":
    main()
