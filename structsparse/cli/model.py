"""From flags to an estimator."""

from argparse import Namespace
from inspect import signature
from typing import Any, NamedTuple

import pandas as pd

from .. import losses, penalties
from ..models import estimators
from ..models.base import SparseModel
from ..models.terms import product_readings
from ..models.terms.formula import FormulaEncoder
from ..penalties.base import Penalty
from ..penalties.interaction import NormSum
from .arguments import PENALTY_CLASSES
from .spelling import find_name, match

_PENALTY_OPTIONS = ("a", "q", "window", "interaction_weight", "ridge_ratio", "l1_ratio", "sets", "latent")
_LOSSES: dict[str, Any] = {
    "negative-binomial": losses.NegativeBinomial,
    "huber": losses.Huber,
    "quantile": losses.Quantile,
}
_FAMILY_FLAGS = {
    "negative-binomial": ("theta",),
    "huber": ("delta",),
    "quantile": ("tau",),
    "cox": ("event", "event_value", "start", "strata", "ties"),
}
_REQUIRED = ("theta", "delta", "event")


class Family(NamedTuple):
    kind: str  # the second half of the estimator's name
    options: dict[str, Any]


def make_family(options: Namespace) -> Family:
    """Refuses flags that the family would ignore."""
    family, own = options.family, {}
    for owner, names in _FAMILY_FLAGS.items():
        for name in names:
            if (value := getattr(options, name)) not in (None, []):
                if owner != family:
                    raise ValueError(f"{_flag(name)} goes with --family {owner}.")
                own[name] = value
            elif owner == family and name in _REQUIRED:
                raise ValueError(f"--family {family} needs {_flag(name)}.")
    kind = {"binomial": "Classifier", "multinomial": "Classifier", "cox": "Cox"}.get(family, "Regressor")
    if kind == "Regressor":
        return Family(kind, {"family": _LOSSES[family](**own) if family in _LOSSES else family})
    if len(options.target) > 1:
        raise ValueError(f"--family {family} takes one --target{', the time' * (kind == 'Cox')}.")
    if kind == "Cox" and options.no_intercept:
        raise ValueError("--no-intercept does not go with --family cox, which has none.")
    return Family(kind, {"ties": options.ties})


def make_penalty(options: Namespace) -> Penalty:
    """Refuses flags that the penalty would ignore."""
    kind = getattr(penalties, PENALTY_CLASSES[options.penalty])
    grouped, takes = not issubclass(kind, NormSum), signature(kind).parameters
    own = {name: getattr(options, name) for name in _PENALTY_OPTIONS}
    own = {name: value for name, value in own.items() if value is not None}
    concavity = {"a": own.pop("a")} if options.scad and "a" in own else {}
    misplaced = {
        **{f"--{name}": grouped and getattr(options, name) for name in ("scad", "squares", "pairs")},
        **{_flag(name): name not in takes for name in own},
        "--weak": options.weak and "strong" not in takes,
        "--standardize column": options.standardize == "column" and not grouped,
        "--bounds": options.bounds and not grouped,
        "--group": options.group and "sets" in takes,
        "--lla-steps": options.lla_steps is not None
        and not (options.scad or options.penalty in ("scad", "mcp", "log")),
    }
    for flag, is_misplaced in misplaced.items():
        if is_misplaced:
            raise ValueError(f"{flag} does not go with --penalty {options.penalty}.")
    for name in {"window", "sets"} & takes.keys() - own.keys():
        raise ValueError(f"--penalty {options.penalty} needs {_flag(name)}.")
    penalty: Any = kind(**own, **({"strong": False} if options.weak else {}))
    penalty = penalties.HierarchicalSCAD(penalty, **concavity) if options.scad else penalty
    if added := {
        name: value for name in ("prior", "curvature") if (value := getattr(options, name)) is not None
    }:
        penalty = penalties.Stabilised(penalty, **added)
    penalty.check()
    return penalty


def make_model(
    penalty: Penalty, family: Family, options: Namespace, columns: pd.Index, **settings: Any
) -> SparseModel:
    """`settings` are further options of the estimator, where None leaves the default."""
    groups = _groups(options, columns)
    labels = list(dict.fromkeys(groups or columns))
    if options.formula is not None:
        labels = FormulaEncoder(options.formula, columns).sources
    sources = labels if groups is None else list(columns)
    if options.sets:
        sets = [[_find_term(name, sources, "--set") for name in names] for names in options.sets]
        owner = "penalty__" * isinstance(penalty, penalties.Stabilised)
        penalty.set_params(**{f"{owner}sets": {"+".join(names): names for names in sets}})
    settings |= {
        "bounds": _bounds(options.bounds, sources) or None,
        "alpha": options.alpha,
        "formula": options.formula,
        "groups": groups,
        "group_weights": {_find_term(name, labels, "--unpenalised"): 0 for name in options.unpenalised}
        or None,
        "fit_intercept": not options.no_intercept,
        "on_missing": "impute" if options.on_missing == "impute" else None,
        "lla_steps": options.lla_steps,
        "standardize": {"group": None, "column": "column", "none": False}[options.standardize],
        "pairs": [_pair(text, labels) for text in options.pairs] or None,
        "squares": options.squares or None,
        **family.options,
    }
    kind = getattr(estimators, ("Interaction" if penalty.has_products else "Group") + family.kind)
    return kind(penalty, **{name: value for name, value in settings.items() if value is not None})


def _flag(name: str) -> str:
    return "--set" if name == "sets" else f"--{name.replace('_', '-')}"


def _bounds(texts: list[str], names: list[str]) -> dict[str, tuple]:
    """A later one replaces an earlier."""
    bounds: dict[str, tuple] = {}
    for text in texts:
        name, _, limits = text.rpartition("=")
        try:
            lower, upper = (float(limit) if limit else None for limit in limits.split(":"))
        except ValueError:
            raise ValueError(f"--bounds: {text!r} is not like age=0:5, age=0: or '*=:0'.") from None
        bounds |= dict.fromkeys(
            names if name in ("*", "") else [_find_term(name, names, "--bounds")], (lower, upper)
        )
    return bounds


def _groups(options: Namespace, columns: pd.Index) -> list[str] | None:
    """One label per column. A group is named after its first and last."""
    if options.group and options.formula is not None:
        raise ValueError("--group does not go with --formula, each of whose terms is already one group.")
    label_of: dict[str, str] = {}
    for group in options.group:
        names = [find_name(name, columns, "--group") for name in group]
        for name in names:
            if name in label_of:
                raise ValueError(f"--group lists {name!r} twice.")
            label_of[name] = f"{names[0]}..{names[-1]}" if len(names) > 1 else name
    return [label_of.get(name, name) for name in columns] if label_of else None


def _find_term(name: str, labels: list[str], flag: str) -> str:
    if found := match([name], labels):
        return found[name]
    raise ValueError(
        f"{flag}: There is no term {name!r} among {labels[:10]}{' and more' * (len(labels) > 10)}."
    )


def _pair(text: str, labels: list[str]) -> str | tuple[str, ...]:
    readings = (parts for parts in product_readings(text) if set(parts) <= match(parts, labels).keys())
    parts = tuple(_find_term(part, labels, "--pairs") for part in next(readings, text.split(":", 1)))
    if len(parts) == 2 and parts[0] == parts[1]:
        raise ValueError(f"--pairs: {text!r} is a square; give --squares for those.")
    return parts[0] if len(parts) == 1 else parts
