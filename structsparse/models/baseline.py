"""The baseline hazard of a Cox model, and the survival that follows from it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..losses import Cox
from .coefficients import Coefficients
from .outcomes import read_strata
from .sample import Sample


class Baseline(NamedTuple):
    """One entry for each event time of each stratum, in order."""

    labels: np.ndarray | None  # of the strata, if any were given
    strata: Ints  # positions among them
    times: Floats
    log_cumulative_hazards: (
        Floats  # where eta is 0, which may be so far from the data that only logarithms fit
    )
    typical: float  # the training rows' mean eta

    @classmethod
    def of(cls, loss: Cox, sample: Sample, coefficients: Coefficients) -> "Baseline":
        """Breslow's estimate, with the denominators of the loss's rule for ties."""
        bound = sample.bound(loss, sample.rows)
        assert isinstance(bound, Cox)
        sets, eta = bound.risk_sets, coefficients.predictor(sample.matrix)[sample.rows] + bound.offset
        by_stratum = np.split(bound.log_hazards(eta), np.flatnonzero(np.diff(sets.strata)) + 1)
        cumulative = np.concatenate([np.logaddexp.accumulate(logs) for logs in by_stratum])
        return cls(sample.strata, sets.strata, sets.times, cumulative, float(bound.weights @ eta))

    def frame(self) -> pd.DataFrame:
        with np.errstate(over="ignore"):
            hazards = np.exp(self.log_cumulative_hazards)
        strata = {} if self.labels is None else {"stratum": self.labels[self.strata]}
        return pd.DataFrame(
            strata | {"time": self.times, "cumulative_hazard": hazards, "survival": np.exp(-hazards)}
        )

    def survival(self, eta: Floats, times: Floats, strata: Any) -> Floats:
        """(rows, times). It stays level after a stratum's last event."""
        codes, logs = self._codes(strata, len(eta)), np.empty((len(eta), len(times)))
        for code, rows in pd.Series(codes).groupby(codes).indices.items():
            own = slice(*self.strata.searchsorted([code, code + 1]))
            steps = np.r_[-np.inf, self.log_cumulative_hazards[own]]
            logs[rows] = steps[self.times[own].searchsorted(times, "right")]
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(logs + eta[:, None]))

    def _codes(self, strata: Any, n: int) -> Ints:
        if self.labels is None:
            if strata is not None:
                raise ValueError("The model was fitted without strata, so it takes none here.")
            return np.zeros(n, dtype=np.int64)
        if strata is None:
            raise ValueError("The model was fitted with strata, each with its own baseline. Pass strata too.")
        codes, labels = read_strata(strata, n)
        places = pd.Index(self.labels).get_indexer(pd.Index(labels))
        if (places < 0).any():
            raise ValueError(
                f"The stratum {labels[places < 0].tolist()[0]!r} is not among the fit's: "
                f"{self.labels[:10].tolist()}."
            )
        return places[codes]
