"""structsparse verify"""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..harness import verify
from ..models.outcomes import read_outcome
from ..models.rows import checked_weights
from ..models.terms import Terms
from .coefficients import Entry, assemble, read_entries
from .data import read_training
from .model import make_family, make_model, make_penalty
from .names import Names, common_parts
from .reading import blaming
from .report import count_rows


def run(options: Namespace) -> bool:
    penalty, family, data = make_penalty(options), make_family(options), read_training(options)
    model, X = make_model(penalty, family, options, data.X.columns), data.X
    has_products, weights = penalty.has_products, checked_weights(data.weights, len(X))
    terms, matrix = _encode(model, X, weights)
    outcome = read_outcome(model.spec(), data.y, weights, None, data.strata)
    classes = [] if outcome.classes is None else outcome.classes.tolist()
    with blaming(options.coefficients):
        by_output = read_entries(options.coefficients, classes if len(classes) > 2 else outcome.responses)
        # Unless groups are orthonormalised the penalty depends on the reference, so we adopt theirs.
        if levels := _their_levels(by_output[0], terms, Names(terms.column_names, has_products)):
            X = X.astype({name: pd.CategoricalDtype(own) for name, own in levels.items()})
            width = matrix.shape[1]
            terms, matrix = _encode(model, X, weights)
            for name, own in levels.items():
                if terms.levels[name][0] != own[0] or matrix.shape[1] != width:
                    raise ValueError(
                        f"Its reference level of {name!r} is {own[0]!r}; give that in --formula."
                    )
        centred = has_products and options.standardize != "none"
        center = np.average(matrix, axis=0, weights=weights) if centred else np.zeros(matrix.shape[1])
        sizes = np.maximum(matrix.max(axis=0), -matrix.min(axis=0))
        names = Names(terms.column_names, has_products)
        answers = [assemble(entries, names, center, sizes) for entries in by_output]
    del matrix
    answer = answers[0]._asdict()
    if len(answers) > 1:
        answer = {name: None if own[0] is None else list(own) for name, own in zip(answer, zip(*answers))}
    report = verify(model, X, data.y, **answer, tolerance=options.tolerance, **data.extras)
    if data.n_dropped:
        print(count_rows(data))
    print(report)
    return report.passed


def _encode(model: Any, X: pd.DataFrame, weights: Floats) -> tuple[Terms, Floats]:
    """The model's columns, which need no fit."""
    impute, intercept = model.on_missing == "impute", model.fit_intercept
    return Terms.learn(X, model.formula, model.groups, weights=weights, impute=impute, intercept=intercept)


def _their_levels(entries: list[Entry], terms: Terms, names: Names) -> dict[str, list]:
    """For each factor whose reference has a coefficient in the file, the levels with the file's own first."""
    named = {part for entry in entries for part in common_parts(entry.name)}
    unknown = {
        part for entry in entries if not names.candidates(entry.name) for part in common_parts(entry.name)
    }
    reordered = {}
    for name, levels in terms.levels.items():
        parts = {level: set(common_parts(f"{name}[{level}]")) for level in levels if level is not None}
        if not parts or not parts[levels[0]] <= unknown or names.candidates(f"{name}[{levels[0]}]"):
            continue
        left_out = [level for level, own in parts.items() if not own <= named]
        if not left_out:
            raise ValueError(f"Every level of {name!r} has a coefficient, but one must be the reference.")
        reordered[name] = sorted(parts, key=lambda level: level != left_out[0])
    return reordered
