"""The rows, coloured by cluster."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike

from .. import reporting
from ..matching import aligned
from ..reporting import NOISE
from . import style
from .naming import NamePlacer, rows_to_name
from .projection import visible_rows
from .scene import read_scene

_MOST_DRAWN, _MOST_NUMBERED, _MOST_VECTOR = 20_000, 100, 5_000
_BLOCK_ENTRIES = 2**22
_DEVIATIONS = 2
_NAMED_INCHES = 7.0, 5.5


def clusters(
    X: ArrayLike, result: Any, *, names: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw rows in the colours of their clusters, paler where membership is low, and the centres.

    One column is drawn against the cluster's number, and more than two are projected on the first
    two principal components of what was clustered. Above 20,000 rows, those that others would cover
    are left out. Noise is grey, and a covariance is an ellipse of two standard deviations.

    X : array_like of shape (n, d)
        The rows that were fitted or, if the result can predict, any rows like them. After
        a hierarchical or precomputed fit, any coordinates of the rows that were fitted.
    result : Result
        What any fit returned.
    names : array_like of shape (n,), optional
        A name for each row, such as a data frame's index, or None or "" to leave a row unnamed. By
        default, those in a column that the fit took for names; False writes none. Of over 50 names,
        30 that lie far apart are written. Names never overlap.
    >>> ax = fc.plot.clusters([0, 1, 8, 9], fc.fcm([0, 1, 8, 9], 2), names=["a", "b", "c", "d"])
    """
    reporting.require(result, "labels", "plot.clusters", "X and then the result of a fit")
    if not getattr(result, "_has_points", True):
        result = aligned(result, X)
    data, points, centers, directions, titles = read_scene(X, result)
    fields, n = reporting.fields_of(result), len(points)
    texts = style.read_names(names, n, result, X)
    if has_lanes := len(titles) == 1:
        lanes = np.asarray(result.labels if data is None else reporting.predict(result, data))
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, n)
        points = np.column_stack([points, lanes + jitter])
        centers = np.column_stack([centers, np.arange(len(centers))])

    drawn = np.flatnonzero(is_placed := ~np.isnan(points[:, 0]))
    drawn = drawn[visible_rows(points[drawn])] if n > _MOST_DRAWN else drawn
    texts = None if texts is None else np.where(is_placed, texts, np.array(None))
    central = _central_rows(fields.get("center_indices"), points, centers, has_lanes)
    named = drawn[:0] if texts is None else rows_to_name(texts, points, drawn, central)
    drawn = np.union1d(drawn, named)
    labels, memberships = (
        _stored(result, drawn) if data is None else _predicted(result, data, drawn)
    )

    is_angular = fields.get("metric") in ("cosine", "correlation")
    if is_angular and len(directions) > 2 and "center_indices" not in fields:
        # In many columns a mean of unit rows is short, so the unit centre would land far from them.
        for j in np.intersect1d(labels, range(len(centers))):
            centers[j] = points[drawn[labels == j]].mean(axis=0)

    longest = 0 if texts is None else style.inches_for(texts[named], 7)
    inches = np.maximum(np.multiply(_NAMED_INCHES, len(named) > 20), (3.5 * longest, 2.2 * longest))
    ax = style.axes(ax, tuple(inches))
    size = _draw_rows(ax, points[drawn], labels, memberships)
    ax.set_xlabel(titles[0], **style.PLAIN_TEXT)
    if has_lanes:
        # The lane gives the number, and a disc would hide a thin lane's rows.
        ax.vlines(centers[:, 0], centers[:, 1] - 0.45, centers[:, 1] + 0.45, color="black")
        style.cluster_lanes(ax, result, NOISE in labels)
        disc = 0.0
    else:
        # A name would not fit in a disc, so the legend gives it.
        called = reporting.names_of(result)
        has_names = isinstance(called[0], str)
        disc = _draw_centers(ax, centers, [""] * len(centers) if has_names else called)
        ax.set_ylabel(titles[1], **style.PLAIN_TEXT)
        if data is not None and (covariances := fields.get("covariances")) is not None:
            _draw_ellipses(ax, centers, directions.T @ covariances @ directions)
        unnumbered = [
            *range(0 if len(centers) and not has_names else result.n_clusters),
            *[NOISE] * (NOISE in labels),
        ]
        key = style.cluster_names(result)
        style.legend(ax, {j: key[j] for j in unnumbered}, linestyle="")
    if texts is not None and len(named):
        words, is_bold = [*map(style.name_text, texts[named])], np.isin(named, central)
        ax.add_artist(
            NamePlacer(ax, words, is_bold, points[named], (points[drawn], size), (centers, disc))
        )
        ax.margins(0.1)
    return ax


