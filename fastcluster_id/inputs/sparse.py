"""SciPy's sparse arrays and matrices, through their own methods."""

from typing import Any

import numpy as np


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "nnz")


def as_csr(X: Any, name: str) -> Any:
    """Floats with one entry for each place, in order. They share X's memory where it is so."""
    if not hasattr(X, "tocsr"):
        raise TypeError(
            f"{name} must be dense, or a sparse array of SciPy's; got {type(X).__name__}"
        )
    if X.dtype.kind not in "biuf":
        raise TypeError(f"Only real numbers can be clustered, but {name} holds {X.dtype}")
    if X.ndim == 1:
        X = X.reshape((-1, 1))
    if X.shape[1] >= 2**31:
        raise MemoryError(f"Centres with {X.shape[1]:,} columns cannot fit. Drop the empty ones")
    if X.dtype.kind == "b":  # whose repeated entries add up to True
        X = X.tocsr(copy=True)
        X.sum_duplicates()
    if X.format == "coo":  # its conversion adds repeated entries, which could overflow integers
        X = type(X)((_floats(X.data), (X.row, X.col)), X.shape)
    given = X.tocsr()
    # A new object neither trusts the flags that the user's has kept, nor changes them.
    matrix = type(given)((_floats(given.data), given.indices, given.indptr), given.shape)
    try:
        matrix.check_format()  # kernels check no bounds
    except ValueError as error:
        raise ValueError(f"{name} is a damaged sparse matrix: {error}") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _floats(values: np.ndarray) -> np.ndarray:
    is_single = values.dtype.kind == "f" and values.itemsize <= 4
    return np.ascontiguousarray(values, np.float32 if is_single else np.float64)
