"""Each cluster's mean and rows, as lines across the columns."""

from __future__ import annotations

import re
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from .. import inputs, reporting
from ..matching import aligned
from ..reporting import NOISE
from ..summary import column_name, count
from . import style
from .projection import sample_rows

_MOST_LINES, _FEWEST_EACH, _MOST_POINTS = 300, 3, 200_000
_MOST_LANES, _MOST_MARKED, _MOST_SPARSE = 40, 20, 30
#: Columns are in different units if a quarter of them span under this share of all the values.
_NARROW = 0.2
_NAME_WIDTH, _SHORT_NAME, _FEW_TICKS = 34, 10, 8


def profiles(
    X: Any,
    result: Any,
    *,
    scale: str = "auto",
    cluster: int | str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each cluster's mean across the columns, over its rows, paler where membership is low.

    Means are of all the rows that have the cluster's label. Of many rows, about 300 are drawn.

    X : data frame or array_like with n rows
        Any table with the fitted rows, matched by their names or index, or else in their order.
        Text columns are passed over. Of a sparse one, the 30 columns that differ most between
        clusters are drawn.
    result : Result
        What any fit returned.
    scale : {"auto", "shared", "separate"}
        "shared" puts all columns on one axis, which suits a time course. "separate" gives each its
        own, from its lowest value to its highest. "auto" does that if their names are long and
        unlike, or their ranges far apart.
    cluster : int or str, optional
        Draw the cluster of this number or name alone, on the scale of them all.
    >>> X = [[0, 1, 2], [0, 2, 3], [5, 3, 1], [6, 3, 0]]
    >>> ax = fc.plot.profiles(X, fc.fcm(X, 2))
    """
    reporting.require(result, "labels", "plot.profiles", "X and then the result of a fit")
    inputs.check_choice("scale", scale, ("auto", "shared", "separate"))
    result = aligned(result, X)
    names, columns, labels = _read(X, result)
    sizes = np.bincount(labels + 1, minlength=result.n_clusters + 1).tolist()
    shown = [j for j in [*range(result.n_clusters), NOISE] if sizes[j + 1]]
    if reporting.fields_of(result).get("n_empty") == sizes[0] > 0:
        shown.pop()
    if cluster is not None:
        called = [*reporting.names_of(result)[:-1], NOISE]
        if not isinstance(cluster, str):
            inputs.check_count("cluster", cluster, NOISE)
        if cluster not in (choices := [called[j] for j in shown]):
            raise ValueError(f"cluster must be one that has rows, of {choices}; got {cluster!r}")
        shown = [shown[choices.index(cluster)]]
    rows = _some_rows(labels, shown, min(_MOST_LINES, _MOST_POINTS // len(columns)))
    memberships = reporting.own_memberships(result, rows, labels[rows])
    lines = np.column_stack([column[rows] for column in columns]).astype(np.float64)
    groups = labels.astype(np.intp) + 1
    summaries = [_summarize(column, groups, len(sizes)) for column in columns]
    lows, highs, *means = np.transpose(summaries)

    times = _as_times(names)
    if scale == "separate" or (scale == "auto" and times is None and _differ(names, lows, highs)):
        ax = style.axes(ax, (8, min(1 + 0.45 * len(names), 14)))
        place = _separate_axes(ax, names, lows, highs)
    else:
        ax = style.axes(ax, (8, 0))
        place = _shared_axis(ax, names, times, lows.min(), highs.max())

    # The most typical rows go on top, and noise below all.
    depths = np.random.default_rng(0).random(len(rows)) if memberships is None else memberships
    order = np.lexsort((depths, labels[rows] != NOISE))
    colors = style.shaded(labels[rows], memberships)[order]
    ax.add_collection(LineCollection(place(lines[order]), colors=colors, linewidths=0.6, alpha=0.5))
    halo = [withStroke(linewidth=4.5, foreground="white")]
    for j in (j for j in shown if j != NOISE):
        marker = style.markers(np.array(j)).item() if len(names) <= _MOST_MARKED else ""
        look = {"color": style.colors(j), "marker": marker}
        ax.plot(*place(means[j + 1]).T, linewidth=2.5, markersize=5, path_effects=halo, **look)
    titles = style.cluster_names(result)
    key = {j: f"{titles[j]} ({count(sizes[j + 1], 'row')})" for j in shown}
    if cluster is None:
        style.legend(ax, key)
    else:
        ax.set_title(key[shown[0]], **style.PLAIN_TEXT)
    return ax


def _read(X: Any, result: Any) -> tuple[list[str], list[np.ndarray], np.ndarray]:
    if inputs.is_sparse(X):
        labels = reporting.fitted_labels(result, X.shape[0])
        means = [X.T @ (labels == j).astype(float) / (labels == j).sum() for j in np.unique(labels)]
        chosen = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MOST_SPARSE])
        values = X.tocsr()[:, chosen].toarray(order="F")
        return [column_name(None, f) for f in chosen], list(values.T), labels
    columns = reporting.read_columns(X)
    labels = reporting.fitted_labels(result, len(columns[0].values))
    columns = reporting.without_misread(columns)
    columns = [c for c in columns if c.is_numeric and np.isfinite(c.values).any()]
    if not columns:
        raise ValueError("X must have a column of numbers; got only text or gaps")
    return [style.name_text(c.header) for c in columns], [c.values for c in columns], labels


def _some_rows(labels: np.ndarray, shown: list[int], most: int) -> np.ndarray:
    """As many from each cluster, so that a small one is seen too."""
    if len(rows := np.flatnonzero(np.isin(labels, shown))) <= most:
        return rows
    ends = np.bincount(labels[rows] + 1).cumsum()
    groups = np.split(rows[labels[rows].argsort(kind="stable")], ends[:-1])
    each = max(_FEWEST_EACH, most // len(shown))
    return np.concatenate([group[sample_rows(len(group), each)] for group in groups])


def _summarize(column: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The lowest value, the highest, and each group's mean."""
    column = np.ascontiguousarray(column, np.float64)
    if not (present := np.isfinite(column)).all():
        column, groups = column[present], groups[present]
    sums, counts = (np.bincount(groups, weights, n_groups) for weights in (column, None))
    return np.array([column.min(), column.max(), *sums / np.where(counts, counts, np.nan)])


def _as_times(names: list[str]) -> np.ndarray | None:
    """The columns' places, if their names are rising numbers such as years."""
    try:
        times = np.array(names, float)
    except ValueError:
        return None
    rises = len(times) > 1 and np.isfinite(times).all() and (np.diff(times) > 0).all()
    return times if rises and not np.array_equal(times, np.arange(len(times))) else None


def _differ(names: list[str], lows: np.ndarray, highs: np.ndarray) -> bool:
    """Whether the columns seem to be different quantities, rather than one at different times."""
    if len(names) > _MOST_LANES:
        return False
    stems = {re.sub(r"\d+", "", name) for name in names}
    if len(names) == 1 or (len(stems) > 1 and max(map(len, names)) > _SHORT_NAME):
        return True
    return np.quantile(highs - lows, 0.25) < _NARROW * (highs.max() - lows.min())


def _shared_axis(ax: Axes, names: list[str], times: Any, low: float, high: float) -> Any:
    """Returns a function from rows' values to their lines' corners, as `_separate_axes` does."""
    places = np.arange(len(names)) if times is None else times
    most = _MOST_LANES if times is None and len(names) <= _MOST_LANES else _FEW_TICKS
    ticks = np.arange(0, len(names), -(-len(names) // most))
    if times is None or len(ticks) == len(names):
        texts = [_wrapped(names[f], 2 if len(ticks) <= 12 else 1) for f in ticks]
        look = {"fontsize": "small", **style.PLAIN_TEXT}
        if sum(map(len, texts)) > _NAME_WIDTH:
            look |= {"rotation": 45 if len(ticks) <= 20 else 90, "ha": "right", "va": "center"}
        ax.set_xticks(places[ticks], texts, rotation_mode="anchor", **look)
    ax.update_datalim([(places[0], low), (places[-1], high)])
    ax.autoscale_view()
    ax.set_ylabel("value (thick lines are means)")
    return lambda values: np.stack(np.broadcast_arrays(places, values), axis=-1)


def _separate_axes(ax: Axes, names: list[str], lows: np.ndarray, highs: np.ndarray) -> Any:
    """Columns go down the page, which leaves room for long names."""
    lanes, spans = np.arange(len(names)), highs - lows
    ax.hlines(lanes, 0, 1, color="0.75", linewidth=0.8, zorder=0)
    texts = [_wrapped(name, 3 if len(names) <= 10 else 2) for name in names]
    ax.set_yticks(lanes, texts, fontsize=8, **style.PLAIN_TEXT)
    look = {"textcoords": "offset points", "va": "center", "fontsize": 8, "color": "0.25"}
    for lane, low, high in zip(lanes, lows, highs, strict=True):
        ax.annotate(_number(low, high - low), (0, lane), (-6, 0), ha="right", **look)
        ax.annotate(_number(high, high - low), (1, lane), (6, 0), ha="left", **look)
    ax.set(xlim=(-0.25, 1.25), ylim=(len(names) - 0.6, -0.4), xticks=[])
    ax.set_xlabel("lowest to highest (thick lines are means)")
    ax.tick_params(axis="y", length=0)

    def place(values: np.ndarray) -> np.ndarray:
        shares = (values - lows) / np.where(spans, spans, 1) + 0.5 * (spans == 0)
        return np.stack(np.broadcast_arrays(shares, lanes), axis=-1)

    return place


def _wrapped(name: str, most_lines: int) -> str:
    """A name that is too long loses its middle, since those that begin alike end differently."""
    lines = textwrap.wrap(name, _NAME_WIDTH) or [""]
    if len(lines) <= most_lines:
        return "\n".join(lines)
    rest, half = " ".join(lines[most_lines - 1 :]), _NAME_WIDTH // 2
    return "\n".join([*lines[: most_lines - 1], f"{rest[:half]}…{rest[-half:]}"])


def _number(value: float, span: float) -> str:
    """To three digits of the column's span."""
    size = span or abs(value) or 1
    if not 1e-4 <= size < 1e9:
        return f"{value:.4g}"
    text = f"{value:,.{max(0, 2 - int(np.floor(np.log10(size))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
