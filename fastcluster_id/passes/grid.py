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
from ..kernels.stage import Array, Step
from ..kernels.tree import LEAF
from ..kernels.vector import SHORT
from ..kernels.vector_math import LOG2_E
from ..progress import advance
from .potentials import FEW_ROWS, GRID_COLUMNS, Estimate, Field, Route

_WIDTHS = range(6, 41)
_MOST_NODES = 2**24
_MOST_GROWTH = math.ceil(1 + grid.GROWTH * (SHORT - 1))
_FINEST_ERROR = 1e-13  # below this, rounding is what is left


def aliasing(spacing: float, d: int) -> float:
    """The relative error of summing over nodes in place of integrating."""
    q = math.exp(-((math.pi / (2 * spacing)) ** 2))
    return math.expm1(d * math.log1p(2 * q / (1 - q)))


def truncation(spacing: float, width: int, d: int) -> float:
    """The most that leaving out the far nodes takes from one pair of unit weight."""
    one_column = 2 * (math.sqrt(2) + 2 * spacing / math.sqrt(math.pi))
    return d * one_column * math.exp(-((width * spacing) ** 2) / 2) * (1 + aliasing(spacing, d))


class Grid:
    """A grid for points from 0 to `highs`, whose weight is `crowd` times the error's scale."""

    def __init__(self, highs: Array, radius: float, width: int, crowd: float) -> None:
        self.width, self.radius, self.d = width, radius, len(highs)
        # The spacing at which the two errors are about equal.
        head_start = math.log(crowd)
        self.spacing = (
            math.sqrt(head_start + math.hypot(head_start, math.pi * width / 2**0.5)) / width
        )
        self.shape = [int(2 * high / (radius * self.spacing)) + width + 1 for high in highs]
        self.n_nodes = math.prod(self.shape)
        self._aliasing = aliasing(self.spacing, self.d)
        self._truncation = truncation(self.spacing, width, self.d)
        self.error = 2 * self._aliasing + crowd * self._truncation

    def row_cost(self, leaf_side: float) -> float:
        """Rough nanoseconds to spread and collect one row, where leaves have boxes of this side."""
        group_side = leaf_side * (SHORT / LEAF) ** (1 / self.d)
        span = self.width + min(2 * group_side / (self.radius * self.spacing), 8 * self.width)
        share = min(1.0, (span / self.width) ** self.d / SHORT)
        lone_row = self.width ** (self.d - 1) * (0.32 * self.width + 2.5) + 6 * self.d * self.width
        return share * lone_row * (1 + 0.3 * (self.n_nodes > 2**21))

    def spread(self, field: Field) -> tuple[Array, int]:
        """The nodes' values, and the longest chain of additions behind any of them."""
        stencil, n_groups = self._stencil(), np.zeros(MOST_SLOTS, np.int64)

        def build(grids: Array) -> list[Step]:
            inputs = stencil, self._box(), field.tree, field.weights
            return [grid.spread.on(*inputs, n_groups, grids)]

        # Whole vectors of a line reach past its last node, where they add zeros.
        job = self._job(build, field, (1, self.n_nodes + SHORT))
        nodes = job.run(partial(advance, "spreading"))[0, : self.n_nodes]
        return nodes, int(n_groups.max()) + SHORT + MOST_SLOTS

    def collect(self, field: Field, nodes: Array, chain: int, total_weight: float) -> Estimate:
        d, stencil = self.d, self._stencil()
        # Every term is positive, so rounding is relative: a unit for each addition in a chain, the
        # exponentials' own error, and that of a position far along the grid.
        chain += _MOST_GROWTH * (self.width ** (d - 1) // QUAD + self.width)
        rounding = 2.0**-53 * (chain + 16 * d * max(self.shape)) + 1e-13 * d
        relative, missing = self._aliasing + rounding, total_weight * self._truncation
        gain = (2 * self.spacing / math.sqrt(math.pi)) ** d / (1 - relative)
        upper = aligned_empty((len(field.tree.tiles) * LEAF,), np.float64)

        def build(partials: Array) -> list[Step]:
            inputs = stencil, self._box(), field.tree, nodes
            return [grid.collect.on(*inputs, gain, missing / (1 - relative), upper)]

        self._job(build, field).run(partial(advance, "potentials"))
        return Estimate(upper, missing, 2 * relative)

    def _job(
        self, build: Callable[[Array], list[Step]], field: Field, sums: tuple[int, int] = (0, 0)
    ) -> Job:
        leaf_cost = LEAF * self.row_cost(field.leaf_side) / 2
        return Job(build, len(field.tree.tiles), 4, leaf_cost, sums)

    def _stencil(self) -> grid.Stencil:
        strides = np.array([math.prod(self.shape[f + 1 :]) for f in range(self.d)])
        nodes_per_unit, rate = 2 / (self.radius * self.spacing), 2 * LOG2_E * self.spacing**2
        return grid.Stencil(self.width, nodes_per_unit, rate, strides, np.arange(float(SHORT)))

    def _box(self) -> grid.Box:
        n_lines = _MOST_GROWTH * self.width ** (self.d - 1) + QUAD
        corner, spans = aligned_empty((2, self.d), np.int64)
        factors = aligned_empty((_MOST_GROWTH * self.width + SHORT, SHORT), np.float64)
        products = aligned_empty((n_lines, SHORT), np.float64)
        return grid.Box(corner, spans, aligned_empty((n_lines,), np.int64), factors, products)


def grids(
    highs: Array, radius: float, crowd: float, most_nodes: int = _MOST_NODES
) -> Iterator[Grid]:
    """One grid for each stencil width that fits, from coarse to fine."""
    for width in _WIDTHS if len(highs) <= GRID_COLUMNS else []:
        candidate = Grid(highs, radius, width, crowd)
        if candidate.n_nodes > most_nodes:
            return
        yield candidate
        if candidate.error < _FINEST_ERROR:
            return


def grid_routes(field: Field, scale: float | None = None) -> Iterator[Route]:
    """Their errors are shares of `scale`, which by default is the highest potential."""
    total = field.total_weight

    def estimate(chosen: Grid) -> Estimate:
        return chosen.collect(field, *chosen.spread(field), total)

    highs, crowd = field.tree.highs[1], total / (scale or field.peak_at_least)
    for each in grids(highs, field.radius, crowd, max(_MOST_NODES, 2 * field.n)):
        cost = field.n * each.row_cost(field.leaf_side) + 4 * each.n_nodes
        yield Route(cost, each.error, partial(estimate, each))


def all_potentials(field: Field) -> Array:
    """In tree order: by pairs, or by a grid good to 1e-12 of each potential if that is quicker."""
    routes = [field.exact_route()]
    if field.n > FEW_ROWS and field.lightest > 0:
        routes += [route for route in grid_routes(field, field.lightest) if route.error < 1e-12]
    estimate = min(routes, key=lambda route: route.cost).run()
    upper = estimate.upper[: field.n]
    return upper - estimate.slack(upper) / 2
