"""A result's predictions for a Dask collection, as a Dask array."""

import itertools
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..inputs import RawTable, float_dtype
from .reading import known_lengths, row_blocks, with_row_offset
from .rows import stack_blocks


def predict_lazily(result: Any, method: str, X: Any) -> Any:
    bare = result._without_rows()  # the tasks need only the centres
    predict = dask.delayed(partial(_predict, bare, method), traverse=False)

    blocks, lengths = row_blocks(X)
    is_frame = X.ndim == 2 and not isinstance(X, da.Array)
    if not is_frame:  # a wrong width is refused at once, so no flat chunk passes for one row
        result._read(np.full((1, *X.shape[1:]), np.nan))
    lengths_known = known_lengths(blocks, lengths)
    dtypes = list(X.dtypes) if is_frame else [X.dtype]
    if is_frame and result.preparation and result.preparation.roles:  # only numbers set the dtype
        places = result.preparation.places_in(RawTable(X._meta_nonempty).layout)
        numbers = (s for s in result.preparation.clustered if s.role.kind == "numbers")
        dtypes = [dtypes[places[source.position]] for source in numbers] or [np.dtype(float)]
    dtype, *width = result._row_layout(method, float_dtype(dtypes))
    firsts = np.cumsum([0, *lengths_known[:-1]]).tolist()
    filled = itertools.compress(zip(blocks, firsts, strict=True), lengths_known)
    return stack_blocks([predict(*pair, dtype) for pair in filled], lengths_known, dtype, *width)


def _predict(result: Any, method: str, block: Any, first: int, dtype: Any) -> np.ndarray:
    return with_row_offset(first, getattr(result, method), block).astype(dtype, copy=False)
