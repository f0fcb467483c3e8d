"""Fuzzy c-means (Dunn 1973, Bezdek 1981)."""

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


@dataclass(frozen=True, eq=False)
class FCMResult(IterativeResult):
    memberships: Floats | None
    m: float

    def predict_memberships(self, X: ArrayLike) -> Floats:
        X = rows_for(self.metric, self._read(X), self.nan_policy)
        return update_memberships(
            X, self.centers, self.m, metric=self.metric, p=self.p, nan_policy=self.nan_policy
        )

    def predict(self, X: ArrayLike) -> Indices:
        """The cluster in which each row has its largest membership."""
        return self.predict_memberships(X).argmax(axis=1)


def memberships_from_distances(squared_distances: ArrayLike, m: float = 2.0) -> Floats:
    """Memberships from an (n, k) matrix of squared distances:

        u_ij = 1 / Σ_l (D_ij / D_il)^(1/(m−1))
             = c_ij / Σ_l c_il,   where c_ij = (min_l D_il / D_ij)^(1/(m−1))

    The second form cannot overflow, because c ≤ 1. Reading 0/0 as 1 in it splits a row that
    lies on several centres equally among them.
    """
    if not m > 1:
        raise ValueError(f"m must be greater than 1, got {m}")
    D = as_rows(squared_distances, "squared_distances")
    nearest = D.min(axis=1, keepdims=True)
    closeness = np.divide(nearest, D, out=np.ones_like(D), where=D > 0) ** (1 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def update_memberships(
    X: ArrayLike,
    centers: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> Floats:
    """The memberships of the rows of X in the given centres."""
    return memberships_from_distances(squared_distances(X, centers, metric, p, nan_policy), m)


def update_centers(
    X: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> Floats:
    """v_j = Σ_i w_i u_ij^m x_i / Σ_i w_i u_ij^m"""
    check_row_order(X, memberships, sample_weight)
    X, U = as_rows(X, nan_policy=nan_policy), as_rows(memberships, "memberships")
    w = as_weights(sample_weight, len(X))
    return weighted_means(X, w[:, None] * U**m)


def fcm_objective(
    X: ArrayLike,
    centers: ArrayLike,
    memberships: ArrayLike,
    m: float = 2.0,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> float:
    """J = Σ_ij w_i u_ij^m D_ij"""
    check_row_order(X, memberships, sample_weight)
    D, U = squared_distances(X, centers, metric, p, nan_policy), as_rows(memberships, "memberships")
    w = as_weights(sample_weight, len(D)) * shares(as_rows(X, nan_policy=nan_policy))
    return float(np.sum(w[:, None] * U**m * D))


def fcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    m: float = 2.0,
    tol: float = 1e-5,
    stop_on: str = "memberships",
    max_iter: int = 1000,
    init: ArrayLike | None = None,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> FCMResult:
    """Minimise J = Σ_ij w_i u_ij^m D_ij by updating the centres and the memberships in turn.

    U_0 is `init_memberships`, or comes from the centres `init`. Then for t = 1, 2, ...

        V_t from U_(t−1),   U_t from V_t,   until max |U_t − U_(t−1)| < tol

    The objective recorded for iteration t is J(U_t, V_t). Textbooks print J(U_(t−1), V_t), and
    with ``stop_on="objective"`` the run ends when that changes by less than `tol`.
    """
    check_row_order(X, init_memberships, sample_weight)
    if (init is None) == (init_memberships is None):
        raise ValueError("give exactly one of init and init_memberships")
    names = column_names(X)
    X = rows_for(metric, X, nan_policy, sample_weight)
    n, d = X.shape
    w = as_weights(sample_weight, n)

    counted = (w * shares(X))[:, None]
    V: Floats | None = None
    if init_memberships is None:
        V = starting_centers(init, n_clusters, d, metric)
        U = update_memberships(X, V, m, metric=metric, p=p, nan_policy=nan_policy)
    else:
        U = as_rows(init_memberships, "init_memberships")
        if U.shape != (n, n_clusters):
            raise ValueError(f"init_memberships must have shape {(n, n_clusters)}, got {U.shape}")

    history: list[float] = []
    printed = np.inf
    while True:
        old_U, old_printed = U, printed
        V = weighted_means(X, w[:, None] * U**m, V, metric)
        D = squared_distances(X, V, metric, p)
        U = memberships_from_distances(D, m)

        history.append(float(np.sum(counted * U**m * D)))
        printed = float(np.sum(counted * old_U**m * D))
        change = printed - old_printed if stop_on == "objective" else largest_change(U, old_U, w)
        converged = abs(change) < tol
        if converged or len(history) >= max_iter:
            break

    return FCMResult(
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
    )
