"""Agglomerative clustering by the recurrence of Lance and Williams (1967), in O(n³) time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .common import Floats, Indices, as_rows
from .distance import distances

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
EUCLIDEAN_METHODS = ("ward", "centroid", "median")


@dataclass(frozen=True, eq=False)
class HierarchicalResult:
    labels: Indices
    n_clusters: int
    linkage: Floats


def merged_distances(
    method: str, a: Floats, b: Floats, ab: float, n_a: float, n_b: float, n: Floats
) -> Floats:
    """The distances from the union of clusters A and B to the other clusters.

    `a` and `b` are the distances from A and from B to those others, and `n` their sizes.
    `ab` is the distance between A and B, which hold `n_a` and `n_b` rows.
    """
    match method:
        case "single":  # the closest pair of rows
            return np.minimum(a, b)
        case "complete":  # the farthest pair of rows
            return np.maximum(a, b)
        case "average":  # the mean over all pairs of rows
            return (n_a * a + n_b * b) / (n_a + n_b)
        case "weighted":  # A and B count equally, whatever their sizes
            return (a + b) / 2
        case "ward":  # twice the rise in the sum of squares
            square = ((n_a + n) * a**2 + (n_b + n) * b**2 - n * ab**2) / (n_a + n_b + n)
        case "centroid":  # between the clusters' means
            n_ab = n_a + n_b
            square = (n_a * a**2 + n_b * b**2) / n_ab - n_a * n_b * ab**2 / n_ab**2
        case "median":  # the same, with the union placed halfway between A and B
            square = (a**2 + b**2) / 2 - ab**2 / 4
    return np.sqrt(square)


def square_matrix(precomputed: ArrayLike) -> Floats:
    """A new square matrix from a square one, or from its upper triangle listed row by row."""
    given = as_rows(precomputed)
    if np.ndim(precomputed) == 2:
        return given
    n = round((1 + np.sqrt(1 + 8 * len(given))) / 2)
    if n * (n - 1) // 2 != len(given):
        raise ValueError(f"condensed distances number n(n − 1)/2, got {len(given)}")
    upper = np.zeros((n, n))
    upper[np.triu_indices(n, 1)] = given[:, 0]
    return upper + upper.T


def linkage(
    X: ArrayLike,
    method: str = "ward",
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> Floats:
    """Start with each row alone, and merge the two closest clusters until one is left.

    The result is SciPy's (n − 1, 4) matrix. Rows of X are clusters 0 to n − 1, and merge t makes
    cluster n + t. Its line holds the two merged clusters, their distance and the new size.
    """
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    euclidean = metric in ("euclidean", "precomputed") or (metric == "minkowski" and p == 2)
    if method in EUCLIDEAN_METHODS and not euclidean:
        raise ValueError(f"method {method!r} needs Euclidean distances, got metric {metric!r}")

    between = (
        square_matrix(X)
        if metric == "precomputed"
        else distances(X, metric=metric, p=p, nan_policy=nan_policy)
    )
    n = len(between)
    np.fill_diagonal(between, np.inf)
    ids, sizes = np.arange(n), np.ones(n)

    merges = np.empty((n - 1, 4))
    for t in range(n - 1):
        a, b = np.unravel_index(between.argmin(), between.shape)
        ab = between[a, b]
        merges[t] = min(ids[a], ids[b]), max(ids[a], ids[b]), ab, sizes[a] + sizes[b]

        # The union takes over A's row and column, and B's go out of use.
        rest = sizes > 0
        rest[[a, b]] = False
        between[a, rest] = between[rest, a] = merged_distances(
            method, between[a, rest], between[b, rest], ab, sizes[a], sizes[b], sizes[rest]
        )
        between[b, :] = between[:, b] = np.inf
        ids[a], sizes[a], sizes[b] = n + t, sizes[a] + sizes[b], 0
    return merges


def hierarchical(
    X: ArrayLike,
    n_clusters: int | None = None,
    *,
    distance_threshold: float | None = None,
    method: str = "ward",
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> HierarchicalResult:
    """Merge until `n_clusters` remain, or until the next merge would reach the threshold.

    Clusters are numbered in the order of their first rows.
    """
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError("give exactly one of n_clusters and distance_threshold")
    merges = linkage(X, method, metric=metric, p=p, nan_policy=nan_policy)
    n = len(merges) + 1
    if n_clusters is not None and not 1 <= n_clusters <= n:
        raise ValueError(f"n_clusters must be between 1 and {n}, got {n_clusters}")

    cluster = np.arange(n)
    for t, (a, b, height, _) in enumerate(merges):
        if n - t == n_clusters or (distance_threshold is not None and height >= distance_threshold):
            break
        cluster[(cluster == a) | (cluster == b)] = n + t

    numbers: dict[int, int] = {}
    labels = [numbers.setdefault(c, len(numbers)) for c in cluster.tolist()]
    return HierarchicalResult(np.array(labels, dtype=np.intp), len(numbers), merges)
