"""K-medoids."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs
from ...engine.stage import Array
from ...exceptions import ConvergenceWarning, warn
from ...fields import declare
from ...passes.gaps import paired
from ...passes.nearest import label_nearest, nearest_labels
from ...passes.pairwise import fill_distances
from ...passes.repeats import with_repeats_merged
from ...passes.rows import Metric, Rows
from ...passes.tile import LABEL
from ...progress import advance, shows_progress
from ...results import IterativeResult
from ..cmeans.advice import warn_of_lost_clusters
from ..cmeans.trials import OTHER_STARTS
from ..fitted import fitted_fields
from ..numbering import settle_numbering
from ..problem import STARTS, distinct_rows
from ..starts.judge import FEWEST_ROWS, MATERIAL, weighted_quantile
from ..starts.sampling import without_blanks
from ..starts.search import search_rows
from ..starts.seeding import draw_rows, kmeans_plusplus
from .passes import BATCH, MatrixSwaps, Swaps, VectorSwaps

_ROUNDING = 1e-13  # a gain below this share of the objective is noise


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KMedoidsResult(IterativeResult, kind="kmedoids"):
    """What `kmedoids` returns. Its `centers` are ``X[center_indices]``.

    Attributes
    ----------
    center_indices : ndarray of shape (k,)
        The medoids' rows.
    """

    centers: np.ndarray = declare(float, "k", "d", at_least=-1e150, at_most=1e150, gaps=True)
    center_indices: np.ndarray = declare(int, "k", index_of="n")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metric == "precomputed" and self.center_indices.max() >= self.centers.shape[1]:
            raise ValueError("center_indices is out of range")

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest medoid.

        After a precomputed fit, `X` holds the new rows' distances to all the training rows.

        >>> fc.kmedoids([0, 1, 2, 7, 8, 9], 2).predict([3, 6]).tolist()
        [0, 1]
        """
        table = self._read(X)
        if self.metric == "precomputed":
            distances = inputs.read_matrix(table, "X", (None, None)).data
            return distances[:, self.center_indices].argmin(axis=1).astype(LABEL)
        labels = np.empty(table.n_rows, LABEL)
        for block, rows, medoids in self._beside_medoids(table):
            label_nearest(rows, self._metric, medoids.take(slice(None)), labels[block])
            rows.mark_empty(labels[block])
        return labels

    def _fill_distances(self, table: inputs.Table, out: Array) -> None:
        if self.metric == "precomputed":
            out[:] = inputs.read_matrix(table, "X", (None, None)).data[:, self.center_indices]
            return
        for block, rows, medoids in self._beside_medoids(table):
            fill_distances(
                rows, medoids, self._metric, out[block], root=inputs.takes_root(self.metric)
            )
            rows.mark_empty(out[block])

    def _beside_medoids(self, table: inputs.Table) -> Iterator[tuple[slice, Rows, Rows]]:
        """A medoid that shares no column with a row is the farthest."""
        points = inputs.read_table(self.scaled_centers, nan_policy="omit")
        medoids = inputs.read_rows(points, self._metric)
        for block, rows in inputs.row_blocks(table, self._metric, dense=medoids.has_gaps):
            if rows.has_gaps or medoids.has_gaps:
                far = 1e37 if rows.fits_float32 else 1e300
                rows, medoids = paired(rows, far), paired(medoids, far)
            yield block, rows, medoids


class _Run(NamedTuple):
    medoids: Array
    history: list[float]
    converged: bool


