"""The workloads, with their alphas and with binary or count responses derived from them."""

from pathlib import Path

import numpy as np

from . import workloads
from .adapters import Array, matrix
from .grouped import Design

CHECKOUT = Path(__file__).resolve().parents[1]
Data = dict[str, Array]


def grouped(name: str, seed: int, family: str = "gaussian") -> tuple[Data, Design]:
    X, y, groups = workloads.GROUPED[name](seed)
    rng, z = np.random.default_rng([seed, 1]), (y - y.mean()) / y.std()
    if family == "binomial":
        y = rng.binomial(1, 1 / (1 + np.exp(-2 * z))).astype(float)
    elif family == "poisson":
        y = rng.poisson(np.exp(0.5 + 0.5 * np.clip(z, -4, 4))).astype(float)  # the cubics have heavy tails
    design = Design(X, groups)
    alphas = design.alpha_max(y) * np.geomspace(1, 0.05 if len(X) < X.shape[1] else 1e-4, 100)
    return {"X": X, "y": y, "groups": groups, "alphas": alphas}, design


def interactions(name: str, seed: int) -> Data:
    return dict(zip("Xy", workloads.INTERACTIONS[name](seed)))


def tiny(data: Data) -> Data:
    """A corner of the problem for the warm-up, in the same memory layout so that nothing compiles later."""
    if "X" not in data:
        corner = matrix(data)[:, :500]
        parts = {"entries": corner.data, "indices": corner.indices, "indptr": corner.indptr}
        return data | parts | {"groups": data["groups"][:500], "alphas": data["alphas"][:30]}
    rows, columns = slice(200), data["groups"] < 10 if "groups" in data else slice(10)
    order = "F" if data["X"].flags.f_contiguous else "C"
    parts = {"y": rows, "folds": rows, "groups": columns, "alphas": slice(30)}
    corner = {name: data[name][part] for name, part in parts.items() if name in data}
    if "members" in data:
        corner["members"] = np.array([[0, 1, 2, 3, 4, 5], [4, 5, 6, 7, 8, 9]])
    return corner | {"X": data["X"][rows, columns].copy(order=order)}
