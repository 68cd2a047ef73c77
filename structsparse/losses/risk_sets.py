"""Who is at risk at each event time, and sums over those rows."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, spans, starts_of

START, STOP, EVENT, STRATUM = range(4)  # the columns of a survival response


class RiskSets:
    """The distinct event times are numbered in order, one stratum after another.

    Row i is at risk at the times first[i] <= t < last[i].
    """

    def __init__(self, y: Floats) -> None:
        stratum = y[:, STRATUM].astype(np.int64)
        clock, ticks = np.unique(y[:, [START, STOP]].T.ravel(), return_inverse=True)
        entry, leave = ticks.reshape(2, -1) + stratum * len(clock)
        events = np.flatnonzero(y[:, EVENT])
        self.events = events[np.argsort(leave[events], kind="stable")]  # their rows, in order of time
        keys, self.event_time = np.unique(leave[self.events], return_inverse=True)
        self.strata, self.times = keys // len(clock), clock[keys % len(clock)]
        self.first, self.last = keys.searchsorted(entry, "right"), keys.searchsorted(leave, "right")
        self._stratum_first = keys.searchsorted(stratum * len(clock))

    def totals(self, values: Floats) -> Floats:
        """From (rows, m) values, the sum over each time's risk set: (times, m)."""
        runs = self._runs
        return runs.times_by_slot @ runs.accumulated(runs.slots_by_row @ values, backwards=True)

    def while_at_risk(self, values: Floats) -> Floats:
        """From (times, m) values, the sum over each row's times at risk: (rows, m)."""
        runs = self._runs
        return runs.rows_by_slot @ runs.accumulated(runs.slots_by_time @ values, backwards=False)

    @cached_property
    def _runs(self) -> "_Runs":
        """A difference of two running sums would lose a small risk set beside large ones, so none is taken.

        A row that is there from the first time of its stratum covers a run of times from there. One that
        enters late covers two, which lead away from the roundest binary number among its times.
        """
        rows = np.flatnonzero(self.first < self.last)
        first, last = self.first[rows], self.last[rows]
        digits = np.maximum(np.frexp(first ^ (last - 1))[1] - 1, 0)
        middle = np.where(first == self._stratum_first[rows], first, (last - 1) >> digits << digits)
        late = middle > first
        return _Runs(
            np.r_[rows, rows[late]],
            np.r_[middle, -middle[late]],
            np.r_[last - middle, (middle - first)[late]],
            (len(self.first), len(self.times)),
        )


class _Runs:
    """Each piece is a row and the times that it covers: so many up from `origin`, or down from below -origin.

    Pieces of one origin share a run of slots, one for each time. Runs of like length are padded to a block.
    """

    def __init__(self, rows: Ints, origins: Ints, lengths: Ints, shape: tuple[int, int]) -> None:
        origins, run = np.unique(origins, return_inverse=True)
        reach = np.zeros(len(origins), dtype=np.int64)
        np.maximum.at(reach, run, lengths)
        magnitudes, first_slot, slots = np.frexp(reach)[1], np.zeros_like(reach), 0
        self._blocks: list[tuple[slice, int, int]] = []
        for magnitude in np.unique(magnitudes):
            alike = np.flatnonzero(magnitudes == magnitude)
            length = int(reach[alike].max())
            first_slot[alike] = slots + starts_of(np.full(len(alike), length))[:-1]
            self._blocks.append((slice(slots, slots + len(alike) * length), len(alike), length))
            slots += len(alike) * length
        owner, slot = spans(first_slot, reach)
        along, origin = slot - first_slot[owner], origins[owner]
        time = np.where(origin < 0, -origin - 1 - along, origin + along)
        self.slots_by_row = _ones(first_slot[run] + lengths - 1, rows, (slots, shape[0]))
        self.slots_by_time = _ones(slot, time, (slots, shape[1]))
        self.rows_by_slot, self.times_by_slot = self.slots_by_row.T.tocsr(), self.slots_by_time.T.tocsr()

    def accumulated(self, values: Floats, backwards: bool) -> Floats:
        """Running sums along each run, in place."""
        for place, count, length in self._blocks:
            block = values[place].reshape(count, length, values.shape[1])[:, :: -1 if backwards else 1]
            np.add.accumulate(block, axis=1, out=block)
        return values


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
