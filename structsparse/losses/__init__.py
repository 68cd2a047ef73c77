"""Losses: each has its value, its derivatives and its CVXPY form, and knows nothing of X or the penalty."""

from .base import Loss
from .gaussian import Gaussian
from .huber import Huber
from .logistic import Logistic
from .poisson import Poisson

__all__ = ["Gaussian", "Huber", "Logistic", "Loss", "Poisson"]
