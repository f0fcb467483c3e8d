"""Possibilistic c-means (Krishnapuram and Keller 1993, 1996)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from .. import inputs
from ..engine.stage import Array, Step
from ..fields import declare
from ..kernels import membership
from ..progress import shows_progress
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.model import Buffers, ScaledModel, powers
from .cmeans.possibilistic import (
    Method,
    PossibilisticResult,
    Setting,
    check_fixed_centers,
    fit_possibilistic,
)
from .cmeans.trials import FUZZIFIERS


@dataclass
class PCMModel(ScaledModel):
    variant: str = "1993"

    def weigh(self, buffers: Buffers) -> list[Step]:
        if self.variant == "1996":
            return [membership.typical_1996.on(*buffers.arguments(), self.omega)]
        options = buffers.spare, self.omega, 1.0, False, *powers(self.m)
        return [membership.typical_1993.on(*buffers.arguments(), *options)]

    @property
    def label_scales(self) -> Array:
        return self.omega


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PCMResult(PossibilisticResult, kind="pcm"):
    """What `pcm` returns. Its `memberships` are typicalities, which need not sum to 1.

    Attributes
    ----------
    variant : {"1993", "1996"}
    """

    variant: str = declare(str, shown="variant {}")

    _model_class = PCMModel

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs.check_variant(self.variant)


@shows_progress
def pcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    variant: str = "1993",
    omega: ArrayLike | None = None,
    omega_factor: float | str = "auto",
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
) -> PCMResult:
    """Say how typical each row is of each cluster, by possibilistic c-means.

    FCM runs first, to convergence, and its best fit gives the starting centres, m and the scales
    Ω. With both `omega` and an `init` array, the run starts there directly. `tol` and `max_iter`
    are those of the possibilistic run.

    Nothing in the method keeps its centres apart. So if `init`, `m`, `omega`, `omega_factor` and
    `fixed_centers` are all left alone, and FCM's clusters would be lost, the fit lowers m, then
    lowers `omega_factor`, and at last fixes the centres. A warning says what it did.

    omega_factor : float or "auto"
        Multiplies the default scales. "auto" is 1, unless the fit adapts.
    >>> fc.pcm([0, 1, 2, 7, 8, 9], 2).predict_memberships([1, 50]).round(1).tolist()
    [[1.0, 0.0], [0.0, 0.0]]
    """
    variant, fuzzifier = inputs.check_variant(variant), check_m(m)
    problem = read_cmeans_problem(locals())
    factor = None
    if not inputs.is_auto(omega_factor):
        factor = inputs.check_number("omega_factor (or 'auto')", omega_factor, above=0)
    scales = None if omega is None else inputs.read_omega(omega, problem.k)
    fixed = check_fixed_centers(fixed_centers)

    def remedies(setting: Setting) -> Iterator[Setting]:
        # The 1996 typicalities have no m. Below half, the scales leave no row typical.
        for lower in [m for m in FUZZIFIERS if m < setting.m and variant == "1993"][:2]:
            yield (setting := setting._replace(m=lower))
        for smaller in 0.7, 0.5:
            yield setting._replace(omega_factor=smaller)

    is_bare = all(given is None for given in (fuzzifier, factor, scales, fixed))
    method = Method(
        "PCM",
        lambda centers, scales, used: PCMModel(centers, problem.metric, used.m, scales, variant),
        remedies if is_bare else None,
        "init, m, omega, omega_factor and fixed_centers",
    )
    asked = Setting(fuzzifier or 2.0, factor or 1.0, None, bool(fixed), scales)
    return PCMResult(**fit_possibilistic(problem, method, asked, not fuzzifier, keep_memberships))
