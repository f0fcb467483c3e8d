"""Stages that summarise and rescale a table. They pass over missing values."""

import numpy as np

from ..engine.integers import Bytes
from ..engine.loads import add_to, element, load_short, store
from ..engine.stage import Array, stage
from ..engine.vector import SHORT, cast_like, filled, fma, maximum, minimum, where

LAST_BIN, NO_BIN = 254.0, 255.0


@stage
def add_moments(
    start: int, count: int, slot: int, data: Array, weights: Array, units: Array, sums: Array
) -> None:
    """Each column's count, Σw, Σwz and Σwz², for z = (x - units[0]) · units[1]."""
    for f in range(0, data.shape[1], SHORT):
        origin, factor = load_short(units, 0, f), load_short(units, 1, f)
        n = mass = first = second = filled(origin, 0.0)
        for i in range(start, start + count):
            weight = element(weights, i) if len(weights) else 1.0
            if weight > 0:
                z = (cast_like(load_short(data, i, f), sums) - origin) * factor
                present, z = where(z == z, filled(z, 1.0), 0.0), where(z == z, z, 0.0)
                n, mass = n + present, fma(present, weight, mass)
                first, second = fma(z, weight, first), fma(z * weight, z, second)
        add_to(sums, slot, 0, f, n)
        add_to(sums, slot, 1, f, mass)
        add_to(sums, slot, 2, f, first)
        add_to(sums, slot, 3, f, second)


@stage
def bin_values(
    start: int, count: int, slot: int, data: Array, units: Array, places: Array, bins: Bytes
) -> None:
    """A row of `bins` for each column: (x - units[0]) · units[1] up to LAST_BIN, or NO_BIN."""
    for f in range(0, data.shape[1], SHORT):
        origin, factor = load_short(units, 0, f), load_short(units, 1, f)
        for r in range(count):
            z = (cast_like(load_short(data, start + r, f), units) - origin) * factor
            store(places, r, 0, where(z == z, minimum(maximum(z, 0.0), LAST_BIN), NO_BIN))
        for lane in range(min(SHORT, data.shape[1] - f)):
            own = bins[f + lane, start : start + count]
            for r in range(count):
                own[r] = np.int32(places[r, lane])


@stage
def count_bins(start: int, count: int, slot: int, bins: Bytes, weights: Array, sums: Array) -> None:
    for f in range(len(bins)):
        own, totals = bins[f, start : start + count], sums[slot, f]
        for r in range(count):
            totals[own[r]] += weights[start + r] if len(weights) else 1.0


@stage
def scale_values(
    start: int, count: int, slot: int, d: int, values: Array, units: Array, out: Array
) -> None:
    """Rows of d lie end to end, as do the offsets and divisors in `units`, to fill the lanes."""
    first, size, offsets, divisors = start * d, count * d, units[0], units[1]
    for i in range(0, size - SHORT + 1, SHORT):
        x = cast_like(load_short(values, first + i), offsets)
        store(out, first + i, (x - load_short(offsets, i)) / load_short(divisors, i))
    for i in range(size - size % SHORT, size):
        out[first + i] = (values[first + i] - offsets[i]) / divisors[i]


@stage
def center_rows(start: int, count: int, slot: int, data: Array, out: Array) -> None:
    """The mean is taken from a value of the row, so that equal values give exact zeros."""
    for i in range(start, start + count):
        row, centered = data[i], out[i]
        anchor, offsets, n = 0.0, 0.0, 0
        for x in row:
            if x == x:
                anchor = anchor if n else x
                offsets, n = offsets + (x - anchor), n + 1
        mean = offsets / max(n, 1)
        for f in range(len(row)):
            centered[f] = (row[f] - anchor) - mean
