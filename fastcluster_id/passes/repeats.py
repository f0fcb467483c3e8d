"""Merging repeated rows into weights."""

import numpy as np

from ..kernels.stage import Array


def _hashes(points: Array) -> Array:
    words = (points + 0.0).view(f"u{points.itemsize}")  # adding 0.0 turns -0.0 into 0.0
    hashes = np.zeros(len(points), np.uint64)
    for column in words.T:
        hashes = (hashes ^ column) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes


def has_many_repeats(points: Array) -> bool:
    """Judged on a sample large enough to meet the twins of rows that occur only twice."""
    n = len(points)
    sample = np.unique(np.random.default_rng(0).integers(n, size=int(16 * n**0.5)))
    hashes = np.sort(_hashes(points[sample]))
    return int(np.count_nonzero(hashes[1:] == hashes[:-1])) >= 0.15 * len(sample) ** 2 / n


def merge_repeats(points: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The first row of each group of equal rows, the groups' weights, and each row's group.

    The groups are in the order of their first rows.
    """
    order = _hashes(points).argsort()
    ordered = points[order]
    # Rows that merely share a hash are kept apart, which costs time but never changes a result.
    opens_group = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    starts = np.flatnonzero(opens_group)
    firsts = np.minimum.reduceat(order, starts)
    ranks = np.empty(len(firsts), np.intp)
    ranks[firsts.argsort()] = np.arange(len(firsts))
    groups = np.empty(len(points), np.intp)
    groups[order] = ranks[opens_group.cumsum() - 1]
    totals = np.bincount(groups, weights if len(weights) else None).astype(np.float64)
    return np.sort(firsts), totals, groups
