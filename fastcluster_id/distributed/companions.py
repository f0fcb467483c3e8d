"""Weights and targets are paired with Dask rows by position, so their order must be the same."""

import re
from typing import Any

import dask
import numpy as np

from .. import inputs

#: The tasks of the shuffles that give rows in the order in which they happen to arrive.
_UNORDERED = re.compile(r"diskshuffle|shuffle-(collect|partition)|p2p|shuffle.transfer|hash.?join")


def check_order(values: Any, name: str, X: Any) -> None:
    if inputs.is_dask(values):
        graph = (values.optimize() if hasattr(values, "optimize") else values).__dask_graph__()
        if any(map(_UNORDERED.search, {dask.utils.key_split(key).lower() for key in graph})):
            raise ValueError(
                f"{name} comes from a merge or shuffle, whose order of rows changes each time it "
                f"is computed. Persist the whole frame once, as frame = frame.persist(), and take "
                f"both X and {name} from that"
            )
    indexes = [each.index if _is_frame(each) else inputs.row_index(each) for each in (X, values)]
    if all(index is not None for index in indexes):
        (n, rows, order), (other_n, other_rows, other_order) = map(_checksums, indexes)
        if (n, rows) == (other_n, other_rows) and order != other_order:
            raise ValueError(
                f"{name} has the index of the rows that it goes with, but in another order. Make "
                f"it a column of the same frame as X"
            )


def _is_frame(values: Any) -> bool:
    return inputs.is_dask(values) and hasattr(type(values), "index")


def _checksums(index: Any) -> tuple[int, int, int]:
    """Its length, and sums of its labels' hashes: plain, and times their places."""
    n = rows = order = 0
    parts = (
        dask.compute(*map(dask.delayed(_sums), index.to_delayed()))
        if inputs.is_dask(index)
        else [_sums(index)]
    )
    for length, plain, weighted in parts:
        n, rows, order = n + length, rows + plain, order + weighted + n * plain
    return n, rows % 2**64, order % 2**64


def _sums(index: Any) -> tuple[int, int, int]:
    from pandas.util import hash_pandas_object

    hashes = hash_pandas_object(index).to_numpy()
    return len(hashes), int(hashes.sum()), int(hashes @ np.arange(len(hashes), dtype=np.uint64))
