"""The estimators that give each row a membership in each cluster."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..algorithms.cmeans.passes import assign
from ..algorithms.fcm import fcm
from ..algorithms.fpcm import fpcm
from ..algorithms.gath_geva import gath_geva
from ..algorithms.gustafson_kessel import gustafson_kessel
from ..algorithms.kmedoids.fuzzy import fuzzy_kmedoids
from ..algorithms.noise_fcm import noise_fcm
from ..algorithms.pcm import pcm
from ..algorithms.pfcm import pfcm
from ..algorithms.subtractive import subtractive
from ..fields import matrices
from ..passes.sums import Sums
from .base import CenterClusterer, for_each_row
from .crisp import KMedoids


class _WithMemberships(CenterClusterer):
    def predict_memberships(self, X: ArrayLike) -> np.ndarray:
        """Each row's memberships, of shape (n, k)."""
        with self._reading(X) as X:
            return self._widen(self._model.predict_memberships(X))

    def _widen(self, matrix: Any) -> Any:
        """With zeros for the clusters that there were no distinct rows for."""
        if matrix is None or matrix.shape[1] >= (k := len(self.cluster_centers_)):
            return matrix
        return np.pad(matrix, [(0, 0), (0, k - matrix.shape[1])])

    def _publish(self, result: Any, k: int) -> None:
        super()._publish(result, k)
        for name in matrices(result):
            setattr(self, f"{name}_", self._widen(getattr(result, name)))


@dataclass(eq=False, repr=False)
class _CMeans(_WithMemberships):
    _fields: ClassVar[tuple[str, ...]] = ("labels", "n_iter", "objective", "converged")

    n_clusters: int = 8
    _: KW_ONLY
    m: float | str = "auto"
    tol: float = 1e-5
    stop_on: str = "memberships"
    max_iter: int = 1000
    keep_memberships: bool = True
    init: Any = "auto"
    n_init: int | str = "auto"
    scale: str | None = None
    categorical: Any = None
    random_state: Any = 0
    progress: bool | None = None

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the objective of the rows of `X` at the fitted centres, so higher is better.

        Objectives with different `m` or scales do not compare. `GathGeva` gives the rows' mean
        log-likelihood instead.
        """
        with self._reading(X) as X:
            fit, table = self._model, self.result_._read(X)
            rows = inputs.read_rows(table, fit._metric, for_each_row(sample_weight, table.n_rows))
        return -self._misfit(fit._model, assign(rows, fit._model))

    def _misfit(self, model: Any, sums: Sums) -> float:
        return sums.objective


@dataclass(eq=False, repr=False, kw_only=True)
class _InAnyMetric(_CMeans):
    metric: str = "euclidean"
    p: float | None = None
    nan_policy: str = "raise"


class _SummingToOne(_WithMemberships):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's memberships, which sum to 1, of shape (n, k)."""
        return self.predict_memberships(X)


class _WithTypicalities(_SummingToOne, _InAnyMetric):
    def predict_typicalities(self, X: ArrayLike) -> np.ndarray:
        """Each row's typicalities, of shape (n, k)."""
        with self._reading(X) as X:
            return self._widen(self._model.predict_typicalities(X))


class FuzzyCMeans(_SummingToOne, _InAnyMetric):
    """Fuzzy c-means.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    """

    _function = fcm


@dataclass(eq=False, repr=False, kw_only=True)
class PossibilisticCMeans(_InAnyMetric):
    """Possibilistic c-means. Its memberships need not sum to 1, so it has no `predict_proba`.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, omega_, m_, objective_, n_iter_, converged_, result_
    omega_factor_, fixed_centers_
        The values that were used.
    """

    _function = pcm

    variant: str = "1993"
    omega: ArrayLike | None = None
    omega_factor: float | str = "auto"
    fixed_centers: bool | str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class PossibilisticFuzzyCMeans(_WithTypicalities):
    """Possibilistic fuzzy c-means.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, omega_, m_, objective_, n_iter_, converged_, result_
    typicalities_ : ndarray of shape (n, k), or None
    a_, fixed_centers_
        The values that were used.
    """

    _function = pfcm

    a: float | str = "auto"
    b: float = 1.0
    eta: float = 2.0
    omega: ArrayLike | None = None
    omega_factor: float = 1.0
    fixed_centers: bool | str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyPossibilisticCMeans(_WithTypicalities):
    """Fuzzy possibilistic c-means, or FPCM.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    typicalities_ : ndarray of shape (n, k), or None
    """

    _function = fpcm

    eta: float = 2.0


@dataclass(eq=False, repr=False, kw_only=True)
class NoiseFuzzyCMeans(_InAnyMetric):
    """Fuzzy c-means with a noise cluster, whose rows have the label -1.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    noise_distance_, noise_memberships_
        The result's fields of the same names.
    """

    _function = noise_fcm
    _fields = (*_CMeans._fields, "noise_memberships")

    noise_distance: float | str = "auto"


@dataclass(eq=False, repr=False, kw_only=True)
class GustafsonKessel(_SummingToOne, _CMeans):
    """Fuzzy clusters with shapes of their own. `transform` gives Euclidean distances.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    covariances_ : ndarray of shape (k, d, d)
    """

    _function = gustafson_kessel

    volumes: ArrayLike | None = None


class GathGeva(_SummingToOne, _CMeans):
    """Fuzzy clusters of unequal shape, size and density. `transform` gives Euclidean distances.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    covariances_, priors_
        The result's fields of the same names.
    """

    _function = gath_geva

    def _misfit(self, model: Any, sums: Sums) -> float:
        return model.misfit(sums)


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyKMedoids(_SummingToOne, KMedoids):
    """Fuzzy k-medoids, in any metric or on precomputed distances.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, m_, objective_, n_iter_, converged_, result_
    medoid_indices_, center_indices_ : ndarray of shape (k,)
        The medoids' rows.
    """

    _function = fuzzy_kmedoids

    m: float | str = "auto"
    keep_memberships: bool = True

    def _costs(self, X: Any) -> np.ndarray:
        memberships = self._widen(self._model.predict_memberships(X))
        return np.nansum(memberships**self.result_.m * self._distances(X), axis=1)


@dataclass(eq=False, repr=False)
class SubtractiveClustering(_WithMemberships):
    """Subtractive clustering, which finds the number of clusters itself.

    `transform` gives Euclidean distances in the units of `X`. There is no objective to `score`.

    Attributes
    ----------
    cluster_centers_, labels_, memberships_, result_
    n_clusters_, center_indices_, center_potentials_, sigmas_, bounds_, radius_
        The result's fields of the same names.
    """

    _function = subtractive
    _fields = ("labels", "n_clusters", "sigmas", "bounds")

    radius: ArrayLike | str = "auto"
    _: KW_ONLY
    squash: float = 1.25
    accept_ratio: float = 0.5
    reject_ratio: float = 0.15
    bounds: Any = None
    reduction: str = "current"
    categorical: Any = None
    keep_memberships: bool = True
    progress: bool | None = None
