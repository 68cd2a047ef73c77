"""Names for terms and coefficients, no two of which are the same."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ...penalties.layout import MAIN


def product_readings(name: str) -> Iterator[tuple[str, ...]]:
    """The name whole, then as a product `a:b` at each colon, since labels may have colons of their own."""
    yield (name,)
    yield from ((name[:at], name[at + 1 :]) for at, letter in enumerate(name) if letter == ":")


def distinct(names: Iterable[str]) -> list[str]:
    """A name that has come before is numbered, as in `x (2)`."""
    names = list(names)
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[position] = f"{name} ({seen[name]})"
    return names


class TermNames:
    """A product is `a:b`, or `(a):(b)` if that could also be read as another term."""

    def __init__(self, labels: list) -> None:
        self._mains = distinct(map(str, labels))
        self._position = {name: j for j, name in enumerate(self._mains)}

    def of(self, first: int, second: int = MAIN) -> str:
        if second == MAIN:
            return self._mains[first]
        left, right = self._mains[first], self._mains[second]
        name = f"{left}:{right}"
        while self._readings(name) not in ([], [(first, second)]):
            left, right = f"({left})", f"({right})"
            name = f"{left}:{right}"
        return name

    def find(self, name: str) -> tuple[int, ...] | None:
        """The positions of the one or two labels that make up the term."""
        if readings := self._readings(name):
            return readings[0]
        for left, right in list(product_readings(name))[1:]:
            while left[:1] == right[:1] == "(" and left[-1] == right[-1] == ")":
                left, right = left[1:-1], right[1:-1]
                if left in self._position and right in self._position:
                    pair = self._position[left], self._position[right]
                    if name == self.of(*pair):
                        return pair
        return None

    def _readings(self, name: str) -> list[tuple[int, ...]]:
        return [
            tuple(self._position[part] for part in reading)
            for reading in product_readings(name)
            if all(part in self._position for part in reading)
        ]
