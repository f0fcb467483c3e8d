"""Fuzzy maximum-likelihood clustering (Gath and Geva 1989)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..engine.stage import Array, Step
from ..fields import declare
from ..passes.sums import Sums
from ..progress import shows_progress
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.model import Buffers
from .covariance import CovarianceResult, fit_shapes, kernels
from .covariance.model import CovarianceModel, Moments


@dataclass
class GathGevaModel(CovarianceModel):
    priors: Array

    per_cluster = (*CovarianceModel.per_cluster, "priors")
    placed = ("roots", "offsets")

    @property
    def offsets(self) -> Array:
        """ln(√det F / prior)."""
        return self.shapes[1] / 2 - np.log(self.priors.clip(min=1e-300))

    def weigh(self, buffers: Buffers) -> list[Step]:
        tables = buffers.row_weights, buffers.table, buffers.partials
        return [kernels.exponentiate.on(buffers.state["offsets"], *tables), *super().weigh(buffers)]

    def with_moments(self, moments: Moments) -> Self:
        return replace(super().with_moments(moments), priors=moments.sizes / moments.sizes.sum())

    def misfit(self, sums: Sums) -> float:
        """Minus the rows' mean log-likelihood."""
        total = sums.table[0, kernels.LIKELIHOOD] / sums.table[: sums.k, kernels.MEMBERS].sum()
        return float(self.rank * np.log(2 * np.pi) / 2 - total)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GathGevaResult(CovarianceResult, kind="gath_geva"):
    """What `gath_geva` returns.

    Attributes
    ----------
    priors : ndarray of shape (k,)
        Each cluster's mean membership.
    log_likelihood : float
        The rows' mean, under the mixture of Gaussians. Compare fits by this, not by `objective`.
    """

    priors: np.ndarray = declare(float, "k", at_least=0)
    log_likelihood: float = declare(float, shown="log-likelihood {:.5g} a row")

    _model_class = GathGevaModel


@inputs.explains_absent
@shows_progress
def gath_geva(
    X: ArrayLike,
    n_clusters: int,
    *,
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
) -> GathGevaResult:
    """Find fuzzy clusters of unequal shape, size and density.

    The memberships are FCM's, for D = √(det F) / prior · exp((x - v)ᵀ F⁻¹ (x - v) / 2) with a
    cluster's covariance F. The objective Σ u^m D need not fall. From a start of centres, the first
    memberships are FCM's.

    n_init : int
        How many starts to try. The highest likelihood wins.
    m : float or "auto"
        The fuzzifier, greater than 1. "auto" is 2; with ``init="auto"`` it is lowered, with a
        warning, while clusters merge or the modified partition coefficient is under 0.4.
    >>> fc.gath_geva([0, 0.1, 0.2, 0.3, 4, 7, 10, 13], 2).labels.tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    fuzzifier, problem = check_m(m), read_cmeans_problem(locals())
    make = partial(GathGevaModel, priors=np.ones(problem.k))
    fit, fields = fit_shapes(problem, make, "Gath-Geva", fuzzifier, keep_memberships)
    return GathGevaResult(**fields, log_likelihood=-fit.model.misfit(fit.survey.sums))
