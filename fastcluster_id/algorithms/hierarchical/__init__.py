"""Agglomerative hierarchical clustering."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs
from ...engine.stage import Array
from ...fields import declare
from ...passes.pairwise import fill_condensed
from ...passes.rows import NO_WEIGHTS, first_rows
from ...passes.tile import LABEL
from ...passes.tree import build_tree
from ...progress import shows_progress
from ...results import Result
from ..fitted import fitted_fields
from .agglomeration import MATRIX_PADDING, merge_matrix, merge_points
from .kernels.agglomeration import METHODS
from .single_linkage import single_linkage

_EUCLIDEAN_METHODS = ("ward", "centroid", "median")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HierarchicalResult(Result, kind="hierarchical"):
    """What `hierarchical` returns.

    Attributes
    ----------
    linkage : ndarray of shape (n - 1, 4)
        The whole tree, as `linkage` gives it. Rows without any value are not in it, nor counted.
    method, metric, p, nan_policy
        As they were given to the fit.
    """

    linkage: np.ndarray = declare(float, "merges", 4, at_least=0)
    method: str = declare(str, shown="{} linkage")
    metric: str = declare(str)
    p: float | None = declare(float, optional=True, unchecked=True)
    nan_policy: str = declare(str, default="raise")

    _takes_any_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs.check_choice("method", self.method, METHODS)
        inputs.check_metric(self.metric, self.p, also=inputs.BETWEEN_ROWS)
        n, children = len(self.linkage) + 1, self.linkage[:, :2]
        if self.labels is None or np.count_nonzero(self.labels >= 0) != n or self.labels.max() >= n:
            raise ValueError(f"labels must number the clusters of the {n} rows in linkage")
        # Each cluster is merged once, and only after it was made.
        is_ordered = (children < np.arange(n, 2 * n - 1)[:, None]).all()
        if not is_ordered or (np.sort(children, axis=None) != np.arange(2 * n - 2)).any():
            raise ValueError("linkage is not a tree of merges")

    def _cut(self, k: int) -> HierarchicalResult:
        return replace(self, labels=_labels(self.linkage, k, self.labels >= 0))

    def _without_rows(self, **changes: Any) -> NoReturn:
        raise ValueError(
            "keep_rows must be True for a hierarchical result, which has nothing but its rows' "
            "labels and tree; got False"
        )


@shows_progress
def linkage(
    X: ArrayLike,
    method: str = "ward",
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    progress: bool | None = None,
) -> np.ndarray:
    """Merge the two closest clusters until one is left, and return SciPy's linkage matrix.

    It is float64, of shape (n - 1, 4). Line t holds the two clusters that merge into cluster n + t,
    their distance, and the new size.

    X : array_like of shape (n, d)
        Rows. A flat array that could be condensed distances is refused, unless they are declared.
    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds square or condensed distances.
    >>> fc.linkage([[0], [1], [5]], "single").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.0, 3.0]]
    """
    given = _read(locals())
    if given.rows.n_empty:
        raise ValueError(
            f"Row {given.rows.is_empty.argmax()} of X has no values, so it has no place in a tree. "
            f"Drop it, or use hierarchical, which gives it the label -1"
        )
    return _linkage(given, method)


@shows_progress
def hierarchical(
    X: ArrayLike,
    n_clusters: int | None = None,
    *,
    distance_threshold: float | None = None,
    method: str = "ward",
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    progress: bool | None = None,
) -> HierarchicalResult:
    """Merge the two closest clusters again and again, and cut that tree into clusters.

    n_clusters : int, optional
        Exactly this many clusters, by undoing the last merges.
    distance_threshold : float, optional
        With ``n_clusters=None``: merging stops at the first distance that is at least this.
    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds square or condensed distances.
    >>> fc.hierarchical([[0], [1], [5]], 2, method="single").labels.tolist()
    [0, 0, 1]
    """
    if (n_clusters is None) == (distance_threshold is None):
        raise ValueError(
            f"Exactly one of n_clusters and distance_threshold must be given; "
            f"got {n_clusters!r} and {distance_threshold!r}"
        )
    given = whole = _read(locals())
    has_values = np.ones(given.n, bool)
    if whole.rows.n_empty:
        kept = np.flatnonzero(has_values := ~whole.rows.is_empty)
        given = whole._replace(rows=whole.rows.subset(kept, NO_WEIGHTS), n=len(kept))
    if n_clusters is not None:
        k = inputs.check_count("n_clusters", n_clusters)
        if given.metric is not None:
            inputs.check_distinct(given.rows, k)
        elif k > given.n:
            raise ValueError(f"n_clusters must be at most the {given.n} rows; got {k} clusters")
        merges = _linkage(given, method)
    else:
        threshold = inputs.check_number("distance_threshold", distance_threshold, at_least=0)
        merges = _linkage(given, method)
        k = given.n - int(np.argmax(np.append(merges[:, 2], np.inf) >= threshold))
    found = {"labels": _labels(merges, k, has_values), "linkage": merges, "method": method}
    found |= {"metric": metric, "p": p and float(p), "nan_policy": whole.table.nan_policy}
    return HierarchicalResult(**fitted_fields(whole.table, whole.rows, whole.metric, found))


def _labels(merges: Array, k: int, has_values: Array) -> Array:
    labels = np.full(len(has_values), -1, LABEL)
    labels[has_values] = cut(merges, k)
    return labels


def cut(merges: Array, k: int) -> Array:
    """The labels after all but the last k - 1 merges, numbered by first rows."""
    n = len(merges) + 1
    roots = np.arange(2 * n - k)
    roots[merges[: n - k, :2].astype(np.intp)] = roots[n:, None].copy()
    while not np.array_equal(higher := roots[roots], roots):
        roots = higher
    labels = (np.cumsum(roots == np.arange(len(roots))) - 1)[roots[:n]]
    return first_rows(NO_WEIGHTS, labels, k).argsort().argsort().astype(LABEL)[labels]


def _read(arguments: dict[str, Any]) -> inputs.Dissimilarity:
    """From a function's `locals()`."""
    method, metric = (
        inputs.check_choice("method", arguments["method"], METHODS),
        arguments["metric"],
    )
    options = {
        name: arguments[name] for name in ("X", "metric", "p", "nan_policy", "scale", "categorical")
    }
    given = inputs.read_dissimilarity(**options, condensed=True, symmetric=True, dense=True)
    if method in _EUCLIDEAN_METHODS and given.metric and not (given.root and given.metric.p == 2):
        raise ValueError(
            f"method={method!r} needs Euclidean distances; got metric={metric!r}. "
            f"For other metrics, use method='average'"
        )
    if given.metric:
        inputs.likely_fills(given.table, given.rows)
    return given


