"""The grid route to the potentials: its size, its cost and its error bound.

Lengths here are in half radii, where the Gaussian is exp(-x²). `docs/subtractive.md` has the proof.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ..kernels import grid
from ..kernels.buffers import aligned_empty
from ..kernels.memory import QUAD
from ..kernels.parallel import MOST_SLOTS, Job
from ..kernels.patch import Patch
from ..kernels.stage import Array, Step
from ..kernels.stencil import GROWTH, LINES_PER_SUM, Box, Stencil
from ..kernels.tree import LEAF
from ..kernels.vector import SHORT
from ..kernels.vector_math import LOG2_E
from ..progress import advance
from .field import CELL_COLUMNS, FEW_ROWS, GRID_COLUMNS, NEGLIGIBLE, Field, LeafSides
from .potentials import Estimate, Route, exact_route

_WIDTHS = range(6, 41)
_MOST_NODES = 2**24
_MOST_GROWTH = math.ceil(1 + GROWTH * (SHORT - 1))
_PATCH_LEAVES = 64  # a longer run is cut, which bounds its rounding error

_CHEBYSHEV = (1 - np.cos(np.pi * (np.arange(SHORT) + 0.5) / SHORT)) / 2
_LAGRANGE_SCALES = 1 / (_CHEBYSHEV[:, None] - _CHEBYSHEV + np.eye(SHORT)).prod(axis=1)
_LEBESGUE = 2.3  # the most that the sizes of those polynomials add up to
#: Interpolation across a cell of side c errs by at most this times c⁸.
_INTERPOLATION = 4 / 3 / 4**8


def aliasing(spacing: float, d: int) -> float:
    """The relative error of summing over nodes in place of integrating."""
    q = math.exp(-((math.pi / (2 * spacing)) ** 2))
    return math.expm1(d * math.log1p(2 * q / (1 - q)))


def pair_error(spacing: float, factor_error: float, d: int) -> float:
    """The most that a pair of unit weight changes when each factor is off by `factor_error`."""
    one_column = 2 * factor_error * (math.sqrt(2) + 2 * spacing / math.sqrt(math.pi))
    one_column *= 1 + factor_error * _WIDTHS.stop  # where both factors are off
    return d * one_column * (1 + aliasing(spacing, 1) + one_column) ** (d - 1)


class Grid:
    """A grid for points from 0 to `highs`, whose weight is `crowd` times the error's scale."""

    def __init__(self, highs: Array, radius: float, width: int, crowd: float) -> None:
        d = self.d = len(highs)
        self.width, self.radius = width, radius
        # The spacing at which the errors are about equal.
        head_start = math.log(crowd)
        spacing = math.sqrt(head_start + math.hypot(head_start, math.pi * width / 2**0.5)) / width
        self.spacing, cut_off = spacing, math.exp(-((width * spacing) ** 2) / 2)

        # Cells are as large as they can be without adding much to the error.
        widest = (2 * cut_off / _INTERPOLATION) ** (1 / 8) * radius / 2
        self._cells_per_unit = 2.0 ** max(0, math.ceil(-math.log2(widest)))
        self._cell_side = 2 / (radius * self._cells_per_unit)
        self._cell_nodes = int(self._cell_side / spacing) + 2
        self._group_cost = _box_cost(width, d) + 5 * d * width
        self._stand_in_cost = (_box_cost(SHORT, d) * 0.7 + 15 * d) / SHORT * 1.2
        self._patch_cost = 2 * _box_cost(width + self._cell_side / spacing, d) + 5 * d * width
        saving = self._group_cost / SHORT - self._stand_in_cost
        self.has_patches = d <= CELL_COLUMNS and saving > self._stand_in_cost / 4
        self._fewest_rows = math.ceil(self._patch_cost / saving) if self.has_patches else 2**40
        off_by = _INTERPOLATION * self._cell_side**8 if self.has_patches else 0.0

        margin = width + (self._cell_nodes if self.has_patches else 1)
        self.shape = [int(2 * high / (radius * spacing)) + margin for high in highs]
        self.n_nodes = math.prod(self.shape)
        self._aliasing = aliasing(spacing, d)
        self._loss = pair_error(spacing, cut_off + off_by, d)
        self._excess = pair_error(spacing, off_by, d)
        error = 2 * self._aliasing + crowd * (self._loss + self._excess)
        self.error = error if error > NEGLIGIBLE else 0.0

    def row_cost(self, leaf_sides: LeafSides) -> float:
        """Rough nanoseconds to spread and collect one row."""
        d, cost, extent = self.d, 0.0, self.width * self.spacing
        for share, side in leaf_sides:
            # A leaf's box is about half empty, as the leaf seldom coincides with a cell.
            per_cell = 2 * LEAF * (self._cell_side / max(side, self._cell_side / 64)) ** d
            if per_cell > self._fewest_rows:
                cost += share * (self._stand_in_cost + 1.5 * self._patch_cost / per_cell)
            else:
                group_side = side * (SHORT / LEAF) ** (1 / d) if d <= CELL_COLUMNS else side
                growth = (1 + min(group_side / extent, SHORT)) ** d
                cost += share * self._group_cost * min(1.0, growth / SHORT)
        return cost

    def spread(self, field: Field) -> tuple[Array, int]:
        """The nodes' values, and the longest chain of additions behind any of them."""
        n_additions = np.zeros(MOST_SLOTS, np.int64)

        def build(grids: Array) -> list[Step]:
            return [grid.spread.on(*self._tools(), field.tree, field.weights, n_additions, grids)]

        # Whole vectors of a line reach past its last node, where they add zeros.
        job = self._job(build, field, (1, self.n_nodes + SHORT))
        nodes = job.run(partial(advance, "spreading"))[0, : self.n_nodes]
        return nodes, int(n_additions.max()) + SHORT + MOST_SLOTS

    def collect(self, field: Field, nodes: Array, chain: int, total_weight: float) -> Estimate:
        relative = loss = excess = 0.0
        if self.error:
            relative = self._aliasing + self._rounding(chain)
            loss, excess = total_weight * self._loss, total_weight * self._excess
        gain = (2 * self.spacing / math.sqrt(math.pi)) ** self.d / (1 - relative)
        offset = loss / (1 - relative)
        upper = aligned_empty((len(field.tree.tiles) * LEAF,), np.float64)

        def build(partials: Array) -> list[Step]:
            return [grid.collect.on(*self._tools(), field.tree, nodes, gain, offset, upper)]

        self._job(build, field).run(partial(advance, "potentials"))
        return Estimate(upper, loss + excess, 2 * relative)

    def _rounding(self, chain: int) -> float:
        """A unit for each addition in a chain, and the errors of exponentials and positions."""
        d, n_lines = self.d, _MOST_GROWTH * self.width ** (self.d - 1)
        chain += n_lines // LINES_PER_SUM + LINES_PER_SUM + _MOST_GROWTH * self.width
        if self.has_patches:  # only here do terms differ in sign
            chain += int((_PATCH_LEAVES * LEAF / SHORT + 2 * d * self.width) * _LEBESGUE**d)
        return 2.0**-53 * (chain + 16 * d * max(self.shape)) + 1e-13 * d

    def _job(
        self, build: Callable[[Array], list[Step]], field: Field, sums: tuple[int, int] = (0, 0)
    ) -> Job:
        n_leaves, leaf_cost = len(field.tree.tiles), LEAF * self.row_cost(field.leaf_sides) / 2
        room = max(17 * sums[1], 2**22 + 2 * field.n)  # two grids at least, each for one thread
        return Job(build, n_leaves, min(1 + n_leaves // 32, _PATCH_LEAVES), leaf_cost, sums, room)

    def _tools(self) -> tuple[Stencil, Patch, Box]:
        d, width = self.d, self.width
        strides = np.array([math.prod(self.shape[f + 1 :]) for f in range(d)])
        nodes_per_unit, rate = 2 / (self.radius * self.spacing), 2 * LOG2_E * self.spacing**2
        stencil = Stencil(width, nodes_per_unit, rate, strides, np.arange(float(SHORT)))

        corner, spans, cell = aligned_empty((3, d), np.int64)
        table = aligned_empty((SHORT ** (d - 1) if self.has_patches else 1, SHORT), np.float64)
        lines = np.arange(max(QUAD, len(table))) % len(table) * SHORT
        lattice = _CHEBYSHEV, _LAGRANGE_SCALES, lines, cell, table.reshape(-1), table
        patch = Patch(self._cells_per_unit, self._fewest_rows, *lattice)

        patch_span = max(width + self._cell_nodes, SHORT) if self.has_patches else 0
        n_lines = max(_MOST_GROWTH * width ** (d - 1), patch_span ** (d - 1)) + QUAD
        factors = aligned_empty((max(_MOST_GROWTH * width, patch_span) + SHORT, SHORT), np.float64)
        products, sums = aligned_empty((2, n_lines, SHORT), np.float64)
        box = Box(corner, spans, aligned_empty((n_lines,), np.int64), factors, products, sums)
        return stencil, patch, box


def _box_cost(span: float, d: int) -> float:
    """Rough nanoseconds to spread to a box of nodes and to collect from it."""
    n_lines = span ** (d - 1)
    return n_lines * (0.35 * span + 2) * (1.4 if n_lines > 1000 else 1)  # beyond the first cache


def grids(
    highs: Array, radius: float, crowd: float, most_nodes: int = _MOST_NODES
) -> Iterator[Grid]:
    """One grid for each stencil width that fits, from coarse to fine."""
    for width in _WIDTHS if len(highs) <= GRID_COLUMNS else []:
        candidate = Grid(highs, radius, width, crowd)
        if candidate.n_nodes > most_nodes:
            return
        yield candidate
        if not candidate.error:
            return


def grid_routes(field: Field, dearest: float, scale: float | None = None) -> Iterator[Route]:
    """Those up to a cost. Errors are shares of `scale`, by default the highest potential."""
    total = field.total_weight

    def estimate(chosen: Grid) -> Estimate:
        return chosen.collect(field, *chosen.spread(field), total)

    highs, crowd = field.tree.highs[1], total / (scale or field.peak_at_least)
    for each in grids(highs, field.radius, crowd, max(_MOST_NODES, 2 * field.n)):
        cost = field.n * each.row_cost(field.leaf_sides) + 10 * each.n_nodes
        if cost > dearest:
            return
        yield Route(cost, each.error, partial(estimate, each))


def all_potentials(field: Field) -> Array:
    """In tree order: by pairs, or if quicker by a grid good to 5e-12 of each, or to float32."""
    routes, tolerance = [exact_route(field)], max(1e-11, np.finfo(field.tree.tiles.dtype).eps)
    if field.n > FEW_ROWS and field.lightest > 0:
        by_grid = grid_routes(field, routes[0].cost, field.lightest)
        routes += [route for route in by_grid if route.error < tolerance]
    estimate = min(routes, key=lambda route: route.cost).run()
    upper = estimate.upper[: field.n]
    return upper - estimate.slack(upper) / 2
