"""The search behind `init="auto"`, after Fritzke's breathing k-means.

A move adds centres where the error is largest, lets Lloyd's iteration place them, removes as many
of the least useful, and iterates again. It is kept only if the objective falls. On small tables,
where single rows matter, many quick runs of Hartigan's method follow.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...engine.stage import Array
from ...inputs import count_distinct
from ...passes.nearest import Nearest, nearest_labels, sum_labelled
from ...passes.pairwise import distances_between
from ...passes.rows import Metric, Rows, read_only
from ...passes.tile import FLOAT64, Centers
from ...progress import one_stage
from ..lloyd.loop import iterate
from ..lloyd.passes import Lloyd
from .refining import MOST_RESTARTS, affordable_restarts, best_of_restarts, can_refine, refine
from .sampling import FEW_COLUMNS, few_rows, summarize
from .seeding import draw_rows, kmeans_plusplus

#: Runs stop when an iteration gains about this share of the objective, or after so many iterations.
Precision = tuple[float, int]
ROUGH, _HASTY = (1e-4, 20), (2e-3, 5)
#: The search ends after so many moves that each gain under this share. More pay in few columns.
WORTHWHILE, PATIENCE, _MOST_MOVES = 2.5e-4, 5, 40
#: With this many centres and this much work in a pass, the whole search is only for data that has
#: separate groups. In other data all local minima are about as good.
MANY_CENTERS, _EXPENSIVE_PASS = 100, 1.2e8
#: The rows' margins crowd below their highest tenth if there are groups, and thin out if not.
_EVEN_MARGINS = 0.73
#: In more columns, sparse rows are first clustered on their principal components.
_COMPONENTS = 32


class _Solution(NamedTuple):
    centers: Array
    objective: float


class _Search:
    def __init__(self, rows: Rows, metric: Metric, rng: np.random.Generator) -> None:
        self._rows, self._metric, self._rng = rows, metric, rng
        self._passes: dict[int, Lloyd] = {}

    def settle(self, centers: Array, precision: Precision) -> _Solution:
        k, (gain, max_iter) = len(centers), precision
        if k not in self._passes:
            if len(self._passes) > 1:  # each holds per-row state, so keep only the smallest k
                self._passes.pop(max(self._passes))
            self._passes[k] = Lloyd(self._rows, self._metric, centers)
        run = iterate(
            self._passes[k], self._rows, self._metric, centers, gain * centers.size, max_iter
        )
        return _Solution(run.centers, run.history[-1])

    def grow(self, centers: Array, count: int) -> Array:
        """Split the costliest clusters, and put some centres on rows drawn by their cost."""
        sums, labels, costs = self._passes[len(centers)].appraise(centers)
        if self._rows.has_weights:
            costs *= self._rows.weights
        n_split = min((count + 1) // 2, len(centers))
        # The noise lets a failed move be followed by a different one.
        worst = np.argsort(-sums.costs * (2 + self._rng.random(len(centers))))[:n_split]
        drawn = [draw_rows(np.where(labels == j, costs, 0), 1, self._rng)[0] for j in worst]
        added = self._rows.take([*drawn, *draw_rows(costs, count - n_split, self._rng)])
        # In many columns a centre on a row attracts that row alone, so a split only leans its way.
        added[:n_split] = centers[worst] + (added[:n_split] - centers[worst]) / 50
        return np.concatenate([centers, added])

    def shrink(self, centers: Array, count: int) -> Array:
        """Remove the least useful centres, sparing each one's neighbour, which takes its rows."""
        utility = self._passes[len(centers)].appraise(centers)[0].utilities
        order = utility.argsort()[: 2 * count]
        gaps = distances_between(centers[order], centers, self._metric)
        gaps[np.arange(len(order)), order] = np.inf
        keep, spared = np.ones(len(centers), bool), set()
        for j, neighbour in zip(order.tolist(), gaps.argmin(axis=1).tolist(), strict=True):
            if count and j not in spared:
                keep[j], count = False, count - 1
                spared.add(neighbour)
        return centers[keep]

    def improve(self, start: Array, precision: Precision, most_moves: int) -> _Solution:
        k, best = len(start), self.settle(start, precision)
        widest = min(k, 2 + math.ceil(k / 8), len(self._rows) - k) if k > 1 else 0
        count, failures = widest, 0
        patience = min(k, PATIENCE if self._rows.n_columns <= FEW_COLUMNS else 2)
        while (
            failures < patience and count and best.objective and (most_moves := most_moves - 1) >= 0
        ):
            grown = self.settle(self.grow(best.centers, count), precision)
            tried = self.settle(self.shrink(grown.centers, count), precision)
            if tried.objective > best.objective * (1 - WORTHWHILE):
                count, failures = count // 2 or widest, failures + 1
            else:
                failures = 0
            best = min(best, tried, key=lambda solution: solution.objective)
        return best


