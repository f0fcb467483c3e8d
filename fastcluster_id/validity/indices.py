"""The validity indices' formulas, on checked input."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..exceptions import UndefinedIndexError
from ..inputs import Dissimilarity
from ..kernels.stage import Array
from ..kernels.sums import COST, WEIGHT
from ..passes import silhouette
from ..passes.cmeans import cost_given
from ..passes.lloyd import sum_labelled
from ..passes.pairwise import gap_blocks
from ..passes.rows import Metric, Rows, plain_rows
from ..passes.tile import LABEL

_EUCLIDEAN = Metric()


def _blocks(n: int, width: int) -> Iterator[slice]:
    step = max(256, 2**17 // width)
    return (slice(first, first + step) for first in range(0, n, step))


def _shares(memberships: Array) -> Iterator[tuple[slice, Array]]:
    """Blocks of rows, each divided by its sum."""
    n, k = memberships.shape
    for block in _blocks(n, k):
        shares = memberships[block].astype(np.float64)
        totals = np.einsum("ij->i", shares)
        if not totals.all():
            shares[totals == 0], totals[totals == 0] = 1, k
        shares /= totals[:, None]
        yield block, shares


def _require(holds: object, index: str, reason: str) -> None:
    if not holds:
        raise UndefinedIndexError(f"The {index} is undefined {reason}")


def coefficient(memberships: Array) -> float:
    squares = sum(np.einsum("ij,ij->", shares, shares) for _, shares in _shares(memberships))
    return float(squares / len(memberships))


def modified_coefficient(memberships: Array) -> float:
    k = memberships.shape[1]
    _require(k > 1, "modified partition coefficient", "for one cluster")
    return 1 - k * (1 - coefficient(memberships)) / (k - 1)


def entropy(memberships: Array) -> float:
    terms = (
        np.einsum("ij,ij->", u, np.log(np.maximum(u, 1e-300))) for _, u in _shares(memberships)
    )
    return float(0.0 - sum(terms) / len(memberships))


def _means_and_sizes(rows: Rows, labels: Array) -> tuple[Array, Array]:
    """Each cluster is summed from a row of its own, so that equal values keep an exact mean."""
    anchors = rows.take(rows.first_rows(labels, int(labels.max()) + 1).astype(np.intp))
    anchors[(anchors == anchors.round()) & (abs(anchors) < 2**20)] = 0  # these add up exactly
    sums = sum_labelled(rows, labels, anchors)
    return anchors + sums[:, : rows.n_columns] / sums[:, WEIGHT, None], sums[:, WEIGHT]


class FuzzyFit:
    def __init__(self, rows: Rows, centers: Array, memberships: Array, m: float) -> None:
        self._rows, self._centers = rows, centers
        self._sums = sum(
            cost_given(rows.subset(block), _EUCLIDEAN, centers, plain_rows(shares), m)
            for block, shares in _shares(memberships)
        ) + np.zeros(1)

    def xie_beni(self) -> float:
        _require(len(self._centers) > 1, "Xie-Beni index", "for one cluster")
        closest = min(gaps.min() for _, gaps in gap_blocks(self._centers, _EUCLIDEAN))
        _require(closest > 0, "Xie-Beni index", "when two centres are equal")
        return float(self._sums[:, COST].sum() / len(self._rows) / closest)

    def fukuyama_sugeno(self) -> float:
        rows = self._rows
        mean, _ = _means_and_sizes(rows, np.zeros(len(rows), LABEL))
        separations = ((self._centers - mean) ** 2).sum(axis=1)
        return float((self._sums[:, COST] - self._sums[:, WEIGHT] * separations).sum())


def _check_partition(labels: Array, index: str) -> None:
    k, n = labels.max() + 1, len(labels)
    _require(1 < k < n, index, f"unless there are 2 to n - 1 clusters; got {k} for {n} rows")


class CrispFit:
    """`labels` count from 0 without gaps."""

    def __init__(self, rows: Rows, labels: Array) -> None:
        self._rows, self._labels = rows, labels
        self._means, self._sizes = _means_and_sizes(rows, labels.astype(LABEL))

    @cached_property
    def _squares(self) -> Array:
        """Each row's D to its cluster's mean."""
        squares = np.empty(len(self._rows))
        for block in _blocks(*self._rows.data.shape):
            gaps = self._rows.take(block) - self._means.take(self._labels[block], axis=0)
            np.einsum("ij,ij->i", gaps, gaps, out=squares[block])
        return squares

    def calinski_harabasz(self) -> float:
        _check_partition(self._labels, "Calinski-Harabasz index")
        n, k = len(self._labels), len(self._sizes)
        offsets = self._means - self._means[self._sizes.argmax()]
        offsets -= np.average(offsets, axis=0, weights=self._sizes)
        between, within = (self._sizes * (offsets**2).sum(axis=1)).sum(), self._squares.sum()
        _require(between or within, "Calinski-Harabasz index", "when all rows are equal")
        return float(between) / float(within) * (n - k) / (k - 1) if within else math.inf

    def davies_bouldin(self) -> float:
        _check_partition(self._labels, "Davies-Bouldin index")
        scatter, worst = np.bincount(self._labels, np.sqrt(self._squares)) / self._sizes, 0.0
        for part, gaps in gap_blocks(self._means, _EUCLIDEAN):
            _require(gaps.all(), "Davies-Bouldin index", "when two clusters have the same mean")
            worst += ((scatter[part, None] + scatter) / np.sqrt(gaps)).max(axis=1).sum()
        return float(worst / len(scatter))


def silhouettes(given: Dissimilarity, labels: Array) -> Array:
    _check_partition(labels, "silhouette")
    return silhouette.silhouettes(given.rows, given.metric, labels, root=given.root)


def weighted_silhouette(values: Array, memberships: Array, alpha: float) -> float:
    leads = np.empty(len(values))
    for block, shares in _shares(memberships):
        shares.partition(-2, axis=1)
        leads[block] = shares[:, -1] - shares[:, -2]
    _require(
        leads.any() or not alpha, "fuzzy silhouette", "when every row is tied between clusters"
    )
    return float(np.average(values, weights=(leads / (leads.max() or 1)) ** alpha))
