"""Data frames and series of any library, through Narwhals, which NumPy's users never import."""

from importlib import import_module
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

_PLAIN = (np.ndarray, list, tuple, range, Number, type(None))


class Frame(NamedTuple):
    #: A Narwhals frame, whose own column names need not be the `headers`.
    data: Any
    headers: list[Any]

    def series(self) -> list[Any]:
        """The library's own."""
        # Wrapping each of them, as iter_columns does, would double the time for a wide frame.
        native = self.data.to_native()
        if self.data.implementation.is_pandas_like():
            return [column for _, column in native.items()]
        nw, kinds = _narwhals(), self.data.schema
        return [
            (
                self.data[name].cast(nw.Float64).to_native()
                if kinds[name] in (nw.Int128, nw.UInt128)
                else native[name]
            )
            for name in self.data.columns
        ]

    def kinds(self) -> list[str | None]:
        """As `RawTable.kinds`, or None where only the values can tell."""
        nw = _narwhals()
        known = {nw.Categorical: "category", nw.Enum: "category", nw.Boolean: "flag"}
        known |= {nw.String: "text", nw.Binary: "text", nw.Object: None, nw.Unknown: None}
        return [known.get(type(dtype), "other") for dtype in self.data.schema.values()]

    def columns(self) -> list[Any]:
        """The series, with None for a column of categories."""
        pairs = zip(self.series(), self.kinds(), strict=True)
        return [None if kind == "category" else column for column, kind in pairs]

    def head(self, n: int) -> np.ndarray:
        return np.asarray(self.data.head(n).to_native())

    def with_columns(self, original: Any, columns: dict[int, np.ndarray]) -> Any:
        """A copy of the frame with these in their places. Objects keep their column's dtype."""
        nw, data = _narwhals(), self.data
        if data.implementation.is_pandas_like():
            filled = original.copy()
            for f, values in columns.items():
                dtype = filled.dtypes.iloc[f]
                filled.isetitem(f, values)
                if values.dtype == object and dtype.kind != "f":  # an empty one is of floats
                    filled.isetitem(f, filled.iloc[:, f].astype(_holding(dtype, values)))
            return filled
        new = []
        for f, values in columns.items():
            is_object, name = values.dtype == object, data.columns[f]
            column = values.tolist() if is_object else values
            series = nw.new_series(name, column, backend=data.implementation)
            new.append(series.cast(data.schema[name]) if is_object else series)
        return data.with_columns(*new).to_native() if new else data.clone().to_native()

    def as_view(self) -> np.ndarray | None:
        """The numbers, if the frame is one array inside and so gives it for free."""
        if self.data.implementation.is_pyarrow():
            return None
        # Narwhals' own to_numpy looks at each column's dtype, which is slow for wide frames.
        if self.data.implementation.is_polars() and "Int128" in str(self.data.to_native().dtypes):
            return None  # NumPy has no such integers
        head = self.data.head(2).to_native()
        first = np.asarray(head)
        plain = first.dtype.kind in "biuf" and first.shape[1:] == (len(self.headers),)
        if plain and np.may_share_memory(first, np.asarray(head)):
            return np.asarray(self.data.to_native())
        return None


def _holding(dtype: Any, values: np.ndarray) -> Any:
    """pandas would drop a level that its categories lack."""
    if not hasattr(dtype, "categories"):
        return dtype
    levels = dict.fromkeys([*dtype.categories, *(v for v in values if v is not None and v == v)])
    return type(dtype)([*levels], dtype.ordered)


def declared_order(series: Any) -> list[Any] | None:
    """The levels of an ordered category of pandas or Arrow, or of a polars Enum."""
    if getattr(dtype := getattr(series, "dtype", None), "ordered", False):
        return dtype.categories.tolist()  # type: ignore[union-attr]
    if getattr(getattr(series, "type", None), "ordered", False) and dtype is None:
        return series.combine_chunks().dictionary.to_pylist()
    return dtype.categories.to_list() if type(dtype).__name__ == "Enum" else None  # type: ignore[union-attr]


def _narwhals() -> Any:
    import narwhals.stable.v2

    return narwhals.stable.v2


def unwrapped(X: Any) -> Any:
    """The library's own frame or series, if Narwhals has wrapped it."""
    return X.to_native() if type(X).__module__.startswith("narwhals") else X


def wrapped_like(X: Any, native: Any) -> Any:
    parent = import_module(type(X).__module__.removesuffix(".dataframe").removesuffix(".series"))
    return parent.from_native(native, allow_series=True)


def series_like(X: Any, values: np.ndarray) -> Any:
    """As a polars series or an Arrow array if `X` is one, and otherwise None."""
    if isinstance(X, _PLAIN):
        return None
    nw = _narwhals()
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(X, arrow.Array):
        return arrow.array(values)
    if isinstance(own := nw.from_native(X, series_only=True, pass_through=True), nw.Series):
        return nw.new_series(own.name, values, backend=own.implementation).to_native()
    return None


def unbatched(X: Any) -> Any:
    """An Arrow record batch, which Narwhals does not wrap, as a table over the same memory."""
    if isinstance(X, _PLAIN):
        return X
    arrow = _narwhals().dependencies.get_pyarrow()
    return arrow.Table.from_batches([X]) if arrow and isinstance(X, arrow.RecordBatch) else X


def as_frame(X: Any) -> Frame | None:
    """None for anything but a data frame in memory."""
    if isinstance(X, _PLAIN):
        return None
    nw, X = _narwhals(), unbatched(unwrapped(X))
    try:
        if (
            nw.dependencies.is_pandas_like_dataframe(X)
            and X.columns.nlevels == 1
            and X.columns.hasnans
        ):
            raise nw.exceptions.DuplicateError("A missing name compares with no other")
        data = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:  # pandas and Arrow allow repeated names
        places = [str(f) for f in range(X.shape[1])]
        if nw.dependencies.is_pyarrow_table(X):
            return Frame(nw.from_native(X.rename_columns(places)), X.column_names)
        renamed = X.copy(deep=False)
        renamed.columns = places
        return Frame(nw.from_native(renamed), list(X.columns))
    return Frame(data, data.columns) if isinstance(data, nw.DataFrame) else None


def row_index(values: Any) -> Any:
    """The index of a frame or series, or None if its library has no such thing."""
    if isinstance(values, _PLAIN):
        return None
    known, values = _narwhals().dependencies, unwrapped(values)
    indexed = known.is_pandas_like_dataframe(values) or known.is_pandas_like_series(values)
    return values.index if indexed else None


def check_row_order(values: Any, name: str, index: Any) -> None:
    """Refuse `values` that have the `index` of the rows they belong to, but in another order.

    Aligning them could be as wrong as not: `Series(array)` beside a sorted frame has such an
    index too, and means positions.
    """
    own = None if index is None else row_index(values)
    if own is None or (len(own), own.nlevels) != (len(index), index.nlevels) or own.equals(index):
        return
    if own.isin(index).all() and index.isin(own).all():
        raise ValueError(
            f"{name} has the index of the rows that it goes with, but in another order. Pass "
            f"{name}.loc[X.index] to pair them by index, or {name}.to_numpy() to pair them by "
            f"position"
        )
