"""K-means by Lloyd's algorithm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .common import (
    ANGULAR,
    Floats,
    Indices,
    IterativeResult,
    as_weights,
    check_row_order,
    column_names,
    rows_for,
    shares,
    starting_centers,
    weighted_means,
)
from .distance import squared_distances


@dataclass(frozen=True, eq=False)
class KMeansResult(IterativeResult):
    def predict(self, X: ArrayLike) -> Indices:
        """The nearest centre of each row, the lowest on ties."""
        D = squared_distances(
            rows_for(self.metric, self._read(X), self.nan_policy), self.centers, self.metric, self.p
        )
        return D.argmin(axis=1)


def kmeans(
    X: ArrayLike,
    n_clusters: int,
    *,
    init: ArrayLike,
    tol: float = 1e-4,
    max_iter: int = 300,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    sample_weight: ArrayLike | None = None,
) -> KMeansResult:
    """Minimise J = Σ_i w_i min_j D_ij from the centres `init`, by repeating two steps:

        label_i = argmin_j D_ij
        v_j     = the weighted mean of the rows labelled j

    The last iteration is the one in which no label changes, or in which

        Σ_j ‖new v_j − old v_j‖² ≤ tol · J / (d Σ_i w_i)      (for tol > 0)
    """
    check_row_order(X, sample_weight)
    names = column_names(X)
    X = rows_for(metric, X, nan_policy, sample_weight)
    n, d = X.shape
    w = as_weights(sample_weight, n)
    V = starting_centers(init, n_clusters, d, metric)

    D = squared_distances(X, V, metric, p)
    pulls = np.nan_to_num(X).any(axis=1) | (metric not in ANGULAR)
    labels = np.full(n, -1)
    history: list[float] = []
    converged = False
    while not converged and len(history) < max_iter:
        old_labels, old_V = labels, V

        nearest = D.argmin(axis=1)
        labels = fill_empty_clusters(nearest, D * shares(X)[:, None], w * pulls)
        belongs = labels[:, None] == np.arange(n_clusters)
        V = weighted_means(X, w[:, None] * belongs, old_V, metric)

        D = squared_distances(X, V, metric, p)
        J = float((w * shares(X)) @ D.min(axis=1))
        history.append(J)

        unchanged = ((nearest == old_labels) & (nearest == labels))[w > 0].all()
        settled = tol > 0 and np.sum((V - old_V) ** 2) <= tol * J / (w.sum() * d)
        converged = bool(unchanged or settled)

    return KMeansResult(
        centers=V,
        labels=D.argmin(axis=1),
        feature_names=names,
        objective_history=np.array(history),
        converged=converged,
        metric=metric,
        p=p,
        nan_policy=nan_policy,
    )


def fill_empty_clusters(labels: Indices, D: Floats, w: Floats) -> Indices:
    """New labels in which each empty cluster has taken the row farthest from its own centre.

    Only rows of positive weight count. A row that is alone in its cluster is never taken, as
    that would leave another cluster empty.
    """
    k = D.shape[1]
    labels = labels.copy()
    distance_to_own = D.min(axis=1)
    sizes = np.bincount(labels[w > 0], minlength=k)
    for j in np.flatnonzero(sizes == 0):
        spare = np.flatnonzero((w > 0) & (sizes[labels] > 1))
        if spare.size:
            row = spare[distance_to_own[spare].argmax()]
            sizes[labels[row]] -= 1
            sizes[j] += 1
            labels[row] = j
    return labels
