"""The rules that automatic choices share: which rows are outliers, and which fit is likelier."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...passes.nearest import nearest_with_distances
from ...passes.pairwise import fill_distances
from ...passes.rows import Metric, Rows, plain_rows
from .sampling import few_rows
from .search import PATIENCE, search_centers

Setting = TypeVar("Setting")
Outcome = TypeVar("Outcome")

#: A loss or a disturbance matters from this share.
MATERIAL = 0.1
#: A cluster is sizeable with this many rows. Fewer have no reliable spread.
FEWEST_ROWS = 20


class Log(list[str]):
    """What a fit tried, in order, and why it was turned down."""

    def first_kept(
        self,
        settings: Iterable[Setting],
        name: Callable[[Setting], str],
        attempt: Callable[[Setting], tuple[Outcome, str | None]],
    ) -> Outcome | None:
        """The outcome of the first setting whose attempt finds no fault."""
        for setting in settings:
            outcome, fault = attempt(setting)
            self.append(f"{name(setting)}: {fault or 'kept'}")
            if not fault:
                return outcome
        return None


def weighted_quantile(values: Array, weights: Array, share: float) -> Any:
    """Along the first axis."""
    below = weights[order := values.argsort(axis=0)].cumsum(axis=0)
    places = (below < share * below[-1]).sum(axis=0)
    each = (np.arange(values.shape[1]),) if values.ndim > 1 else ()
    return values[(order[(places, *each)], *each)]


def row_counts(weights: Array) -> Array:
    """A weight of 2 is two rows, and one below 1 is still a row."""
    return np.maximum(weights, weights > 0)


def resolutions_of(rows: Rows) -> Array:
    """The step that each column's values come in: the median gap between its distinct ones."""
    values = np.sort(rows.values(rows.spread(few_rows(0))), axis=0)
    gaps = np.nan_to_num(np.diff(values, axis=0, append=values[-1:]))
    middles = len(gaps) - 1 - ((gaps > 0).sum(axis=0) - 1).clip(min=0) // 2
    return np.sort(gaps, axis=0)[middles, np.arange(gaps.shape[1])]


def fence(distances: Array, labels: Array, weights: Array) -> float:
    """Tukey's far fence on rows' distances to their centres, as if all clusters were the widest."""
    _, ties = np.unique(distances, return_inverse=True)
    is_heap = np.bincount(ties, row_counts(weights)) >= FEWEST_ROWS
    is_heap &= np.bincount(ties, weights) > weights.sum() / 4  # it would set a quartile by itself
    if (spread := weights * ~is_heap[ties]).any():
        weights = spread
    sizes = np.bincount(labels, weights)
    # One huge cluster does not make all the others small.
    total = min(sizes.sum(), 2 * (sizes.sum() - sizes.max())) or sizes.sum()
    is_sizeable = (np.bincount(labels, row_counts(weights)) >= FEWEST_ROWS) & (
        sizes * FEWEST_ROWS >= total
    )
    medians = np.full(len(sizes), weighted_quantile(distances, weights, 1 / 2))
    for j in np.flatnonzero(is_sizeable):
        medians[j] = weighted_quantile(distances[labels == j], weights[labels == j], 1 / 2)
    gains = np.divide(widest := medians.max(), medians, np.ones_like(medians), where=medians > 0)
    lower, upper = (weighted_quantile(distances * gains[labels], weights, q / 4) for q in (1, 3))
    upper = min(upper, 3 * widest)  # or the quartile is itself an outlier
    return float(upper + max(3 * (upper - lower), upper / 4))


