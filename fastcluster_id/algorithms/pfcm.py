"""Possibilistic fuzzy c-means (Pal, Pal, Keller and Bezdek 2005)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..distributed import lazy_on_dask
from ..engine.stage import Step
from ..fields import declare
from ..kernels import membership
from ..progress import shows_progress
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.model import Buffers, ScaledModel, is_mild, powers
from .cmeans.passes import predict_matrix
from .cmeans.possibilistic import (
    Method,
    PossibilisticResult,
    Setting,
    check_fixed_centers,
    fit_possibilistic,
)


@dataclass
class PFCMModel(ScaledModel):
    a: float
    b: float
    eta: float

    matrices = ("memberships", "typicalities")

    def weigh(self, buffers: Buffers) -> list[Step]:
        options = buffers.spare, self.omega, self.b, True, *powers(self.eta)
        return [
            membership.fuzzy.on(*buffers.arguments(0), buffers.spare, self.a, *powers(self.m)),
            membership.typical_1993.on(*buffers.arguments(1), *options),
        ]

    @property
    def suits_float32(self) -> bool:
        gains_are_mild = min(self.a or 1, self.b) >= 1e-6 and max(self.a, self.b) <= 1e3
        return super().suits_float32 and is_mild(self.eta, len(self.centers)) and gains_are_mild


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PFCMResult(PossibilisticResult, kind="pfcm"):
    """What `pfcm` returns. Its `memberships` are fuzzy, and decide the labels.

    Attributes
    ----------
    typicalities : ndarray of shape (n, k), or None
        None with ``keep_memberships=False``.
    a, b, eta : float
        The values that were used.
    """

    typicalities: np.ndarray | None = declare(float, "n", "k", optional=True)
    a: float = declare(float, at_least=0, shown="a = {:g}")
    b: float = declare(float, above=0, shown="b = {:g}")
    eta: float = declare(float, above=1, shown="eta = {:g}")

    _model_class = PFCMModel

    @lazy_on_dask
    def predict_typicalities(self, X: ArrayLike) -> np.ndarray:
        """Each row's typicalities, of shape (n, k).

        >>> fc.pfcm([0, 1, 2, 7, 8, 9], 2).predict_typicalities([1, 50]).round(1).tolist()
        [[1.0, 0.0], [0.0, 0.0]]
        """
        return predict_matrix(self._read(X), self._model, which=1)


@shows_progress
def pfcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    a: float | str = "auto",
    b: float = 1.0,
    eta: float = 2.0,
    omega: ArrayLike | None = None,
    omega_factor: float = 1.0,
    fixed_centers: bool | str = "auto",
    m: float | str = "auto",
    tol: float = 1e-5,
    stop_on: str = "memberships",
    max_iter: int = 1000,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> PFCMResult:
    """Give each row both memberships and typicalities, by possibilistic fuzzy c-means.

    The memberships u keep the centres apart, and the typicalities t weaken the pull of outliers.
    The best FCM fit gives the start, unless both `omega` and an `init` array are given. The run
    stops when neither matrix changes by `tol` or more. D is the squared distance.

    a : float or "auto"
        The memberships' weight, at least 0. "auto" is 1. With ``init="auto"`` it is raised, with a
        warning, if FCM's clusters would be lost; where no value keeps them, the centres are fixed.
    b : float
        The typicalities' weight, above 0. A row pulls on a centre with a·u^m + b·t^eta.
    eta : float
        The typicalities' exponent, greater than 1: t = 1 / (1 + (b·D/Ω)^(1/(eta-1))).
    omega_factor : float
        Multiplies the default scales.
    >>> fc.pfcm([0, 1, 2, 7, 8, 9], 2).typicalities[:3, 0].round(1).tolist()
    [0.4, 1.0, 0.4]
    """
    gain = None if inputs.is_auto(a) else inputs.check_number("a (or 'auto')", a, at_least=0)
    b, fixed = inputs.check_number("b", b, above=0), check_fixed_centers(fixed_centers)
    factor = 1.0 if inputs.is_auto(omega_factor) else omega_factor
    factor = inputs.check_number("omega_factor", factor, above=0)
    eta, fuzzifier = inputs.check_number("eta", eta, above=1), check_m(m)
    problem = read_cmeans_problem(locals(), n_matrices=2)
    method = Method(
        "PFCM",
        lambda centers, scales, used: PFCMModel(
            centers, problem.metric, used.m, scales, used.a or 0.0, b, eta
        ),
        _raise_a if gain is None and fixed is None else None,
        "init, a and fixed_centers",
    )
    scales = None if omega is None else inputs.read_omega(omega, problem.k)
    asked = Setting(fuzzifier or 2.0, factor, 1.0 if gain is None else gain, bool(fixed), scales)
    return PFCMResult(**fit_possibilistic(problem, method, asked, not fuzzifier, keep_memberships))


def _raise_a(setting: Setting) -> list[Setting]:
    return [
        setting._replace(a=float(f"{10 ** (j / 2):.0e}")) for j in range(1, 7)
    ]  # 3, 10, 30, ...
