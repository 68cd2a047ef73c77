"""Sparse regression with structure, where every answer can be checked."""

from .harness import verify
from .models.estimators import GroupClassifier, GroupRegressor, InteractionClassifier, InteractionRegressor

__all__ = ["GroupClassifier", "GroupRegressor", "InteractionClassifier", "InteractionRegressor", "verify"]
