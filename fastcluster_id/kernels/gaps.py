"""Stages for rows with missing values, after Hathaway and Bezdek's partial distances (2001).

A loaded tile has 0 in its gaps, and a second table, `present`, with 0 there and 1 elsewhere.
"""

import math
from typing import Any

from ..engine.loads import QUAD, add_to, element, load, load_short, store
from ..engine.stage import Array, stage
from ..engine.vector import SHORT, cast_like, filled, fma, lanes, maximum, sqrt, total, where
from .distance import Product, difference, four_rows

# Rows of `shares`: o / d for a row with o of its d values, and the inverse.
SHARE, STRETCH = range(2)


@stage
def survey_gaps(
    start: int, count: int, slot: int, data: Array, weights: Array, shares: Array, sums: Array
) -> None:
    """Add up each column's values, weights and squares, and note each row's share."""
    for i in range(start, start + count):
        weight = weights[i] if len(weights) else 1.0
        missing = filled(load_short(sums, slot, 0, 0), 0.0)
        for f in range(0, data.shape[1], SHORT):
            x = cast_like(load_short(data, i, f), sums)
            present, x = where(x == x, filled(x, 1.0), 0.0), where(x == x, x, 0.0)
            add_to(sums, slot, 0, f, x * weight)
            add_to(sums, slot, 1, f, present * weight)
            add_to(sums, slot, 2, f, x * x * weight)
            missing += 1.0 - present
        shares[i] = 1 - total(missing) / data.shape[1]


@stage
def scale_to_energies(
    start: int, count: int, slot: int, data: Array, energies: Array, scales: Array
) -> None:
    """What makes a row's sum of squares the sum of its columns' `energies`."""
    for i in range(start, start + count):
        wanted = squares = filled(load_short(energies, 0), 0.0)
        for f in range(0, data.shape[1], SHORT):
            x = cast_like(load_short(data, i, f), energies)
            wanted += where(x == x, load_short(energies, f), 0.0)
            squares += where(x == x, x * x, 0.0)
        scales[i] = math.sqrt(total(wanted) / total(squares)) if total(wanted) else 1.0


@stage
def by_shared_angles(
    start: int,
    count: int,
    slot: int,
    columns: Array,
    present: Array,
    origin: Array,
    centers: Array,
    held: Array,
    centering: float,
    unknown: float,
    rounding: float,
    table: Array,
) -> None:
    """1 - cos over the columns that a row and a centre share; with `centering` 1, 1 - r."""
    for j in range(len(centers)):
        for r in range(0, count, lanes(table)):
            n = x_mean = v_mean = xx = vv = gap = filled(table, 0.0)
            for f in range(len(columns)):
                has = load(present, f, r) * element(held, j, f)
                n, v_mean = n + has, fma(has, element(centers, j, f), v_mean)
                x_mean = fma(has, load(columns, f, r) + element(origin, f), x_mean)
            x_mean, v_mean = x_mean * centering / n, v_mean * centering / n
            x_unit = v_unit = filled(table, 1.0)
            for _ in range(2):  # for the lengths, and then for the unit vectors' distance
                xx = vv = gap = filled(table, 0.0)
                for f in range(len(columns)):
                    has = load(present, f, r) * element(held, j, f)
                    x = (load(columns, f, r) + element(origin, f) - x_mean) * has * x_unit
                    v = (element(centers, j, f) - v_mean) * has * v_unit
                    xx, vv, gap = fma(x, x, xx), fma(v, v, vv), fma(x - v, x - v, gap)
                x_unit, v_unit = 1.0 / sqrt(xx), 1.0 / sqrt(vv)
            # A row with one value ties with many centres, and rounding must not choose among them.
            gap = where(gap < rounding, filled(table, 0.0), gap)
            store(table, j, r, where(n > 0.0, where(gap == gap, gap * 0.5, 1.0), unknown))


@stage
def split_gaps(start: int, count: int, slot: int, values: Array, present: Array) -> None:
    for f in range(values.shape[0]):
        for r in range(0, values.shape[1] - lanes(values) + 1, lanes(values)):
            x = load(values, f, r)
            store(present, f, r, where(x == x, filled(x, 1.0), 0.0))
            store(values, f, r, where(x == x, x, 0.0))


@stage
def find_shares(start: int, count: int, slot: int, present: Array, shares: Array) -> None:
    for r in range(0, count, lanes(present)):
        n_present = load(present, 0, r)
        for f in range(1, len(present)):
            n_present += load(present, f, r)
        store(shares, SHARE, r, n_present * (1 / len(present)))
        store(shares, STRETCH, r, len(present) / maximum(n_present, 1.0))


@stage
def by_present_differences(
    start: int,
    count: int,
    slot: int,
    formula: Any,
    columns: Array,
    present: Array,
    centers: Array,
    held: Array | None,
    table: Array,
) -> None:
    for r in range(0, count, lanes(table)):
        for j in range(0, centers.shape[0], QUAD):
            a = b = c = d = filled(table, 0.0)
            for f in range(columns.shape[0]):
                x, has = load(columns, f, r), load(present, f, r)
                a = formula.accumulate(a, difference(x, has, centers, held, j, f), 0.0, f)
                b = formula.accumulate(b, difference(x, has, centers, held, j + 1, f), 0.0, f)
                c = formula.accumulate(c, difference(x, has, centers, held, j + 2, f), 0.0, f)
                d = formula.accumulate(d, difference(x, has, centers, held, j + 3, f), 0.0, f)
            store(table, j, r, formula.finish(a))
            store(table, j + 1, r, formula.finish(b))
            store(table, j + 2, r, formula.finish(c))
            store(table, j + 3, r, formula.finish(d))


@stage
def scale_by_row(
    start: int, count: int, slot: int, factors: Array, power: Any, spare: Array, table: Array
) -> None:
    """Multiply each row's entries by a power of its entry in `factors[0]`."""
    raised = power.of(factors, 1, count, spare)
    for j in range(len(table)):
        for r in range(0, count, lanes(table)):
            store(table, j, r, load(table, j, r) * load(raised, 0, r))


@stage
def scale_by_pair(
    start: int,
    count: int,
    slot: int,
    present: Array,
    held: Array,
    power: Any,
    unknown: float,
    spare: Array,
    table: Array,
) -> None:
    """Multiply by a power of d over the columns that a row and a centre share, if they do."""
    d = len(present)
    for j in range(0, len(held), QUAD):
        for r in range(0, count, lanes(table)):
            shared = four_rows(Product(0.0), held, j, present, r, d)
            for n in range(QUAD):
                store(spare, n, r, d / shared[n])
        raised = power.of(spare, QUAD, count, spare[QUAD:])
        for n in range(QUAD):
            for r in range(0, count, lanes(table)):
                scaled = load(table, j + n, r) * load(raised, n, r)
                store(table, j + n, r, where(load(spare, n, r) < math.inf, scaled, unknown))
