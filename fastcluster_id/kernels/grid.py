"""Estimates of all potentials in linear time, through a grid.

A Gaussian is the convolution of two narrower ones. So each row spreads its weight over the grid
nodes around it with one of them, and collects from the same nodes with the other. Both separate by
column. `docs/subtractive.md` derives the error bound.

Up to eight rows that lie close together share one box of nodes, and so each visit to a node. That
gives a row more nodes than it needs, which only lowers its error.
"""

import math
from typing import NamedTuple

from .jit import inline
from .memory import QUAD, add_to, element, load_like, load_packed, load_short, store
from .potential import weights_of_leaf
from .stage import Array, stage
from .tree import LEAF, Tree
from .vector import SHORT, cast_like, filled, fma, smallest, where
from .vector_math import Vector, decay

#: Each further row in a group may widen the box by this share of one row's nodes.
GROWTH = 0.4

_ALL_LANES = (0,) * SHORT


class Stencil(NamedTuple):
    """The nodes around a row: `width` in each column."""

    width: int
    nodes_per_unit: float
    #: A node at x steps has the factor 2^(-rate x²).
    rate: float
    strides: Array
    #: 0, 1, 2 and so on, for a short vector's lanes.
    ramp: Array


class Box(NamedTuple):
    """One thread's buffers for a group's nodes, as lines that run along the last column."""

    #: For each column, the first node and the number of nodes.
    corner: Array
    spans: Array
    #: Where each line starts in the grid.
    lines: Array
    #: With a lane for each row: a column's factors, and for each line the other columns' product.
    factors: Array
    products: Array


@inline
def _positions(stencil: Stencil, tile: Array, f: int, r: int) -> Vector:
    rows = load_like(load_short(stencil.ramp, 0), tile, f, r)
    return cast_like(rows, stencil.ramp) * stencil.nodes_per_unit


@inline
def _gather_group(
    stencil: Stencil, box: Box, tile: Array, r: int, first: int
) -> tuple[int, Vector]:
    """Fit the box around as many lanes from `first` on as pay. Returns their end and their mask."""
    ramp, stop = load_short(stencil.ramp, 0), SHORT
    while True:
        members, nodes, nodes_of_one = (ramp >= first) & (ramp < stop), 1.0, 1.0
        for f in range(len(tile)):
            positions = _positions(stencil, tile, f, r)
            box.corner[f] = low = int(smallest(where(members, positions, math.inf)))
            high = int(-smallest(where(members, 0.0 - positions, math.inf)))
            box.spans[f] = span = high - low + stencil.width
            nodes, nodes_of_one = nodes * span, nodes_of_one * stencil.width
        if nodes <= nodes_of_one * (1 + GROWTH * (stop - first - 1)):
            return stop, members
        stop -= 1


@inline
def _fill_box(stencil: Stencil, box: Box, tile: Array, r: int, weights: Vector) -> int:
    """Returns the number of lines, and leaves the last column's `factors`."""
    lines, products, n_lines, last = box.lines, box.products, 1, len(tile) - 1
    lines[0] = box.corner[last]
    store(products, 0, 0, weights)
    for f in range(len(tile)):
        span, stride = box.spans[f], stencil.strides[f]
        away = _positions(stencil, tile, f, r) - box.corner[f] + (0.5 * stencil.width - 1)
        for a in range(span):
            store(box.factors, a, 0, decay((away - a) * (away - a) * -stencil.rate))
        if f < last:
            for line in range(n_lines - 1, -1, -1):  # from the back, so as to grow in place
                product = load_like(weights, products, line, 0)
                first = element(lines, line) + box.corner[f] * stride
                grown = lines[line * span :]
                for a in range(span):
                    factor = load_like(weights, box.factors, a, 0)
                    store(products, line * span + a, 0, product * factor)
                    grown[a] = first + a * stride
            n_lines *= span
    return n_lines


@stage
def spread(
    start: int,
    count: int,
    slot: int,
    stencil: Stencil,
    box: Box,
    tree: Tree,
    weights: Array,
    n_groups: Array,
    grids: Array,
) -> None:
    """Spread some leaves' rows. `n_groups` counts each slot's additions to any one node."""
    grid, zero, groups = grids[slot, 0], filled(load_short(stencil.ramp, 0), 0.0), 0
    for leaf in range(start, start + count):
        tile, first_weight = tree.tiles[leaf], weights_of_leaf(tree, weights, leaf)
        for r in range(0, LEAF, SHORT):
            own, lane = load_like(zero, weights, first_weight + r), 0
            while lane < SHORT:
                lane, members = _gather_group(stencil, box, tile, r, lane)
                n_lines = _fill_box(stencil, box, tile, r, where(members, own, zero))
                length = box.spans[len(tile) - 1]
                for a in range(length, length + SHORT):
                    store(box.factors, a, 0, zero)
                for a in range(0, length, SHORT):
                    pieces = load_packed(box.factors, a, _ALL_LANES)
                    for line in range(n_lines):
                        value = pieces[0] * element(box.products, line, 0)
                        for row in range(1, SHORT):
                            value = fma(pieces[row], element(box.products, line, row), value)
                        add_to(grid, element(box.lines, line) + a, value)
                groups += 1
    n_groups[slot] += groups


@inline
def _collect_box(box: Box, grid: Array, n_lines: int, zero: Vector) -> Vector:
    lines, products, potentials = box.lines, box.products, zero
    for line in range(n_lines, n_lines + QUAD):
        lines[line] = lines[0]
        store(products, line, 0, zero)
    for n in range(0, n_lines, QUAD):
        w = x = y = z = zero
        for a in range(box.spans[len(box.spans) - 1]):
            factor = load_like(zero, box.factors, a, 0)
            w = fma(factor, element(grid, element(lines, n) + a), w)
            x = fma(factor, element(grid, element(lines, n + 1) + a), x)
            y = fma(factor, element(grid, element(lines, n + 2) + a), y)
            z = fma(factor, element(grid, element(lines, n + 3) + a), z)
        w = fma(w, load_like(w, products, n, 0), x * load_like(x, products, n + 1, 0))
        y = fma(y, load_like(y, products, n + 2, 0), z * load_like(z, products, n + 3, 0))
        potentials += w + y
    return potentials


@stage
def collect(
    start: int,
    count: int,
    slot: int,
    stencil: Stencil,
    box: Box,
    tree: Tree,
    grid: Array,
    gain: float,
    offset: float,
    out: Array,
) -> None:
    """Write `gain` times what some leaves' rows collect, plus `offset`."""
    zero = filled(load_short(stencil.ramp, 0), 0.0)
    for leaf in range(start, start + count):
        tile = tree.tiles[leaf]
        for r in range(0, LEAF, SHORT):
            potentials, lane = zero, 0
            while lane < SHORT:
                lane, members = _gather_group(stencil, box, tile, r, lane)
                n_lines = _fill_box(stencil, box, tile, r, where(members, 1.0, zero))
                potentials += _collect_box(box, grid, n_lines, zero)
            store(out, leaf * LEAF + r, fma(potentials, gain, offset))
