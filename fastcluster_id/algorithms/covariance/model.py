"""C-means models whose clusters have covariances, kept safe from singular ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from ...engine.buffers import round_up
from ...engine.loads import QUAD
from ...engine.stage import Array, Step
from ...kernels import sums as sum_kernels
from ...kernels import tiles
from ...passes.rows import Metric, Rows, pilot_size
from ...passes.sums import Sums
from ...passes.tile import FLOAT64, Centers, Tile
from ..cmeans.model import Buffers, Model
from ..cmeans.partition import blur
from ..cmeans.passes import Iteration, Memberships
from . import kernels

#: Where the whole data is round, a cluster's variances are at least this share of its largest.
_THINNEST, _SMALLEST = 1e-8, 1e-16
#: A combination of standardised columns with less variance than this is taken as constant.
_FLAT = 1e-12
#: Two clusters have merged if no row's memberships in them differ by this.
_ALIKE = 0.25


class Moments(NamedTuple):
    centers: Array
    covariances: Array
    #: Each cluster's sum of plain memberships.
    sizes: Array


@dataclass
class Scattering(Model):
    """FCM, with the sums for covariances too."""

    def bind(self, rows: Rows, dtype: Any, *, shift: bool = False) -> Centers:
        k, d = self.centers.shape
        bound = Centers(rows, self.metric, k, FLOAT64, shift=shift, products=False)
        bound.extra_sums = k * round_up(d, QUAD)
        return self.with_state(bound)

    @property
    def row_cost(self) -> float:
        return super().row_cost + 0.06 * self.centers.size * (self.centers.shape[1] + 8)

    @property
    def suits_float32(self) -> bool:
        return False

    def weigh(self, buffers: Buffers) -> list[Step]:
        members = buffers.members[0] if len(buffers.members[0]) else np.empty_like(buffers.table)
        tally = kernels.add_members.on(buffers.k, members, buffers.row_weights, buffers.partials)
        return [*super().weigh(buffers._replace(members=[members])), tally]

    def add_sums(self, tile: Tile, weights: Array, partials: Array) -> list[Step]:
        bound, rows = tile.centers, None
        steps = [sum_kernels.add_weights.on(bound.k, weights, partials)]
        if bound.is_wide:
            steps.append(
                tiles.load_rows.on(tile.rows.data, None, bound.origin, rows := tile.new_rows())
            )
        tables = weights, tile.columns, rows, bound.shifted, tile.new_table(bound.d)
        return [*steps, kernels.add_scatter.on(bound.k, *tables, partials)]

    def moments(self, sums: Sums, origin: Array) -> Moments:
        (k, d), moves = self.centers.shape, sums.means
        size, weights = round_up(d, QUAD), np.where(sums.weights, sums.weights, 1)
        scatter = sums.table[-k * size :].reshape(k, size, -1)[:, :d, :d] / weights[:, None, None]
        scatter -= moves[:, :, None] * (self.centers - origin[..., :d] + moves)[:, None]
        covariances = np.where(np.tri(d, dtype=bool), scatter, scatter.transpose(0, 2, 1))
        return Moments(self.centers + moves, covariances, sums.table[:k, kernels.MEMBERS].copy())

    def moments_of(self, rows: Rows) -> Moments:
        run = rows.start(Iteration, self, FLOAT64)
        return self.moments(run.run(self), run.origin)


def covariance_of(rows: Rows) -> Array:
    """Of shape (1, d, d)."""
    centre = rows.take(rows.spread(1))
    for _ in range(2):  # the first row may be far out, which costs precision
        centre, covariance, _ = Scattering(centre, Metric(), 2.0).moments_of(rows)
    return covariance


def whitening_of(covariance: Array) -> tuple[Array, float]:
    """What makes the whole data round, with zeros for flat directions; and ln det of the rest."""
    deviations = np.sqrt(covariance.diagonal().clip(min=0))
    inverse = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
    variances, axes = np.linalg.eigh(covariance * inverse * inverse[:, None])
    kept = variances > _FLAT
    whitening = np.zeros_like(covariance)
    whitening[: kept.sum()] = (axes[:, kept] / np.sqrt(variances[kept])).T * inverse
    scale = np.log(deviations[deviations > 0]).mean() if kept.any() else 0.0
    volume = (np.log(variances[kept]) + 2 * scale).sum()
    return whitening, float(volume)


@dataclass
class CovarianceModel(Scattering):
    """Measures by the inverse covariances, within the directions in which the data varies."""

    covariances: Array
    whitening: Array
    log_volume: float
    resolutions: Array | None

    per_cluster: ClassVar[tuple[str, ...]] = ("centers", "covariances")
    placed: ClassVar[tuple[str, ...]] = ("roots",)
    is_smooth = False

    @cached_property
    def _whitened(self) -> tuple[Array, Array, Array, Array]:
        """A basis in which the data is round; the covariances there, their variances and floors."""
        basis = self.whitening[self.whitening.any(axis=1)]
        variances = np.linalg.eigvalsh(covariances := basis @ self.covariances @ basis.T)
        return basis, covariances, variances, np.maximum(_THINNEST * variances[:, -1:], _SMALLEST)

    @cached_property
    def shapes(self) -> tuple[Array, Array]:
        """Each cluster's own whitening, and its ln det F."""
        basis, covariances, variances, floors = self._whitened
        variances = np.maximum(variances, floors)
        if self.n_flat:
            own = np.linalg.eigh(covariances)[1].mT / np.sqrt(variances)[:, :, None]
        else:  # `eigh` wakes BLAS's threads, which would then spin beside the next pass
            own = np.linalg.inv(np.linalg.cholesky(covariances))
        return own @ basis, np.log(variances).sum(1) + self.log_volume

    @property
    def n_flat(self) -> int:
        """How many directions of all clusters have less variance than the bound allows."""
        return int(np.less(*self._whitened[2:]).sum())

    @property
    def rank(self) -> int:
        return self.shapes[0].shape[1]

    @property
    def log_gains(self) -> Array:
        """Of what each cluster's squared Mahalanobis distances are multiplied by."""
        return np.zeros(len(self.centers))

    @cached_property
    def roots(self) -> Array:
        k, d = self.centers.shape
        roots, own = np.zeros((k, round_up(d, QUAD), d)), self.shapes[0]
        roots[:, : self.rank] = np.linalg.qr(own, "r") * np.exp(self.log_gains / 2)[:, None, None]
        return roots

    def measure(self, tile: Tile) -> list[Step]:
        bound = tile.centers
        inputs = tile.columns[: bound.d], bound.shifted, bound.state["roots"]
        return [tile.load(), kernels.by_shapes.on(*inputs, tile.table)]

    def following(self, sums: Sums, origin: Array, rounding: Array) -> Self:
        moments = self.moments(sums, origin)
        moments.covariances[sums.weights == 0] = self.covariances[sums.weights == 0]
        return self.with_moments(moments)

    def _some_memberships(self, rows: Rows) -> Array:
        sample = rows.subset(rows.spread(pilot_size(len(self.centers))))
        model = replace(self, m=min(self.m, 2.0))  # a larger one evens out even distinct clusters
        return Memberships(sample, model).at(model).T

    def fault(self, rows: Rows) -> str | None:
        """How it has lost clusters, if it has."""
        if (n_lost := len(self.centers) - self.count_distinct(rows)) > 0:
            return f"{n_lost} of its clusters merged with others or had no rows"
        return blur(self._some_memberships(rows).T)

    def count_distinct(self, rows: Rows) -> int:
        """Clusters can share a centre and yet differ in shape, so their memberships decide."""
        k, members = len(self.centers), self._some_memberships(rows)
        return sum(
            bool(own.max() > _ALIKE / k and (abs(own - members[:j]).max(axis=1) > _ALIKE).all())
            for j, own in enumerate(members)
        )

    def with_moments(self, moments: Moments) -> Self:
        covariances = moments.covariances
        if self.resolutions is not None:  # a value stands for an interval, with this variance
            covariances = covariances + np.diag(self.resolutions**2 / 12)
        return replace(self, centers=moments.centers, covariances=covariances)