def _linkage(given: inputs.Dissimilarity, method: str) -> Array:
    if given.n == 1:
        return np.empty((0, 4))
    squared = method in _EUCLIDEAN_METHODS
    has_points = given.metric is not None and not given.rows.has_gaps
    if has_points and given.metric and method == "single":
        merges, squared = single_linkage(given.rows, given.metric), given.root
    elif has_points and squared:
        merges = merge_points(given.rows.take(slice(None)), METHODS.index(method))
    else:
        merges = merge_matrix(*_condensed(given, method), METHODS.index(method))
    heights = merges[:, 2]
    if method not in ("centroid", "median"):  # only rounding can make the others' heights fall
        np.maximum.accumulate(heights, out=heights)
    if squared:
        np.sqrt(heights.clip(min=0), out=heights)
    return merges


def _condensed(given: inputs.Dissimilarity, method: str) -> tuple[Array, Array]:
    """The matrix, and the order of its rows."""
    n, size = given.n, given.n * (given.n - 1) // 2
    what = f"The matrix of distances for method={method!r}"
    advice = "On complete rows, 'single', 'ward', 'centroid' and 'median' need none; or sample."
    padded = inputs.allocate((size + MATRIX_PADDING,), np.float64, what, advice)
    padded[size:] = 0
    order = np.arange(n, dtype=np.int64)
    if given.metric is not None:
        # Rows that merge then have neighbouring columns, which halves the cache misses.
        order = build_tree(given.rows.take(slice(None)))[1] if n > 2000 else order
        rows, root = (
            given.rows.for_pairs(given.metric),
            given.root and method not in _EUCLIDEAN_METHODS,
        )
        fill_condensed(rows.subset(order), given.metric, padded, root=root)
        return padded, order
    end = 0
    for i in range(n - 1):
        part = slice(end, end := end + n - 1 - i)
        padded[part] = (
            given.rows.data[part, 0] if given.is_condensed else given.rows.data[i, i + 1 :]
        )
        if method in _EUCLIDEAN_METHODS:
            padded[part] **= 2
    return padded, order