def _central_rows(indices: Any, points: np.ndarray, centers: np.ndarray, lanes: bool) -> np.ndarray:
    """The rows that are centres. The result's indices say nothing about other rows than its own."""
    if indices is None or indices.max() >= len(points):
        return np.empty(0, np.intp)
    gaps = np.abs(points[indices] - centers)[:, : 1 if lanes else 2]
    return indices[gaps.max(axis=1) <= 1e-6 * (np.nanmax(points[:, 0]) - np.nanmin(points[:, 0]))]


def _predicted(result: Any, data: Any, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Labels and their memberships. Predicting also serves results that hold no rows."""
    labels = reporting.predict(result, data.take(chosen))
    if not hasattr(result, "predict_memberships"):
        return labels, None
    step = max(1, _BLOCK_ENTRIES // result.n_clusters)
    blocks = (data.take(chosen[start : start + step]) for start in range(0, len(chosen), step))
    largest = [reporting.predict(result, b, "predict_memberships").max(axis=1) for b in blocks]
    return labels, np.concatenate(largest)


def _stored(result: Any, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    labels = result.labels[chosen]
    return labels, reporting.own_memberships(result, chosen, labels)


def _draw_rows(
    ax: Axes, points: np.ndarray, labels: np.ndarray, memberships: np.ndarray | None
) -> float:
    """Returns the marks' size, as `scatter` takes it."""
    colors, shapes = style.shaded(labels, memberships), style.markers(labels)
    size = float(np.clip(1000 / np.sqrt(len(points)), 5, 36))
    # Shuffled, so that rows sorted by class do not put one cluster on top.
    order = np.random.default_rng(0).permutation(len(points))
    for shape in dict.fromkeys(style.markers(np.unique(labels)).tolist()):
        part = order[shapes[order] == shape]
        ax.scatter(
            *points[part].T,
            s=size,
            c=colors[part],
            marker=shape,
            linewidths=0,
            rasterized=len(points) > _MOST_VECTOR,
        )
    return size


def _draw_centers(ax: Axes, centers: np.ndarray, numbers: list[Any]) -> float:
    """Returns the marks' size."""
    if not (k := len(centers)):
        return 0
    if k > _MOST_NUMBERED:
        ax.scatter(*centers.T, s=16, c="black", marker="x", linewidths=0.8, zorder=3)
        return 16
    size, font = (190, 9) if k <= 10 else (105, 6)
    edges = style.colors(np.arange(k))
    ax.scatter(*centers.T, s=size, c="white", edgecolors=edges, linewidths=1.5, zorder=3)
    for j, (x, y) in enumerate(centers):
        placing = {"ha": "center", "va": "center_baseline", "clip_on": True, "zorder": 4}
        ax.text(x, y, str(numbers[j]), color="black", fontsize=font, **placing)
    return size


def _draw_ellipses(ax: Axes, centers: np.ndarray, covariances: np.ndarray) -> None:
    variances, vectors = np.linalg.eigh(covariances)
    lengths = 2 * _DEVIATIONS * np.sqrt(variances.clip(min=0))
    angles = np.degrees(np.arctan2(vectors[:, 1, 1], vectors[:, 0, 1]))
    for j, (center, (short, long)) in enumerate(zip(centers, lengths, strict=True)):
        look = {"fill": False, "edgecolor": style.colors(j), "linewidth": 1.2, "zorder": 2}
        ax.add_patch(Ellipse(center, long, short, angle=angles[j], **look))
