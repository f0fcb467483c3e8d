"""Input for the methods that need only distances: rows and a metric, or a matrix of distances."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..passes.rows import Metric, Rows
from .arguments import BETWEEN_ROWS, check_metric
from .layout import check_totals
from .preparing import Options, prepare
from .rows import check_columns, read_matrix, read_rows, read_weights, rounding
from .table import Table, read_table

_SYMMETRY_BLOCK = 256


class Dissimilarity(NamedTuple):
    table: Table
    #: Without a metric, these hold the distances: square, or condensed into one column.
    rows: Rows
    metric: Metric | None
    #: Whether the distance is the square root of the kernels' D.
    root: bool
    n: int

    @property
    def is_condensed(self) -> bool:
        return len(self.rows) != self.n


def takes_root(metric: str) -> bool:
    return metric not in ("sqeuclidean", "cosine", "correlation", "precomputed")


def with_policy(table: Table, nan_policy: Any, metric: Metric) -> Table:
    """Leaving out gaps is a part of Gower's distance."""
    table = read_table(table, nan_policy=nan_policy)
    return replace(table, nan_policy="omit") if metric.is_capped else table


def read_dissimilarity(
    X: Any,
    metric: Any,
    p: Any,
    sample_weight: Any = None,
    *,
    condensed: bool = False,
    symmetric: bool = False,
    suspicious: bool = True,
    nan_policy: Any = ...,
    dense: bool = False,
    scale: Any = None,
    categorical: Any = None,
) -> Dissimilarity:
    """If `suspicious`, refuse what looks like a matrix of distances given as rows."""
    measure = check_metric(metric, p, also=BETWEEN_ROWS)
    options = Options.of({"scale": scale, "categorical": categorical, "metric": metric})
    table = with_policy(prepare(X, options, sample_weight), nan_policy, measure)
    if table.is_sparse and metric == "precomputed":
        raise TypeError("Precomputed distances must be dense, since an absent one would count as 0")
    if metric != "precomputed":
        rows = read_rows(replace(table, is_densified=dense), measure, sample_weight)
        check_columns(table, rows)
        if suspicious and not rows.is_sparse and table.preparation is None:
            _refuse_distances(X, rows.data, metric, condensed)
            check_totals(rows)
        return Dissimilarity(table, rows, measure, takes_root(metric), len(rows))

    n = table.n_rows
    if condensed and table.n_columns == 1 and np.ndim(X) == 1:
        if not (n := _rows_of_condensed(table.n_rows)):
            raise ValueError(
                f"Condensed distances must number n(n - 1)/2 for some n; got {table.n_rows}"
            )
    elif table.n_columns != n:
        raise ValueError(
            f"With metric='precomputed', X must be a square matrix of distances"
            f"{', or a condensed one' * condensed}; got shape {np.shape(X)}"
        )
    rows = read_matrix(table, "X", (None, None), any_scale=False)
    if table.n_columns == n:
        _check_square(rows.data, symmetric)
    if sample_weight is not None:
        rows.weights = read_weights(sample_weight, n, table.index)
    return Dissimilarity(table, rows, None, False, n)


def _rows_of_condensed(length: int) -> int:
    """How many rows have that many pairs, or 0 if no number does."""
    n = (1 + math.isqrt(1 + 8 * length)) // 2
    return n if n * (n - 1) // 2 == length else 0


def rows_if_condensed(X: Any, data: np.ndarray) -> int:
    """How many rows `X` could hold the distances of, or 0. A list or a series is always data."""
    is_flat = isinstance(X, np.ndarray) and X.ndim == 1 and data.shape[1] == 1
    return _rows_of_condensed(len(data)) if is_flat and data.min() >= -rounding(data) else 0


def _refuse_distances(X: Any, data: np.ndarray, metric: str, condensed: bool) -> None:
    if _looks_precomputed(data):
        raise ValueError(
            f"X is symmetric and not negative, with a zero diagonal, so it looks like a matrix "
            f"of distances. If it is, pass metric='precomputed'; got metric={metric!r}"
        )
    if condensed and (n := rows_if_condensed(X, data)) > 2:
        raise ValueError(
            f"X is a flat array of {len(data)} numbers, which could be the condensed distances "
            f'between {n} rows, as from pdist. If it is, pass metric="precomputed". If it is one '
            f"column of data, pass X.reshape(-1, 1)"
        )


def _asymmetric_entry(matrix: np.ndarray) -> tuple[int, int] | None:
    tolerance, step = rounding(matrix), _SYMMETRY_BLOCK
    for i in range(0, len(matrix), step):
        for j in range(i, len(matrix), step):
            upper, lower = matrix[i : i + step, j : j + step], matrix[j : j + step, i : i + step].T
            differs = np.abs(upper - lower) > tolerance + 1e-6 * np.abs(upper)
            if differs.any():
                row, column = np.argwhere(differs)[0]
                return i + row, j + column
    return None


def _looks_precomputed(data: np.ndarray) -> bool:
    if not len(data) == data.shape[1] >= 4 or data.min() < -rounding(data) or not data.any():
        return False
    if np.isnan(data).any():
        return False
    return data.diagonal().max() <= rounding(data) and _asymmetric_entry(data) is None


def _check_square(matrix: np.ndarray, symmetric: bool) -> None:
    row = int(matrix.diagonal().argmax())
    if matrix[row, row] > 0 and matrix[row, row] > rounding(matrix):
        raise ValueError(
            f"Precomputed distances must have a zero diagonal; got {matrix[row, row]:g} at row "
            f"{row}. If these are similarities, turn them into distances first"
        )
    if symmetric and (entry := _asymmetric_entry(matrix)):
        raise ValueError(
            f"Precomputed distances must be symmetric; got {matrix[entry]:g} at row {entry[0]}, "
            f"column {entry[1]}, but {matrix[entry[::-1]]:g} the other way round"
        )
