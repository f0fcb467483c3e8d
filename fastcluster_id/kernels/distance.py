"""Stages that fill `table[j, r]` with the squared distance from row r of a tile to centre j."""

import math
from typing import Any, NamedTuple

from ..engine.jit import inline
from ..engine.loads import QUAD, add_to, element, load, store
from ..engine.stage import Array, stage
from ..engine.vector import bits, filled, fma, lanes, lowest_bit, maximum, minimum, sqrt, where
from ..engine.vector_math import Power, Vector


class Euclidean(NamedTuple):
    """`factor` is 1, or 1/2 to give 1 - cos between unit vectors."""

    factor: float

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        return fma(x - v, x - v, so_far)

    def finish(self, so_far: Vector) -> Vector:
        return so_far * self.factor


class Stretched(NamedTuple):
    """Euclidean, with each column's difference multiplied by its `stretch`."""

    stretch: Array

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        gap = (x - v) * element(self.stretch, f)
        return so_far + gap * gap  # unfused, so that mirror images tie exactly

    def finish(self, so_far: Vector) -> Vector:
        return so_far


class Manhattan(NamedTuple):
    p: float = 1.0

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        return so_far + abs(x - v)

    def finish(self, so_far: Vector) -> Vector:
        return so_far * so_far


class Capped(NamedTuple):
    """Manhattan, with no difference above 1, times a `factor`."""

    factor: float

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        return so_far + minimum(abs(x - v), 1.0)

    def finish(self, so_far: Vector) -> Vector:
        return (so_far * self.factor) * (so_far * self.factor)


class Chebyshev(NamedTuple):
    p: float = math.inf

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        return maximum(abs(x - v), so_far)

    def finish(self, so_far: Vector) -> Vector:
        return so_far * so_far


class Product(NamedTuple):
    unused: float = 0.0  # Numba cannot call a method of an empty tuple

    def accumulate(self, so_far: Vector, x: Vector, v: float, f: int) -> Vector:
        return fma(x, v, so_far)


@inline
def four_rows(formula: Any, left: Array, j: int, right: Array, r: int, depth: int) -> Any:
    """Rows j to j + 3 of `left` against a vector of `right`'s columns: a matrix product's core."""
    a = b = c = d = filled(right, 0.0)
    for f in range(depth):
        x = load(right, f, r)
        a = formula.accumulate(a, x, element(left, j, f), f)
        b = formula.accumulate(b, x, element(left, j + 1, f), f)
        c = formula.accumulate(c, x, element(left, j + 2, f), f)
        d = formula.accumulate(d, x, element(left, j + 3, f), f)
    return a, b, c, d


@inline
def one_row(formula: Any, left: Array, j: int, right: Array, r: int) -> Vector:
    """As `four_rows`, for row j alone and all rows of `right`."""
    so_far = filled(right, 0.0)
    for f in range(right.shape[0]):
        so_far = formula.accumulate(so_far, load(right, f, r), element(left, j, f), f)
    return so_far


@stage
def by_differences(
    start: int, count: int, slot: int, formula: Any, columns: Array, centers: Array, table: Array
) -> None:
    for r in range(0, count, lanes(table)):
        for j in range(0, centers.shape[0], QUAD):
            a, b, c, d = four_rows(formula, centers, j, columns, r, columns.shape[0])
            store(table, j, r, formula.finish(a))
            store(table, j + 1, r, formula.finish(b))
            store(table, j + 2, r, formula.finish(c))
            store(table, j + 3, r, formula.finish(d))


@inline
def difference(
    x: Vector, has: Vector, centers: Array, held: Array | None, j: int, f: int
) -> Vector:
    """In column f. It is 0 where the row `has` no value, or centre j `held` none."""
    if held is None:
        return fma(has, -element(centers, j, f), x)
    return fma(has, -element(centers, j, f), x) * element(held, j, f)


@inline
def _size(
    columns: Array, present: Any, centers: Array, held: Any, j: int, f: int, r: int
) -> Vector:
    if present is None:
        return abs(load(columns, f, r) - element(centers, j, f))
    return abs(difference(load(columns, f, r), load(present, f, r), centers, held, j, f))


