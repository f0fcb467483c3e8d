"""K-means' passes: the plain search for each row's nearest centre, and the one with bounds."""

from functools import cached_property
from typing import Any

import numpy as np

from ..kernels import lloyd, nearest, tiles
from ..kernels.buffers import round_up
from ..kernels.centers import choose_anchors
from ..kernels.parallel import Job
from ..kernels.stage import Array, Chain, Step
from .rows import Metric, Rows, column_ranges
from .tile import (
    FLOAT32,
    FLOAT64,
    LABEL,
    Centers,
    Tile,
    fits_float32,
    suits_products,
    working_dtype,
)


def screening_dtype(rows: Rows, metric: Metric, k: int, centers: Array | None = None) -> Any:
    """Near-ties are settled from the original values, so products can always be float32."""
    if suits_products(rows, metric, k) and fits_float32(rows, centers):
        return FLOAT32
    return working_dtype(rows, centers)


class Nearest:
    """Writes each row's nearest centre and two smallest D, where asked, and sums their costs."""

    def __init__(
        self,
        centers: Centers,
        *,
        labels: Array | None = None,
        distances: Array | None = None,
        seconds: Array | None = None,
        costs: bool = False,
        mend: bool = False,
    ) -> None:
        def build(tile: Tile, partials: Array) -> list[Step]:
            steps = tile.find_nearest(mend=mend)
            if labels is not None:
                steps.append(tiles.write_values.on(tile.chosen, labels))
            for which, out in (nearest.BEST, distances), (nearest.SECOND, seconds):
                if out is not None:
                    steps.append(tiles.write_values.on(tile.found[which], out))
            return [*steps, _add_costs(tile, partials)] if costs else steps

        self._centers = centers
        self._job = centers.job(build, extra_cost=2, sums_width=0 if costs else None)

    def run(self, points: Array) -> Array:
        self._centers.place(points)
        return self._job.run()[: len(points)]


def label_nearest(rows: Rows, metric: Metric, points: Array, labels: Array) -> None:
    k = len(points)
    centers = Centers(rows, metric, k, screening_dtype(rows, metric, k, points))
    Nearest(centers, labels=labels).run(points)


def nearest_labels(rows: Rows, metric: Metric, points: Array) -> Array:
    labels = np.empty(len(rows), LABEL)
    label_nearest(rows, metric, points, labels)
    return labels


def cluster_ranges(rows: Rows, metric: Metric, points: Array, clusters: Array) -> Array:
    """`column_ranges` of the rows nearest to each of some points, with lows and highs first."""
    labels, weights = (
        nearest_labels(rows, metric, points),
        rows.weights if len(rows.weights) else 1.0,
    )
    members = (rows.subset(slice(None), (labels == j) * weights) for j in clusters)
    return np.stack([column_ranges(member) for member in members], axis=1)


def nearest_with_distances(rows: Rows, metric: Metric, points: Array) -> tuple[Array, Array]:
    """Each row's nearest point, and its D: to about six digits where float32 screens them."""
    k, labels, distances = len(points), np.empty(len(rows), LABEL), np.empty(len(rows))
    centers = Centers(rows, metric, k, screening_dtype(rows, metric, k, points))
    Nearest(centers, labels=labels, distances=distances).run(points)
    return labels, np.maximum(distances, 0, out=distances)


def sum_labelled(rows: Rows, labels: Array, anchors: Array) -> Array:
    """The sums of the rows in each cluster, taken from its anchor."""
    k = len(anchors)
    centers = Centers(rows, Metric(), k, FLOAT64, products=False)
    centers.place(anchors[:, : centers.d])
    size = centers.tile_rows()

    def build(partials: Array) -> list[Step]:
        tile = Tile(centers, size, 1)
        move = _move_rows(tile, centers.exact, labels, partials, afresh=True)
        return [tiles.number_rows.on(tile.ids), lloyd.keep_labels.on(labels, tile.chosen), move]

    return Job(build, len(rows), size, 5 + centers.d / 4, centers.sums_shape(centers.d)).run()[:k]


def _move_rows(tile: Tile, anchors: Array, labels: Array, partials: Array, *, afresh: bool) -> Step:
    rows, metric = tile.rows, tile.centers.metric
    factor = metric.factor if metric.is_euclidean else 0.0
    originals = rows.data, rows.scales, rows.weights, tile.ids, tile.centers.exact
    return lloyd.move_rows.on(afresh, factor, *originals, anchors, tile.chosen, labels, partials)


def _add_costs(tile: Tile, partials: Array) -> Step:
    found = tile.ids, tile.found, tile.chosen
    return nearest.add_nearest_costs.on(tile.rows.weights, *found, partials)


