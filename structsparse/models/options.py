"""Checks of the estimators' options, with errors that name the option."""

from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from .criteria import RULES


def check_shared_options(model: Any) -> None:
    if isinstance(model.alpha, str):
        check_choice("alpha", model.alpha, RULES)
    else:
        _check_number("alpha", model.alpha, Real, 0)
    if isinstance(model.alphas, Integral):
        _check_number("alphas", model.alphas, Integral, 1)
    elif np.ndim(model.alphas) != 1 or len(model.alphas) == 0:
        raise ValueError(f"alphas must be a count or a list of values, not {model.alphas!r}.")
    else:
        for alpha in np.asarray(model.alphas).tolist():
            _check_number("Each of alphas", alpha, Real, 0)
    ratio = model.alpha_min_ratio
    if ratio is not None and not (isinstance(ratio, Real) and 0 < float(ratio) < 1):
        raise ValueError(f"alpha_min_ratio must lie between 0 and 1, not {ratio!r}.")
    _check_number("tol", model.tol, Real, 1e-15)
    _check_number("max_iter", model.max_iter, Integral, 1)
    for name, least in (("max_terms", 1), ("lla_steps", 0)):
        if getattr(model, name) is not None:
            _check_number(name, getattr(model, name), Integral, least)
    if isinstance(model.cv, Real):
        _check_number("cv", model.cv, Integral, 2)
    check_choice("solver", model.solver, (None, "fast", "conic"))
    check_choice("fit_intercept", model.fit_intercept, (True, False))
    check_choice("on_missing", model.on_missing, ("raise", "impute"))
    check_choice("refit", model.refit, (True, False))


def check_choice(name: str, value: Any, choices: tuple) -> None:
    if not (np.isscalar(value) or value is None) or value not in choices:
        near = get_close_matches(
            str(value).lower(), [choice for choice in choices if isinstance(choice, str)], 1
        )
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.{hint}")


def _check_number(name: str, value: Any, kind: type, least: float) -> None:
    number: Any = value
    if isinstance(value, bool) or not (isinstance(value, kind) and least <= number < np.inf):
        noun = "a whole number" if kind is Integral else "a finite number"
        raise ValueError(f"{name} must be {noun} of at least {least:g}, not {value!r}.")
