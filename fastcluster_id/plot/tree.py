"""The dendrogram."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from .. import inputs, reporting
from ..results import Result
from . import style

_MOST_NAMED = 100


def dendrogram(
    result: Any, *, max_leaves: int = 40, names: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the tree of merges, with each cluster's branches in its colour and a line at the cut.

    result : HierarchicalResult
        What `hierarchical` returned.
    max_leaves : int
        A larger tree is drawn from the top down to this many branches, or to its clusters if they
        are more. A branch of several rows ends in their number, in brackets.
    names : array_like of shape (n,), optional
        A name for each row, such as a data frame's index. By default, those in a column
        that the fit took for names, or else the rows' numbers.
    >>> ax = fc.plot.dendrogram(fc.hierarchical([[0], [1], [5]], 2, method="single"))
    """
    reporting.require(result, "linkage", "plot.dendrogram", "the result of hierarchical")
    if isinstance(result, Result):
        result.__post_init__()  # a tree that was edited in place may have a cycle
    kept = np.flatnonzero(result.labels >= 0)  # rows without any value are not in the tree
    merges, n, k = result.linkage, len(kept), result.n_clusters
    given = style.read_names(names, len(result.labels), result)
    row_names = kept if given is None else given[kept]
    count = min(n, max(k, inputs.check_count("max_leaves", max_leaves)))
    children = merges[:, :2].astype(np.intp)
    # Node n + t is made by merge t, so the last merges are the top of the tree.
    first_drawn, first_undone = 2 * n - count, 2 * n - k
    leaves = _leaves_in_order(children, first_drawn)
    clusters = result.labels[kept[_first_rows(children)]]

    def color(node: int) -> Any:
        return style.colors(clusters[node]) if node < first_undone else style.NEUTRAL

    places = {leaf: (float(x), 0.0) for x, leaf in enumerate(leaves)}
    lines, colors = [], []
    for node in range(first_drawn, 2 * n - 1):
        pair, height = children[node - n], merges[node - n, 2]
        (left, low_left), (right, low_right) = (places[child] for child in pair)
        places[node] = (left + right) / 2, height
        lines += [[(left, low_left), (left, height)], [(right, low_right), (right, height)]]
        lines.append([(left, height), (right, height)])
        colors += [*map(color, pair), color(node)]

    named = leaves if count <= _MOST_NAMED else []
    texts = [
        style.name_text(row_names[i]) if i < n else f"({merges[i - n, 3]:,.0f})" for i in named
    ]
    font = float(np.clip(320 / count, 4, 10))
    ax = style.axes(ax, (0, 3.8 + style.inches_for(texts, font)))
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=1.5, capstyle="projecting"))
    if 1 < k < n:
        cut = merges[n - k - 1 : n - k + 1, 2].mean()
        ax.axhline(cut, color=style.NEUTRAL, linestyle="--", linewidth=0.8)
    if reporting.names_of(result)[0] != 0:
        style.legend(ax, dict(enumerate(style.cluster_names(result)[:k])))
    ax.set_xticks(range(len(named)), texts, rotation=90, fontsize=font, **style.PLAIN_TEXT)
    ax.set(
        xlim=(-1, count),
        ylim=(0, 1.05 * merges[:, 2].max(initial=0) or 1),
        xlabel="row" if count == n else "row, or (number of rows)",
        ylabel="distance",
    )
    return ax


def _leaves_in_order(children: np.ndarray, first_drawn: int) -> list[int]:
    """From left to right. Single linkage makes trees too deep for recursion."""
    n = len(children) + 1
    leaves, waiting = [], [2 * n - 2]
    while waiting:
        if (node := waiting.pop()) < first_drawn:
            leaves.append(node)
        else:
            waiting += children[node - n, ::-1].tolist()
    return leaves


def _first_rows(children: np.ndarray) -> np.ndarray:
    """Each node's leftmost row."""
    rows = np.concatenate([np.arange(len(children) + 1), children[:, 0]])
    while not np.array_equal(lower := rows[rows], rows):
        rows = lower
    return rows
