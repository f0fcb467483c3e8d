"""The plots that need only a result: memberships, the objective and the choice of k."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .. import inputs, reporting
from ..validity.scoring import FUZZY_INDICES
from ..validity.selection import HIGHER_IS_BETTER
from . import style
from .projection import sample_rows

_MOST_ROWS, _MOST_MARKED = 2_000, 50
_LANE_HEIGHT = 0.9


def memberships(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each cluster's memberships in a lane of its own, whose full height is 1.

    Rows are sorted by label and then by falling membership, so separate clusters make full blocks
    and overlap shows outside them. Above 2,000 rows, a sample of that size is drawn.

    result : Result
        What a fit with memberships returned, such as `fcm`, `pcm` or `subtractive`.
    >>> ax = fc.plot.memberships(fc.fcm([0, 1, 8, 9], 2))
    """
    what = "a result with memberships, such as that of fcm"
    reporting.require(result, "memberships", "plot.memberships", what)
    if (matrix := result.memberships) is None:
        raise ValueError(
            "This result has no memberships. Fit with keep_memberships=True, and save with "
            "keep_rows=True"
        )
    if np.isnan(matrix.shape[0]):  # a Dask array can have chunks of unknown length
        matrix = matrix.copy().compute_chunk_sizes()
    n, k = matrix.shape
    rows, widths = sample_rows(n, _MOST_ROWS), np.full(min(n, _MOST_ROWS), n / min(n, _MOST_ROWS))
    if isinstance(result.labels, np.ndarray):
        rows, widths = reporting.sample_by_cluster(result.labels, _MOST_ROWS)
    shown = np.asarray(matrix[rows])
    lanes, has_values = np.arange(k), ~np.isnan(shown[:, 0])
    if (noise := reporting.noise_memberships(result)) is not None:
        shown, lanes = np.column_stack([noise[rows], shown]), np.arange(-1, k)
    shown, widths = shown[has_values], widths[has_values]
    shown = shown[order := np.lexsort((-shown.max(axis=1), shown.argmax(axis=1)))]

    steps = np.append(0, widths[order].cumsum()).repeat(2)
    floors = lanes + _LANE_HEIGHT / 2
    outlines = [
        np.column_stack([steps, floor - _LANE_HEIGHT * np.pad(column.repeat(2), 1)])
        for floor, column in zip(floors, shown.T, strict=True)
    ]
    ax, colors = style.axes(ax), style.colors(lanes)
    boxes = [[(0, y), (n, y), (n, y - _LANE_HEIGHT), (0, y - _LANE_HEIGHT)] for y in floors]
    ax.add_collection(PolyCollection(boxes, facecolors="0.94", linewidths=0))
    ax.add_collection(PolyCollection(outlines, facecolors=colors, linewidths=0))
    style.cluster_lanes(ax, result, noise is not None)
    style.whole_ticks(ax.xaxis)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set(xlim=(0, n), xlabel="rows, by cluster and falling membership")
    ax.set_ylabel("cluster (a full lane is a membership of 1)")
    return ax


def convergence(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the objective after each iteration of the final run.

    result : Result
        What `kmeans`, `fcm`, `pcm`, `pfcm` or `kmedoids` returned. Each further fit that is drawn
        on the same axes takes the next colour.
    >>> ax = fc.plot.convergence(fc.fcm([0, 1, 8, 9], 2))
    """
    reporting.require(
        result, "objective_history", "plot.convergence", "the result of an iterative fit"
    )
    ax = style.axes(ax)
    _draw_curve(ax, np.arange(1, result.n_iter + 1), result.objective_history)
    ax.set(xlabel="iteration", ylabel="objective")
    return ax


def selection(selection: Any, *, index: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a validity index against the number of clusters, and mark the number chosen.

    selection : Selection
        What `select_n_clusters` returned.
    index : str, optional
        A column of its `scores`, such as "objective" for an elbow plot. By default, the index that
        made the choice.
    >>> ax = fc.plot.selection(fc.select_n_clusters([0, 1, 10, 11, 20, 21], [2, 3, 4]))
    """
    reporting.require(selection, "scores", "plot.selection", "what select_n_clusters returns")
    scores, chosen = selection.scores, selection.n_clusters
    index = inputs.check_choice("index", selection.index if index is None else index, scores)
    ax = style.axes(ax)
    # The objective and the fuzzy indices compare only at one m, so each m has a line of its own.
    fuzzifiers = scores.get("m", []) if index in (*FUZZY_INDICES, "objective") else []
    if len(set(fuzzifiers)) < 2:
        _draw_curve(ax, scores["n_clusters"], scores[index])
    else:
        for m in dict.fromkeys(fuzzifiers):
            _draw_curve(ax, scores["n_clusters"], np.where(fuzzifiers == m, scores[index], np.nan))
            ax.lines[-1].set_label(f"m = {m:g}")
    label = f"{chosen} clusters, chosen by {selection.index}"
    ax.axvline(chosen, color=style.NEUTRAL, linestyle="--", zorder=1, label=label)
    ax.legend()
    higher = HIGHER_IS_BETTER.get(index)
    direction = "" if higher is None else f" ({'higher' if higher else 'lower'} is better)"
    ax.set(xlabel="number of clusters", ylabel=index + direction)
    return ax


def _draw_curve(ax: Axes, counts: np.ndarray, values: np.ndarray) -> None:
    marker = "o" if len(counts) <= _MOST_MARKED else ""
    ax.plot(counts, values, marker=marker, markersize=5, color=style.colors(len(ax.lines)))
    style.whole_ticks(ax.xaxis)
