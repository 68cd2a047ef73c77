"""How much a loss's derivatives vary by chance."""

import numpy as np

from ..arrays import Floats
from ..losses import Cox, Gamma, Gaussian, Huber, Logistic, Loss, Multinomial, NegativeBinomial, Poisson
from .study import Study

_KNOWN_DISPERSION = (Logistic, Multinomial, Cox)
_COUNTS = (Poisson, NegativeBinomial)  # which get no credit for seeming more regular than the loss says
_FREE_DISPERSION = (Gaussian, Huber, Gamma)


def require_known_noise(study: Study) -> None:
    if type(study.spec.loss) not in (*_KNOWN_DISPERSION, *_COUNTS, *_FREE_DISPERSION):
        raise study.refusal(
            f"the loss {study.spec.loss!r}", "it needs the two derivatives of a built-in loss"
        )
    study.require_equal_weights()


def has_known_dispersion(loss: Loss) -> bool:
    return isinstance(loss, _KNOWN_DISPERSION)


def variances(loss: Loss, eta: Floats) -> Floats:
    """Of each row's derivative, at a dispersion of 1: the expected curvature."""
    if isinstance(loss, Cox):
        return loss.curvature(eta)
    mean = loss.mean(eta)
    if isinstance(loss, Multinomial):
        return mean * (1 - mean)
    return loss.bind(mean, loss.weights, loss.offset).curvature(eta)


def covariance(loss: Loss, eta: Floats, fitted_df: float, unit: float) -> Floats:
    """Of the derivatives of a random row, (outputs, outputs), at a fit that has used `fitted_df` of the rows.

    Unlike Pearson's dispersion, it gives the variance of a noise column's score even where the rows'
    variances have another shape than the loss supposes.
    """
    derivatives = loss.derivative(eta).reshape(loss.outputs, -1)
    observed = derivatives @ derivatives.T / max(derivatives.shape[1] - fitted_df, 1e-9)
    # An exact fit leaves only rounding, against which anything would look significant.
    observed += 1e-16 * unit**2 * np.eye(loss.outputs)
    if isinstance(loss, _FREE_DISPERSION):
        return observed
    return observed * max(1, variances(loss, eta).mean() / observed.diagonal().mean())
