"""When the validation error shows that no smaller alpha will be the best."""

import numpy as np

from ..arrays import Floats
from ..solvers.path import End
from .criteria import best_index

_FLAT_ALPHAS, _FLAT_GAIN = 4, 1e-3  # a crowded path ends once so many alphas gain less than this share
_TURN_RATIO, _FAR_RATIO, _TURN_ALPHAS, _TURN_RISE = 0.6, 0.2, 3, 0.02  # see `_has_turned_up`


def reason_to_end(alphas: Floats, fold_errors: Floats, crowded: bool) -> End | None:
    if _has_turned_up(alphas, fold_errors):
        return End.ERROR_ROSE
    errors = fold_errors.mean(axis=0)
    gain = errors[:-_FLAT_ALPHAS].min(initial=np.inf) - errors.min()
    return End.SATURATION if crowded and gain <= _FLAT_GAIN * abs(errors.min()) else None


def _has_turned_up(alphas: Floats, fold_errors: Floats) -> bool:
    """Whether alpha is well below its best value, and the last few errors are all clearly above the best."""
    best = best_index(fold_errors.mean(axis=0))
    if alphas[-1] > _TURN_RATIO * alphas[best] or len(alphas) - best <= _TURN_ALPHAS or len(fold_errors) < 2:
        return False
    # Differences within a fold: most of the spread between folds is common to all alphas.
    rises = fold_errors[:, -_TURN_ALPHAS:] - fold_errors[:, [best]]
    least, mean = _TURN_RISE * abs(fold_errors[:, best].mean()), rises.mean(axis=0)
    clear = mean > least + 2 * rises.std(axis=0, ddof=1) / np.sqrt(len(rises))
    if (
        alphas[-1] < _FAR_RATIO * alphas[best]
    ):  # one fold that rises far more than the rest hides a clear rise
        clear |= np.minimum(mean, np.median(rises, axis=0)) > least
    return bool(clear.all() and mean[-1] > mean[0])
