"""The encoder as JSON: columns, levels, the means that fill gaps, and a formula's trees and knots."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ..terms import Terms
from ..terms.columns import ColumnEncoder
from ..terms.factors import Factor
from ..terms.formula import FormulaEncoder
from ..terms.learnt import Polynomial, Powers, Rescaling, Spline
from ..terms.parsing import Expression, Formula, parse
from ..terms.table import DOUBLE_EPSILON
from ..terms.trees import as_text, as_tree
from ..terms.variables import Variable
from .values import plain, restored

_TRANSFORMS = {"spline": Spline, "polynomial": Polynomial, "powers": Powers, "rescaling": Rescaling}


def plain_terms(terms: Terms, intercept: bool) -> dict:
    encoder = terms.encoder
    coarse = np.flatnonzero(encoder.precision != DOUBLE_EPSILON)
    shared = {
        "columns": plain(encoder.columns),
        "impute": encoder.impute,
        "intercept": intercept,
        "short_floats": [coarse.tolist(), encoder.precision[coarse].tolist()],
    }
    if terms.labels != encoder.sources:
        shared["groups"] = {"labels": plain(terms.labels), "of_column": terms.term_of_source.tolist()}
    if isinstance(encoder, FormulaEncoder):
        return shared | {"formula": _plain_formula(encoder)}
    return shared | {
        "by_name": encoder.by_name,
        "factors": [[j, _plain_factor(factor)] for j, factor in encoder.factors.items()],
        "wide_factors": encoder.wide,
        "with_indicator": np.flatnonzero(encoder.has_indicator).tolist(),
        "means": encoder.means.tolist() if encoder.impute else None,
    }


def restored_terms(data: dict) -> Terms:
    columns = pd.Index(restored(data["columns"]))
    encoder = (_formula_encoder if "formula" in data else _column_encoder)(data, columns)
    encoder.lay_out()
    encoder.precision = np.full(encoder.widths.sum(), DOUBLE_EPSILON)
    coarse, epsilons = data["short_floats"]
    encoder.precision[coarse] = epsilons
    if groups := data.get("groups"):
        return Terms(encoder, restored(groups["labels"]), np.array(groups["of_column"], dtype=np.int64))
    return Terms(encoder, encoder.sources, np.arange(len(encoder.sources), dtype=np.int64))


def require_listed_code(formula: str, columns: pd.Index) -> None:
    """Fitting a loaded model again would run its formula's text, so that is held to the same list."""
    terms, offsets = parse(formula, columns)
    for part in (*offsets, *(part for term in terms for part in term)):
        _tree_of(part)


def _column_encoder(data: dict, columns: pd.Index) -> ColumnEncoder:
    empty = pd.DataFrame(np.empty((0, len(columns))), columns=columns)
    encoder = ColumnEncoder(empty if data["by_name"] else empty.to_numpy(), data["impute"], data["intercept"])
    encoder.factors = {j: _restored_factor(factor, encoder.impute) for j, factor in data["factors"]}
    encoder.wide = data.get("wide_factors", [])
    encoder.is_number[list(encoder.factors)] = False
    encoder.has_indicator[data["with_indicator"]] = True
    encoder.means[:] = data["means"] or 0
    return encoder


def _plain_formula(encoder: FormulaEncoder) -> dict:
    position = {part: k for k, part in enumerate(encoder.variables)}
    return {
        "variables": [_plain_variable(variable) for variable in encoder.variables.values()],
        "terms": [[position[part] for part in term] for term in encoder.terms],
        "offsets": [position[part] for part in encoder.offsets],
        "factors": [[plain(name), _plain_factor(factor)] for name, factor in encoder.input_factors.items()],
    }


def _formula_encoder(data: dict, columns: pd.Index) -> FormulaEncoder:
    own, impute = data["formula"], data["impute"]
    variables = [_restored_variable(variable, impute) for variable in own["variables"]]
    parts = [variable.expression for variable in variables]
    formula = Formula(
        [tuple(parts[k] for k in term) for term in own["terms"]], [parts[k] for k in own["offsets"]]
    )
    encoder = FormulaEncoder(formula, columns, impute, data["intercept"])
    encoder.variables = dict(zip(parts, variables))
    encoder.input_factors = {
        restored(name): _restored_factor(factor, impute) for name, factor in own["factors"]
    }
    return encoder


def _tree_of(expression: Expression) -> dict:
    try:
        return expression.tree or as_tree(expression.code)
    except ValueError as error:
        raise ValueError(
            f"the formula's term {expression.label!r} uses {error}, which is not among the transforms that a "
            "file can hold. Compute that column beforehand"
        ) from None


def _plain_variable(variable: Variable) -> dict:
    return {
        "label": plain(variable.expression.label),
        "inputs": plain(list(variable.expression.inputs)),
        "tree": _tree_of(variable.expression),
        "learnt": [_plain_transform(transform) for transform in variable.learnt],
        "factor": variable.factor and _plain_factor(variable.factor),
        "means": variable.means.tolist(),
        "has_indicator": bool(variable.has_indicator),
        "vanishes": bool(variable.vanishes),
    }


def _restored_variable(data: dict, impute: bool) -> Variable:
    tree = dict(data["tree"])
    return Variable(
        Expression(restored(data["label"]), as_text(tree), tuple(restored(data["inputs"])), tree),
        [_restored_transform(transform) for transform in data["learnt"]],
        data["factor"] and _restored_factor(data["factor"], impute),
        np.array(data["means"], dtype=float),
        data["has_indicator"],
        data["vanishes"],
    )


def _plain_transform(transform: Any) -> dict:
    kind = next(name for name, each in _TRANSFORMS.items() if isinstance(transform, each))
    return {"kind": kind} | {field.name: plain(getattr(transform, field.name)) for field in fields(transform)}


def _restored_transform(data: dict) -> Callable:
    if data["kind"] == "spline" and data["name"] not in ("bs", "cr", "cs", "cc"):
        raise ValueError(f"{data['name']!r} is no known spline")
    return _TRANSFORMS[data["kind"]](
        **{name: restored(value) for name, value in data.items() if name != "kind"}
    )


def _plain_factor(factor: Factor) -> dict:
    unused = sorted(map(plain, factor.declared.difference(factor.levels)), key=repr)
    return {"levels": plain(factor.levels), "shares": factor.shares.tolist(), "unused_levels": unused}


def _restored_factor(data: dict, impute: bool) -> Factor:
    unused = frozenset(restored(data["unused_levels"]))
    return Factor(restored(data["levels"]), unused, impute, np.array(data["shares"], dtype=float))
