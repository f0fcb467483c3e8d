"""Subtractive clustering's automatic radius."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...inputs import Scaling
from ...passes.nearest import nearest_labels, sum_labelled
from ...passes.rows import Metric, Rows, read_only
from ...progress import one_stage
from ..starts.judge import Log
from ..starts.sampling import few_rows
from .centers import find_centers
from .selection import Settings

USUAL_RADIUS = 0.5

#: In units of the scaled rows' root mean squared distance from their mean. Narrower radii leave
#: rows in many columns without neighbours, and wider ones reach all rows from anywhere.
_NARROWEST, _WIDEST = 0.85, 2.1
#: At this many times the step between a column's two values, they hardly part any rows.
_STEPS = 4

#: Takes rows, a scaling and the most centres wanted. Gives the centres' rows and peaks, if so few.
Finder = Callable[[Rows, Scaling, int], tuple[Array, Array] | None]


def most_clusters(rows: Rows) -> int:
    """√n. Weights may be counts or sizes in any unit, so they raise it only to a few."""
    return math.isqrt(max(rows.n_counted, int(min(rows.total_weight, 100))))


def sample_for_radius(rows: Rows, size: int = few_rows(0)) -> Rows:
    """Rows of positive weight, the same ones each time."""
    counted = rows.counted()
    if len(counted) > size:
        counted = np.sort(np.random.default_rng(0).choice(counted, size, replace=False))
    return rows.subset(counted)


def wider_radii(sample: Rows, scaling: Scaling, find: Finder) -> Iterator[float]:
    """The radius whose clusters are the most distinct on the sample, and then ever wider ones."""
    extents = scaling.highs - scaling.lows
    scaled = (sample.take(slice(None)) - scaling.lows) / np.where(extents, extents, 1)
    weights = sample.weights if sample.has_weights else None
    scaled -= np.average(scaled, axis=0, weights=weights)
    variance = float(np.average(np.einsum("ij,ij->i", scaled, scaled), weights=weights))
    points = Rows(read_only(scaled), sample.weights, None, False)

    best: float | None = None
    highest, spread = 0.0, math.sqrt(variance)
    for radius in ladder(max(USUAL_RADIUS, _NARROWEST * spread)):
        if not (found := find(sample, scaling.with_radius(radius), most_clusters(sample))):
            continue
        centers = scaled[found[0]]
        sums = sum_labelled(points, nearest_labels(points, Metric(), centers), centers)
        sizes, means = sums.weights, centers + sums.means
        between = float(sizes @ (means**2).sum(axis=1) / sizes.sum())
        # Against k - 1 itself, as in Calinski and Harabasz's index, real classes would be merged.
        merit = between / max(variance - between, 1e-300) / math.sqrt(max(len(centers) - 1, 1))
        if best is None or merit > highest:
            best, highest = radius, merit
        if radius > _WIDEST * spread or len(centers) == 1:
            break
    # Thresholds such as reject_ratio=0 can make every row a centre at any radius.
    return ladder(best) if best else iter(())


def ladder(least: float) -> Iterator[float]:
    """Multiples of 0.05 that lie about 7% apart, from `least` up to 100."""
    radii = np.unique(np.geomspace(2, 2000, 100).round() / 20)
    return iter(radii[radii >= least].tolist())


def in_words(scaling: Scaling) -> str:
    radii = ", ".join(f"{radius:g}" for radius in np.atleast_1d(scaling.radius))
    return f"[{radii}]" if np.ndim(scaling.radius) else radii


def find_few_centers(
    rows: Rows, scaling: inputs.Scaling, settings: Settings, log: Log
) -> tuple[inputs.Scaling, tuple[Array, Array]] | None:
    """The usual radius or, if it gives too many centres, the best wider one; and their centres."""
    most, steps = most_clusters(rows), _two_valued(rows, scaling)

    def find(rows: Rows, scaling: Scaling, most: int) -> tuple[Array, Array] | None:
        found = rows.start(find_centers, scaling, settings._replace(most_centers=most), False)
        return found if len(found[0]) <= most else None

    def attempt(tried: Scaling) -> tuple[Any, str | None]:
        if not (found := find(rows, tried, most)):
            return None, f"there are more than √n = {most:,} clusters"
        return (tried, found), None

    def tries() -> Iterator[Scaling]:
        yield scaling
        with one_stage("choosing a radius"):
            radii = wider_radii(rows.start(sample_for_radius), scaling, find)
        yield from map(scaling.with_radius, radii)

    def name(tried: Scaling) -> str:
        return f"radius={in_words(tried)}"

    chosen = log.first_kept(tries(), name, attempt)
    # Each combination of yes-or-no columns is a dense spot of its own, whatever the others hold.
    if chosen and steps.any():
        blind = scaling._replace(radii=np.maximum(chosen[0].radii, (_STEPS * steps).round(2)))
        found = find(rows, blind, len(chosen[1][0]) - 1)
        if found and len(found[0]) > 1:
            log[-1] = f"{name(chosen[0])}: yes-or-no columns split the clusters"
            log.append(f"{name(blind)}: kept")
            return blind, found
    return chosen


def _two_valued(rows: Rows, scaling: Scaling) -> Array:
    """For each column with just two values, their gap as a share of its range; or else 0."""
    (lows, highs), sample = rows.ranges, rows.take(rows.spread(few_rows(0)))
    is_two_valued = ((sample == lows) | (sample == highs)).all(axis=0) & (highs > lows)
    return np.divide(
        highs - lows, scaling.highs - scaling.lows, np.zeros(len(lows)), where=is_two_valued
    )
