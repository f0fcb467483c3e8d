"""Each row's silhouette, without an n × n matrix."""

from collections.abc import Iterator

import numpy as np

from ..engine.buffers import round_up
from ..engine.stage import Array, Step
from ..passes.pairwise import fill_distances, sweep_rows
from ..passes.rows import Metric, Rows
from ..passes.tile import Tile, working_dtype
from . import kernels as silhouette


def silhouettes(rows: Rows, metric: Metric | None, labels: Array, *, root: bool) -> Array:
    """`labels` count from 0 without gaps. With no metric, the rows hold the distances.

    Weights must be positive. A row's own copies are among its neighbours, at distance 0.
    Two rows that share no column are left out of each other's means.
    """
    n, order = len(rows), labels.argsort(kind="stable")
    ends = np.concatenate([[0], np.bincount(labels).cumsum()], dtype=np.int64)
    weights = rows.each_weight
    # Relative to the heaviest, so that float32 can hold them.
    unit = 1 / weights.max()
    weights = weights * unit
    sizes, ordered = np.bincount(labels, weights), weights[order]
    own_sizes = sizes[labels]
    if metric is None or 2 * np.min(rows.shares) <= 1:  # then some rows may share no column
        blocks = _blocks_of_distances(rows, metric, order, root)
        own, own_sizes, other = np.hstack(
            [_means_of(*each, ordered, labels, ends) for each in blocks]
        )
    else:
        rows = rows.for_pairs(metric)
        means, padded = np.full((3, round_up(n, 64)), np.inf), np.zeros(round_up(n, 64))
        means[silhouette.RUNNING], padded[:n] = 0, labels

        def use(tile: Tile, first: int, count: int) -> list[Step]:
            clusters = ordered, padded, ends, sizes, int(labels[order[first]]), means
            return [silhouette.add_cluster_distances.on(first, count, root, tile.table, *clusters)]

        sweep_rows(rows, rows.subset(order), metric, working_dtype(rows), use)
        own, other = means[silhouette.OWN, :n], means[silhouette.NEAREST_OTHER, :n]
        if rows.has_blanks:  # such a row was measured as 1 from itself
            own -= weights * (rows.scales == 0)
    neighbours = own_sizes - np.minimum(weights, unit)
    own = np.divide(own, neighbours, out=np.zeros(n), where=neighbours > 0)
    larger = np.maximum(own, other)
    defined = (neighbours > 0) & (larger > 0) & (larger < np.inf)
    return np.divide(other - own, larger, out=np.zeros(n), where=defined)


def _blocks_of_distances(
    rows: Rows, metric: Metric | None, order: Array, root: bool
) -> Iterator[tuple[slice, Array]]:
    """From some rows at a time to all of them in this order, with NaN where it is unknown."""
    n, step = len(rows), max(1, 2**20 // len(rows))
    others, places = rows.subset(order) if metric else rows, order.argsort()
    for first in range(0, n, step):
        block = slice(first, min(first + step, n))
        if metric is None:
            yield block, rows.data[block][:, order]
            continue
        table = np.empty((block.stop - first, n))
        fill_distances(rows.subset(block), others, metric, table, root=root)
        table[np.arange(len(table)), places[block]] = 0
        yield block, table


def _means_of(block: slice, table: Array, weights: Array, labels: Array, ends: Array) -> Array:
    """Each row's sum and weight for its own cluster, and its least mean for another."""
    is_known = table == table
    sums, sizes = (
        np.add.reduceat(terms * weights, ends[:-1], axis=1)
        for terms in (np.where(is_known, table, 0), is_known)
    )
    means = np.divide(sums, sizes, out=np.full(sums.shape, np.inf), where=sizes > 0)
    means[own := (np.arange(len(sums)), labels[block])] = np.inf
    return np.array([sums[own], sizes[own], means.min(axis=1)])
