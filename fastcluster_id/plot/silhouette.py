"""Each row's silhouette, as a bar."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from numpy.typing import ArrayLike

from .. import metrics, reporting
from ..exceptions import held_warnings
from ..matching import aligned
from ..reporting import NOISE
from ..summary import count
from . import style

_MOST_ROWS, _MOST_NAMED, _MOST_NUMBERED = 10_000, 60, 20
_MOST_MISPLACED = 0.05


def silhouettes(
    X: ArrayLike, result: Any, *, names: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's silhouette, cluster by cluster, and a line at their mean.

    A bar to the left of 0 is a row that lies nearer to another cluster. Noise is left out. Above
    10,000 rows, the silhouettes are those of one sample of that size.

    X : array_like of shape (n, d)
        What was fitted, in the same units. Distances follow the fit's metric.
    result : Result
        What any fit returned.
    names : array_like of shape (n,), optional
        A name for each row, such as a data frame's index. By default, those in a column
        that the fit took for names; False writes none. Over 60 are not written.
    >>> ax = fc.plot.silhouettes([0, 1, 8, 9], fc.fcm([0, 1, 8, 9], 2))
    """
    reporting.require(result, "labels", "plot.silhouettes", "X and then the result of a fit")
    rows, labels, values, n, weights = _measure(X, aligned(result, X))
    texts, called = style.read_names(names, n, result, X), reporting.names_of(result)
    order = np.lexsort((-values, labels))
    present, ranks = np.unique(labels[order], return_inverse=True)
    tops = np.arange(len(rows)) + ranks * max(0.6, 0.1 * len(rows) / len(present))
    is_named = texts is not None and len(rows) <= _MOST_NAMED
    room = style.inches_for(texts[rows] if is_named else [], 7)  # type: ignore[index]
    ax = style.axes(ax, (5.4 + room, 1 + 0.125 * tops[-1] * is_named))
    parts = [np.flatnonzero(ranks == rank) for rank in range(len(present))]
    outlines = [_outline(values[order[part]], tops[part], len(rows)) for part in parts]
    ax.add_collection(PolyCollection(outlines, facecolors=style.colors(present), linewidths=0))
    ax.axvline(0, color="black", linewidth=0.8)
    ax.axvline(
        overall := np.average(values, weights=weights), color="0.2", linestyle="--", linewidth=1
    )

    if texts is not None and is_named:
        words = [*map(style.name_text, texts[rows[order]])]
        ax.set_yticks(tops + 0.5, words, fontsize=7, **style.PLAIN_TEXT)
    else:
        step = -(-len(present) // _MOST_NUMBERED)
        middles = [tops[part].mean() + 0.5 for part in parts]
        ax.set_yticks(
            middles[::step], [str(called[j]) for j in present[::step]], **style.PLAIN_TEXT
        )
        ax.set_ylabel("cluster")
    means = np.bincount(ranks, values[order]) / np.bincount(ranks)
    titles = style.cluster_names(result)
    key = {j: f"{titles[j]}: mean {mean:.2f}" for j, mean in zip(present, means, strict=True)}
    style.legend(ax, key, linestyle="")
    sample = f", in a sample of {count(len(rows), 'row')}" * bool(weights.max() > 1)
    ax.set_xlabel(f"silhouette (dashed: the mean, {overall:.2f}{sample})")
    margin = 0.01 * len(rows)
    ax.set(xlim=(min(values.min(), 0) - 0.05, 1), ylim=(tops[-1] + 1 + margin, -margin))
    return ax


def _measure(X: Any, result: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, np.ndarray]:
    """The rows to draw, their labels and silhouettes; all rows' number; and the rows' weights."""
    fields = reporting.fields_of(result)
    metric = fields.get("metric", "euclidean")
    if metric == "precomputed":
        n = len(matrix := reporting.as_matrix(X, metric))
    else:
        with held_warnings():  # rows in other units are refused below
            n = (matrix := reporting.prepared(result, X)).n_rows
    labels = reporting.fitted_labels(result, n)
    clustered = np.flatnonzero(labels != NOISE)
    some, weights = reporting.sample_by_cluster(labels[clustered], _MOST_ROWS)
    rows = clustered[some]
    if len(rows) < n:
        matrix, labels = reporting.pick_rows(matrix, rows, metric), labels[rows]
    # After scaling by hand, the unscaled table would give wrong silhouettes without a sign.
    predicts = hasattr(result, "predict") and metric != "precomputed" and len(rows)
    if (
        predicts
        and (share := np.mean(reporting.predict(result, matrix) != labels)) > _MOST_MISPLACED
    ):
        raise ValueError(
            f"X must be what was fitted, in the same order and scale; {share:.0%} of its rows "
            f"fall in another cluster than their label"
        )
    options = {
        "metric": metric,
        "p": fields.get("p"),
        "nan_policy": fields.get("nan_policy", "raise"),
    }
    values = metrics.silhouette_samples(matrix, labels, **options)
    return rows, labels, values, n, weights


def _outline(values: np.ndarray, tops: np.ndarray, n: int) -> np.ndarray:
    """One cluster's bars as one shape. Few enough to tell apart are drawn apart."""
    slit = 0.1 * (n <= _MOST_NAMED)
    x = np.column_stack([0 * values, values, values, 0 * values])
    y = tops[:, None] + [slit, slit, 1 - slit, 1 - slit]
    corners = np.stack([x, y], axis=-1)
    if slit:
        return corners.reshape(-1, 2)
    return np.vstack([corners[0, 0], *corners[:, 1:3], corners[-1, 3]])
