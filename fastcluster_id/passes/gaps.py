"""Rows with missing values, under the same passes as any others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..engine.buffers import round_up
from ..engine.parallel import Job
from ..engine.stage import Array, Step, in_turn
from ..engine.vector import SHORT
from ..engine.vector_math import Power, raising_to
from ..kernels import distance, gaps, sums, tiles
from ..kernels.dense import Dense
from .rows import Metric, Rows, column_ranges, with_blanks
from .tile import Centers, Tile, formula_of


@dataclass(kw_only=True)
class GappyRows(Rows):
    """`data` has NaN for missing values. Under cosine, `scales` allow for what a row lacks."""

    #: Each column's weighted sum, weight and weighted sum of squares, also in a subset of rows.
    column_totals: Array
    #: Only where centres are rows and keep their gaps: D between two that share no column.
    unknown: float | None = None

    has_gaps = True

    @property
    def centers_have_gaps(self) -> bool:
        return self.unknown is not None

    @property
    def fill(self) -> Array:
        """What a row that becomes a centre has in its gaps."""
        return self._column_means[0]

    @property
    def _column_means(self) -> Array:
        return self.column_totals / np.where(weights := self.column_totals[1], weights, 1)

    def direction_scales(self) -> Array:
        """What gives a row the length that its columns have in a typical unit row."""
        energies, scales = self._column_means[2], np.empty(len(self))
        step = gaps.scale_to_energies.on(self.data, energies / (energies.sum() or 1), scales)
        Job(lambda partials: [step], len(self), 4096, 3 + self.n_columns / 3).run()
        return with_blanks(scales)

    def take(self, indices: Any) -> Array:
        if self.unknown is not None:
            return super().take(indices)
        points = self.values(indices)
        points = np.where(np.isnan(points), self.fill, points)
        if self.are_directions:
            points /= np.linalg.norm(points, axis=-1, keepdims=True).clip(min=1e-300)
        return points

    @cached_property
    def shares(self) -> Array:
        return gappy_rows(self.data, self.weights, False, False).shares

    @cached_property
    def n_empty(self) -> int:  # type: ignore[override]
        return len(self) - int(np.count_nonzero(self.shares))

    def for_pairs(self, metric: Metric) -> Rows:
        """Two rows that share no column count as no nearer than any others."""
        if metric.is_capped:
            return paired(self, 1.0)
        reach = 2.0 if metric.cosine else np.nanmax(np.diff(column_ranges(self), axis=0))
        return paired(self, float(reach**2 * self.n_columns ** (2 / metric.p)))


def paired(rows: Rows, unknown: float) -> GappyRows:
    """Any dense rows, to be measured against centres that have gaps."""
    if isinstance(rows, GappyRows):
        return replace(rows, unknown=unknown)
    held = rows.data, rows.weights, rows.scales, rows.fits_float32
    return GappyRows(*held, column_totals=np.zeros((3, rows.n_columns)), unknown=unknown)


def gappy_rows(data: Array, weights: Array, cosine: bool, fits_float32: bool) -> GappyRows:
    (n, d), shares = data.shape, np.empty(len(data))

    def build(partials: Array) -> list[Step]:
        return [gaps.survey_gaps.on(data, weights, shares, partials)]

    totals = Job(build, n, 4096, 3 + d / 3, (3, round_up(d, SHORT))).run()[:, :d].copy()
    rows = GappyRows(data, weights, None, fits_float32, column_totals=totals)
    rows.scales = rows.direction_scales() if cosine else None
    vars(rows)["shares"] = shares
    return rows


class GappyCenters(Centers, storage=GappyRows):
    """Each has a second row of sums, with the weight of the rows that have each column."""

    rows: GappyRows

    def allocate(self) -> None:
        super().allocate()
        self.products &= not self.metric.cosine
        self.extra_sums = self.height
        self.held = None if self.rows.unknown is None else np.zeros_like(self.shifted)
        #: For products: v beside -v² / 2, to multiply a row's values and then its presence.
        self.terms = np.zeros((self.height * self.products, 2, self.exact.shape[1]), self.dtype)

    def place(self, centers: Array) -> None:
        if self.held is not None:
            self.held[: self.k, : self.d] = is_held = centers == centers
            centers = np.where(is_held, centers, 0)
        super().place(centers)
        if self.products:
            self.terms[:, 0], self.terms[:, 1] = self.shifted, self.shifted**2 / -2
            self.norms[:] = 0

    @property
    def n_terms(self) -> int:
        return 2 * self.d

    def new_tile(self, size: int, k: int | None = None) -> Tile:
        return GappyTile(self, size, k)


class GappyTile(Tile):
    """A row with o of its d values has d / o times their D, and counts with o / d of its weight."""

    centers: GappyCenters

    def __init__(self, centers: GappyCenters, size: int, k: int | None = None) -> None:
        super().__init__(centers, size, k)
        width, height = centers.exact.shape[1], len(self.columns)
        self._terms, self._shares = self.new_table(2 * width), self.new_table(2)
        self.columns, self._present = self._terms[:height], self._terms[width : width + height]

    @property
    def stored(self) -> Any:
        return Dense(self.rows.data, self.rows.scales, self.centers.height)

    def _scale(self, table: Array, which: int, exponent: float = 1) -> Step:
        power = raising_to(exponent)
        return gaps.scale_by_row.on(self._shares[which:], power, self.new_table(1), table)

    def load(self) -> Step:
        split = gaps.split_gaps.on(self.columns, self._present)
        count = gaps.find_shares.on(self._present[: self.centers.d], self._shares)
        return in_turn(super().load(), split, count)

    def load_weights(self) -> Step:
        """Of rows that have been loaded."""
        return in_turn(super().load_weights(), self._scale(self.row_weights[None], gaps.SHARE))

    def fill_table(self, part: slice, mend: bool) -> list[Step]:
        centers, table, exponent = self.centers, self.table, 2 / self.centers.metric.p
        if centers.metric.cosine:
            return [self._by_angles(part)]
        if centers.held is None:
            scaling = [self._scale(table[: centers.k], gaps.STRETCH, exponent)] if exponent else []
            return [*self._sum_present(part, None, mend), *scaling]
        held, power = centers.held[part], raising_to(exponent or 1e-300)
        settings = power, centers.rows.unknown, self.new_table(8), table
        scale = gaps.scale_by_pair.on(self._present[: centers.d], held, *settings)
        return [*self._sum_present(part, held, mend), scale]

    def _by_angles(self, part: slice) -> Step:
        centers, points = self.centers, self.centers.exact[part]
        held = np.ones(points.shape, centers.dtype) if centers.held is None else centers.held[part]
        settings = float(centers.metric.centers_rows), centers.rows.unknown or 1.0
        rounding = float(8 * np.finfo(centers.dtype).eps) ** 2
        rows = self.columns[: centers.d], self._present, centers.origin
        return gaps.by_shared_angles.on(*rows, points, held, *settings, rounding, self.table)

    def choose_nearest(self) -> list[Step]:
        """Near ties are settled by partial Euclidean distances, which angles are not."""
        return super().choose_nearest()[: 1 if self.centers.metric.cosine else None]

    def _sum_present(self, part: slice, held: Array | None, mend: bool) -> list[Step]:
        centers, metric = self.centers, self.centers.metric
        rows, shifted = (self.columns[: centers.d], self._present), centers.shifted[part]
        if centers.products:
            terms = self._terms, centers.terms[part].reshape(len(shifted), -1)
            norms = centers.norms[part], self.row_norms
            step = distance.by_products.on(metric.factor, rows[0], *terms, *norms, self.table)
            return [step, self.mend(part)] if mend else [step]
        if (formula := formula_of(metric, centers.d)) is not None:
            return [gaps.by_present_differences.on(formula, *rows, shifted, held, self.table)]
        real, spare = shifted[: len(centers.exact[part])], self.new_table(3)
        return [distance.by_minkowski.on(Power(metric.p), *rows, real, held, spare, self.table)]

    def find_nearest(self, *, mend: bool = False) -> list[Step]:
        """Against whole centres, `found` holds each row's cost: its D times its share."""
        if self.centers.held is not None:
            return [self.load(), *self.measure(), *self.choose_nearest()[:1]]
        costs = [*self.measure(), self._scale(self.table[: self.centers.k], gaps.SHARE)]
        if self.centers.metric.is_euclidean and not self.centers.metric.cosine:
            costs = self._sum_present(slice(None), None, mend)
        return [self.load(), *costs, *self.choose_nearest()]

    def add_weighted_rows(self, weights: Array, partials: Array) -> list[Step]:
        centers, k = self.centers, self.centers.k
        steps = [sums.add_weights.on(k, weights, partials), self._scale(weights[:k], gaps.STRETCH)]
        add, values, present = sums.add_narrow_rows, self.columns, self._present
        if centers.is_wide:
            add, values, present = sums.add_wide_rows, self.new_rows(), self.new_rows()
            steps.append(
                tiles.load_rows.on(self.rows.data, self.rows.scales, centers.origin, values)
            )
            steps.append(gaps.split_gaps.on(values, present))
        both = (values, 0), (present, centers.height)
        return steps + [add.on(k, weights, table, first, partials) for table, first in both]
