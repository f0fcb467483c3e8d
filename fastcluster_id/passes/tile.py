"""What every pass begins with: centres made ready, and a tile of rows measured against them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine.buffers import CACHE_LINE, aligned_zeros, lane_count, round_up
from ..engine.loads import QUAD
from ..engine.parallel import PARTIAL_SUMS_BYTES, Job
from ..engine.stage import Array, Step
from ..engine.vector import SHORT
from ..engine.vector_math import Power
from ..kernels import centers as center_kernels
from ..kernels import distance, nearest, sums, tiles
from ..kernels.dense import Dense
from .rows import Metric, Rows
from .sums import Sums

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
LABEL = np.dtype(np.int32)

#: Squares of values in this range, and of their differences, are normal float32 numbers.
FLOAT32_RANGE = (2.0**-40, 2.0**48)

_TILE_BYTES = 32 * 1024
_WORTH_PACKING = 20_000  # rows; each width compiles a loader of its own
# Below these, differences are as quick as products; below the last, quicker than compiling them.
_PRODUCT_COLUMNS, _PRODUCT_CENTERS, _PRODUCT_WORK = 20, 5, 2e6


def working_dtype(rows: Rows, centers: Array | None = None) -> Any:
    """float32 for float32 rows, unless it could overflow or underflow."""
    return FLOAT32 if rows.dtype == FLOAT32 and all_fit_float32(rows, centers) else FLOAT64


def all_fit_float32(rows: Rows, centers: Array | None) -> bool:
    return rows.fits_float32 and (
        centers is None or bool(np.abs(centers).max() <= FLOAT32_RANGE[1])
    )


def suits_products(rows: Rows, metric: Metric, k: int) -> bool:
    d = rows.n_columns
    large = d >= _PRODUCT_COLUMNS and k >= _PRODUCT_CENTERS and len(rows) * d * k >= _PRODUCT_WORK
    return metric.is_euclidean and (large or rows.is_sparse) and not rows.centers_have_gaps


def screening_dtype(rows: Rows, metric: Metric, k: int, centers: Array | None = None) -> Any:
    """Near-ties are settled from the original values, so products can always be float32."""
    if suits_products(rows, metric, k) and all_fit_float32(rows, centers):
        return FLOAT32
    return working_dtype(rows, centers)


class Centers:
    """k centres in the forms that stages read. `place` changes them without rebinding a pass.

    With `shift`, rows and centres are taken relative to an origin near the centres, as products
    always are. Differences without it are exactly those of the original values.
    """

    #: Rows of sums beyond one for each centre, for a subclass whose model needs more.
    extra_sums = 0
    #: A model's own arrays.
    state: dict[str, Array]

    def __init_subclass__(cls, storage: type[Rows] | None = None) -> None:
        """Another storage subclasses `Rows`, this and `Tile`, and so serves every pass."""
        if storage:
            _STORAGES[storage] = cls

    def __new__(cls, rows: Rows, *arguments: Any, **options: Any) -> Any:
        return super().__new__(_STORAGES.get(type(rows), cls))

    def __init__(
        self,
        rows: Rows,
        metric: Metric,
        k: int,
        dtype: Any,
        *,
        shift: bool = False,
        products: bool | None = None,
    ) -> None:
        self.rows, self.metric, self.k, self.dtype = rows, metric, k, dtype
        self.products = suits_products(rows, metric, k) if products is None else products
        self.d, self.height = rows.n_columns, round_up(k, QUAD)
        width = round_up(self.d, SHORT)
        self.exact, self.is_blank = np.zeros((k, width)), np.zeros(k, bool)
        self.origin = np.zeros(width, FLOAT32 if dtype == rows.dtype == FLOAT32 else FLOAT64)
        self._shift = shift or self.products or dtype.itemsize < rows.dtype.itemsize
        self._unpadded = self.exact[:, : self.d]
        self.allocate()

    def allocate(self) -> None:
        self.shifted = np.zeros((self.height, self.exact.shape[1]), self.dtype)
        self.norms = np.zeros(self.height)

    def place_exactly(self, centers: Array) -> None:
        self._unpadded[...] = centers
        if self.rows.has_blanks:
            self.is_blank[:] = ~centers.any(axis=1)

    def place(self, centers: Array) -> None:
        self.place_exactly(centers)
        if self._shift:
            center_kernels.choose_origin(self.exact, self.origin)
        center_kernels.shift_centers(self.exact, self.origin, self.shifted, self.norms)

    @property
    def n_loaded(self) -> int:
        """The columns that a tile holds."""
        return self.d

    @property
    def n_terms(self) -> int:
        """The most that a distance is the sum of."""
        return self.d

    @property
    def is_wide(self) -> bool:
        """Whether lanes along the columns are full enough to beat lanes along the rows in sums."""
        padded = round_up(self.d, lane_count(self.dtype))
        return self.d >= 48 and self.d >= 0.7 * padded and self.k >= 4

    @property
    def sums_width(self) -> int:
        """The columns that `Tile.add_weighted_rows` adds to."""
        return round_up(self.d, lane_count(self.dtype)) if self.is_wide else self.d

    @property
    def row_cost(self) -> float:
        """Rough nanoseconds to measure one row."""
        per_entry = {1.0: 0.03, 2.0: 0.02, np.inf: 0.03}.get(self.metric.p, 0.4)
        return 1 + self.d * 0.2 + self.k * (0.1 + per_entry * self.d)

    def tile_rows(self, k: int | None = None) -> int:
        """Rows in a tile: enough to pay for each stage's set-up, and few enough to stay cached."""
        lanes = lane_count(self.dtype)
        row_bytes = (self.n_loaded + (k or self.k)) * self.dtype.itemsize
        fewest = 128 if row_bytes <= 4096 else 64
        wanted = max(fewest, min(2048 // self.dtype.itemsize, _TILE_BYTES // row_bytes // 64 * 64))
        return min(wanted, round_up(len(self.rows), lanes))

    def find_labels(self, tile: "Tile") -> list[Step]:
        """As `Tile.find_nearest`, where only the labels and their margins are needed."""
        return tile.find_nearest()

    def rank(self, tile: "Tile") -> list[Step]:
        """Fill the table with values that put each row's centres about in order."""
        return [tile.load(), *tile.measure(mend=False)]

    def new_tile(self, size: int, k: int | None = None) -> "Tile":
        return Tile(self, size, k)

    def job(
        self,
        build: Callable[["Tile", Array], list[Step]],
        *,
        extra_cost: float = 0.0,
        sums_shape: tuple[int, int] = (0, 0),
    ) -> Job:
        """A pass that runs `build(tile, partials)` on each tile of consecutive rows."""
        size = self.tile_rows()

        def with_tile(partials: Array) -> list[Step]:
            tile = self.new_tile(size)
            return [tiles.number_rows.on(tile.ids), *build(tile, partials)]

        cost = self.row_cost + extra_cost
        return Job(with_tile, len(self.rows), size, cost, sums_shape, self.room_for(sums_shape))

    def room_for(self, shape: tuple[int, int]) -> int:
        """Bytes for partial sums. Those of a large model would leave room for few threads."""
        n_slots = 4 if self.rows.is_sparse else 8 * bool(self.extra_sums)
        return max(PARTIAL_SUMS_BYTES, n_slots * (8 * shape[0] * shape[1] + 1))

    def sums_shape(self, width: int = 0) -> tuple[int, int]:
        """Without a width, for the tallies alone."""
        return self.height + self.extra_sums * bool(width), round_up(width, SHORT) + sums.N_TALLIES

    @property
    def weighted_sums_shape(self) -> tuple[int, int]:
        """For `Tile.add_weighted_rows`, whose table `weighted_sums` reads."""
        return self.sums_shape(self.sums_width)

    def sums(self, table: Array) -> Sums:
        return Sums(table, self.k, self.d, self.rows.has_gaps)

    def weighted_sums(self, table: Array) -> Sums:
        return self.sums(table)


_STORAGES: dict[type[Rows], type[Centers]] = {}


class Tile:
    """One thread's buffers, and all the steps that read the rows as they are stored."""

    def __init__(self, centers: Centers, size: int, k: int | None = None) -> None:
        self.centers, self.rows, self.size = centers, centers.rows, size
        # The spare cache line keeps a column's entries out of one cache set.
        self._stride = size + CACHE_LINE // centers.dtype.itemsize
        # The table has a row to spare, for a noise cluster.
        d, k = round_up(centers.n_loaded, QUAD), round_up((k or centers.k) + 1, QUAD)
        buffer = self.new_table(d + k + 8)
        self.columns, self.table, self.found = buffer[:d], buffer[d : d + k], buffer[-8:-4]
        self.row_norms, self.row_weights = buffer[-2, :size], buffer[-1, :size]
        self.ids = np.empty(size + 64, np.int64)[:size]
        self.chosen = np.empty(size + 128, LABEL)[:size]

    def new_table(self, height: int) -> Array:
        return aligned_zeros((round_up(height, QUAD), self._stride), self.centers.dtype)

    def new_rows(self) -> Array:
        """A buffer for rows that are not transposed."""
        stride = self.centers.sums_width + CACHE_LINE // self.centers.dtype.itemsize
        return aligned_zeros((self.size, stride), self.centers.dtype)

    @property
    def stored(self) -> Any:
        """The rows, for stages that read single ones."""
        return Dense(self.rows.data, self.rows.scales)

    def load_weights(self) -> Step:
        return tiles.load_weights.on(self.rows.weights, self.row_weights)

    def load(self) -> Step:
        data, scales = self.rows.data, self.rows.scales
        n, d = data.shape
        width = (0,) * d if d <= QUAD and n >= _WORTH_PACKING else None
        return tiles.load_tile.on(data, scales, self.ids, self.centers.origin, self.columns, width)

    def measure(self, part: slice = slice(None), *, mend: bool = True) -> list[Step]:
        """Fill the table from the loaded rows, for all centres or a `part` of them."""
        steps, blanks = self.fill_table(part, mend), self.centers.is_blank[part]
        if self.rows.has_blanks:
            steps.append(distance.mark_blanks.on(self.rows.scales, self.ids, blanks, self.table))
        return steps

    def fill_table(self, part: slice, mend: bool) -> list[Step]:
        centers, metric = self.centers, self.centers.metric
        shifted, table = centers.shifted[part], self.table
        columns = self.columns[: centers.d]
        if not centers.products:
            formula = formula_of(metric, centers.d)
            if formula is None:
                real, spare = shifted[: len(centers.exact[part])], self.new_table(3)
                return [
                    distance.by_minkowski.on(
                        Power(metric.p), columns, None, real, None, spare, table
                    )
                ]
            return [distance.by_differences.on(formula, columns, shifted, table)]
        norms = centers.norms[part], self.row_norms
        steps = [distance.by_products.on(metric.factor, columns, columns, shifted, *norms, table)]
        return [*steps, self.mend(part)] if mend else steps

    def mend(self, part: slice) -> Step:
        centers = self.centers
        settings = centers.metric.factor, 2.0**-4 if centers.dtype == FLOAT32 else 2.0**-11
        originals = self.stored, self.ids, centers.exact[part]
        return distance.mend_near_points.on(*settings, *originals, self.row_norms, self.table)

    @property
    def rounding(self) -> nearest.Rounding:
        """Worst-case errors, from |v|² ≤ 2|x|² + 2D and one rounding for each column."""
        centers = self.centers
        unit = 2.0**-24 if centers.dtype == FLOAT32 else 2.0**-53
        error = 2 * (centers.n_terms + 8) * unit
        underflow = centers.d * (1e-37 if centers.dtype == FLOAT32 else 1e-307)
        absolute = underflow + (16 * unit if centers.metric.cosine else 0.0)
        return nearest.Rounding(2 * error, 3 * error if centers.products else 0.0, absolute)

    def find_nearest(self, *, mend: bool = False) -> list[Step]:
        """Fill `chosen` and `found` for the rows in `ids`. `mend` makes `found` precise."""
        return [self.load(), *self.measure(mend=mend), *self.choose_nearest()]

    def choose_nearest(self) -> list[Step]:
        centers, rounding = self.centers, self.rounding
        results = self.table, self.found, self.chosen
        steps = [nearest.nearest_two.on(centers.k, rounding, self.row_norms, *results)]
        if centers.metric.is_euclidean:
            originals, factor = (self.stored, self.ids, centers.exact), centers.metric.factor
            steps.append(nearest.settle_near_ties.on(factor, rounding, *originals, *results))
        return steps

    def add_weighted_rows(self, weights: Array, partials: Array) -> list[Step]:
        """Add each loaded row to each cluster's sums, times its entry in `weights`."""
        centers, rows = self.centers, self.rows
        steps = [sums.add_weights.on(centers.k, weights, partials)]
        if not centers.is_wide:
            return [*steps, sums.add_narrow_rows.on(centers.k, weights, self.columns, 0, partials)]
        load = tiles.load_rows.on(rows.data, rows.scales, centers.origin, plain := self.new_rows())
        return [*steps, load, sums.add_wide_rows.on(centers.k, weights, plain, 0, partials)]

    def move_rows(self, anchors: Array, labels: Array, partials: Array, *, afresh: bool) -> Step:
        """Add each row to its `chosen` cluster's sums. Unless `afresh`, only those that moved."""
        metric = self.centers.metric
        factor = metric.factor if metric.is_euclidean else 0.0
        originals = self.stored, self.rows.weights, self.ids, self.centers.exact
        return sums.move_rows.on(afresh, factor, *originals, anchors, self.chosen, labels, partials)

    def add_nearest_costs(self, partials: Array) -> Step:
        found = self.ids, self.found, self.chosen
        return nearest.add_nearest_costs.on(self.rows.weights, *found, partials)

    def write(self, table: Array, out: Array, first: int = 0, k: int | None = None) -> Step:
        return tiles.write_tile.on(table, self.ids, first, k or out.shape[1], out)


def formula_of(metric: Metric, d: int) -> Any:
    if metric.is_capped:
        return distance.Capped(1 / d)
    if metric.stretch is not None:
        return distance.Stretched(metric.stretch)
    if metric.p == 2:
        return distance.Euclidean(metric.factor)
    return {1.0: distance.Manhattan(), np.inf: distance.Chebyshev()}.get(metric.p)
