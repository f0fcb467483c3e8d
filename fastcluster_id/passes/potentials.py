"""The routes to subtractive clustering's potentials, each with an estimate of its cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..kernels import potential
from ..kernels.buffers import aligned_zeros, round_up
from ..kernels.parallel import Job
from ..kernels.potential import Sources
from ..kernels.stage import Array, Step
from ..kernels.tree import LEAF, Placement
from ..kernels.vector_math import LOG2_E
from ..progress import advance
from .pairwise import sweep_centers
from .rows import Metric, Rows
from .tile import FLOAT64, Centers, Tile
from .tree import build_tree, order_by_cells, per_point, run_step, tree_rows

#: What an exact potential may leave out, as a share of the lightest row's weight.
NEGLIGIBLE = 1e-13
#: All pairs of this many rows take about as long as deciding on another route.
FEW_ROWS = 2048
#: No grid has more columns than this.
GRID_COLUMNS = 7
_CELL_COLUMNS = 4  # in more, median splits give tighter boxes, and are a small part of the time
_PROBES = 8


class Space(NamedTuple):
    """Where the rows are placed so that one radius serves all columns, and that radius."""

    placement: Placement
    radius: float


class Estimate(NamedTuple):
    """Upper bounds on the potentials, in tree order, and how far below each the truth can be."""

    upper: Array
    absolute: float = 0.0
    relative: float = 0.0

    def slack(self, upper: Any) -> Any:
        return self.relative * upper + self.absolute


@dataclass(frozen=True)
class Route:
    #: Rough nanoseconds on one core.
    cost: float
    #: The widest slack, as a share of the highest potential.
    error: float
    run: Callable[[], Estimate]


def pair_cost(d: int) -> float:
    return 0.18 + 0.02 * d


class Field:
    """Weighted points in a tree, whose potentials are Σ w exp(-4 |z - z'|² / radius²)."""

    def __init__(self, data: Array, weights: Array, space: Space, dtype: Any = FLOAT64) -> None:
        placement, radius = space
        n, d = len(data), len(placement.columns)
        self.n, self.d, self.radius = n, d, radius
        self.rate = 4 * LOG2_E / radius**2
        self.total_weight = float(weights.sum()) if len(weights) else float(n)
        self.lightest = float(weights.min()) if len(weights) else 1.0
        self.heaviest = float(weights.max()) if len(weights) else 1.0
        self.reach = self.reach_for(NEGLIGIBLE * self.lightest)
        # Boxes far smaller than the reach, or a reach across all the data, would prune nothing.
        self.prunes = n > FEW_ROWS and self.reach < 0.6 * d
        order = self._quick_order(data, placement)
        self.tree, self.order = build_tree(data, None, order, placement, dtype)
        self._given_weights = weights
        self._near_leaves_by_reach: dict[float, float] = {}
        #: Rough nanoseconds for one row against one leaf.
        self.leaf_cost = LEAF * (0.2 + 0.025 * d) + 8

    def _quick_order(self, data: Array, placement: Placement) -> Array | None:
        """One that spares the tree its median splits, if any will do."""
        if self.n <= FEW_ROWS or not (self.prunes or self.d <= GRID_COLUMNS):
            return np.arange(self.n)
        if self.d > _CELL_COLUMNS:
            return None
        return order_by_cells(data, placement, self.radius / 32, self.radius)

    @cached_property
    def weights(self) -> Array:
        """In tree order, as `potential.weights_of_leaf` reads them."""
        if len(self._given_weights):
            return self._all_weights()
        n_last = self.n - max(0, len(self.tree.tiles) - 2) * LEAF
        return (np.arange(round_up(n_last, LEAF)) < n_last).astype(np.float64)

    def _all_weights(self) -> Array:
        given = self._given_weights
        return per_point(given[self.order] if len(given) else 1.0, self.tree, self.n, 0.0)

    def sources(self, reach: float) -> Sources:
        return Sources(self.weights.astype(self.tree.tiles.dtype, copy=False), self.rate, reach)

    def reach_for(self, error: float) -> float:
        """The squared distance beyond which all rows together add less than `error`."""
        exponent = math.log2(self.total_weight) - math.log2(error) if error else math.inf
        return min(exponent, 1100) / self.rate

    @cached_property
    def peak_at_least(self) -> float:
        # Most of a potential comes from within one radius.
        found = self.potentials_pass(self._probes, self.radius**2).run()
        return max(self.heaviest, float(found[:, 0].max()))

    @cached_property
    def peak_reach(self) -> float:
        """A shorter reach, for a potential that need only be exact beside the highest."""
        return self.reach_for(NEGLIGIBLE * self.peak_at_least) if self.n > FEW_ROWS else self.reach

    @cached_property
    def _probes(self) -> Array:
        return tree_rows(self.tree, (2 * np.arange(_PROBES) + 1) * self.n // (2 * _PROBES))

    @cached_property
    def leaf_side(self) -> float:
        """The side of a typical leaf's box."""
        first, n_leaves = len(self.tree.lows) // 2, len(self.tree.tiles)
        some = slice(first, first + n_leaves, -(-n_leaves // 64))
        return float(np.median((self.tree.highs[some] - self.tree.lows[some]).mean(axis=1)))

    def near_leaves(self, reach: float) -> float:
        """How many are within reach of a typical row."""
        n_leaves = len(self.tree.tiles)
        if reach >= self.d or not self.prunes:
            return n_leaves
        if reach not in self._near_leaves_by_reach:
            counts = np.zeros(_PROBES)
            step = potential.count_near_leaves.on(self.tree, reach, self._probes, counts)
            run_step(step, _PROBES, 400 + 4 * n_leaves)
            self._near_leaves_by_reach[reach] = float(counts.mean())
        return self._near_leaves_by_reach[reach]

    def row_cost(self, reach: float) -> float:
        return 50 + self.near_leaves(reach) * self.leaf_cost

    def potentials_pass(self, points: Array, reach: float) -> Job:
        """Its sums are the points' potentials, each beside the number of leaves that it took."""
        n_leaves, sources = len(self.tree.tiles), self.sources(reach)

        def build(sums: Array) -> list[Step]:
            return [potential.add_potentials_at.on(self.tree, sources, points, sums)]

        leaf_cost = len(points) * self.row_cost(reach) / n_leaves
        return Job(build, n_leaves, 1024, leaf_cost, (len(points), 2))

    def exact_route(self) -> Route:
        pairs = self.pairs_route()
        if not self.prunes:
            return pairs
        tree = self.tree_route()
        return tree if tree.cost < pairs.cost else pairs

    def pairs_route(self) -> Route:
        return Route(0.5 * self.n**2 * pair_cost(self.d), 0.0, self._all_pairs)

    def tree_route(self, error: float = 0.0) -> Route:
        """Only near leaves. A tolerated `error` shortens the reach."""
        slack = error * self.peak_at_least if error else 0.0
        reach = self.reach_for(slack) if error else self.reach
        cost = self.row_cost(reach)
        return Route(self.n * cost, error, partial(self._sum_near_leaves, reach, slack, cost))

    def _all_pairs(self) -> Estimate:
        block_leaves = 8 if self.d <= 8 else 4 if self.d <= 64 else 1
        n_blocks = -(-len(self.tree.tiles) // block_leaves)
        forward, backward = (per_point(0.0, self.tree, 0, 0.0) for _ in range(2))
        offset, tiles = np.zeros(1, np.int64), self.tree.tiles
        rows = tree_rows(self.tree), tiles, self._all_weights().astype(tiles.dtype, copy=False)

        def build(partials: Array) -> list[Step]:
            table = aligned_zeros((5, block_leaves * LEAF + 16), tiles.dtype)
            inputs = offset, block_leaves, self.rate, *rows
            return [potential.add_block_pairs.on(*inputs, table, forward, backward)]

        job = Job(build, n_blocks, 1, block_leaves**2 * LEAF * self.leaf_cost)
        for offset[0] in range(n_blocks // 2 + 1):
            job.run()
            advance("potentials", 1, n_blocks // 2 + 1)
        return Estimate(np.add(forward, backward, out=forward))

    def _sum_near_leaves(self, reach: float, slack: float, row_cost: float) -> Estimate:
        upper, sources = per_point(slack, self.tree, self.n, 0.0), self.sources(reach)

        def build(partials: Array) -> list[Step]:
            own = aligned_zeros((LEAF, self.d), self.tree.tiles.dtype)
            return [potential.add_near_leaves.on(self.tree, sources, own, upper)]

        Job(build, len(self.tree.tiles), 1, LEAF * row_cost).run(partial(advance, "potentials"))
        return Estimate(upper, slack)


def pull_on(rows: Rows, metric: Metric, sources: Array, weights: Array) -> Array:
    """Σ w exp(-D) at each row, from other points. Empty `weights` count as ones."""
    pulls = np.zeros(round_up(len(rows), LEAF))
    weights = np.array(weights) if len(weights) else np.ones(len(sources))
    centers = Centers(rows, metric, len(sources), FLOAT64)
    centers.place(sources)

    def use(tile: Tile, first: int, count: int) -> list[Step]:
        return [potential.add_pulls.on(LOG2_E, weights[first : first + count], tile.table, pulls)]

    sweep_centers(centers, lambda tile: partial(use, tile))
    return pulls[: len(rows)]


def reduce(rows: Rows, metric: Metric, row: int, potentials: Array, peak: float) -> Array:
    """Potentials less `peak` · exp(-D), where D is the metric's distance to a row."""
    centers = Centers(rows, metric, 1, FLOAT64)
    centers.place(rows.take([row]))
    result = np.zeros(round_up(len(rows), LEAF))
    result[: len(rows)] = potentials

    def build(tile: Tile, partials: Array) -> list[Step]:
        reduction = potential.reduce_tile.on(LOG2_E, peak, tile.table, result)
        return [tile.load(), *tile.measure(), reduction]

    centers.job(build).run()
    return result[: len(rows)]
