"""Runs of Hartigan's method: many on a small table, and one where Lloyd's iteration crawls."""

from typing import Any

import numpy as np

from ...engine.stage import Array, Step
from ...passes.rows import Metric, Rows
from ...passes.screening import centers_for_labels
from ...passes.tile import FLOAT64, LABEL, Centers, Tile
from ...progress import advance
from .kernels import hartigan
from .seeding import draw_rows

MOST_RESTARTS, _RESTARTS_BUDGET = 120, 1.5e6  # the budget is in nanoseconds
#: The clusters in a row's list. They are listed anew after 2, 4, 8, ... visits to each row.
_LISTED, _LISTINGS = 4, 5
#: A centre's move seldom points at a row, so it is taken to use up only this share of a margin.
_WEAR = 0.35
_VALUES_PER_CALL = 2**26  # Ctrl-C is heard between calls


def _clusters_of(bound: Centers) -> hartigan.Clusters:
    means, squares = bound.shifted[: bound.k], np.ones(bound.k * bound.metric.cosine)
    scratch = (
        np.empty_like(means[0]),
        np.zeros_like(means),
        np.empty(bound.k),
        np.empty(4096, np.int64),
    )
    return hartigan.Clusters(means, bound.origin, np.empty(bound.k), squares, *scratch)


def _centers_of(bound: Centers, means: Array) -> Array:
    centers = np.add(means, bound.origin, dtype=np.float64)[:, : bound.d].copy()
    if bound.metric.cosine:
        centers /= np.linalg.norm(centers, axis=1, keepdims=True).clip(min=1e-300)
    return centers


def can_refine(rows: Any) -> bool:
    """Hartigan's kernels read whole, dense rows in memory."""
    return type(rows) is Rows and rows.is_plain


def affordable_restarts(rows: Rows, k: int) -> int:
    if not can_refine(rows):
        return 0
    return min(MOST_RESTARTS, int(_RESTARTS_BUDGET / (len(rows) * k * (24 + rows.n_columns))))


def best_of_restarts(
    rows: Rows, metric: Metric, centers: Array, n_runs: int, rng: np.random.Generator
) -> Array:
    """Each run but the first moves one, two or all of the best centres so far to random rows."""
    n, (k, d) = len(rows), centers.shape
    bound = Centers(rows, metric, k, FLOAT64, shift=True)
    bound.place(centers)
    clusters, lists = _clusters_of(bound), np.tile(np.arange(k, dtype=LABEL), (n, 1))
    drawn = np.zeros((n_runs, *clusters.means.shape))
    points = rows.take(draw_rows(rows.each_weight, n_runs * k, rng)) - bound.origin[:d]
    drawn[..., :d] = points.reshape(n_runs, k, d)
    moved = rng.random((n_runs, k)).argsort(axis=1) < np.resize([k, 1, 2], (n_runs, 1))
    best, lowest, moved[0] = clusters.means.copy(), np.inf, False
    state, rests = (rows.data, rows.scales, rows.weights, lists, clusters), np.zeros((n_runs, n))
    for is_moved, places, unused in zip(moved[..., None], drawn, rests, strict=True):
        clusters.means[:] = np.where(is_moved, places, best)
        hartigan.assign(*state)
        if (objective := hartigan.sweep(*state, unused, 1e30, n << _LISTINGS)) < lowest:
            best, lowest = clusters.means.copy(), objective
    return _centers_of(bound, best)


def refine(rows: Rows, metric: Metric, centers: Array) -> Array:
    """Sweeps among each row's nearest clusters, which leave Lloyd's iteration little to do."""
    n, (k, d) = len(rows), centers.shape
    bound, lists = centers_for_labels(rows, metric, centers), np.empty((n, min(k, _LISTED)), LABEL)

    def build(tile: Tile, partials: Array) -> list[Step]:
        best = tile.new_table(2 * _LISTED)
        return [*bound.rank(tile), hartigan.list_nearest.on(k, tile.table, best, lists)]

    listing, clusters = bound.job(build, extra_cost=k), _clusters_of(bound)
    state = rows.data, rows.scales, rows.weights, lists, clusters
    for visits in 2 ** np.arange(1, _LISTINGS + 1):
        bound.place(centers)
        listing.run()
        hartigan.assign(*state)
        rests, step = np.zeros(n, np.float32), max(n, _VALUES_PER_CALL // d)
        for left in range(int(visits) * n, 0, -step):
            advance("refining")
            if hartigan.sweep(*state, rests, _WEAR, min(step, left)) < np.inf:
                break
        centers = _centers_of(bound, clusters.means)
    return centers
