"""A weighted sample that stands in for many rows, without missing small, far clusters."""

from dataclasses import replace

import numpy as np

from ...engine.stage import Array
from ...passes.nearest import nearest_with_distances
from ...passes.rows import Metric, Rows, pilot_size
from .seeding import kmeans_plusplus

#: In more, K-means has fewer local minima that matter, and its bounds spare fewer rows.
FEW_COLUMNS = 8

#: The sample is this share of the rows, within these limits. Fewer still serve for quick trials.
_SHARE, _FEWEST_ROWS, _ROWS_PER_CLUSTER, _MOST_BYTES = 8, 2048, 32, 2**23
_MOST_ROUGH = 64
#: Each stretch of length 1 gets a draw, so a row that covers two is sure to be drawn.
_CERTAIN = 2.0


def few_rows(k: int) -> int:
    return max(_FEWEST_ROWS, _ROWS_PER_CLUSTER * k)


def sample_size(rows: Rows, k: int) -> int:
    affordable = int(_MOST_BYTES / (rows.row_bytes + 64))
    # In few columns many partitions are nearly as good, and only many rows can rank them.
    size = max(len(rows) // _SHARE, 4 * _FEWEST_ROWS, _FEWEST_ROWS // 2 * k // rows.n_columns)
    return max(min(size, affordable), few_rows(k))


def rows_for_starts(rows: Rows, metric: Metric, k: int, rng: np.random.Generator) -> Rows:
    """What starts are drawn from: without the rows of weight 0, if that copy is small."""
    if rows.weights.all() or len(rows) * rows.row_bytes > 2 * _MOST_BYTES:
        return rows
    return rows.subset(rows.counted())


def without_blanks(rows: Rows) -> Rows:
    """A row of zeros under cosine is far from everything, and must not be drawn as a centre."""
    if rows.scales is None or not rows.has_blanks:
        return rows
    return replace(rows, weights=rows.each_weight * (rows.scales > 0))


def summarize(rows: Rows, metric: Metric, k: int, rng: np.random.Generator) -> Rows:
    size = sample_size(rows, k)
    if rows.is_sample or len(rows) <= 2 * size:
        return rows
    return draw_sample(rows, metric, rough_centers(rows, metric, k, rng), size, rng)


def few_of(rows: Rows, metric: Metric, centers: Array, rng: np.random.Generator) -> Rows:
    size = few_rows(len(centers))
    return draw_sample(rows, metric, centers, size, rng) if len(rows) > 2 * size else rows


def rough_centers(rows: Rows, metric: Metric, k: int, rng: np.random.Generator) -> Array:
    pilot = rows.subset(rows.spread(pilot_size(k)))
    k = k if rows.n_columns <= FEW_COLUMNS else min(k, _MOST_ROUGH)
    return pilot.take(kmeans_plusplus(pilot, metric, k, rng))


def draw_sample(
    rows: Rows, metric: Metric, rough: Array, size: int, rng: np.random.Generator
) -> Rows:
    """Half the sample is drawn by weight, and half by cost against a rough set of centres."""
    labels, shares = nearest_with_distances(rows, metric, rough)
    if rows.has_weights:
        shares *= rows.weights
    _scale_to_draws(shares, size / 2)
    shares += (rows.weights if rows.has_weights else 1.0) * (size / 2 / rows.total_weight)

    # A far row that is itself a rough centre costs nothing, so each rough cluster gets a few draws.
    counted = rows.weights > 0 if rows.has_weights else None
    draws_each = (2 * _CERTAIN / np.bincount(labels, counted).clip(min=1))[labels]
    shares += draws_each if counted is None else np.multiply(draws_each, counted, out=draws_each)
    del labels, draws_each

    ends = shares.cumsum()
    n_draws = int(ends[-1])
    stretch = ends[-1] / n_draws
    draws = ends.searchsorted((np.arange(n_draws) + rng.random(n_draws)) * stretch)
    drawn, counts = np.unique(draws.clip(max=len(rows) - 1), return_counts=True)
    # A row that is sure to be drawn stands for itself alone.
    weights = np.where(shares[drawn] >= _CERTAIN, 1.0, counts * stretch / shares[drawn])
    sample = rows.subset(drawn, weights * rows.weights[drawn] if rows.has_weights else weights)
    return replace(sample, is_sample=True)


def _scale_to_draws(costs: Array, n_draws: float) -> None:
    """Scale costs to expected draws, capped so that a few outliers do not take them all."""
    unit = costs.sum() / n_draws
    while unit > 0:
        certain = costs >= _CERTAIN * unit
        n_certain = np.count_nonzero(certain)
        rest = costs.sum(where=~certain) if n_certain else unit * n_draws
        finer = rest / max(1.0, n_draws - _CERTAIN * n_certain)
        if not 0 < finer < unit / 2:
            np.minimum(costs, _CERTAIN * unit, out=costs)
            costs /= unit
            return
        unit = finer
