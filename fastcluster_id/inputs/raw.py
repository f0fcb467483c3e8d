"""A table's columns as the user holds them, before any is taken for numbers or categories."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .columns import is_missing
from .frames import as_frame, declared_order, row_index
from .layout import check_layout
from .sparse import is_sparse
from .table import Table, as_array, check_shape, names_of, read_table, refuse_other_containers


class Levels(NamedTuple):
    """A column's distinct values, and each row's place among them, or -1 for a gap."""

    values: list[Any]
    codes: np.ndarray


class RawTable:
    """With `n_columns`, a flat array or series of that length is one row."""

    def __init__(self, X: Any, name: str = "X", n_columns: int = 0) -> None:
        self.name, self.index = name, row_index(X)
        #: The whole of it, if that is an array of numbers.
        self.array = X if type(X) is np.ndarray and X.dtype.kind in "iuf" and X.ndim == 2 else None
        self._levels: dict[int, Levels] = {}
        if is_sparse(X) or isinstance(X, Table):
            table = read_table(X, name)
            X = table.convert(0, table.n_rows)
        refuse_other_containers(X, name)
        self.frame = as_frame(X)
        if self.frame is not None:
            check_layout(self.frame, self.index, name)
            check_shape(self.frame.data.shape, name)
            self.headers, self.columns = self.frame.headers, self.frame.series()
            return
        array = as_array(X, name)
        check_shape(array.shape, name)
        if array.dtype.names:
            self.headers = list(array.dtype.names)
            self.columns = [array.reshape(-1)[field] for field in self.headers]
        elif array.ndim == 1 and len(array) == n_columns > 1:
            self.headers = list(range(n_columns) if self.index is None else self.index)
            self.columns, self.index = list(array[:, None]), None
        elif array.ndim == 1:  # a series knows its own dtype
            self.headers, self.columns = [0], [array]
            if hasattr(type(X), "to_frame") and (frame := as_frame(X.to_frame())):
                self.frame, self.columns = frame, frame.series()
        else:
            self.headers, self.columns = list(range(array.shape[1])), list(array.T)

    @cached_property
    def layout(self) -> Table:
        """A table without values, which knows the names and sizes."""
        names, sizes = names_of(self.headers), (len(self.columns[0]), len(self.columns))
        is_frame = self.frame is not None
        return Table(self.name, [], *sizes, None, names, is_frame=is_frame, index=self.index)

    @cached_property
    def kinds(self) -> list[str]:
        """For each column: "text", "flag", "category" or "other", such as numbers and dates."""
        declared = self.frame.kinds() if self.frame else [None] * len(self.columns)
        return [kind or _kind_of(c) for kind, c in zip(declared, self.columns, strict=True)]

    def matched_to(self, other: "RawTable") -> "RawTable":
        """Put the columns in the order of the other table's, and under its names."""
        if order := self.layout.matched_to(other.layout.names, other.layout.n_columns).order:
            self.kinds = [self.kinds[f] for f in order]
            self.columns = [self.columns[f] for f in order]
        self.headers, self.layout.names = other.headers, other.layout.names
        return self

    def numbers(self) -> list[Any]:
        """The columns as `numeric_column` takes them."""
        pairs = zip(self.columns, self.kinds, strict=True)
        return [None if kind == "category" else column for column, kind in pairs]

    def order(self, f: int) -> list[Any] | None:
        """The levels of an ordered category."""
        order = declared_order(self.columns[f]) if self.kinds[f] == "category" else None
        return None if order is None else [*map(_as_level, order)]

    def originals(self, f: int) -> dict[Any, Any]:
        """For each level that stands for another object, such as an interval, that object."""
        values = declared_order(self.columns[f]) or _factorize(self.columns[f])[0]
        return {_as_level(value): value for value in values if not isinstance(value, str)}

    def levels(self, f: int) -> Levels:
        if f not in self._levels:
            try:
                values, codes = _factorize(self.columns[f])
            except (TypeError, NotImplementedError):
                raise TypeError(
                    f"Categories must be single values, but {self.layout.column_label(f)} of "
                    f"{self.name} holds lists or other objects. Drop it"
                ) from None
            # Spellings of one level, such as "a" and "a ", become one, and blank ones gaps.
            places: dict[Any, int] = {}
            levels = map(_as_level, values)
            merged = [-1 if v is None else places.setdefault(v, len(places)) for v in levels]
            self._levels[f] = Levels([*places], np.array([*merged, -1], np.int32)[codes])
        return self._levels[f]


def as_list(column: Any) -> list[Any]:
    """An array's or any library's series' values, as Python's own objects."""
    method = next(name for name in ("to_pylist", "to_list", "tolist") if hasattr(column, name))
    return getattr(column, method)()


def _factorize(column: Any) -> tuple[list[Any], np.ndarray]:
    if hasattr(column, "factorize"):  # pandas
        codes, values = column.factorize()
        return values.tolist(), codes
    if type(column) is np.ndarray and column.dtype.kind != "O":
        values, codes = np.unique(column, return_inverse=True)
        return values.tolist(), codes
    cells = as_list(column)
    places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
    return [*places], np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def _as_level(value: Any) -> Any:
    """Text, a flag or a number, all of which can be saved; or None for a gap."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return value.strip() or None
    if is_missing(value):
        return None
    if isinstance(value, float) and value.is_integer():  # as one gap makes of a column of codes
        return int(value)
    return value if isinstance(value, (int, float)) else str(value)


def _kind_of(column: Any) -> str:
    values = np.asarray(column)
    if values.dtype.kind != "O":
        return {"b": "flag", "U": "text", "S": "text"}.get(values.dtype.kind, "other")
    kinds = set(map(type, values))
    if any(issubclass(kind, (str, bytes)) for kind in kinds):
        return "text"
    flags = bool, np.bool_
    is_flag = kinds & {*flags} and all(type(v) in flags or is_missing(v) for v in values)
    return "flag" if is_flag else "other"
