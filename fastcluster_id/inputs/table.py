"""Turning whatever users pass into numeric columns, or saying why it cannot be done."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ..passes.rows import copy_rows
from .arguments import check_choice
from .columns import numeric_column, quoted
from .frames import Frame, as_frame, row_index
from .layout import check_layout
from .memory import allocate
from .sparse import as_csr, is_sparse

_BLOCK_ENTRIES = 2**19
_SURVEYED_ROWS = 1000


@dataclass
class Table:
    """Numbers that are not yet converted or checked: a 2-D array, a list of columns, or CSR."""

    name: str
    values: Any
    n_rows: int
    n_columns: int
    dtype: Any
    names: tuple[str, ...] | None = None
    #: Which of the columns of `values` to take, if not all in order.
    order: list[int] | None = None
    #: Whether it is a frame, whose columns are numbered if they have no `names`.
    is_frame: bool = False
    #: The rows' labels, if it came from pandas.
    index: Any = None
    #: None for a method that works on whole, dense rows only.
    nan_policy: str | None = None
    is_densified: bool = False
    #: The `Preparation` that has encoded it, and the names of the rows if it found any.
    preparation: Any = None
    row_names: np.ndarray | None = None
    #: `scaler(values, out)` is applied as rows are converted.
    scaler: Callable[..., np.ndarray] | None = None
    #: If `values` are already scaled, the table that they came from.
    source: "Table | None" = None

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.values)

    def column_label(self, f: int) -> str:
        if self.preparation is not None:
            return self.preparation.column_label(f)
        return f"column {f}" if self.names is None else f"column {f} ({quoted(self.names[f])})"

    @property
    def is_ready(self) -> bool:
        """Whether kernels can read it where it lies."""
        values = self.values
        if type(values) is not np.ndarray or self.order is not None or self.scaler:
            return False
        return values.dtype == self.dtype and values.flags.c_contiguous

    def convert(self, start: int, stop: int) -> np.ndarray:
        """Rows as a C-ordered float array, with NaN for masked values."""
        if self.is_ready:
            return self.values[start:stop]
        if self.scaler:
            values = (plain := replace(self, scaler=None)).convert(start, stop)
            return self.scaler(values, None if plain.is_ready else values)
        advice = "A C-ordered float32 or float64 array, or an np.memmap of one, is not copied."
        shape, kind = (stop - start, self.n_columns), "converted"
        if self.is_sparse:
            kind, advice = (
                "dense",
                "K-means and c-means, by Euclidean or cosine distances, need none.",
            )
        out = allocate(shape, self.dtype, f"A {kind} copy of {self.name}", advice)
        if self.is_sparse:
            return self.values[start:stop].toarray(out=out)
        if type(self.values) is np.ndarray and self.order is None:
            copy_rows(self.values, start, out)
            return out
        step = max(1024, _BLOCK_ENTRIES // self.n_columns)
        for first in range(start, stop, step):
            block = self._block(slice(first, min(first + step, stop)))
            ordered = block if self.order is None else block.T[self.order].T
            copy_rows(ordered, 0, out[first - start : first - start + len(block)])
        return out

    def _block(self, rows: slice) -> np.ndarray:
        values = self.values
        if isinstance(values, list):
            return np.array([column[rows] for column in values], self.dtype).T
        if type(values) is np.ndarray:
            return values[rows]
        return values[rows].astype(self.dtype).filled(np.nan)

    def unscaled(self) -> "Table":
        return replace(
            self.source or self, scaler=None, preparation=self.preparation, names=self.names
        )

    def take(self, rows: Any) -> "Table":
        """Some of the rows, by a slice or their indices."""
        is_list = isinstance(self.values, list)
        values: Any = [column[rows] for column in self.values] if is_list else self.values[rows]
        n, source = (
            (values[0] if is_list else values).shape[0],
            self.source and self.source.take(rows),
        )
        return replace(self, values=values, n_rows=n, index=None, row_names=None, source=source)

    def matrix(self) -> Any:
        """All rows, as a C-ordered array or as CSR."""
        return self.values if self.is_sparse and not self.scaler else self.convert(0, self.n_rows)

    def converted(self) -> "Table":
        """The same, for many passes: converted and scaled once, and without its rows' names."""
        if self.is_sparse and not self.scaler:
            return replace(self, row_names=None)
        unscaled = replace(self.unscaled(), index=None, row_names=None)
        return replace(unscaled, values=self.matrix(), order=None, source=unscaled)

    def matched_to(self, names: tuple[str, ...] | None, n_columns: int) -> "Table":
        """With its columns in the order of a fit's: by name if both have names."""
        own = self.names
        if self.is_frame and (own is None) != (names is None):
            numbers = tuple(map(str, range(self.n_columns)))
            if own is None:
                own = numbers
            elif own != numbers and sorted(own) == sorted(numbers):
                raise ValueError(
                    f"{self.name} must have its numbered columns in order; got {list(own)}. Sort "
                    f"them, or pass {self.name}.to_numpy() to take them as they stand"
                )
        if names is not None and own is not None and names != own:
            if sorted(names) != sorted(own) or len(set(names)) < len(names):
                raise ValueError(
                    f"{self.name} must have the columns {list(names)}, in any order; "
                    f"got {list(own)}"
                )
            places = {name: f for f, name in enumerate(own)}
            order = [places[name] for name in names]
            if self.order is not None:
                order = [self.order[f] for f in order]
            return replace(self, names=names, order=order)
        if self.n_columns != n_columns:
            hint = ""
            if (self.n_rows, self.n_columns) == (n_columns, 1):
                hint = ". One dimension means one column; for a single row use reshape(1, -1), "
                hint += "or iloc[[i]] on a frame"
            raise ValueError(
                f"{self.name} must have {n_columns} columns; got {self.n_columns}{hint}"
            )
        return self


