"""One module per comparison. Each has a `run` that returns its table."""

from typing import Any

from ..adapters import Answer
from ..problems import Data
from ..report import Score, Table
from ..runner import Runner


def reached(data: Data, theirs: Answer) -> Data:
    """The problem cut to the alphas that a peer reached, so that both sides are timed on the same work."""
    return data | {"alphas": data["alphas"][: len(theirs.get("alphas", data["alphas"]))]}


def add_paths(
    table: Table,
    runner: Runner,
    workload: str,
    data: Data,
    answers: dict[str, Answer],
    score: Score,
    **options: Any,
) -> None:
    """A row for each peer's grouped path. Ours runs once for each length of path."""
    ours: dict[int, Answer] = {}
    for peer, theirs in answers.items():
        cut = reached(data, theirs)
        count = len(cut["alphas"])
        if count not in ours:
            ours[count] = runner.ours("path", cut, **options)
        table.add(workload, peer, theirs, ours[count], score)
