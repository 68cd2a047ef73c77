"""Loading a saved estimator."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from ..base import SparseModel
from ..convex import ConvexClassifier, ConvexRegressor
from ..estimators import (
    GroupClassifier,
    GroupCox,
    GroupRegressor,
    InteractionClassifier,
    InteractionCox,
    InteractionRegressor,
)
from .files import read_document
from .fits import restored_fit
from .options import restored_option
from .terms import require_listed_code, restored_terms
from .values import restored

_ESTIMATORS: dict[str, type[SparseModel]] = {
    kind.__name__: kind
    for kind in (
        ConvexClassifier,
        ConvexRegressor,
        GroupClassifier,
        GroupCox,
        GroupRegressor,
        InteractionClassifier,
        InteractionCox,
        InteractionRegressor,
    )
}


def load(path: str | PathLike) -> Any:
    """The fitted estimator that `save` wrote, without its `path_`. No code in the file is run.

    Raises ValueError for a file that is damaged, foreign, or of a newer format.
    """
    model = load_with_reading(path)[0]
    if not model.certificate_.converged:
        warnings.warn(f"The model in {path} was not certified.", ConvergenceWarning, stacklevel=2)
    return model


def load_with_reading(path: str | PathLike) -> tuple[SparseModel, dict[str, Any]]:
    """The estimator, and what the command line noted of how it read the training file."""
    content = read_document(Path(path))
    try:
        return _estimator(content), {name: restored(value) for name, value in content["reading"].items()}
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _estimator(content: dict) -> SparseModel:
    terms = restored_terms(content["terms"])
    has_products = content["fit"]["coefficients"]["center"] is not None
    options = {name: restored_option(name, value, has_products) for name, value in content["options"].items()}
    model, columns = _ESTIMATORS[content["estimator"]](**options), terms.encoder.columns
    if model.formula is not None:
        require_listed_code(model.formula, columns)
    validate_data(model, pd.DataFrame(np.empty((0, len(columns))), columns=columns), skip_check_array=True)
    return model.adopt(restored_fit(content["fit"], terms, model.spec()))
