"""Validity indices, for comparing fits.

An index that is undefined for its input raises `UndefinedIndexError`, a `ValueError`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import inputs
from .matching import aligned
from .passes.rows import column_ranges
from .progress import shows_progress
from .results import Result
from .validity import indices
from .validity.scoring import counted_part, score_fit

__all__ = [
    "calinski_harabasz",
    "davies_bouldin",
    "fukuyama_sugeno",
    "fuzzy_silhouette",
    "modified_partition_coefficient",
    "partition_coefficient",
    "partition_entropy",
    "scores",
    "silhouette",
    "silhouette_samples",
    "xie_beni",
]


def partition_coefficient(U: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Σu² / n, from 1/k for equal shares to 1 for a crisp partition. Higher is better.

    >>> fc.metrics.partition_coefficient([[1, 0], [0.5, 0.5]])
    0.75
    """
    return indices.coefficient(*_read_weighted(U, sample_weight))


def modified_partition_coefficient(
    U: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """1 - k (1 - PC) / (k - 1): the partition coefficient from 0 to 1. Higher is better.

    >>> fc.metrics.modified_partition_coefficient([[1, 0], [0.5, 0.5]])
    0.5
    """
    memberships, weights = _read_weighted(U, sample_weight)
    return indices.modified(indices.coefficient(memberships, weights), memberships.shape[1])


def partition_entropy(U: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """-Σ u ln u / n, from 0 for a crisp partition to ln k. Lower is better.

    >>> round(fc.metrics.partition_entropy([[1, 0], [0.5, 0.5]]), 3)
    0.347
    """
    return indices.entropy(*_read_weighted(U, sample_weight))


def xie_beni(
    X: ArrayLike,
    centers: ArrayLike,
    U: ArrayLike,
    m: float = 2.0,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Σ u^m D / (n · the least D between centres), for squared distances D. Lower is better.

    >>> round(fc.metrics.xie_beni([0, 2, 11], [[1], [11]], [[1, 0], [1, 0], [0, 1]]), 4)
    0.0067
    """
    return _read_fuzzy_fit(X, centers, U, m, nan_policy, sample_weight).xie_beni()


def fukuyama_sugeno(
    X: ArrayLike,
    centers: ArrayLike,
    U: ArrayLike,
    m: float = 2.0,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """Σ u^m (D - the centre's D from the mean row), for squared distances D. Lower is better.

    >>> round(fc.metrics.fukuyama_sugeno([0, 2, 10], [[1], [10]], [[1, 0], [1, 0], [0, 1]]), 2)
    -52.0
    """
    return _read_fuzzy_fit(X, centers, U, m, nan_policy, sample_weight).fukuyama_sugeno()


@shows_progress
def silhouette(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    progress: bool | None = None,
) -> float:
    """The rows' mean silhouette, from -1 to 1. Higher is better. Time grows as n², memory as n.

    A row that is alone in its cluster scores 0.

    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds the n × n distances.
    >>> round(fc.metrics.silhouette([0, 1, 8, 9], [0, 0, 1, 1]), 2)
    0.87
    """
    given, numbers = _read_labelled(_read_dissimilarity(locals()), labels)
    return indices.mean(indices.silhouettes(given, numbers), given.rows.weights)


@shows_progress
def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    progress: bool | None = None,
) -> np.ndarray:
    """Each row's silhouette, of shape (n,). One below 0 lies nearer to another cluster.

    Rows of noise have NaN.

    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds the n × n distances.
    >>> fc.metrics.silhouette_samples([0, 1, 8, 9], [0, 0, 1, 1]).round(2).tolist()
    [0.88, 0.87, 0.87, 0.88]
    """
    given = _read_dissimilarity(locals())
    numbers = given.rows.mark_empty(inputs.read_labels(labels, given.n, given.table.index))
    values = np.full(given.n, np.nan, given.rows.dtype)
    values[numbers >= 0] = indices.silhouettes(*_read_labelled(given, numbers))
    return values


@shows_progress
def fuzzy_silhouette(
    X: ArrayLike,
    U: ArrayLike,
    *,
    alpha: float = 1.0,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    progress: bool | None = None,
) -> float:
    """The mean silhouette, weighted by (largest u - second largest u)^alpha. Higher is better.

    alpha : float
        At least 0. A larger one gives less weight to rows between clusters.
    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds the n × n distances.
    >>> round(fc.metrics.fuzzy_silhouette([0, 1, 8, 9], [[1, 0], [1, 0], [0, 1], [0, 1]]), 2)
    0.87
    """
    alpha = inputs.check_number("alpha", alpha, at_least=0)
    given = _read_dissimilarity(locals())
    given, memberships = counted_part(given, _read_memberships(U, given.n, index=given.table.index))
    labels = inputs.read_labels(memberships.argmax(axis=1), given.n)
    return indices.weighted_silhouette(
        indices.silhouettes(given, labels), memberships, given.rows.weights, alpha
    )


def davies_bouldin(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The clusters' mean worst ratio of scatter to separation. Lower is better.

    >>> round(fc.metrics.davies_bouldin([0, 1, 8, 9], [0, 0, 1, 1]), 3)
    0.125
    """
    return _read_crisp_fit(X, labels, nan_policy, sample_weight).davies_bouldin()


def calinski_harabasz(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The variance between clusters over that within them. Higher is better.

    >>> round(fc.metrics.calinski_harabasz([0, 1, 8, 9], [0, 0, 1, 1]), 1)
    128.0
    """
    return _read_crisp_fit(X, labels, nan_policy, sample_weight).calinski_harabasz()


@shows_progress
def scores(
    X: ArrayLike,
    result: Result,
    *,
    silhouette_rows: int | None = None,
    sample_weight: ArrayLike | None = None,
    progress: bool | None = None,
) -> dict[str, float]:
    """A dict of "n_clusters" and every index that applies to a fit, with NaN where undefined.

    ``pandas.DataFrame([scores(X, fit) for fit in fits])`` compares radii, values of m or methods.

    X : array_like of shape (n, d)
        The table that was fitted. It is scored in the units that were clustered.
    result : Result
        Any fit. The silhouettes use its metric; the other indices are Euclidean, on unit rows if
        the fit was by cosine, and none go with Gower's. Subtractive memberships have m = 2.
    silhouette_rows : int, optional
        Estimate the silhouettes from this many rows, drawn the same way each time.
    sample_weight : array_like of shape (n,), optional
        The weights of the fit, which a result does not keep.
    >>> round(fc.metrics.scores([0, 1, 8, 9], fc.kmeans([0, 1, 8, 9], 2))["silhouette"], 2)
    0.87
    """
    if not isinstance(result, Result):
        raise TypeError(f"result must be what a fit returned; got {type(result).__name__}")
    if silhouette_rows is not None:
        inputs.check_count("silhouette_rows", silhouette_rows, 3)
    return score_fit(X, aligned(result, X), silhouette_rows, sample_weight)[0]


def _read_dissimilarity(arguments: dict[str, Any]) -> inputs.Dissimilarity:
    """From a function's `locals()`."""
    names = "X", "metric", "p", "sample_weight", "nan_policy", "scale", "categorical"
    return inputs.read_dissimilarity(**{name: arguments.get(name) for name in names})  # type: ignore[arg-type]


def _read_memberships(
    U: Any, n: int | None = None, k: int | None = None, index: Any = None
) -> np.ndarray:
    return inputs.read_memberships(U, "U", (n, k), index).data


def _read_weighted(U: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
    given = inputs.read_memberships(U, "U", (None, None))
    if sample_weight is None:
        return given.data, given.weights
    weights = inputs.read_weights(sample_weight, len(given), inputs.row_index(U))
    return given.data, given.weighted(weights)


def _read_labelled(given: inputs.Dissimilarity, labels: Any) -> tuple[Any, np.ndarray]:
    """A cluster whose rows all weigh 0 loses its number."""
    numbers = inputs.read_labels(labels, given.n, given.table.index)
    counted, numbers = counted_part(given, numbers, labels=numbers)
    return counted, numbers if counted is given else inputs.read_labels(numbers, counted.n)


def _read_crisp_fit(X: Any, labels: Any, nan_policy: Any, sample_weight: Any) -> indices.CrispFit:
    given = inputs.read_dissimilarity(
        X, "euclidean", None, sample_weight, suspicious=False, nan_policy=nan_policy
    )
    given, numbers = _read_labelled(given, labels)
    return indices.CrispFit(given.rows, numbers)


def _read_fuzzy_fit(
    X: Any, centers: Any, U: Any, m: Any, nan_policy: Any, sample_weight: Any
) -> indices.FuzzyFit:
    m, table = inputs.check_number("m", m, at_least=1), inputs.read_table(X, nan_policy=nan_policy)
    rows = inputs.read_rows(table, sample_weight=sample_weight)
    points = inputs.read_points(centers, "centers", table)
    if not rows.is_sparse:
        inputs.warn_if_far(inputs.read_table(points, "centers"), column_ranges(rows), "those of X")
    return indices.FuzzyFit(
        rows, points, _read_memberships(U, len(rows), len(points), table.index), m
    )
