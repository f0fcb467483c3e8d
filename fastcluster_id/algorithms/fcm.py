"""Fuzzy c-means (Dunn 1973, Bezdek 1981)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ..progress import shows_progress
from .cmeans import CMeansResult
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.fuzzy import conclude, fit_fuzzy


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FCMResult(CMeansResult, kind="fcm"):
    """What `fcm` returns. Each row's memberships sum to 1."""


@shows_progress
def fcm(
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
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> FCMResult:
    """Share each row among clusters, by fuzzy c-means.

    The objective is Σ u^m D, where u is a membership and D the squared distance.

    >>> fc.fcm([0, 1, 8, 9], 2).centers.round(1).tolist()
    [[0.5], [8.5]]
    """
    fuzzifier = check_m(m)
    problem = read_cmeans_problem(locals())
    fit = fit_fuzzy(problem, fuzzifier, "FCM")
    return FCMResult(**conclude(problem, fit, "FCM", fuzzifier, keep_memberships))
