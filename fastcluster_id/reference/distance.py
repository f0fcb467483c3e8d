"""Distances between rows.

Each is built column by column from differences. The shortcut ‖x‖² + ‖y‖² − 2 x·y is faster, but
cancels for near points and for data far from the origin.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from .common import ANGULAR, Floats, as_rows, rows_for

MINKOWSKI_ORDERS = {"manhattan": 1.0, "cityblock": 1.0, "euclidean": 2.0, "chebyshev": np.inf}


def distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
) -> Floats:
    """The distance from each row of X to each row of Y, which defaults to X.

    minkowski     (Σ_f |x_f − y_f|^p)^(1/p)
    manhattan     p = 1, also called cityblock
    euclidean     p = 2
    chebyshev     p = ∞, which is max_f |x_f − y_f|
    sqeuclidean   Σ_f (x_f − y_f)²
    cosine        1 − cos(x, y), which is half the squared distance between unit vectors
    correlation   1 − r(x, y), which is the same after each row has lost its mean
    gower         see `gower`

    With gaps, a sum runs over the columns that both rows have, and is scaled up to all of them.
    An angle is taken over those columns alone. Under cosine, a row of zeros is at distance 1 from
    every other.
    """
    if metric == "gower":
        return gower(X, X if Y is None else Y)
    X = as_rows(X, nan_policy=nan_policy)
    others = X if Y is None else as_rows(Y, "Y", nan_policy)
    if metric == "sqeuclidean":
        return sum_of_squares(X, others)
    if metric not in ANGULAR:
        return minkowski(X, others, minkowski_order(metric, p))
    X, others = rows_for(metric, X, nan_policy), rows_for(metric, others, nan_policy)
    has_gaps = np.isnan(X).any() or np.isnan(others).any()
    D = shared_angles(X, others, metric) if has_gaps else sum_of_squares(X, others) / 2
    D[~np.nan_to_num(X).any(axis=1)] = D[:, ~np.nan_to_num(others).any(axis=1)] = 1
    if Y is None:
        np.fill_diagonal(D, 0)
    return D


def shared_angles(X: Floats, Y: Floats, metric: str) -> Floats:
    """1 − cos or 1 − r, pair by pair, over the columns that both rows have."""
    D = np.empty((len(X), len(Y)))
    for j, y in enumerate(Y):
        has = ~np.isnan(X) & ~np.isnan(y)
        pair = np.where(has, np.broadcast_arrays(X, y), 0)
        with np.errstate(invalid="ignore"):
            if metric == "correlation":
                pair -= has * pair.sum(axis=2, keepdims=True) / has.sum(axis=1, keepdims=True)
            a, b = pair / np.linalg.norm(pair, axis=2, keepdims=True)
        D[:, j] = np.where(
            has.any(axis=1), np.nan_to_num(((a - b) ** 2).sum(axis=1) / 2, nan=1), np.nan
        )
    return np.where(D < 1e-30, 0, D)  # a row with one value ties with many others


def gower(X: ArrayLike, Y: ArrayLike) -> Floats:
    """The mean of d_f over the columns that both rows have (Gower 1971). A gap is None or NaN.

    numbers          d_f = |x_f − y_f| / the column's range in X and Y
    text, booleans   d_f = 0 if x_f and y_f are equal, and otherwise 1
    """
    n, both = len(np.asarray(X)), np.vstack([np.asarray(X, object), np.asarray(Y, object)])
    total, shared = np.zeros((2, n, len(both) - n))
    for column in both.T:
        has = np.array([value is not None and value == value for value in column])
        if any(isinstance(value, str | bool) for value in column):
            d = column[:n, None] != column[n:]
        else:
            x = np.where(has, column, 0).astype(float)
            d = np.abs(x[:n, None] - x[n:]) / (np.ptp(x[has]) or 1)
        total += d * (both_have := has[:n, None] & has[n:])
        shared += both_have
    return total / np.where(shared > 0, shared, np.nan)


def squared_distances(
    X: ArrayLike, V: ArrayLike, metric: str, p: float | None, nan_policy: str = "omit"
) -> Floats:
    """The D of K-means and c-means: the distance squared, or 1 − cos as it stands."""
    X, V = as_rows(X, nan_policy=nan_policy), as_rows(V, "centers")
    if metric in ANGULAR:
        return distances(X, V, metric=metric, nan_policy=nan_policy)
    order = minkowski_order(metric, p)
    return sum_of_squares(X, V) if order == 2 else minkowski(X, V, order) ** 2


def minkowski_order(metric: str, p: float | None) -> float:
    if metric in MINKOWSKI_ORDERS:
        return MINKOWSKI_ORDERS[metric]
    if metric != "minkowski":
        raise ValueError(f"metric {metric!r} is not available here")
    if p is None or not p >= 1:
        raise ValueError(f"the minkowski metric needs p >= 1, got {p}")
    return p


def differences(X: Floats, Y: Floats) -> Iterator[Floats]:
    """For each column f in turn, the matrix of x_if − y_jf, with 0 where either is missing."""
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"cannot compare rows of {X.shape[1]} and {Y.shape[1]} columns")
    for f in range(X.shape[1]):
        difference = X[:, f, None] - Y[:, f]
        difference[np.isnan(X[:, f])] = difference[:, np.isnan(Y[:, f])] = 0
        yield difference


def stretch(X: Floats, Y: Floats) -> Floats | float:
    """d over the number of columns that two rows share, or NaN if they share none."""
    if not (np.isnan(X).any() or np.isnan(Y).any()):
        return 1.0
    shared = ~np.isnan(X) @ (1.0 * ~np.isnan(Y.T))
    return X.shape[1] / np.where(shared > 0, shared, np.nan)


def sum_of_squares(X: Floats, Y: Floats) -> Floats:
    D = np.zeros((len(X), len(Y)))
    for difference in differences(X, Y):
        D += difference**2
    return D * stretch(X, Y)


def minkowski(X: Floats, Y: Floats, p: float) -> Floats:
    """L · (Σ_f (|x_f − y_f| / L)^p)^(1/p), where L is the largest difference.

    L cancels on paper. Dividing by it keeps every power at most 1, so no p can overflow.
    """
    if p == 2:
        return np.sqrt(sum_of_squares(X, Y))

    total = np.zeros((len(X), len(Y)))
    if p == 1:
        for difference in differences(X, Y):
            total += np.abs(difference)
        return total * stretch(X, Y)

    largest = np.zeros_like(total)
    for difference in differences(X, Y):
        largest = np.maximum(largest, np.abs(difference))
    if p == np.inf:
        return largest + 0 * stretch(X, Y)

    divisor = np.where(largest > 0, largest, 1.0)
    for difference in differences(X, Y):
        total += (np.abs(difference) / divisor) ** p
    return largest * (total * stretch(X, Y)) ** (1 / p)
