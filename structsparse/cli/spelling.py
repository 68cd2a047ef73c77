"""Matching names and levels that differ only in case, padding or Unicode form."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

from ..models.terms.table import no_such_column


def find_name(name: str, known: Collection[str], flag: str) -> str:
    """The known spelling of a name given with this flag."""
    spelling = match([name], known)
    if name not in spelling:
        raise ValueError(f"{flag}: {no_such_column(name, known)}")
    return spelling[name]


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def canonical(text: str) -> str:
    """What all spellings of a name, level or number share."""
    return tidy(unicodedata.normalize("NFKC", text)).casefold().replace("\u2212", "-").removesuffix(".")


def by_canonical(texts: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for text in texts:
        spellings[canonical(text)].append(text)
    return spellings


def match(texts: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Each text's known spelling: itself, or else the only one with its canonical form."""
    spellings = by_canonical(known)
    candidates = ((text, spellings.get(canonical(text), [])) for text in texts)
    return {
        text: text if text in alike else alike[0]
        for text, alike in candidates
        if text in alike or len(alike) == 1
    }
