"""What several methods share: reading arrays, weighted means and the fields of a result."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

ANGULAR = ("cosine", "correlation")


@dataclass(frozen=True, eq=False)
class Result:
    """A partition with one centre for each cluster."""

    centers: Floats
    labels: Indices
    feature_names: tuple[str, ...] | None

    @property
    def n_clusters(self) -> int:
        return len(self.centers)

    def _read(self, X: ArrayLike) -> Floats:
        """New rows, with their columns in the order of the fit's."""
        ours, theirs = self.feature_names, column_names(X)
        rows = as_rows(X, nan_policy=getattr(self, "nan_policy", "raise"))
        if np.ndim(X) == 1 and len(rows) == self.centers.shape[1] > 1:  # one row
            rows, keys = rows.T, list(getattr(X, "keys", list)())
            theirs = None if keys == list(range(len(keys))) else tuple(map(str, keys))
        if ours is None or theirs is None or ours == theirs:
            return rows
        if sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours):
            raise ValueError(f"X must have the columns {list(ours)}, got {list(theirs)}")
        return rows[:, [theirs.index(name) for name in ours]]


@dataclass(frozen=True, eq=False)
class IterativeResult(Result):
    """A partition reached by iterating, with the objective after each iteration."""

    objective_history: Floats
    converged: bool
    metric: str
    p: float | None
    nan_policy: str

    @property
    def objective(self) -> float:
        return float(self.objective_history[-1])

    @property
    def n_iter(self) -> int:
        return len(self.objective_history)


def as_rows(X: ArrayLike, name: str = "X", nan_policy: str = "raise") -> Floats:
    """X as a new dense matrix of float64, with NaN in any gaps. One dimension is one column."""
    if hasattr(type(X), "__dask_graph__"):
        raise TypeError(f"{name} must be in memory; got a Dask collection")
    given = X.toarray() if hasattr(type(X), "toarray") else np.asarray(X)  # type: ignore[union-attr]
    if given.ndim not in (1, 2) or not given.size:
        raise ValueError(f"{name} must be a dense table with some rows, got shape {given.shape}")
    given = given.reshape(len(given), -1)
    if given.dtype.kind == "O" and nan_policy == "omit":
        is_null = np.vectorize(lambda value: type(value).__name__ in ("NoneType", "NAType"))
        given = np.where(is_null(given), np.nan, given)
    if given.dtype.kind not in "biuf":
        for (i, f), value in np.ndenumerate(given):
            number = hasattr(value, "__float__") and not isinstance(value, str | bytes | complex)
            if given.dtype.kind != "O" or not number:
                raise TypeError(f"{name} must hold numbers, got {value!r} at row {i}, column {f}")

    rows = given.astype(np.float64, order="C")
    if isinstance(X, np.ma.MaskedArray):
        rows[np.ma.getmaskarray(X).reshape(rows.shape)] = np.nan
    faults = ~np.isfinite(rows)
    if nan_policy == "omit":
        faults = np.isinf(rows) | faults.all(axis=1, keepdims=True)
    if faults.any():
        i, f = np.argwhere(faults)[0]
        raise ValueError(f"{name} has a missing or infinite value at row {i}, column {f}")
    return rows


def as_weights(sample_weight: ArrayLike | None, n: int) -> Floats:
    if sample_weight is None:
        return np.ones(n)
    w = as_rows(sample_weight, "sample_weight")
    if w.shape != (n, 1) or w.min() < 0 or not w.any():
        raise ValueError(f"sample_weight must be {n} numbers, none negative and not all zeros")
    return w[:, 0]


def column_names(X: object) -> tuple[str, ...] | None:
    """The column names of a data frame, or None for anything else."""
    is_arrow = hasattr(type(X), "column_names")  # whose `columns` are the values
    columns = getattr(X, "column_names" if is_arrow else "columns", None)
    return None if columns is None else tuple(str(name) for name in columns)


