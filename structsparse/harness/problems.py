"""The seeded problems of the sweep: penalty x shape x correlation x scale x alpha."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from ..arrays import Floats
from ..losses import Huber
from ..models import estimators
from ..models.base import SparseModel
from ..penalties import (
    CAP,
    Contiguous,
    GroupLasso,
    GroupLog,
    GroupMCP,
    GroupSCAD,
    Hierarchical,
    HierarchicalSCAD,
    HierNet,
    Nested,
    OverlappingGroupLasso,
    Pairwise,
    SparseGroupLasso,
    Stabilised,
)
from .outcomes import OUTCOMES, Drawn

_WITH_Q: list[Callable[..., Any]] = [CAP, Pairwise, partial(Contiguous, 2), Nested]
_FIVE = [HierNet(), *(make(q=q) for make in _WITH_Q for q in (1.5, 2, 3, np.inf))]
_CONCAVE: list[Callable[..., Any]] = [GroupLasso, GroupSCAD, GroupMCP]
_GROUPED = [kind() for kind in _CONCAVE]
_FOLDED = [
    HierarchicalSCAD(base) for base in (CAP(), HierNet(), Pairwise(), Contiguous(2), Nested(), CAP(np.inf))
]
_ONE_OF_EACH = [
    *_GROUPED,
    GroupLasso(ridge_ratio=0.5),
    SparseGroupLasso(0.5),
    OverlappingGroupLasso([[0]]),
    OverlappingGroupLasso([[0]], latent=True),
    CAP(),
    HierNet(),
    HierNet(strong=False),
    _FOLDED[0],
]
# The suite "options" adds the other losses, row weights, blocks, free terms, squares, pairs and refitting.
SUITES: dict[str, list] = {
    "groups": _GROUPED,
    "interactions": _FIVE,
    "extensions": [HierNet(strong=False), *_FOLDED],
    "options": [
        *_GROUPED,
        CAP(),
        CAP(3),
        HierNet(),
        HierNet(strong=False),
        Pairwise(),
        Contiguous(3),
        Nested(np.inf),
        *_FOLDED[:2],
    ],
    # These too vary the loss and the options.
    "sparse-group": [SparseGroupLasso(share) for share in (0.05, 0.5, 0.95, 0, 1)],
    "overlapping": [OverlappingGroupLasso([[0]], q=q) for q in (2, 2, 3, np.inf)],  # `draw` makes the sets
    "latent": [OverlappingGroupLasso([[0]], latent=True)],
    "ridge": [GroupLasso(ridge_ratio=1), *(kind(ridge_ratio=r) for kind in _CONCAVE for r in (0.1, 0.6))],
    "bounds": [*_GROUPED, GroupLasso(ridge_ratio=0.5), SparseGroupLasso(0.5), OverlappingGroupLasso([[0]])],
    "functions": [GroupLog(), Hierarchical(CAP(), GroupLog()), Hierarchical(HierNet(), GroupMCP())],
    "paths": [*_GROUPED, SparseGroupLasso(0.5), CAP(), HierNet(), HierNet(strong=False)],
    **dict.fromkeys(OUTCOMES, _ONE_OF_EACH),
}


def draw(
    suite: str, seed: int, number: int
) -> tuple[SparseModel, Floats, Floats, dict[str, Any], dict[str, Any]]:
    """A model with its alpha, X, y, the further arguments of `fit`, and a description."""
    rng = np.random.default_rng([seed, place := list(SUITES).index(suite), number])
    varied = place >= list(SUITES).index("options")

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    penalty = SUITES[suite][number % len(SUITES[suite])]
    grouped = not penalty.has_products
    family = (
        pick("gaussian", "logistic", "poisson", *["huber"] * (suite != "options")) if varied else "gaussian"
    )
    family = suite if suite in OUTCOMES else family
    continuous = family in ("gaussian", "huber", "quantile", "responses")
    n, p = pick((100, 6), (60, 15), (40, 40)) if grouped else pick((200, 4), (60, 7), (30, 10))
    if suite == "paths":  # each takes some twenty conic solves
        n, p = (30, 6) if grouped else (25, 4)
    if suite in OUTCOMES:  # their conic programs are several times as large
        n, p = pick((40, 5), (30, 8)) if grouped else pick((40, 4), (30, 5))
    n *= 1 if continuous else 4
    sizes = rng.integers(1, 5 if grouped else 3 if varied else 2, p)
    groups, rho = rng.permutation(np.repeat(np.arange(p), sizes)), pick(0.0, 0.5, 0.9)
    X = np.sqrt(1 - rho) * rng.standard_normal((n, len(groups))) + np.sqrt(rho) * rng.standard_normal((n, 1))
    signal = X[:, groups < 3] @ rng.normal(0, 1, sizes[:3].sum())
    if not grouped:
        signal += X[:, groups == 0][:, 0] * (X[:, groups == 1][:, 0] - X[:, groups == 3][:, 0])
    signal /= signal.std()
    scale = pick(1e-6, 1.0, 1e6) if continuous else 1.0
    y = scale * (1 + signal + 0.5 * rng.standard_normal(n))
    drawn = Drawn(y, "Classifier" if family == "logistic" else "Regressor", {})
    if suite in OUTCOMES:
        drawn = OUTCOMES[suite](rng, signal, scale)
        y = drawn.y
    elif not continuous:
        y = rng.binomial(1, expit(signal)) if family == "logistic" else rng.poisson(np.exp(np.tanh(signal)))
    X = X * rng.uniform(0.5, 2, len(groups)) + rng.uniform(-0.5, 0.5, len(groups))
    options: dict[str, Any] = {
        "standardize": pick("group", "column", False) if grouped else pick(True, True, False)
    }
    if isinstance(penalty, GroupSCAD | GroupMCP | GroupLog | Hierarchical):
        options["lla_steps"] = pick(None, None, 2)
    extras: dict[str, Any] = {}
    if varied:
        options |= {
            "group_weights": pick(None, {0: 0, 2: 0.5}),
            "refit": pick(False, False, True),
            "fit_intercept": pick(True, True, False),
        }
        extras = {
            "sample_weight": pick(None, rng.integers(0, 4, n)),
            "offset": pick(None, scale * rng.normal(0, 0.3, (n, drawn.outputs)).squeeze()),
        }
        if drawn.strata is not None:
            extras["strata"] = drawn.strata
        if not grouped:
            options |= {
                "pairs": pick(None, None, [0, (1, 3)]),
                "squares": penalty.hierarchy != "none" and pick(False, True),
            }
    if suite == "ridge" and penalty.ridge_ratio == 1:  # it selects all terms, which may separate the data
        options["refit"] = False
    if suite == "bounds":
        limits = (0, None), (None, 0), (-0.1 * scale, 0.2 * scale)
        options |= {
            "bounds": pick(*limits, {0: pick(*limits), 2: pick(*limits)}),
            "group_weights": pick(None, {1: np.inf, 2: 0.5}),
            "refit": False,
        }
    if suite == "functions" and family == "logistic":
        # A logarithm lets the log odds of separable data reach the thousands, where rounding decides them.
        penalty = Stabilised(penalty, prior=1 / n)
    if isinstance(penalty, OverlappingGroupLasso):
        penalty = OverlappingGroupLasso(_sets(rng, len(groups)), penalty.latent, penalty.q)
    else:
        options["groups"] = groups
    if family in ("gaussian", "poisson", "huber"):
        drawn.options["family"] = Huber(0.7 * scale) if family == "huber" else family
    options |= drawn.options if suite in OUTCOMES else {}
    estimator = getattr(estimators, ("Group" if grouped else "Interaction") + drawn.kind)
    model: SparseModel = estimator(penalty, **options | drawn.options)
    share = pick(0.9, 0.5, 0.2, 0.1)
    model.set_params(alphas=1).set_params(alpha=share * model.path(X, y, **extras).alphas[0])
    if suite == "paths":
        model.set_params(
            alpha="cv",
            cv=2,
            alphas=np.geomspace(model.alpha / share, 0.2 * model.alpha / share, 5),
            lla_steps=None,
            refit=False,
        )
    shown = {name: value for name, value in options.items() if value is not None and name != "groups"} | {
        name: True for name, value in extras.items() if value is not None
    }
    about = {
        "penalty": repr(SUITES[suite][number % len(SUITES[suite])]).replace("sets=[[0]]", "sets"),
        "family": family,
        "n": n,
        "p": p,
        "correlation": rho,
        "scale": scale,
    }
    return model, X, y, extras, about | {"alpha_share": share, "options": str(shown)}


def _sets(rng: np.random.Generator, width: int) -> list[list[int]]:
    """At random, or the nodes of a tree. Some columns are in none."""
    if rng.random() < 0.7:
        return [rng.choice(width, rng.integers(2, 6), replace=False).tolist() for _ in range(2 + width // 3)]
    nodes = (part.tolist() for count in (4, 2, 1) for part in np.array_split(np.arange(width - 1), count))
    return [[0], *nodes]  # the first set may be unpenalised, and a large one would separate the data
