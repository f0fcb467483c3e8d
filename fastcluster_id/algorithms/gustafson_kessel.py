"""Fuzzy clusters with shapes of their own (Gustafson and Kessel 1979)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..engine.stage import Array
from ..fields import declare
from ..passes.sums import Sums
from ..progress import shows_progress
from .cmeans.arguments import check_m, read_cmeans_problem
from .covariance import CovarianceResult, fit_shapes
from .covariance.model import CovarianceModel


@dataclass
class GustafsonKesselModel(CovarianceModel):
    volumes: Array

    per_cluster = (*CovarianceModel.per_cluster, "volumes")

    @property
    def log_gains(self) -> Array:
        return (np.log(self.volumes) + self.shapes[1]) / max(1, self.rank)

    def misfit(self, sums: Sums) -> float:
        """On the scale of a row's log-likelihood."""
        return float(self.rank / 2 * np.log(max(sums.objective, 1e-300)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GustafsonKesselResult(CovarianceResult, kind="gustafson_kessel"):
    """What `gustafson_kessel` returns.

    Attributes
    ----------
    volumes : ndarray of shape (k,)
    """

    volumes: np.ndarray = declare(float, "k", above=0)

    _model_class = GustafsonKesselModel


@inputs.explains_absent
@shows_progress
def gustafson_kessel(
    X: ArrayLike,
    n_clusters: int,
    *,
    volumes: ArrayLike | None = None,
    m: float | str = "auto",
    tol: float = 1e-5,
    stop_on: str = "memberships",
    max_iter: int = 1000,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> GustafsonKesselResult:
    """Find long, thin or tilted fuzzy clusters of about equal size.

    The objective is Σ u^m D, with D = (volume · det F)^(1/d) (x - v)ᵀ F⁻¹ (x - v) for a cluster's
    covariance F. From a start of centres, the first memberships are FCM's.

    volumes : float or array_like of shape (k,), optional
        The determinant of each cluster's norm, by default 1. A larger one gives it fewer rows.
    m : float or "auto"
        The fuzzifier, greater than 1. "auto" is 2; with ``init="auto"`` it is lowered, with a
        warning, while clusters merge or the modified partition coefficient is under 0.4.
    >>> X = [[x, y + x % 2 / 10] for y in (0, 1) for x in range(20)]
    >>> fc.gustafson_kessel(X, 2).predict([[30, 0], [30, 1]]).tolist()
    [0, 1]
    """
    fuzzifier, problem = check_m(m), read_cmeans_problem(locals())
    given = 1 if volumes is None else volumes
    sizes = inputs.read_vector(given, "volumes", problem.k, "cluster", above=0, scalar=True)
    make = partial(GustafsonKesselModel, volumes=sizes)
    _, fields = fit_shapes(problem, make, "Gustafson-Kessel", fuzzifier, keep_memberships)
    return GustafsonKesselResult(**fields)
