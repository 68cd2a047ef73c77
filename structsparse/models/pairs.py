"""The `pairs` option: which products are candidates."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..penalties.layout import Layout, product_keys


def candidate_pairs(pairs: Iterable, labels: list) -> Layout:
    """Each item is a pair of variables, or one variable, which stands for all its products."""
    p, position = len(labels), {label: j for j, label in enumerate(labels)}

    def find(label: Any) -> int:
        if isinstance(label, list) or label not in position:
            raise ValueError(f"pairs names {label!r}, which is not among the variables {labels[:10]}.")
        return position[label]

    found = [np.empty((0, 2), dtype=np.int64)]
    for item in [pairs] if isinstance(pairs, str) or not np.iterable(pairs) else pairs:
        if isinstance(item, list | np.ndarray) or (isinstance(item, tuple) and item not in position):
            if len(item) != 2 or item[0] == item[1]:
                raise ValueError(
                    f"pairs has {item!r}, which is not two variables. For squares, set squares=True."
                )
            found.append(np.array([[find(item[0]), find(item[1])]]))
        else:
            found.append(np.c_[np.full(p - 1, find(item)), np.delete(np.arange(p), find(item))])
    first, second = np.sort(np.concatenate(found), axis=1).T
    return Layout.from_keys(p, np.unique(product_keys(p, first, second)))
