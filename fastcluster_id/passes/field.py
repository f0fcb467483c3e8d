"""The rows that subtractive clustering's potentials come from, and what probing them shows."""

import itertools
import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..kernels import potential
from ..kernels.buffers import round_up
from ..kernels.parallel import Job
from ..kernels.potential import Sources
from ..kernels.stage import Array, Step
from ..kernels.tree import LEAF, Placement
from ..kernels.vector_math import LOG2_E
from .tile import FLOAT64
from .tree import build_tree, order_by_cells, per_point, run_step, tree_rows

#: What an exact potential may be off by, as a share of the lightest row or of the highest peak.
NEGLIGIBLE = 1e-13
#: With fewer rows, weighing the routes would add too much to the time of all pairs.
FEW_ROWS = 3200
#: No grid has more columns than this.
GRID_COLUMNS = 7
#: Up to here rows are sorted by cells. In more columns, median splits give tighter boxes.
CELL_COLUMNS = 4
_PROBES = 8

#: Shares of the leaves, from the smallest boxes up, each with a typical side in half radii.
LeafSides = list[tuple[float, float]]


class Space(NamedTuple):
    """Where the rows are placed so that one radius serves all columns, and that radius."""

    placement: Placement
    radius: float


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
        # A reach across all the data would prune nothing.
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
        if self.d > CELL_COLUMNS:
            return None
        return order_by_cells(data, placement, self.radius)

    @cached_property
    def weights(self) -> Array:
        """In tree order, as `potential.weights_of_leaf` reads them."""
        if len(self._given_weights):
            return self.all_weights()
        n_last = self.n - max(0, len(self.tree.tiles) - 2) * LEAF
        return (np.arange(round_up(n_last, LEAF)) < n_last).astype(np.float64)

    def all_weights(self) -> Array:
        given = self._given_weights
        return per_point(given[self.order] if len(given) else 1.0, self.tree, self.n, 0.0)

    def sources(self, reach: float) -> Sources:
        return Sources(self.weights.astype(self.tree.tiles.dtype, copy=False), self.rate, reach)

    def reach_for(self, error: float) -> float:
        """The squared distance beyond which all rows together add less than `error`."""
        exponent = math.log2(self.total_weight) - math.log2(error) if error else math.inf
        return min(exponent, 1100) / self.rate

    @cached_property
    def probed_potentials(self) -> Array:
        """Lower bounds for a few rows, in rising order."""
        # In few columns, most of a potential comes from within one radius.
        reach = self.radius**2 if self.d <= CELL_COLUMNS else self.reach
        return np.sort(self.potentials_pass(self._probes, reach).run()[0])

    @property
    def peak_at_least(self) -> float:
        return max(self.heaviest, float(self.probed_potentials[-1]))

    @cached_property
    def peak_reach(self) -> float:
        """A shorter reach, for a potential that need only be exact beside the highest."""
        return self.reach_for(NEGLIGIBLE * self.peak_at_least) if self.n > FEW_ROWS else self.reach

    @cached_property
    def _probes(self) -> Array:
        return tree_rows(self.tree, (2 * np.arange(_PROBES) + 1) * self.n // (2 * _PROBES))

    @cached_property
    def leaf_sides(self) -> LeafSides:
        first, n_leaves = len(self.tree.lows) // 2, len(self.tree.tiles)
        some = slice(first, first + n_leaves, -(-n_leaves // 128))
        sides = np.sort((self.tree.highs[some] - self.tree.lows[some]).mean(axis=1)).tolist()
        bands = itertools.pairwise([0, 0.2, 0.5, 0.8, 0.95, 1])
        return [(b - a, sides[int((a + b) / 2 * len(sides))] * 2 / self.radius) for a, b in bands]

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
        """Its sums are the points' potentials."""
        n_leaves, sources = len(self.tree.tiles), self.sources(reach)

        def build(sums: Array) -> list[Step]:
            return [potential.add_potentials_at.on(self.tree, sources, points, sums)]

        # Near leaves lie together, so blocks must be finer than their average cost suggests.
        leaf_cost = len(points) * self.leaf_cost * min(1, 16 * self.near_leaves(reach) / n_leaves)
        return Job(build, n_leaves, 1024, leaf_cost, (1, len(points)))
