"""Losses: each has its value, its derivatives and its CVXPY form, and knows nothing of X or the penalty."""

from .base import Loss
from .cox import Cox
from .gamma import Gamma
from .gaussian import Gaussian
from .huber import Huber
from .logistic import Logistic
from .multinomial import Multinomial
from .negative_binomial import NegativeBinomial
from .poisson import Poisson
from .quantile import Quantile

__all__ = [
    "Cox",
    "Gamma",
    "Gaussian",
    "Huber",
    "Logistic",
    "Loss",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Quantile",
]
