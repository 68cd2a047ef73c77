"""How time and memory grow, and how the penalties compare.

python -m benchmarks.scaling [penalties | sizes | cv | groups]
"""

import resource
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

import numpy as np

from structsparse import GroupRegressor, InteractionRegressor
from structsparse.penalties import CAP, Contiguous, HierarchicalSCAD, HierNet, Nested, Pairwise
from structsparse.penalties.base import Penalty

from . import workloads

SIZES = [
    (1000, 500, 0.3),
    (1000, 2000, 0.3),
    (1000, 5000, 0.3),
    (1000, 10_000, 0.3),
    (250, 2000, 0.3),
    (4000, 2000, 0.3),
    (1000, 500, 0.9),
    (100_000, 30, 0.3),
]
EXPONENTS = (2, 1.5, 2.5, 3, np.inf)


def interaction_path(penalty: Penalty, n: int, p: int, rho: float) -> tuple[float, int, int, float, float]:
    """The workloads' path on another seed: seconds, alphas, terms, worst kkt, and the process's peak GB."""
    X, y = workloads.interactions(1, n, p, rho)
    model = InteractionRegressor(penalty, alphas=50, alpha_min_ratio=0.1, max_terms=200)
    model.path(X[:100, :10], y[:100])
    start = perf_counter()
    path = model.path(X, y)
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-9
    return seconds, len(path.alphas), path.n_selected[-1], max(each.kkt for each in path.certificates), peak


def penalties() -> None:
    print("| Time over CAP(q=2)'s | q = 2 | 1.5 | 2.5 | 3 | inf |\n|---|---|---|---|---|---|")
    shapes = (500, 100, 0.3), (1000, 500, 0.3)
    base = [interaction_path(CAP(), *shape)[0] for shape in shapes]

    def cell(penalty: Penalty) -> str:
        return ", ".join(
            f"{interaction_path(penalty, *shape)[0] / unit:.1f}" for shape, unit in zip(shapes, base)
        )

    for name, make in {
        "CAP": CAP,
        "Pairwise": Pairwise,
        "Contiguous(2)": lambda q: Contiguous(2, q),
        "Nested": Nested,
    }.items():
        print(f"| {name} | {' | '.join(cell(make(q)) for q in EXPONENTS)} |", flush=True)
    for penalty in HierNet(), HierNet(strong=False), HierarchicalSCAD(CAP()):
        print(f"| {penalty} | {cell(penalty)} | | | | |", flush=True)


def sizes() -> None:
    print("| n | p | Correlation | Seconds | Alphas | Terms | Worst kkt | Peak (GB) |\n" + "|---" * 8 + "|")
    for n, p, rho in SIZES:
        with ProcessPoolExecutor(1) as process:
            seconds, alphas, terms, kkt, peak = process.submit(interaction_path, CAP(), n, p, rho).result()
        print(
            f"| {n:,} | {p:,} | {rho} | {seconds:.3g} | {alphas} | {terms:,} | {kkt:.0e} | {peak:.2f} |",
            flush=True,
        )


def cv() -> None:
    print("| Default CV | n | p | Seconds | Alphas | Terms chosen |\n" + "|---" * 6 + "|")
    for penalty in CAP(), HierNet():
        InteractionRegressor(penalty, alphas=3).fit(*workloads.interactions(1, 100, 10))
        for n, p in (500, 100), (1000, 500), (1000, 2000):
            X, y = workloads.interactions(1, n, p)
            start = perf_counter()
            model = InteractionRegressor(penalty).fit(X, y)
            seconds, alphas, terms = perf_counter() - start, len(model.path_.alphas), len(model.selected_)
            print(f"| {penalty} | {n:,} | {p:,} | {seconds:.3g} | {alphas} | {terms:,} |", flush=True)


def groups() -> None:
    print("| Workload | Path: peak over X, X included | Default CV |\n|---|---|---|")
    for name in "wide", "tall":
        X, y, labels = workloads.GROUPED[name](1)
        model, peaks = GroupRegressor(groups=labels), []
        GroupRegressor().path(X[:50, :60], y[:50])
        for call in model.path, model.fit:
            tracemalloc.start()
            call(X, y)
            peaks.append(1 + tracemalloc.get_traced_memory()[1] / X.nbytes)
            tracemalloc.stop()
        print(f"| {name} | {peaks[0]:.2f} | {peaks[1]:.2f} |", flush=True)


if __name__ == "__main__":
    for job in penalties, sizes, cv, groups:
        if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
            job()
