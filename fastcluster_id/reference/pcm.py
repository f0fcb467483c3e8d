"""Possibilistic c-means (Krishnapuram and Keller 1993, 1996).

A typicality says how well a row fits one cluster, whatever the other clusters do. An outlier is
typical of none, so it hardly pulls on any centre. Each cluster has a fixed scale Ω_j, in the
units of D.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .common import (
    Floats,
    Indices,
    IterativeResult,
    as_rows,
    as_weights,
    check_row_order,
    column_names,
    largest_change,
    rows_for,
    shares,
    starting_centers,
    weighted_means,
)
from .distance import squared_distances
from .fcm import fcm


@dataclass(frozen=True, eq=False)
class PCMResult(IterativeResult):
    """`memberships` holds the typicalities."""

    memberships: Floats | None
    m: float
    omega: Floats
    variant: str

    def predict_memberships(self, X: ArrayLike) -> Floats:
        D = squared_distances(
            rows_for(self.metric, self._read(X), self.nan_policy), self.centers, self.metric, self.p
        )
        return typicalities_from_distances(D, self.omega, self.m, variant=self.variant)

    def predict(self, X: ArrayLike) -> Indices:
        """The cluster of which each row is most typical."""
        D = squared_distances(
            rows_for(self.metric, self._read(X), self.nan_policy), self.centers, self.metric, self.p
        )
        T = typicalities_from_distances(D, self.omega, self.m, variant=self.variant)
        return most_typical(T, D, self.omega)


def relative_distances(D: Floats, omega: ArrayLike) -> Floats:
    """D / Ω. For Ω = 0 this is 0 on the centre and infinite everywhere else."""
    with np.errstate(divide="ignore", over="ignore"):
        return np.divide(D, np.asarray(omega, dtype=np.float64), out=np.zeros_like(D), where=D > 0)


def most_typical(T: Floats, D: Floats, omega: Floats) -> Indices:
    """argmax_j t_ij. Where the largest have been rounded to 0 or 1, D / Ω still ranks them."""
    return np.where(
        T.max(axis=1) % 1, T.argmax(axis=1), relative_distances(D, omega).argmin(axis=1)
    )


def typicalities_from_distances(
    squared_distances: ArrayLike, omega: ArrayLike, m: float = 2.0, *, variant: str = "1993"
) -> Floats:
    """Typicalities from an (n, k) matrix of squared distances:

    1993:   t_ij = 1 / (1 + (D_ij / Ω_j)^(1/(m−1)))
    1996:   t_ij = exp(−D_ij / Ω_j)
    """
    ratio = relative_distances(as_rows(squared_distances, "squared_distances"), omega)
    if variant == "1996":
        return np.exp(-ratio)
    if variant != "1993":
        raise ValueError(f"variant must be '1993' or '1996', got {variant!r}")
    if not m > 1:
        raise ValueError(f"m must be greater than 1, got {m}")
    with np.errstate(over="ignore"):  # an infinite power gives t = 0, which is right
        return 1 / (1 + ratio ** (1 / (m - 1)))


def update_typicalities(
    X: ArrayLike,
    centers: ArrayLike,
    omega: ArrayLike,
    m: float = 2.0,
    *,
    variant: str = "1993",
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> Floats:
    """The typicalities of the rows of X for the given centres."""
    D = squared_distances(X, centers, metric, p, nan_policy)
    return typicalities_from_distances(D, omega, m, variant=variant)


def estimate_omega(
    X: ArrayLike,
    centers: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """Ω_j = Σ_i w_i u_ij^m D_ij / Σ_i w_i u_ij^m, or 0 for a cluster without weight."""
    check_row_order(X, memberships, sample_weight)
    D = squared_distances(X, centers, metric, p, nan_policy)
    w = as_weights(sample_weight, len(D)) * shares(as_rows(X, nan_policy=nan_policy))
    W = w[:, None] * as_rows(memberships, "memberships") ** m
    totals = W.sum(axis=0)
    return np.divide((W * D).sum(axis=0), totals, out=np.zeros_like(totals), where=totals > 0)


def possibilistic_start(
    X: Floats,
    k: int,
    w: Floats,
    m: float,
    tol: float,
    init: ArrayLike | None,
    init_memberships: ArrayLike | None,
    omega: ArrayLike | None,
    omega_factor: float,
    metric: str,
    p: float | None,
) -> tuple[Floats, Floats]:
    """The starting centres and the scales Ω. Unless both are given, FCM runs first."""
    check_row_order(X, init_memberships)
    if omega is not None and init_memberships is None:
        V = starting_centers(init, k, X.shape[1], metric)
    else:
        fuzzy = fcm(
            X,
            k,
            m=m,
            tol=tol if 0 < tol < 1e-5 else 1e-5,
            init=init,
            init_memberships=init_memberships,
            metric=metric,
            p=p,
            nan_policy="omit",
            sample_weight=w,
        )
        V = fuzzy.centers
        if omega is None:
            U = fuzzy.predict_memberships(X)
            omega = omega_factor * estimate_omega(
                X, V, U, m, metric=metric, p=p, nan_policy="omit", sample_weight=w
            )
    return V, np.full(k, omega, dtype=np.float64)


def pcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    variant: str = "1993",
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
) -> PCMResult:
    """Update the centres and the typicalities in turn, until T moves by less than `tol`.

        1993:   J = Σ_ij w_i (t_ij^m D_ij + Ω_j (1 − t_ij)^m)
        1996:   J = Σ_ij w_i (t_ij D_ij + Ω_j (t_ij ln t_ij − t_ij))

    The factor of D_ij is also the weight of row i in centre j. The term in Ω is the penalty
    without which T = 0 would be the minimum.
    """
    check_row_order(X, init_memberships, sample_weight)
    names = column_names(X)
    X = rows_for(metric, X, nan_policy, sample_weight)
    w = as_weights(sample_weight, len(X))
    V, omega = possibilistic_start(
        X, n_clusters, w, m, tol, init, init_memberships, omega, omega_factor, metric, p
    )
    power = m if variant == "1993" else 1.0

    D = squared_distances(X, V, metric, p)
    T = typicalities_from_distances(D, omega, m, variant=variant)
    history: list[float] = []
    converged = False
    while not converged and len(history) < max_iter:
        old_T = T
        V = weighted_means(X, w[:, None] * T**power, V, metric)
        D = squared_distances(X, V, metric, p)
        T = typicalities_from_distances(D, omega, m, variant=variant)

        penalty = (1 - T) ** m if variant == "1993" else t_log_t(T) - T
        history.append(float(np.sum((w * shares(X))[:, None] * (T**power * D + omega * penalty))))
        converged = largest_change(T, old_T, w) < tol

    return PCMResult(
        centers=V,
        labels=most_typical(T, D, omega),
        feature_names=names,
        objective_history=np.array(history),
        converged=bool(converged),
        metric=metric,
        p=p,
        nan_policy=nan_policy,
        memberships=T if keep_memberships else None,
        m=m,
        omega=omega,
        variant=variant,
    )


def t_log_t(T: Floats) -> Floats:
    """t ln t, with its limit 0 at t = 0."""
    return T * np.log(np.where(T > 0, T, 1.0))
