"""Whether rows have separate groups at all, by a gap statistic (Tibshirani and others 2001)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import inputs
from ..algorithms.lloyd.loop import iterate
from ..algorithms.lloyd.passes import Lloyd
from ..algorithms.starts.sampling import few_rows
from ..algorithms.starts.search import ROUGH, principal_components, search_centers
from ..algorithms.starts.seeding import kmeans_plusplus
from ..engine.stage import Array
from ..exceptions import NoGroupsWarning, held_warnings, warn
from ..passes.rows import Metric, Rows, plain_rows
from ..progress import one_stage
from ..reporting import sample_by_cluster

NO_GROUPS = (
    "The data shows no separate groups: rows spread evenly, with the same variances and "
    "correlations, fall into clusters as well. So any groups overlap, or the clusters only "
    "divide one cloud"
)
_REFERENCES, _MOST_COMPONENTS, _DEVIATIONS = 10, 16, 3
#: What the data's thorough search can gain over the references' quick ones, in ln W.
_SEARCH_GAIN = 0.02
#: Beside the fit's own number of clusters, which may be too few to show the groups.
_COUNTS = (2, 3, 5)


@one_stage("comparing with even data")
def check_for_groups(X: Any, result: Any, sample_weight: Any) -> bool | None:
    """Warn if there are none. None for a fit that K-means' sums of squares cannot judge."""
    if not hasattr(result, "_metric") or hasattr(result, "covariances"):
        return None
    if result._distance[0] in ("precomputed", "gower"):
        return None
    with held_warnings():
        table = replace(result._prepare(X), nan_policy="omit")
        rows = inputs.read_rows(table, result._metric, sample_weight)
    rng, k = np.random.default_rng(0), max(2, result.n_clusters)
    counted = rows.counted()
    labels = np.zeros(len(rows), int) if result.labels is None else result.labels
    some, stands_for = sample_by_cluster(labels[counted], few_rows(k))
    sample = rows.subset(counted[some], rows.each_weight[counted[some]] * stands_for)
    counts = [
        count
        for count in dict.fromkeys([k, *_COUNTS])
        if inputs.count_distinct(sample, count + 1) > count
    ]
    if len(sample) < _REFERENCES or not counts:
        return None
    for points in _views(sample, max(k, _MOST_COMPONENTS), rng):
        if any(_beats_even_rows(points, count, rng) for count in counts):
            return True
    warn(NO_GROUPS, NoGroupsWarning)
    return False


def _views(rows: Rows, most: int, rng: np.random.Generator) -> Iterator[Rows]:
    """Principal components, and then those of standardised columns, as one can hide the others."""
    count = min(rows.n_columns, most, len(rows) - 2)
    yield replace(plain_rows(principal_components(rows, count, rng)), weights=rows.weights)
    if (
        not rows.is_sparse
        and np.ptp(deviations := (values := rows.take(slice(None))).std(axis=0))
        > deviations.max() / 2
    ):
        scaled = replace(
            plain_rows(values / np.where(deviations, deviations, 1)), weights=rows.weights
        )
        yield replace(plain_rows(principal_components(scaled, count, rng)), weights=rows.weights)


def _beats_even_rows(rows: Rows, k: int, rng: np.random.Generator) -> bool:
    """Of all clouds with one peak, an even one gains the most from being cut."""
    shares = rows.each_weight / rows.total_weight

    def axes_of(points: Array) -> tuple[Array, Array]:
        return np.linalg.eigh((points.T * shares) @ points)

    def log_cost(points: Array, centers: Array | None = None) -> float:
        some = replace(plain_rows(points), weights=rows.weights)
        start = some.take(kmeans_plusplus(some, Metric(), k, rng)) if centers is None else centers
        run = iterate(
            Lloyd(some, Metric(), start), some, Metric(), start, ROUGH[0] * start.size, ROUGH[1]
        )
        return float(np.log(max(run.history[-1], 1e-300)))

    deviations, costs = np.sqrt(axes_of(rows.data)[0].clip(min=0)), []
    for _ in range(_REFERENCES):
        even = rng.random(rows.data.shape)
        variances, axes = axes_of(even := even - shares @ even)
        even = even @ (axes / np.sqrt(variances.clip(min=1e-12))) @ axes.T * deviations
        costs.append(min(log_cost(even), log_cost(even)))
    own = log_cost(rows.data, search_centers(rows, Metric(), k, rng))
    return bool(own < np.mean(costs) - _DEVIATIONS * np.std(costs, ddof=1) - _SEARCH_GAIN)