@shows_progress
def kmedoids(
    X: ArrayLike,
    n_clusters: int,
    *,
    max_iter: int = 100,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> KMedoidsResult:
    """Choose the rows that have the least summed distance to the others, in any metric.

    The objective is the weighted sum of unsquared distances to the nearest medoids. No swap of one
    medoid for another row improves it. Time grows as n², memory as n.

    max_iter : int
        The most sweeps through the candidate rows.
    init : {"auto", "k-means++", "random"} or array_like of shape (k,)
        An array holds row indices. "auto" takes the rows nearest to K-means' automatic start, or
        for precomputed or Gower's distances is "k-means++".
        With gaps, it chooses among the most complete tenth of the rows, or 20 of them;
        under Gower's distance, any that have over half of their values.
    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds the n × n distances.
    >>> fc.kmedoids([0, 1, 2, 7, 8, 9], 2).center_indices.tolist()
    [1, 4]
    """
    return KMedoidsResult(**fit_medoids(locals(), VectorSwaps, MatrixSwaps)[1])


def fit_medoids(
    arguments: dict[str, Any],
    on_rows: Callable[..., Swaps],
    on_matrix: Callable[..., Swaps],
    other_work: float = 0,
) -> tuple[Any, dict[str, Any]]:
    """From a fit's `locals()`, its table and the fields of its result.

    The automatic start also tries others, as far as their n² k fit into `other_work`.
    """
    counts, names = ("n_clusters", "max_iter", "n_init"), ("X", "metric", "p", "sample_weight")
    k, max_iter, n_init = (inputs.check_count(name, arguments[name]) for name in counts)
    init, seed = arguments["init"], inputs.check_random_state(arguments["random_state"])
    X, metric, p, weights = map(arguments.get, names)
    options = {name: arguments[name] for name in ("nan_policy", "scale", "categorical")}
    given = inputs.read_dissimilarity(X, metric, p, weights, dense=True, **options)
    table, rows, measure, root, _ = given
    if measure and (n := inputs.rows_if_condensed(X, rows.data)) >= 10:
        warn(
            f"X was read as one column, but could be the condensed distances between {n} rows. If "
            f"it is, pass squareform(X) and metric='precomputed'; if not, X.reshape(-1, 1)",
            UserWarning,
        )
    inputs.check_distinct(rows, k)
    if measure:
        inputs.likely_fills(table, rows)
    measure = measure and measure._replace(is_partial=measure.cosine and rows.has_gaps)
    all_rows, firsts = rows, None
    if measure and inputs.is_auto(init) and (merged := with_repeats_merged(rows)):
        rows, firsts = merged
    pool = _most_complete(rows, k, measure) if inputs.is_auto(init) else without_blanks(rows)
    if named := isinstance(init, str):
        start, rng = inputs.check_choice("init", init, STARTS), np.random.default_rng(seed)
        starts = [_starting_rows(pool, measure, k, start, rng) for _ in range(n_init)]
        if start == "auto":
            n_others = min(OTHER_STARTS, int(other_work / (len(rows) ** 2 * k)))
            starts += [_starting_rows(pool, measure, k, "k-means++", rng) for _ in range(n_others)]
    else:
        starts = [inputs.read_row_indices(init, "init", rows, k)]

    if measure:
        rows, all_rows = rows.for_pairs(measure), all_rows.for_pairs(measure)
    swaps = on_matrix(rows, k) if measure is None else on_rows(rows, k, measure, root)
    run = min(
        (_swap(swaps, pool.weights, start, max_iter) for start in starts),
        key=lambda run: run.history[-1],
    )

    def relabel(order: Array) -> Array:
        swaps.adopt(run.medoids[order])
        return swaps.labels

    order = np.arange(k)
    labels = relabel(order)
    if named:
        order = settle_numbering(rows, labels, k, relabel)
    medoids = run.medoids[order]
    if measure and firsts is not None:
        medoids, labels = firsts[medoids], nearest_labels(all_rows, measure, rows.take(medoids))
    if all_rows.has_gaps:  # medoids that differ only in their gaps are at distance 0
        n_used = int(np.isfinite(all_rows.first_rows(labels, k)).sum())
        warn_of_lost_clusters("K-medoids", n_used, k, "Ask for fewer clusters")
    if not run.converged:
        message = f"K-medoids was still swapping at max_iter={max_iter}. Raise max_iter"
        warn(message, ConvergenceWarning)
    found = {
        "center_indices": medoids,
        "labels": labels,
        "objective_history": np.array(run.history),
        "converged": run.converged,
        "metric": metric,
        "nan_policy": table.nan_policy,
        "p": p and float(p),
    }
    chosen = table.unscaled().take(medoids)  # so that they are the user's rows to the last digit
    centers = chosen.convert(0, k) if measure else all_rows.data[medoids]
    return table, fitted_fields(table, given.rows, measure, found) | {"centers": centers}


def _most_complete(rows: Rows, k: int, metric: Metric | None) -> Rows:
    """The others get weight 0. A row with few values seems near to all, and would be chosen."""
    rows = without_blanks(rows)
    if not rows.has_gaps:
        return rows
    share = min(1, max(MATERIAL, FEWEST_ROWS / max(rows.n_counted, rows.total_weight)))
    is_full = rows.shares >= -weighted_quantile(-rows.shares, rows.each_weight, share)
    if metric and metric.is_capped:  # as near to R's pam as keeps out rows that are mostly gaps
        is_full |= 2 * rows.shares > 1
    pool = rows.subset(slice(None), rows.each_weight * is_full)
    return pool if inputs.count_distinct(pool, k) == k else rows


def _swap(swaps: Swaps, weights: Array, medoids: Array, max_iter: int) -> _Run:
    """Make each batch's best swaps at once, until a whole round of batches has none.

    A row whose entry in `weights` is 0 cannot become a medoid.
    """
    objective = swaps.adopt(medoids)
    order = swaps.candidate_order(weights)
    batches = [order[first : first + BATCH] for first in range(0, len(order), BATCH)]
    history: list[float] = []
    quiet_batches = 0
    while len(history) < max_iter and quiet_batches < len(batches):
        for batch in batches:
            while objective > 0:
                changes = swaps.changes(batch)
                if len(weights):
                    changes[:, weights[batch] == 0] = 0
                j, c = divmod(int(changes.argmin()), len(batch))
                if changes[j, c] >= -_ROUNDING * objective:
                    break
                swapped = medoids.copy()
                swapped[j] = batch[c]
                if (lower := swaps.adopt(swapped)) >= objective:  # rounding promised the gain
                    swaps.adopt(medoids)
                    break
                medoids, objective, quiet_batches = swapped, lower, 0
            advance("candidates", 1, len(batches))
            quiet_batches += 1
            if quiet_batches == len(batches):
                break
        history.append(objective)
    return _Run(medoids, history, quiet_batches == len(batches))


def _starting_rows(
    rows: Rows, metric: Metric | None, k: int, init: str, rng: np.random.Generator
) -> Array:
    if init == "random":
        return distinct_rows(rows, k, rng)
    if metric is None:
        return _seed_from_matrix(rows, k, rng)
    return (search_rows if init == "auto" and not metric.is_capped else kmeans_plusplus)(
        rows, metric, k, rng
    )


def _seed_from_matrix(rows: Rows, k: int, rng: np.random.Generator) -> Array:
    """Greedy k-means++ on the distances as they are."""
    weights = rows.each_weight
    unused, closest = weights > 0, np.full(len(rows), np.inf)
    seeds: list[int] = []
    for _ in range(k):
        costs = weights * closest * unused if seeds else weights
        trials = draw_rows(costs if costs.any() else unused, 8, rng)
        # Rows are quicker to read than columns, and near enough if the matrix is not symmetric.
        after = np.minimum(rows.data[trials], closest)
        best = (after * weights).sum(axis=1).argmin()
        closest, unused[trials[best]] = after[best], False
        seeds.append(trials[best])
    return np.array(seeds, np.int64)
