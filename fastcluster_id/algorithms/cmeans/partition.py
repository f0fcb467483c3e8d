"""Whether a fit of the c-means family has lost clusters that it started from."""

from functools import cached_property

import numpy as np

from ...engine.stage import Array
from ...passes.nearest import nearest_with_distances, sum_labelled
from ...passes.pairwise import fill_distances, gap_blocks
from ...passes.rows import Metric, Rows, pilot_size, plain_rows
from ..starts.judge import FEWEST_ROWS, MATERIAL, row_counts, weighted_quantile

#: Centres have merged when their gap is under this share of that between their rows' medians.
_MERGED = 0.3
#: Where no K-means partition compares, clusters are blurred under this modified partition
#: coefficient.
_BLURRED = 0.4
TOO_LITTLE = "its centres explain {:.0%} less of the variance"


class Partition:
    """The clusters that some centres make of the rows. `spreads` are their weighted mean D."""

    def __init__(
        self, rows: Rows, metric: Metric, centers: Array, labels: Array, spreads: Array
    ) -> None:
        self._rows, self._metric, self._labels = rows, metric, labels
        self._centers, self._spreads = np.asarray(centers, np.float64), spreads
        self._sums = rows.start(sum_labelled, labels, self._centers)
        self.sizes, self._cost = self._sums.weights, self._sums.costs.sum()

    @cached_property
    def groups(self) -> Array:
        """For each cluster, the first one that it has merged with, or itself."""
        groups = np.arange(len(self._centers))
        for part, gaps in gap_blocks(self._centers, Metric()):
            # Only centres within half a radius of each other are worth a look at the rows.
            is_near = 4 * gaps <= np.minimum(self._spreads[part, None], self._spreads)
            for row in np.flatnonzero(is_near.any(axis=1)):
                apart = -(self._leads[j := part.start + row] + self._leads[:, j]) / 2
                if groups[j] == j:
                    groups[is_near[row] & (groups > j) & (gaps[row] <= _MERGED * apart)] = j
        return groups

    @cached_property
    def _leads(self) -> Array:
        """The median of D_j - D_l over a sample of j's rows, which places them on the line."""
        rows, k = self._rows, len(self._centers)
        sample = rows.subset(rows.spread(min(pilot_size(k), 2**22 // k)))
        table, leads = np.empty((len(sample), k)), np.full((k, k), np.nan)
        fill_distances(sample, plain_rows(self._centers), Metric(), table, root=False)
        labels = table.argmin(axis=1)
        for j in np.unique(labels):
            own = table[labels == j]
            leads[j] = weighted_quantile(
                own[:, j, None] - own, sample.each_weight[labels == j], 1 / 2
            )
        return leads

    @cached_property
    def n_distinct(self) -> int:
        """The clusters that have rows, with those that have merged counted once."""
        return len(set(self.groups[self.sizes > 0].tolist()))

    @cached_property
    def explained(self) -> float:
        """How much lower its cost is than that of one centre."""
        centers, sizes, offsets = self._centers, self.sizes, self._sums.means
        origin = centers[sizes.argmax()] * (not self._metric.cosine)
        mean = sizes @ (means := centers - origin + offsets) / sizes.sum()
        if self._metric.cosine:  # whose one centre has length 1
            return 2 * sizes.sum() * (1 - np.linalg.norm(mean)) - self._cost
        return sizes @ ((means - mean) ** 2 - offsets**2).sum(axis=1)

    def fault(self, start: "Partition", *, same_rows: bool = False) -> str | None:
        """How it has lost clusters of `start`, a partition of the same rows, if it has.

        Other clusters that are as good will do, unless they must have the `same_rows`.
        """
        if (n_lost := start.n_distinct - self.n_distinct) > 0:
            # Halving a round cluster gains a row 0.64 variances of a column, and parting two that
            # lie four deviations apart gains it 4. So under 2, the start had only cut up round
            # ones.
            merged = self.sizes[np.bincount(self.groups)[self.groups] > 1].sum()
            variance = start._cost / (self.sizes.sum() * self._rows.n_columns)
            if same_rows or not merged or (self._cost - start._cost) > 2 * variance * merged:
                return f"{n_lost} of its clusters merged with others or had no rows"
        if same_rows:
            both = start.groups[start._labels], self.groups[self._labels]
            return disagreement(*both, self._rows.weights)
        if (shortfall := self.shortfall(start)) > MATERIAL:
            return TOO_LITTLE.format(shortfall)
        return "it left a cluster without a centre" if self.abandons(start) else None

    def abandons(self, start: "Partition") -> bool:
        """Whether the rows of a sizeable cluster of `start` end twice as far from any centre."""
        k, labels, rows = len(start.sizes), start._nearest[0], self._rows
        before, after = (
            np.bincount(labels, rows.weighted(p._nearest[1]), k) for p in (start, self)
        )
        is_sizeable = np.bincount(labels, row_counts(rows.each_weight), k) >= FEWEST_ROWS
        usual = before.sum() / start.sizes.sum() * start.sizes
        return bool((is_sizeable & (after > 4 * np.maximum(before, usual))).any())

    @cached_property
    def _nearest(self) -> tuple[Array, Array]:
        return nearest_with_distances(self._rows, self._metric, self._centers)

    def shortfall(self, start: "Partition") -> float:
        """The share of the variance that `start` explains and these centres do not."""
        has_any = len(self.sizes) > 1 and start.explained > 0
        return (self._cost - start._cost) / start.explained if has_any else 0.0


def blur(memberships: Array, weights: Array | None = None) -> str | None:
    """The fault of memberships that are most of the way to equal shares."""
    k, squares = memberships.shape[1], np.einsum("ij,ij->i", memberships, memberships)
    coefficient = (k * np.average(squares, weights=weights) - 1) / (k - 1) if k > 1 else 1
    return (
        f"its modified partition coefficient is {coefficient:.2f}"
        if coefficient < _BLURRED
        else None
    )


def disagreement(one: Array, other: Array, weights: Array) -> str | None:
    """The fault of labels that put other rows together, by the adjusted Rand index.

    That is taken in its limit for many rows, so that the weights' units cancel.
    """
    k = 1 + int(max(one.max(), other.max()))
    table = np.bincount(one * k + other, weights if len(weights) else None, k * k).reshape(k, k)
    table = table / table.sum()
    before, after = (table.sum(axis=1) ** 2).sum(), (table.sum(axis=0) ** 2).sum()
    most = (before + after) / 2 - before * after
    index = ((table**2).sum() - before * after) / most if most > np.finfo(np.float32).eps else 1.0
    return f"its labels agree with its start's to {index:.2f}" if index < 1 - MATERIAL else None
