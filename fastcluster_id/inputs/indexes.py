"""What a fit's rows are known by, so that a table in another order can be matched to it."""

from typing import Any, Self

import numpy as np

from .table import Table

#: NumPy gives every text the room of the longest, and a column of names can be one of comments.
_LONGEST = 200
_MARKED_ROWS = 64


class RowIndex:
    """The fitted rows' pandas `index`, and the `names` in a column of theirs. Either can be None.

    A long index is slow to convert, so it is held as it came until it is saved.
    """

    def __init__(self, index: Any = None, names: Any = None) -> None:
        self.index, self.names = index, names

    @classmethod
    def of(cls, table: Table) -> Self | None:
        if table.index is None and table.row_names is None:
            return None
        return cls(None if table.index is None else table.index.copy(), table.row_names)

    def __len__(self) -> int:
        return len(self.names if self.index is None else self.index)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RowIndex):
            return NotImplemented
        ours, theirs = self.to_arrays(), other.to_arrays()
        return [*ours] == [*theirs] and all(map(np.array_equal, ours.values(), theirs.values()))

    def __getstate__(self) -> dict[str, Any]:
        return {"index": None, "names": None} | self.to_arrays()  # so pickles need no pandas

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {name: as_keys(keys) for name, keys in vars(self).items() if keys is not None}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        if len({keys.shape for keys in arrays.values()}) != 1:
            raise ValueError("The rows' index and names must be of one length")
        return cls(**arrays)


def as_keys(labels: Any) -> np.ndarray:
    """Integers, or else text, in which a missing name is empty."""
    values = np.asarray(labels)
    if values.dtype.kind in "iU":
        return values.astype(np.int64) if values.dtype.kind == "i" else values
    return np.array(["" if label is None else str(label)[:_LONGEST] for label in labels])


def is_numbering(keys: np.ndarray) -> bool:
    """Whether they only count the rows, as the index that pandas gives a new frame does."""
    return keys.dtype.kind == "i" and keys[0] == 0 and bool((np.diff(keys) == 1).all())


def row_marks(table: Table, *, of_all: bool = False) -> Any:
    """Checksums of the values in some evenly spaced rows of a frame in memory, or in all."""
    if not (table.is_frame and table.names and len(table.values)):
        return None
    places = np.linspace(0, table.n_rows - 1, min(table.n_rows, _MARKED_ROWS)).astype(np.intp)
    rows = table.unscaled().take(slice(None) if of_all else places).matrix()
    bits = np.where(rows == rows, rows + 0.0, np.inf).astype(np.float64).view(np.uint64)
    odd = (
        np.arange(1, 2 * table.n_columns, 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    ) ** 3
    return ((bits ^ (bits >> np.uint64(32))) @ odd >> np.uint64(1)).astype(np.int64)
