"""All the indices that apply to one fit."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import inputs
from ..exceptions import UndefinedIndexError, held_warnings
from ..fields import described
from ..kernels.tiles import condensed_row
from ..passes.rows import plain_rows
from ..reporting import sample_by_cluster
from . import indices
from .choice import Scatter, shape_bic

#: Whether a higher value is the better one.
CRISP_INDICES = {"calinski_harabasz": True, "davies_bouldin": False, "silhouette": True}
FUZZY_INDICES = {
    "partition_coefficient": True,
    "modified_partition_coefficient": True,
    "partition_entropy": False,
    "xie_beni": False,
    "fukuyama_sugeno": False,
    "fuzzy_silhouette": True,
}


def score_fit(
    X: Any, result: Any, silhouette_rows: int | None, sample_weight: Any = None
) -> tuple[dict[str, float], Scatter | None]:
    """The indices and, unless `X` holds distances, the sums of squares behind some of them."""
    (metric, p), fields = result._distance, described(result)
    if result._has_points or result.preparation is not None:
        X = result._prepare(X)
    options = {"condensed": True, "suspicious": False}
    policy = getattr(result, "nan_policy", "raise")
    given = inputs.read_dissimilarity(X, metric, p, sample_weight, nan_policy=policy, **options)
    with held_warnings():  # X has had them
        labels = result.predict(X) if result.labels is None else result.labels
    if given.n != len(labels):
        raise ValueError(f"X must be the {len(labels)} rows that were fitted; got {given.n}")
    memberships = result.memberships if "memberships" in fields else None
    if inputs.is_dask(labels):  # X is in memory, so these fit too
        labels, memberships = np.asarray(labels), None
    if memberships is not None:
        memberships = inputs.read_memberships(memberships, "memberships", (given.n, None)).data
    elif "memberships" in fields:
        with held_warnings():
            memberships = result.predict_memberships(X)
    given, labels, memberships = counted_part(given, labels, memberships, labels=labels)
    weights = given.rows.weights

    sample: Any = slice(None)
    some, some_weights = given, weights
    if silhouette_rows is not None and silhouette_rows < given.n:
        sample, stands_for = sample_by_cluster(labels, silhouette_rows)
        some = _restrict(given, sample)
        some_weights = some.rows.weighted(stands_for)

    @cache
    def silhouettes() -> np.ndarray:
        return indices.silhouettes(some, inputs.read_labels(labels[sample], some.n))

    formulas: dict[str, Callable[[], Any]] = {}
    crisp, has_means = None, given.metric is not None and not given.metric.is_capped
    if has_means:
        crisp = indices.CrispFit(given.rows, inputs.read_labels(labels, given.n))
        formulas |= {
            "calinski_harabasz": crisp.calinski_harabasz,
            "davies_bouldin": crisp.davies_bouldin,
        }
    formulas["silhouette"] = lambda: indices.mean(silhouettes(), some_weights)
    if (U := memberships) is not None:
        coefficient = indices.coefficient(U, weights)
        formulas |= {
            "partition_coefficient": lambda: coefficient,
            "modified_partition_coefficient": lambda: indices.modified(coefficient, U.shape[1]),
            "partition_entropy": lambda: indices.entropy(U, weights),
        }
        if has_means and not np.isnan(centers := result._points.astype(np.float64)).any():
            fuzzy = indices.FuzzyFit(given.rows, centers, U, result.m if "m" in fields else 2.0)
            formulas |= {"xie_beni": fuzzy.xie_beni, "fukuyama_sugeno": fuzzy.fukuyama_sugeno}
        formulas["fuzzy_silhouette"] = lambda: indices.weighted_silhouette(
            silhouettes(), U[sample], some_weights, 1.0
        )
    if "whitening" in fields:
        basis = result.whitening[result.whitening.any(axis=1)]
        points = (some.rows.take(slice(None)) - result.scaled_centers[0]) @ basis.T
        counts = (
            some_weights * (some.rows.total_weight / some_weights.sum())
            if len(some_weights)
            else some.rows.each_weight
        )
        shapes = points, counts, labels[sample], result.n_clusters
        formulas["shape_bic"] = lambda: shape_bic(*shapes)
    values = {name: _value_or_nan(formula) for name, formula in formulas.items()}
    return {"n_clusters": result.n_clusters, **values}, crisp.scatter if crisp else None


def counted_part(given: inputs.Dissimilarity, *per_row: Any, labels: Any = 0) -> tuple[Any, ...]:
    """The rows that have weight and are not noise, and their part of some arrays.

    Distances come back as a square.
    """
    weights = given.rows.weights
    if np.min(labels) < 0 <= np.max(labels):
        weights = given.rows.weighted(labels >= 0)
    if weights.all() and not given.is_condensed:
        return given, *per_row
    kept = np.flatnonzero(weights) if len(weights) else np.arange(given.n)
    return _restrict(given, kept), *(None if a is None else a[kept] for a in per_row)


def _value_or_nan(formula: Callable[[], Any]) -> float:
    try:
        return float(formula())
    except UndefinedIndexError:
        return math.nan


def _restrict(given: inputs.Dissimilarity, kept: np.ndarray) -> inputs.Dissimilarity:
    """Some of the rows. Distances come back as a square matrix."""
    if given.metric is not None:
        return given._replace(rows=given.rows.subset(kept), n=len(kept))
    data, advice = given.rows.data, "Pass silhouette_rows, to use a sample."
    square = inputs.allocate((len(kept), len(kept)), data.dtype, "The square matrix", advice)
    for row, i in zip(square, kept, strict=True):
        if given.is_condensed:
            low, high = np.minimum(i, kept), np.maximum(i, kept)
            row[:] = data[condensed_row.py_func(low, given.n) + high, 0] * (low != high)
        else:
            row[:] = data[i, kept]
    rows, weights = plain_rows(square), given.rows.weights
    rows.weights = weights[kept] if len(weights) else weights
    return given._replace(rows=rows, n=len(kept))