def remoteness(rows: Rows, metric: Metric, centers: Array) -> Array:
    """Each row's D to its nearest centre, from differences in float64; -1 at weight 0."""
    distances = np.empty(len(rows))
    plain = Centers(rows, metric, len(centers), FLOAT64, products=False)
    Nearest(plain, distances=distances).run(centers)
    if len(rows.weights):
        distances[rows.weights == 0] = -1
    return distances


def choose_refills(distances: Array, labels: Array, counts: Array) -> list[tuple[int, int]]:
    """For each empty cluster, the farthest row that can be spared. Uses up its arrays."""
    refills = []
    for empty in np.flatnonzero(counts == 0).tolist():
        while distances[row := int(distances.argmax())] >= 0:
            distances[row] = -1
            if counts[labels[row]] > 1:
                counts[labels[row]] -= 1
                refills.append((row, empty))
                break
    return refills


def anchor_refills(points: Array, clusters: Array, anchors: Array) -> None:
    """Sum refilled clusters from near their new rows, as their old centres may lie anywhere."""
    choose_anchors(points, near := np.empty_like(points))
    anchors[clusters, : points.shape[1]] = near


class Lloyd:
    """Owns the labels and bounds of a K-means run."""

    def __init__(self, rows: Rows, metric: Metric, start: Array, *, bounds: bool = True) -> None:
        k, n = len(start), len(rows)
        self._rows, self._metric = rows, metric
        self._centers = Centers(rows, metric, k, screening_dtype(rows, metric, k, start))
        # Under other metrics the objective needs every row's distance, so bounds would save little.
        self.has_bounds = bounds and metric.is_euclidean
        self.labels, self.anchors = np.zeros(n, LABEL), np.zeros_like(self._centers.exact)
        n *= self.has_bounds
        alarms = np.empty(round_up(n, 64))
        alarms[n:] = np.nan  # never rings
        self._bounds = lloyd.Bounds(np.empty(n), alarms, np.zeros(k + 1))

    def assign_all(self, centers: Array) -> Array:
        """Label every row, and return the clusters' sums, taken from new `anchors`."""
        self._centers.place(centers)
        choose_anchors(self._centers.exact, self.anchors)
        self._bounds.drift[:] = 0
        return self._all_rows.run()

    def assign_moved(self, centers: Array, moves: Array) -> Array:
        """Relabel rows after the centres moved this far, and return the change in the sums."""
        self._centers.place(centers)
        lloyd.add_drift(moves, self._bounds.drift)
        return self._unsafe_rows.run()

    def fill_empty_clusters(self, centers: Array, counts: Array) -> Array:
        """Give each empty cluster the farthest row that can be spared, and return the new sums."""
        rows, labels = self._rows, self.labels
        refills = choose_refills(remoteness(rows, self._metric, centers), labels, counts)
        if refills:
            places, clusters = np.transpose(refills)
            labels[places] = clusters
            anchor_refills(rows.take(places), clusters, self.anchors)
        return sum_labelled(rows, labels, self.anchors)

    def appraise(self, centers: Array) -> tuple[Array, Array, Array]:
        """The clusters' costs and utilities, and each row's label and D."""
        appraisal, distances = self._appraisal
        return appraisal.run(centers), self.labels, np.maximum(distances, 0)

    @cached_property
    def _appraisal(self) -> tuple[Nearest, Array]:
        distances = np.empty(len(self._rows))
        return Nearest(
            self._centers, labels=self.labels, distances=distances, costs=True
        ), distances

    def _assign(self, tile: Tile, partials: Array, afresh: bool) -> list[Step]:
        steps = [
            *tile.find_nearest(),
            _move_rows(tile, self.anchors, self.labels, partials, afresh=afresh),
        ]
        if not self._metric.is_euclidean:
            return [*steps, _add_costs(tile, partials)]
        if not self.has_bounds:
            return steps
        return [*steps, lloyd.renew_bounds.on(tile.ids, tile.found, tile.chosen, self._bounds)]

    @cached_property
    def _all_rows(self) -> Job:
        def build(tile: Tile, partials: Array) -> list[Step]:
            return self._assign(tile, partials, True)

        return self._centers.job(build, extra_cost=5, sums_width=self._rows.n_columns)

    @cached_property
    def _unsafe_rows(self) -> Job:
        centers = self._centers

        def build(partials: Array) -> list[Step]:
            tile = Tile(centers, centers.tile_rows())
            chain = Chain(self._assign(tile, partials, False))
            return [lloyd.visit_unsafe_rows.on(self.labels, self._bounds, tile.ids, chain)]

        n, typical_cost = len(self._rows), (centers.row_cost + 5) / 3
        return Job(build, n, round_up(n, 64), typical_cost, centers.sums_shape(centers.d))
