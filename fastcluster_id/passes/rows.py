"""The rows that a loop works on, and the metric that they are measured by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..engine.buffers import round_up
from ..engine.parallel import Job
from ..engine.stage import Array, Step
from ..engine.vector import SHORT
from ..kernels import survey, tiles

Pass = TypeVar("Pass")

NO_WEIGHTS = np.empty(0)


class Metric(NamedTuple):
    """A Minkowski distance, or with `cosine`, half the squared Euclidean one between unit rows."""

    p: float = 2.0
    cosine: bool = False
    #: What each column's difference is multiplied by; for p = 2 only.
    stretch: Array | None = None
    #: With `cosine`, the correlation distance: rows are read less their own means.
    centers_rows: bool = False
    #: With p = 1, Gower's distance: the mean of the differences, each counting at most 1.
    is_capped: bool = False
    #: With `cosine`: rows have gaps, so their angles are not distances between unit vectors.
    is_partial: bool = False

    @property
    def factor(self) -> float:
        return 0.5 if self.cosine else 1.0

    @property
    def is_euclidean(self) -> bool:
        """Whether means minimise it, and products of rows give it."""
        return self.p == 2 and self.stretch is None and not self.is_partial


@dataclass
class Rows:
    """Checked rows in the one form that kernels take: C-ordered, read-only, float32 or float64.

    Loops touch rows only through this object: they `start` a pass, which owns any per-row state,
    and then exchange centres for sums with it. `gaps.py` and `sparse.py` have other storages.
    """

    data: Array
    #: Empty when every weight is 1.
    weights: Array
    #: Under cosine, what makes each row a unit vector.
    scales: Array | None
    #: Whether float32 arithmetic on these values neither overflows nor underflows.
    fits_float32: bool
    #: Whether these are already a weighted sample of more rows.
    is_sample: bool = False

    has_gaps = is_sparse = False
    #: How many rows have no value at all. They weigh nothing.
    n_empty = 0

    def __len__(self) -> int:
        return self.data.shape[0]

    @cached_property
    def has_blanks(self) -> bool:
        """Whether any row is all zeros, and so has no direction."""
        return self.scales is not None and not self.scales.all()

    @cached_property
    def ranges(self) -> Array:
        """Of dense rows: `column_ranges`."""
        return column_ranges(self)

    @property
    def is_plain(self) -> bool:
        return not (self.has_gaps or self.is_sparse or self.has_blanks)

    @property
    def row_bytes(self) -> float:
        return self.n_columns * self.dtype.itemsize

    @property
    def shares(self) -> Any:
        """Of each row's values, those that are present."""
        return 1.0

    @property
    def is_empty(self) -> Array:
        return np.broadcast_to(self.shares == 0, len(self))

    def mark_empty(self, values: Array) -> Array:
        """Give the rows without any value the label -1, or NaN in a matrix."""
        if self.n_empty:
            values[self.is_empty] = -1 if values.ndim == 1 else np.nan
        return values

    def for_pairs(self, metric: Metric) -> "Rows":
        """To be measured against each other."""
        return self

    @property
    def n_columns(self) -> int:
        return self.data.shape[1]

    @property
    def dtype(self) -> Any:
        return self.data.dtype

    @property
    def are_directions(self) -> bool:
        return self.scales is not None

    @property
    def has_weights(self) -> bool:
        return len(self.weights) > 0

    @property
    def each_weight(self) -> Array:
        """Also when they are all 1."""
        return self.weights if self.has_weights else np.broadcast_to(1.0, len(self))

    def weighted(self, values: Array) -> Array:
        """A value for each row, times its weight."""
        return values * self.weights if self.has_weights else values

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum()) if self.has_weights else len(self)

    @property
    def n_counted(self) -> int:
        """The number of rows of positive weight."""
        return int(np.count_nonzero(self.weights)) if self.has_weights else len(self)

    def start(self, kind: Callable[..., Pass], *arguments: Any, **options: Any) -> Pass:
        return kind(self, *arguments, **options)

    def first_rows(self, labels: Array, k: int) -> Array:
        return first_rows(self.weights, labels, k)

    def counted(self) -> Array:
        """The indices of the rows of positive weight."""
        return np.flatnonzero(self.weights) if self.has_weights else np.arange(len(self))

    def values(self, indices: Any) -> Array:
        return self.data[indices].astype(np.float64)

    def select(self, indices: Any) -> Any:
        return read_only(self.data[indices])

    @property
    def centers_have_gaps(self) -> bool:
        return False

    def take(self, indices: Any) -> Array:
        """Some rows as points in float64; unit vectors under cosine."""
        points = self.values(indices)
        return points if self.scales is None else points * self.scales[indices, None]

    def subset(self, indices: Any, weights: Array | None = None) -> "Rows":
        """Some rows, with their own weights unless others are given."""
        if weights is None:
            weights = self.weights[indices] if self.has_weights else NO_WEIGHTS
        scales = None if self.scales is None else self.scales[indices]
        data = self.select(indices)
        return replace(self, data=data, weights=weights, scales=scales, is_sample=False)

    def spread(self, count: int) -> Array:
        """The indices of up to `count` rows of positive weight, from all over the table."""
        if not self.has_weights:
            return spread(len(self), count)
        counted = self.counted()
        return counted[spread(len(counted), count)]


