"""Missing values: refusing them, and the means that fill them."""

import numpy as np
import pandas as pd

from ...arrays import Floats
from .table import locate

_MOST_LISTED = 100


def gap_name(name: object) -> str:
    """The name of the column that marks the rows in which a variable is missing."""
    return f"{name}[<missing>]"


def require_no_gaps(frame: pd.DataFrame) -> None:
    gaps = frame.isna().to_numpy(dtype=bool)
    if not gaps.any():
        return
    counts, names = gaps.sum(axis=0), frame.columns.tolist()
    columns = np.flatnonzero(counts)
    listed = ", ".join(f"{names[j]!r} ({counts[j]})" for j in columns[:_MOST_LISTED])
    if len(columns) > _MOST_LISTED:
        listed += f" and {len(columns) - _MOST_LISTED} more"
    place = locate(frame.index, gaps[:, columns[0]].argmax())
    raise ValueError(
        f"Column {names[columns[0]]!r} has a missing value (NaN) at {place}. The columns with gaps, and "
        f"their counts, are {listed}. Fit with on_missing='impute', or fill or drop those rows."
    )


def observed_means(values: Floats, weights: Floats) -> Floats:
    """Each column's weighted mean over the rows in which it is not NaN; 0 if there is no such row."""
    observed = ~np.isnan(values) & (weights > 0)[:, None]
    # Measured from an observed value, a constant column's mean is exact, so filling keeps it constant.
    origin = np.where(observed.any(axis=0), values[observed.argmax(axis=0), np.arange(values.shape[1])], 0)
    totals = weights @ observed
    return origin + weights @ np.where(observed, values - origin, 0) / np.where(totals > 0, totals, 1)
