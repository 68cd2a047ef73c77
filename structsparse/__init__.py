"""Sparse regression with structure, where every answer can be checked."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "ConvexClassifier",
    "ConvexRegressor",
    "GroupClassifier",
    "GroupCox",
    "GroupRegressor",
    "InteractionClassifier",
    "InteractionCox",
    "InteractionRegressor",
    "load",
    "verify",
]

if TYPE_CHECKING:
    from .harness.verify import verify
    from .models.convex import ConvexClassifier, ConvexRegressor
    from .models.estimators import (
        GroupClassifier,
        GroupCox,
        GroupRegressor,
        InteractionClassifier,
        InteractionCox,
        InteractionRegressor,
    )
    from .models.saving.loading import load
else:
    # The libraries take seconds to import, which the command line's help and usage errors must not wait for.
    def __getattr__(name: str) -> object:
        if name in ("harness", "inference", "losses", "penalties"):
            return import_module(f".{name}", __name__)
        if name in __all__:
            estimators = ".models.convex" if name.startswith("Convex") else ".models.estimators"
            home = {"load": ".models.saving.loading", "verify": ".harness"}.get(name, estimators)
            return getattr(import_module(home, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