def spread(n: int, count: int) -> Array:
    """One from each equal stretch, at a place that follows no period which the rows could have."""
    firsts = np.arange(0, n, step := -(-n // count))
    if step == 1:
        return firsts
    # Multiples of an irrational number, modulo 1, are evenly spread in every subsequence.
    places = (np.arange(len(firsts)) ** 2 * 2**0.5) % 1 * np.minimum(step, n - firsts)
    return firsts + places.astype(firsts.dtype)


def first_rows(weights: Array, labels: Array, k: int) -> Array:
    """Each cluster's first row of positive weight, or infinity if it has none."""
    first = np.full(k, np.inf)
    start, step = 0, 256 + 16 * k
    while start < len(labels) and first.max() == np.inf:
        rows = np.arange(start, min(start + step, len(labels)))
        if len(weights):
            rows = rows[weights[rows] > 0]
        rows = rows[labels[rows] >= 0]
        np.minimum.at(first, labels[rows], rows.astype(np.float64))
        start, step = start + step, min(2 * step, 2**18)
    return first


def dominant_column(rows: Rows, metric: Metric | None) -> int | None:
    """Any column that holds over 99% of the variance in a sample."""
    if metric is None or metric.cosine or metric.is_capped:
        return None
    if rows.is_sparse and rows.n_columns > 2**14:
        return None
    sample = rows.take(rows.spread(max(32, min(1024, 2**14 // rows.n_columns)))).T.copy()
    sample -= sample[:, :1].copy()  # or a constant column would keep its mean's rounding
    sample -= sample.sum(axis=1, keepdims=True) / sample.shape[1]
    variances = np.einsum("ij,ij->i", sample, sample).tolist()
    is_dominant = len(variances) > 1 and max(variances) > 0.99 * sum(variances)
    return variances.index(max(variances)) if is_dominant else None


def plain_rows(values: Array) -> Rows:
    """An array that the package made itself, which needs no checks."""
    return Rows(read_only(values), NO_WEIGHTS, None, False)


def weights_fit_float32(weights: Array, largest_value: float) -> bool:
    """Whether they and their products with squares of the values are normal float32 numbers."""
    lightest, heaviest = magnitudes(weights)
    return not 0 < lightest < 2.0**-30 and heaviest * max(largest_value**2, 1) <= 2.0**100


def read_only(array: Array) -> Array:
    """Numba compiles again for a writable array, so kernels get users' data only as this view."""
    view = array.view()
    view.flags.writeable = False
    return view


def magnitudes(values: Array, *, skips_nan: bool = False) -> tuple[float, float]:
    """The smallest magnitude that is not zero, and the largest, which is NaN if any value is."""
    words = read_only(values.reshape(-1).view(f"u{values.itemsize}"))
    extremes = np.array([0, 0, np.inf], values.dtype).view(words.dtype)
    if not skips_nan:
        extremes[2] = ~extremes[0]
    if len(words) > 2**17:
        found: list[Array] = []

        def build(partials: Array) -> list[Step]:
            found.append(extremes.copy())
            return [survey.widen_magnitudes.on(words, found[-1])]

        Job(build, len(words), 2**20, 0.1).run()
        words = read_only(np.concatenate([each[:2] for each in found]))
    survey.find_magnitudes(words, extremes)
    smallest, largest, _ = extremes.view(values.dtype).tolist()
    return smallest, largest


def copy_rows(source: Array, start: int, out: Array) -> None:
    """`out[:] = source[start : start + len(out)]`, and quickly from Fortran order."""
    whole = 0
    by_columns = source.strides[0] < source.strides[1] and source.flags.aligned
    if by_columns and source.dtype == out.dtype and out.size >= 2**15 and len(out) >= SHORT:
        whole = len(out) // SHORT * SHORT
        if not source.flags.f_contiguous:
            source, start = np.asfortranarray(source[start : start + len(out)]), 0

        def build(partials: Array) -> list[Step]:
            ids, columns = np.empty(256, np.int64), read_only(source.T)
            return [tiles.number_rows.on(ids), tiles.transpose_rows.on(columns, start, ids, out)]

        Job(build, whole, 256, 0.5 * out.shape[1]).run()
    out[whole:] = source[start + whole : start + len(out)]


def with_blanks(scales: Array) -> Array:
    """Give 0 to the rows that are too short to have a direction."""
    scales[scales > 1e140] = 0
    return scales


def inverse_lengths(data: Array) -> Array:
    scales = np.empty(len(data))
    steps = [survey.inverse_lengths.on(data, scales)]
    Job(lambda partials: steps, len(data), 4096, 3 + 0.2 * data.shape[1]).run()
    return with_blanks(scales)


def column_ranges(rows: Rows) -> Array:
    """Each column's lowest and highest value among the rows of positive weight."""
    found: list[Array] = []

    def build(partials: Array) -> list[Step]:
        found.append(np.repeat([[np.inf], [-np.inf]], round_up(rows.n_columns, SHORT), axis=1))
        return [survey.column_ranges.on(rows.data, rows.weights, found[-1])]

    Job(build, len(rows), 256, 1 + 0.2 * rows.n_columns).run()
    lows, highs = np.stack(found, axis=1)[:, :, : rows.n_columns]
    return np.array([lows.min(axis=0), highs.max(axis=0)])


def pilot_size(k: int) -> int:
    return max(1024, 8 * k)
