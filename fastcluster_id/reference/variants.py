"""Four variants of fuzzy c-means, which differ only in how a state weighs the rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .common import (
    Floats,
    Indices,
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
from .fcm import FCMResult, fcm, memberships_from_distances, update_memberships

#: From the centres, and the memberships that they came from: the fields that follow, each row's
#: pull on each centre, and the objective.
Weigh = Callable[[Floats, Floats], tuple[dict[str, Any], Floats, float]]


@dataclass(frozen=True, eq=False)
class NoiseFCMResult(FCMResult):
    noise_distance: float

    def _with_noise(self, X: ArrayLike) -> Floats:
        rows = rows_for(self.metric, self._read(X), self.nan_policy)
        D = squared_distances(rows, self.centers, self.metric, self.p)
        return with_noise(D, self.noise_distance, self.m)

    def predict_memberships(self, X: ArrayLike) -> Floats:
        return self._with_noise(X)[:, :-1]

    def predict(self, X: ArrayLike) -> Indices:
        return noise_labels(self._with_noise(X))


@dataclass(frozen=True, eq=False)
class FPCMResult(FCMResult):
    typicalities: Floats | None


@dataclass(frozen=True, eq=False)
class CovarianceResult(FCMResult):
    covariances: Floats
    #: Gives the memberships of new rows.
    rule: Callable[[Floats], Floats]
    priors: Floats | None = None

    def predict_memberships(self, X: ArrayLike) -> Floats:
        return self.rule(self._read(X))


class Run:
    """The arguments that the variants share, read; and their loop."""

    def __init__(self, given: dict[str, Any]) -> None:
        check_row_order(given["X"], given["init_memberships"], given["sample_weight"])
        self.given, self.m = given, given["m"]
        self.metric, self.p = given.get("metric", "euclidean"), given.get("p")
        self.X = rows_for(
            self.metric, given["X"], given.get("nan_policy", "raise"), given["sample_weight"]
        )
        self.w = as_weights(given["sample_weight"], len(self.X))[:, None]
        self.counted = self.w * shares(self.X)[:, None]

    def distances(self, V: Floats) -> Floats:
        return squared_distances(self.X, V, self.metric, self.p)

    def iterate(self, weigh: Weigh, first: Weigh | None = None, init: Any = None) -> dict[str, Any]:
        """As `fcm`. A start of centres is weighed by `first`, if that differs."""
        given, k, V = self.given, self.given["n_clusters"], None
        if init is None and given["init_memberships"] is not None:
            U = as_rows(given["init_memberships"], "init_memberships")
            state, pulls = {"memberships": U}, U**self.m
        else:
            init = given["init"] if init is None else init
            V = starting_centers(init, k, self.X.shape[1], self.metric)
            state, pulls, _ = (first or weigh)(V, np.empty(0))

        history: list[float] = []
        converged = False
        while not converged and len(history) < given["max_iter"]:
            V, old = weighted_means(self.X, self.w * pulls, V, self.metric), state
            state, pulls, objective = weigh(V, old["memberships"])
            history.append(objective)
            matrices = old.keys() & {"memberships", "typicalities"}
            changes = (largest_change(state[n], old[n], self.w[:, 0]) for n in matrices)
            converged = max(changes) < given["tol"]

        return {
            "centers": V,
            "labels": state["memberships"].argmax(axis=1),
            "feature_names": column_names(given["X"]),
            "objective_history": np.array(history),
            "converged": converged,
            "metric": self.metric,
            "p": self.p,
            "nan_policy": given.get("nan_policy", "raise"),
            "m": self.m,
            **state,
            **dict.fromkeys(() if given["keep_memberships"] else matrices),
        }


def with_noise(D: Floats, noise_distance: float, m: float) -> Floats:
    """The memberships, with the noise cluster's last."""
    return memberships_from_distances(np.column_stack([D, np.full(len(D), noise_distance**2)]), m)


def noise_labels(U: Floats) -> Indices:
    return np.where(U.argmax(axis=1) == U.shape[1] - 1, -1, U.argmax(axis=1))


def far_fence(distances: Floats, w: Floats) -> float:
    def quantile(values: Floats, share: float, rows: Any = slice(None)) -> float:
        return float(np.quantile(values[rows], share, weights=w[rows], method="inverted_cdf"))

    nearest, labels = distances.min(axis=1), distances.argmin(axis=1)
    medians = np.full(distances.shape[1], quantile(nearest, 0.5))
    for j in range(len(medians)):
        own = (labels == j) & (w > 0)
        if w[own].sum() >= 0.05 * w.sum() and np.maximum(w[own], 1).sum() >= 20:
            medians[j] = quantile(nearest, 0.5, own)
    scaled = nearest * medians.max() / np.where(medians, medians, medians.max() or 1)[labels]
    q1, q3 = (quantile(scaled if medians.any() else nearest, share) for share in (0.25, 0.75))
    return max(q3 + 3 * (q3 - q1), 1.25 * q3)


def noise_fcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    noise_distance: float | str = "auto",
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
) -> NoiseFCMResult:
    """FCM with one more cluster, at the distance δ from every row (Davé 1991):

        J = Σ_i w_i (Σ_j u_ij^m D_ij + δ² u_i,noise^m)

    For "auto", the run starts from FCM's end, and δ = max(Q3 + 3 (Q3 − Q1), 1.25 Q3) for the
    quartiles of the rows' distances to their centres there. Those are first scaled, so that each
    cluster has the largest median. One under 20 rows or 5% counts as having the median of all rows.
    """
    run, start, delta = Run(locals()), None, noise_distance
    if isinstance(delta, str):
        options = {name: value for name, value in run.given.items() if name in fcm.__annotations__}
        options |= {"tol": tol if 0 < tol < 1e-5 else 1e-5, "max_iter": 1000}
        start = fcm(**options).centers
        delta = far_fence(np.sqrt(run.distances(start)), run.w[:, 0])

    def weigh(V: Floats, _: Floats) -> tuple[dict[str, Any], Floats, float]:
        U = with_noise(D := run.distances(V), delta, m)
        costs = (U[:, :-1] ** m * D).sum(axis=1) + U[:, -1] ** m * delta**2
        state = {"memberships": U[:, :-1], "labels": noise_labels(U), "noise_distance": delta}
        return state, U[:, :-1] ** m, float(run.counted[:, 0] @ costs)

    return NoiseFCMResult(**run.iterate(weigh, init=start))


def fpcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    eta: float = 2.0,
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
) -> FPCMResult:
    """Minimise J = Σ_ij w_i (u_ij^m + t_ij^η) D_ij (Pal, Pal and Bezdek 1997), where

    t_ij = 1 / Σ_l w_l (D_ij / D_lj)^(1/(η−1))
    """
    run = Run(locals())

    def weigh(V: Floats, _: Floats) -> tuple[dict[str, Any], Floats, float]:
        D = run.distances(V)
        nearest = D[run.w[:, 0] > 0].min(axis=0)
        closeness = np.divide(nearest, D, out=np.ones_like(D), where=D > 0) ** (1 / (eta - 1))
        U, T = memberships_from_distances(D, m), closeness / (run.counted * closeness).sum(axis=0)
        pulls = U**m + T**eta
        return {"memberships": U, "typicalities": T}, pulls, float(np.sum(run.counted * pulls * D))

    return FPCMResult(**run.iterate(weigh))


def fit_shapes(run: Run, log_distances: Callable[..., Floats]) -> CovarianceResult:
    """Iterate with F_j = Σ_i w_i u_ij^m (x_i − v_j)(x_i − v_j)ᵀ / Σ_i w_i u_ij^m.

    `log_distances(squares, ln det F, priors, rank)` gives ln D from the squared Mahalanobis
    distances. Those are taken where the whole data is round, without its flat directions. There no
    variance of a cluster counts as less than 1e-8 of its largest, whatever the columns' units.
    """
    X, w, m = run.X, run.w, run.m
    offsets = X - weighted_means(X, w)
    whole = (w * offsets).T @ offsets / w.sum()
    deviations = np.sqrt(whole.diagonal())
    scales = np.where(deviations > 0, deviations, np.inf)
    variances, axes = np.linalg.eigh(whole / scales / scales[:, None])
    variances, axes = variances[variances > 1e-12], axes[:, variances > 1e-12]
    to_round = axes / np.sqrt(variances) / scales[:, None]
    log_whole = np.sum(np.log(variances) + 2 * np.log(deviations[deviations > 0]).mean())

    def weigh(V: Floats, U: Floats) -> tuple[dict[str, Any], Floats, float]:
        pulls, priors = w * U**m, (w * U).sum(axis=0) / (w * U).sum()
        F = np.array([(g * (X - v).T) @ (X - v) / g.sum() for g, v in zip(pulls.T, V, strict=True)])
        own, turns = np.linalg.eigh(to_round.T @ F @ to_round)
        own = np.maximum(own, np.maximum(1e-8 * own[:, -1:], 1e-16))

        def logs(rows: Floats) -> Floats:
            squares = (((rows - V[:, None]) @ to_round @ turns) ** 2 / own[:, None]).sum(axis=2).T
            return log_distances(squares, np.log(own).sum(axis=1) + log_whole, priors, own.shape[1])

        def rule(rows: Floats) -> Floats:
            log_D = logs(rows)
            closeness = np.exp((log_D.min(axis=1, keepdims=True) - log_D) / (m - 1))
            return closeness / closeness.sum(axis=1, keepdims=True)

        U = rule(X)
        state = {"memberships": U, "covariances": F, "rule": rule, "priors": priors}
        return state, U**m, float(np.sum(w * U**m * np.exp(logs(X).clip(max=600))))

    def as_fcm(V: Floats, _: Floats) -> tuple[dict[str, Any], Floats, float]:
        return {"memberships": (U := update_memberships(X, V, m))}, U**m, 0.0

    return CovarianceResult(**run.iterate(weigh, as_fcm))


def gustafson_kessel(
    X: ArrayLike,
    n_clusters: int,
    *,
    volumes: ArrayLike | None = None,
    m: float = 2.0,
    tol: float = 1e-5,
    max_iter: int = 1000,
    init: ArrayLike | None = None,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    sample_weight: ArrayLike | None = None,
) -> CovarianceResult:
    """FCM with D = (volume_j det F_j)^(1/d) (x − v_j)ᵀ F_j⁻¹ (x − v_j)."""
    run, log_volumes = Run(locals()), np.log(1.0 if volumes is None else volumes)

    def log_distances(squares: Floats, log_dets: Floats, priors: Floats, d: int) -> Floats:
        return (log_volumes + log_dets) / max(1, d) + np.log(np.maximum(squares, 1e-300))

    return fit_shapes(run, log_distances)


def gath_geva(
    X: ArrayLike,
    n_clusters: int,
    *,
    m: float = 2.0,
    tol: float = 1e-5,
    max_iter: int = 1000,
    init: ArrayLike | None = None,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    sample_weight: ArrayLike | None = None,
) -> CovarianceResult:
    """FCM with D = √(det F_j) / prior_j · exp(½ (x − v_j)ᵀ F_j⁻¹ (x − v_j)).

    A cluster's prior is its mean membership.
    """

    def log_distances(squares: Floats, log_dets: Floats, priors: Floats, d: int) -> Floats:
        return (log_dets + squares) / 2 - np.log(priors)

    return fit_shapes(Run(locals()), log_distances)