class Candidate:
    """K-means' centres, and the fence of the `rows` that they were fitted to."""

    def __init__(self, rows: Rows, metric: Metric, centers: Array) -> None:
        self.rows, self.metric, self.centers = rows, metric, centers
        self.labels, self.distances = self.measure(rows)

    def measure(self, rows: Rows) -> tuple[Array, Array]:
        labels, costs = nearest_with_distances(rows, self.metric, self.centers)
        return labels, np.sqrt(costs / np.maximum(rows.shares, 1e-300))

    @cached_property
    def fence(self) -> float:
        some = self.rows.spread(few_rows(len(self.centers)))
        return fence(self.distances[some], self.labels[some], self.rows.each_weight[some]) or np.inf

    def strays(self) -> Array:
        """The rows beyond the fence of all the larger clusters, if they are most of a small one."""
        sizes = np.bincount(self.labels, self.rows.each_weight, len(self.centers))
        if (is_large := sizes >= sizes.mean() / 2).all():
            return np.zeros(len(self.rows), bool)
        larger = Candidate(self.rows, self.metric, self.centers[is_large])
        is_far = larger.distances > larger.fence
        if not (np.bincount(self.labels, self.rows.weighted(is_far), len(sizes)) > sizes / 2).any():
            return np.zeros(len(self.rows), bool)
        # Scattered rows go first, so that a rare group among them gets its turn.
        far = self.rows.subset(np.flatnonzero(is_far))
        reach = 2 * weighted_quantile(larger.distances, self.rows.each_weight, 1 / 2)
        is_near = _costs(far, self.metric, far.take(far.spread(FEWEST_ROWS))) <= reach**2
        is_grouped = is_near[:, row_counts(far.each_weight) @ is_near >= FEWEST_ROWS].any(axis=1)
        is_far[is_far] = ~is_grouped | is_grouped.all()
        return is_far

    def log_likelihood(self, rows: Rows) -> float:
        """The rows' mean, under round Gaussians with their own sizes and, if sizeable, variances.

        A row beyond the fence counts as if it lay on it, so outliers cannot decide.
        """
        (k, d), weights = self.centers.shape, rows.each_weight
        table = _costs(rows, self.metric, self.centers)
        labels, costs = table.argmin(axis=1), table.min(axis=1)
        inside = weights * (costs <= (cap := self.fence**2))
        sizes, sums, counts = (
            np.bincount(labels, w, k) for w in (inside, inside * costs, row_counts(inside))
        )
        pooled = max(sums.sum() / sizes.sum(), 1e-290)
        own = np.where(counts >= FEWEST_ROWS, sums / sizes.clip(min=1e-300), pooled)
        widths = 2 / d * own.clip(min=pooled / FEWEST_ROWS)  # or identical rows would outweigh all
        with np.errstate(divide="ignore", over="ignore"):
            peaks = -d / 2 * np.log(np.pi * widths)
            table /= -widths
            table += np.log(sizes / weights.sum()) + peaks
            table -= (tops := table.max(axis=1).clip(min=-1e300))[:, None]
            densities = tops + np.log(np.exp(table.clip(min=-50, out=table), out=table).sum(axis=1))
        at_fence = peaks.min() - cap / widths.max() - np.log(k)
        return float(np.average(np.maximum(densities, at_fence), weights=weights))


def _costs(rows: Rows, metric: Metric, centers: Array) -> Array:
    table = np.empty((len(rows), len(centers)))
    fill_distances(rows, plain_rows(centers), metric, table, root=False)
    return table


class Groups(NamedTuple):
    """The likeliest K-means partition of a sample."""

    centers: Array
    #: The sample without its far rows, and whether those would disturb the others' centres.
    inliers: Rows
    has_outliers: bool


def choose_groups(first: Candidate, is_fill: Array, rng: np.random.Generator, log: Log) -> Groups:
    """K-means rewards far rows with clusters of their own, so it is tried without them too."""
    rows, metric, k = first.rows, first.metric, len(first.centers)
    best, last, judged = first, first, _without(rows, is_fill, k)
    # The farthest rows can hide nearer ones, which take their centres once they are gone.
    is_out, name = (is_fill, "fill values") if judged is not rows else (first.strays(), "far rows")
    for _ in range(PATIENCE):  # with many clusters, some small one always lies in the tails
        rest = _without(last.rows, is_out, k)
        if rest is last.rows or 2 * rest.total_weight <= judged.total_weight:
            break
        last = Candidate(rest, metric, search_centers(rest, metric, k, rng))
        gain, n = (
            last.log_likelihood(judged) - best.log_likelihood(judged),
            row_counts(judged.each_weight).sum(),
        )
        # One cluster's parameters can gain this much by chance, as in the BIC.
        is_likelier = gain > (rows.n_columns + 2) * np.log(n) / (2 * n)
        verdict = "likelier" if is_likelier else "not clearly likelier"
        share = f"{1 - rest.total_weight / rows.total_weight:.1%} of all"
        log.append(f"K-means without {name}, {share}: {verdict}, at {gain:+.3g} a row")
        best, is_out, name = last if is_likelier else best, last.strays(), "far rows"
    distances = best.distances if best is first else best.measure(rows)[1]
    # Fill values that keep clusters to themselves disturb no others.
    is_far = (distances > 2 * best.fence) | (is_fill & (best is not first))
    near, far = np.bincount(is_far, rows.weighted(distances**2), 2)
    inliers = _without(rows, is_far, k)
    return Groups(best.centers, inliers, inliers is not rows and bool(far > MATERIAL * near))


def _without(rows: Rows, is_out: Array, k: int) -> Rows:
    """The same rows if that would leave too few."""
    if not is_out.any():
        return rows
    rest = replace(rows.subset(np.flatnonzero(~is_out)), is_sample=True)
    return rest if inputs.count_distinct(rest, k) == k else rows