def read_table(X: Any, name: str = "X", *, nan_policy: Any = ...) -> Table:
    """A method that has a `nan_policy` also takes sparse rows as they are."""
    if nan_policy is not ...:
        policy = check_choice("nan_policy", nan_policy, ("raise", "omit"))
        return replace(read_table(X, name), nan_policy=policy)
    if isinstance(X, Table):
        return X
    if type(X) is np.ndarray:
        return _read_array(X, name)
    if is_sparse(X):
        check_shape(X.shape, name)
        matrix = as_csr(X, name)
        return Table(name, matrix, matrix.shape[0], matrix.shape[1], matrix.dtype)
    refuse_other_containers(X, name)
    index = row_index(X)
    if (frame := as_frame(X)) is None:
        return replace(_read_array(as_array(X, name), name), index=index)
    check_layout(frame, index, name)
    return replace(_read_frame(frame, name), is_frame=True, index=index)


def read_new_rows(X: Any, names: tuple[str, ...] | None, n_columns: int, name: str = "X") -> Table:
    """Rows for a fit to place. A flat array or series with a number for each column is one row."""
    table = read_table(X, name)
    if table.n_columns == 1 < n_columns == table.n_rows and np.ndim(X) == 1:
        own = None if table.index is None else names_of(table.index)
        row = _read_array(table.convert(0, n_columns).T, table.name)
        table = replace(row, names=own, is_frame=own is not None)
    return table.matched_to(names, n_columns)


def _read_array(X: Any, name: str) -> Table:
    check_shape(X.shape, name)
    values = X.reshape(len(X), -1)
    if values.dtype.kind in "biuf":
        return Table(name, values, len(values), values.shape[1], float_dtype([values.dtype]))
    if values.dtype.names:
        records = X.reshape(-1)
        return _of_headed(
            name, [records[field] for field in X.dtype.names], X.dtype.names, len(records)
        )
    return _of_headed(name, list(values.T), range(values.shape[1]), len(values))


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask")


def refuse_other_containers(X: Any, name: str) -> None:
    if is_dask(X):
        raise TypeError(
            f"{name} is a Dask collection, which this function does not take. "
            f"If it fits in memory, pass {name}.compute()"
        )
    if is_sparse(X):
        raise TypeError(f"{name} must be dense; got a sparse matrix. Pass {name}.toarray()")
    if isinstance(X, (str, bytes, dict, set)) or not (
        hasattr(X, "__len__") or hasattr(X, "__array__")
    ):
        raise TypeError(
            f"{name} must be an array, a list or a data frame of numbers; got {type(X).__name__}"
            + (f". Pass {name}.collect()" if hasattr(type(X), "collect") else "")
        )


def as_array(X: Any, name: str) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return X if hasattr(X, "mask") else np.asarray(X)
    try:
        kinds = set(map(type, X)) if isinstance(X, (list, tuple)) else ()
        if any(issubclass(kind, np.ndarray) and hasattr(kind, "mask") for kind in kinds):
            return np.ma.stack(X)
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must all have the same length") from error
    # One piece of text turns a whole list into text, which would hide the column at fault.
    return np.asarray(X, object) if array.dtype.kind in "US" else array


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) > 2:
        raise ValueError(
            f"{name} must have one or two dimensions, with a row for each sample; got shape "
            f"{shape}. For an image, use reshape(-1, channels), here reshape(-1, {shape[-1]}). "
            f"For a volume or a stack of grey levels, use reshape(-1, 1)"
        )
    if not shape or 0 in shape:
        raise ValueError(
            f"{name} is empty or a scalar: it must have at least one row and one column; "
            f"got shape {shape}"
        )


def _read_frame(frame: Frame, name: str) -> Table:
    check_shape(frame.data.shape, name)
    if (view := frame.as_view()) is not None:
        return replace(_read_array(view, name), names=names_of(frame.headers))
    return _of_headed(name, frame.columns(), frame.headers, len(frame.data))


def names_of(headers: Sequence[Any]) -> tuple[str, ...] | None:
    """None for columns that are only numbered."""
    is_numbered = all(isinstance(h, Real) and h == f for f, h in enumerate(headers))
    return None if is_numbered else tuple(map(str, headers))


def _of_headed(name: str, columns: list[Any], headers: Sequence[Any], n_rows: int) -> Table:
    layout = Table(name, [], n_rows, len(columns), None, names_of(headers))
    numbers = numeric_columns(layout, dict(enumerate(columns)))
    return replace(layout, values=numbers, dtype=float_dtype(column.dtype for column in numbers))


def numeric_columns(layout: Table, columns: dict[int, Any]) -> list[np.ndarray]:
    """Some of a table's columns, by their positions."""
    numbers = []
    for f, column in columns.items():
        try:
            numbers.append(numeric_column(column, f"{layout.column_label(f)} of {layout.name}"))
        except TypeError as error:
            raise TypeError(f"{error}{_later_faults(layout, columns, f)}") from None
    return numbers


def _later_faults(table: Table, columns: dict[int, Any], first: int) -> str:
    """So that one round of repairs can cover several columns."""
    if table.names is None:
        return ""
    labels = []
    for f in (f for f in columns if f > first):
        try:
            numeric_column(None if columns[f] is None else columns[f][:_SURVEYED_ROWS], "")
        except TypeError:
            labels.append(table.column_label(f))
    more = f" and {len(labels) - 4} more" if len(labels) > 4 else ""
    return f". Also not numeric: {', '.join(labels[:4])}{more}" if labels else ""


def float_dtype(dtypes: Iterable[np.dtype]) -> Any:
    single = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in dtypes)
    return np.dtype(np.float32 if single else np.float64)
