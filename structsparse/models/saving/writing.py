"""Saving a fitted estimator."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from .files import write_document
from .fits import plain_fit
from .options import plain_option
from .terms import plain_terms
from .values import plain


def save(model: Any, path: str | PathLike, reading: dict[str, Any] | None = None) -> None:
    """`reading` is what the command line must remember in order to read new rows as it read the old."""
    kind, fitted = type(model), model.fitted_
    encoding = fitted.spec.encoding
    # An iterator among the options has been used up, and the fit has the list.
    options = model.get_params(deep=False) | {"formula": encoding.formula, "groups": encoding.groups}
    if "pairs" in options:
        options["pairs"] = fitted.spec.pairs
    fitted = replace(fitted, model=fitted.model._replace(coefficients=model.coefficients()))
    try:
        if not kind.__module__.startswith("structsparse."):
            raise ValueError("a class of your own may predict by code that a file cannot hold")
        content = {
            "estimator": kind.__name__,
            "options": {name: plain_option(name, value) for name, value in options.items()},
            "terms": plain_terms(fitted.model.terms, encoding.intercept),
            "fit": plain_fit(fitted),
            "reading": {name: plain(value) for name, value in (reading or {}).items()},
        }
    except ValueError as error:
        raise ValueError(f"Cannot save this {kind.__name__}: {error}.") from error
    write_document(content, Path(path))
