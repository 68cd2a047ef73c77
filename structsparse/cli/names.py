"""Finding a coefficient by our name for it, or by that of R, patsy or formulaic."""

import re
from collections.abc import Callable
from itertools import product

from ..models.terms import product_readings
from ..models.terms.table import no_such_column
from .spelling import tidy

INTERCEPT = "(Intercept)"
_OTHER_INTERCEPTS = ("Intercept", "intercept", "const")
_AS_FACTOR = re.compile(r"(?<![\w.])(?:as\.factor|factor|relevel|C)\(([^,()]+)(?:,(?:[^()]|\([^()]*\))*)?\)")
_LEVEL = re.compile(r"\[(?:T\.)?([^][]*?)(?:(?<=\d)\.0)?\]$")

Place = tuple[int, ...]  # no column for the intercept, one for a main effect, two for a product


def common_parts(name: str) -> list[str]:
    """The factors of a product, each in a form that all programs' names for it share.

    `C(k)[T.2]`, `factor(k)2` and `k[2]` all become `k2`, and `bTRUE` becomes `b`.
    """
    name = re.sub(r"[\s`]", "", tidy(name)).replace("**", "^").replace("'", '"')
    while _AS_FACTOR.search(name):
        name = _AS_FACTOR.sub(r"\1", name)
    parts = [_LEVEL.sub(r"\1", part) for part in re.split(r":(?![^][]*\])", name)]
    parts = [re.sub(r"(?<=.)(TRUE|True)$", "", re.sub(r"False$", "FALSE", part)) for part in parts]
    return sorted(":".join(parts).split(":"))


def _common_form(name: str) -> str:
    return ":".join(common_parts(name))


class Names:
    def __init__(self, columns: list[str], has_products: bool) -> None:
        self.columns, self.has_products = columns, has_products
        self.exact: dict[str, list[Place]] = {INTERCEPT: [()]}
        self.common: dict[str, list[Place]] = {name: [()] for name in (INTERCEPT, *_OTHER_INTERCEPTS)}
        for position, name in enumerate(columns):
            self.exact.setdefault(tidy(name), []).append((position,))
            self.common.setdefault(_common_form(name), []).append((position,))

    def place(self, name: str) -> Place:
        places = self.candidates(name)
        if not places:
            raise no_such_column(name, self.columns)
        if len(places) > 1:
            raise ValueError(f"The name {name!r} fits several coefficients; rename a column of the data.")
        return places[0]

    def candidates(self, name: str) -> list[Place]:
        return self._look_up(name, self.exact, tidy) or self._look_up(name, self.common, _common_form)

    def _look_up(self, name: str, known: dict[str, list[Place]], form: Callable[[str], str]) -> list[Place]:
        return [
            tuple(sorted(sum(places, ())))
            for parts in (product_readings(name) if self.has_products else [(name,)])
            for places in product(*(known.get(form(part), []) for part in parts))
            if len(parts) == 1 or all(places)
        ]