def check_row_order(X: object, *per_row: object) -> None:
    """Rows are paired by position, so refuse a pandas index that is X's in another order."""
    ours, *others = (getattr(values, "index", None) for values in (X, *per_row))
    for theirs in others:
        if not (isinstance(ours, Collection) and isinstance(theirs, Collection)):
            continue
        if list(ours) != list(theirs) and set(ours) == set(theirs):
            raise ValueError("weights and memberships have the index of X in another order")


def shares(X: Floats) -> Floats:
    """o / d for a row that has o of its d values. That is how much of its weight counts."""
    return np.mean(~np.isnan(X), axis=1)


def unit_rows(X: Floats, w: Floats | None = None) -> Floats:
    """Each row divided by its length. Zeros stay as they are.

    A missing column is taken to hold its usual share of the squared length.
    """
    has, w = ~np.isnan(X), np.ones(len(X)) if w is None else w
    usual = w @ np.nan_to_num(X) ** 2 / np.maximum(w @ has, 1e-300)
    held = np.where(has.all(axis=1), 1, has @ usual / (usual.sum() or 1))
    lengths = np.sqrt(np.nansum(X**2, axis=1) / np.where(held > 0, held, 1))[:, None]
    return X / np.where(lengths > 0, lengths, 1)


def rows_for(
    metric: str, X: ArrayLike, nan_policy: str = "raise", sample_weight: ArrayLike | None = None
) -> Floats:
    """The rows as a fit sees them: under cosine and correlation only their directions count."""
    rows = as_rows(X, nan_policy=nan_policy)
    if metric == "correlation":
        rows = rows - np.nanmean(rows, axis=1, keepdims=True)
    return unit_rows(rows, as_weights(sample_weight, len(rows))) if metric in ANGULAR else rows


def starting_centers(init: ArrayLike | None, k: int, d: int, metric: str) -> Floats:
    if init is None or isinstance(init, str) or as_rows(init, "init").shape != (k, d):
        raise ValueError(f"init must be an array of starting centres with shape ({k}, {d})")
    return rows_for(metric, init)


def weighted_means(
    X: Floats, W: Floats, previous: Floats | None = None, metric: str = "euclidean"
) -> Floats:
    """One centre for each column of the (n, k) weights W:

        v_j = Σ_i W_ij x_i / Σ_i W_ij

    Under the cosine metric the mean is then scaled to length 1. Where that would divide by
    zero, the centre stays at `previous`.
    """
    if np.isnan(X).any():
        return partial_means(X, W, previous, metric)
    sums = W.T @ X
    divisors = np.linalg.norm(sums, axis=1) if metric in ANGULAR else W.sum(axis=0)
    defined = divisors > 0
    if previous is None and not defined.all():
        raise ValueError(f"the memberships of cluster {defined.argmin()} define no centre")

    V = np.empty_like(sums) if previous is None else previous.copy()
    V[defined] = sums[defined] / divisors[defined, None]
    # The mean of equal values is exactly that value. If Ω = 0, the least rounding would lose equal
    # rows, and in a constant column far from zero it could outweigh all real distances.
    for j in np.flatnonzero(defined):
        own = X[W[:, j] != 0]
        equal = (own == own[0]).all(axis=0)
        if metric not in ANGULAR or equal.all():
            V[j, equal] = own[0, equal]
    return V


def partial_means(X: Floats, W: Floats, previous: Floats | None, metric: str) -> Floats:
    """Column by column, from the rows that have it. Without any, a centre keeps what it had."""
    V = np.empty((W.shape[1], X.shape[1]))
    for f, has in enumerate(~np.isnan(X.T)):
        column = X[has, f, None]
        before = np.full((len(V), 1), column.mean()) if previous is None else previous[:, f, None]
        V[:, f, None] = weighted_means(column, W[has], before)
    return unit_rows(V) if metric in ANGULAR else V


def largest_change(new: Floats, old: Floats, w: Floats) -> float:
    """max |new − old| over the rows of positive weight."""
    return float(np.abs(new - old)[w > 0].max())
