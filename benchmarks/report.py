"""Sets our answer beside a peer's, judges whether they match, and prints the Markdown table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import geometric_mean

import numpy as np

from .adapters import Answer, Array
from .runner import RunError

Score = Callable[[Answer], tuple[Array, Array]]

OUR_RESIDUAL = 1e-6  # our tolerance is 1e-7, but a solver may scale its residual in another way
PEER_RESIDUAL = 1e-2  # at the median alpha: loose defaults pass, another objective does not
OBJECTIVE = 1e-7  # how far ours may lie above a peer's on a convex problem

LEGEND = """\
One thread each. Ratio is the peer's time over ours; `>` marks a lower bound from a timeout. Objective is
(ours - peer) / peer over the alphas that both reached, so negative means ours is lower. Residual is the worst
stationarity residual over alpha_max. Both are computed here from the returned coefficients."""
COLUMNS = (
    "Workload", "Peer", "Alphas", "Peer (s)", "Ours (s)", "Ratio",
    "Objective, mean", "Objective, worst", "Peer's residual", "Our residual",
)  # fmt: skip


@dataclass
class Row:
    workload: str
    peer: str
    ratio: float
    bound: bool
    difference: float
    cells: list[str]


@dataclass
class Table:
    title: str
    note: str
    convex: bool = True
    checked_quantile: float = 0.5  # of the peer's residuals along a path
    columns: tuple[str, ...] = COLUMNS
    lines: list[list[str]] = field(default_factory=list)  # of a table with columns of its own
    rows: list[Row] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, workload: str) -> Iterator[None]:
        """One crash should not cost the rest of a long run."""
        try:
            yield
        except RunError as error:
            self.failures.append(f"{workload}: {error}")

    def add(
        self, workload: str, peer: str, theirs: Answer, ours: Answer, score: Score, same_problem: bool = True
    ) -> None:
        where, bound = f"{workload}, {peer}", "alphas" not in theirs
        objective, residual = score(ours)
        self.check(residual.max() <= OUR_RESIDUAL, f"{where}: our answer is not stationary")
        difference = peer_residual = np.array([np.nan])
        if same_problem and not bound:
            peer_objective, peer_residual = score(theirs)
            i, j = np.nonzero(np.isclose(ours["alphas"][:, None], theirs["alphas"], rtol=1e-9, atol=0))
            if not len(i) == len(objective) == len(peer_objective):
                raise RunError(f"our alphas differ from those of {peer}")
            difference = objective[i] / peer_objective[j] - 1
            self.check(
                np.quantile(peer_residual, self.checked_quantile) <= PEER_RESIDUAL,
                f"{where}: the peer is far from stationary",
            )
            if self.convex:
                self.check(difference.max() <= OBJECTIVE, f"{where}: our objective is higher")
        ratio, sign = theirs["seconds"] / ours["seconds"], ">" * bound
        accuracy = difference.mean(), difference.max(), peer_residual.max(), residual.max()
        cells = [
            workload,
            peer,
            str(len(objective)),
            sign + rounded(theirs["seconds"]),
            rounded(ours["seconds"]),
        ]
        cells += [sign + rounded(ratio), *("-" if np.isnan(value) else f"{value:.1e}" for value in accuracy)]
        self.rows.append(Row(workload, peer, ratio, bound, difference.mean(), cells))

    def check(self, holds: bool, failure: str) -> None:
        if not holds:
            self.failures.append(failure)

    def verdict(self, target: str, reached: str, met: bool, bound: bool = False) -> None:
        outcome = "met" if met else "not shown, raise --timeout" if bound else "**missed**"
        self.verdicts.append(f"{target}: {'>' * bound}{reached}, {outcome}")

    def target(self, label: str, rows: list[Row], each: float, mean: float | None = None) -> None:
        """Judge speed against the fastest peer in `rows` on each workload."""
        best = {row.workload: row for row in sorted(rows, key=lambda row: -row.ratio)}.values()
        if not best:
            return
        worst = min(best, key=lambda row: row.ratio)
        reached = f"{rounded(worst.ratio)}x on {worst.workload}"
        self.verdict(f"{label}, at least {each:.2g}x", reached, worst.ratio >= each, worst.bound)
        average, bound = geometric_mean(row.ratio for row in best), any(row.bound for row in best)
        if mean:
            self.verdict(
                f"{label}, geometric mean at least {mean}x", f"{rounded(average)}x", average >= mean, bound
            )
        elif len(best) > 1:
            self.verdicts.append(f"{label}, geometric mean: {'>' * bound}{rounded(average)}x")

    def against(self, peer: str) -> list[Row]:
        return [row for row in self.rows if row.peer.startswith(peer)]

    def __str__(self) -> str:
        grid = [self.columns, ["---"] * len(self.columns), *(row.cells for row in self.rows), *self.lines]
        lines = [f"## {self.title}", "", self.note, "", *(f"| {' | '.join(cells)} |" for cells in grid), ""]
        lines += [f"- {verdict}" for verdict in self.verdicts]
        lines += [f"- **FAILED** {failure}" for failure in self.failures]
        return "\n".join(lines) + "\n"


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"
