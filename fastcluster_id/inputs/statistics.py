"""What columns are scaled by, from rows that may lie in several parts. Weights count as repeats."""

from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from ..passes import columns
from ..passes.rows import Rows, read_only

#: Runs some work on the rows of each part, and lists what it gave.
OnParts = Callable[[Callable[[Rows], Any]], list[Any]]

_QUARTILES = np.array([0.25, 0.5, 0.75])
_SAMPLE_ROWS = 512


class Statistics:
    """Each has an entry for each column, and is found when it is first needed."""

    def __init__(self, on_parts: OnParts) -> None:
        self._on_parts = on_parts
        lows, highs = np.stack(on_parts(columns.ranges), axis=1)
        lows, highs = lows.min(axis=0), highs.max(axis=0)
        self.is_empty = lows > highs
        self.lows, self.highs = np.where(self.is_empty, 0.0, [lows, highs])

    def _total(self, work: Callable[[Rows], np.ndarray]) -> np.ndarray:
        return np.sum(self._on_parts(work), axis=0)

    @cached_property
    def _moments(self) -> tuple[np.ndarray, ...]:
        """The number of values that the weights stand for, their weight, mean and deviation."""
        # Taken from the middle of the range, the sums neither overflow nor cancel.
        middles, spans = (self.lows + self.highs) / 2, self.highs - self.lows
        units = np.array([middles, 1 / np.where(spans > 1e-300, spans, 1)])
        count, weight, first, second = self._total(partial(columns.moments, units=units))
        n, weight = np.maximum(count, weight), np.where(weight, weight, 1)  # a row is at least one
        mean = first / weight
        variance = (second / weight - mean**2).clip(min=0) * n / (n - 1).clip(min=1)
        return n, weight, middles + mean * spans, np.sqrt(variance) * spans

    @property
    def means(self) -> np.ndarray:
        return self._moments[2]

    @property
    def deviations(self) -> np.ndarray:
        """With n - 1."""
        return self._moments[3]

    @cached_property
    def quartiles(self) -> np.ndarray:
        """Of shape (3, d), interpolated as in NumPy and R.

        A histogram shows the bin that each lies in, so only the values there are sorted.
        """
        sample = np.sort(np.vstack(self._on_parts(_sample)), axis=0)  # with its gaps last
        places = (sample == sample).sum(axis=0) * np.array([[0.15], [0.85]])
        lows, highs = np.nan_to_num(np.take_along_axis(sample, places.astype(np.intp), 0))
        spans = np.where(highs > lows, highs - lows, self.highs - self.lows).clip(min=1e-150)
        # The ends fall in the middle of a bin, so that a value with many ties has one to itself.
        units = np.array([lows - 1.5 * (step := spans / (columns.N_BINS - 3)), 1 / step])
        in_bins = self._total(partial(columns.histograms, units=units))
        ends = in_bins.cumsum(axis=1)

        n = weight = ends[:, -1]
        if any(self._on_parts(attrgetter("has_weights"))):
            n, weight = self._moments[:2]
        ranks = (n - 1).clip(min=0) * _QUARTILES[:, None]
        # Where the two values around each rank lie in the column's cumulative weight.
        marks = (np.array([np.floor(ranks), np.ceil(ranks)]) + 0.5) * weight / n.clip(min=1)
        bins = (ends <= marks[..., None]).sum(axis=-1).clip(max=columns.N_BINS - 1)
        varies = self.lows < self.highs
        wanted = [set(bins[..., f].ravel().tolist() * int(v)) for f, v in enumerate(varies)]
        parts = self._on_parts(partial(columns.values_in_bins, units=units, wanted=wanted))

        found = np.broadcast_to(self.lows, marks.shape).copy()
        for f in np.flatnonzero(varies):
            values, weights = columns.in_order(
                *map(np.hstack, zip(*(p[f] for p in parts), strict=True))
            )
            in_bins[f, [*wanted[f]]] = 0  # which leaves those that were passed over
            below = marks[..., f] - in_bins[f].cumsum()[bins[..., f]]
            found[..., f] = values.take(weights.cumsum().searchsorted(below, "right"), mode="clip")
        return found[0] + (ranks - np.floor(ranks)) * (found[1] - found[0])


def _sample(rows: Rows) -> np.ndarray:
    return rows.values(rows.spread(_SAMPLE_ROWS) if rows.n_counted else slice(0))


def sparse_quartiles(rows: Rows) -> np.ndarray:
    """They are all 0 in a column with few entries, so few columns are made dense."""
    data: Any = rows.data
    is_stored = type(data)((np.ones(data.nnz), data.indices, data.indptr), data.shape)
    full = np.flatnonzero(is_stored.T @ rows.each_weight > 0.2 * rows.total_weight - 1)
    full = full[np.bincount(data.indices, minlength=rows.n_columns)[full] > 0]
    quartiles = np.zeros((3, rows.n_columns))
    if len(full):
        dense = Rows(read_only(data[:, full].toarray()), rows.weights, None, False)
        quartiles[:, full] = Statistics(lambda work: [work(dense)]).quartiles
    return quartiles
