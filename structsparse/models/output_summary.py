"""The summary of a fit with several classes or responses, from that of each."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..penalties.layout import Layout
from ..solvers.records import Point
from .coefficients import Coefficients
from .sample import Sample
from .standardised import Standardised
from .summary import Selection, summarise
from .summary_table import Summary
from .terms import Terms


def summarise_outputs(prepared: Standardised, point: Point, sample: Sample, coef: Floats) -> Selection:
    """A term's effect is the root of the sum of its squared effects on the outputs."""
    design, loss = prepared.problem.design, prepared.problem.loss
    if design.outputs == 1:
        return summarise(prepared, point, sample, coef)
    problem = prepared.problem._replace(design=replace(design, outputs=1), loss=loss.by_output()[0])
    parts = [
        summarise(replace(prepared, problem=problem), own, sample, row)
        for own, row in zip(point.by_output(design.outputs), coef)
    ]
    first, second, ranks, effects = (np.concatenate(field) for field in zip(*(part[:4] for part in parts)))
    keys = Layout(len(prepared.inputs.labels), first, second).keys
    _, at, term = np.unique(keys, return_index=True, return_inverse=True)
    effects = np.sqrt(np.bincount(term, effects**2))
    return parts[0]._replace(first=first[at], second=second[at], ranks=ranks[at], effects=effects)


def summary_of_outputs(
    selection: Selection, terms: Terms, coefficients: Coefficients, names: list | None
) -> Summary:
    """With `names` of several outputs, each term's coefficients are a dict by (column, output)."""
    frames = [selection.frame(terms, own) for own in coefficients.by_output()]
    if names is None:
        return frames[0]
    table = frames[0].copy()
    columns = table["level"].fillna(table["term"]) if "level" in table else table["term"]
    for field in filter(None, ["coef", selection.ratio]):
        cells: list[dict] = [{} for _ in columns]
        for name, frame in zip(names, frames):
            for cell, column, own in zip(cells, columns, frame[field]):
                for key, value in own.items() if isinstance(own, dict) else [(column, own)]:
                    cell[key, name] = value
        table[field] = pd.Series(cells, dtype=object)
    return Summary(table)