@one_stage("searching for a start")
def search_centers(
    rows: Rows, metric: Metric, k: int, rng: np.random.Generator, *, is_final: bool = False
) -> Array:
    """If it `is_final`, single rows matter. Other methods than K-means move the centres further."""
    sample = summarize(rows, metric, k, rng)
    search = _Search(sample, metric, rng)
    work = len(sample) * k * (min(sample.n_columns, sample.row_bytes / 4) + FEW_COLUMNS)
    if k >= MANY_CENTERS and work > _EXPENSIVE_PASS:
        few = sample.subset(sample.spread(max(2 * few_rows(0), 12 * k)))
        start = few.take(kmeans_plusplus(few, metric, k, rng, is_hasty=True))
        start = search.settle(start, _HASTY).centers
        if not _has_groups(sample, metric, start, rng):
            if rows.n_columns <= FEW_COLUMNS:
                return search.improve(start, _HASTY, PATIENCE - 1).centers
            return start if is_final or not can_refine(sample) else refine(sample, metric, start)
    elif sample.is_sparse and 1 < k < _COMPONENTS < min(len(sample), sample.n_columns):
        return search.settle(_from_components(sample, metric, k, rng), ROUGH).centers
    else:
        start = sample.take(kmeans_plusplus(sample, metric, k, rng))
    n_restarts = affordable_restarts(sample, k) if is_final and 1 < k < len(sample) else 0
    best = search.improve(start, ROUGH, _MOST_MOVES * (n_restarts < MOST_RESTARTS))
    if n_restarts:
        refined = best_of_restarts(sample, metric, best.centers, n_restarts, rng)
        best = min(best, search.settle(refined, ROUGH), key=lambda solution: solution.objective)
    return best.centers


def _from_components(rows: Rows, metric: Metric, k: int, rng: np.random.Generator) -> Array:
    """A text is near to any centre that it is part of, which holds Lloyd's iteration still."""
    points = principal_components(rows, min(2 * k, _COMPONENTS), rng)
    dense = Rows(read_only(points), rows.weights, None, False, is_sample=True)
    if count_distinct(dense, k) < k:
        return rows.take(kmeans_plusplus(rows, metric, k, rng))
    labels = nearest_labels(dense, Metric(), search_centers(dense, Metric(), k, rng))
    means = sum_labelled(rows, labels, np.zeros((k, rows.n_columns))).means
    return (
        means / np.linalg.norm(means, axis=1, keepdims=True).clip(min=1e-300)
        if metric.cosine
        else means
    )


def principal_components(rows: Rows, count: int, rng: np.random.Generator) -> Array:
    """The rows' first coordinates, by subspace iteration, which needs only products with them."""
    data: Any = rows.data if rows.is_sparse else rows.take(slice(None))
    scales = rows.scales[:, None] if rows.is_sparse and rows.scales is not None else 1.0
    shares, points = rows.each_weight / rows.total_weight, rng.normal(size=(len(rows), count))
    for _ in range(PATIENCE):
        axes = data.T @ (scales * shares[:, None] * (points - shares @ points))
        axes /= abs(axes).max() or 1  # so that their squares stay in range
        lengths, turn = np.linalg.eigh(axes.T @ axes)
        is_real = lengths >= lengths[-1] * np.finfo(np.float32).eps
        points = scales * (
            data @ (axes @ (turn[:, is_real] / np.sqrt(lengths[is_real].clip(min=1e-300))))
        )
    return np.ascontiguousarray(points - shares @ points)


def _has_groups(rows: Rows, metric: Metric, centers: Array, rng: np.random.Generator) -> bool:
    some = rows.subset(draw_rows(rows.each_weight, few_rows(0) // 2, rng))
    bound, found = Centers(some, metric, len(centers), FLOAT64), np.empty((2, len(some)))
    Nearest(bound, distances=found[0], seconds=found[1]).run(centers)
    quartile, decile = np.quantile(found[1] - found[0], [0.75, 0.9])
    return quartile > _EVEN_MARGINS * decile


def search_rows(rows: Rows, metric: Metric, k: int, rng: np.random.Generator) -> Array:
    """The index of the most central row in each of the clusters that the search finds."""
    centers = search_centers(rows, metric, k, rng)
    _, labels, distances = Lloyd(rows, metric, centers).appraise(centers)
    counted = rows.counted()
    ranked = counted[distances[counted].argsort(kind="stable")]
    central = ranked[np.unique(labels[ranked], return_index=True)[1]]
    return central if len(central) == k else kmeans_plusplus(rows, metric, k, rng)
