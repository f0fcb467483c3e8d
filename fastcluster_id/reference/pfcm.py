"""Possibilistic fuzzy c-means (Pal, Pal, Keller and Bezdek 2005).

Each row has both memberships, which keep the centres apart, and typicalities, which weaken the
pull of outliers.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .common import (
    Floats,
    as_weights,
    check_row_order,
    column_names,
    largest_change,
    rows_for,
    shares,
    weighted_means,
)
from .distance import squared_distances
from .fcm import FCMResult, memberships_from_distances
from .pcm import possibilistic_start, typicalities_from_distances


@dataclass(frozen=True, eq=False)
class PFCMResult(FCMResult):
    """`memberships` holds U, and the labels follow U."""

    typicalities: Floats | None
    omega: Floats


def pfcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    a: float = 1.0,
    b: float = 1.0,
    eta: float = 2.0,
    omega: ArrayLike | None = None,
    omega_factor: float = 1.0,
    m: float = 2.0,
    tol: float = 1e-5,
    max_iter: int = 1000,
    init: ArrayLike | None = None,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> PFCMResult:
    """Minimise J = Σ_ij w_i (W_ij D_ij + Ω_j (1 − t_ij)^η) by repeating

        v_j  = Σ_i w_i W_ij x_i / Σ_i w_i W_ij,   where W_ij = a u_ij^m + b t_ij^η
        u_ij = 1 / Σ_l (D_ij / D_il)^(1/(m−1))
        t_ij = 1 / (1 + (b D_ij / Ω_j)^(1/(η−1)))

    until U and T both move by less than `tol`.
    """
    check_row_order(X, init_memberships, sample_weight)
    names = column_names(X)
    X = rows_for(metric, X, nan_policy, sample_weight)
    w = as_weights(sample_weight, len(X))
    V, omega = possibilistic_start(
        X, n_clusters, w, m, tol, init, init_memberships, omega, omega_factor, metric, p
    )

    D = squared_distances(X, V, metric, p)
    U = memberships_from_distances(D, m)
    T = typicalities_from_distances(b * D, omega, eta)
    W = a * U**m + b * T**eta
    history: list[float] = []
    converged = False
    while not converged and len(history) < max_iter:
        old_U, old_T = U, T
        V = weighted_means(X, w[:, None] * W, V, metric)
        D = squared_distances(X, V, metric, p)
        U = memberships_from_distances(D, m)
        T = typicalities_from_distances(b * D, omega, eta)
        W = a * U**m + b * T**eta

        history.append(float(np.sum((w * shares(X))[:, None] * (W * D + omega * (1 - T) ** eta))))
        converged = max(largest_change(U, old_U, w), largest_change(T, old_T, w)) < tol

    return PFCMResult(
        centers=V,
        labels=U.argmax(axis=1),
        feature_names=names,
        objective_history=np.array(history),
        converged=bool(converged),
        metric=metric,
        p=p,
        nan_policy=nan_policy,
        memberships=U if keep_memberships else None,
        m=m,
        typicalities=T if keep_memberships else None,
        omega=omega,
    )