@stage
def by_minkowski(
    start: int,
    count: int,
    slot: int,
    to_p: Power,
    columns: Array,
    present: Array | None,
    centers: Array,
    held: Array | None,
    spare: Array,
    table: Array,
) -> None:
    """Powers of the differences over the largest one cannot overflow, whatever p is."""
    d, step = columns.shape[0], lanes(table)
    for j in range(centers.shape[0]):
        for r in range(0, count, step):
            largest = filled(table, 0.0)
            for f in range(d):
                largest = maximum(_size(columns, present, centers, held, j, f, r), largest)
            store(table, j, r, largest)
            store(spare, 1, r, 1.0 / largest)
            store(spare, 2, r, filled(table, 0.0))
        for f in range(d):
            for r in range(0, count, step):
                gap = _size(columns, present, centers, held, j, f, r)
                ratio = where(gap < load(table, j, r), gap * load(spare, 1, r), 1.0)
                store(spare, 0, r, minimum(ratio, 1.0))
            to_p.of(spare, 1, count, spare)
            for r in range(0, count, step):
                add_to(spare, 2, r, load(spare, 0, r))
        Power(2 / to_p.exponent).of(spare[2:], 1, count, spare)
        for r in range(0, count, step):
            store(table, j, r, load(table, j, r) * load(table, j, r) * load(spare, 0, r))


@stage
def by_products(
    start: int,
    count: int,
    slot: int,
    factor: float,
    columns: Array,
    terms: Array,
    centers: Array,
    center_norms: Array,
    row_norms: Array,
    table: Array,
) -> None:
    """`Euclidean(factor)` as |x|² + |v|² - 2 x·v, which is quicker but cancels for near points.

    The centres multiply `terms`, which are the `columns` unless the rows have gaps.
    """
    for r in range(0, count, lanes(table)):
        norms = filled(table, 0.0)
        for f in range(columns.shape[0]):
            x = load(columns, f, r)
            norms = fma(x, x, norms)
        norms *= factor
        store(row_norms, r, norms)
        for j in range(0, centers.shape[0], QUAD):
            a, b, c, d = four_rows(Product(0.0), centers, j, terms, r, terms.shape[0])
            store(table, j, r, fma(a, -2 * factor, norms + factor * center_norms[j]))
            store(table, j + 1, r, fma(b, -2 * factor, norms + factor * center_norms[j + 1]))
            store(table, j + 2, r, fma(c, -2 * factor, norms + factor * center_norms[j + 2]))
            store(table, j + 3, r, fma(d, -2 * factor, norms + factor * center_norms[j + 3]))


@stage
def mend_near_points(
    start: int,
    count: int,
    slot: int,
    factor: float,
    nearness: float,
    stored: Any,
    ids: Array,
    exact: Array,
    row_norms: Array,
    table: Array,
) -> None:
    """Recompute the entries of `by_products` that are under `nearness` times the row's norm."""
    for r in range(0, count, lanes(table)):
        limit = load(row_norms, r) * nearness
        for j in range(exact.shape[0]):
            near = bits(load(table, j, r) <= limit)
            while near:
                lane = r + lowest_bit(near)
                table[j, lane] = factor * stored.gap(ids[lane], exact, j)
                near &= near - 1


@stage
def mark_blanks(
    start: int, count: int, slot: int, scales: Array, ids: Array, is_blank: Array, table: Array
) -> None:
    """Under cosine, a row or a centre of zeros is at distance 1 from everything."""
    for r in range(count):
        for j in range(len(is_blank) * (element(scales, ids[r]) == 0)):
            table[j, r] = 1.0
    for j in range(len(is_blank)):
        for r in range(count * is_blank[j]):
            table[j, r] = 1.0


@stage
def take_roots(start: int, count: int, slot: int, k: int, table: Array) -> None:
    for j in range(k):
        for r in range(0, count, lanes(table)):
            store(table, j, r, sqrt(load(table, j, r)))
