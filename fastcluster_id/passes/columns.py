"""Passes that summarise and rescale dense or sparse rows, without their missing values."""

from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from ..engine.buffers import round_up
from ..engine.parallel import Job
from ..engine.stage import Array, Step
from ..engine.vector import SHORT
from ..kernels import columns
from .rows import Rows, column_ranges, read_only

#: Some of a column's values, in order, and their weights.
Values = tuple[Array, Array]

_TILE_ROWS, _TILE_ENTRIES = 256, 1024
N_BINS = int(columns.LAST_BIN) + 1


def _entries(rows: Rows) -> tuple[Array, Array, Array]:
    """Of sparse rows, the stored entries' columns, values and weights."""
    data: Any = rows.data
    weights = rows.each_weight.repeat(np.diff(data.indptr))
    counted = slice(None) if weights.all() else weights > 0
    return data.indices[counted], data.data[counted].astype(np.float64), weights[counted]


def ranges(rows: Rows) -> Array:
    """Each column's lowest and highest value, or inf and -inf if it has none."""
    if not rows.is_sparse:
        return column_ranges(rows)
    places, values, _ = _entries(rows)
    has_zeros = np.bincount(places, minlength=rows.n_columns) < rows.n_counted
    lows, highs = np.where(has_zeros, 0.0, [[np.inf], [-np.inf]])
    np.fmin.at(lows, places, values)
    np.fmax.at(highs, places, values)
    return np.array([lows, highs])


def moments(rows: Rows, units: Array) -> Array:
    """Each column's count, Σw, Σwz and Σwz², for z = (x - units[0]) · units[1]."""
    d = rows.n_columns
    if not rows.is_sparse:
        data = rows.data, rows.weights, units
        shape = 4, round_up(d, SHORT)
        job = Job(
            lambda sums: [columns.add_moments.on(*data, sums)], len(rows), _TILE_ROWS, d / 3, shape
        )
        return job.run()[:, :d].copy()

    def terms(z: Array, count: Any, weight: Any) -> list[Array]:
        present, z = z == z, np.nan_to_num(z)
        return [present * count, present * weight, z * weight, z * z * weight]

    places, values, weights = _entries(rows)
    stored = terms((values - units[0, places]) * units[1, places], 1, weights)
    n_zeros = rows.n_counted - np.bincount(places, minlength=d)
    zeros_weight = (rows.total_weight - np.bincount(places, weights, d)) * (n_zeros > 0)
    zeros = terms(-units[0] * units[1], n_zeros, zeros_weight)
    return np.array([np.bincount(places, term, d) for term in stored]) + zeros


def in_order(values: Array, weights: Array) -> Values:
    """The distinct values that are present, with their summed weights. No `weights` are ones."""
    present = (values == values) & (weights > 0) if len(weights) else values == values
    if not len(weights):
        return np.unique(values[present], return_counts=True)
    distinct, places = np.unique(values[present], return_inverse=True)
    return distinct, np.bincount(places, weights[present], len(distinct))


def _binned(rows: Rows, units: Array, *, counts: bool) -> tuple[Array, Array]:
    (n, d), bins = rows.data.shape, np.empty(rows.data.shape[::-1], np.uint8)

    def build(sums: Array) -> list[Step]:
        counting = [columns.count_bins.on(bins, rows.weights, sums)] if counts else []
        return [
            columns.bin_values.on(rows.data, units, np.empty((_TILE_ROWS, SHORT)), bins),
            *counting,
        ]

    return bins, Job(build, n, _TILE_ROWS, 2 * d, (d, N_BINS + 1) if counts else (0, 0)).run()


def histograms(rows: Rows, units: Array) -> Array:
    """Each column's weight in each bin (x - units[0]) · units[1]. The outer two have no end."""
    return _binned(rows, units, counts=True)[1][:, :N_BINS].copy()


def values_in_bins(rows: Rows, units: Array, wanted: list[set[int]]) -> list[Values]:
    """Each column's values in some of those bins."""
    found = []
    for f, bins in enumerate(_binned(rows, units, counts=False)[0]):
        places = np.flatnonzero(reduce(or_, (bins == b for b in wanted[f]), False))
        weights = rows.weights[places] if rows.has_weights else rows.weights
        found.append(in_order(rows.data[:, f][places], weights))
    return found


def scale(values: Array, offsets: Array, divisors: Array, out: Array) -> Array:
    """(values - offsets) / divisors, worked out in float64. `out` can be `values`."""
    n, d = values.shape
    step = min(n, max(1, _TILE_ENTRIES // d))
    units = np.tile([offsets, divisors], step)
    steps = [columns.scale_values.on(d, read_only(values.reshape(-1)), units, out.reshape(-1))]
    Job(lambda sums: steps, n, step, d / 2).run()
    return out


def center_rows(values: Array, out: Array) -> Array:
    """Each row less the mean of the values that it has."""
    steps = [columns.center_rows.on(read_only(values), out)]
    Job(lambda sums: steps, len(values), _TILE_ROWS, 3 + values.shape[1]).run()
    return out
