"""Names, levels and options as JSON. A value that JSON lacks is a dict of one entry, which names its type."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any) -> Any:
    """Raises ValueError for a value of any other type than these."""
    match value:
        case np.datetime64() | datetime():
            return {"timestamp": pd.Timestamp(value).isoformat()}
        case np.timedelta64() | timedelta():
            return {"duration": pd.Timedelta(value).isoformat()}
        case np.generic():
            return plain(value.item())
        case float() if not isfinite(value):
            return {"number": str(value)}
        case None | int() | float() | str():
            return value
        case list() | range():
            return [plain(item) for item in value]
        case tuple():
            return {"tuple": plain(list(value))}
        case set() | frozenset():
            return {"set": sorted(map(plain, value), key=repr)}
        case np.ndarray() if value.dtype.kind in "biuf":
            return {"array": plain(value.tolist())}
        case np.ndarray() | pd.Index() | pd.Categorical():
            return plain(list(value))
        case pd.Series():
            return {"series": plain([list(value), value.index])}
        case Mapping():
            return {"mapping": [[plain(key), plain(item)] for key, item in value.items()]}
        case pd.Interval():
            return {"interval": plain([value.left, value.right, value.closed])}
        case pd.Period():
            return {"period": [value.ordinal, value.freqstr]}
        case date():
            return {"date": value.isoformat()}
        case time():
            return {"time": value.isoformat()}
        case Decimal():
            return {"decimal": str(value)}
    raise ValueError(f"{value!r} is a {type(value).__name__}, and not a text, number, date or interval")


_READERS: dict[str, Callable] = {
    "timestamp": pd.Timestamp,
    "duration": pd.Timedelta,
    "number": float,
    "tuple": tuple,
    "set": frozenset,
    "array": np.array,
    "series": lambda parts: pd.Series(*parts),
    "mapping": dict,
    "interval": lambda parts: pd.Interval(*parts),
    "period": lambda parts: pd.Period(ordinal=parts[0], freq=parts[1]),
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "decimal": Decimal,
}


def restored(data: Any) -> Any:
    if isinstance(data, list):
        return [restored(item) for item in data]
    if isinstance(data, dict):
        ((kind, content),) = data.items()
        return _READERS[kind](restored(content))
    return data
