"""What the tables, the plots and `stability` need from a result and from the rows behind it."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import inputs
from .exceptions import held_warnings, warn
from .fields import described
from .inputs.columns import is_number_text, numeric_column
from .summary import column_name

NOISE = -1
_PROBED_ROWS = 100


def fields_of(result: Any) -> dict[str, Any]:
    """The values of a result's declared fields. A twin from `reference` declares none."""
    return {name: getattr(result, name) for name in described(result) or vars(result)}


def omits_gaps(result: Any) -> bool:
    return fields_of(result).get("nan_policy") == "omit"


def require(result: Any, field: str, caller: str, what: str) -> None:
    if not hasattr(result, field):
        holders = "result_", "best", "result"
        hint = next((f". Pass its .{name}" for name in holders if hasattr(result, name)), "")
        raise TypeError(f"{caller} needs {what}; got {type(result).__name__}{hint}")


def names_of(result: Any) -> list[Any]:
    """What each cluster is called and then, for the label -1, the rows that are in none."""
    fields = fields_of(result)
    names = result.names if "cluster_names" in fields else range(result.n_clusters)
    has_only_empty = fields.get("n_empty") and "noise_distance" not in fields
    return [*names, "no values" if has_only_empty else "noise"]


def prepared(result: Any, X: Any) -> inputs.Table:
    """Rows as the fit's own were clustered. A twin from `reference` clusters them as they are."""
    if described(result):
        return result._prepare(X)
    table = inputs.read_table(X)
    return (
        table.matched_to(result.feature_names, result.centers.shape[1])
        if hasattr(result, "centers")
        else table
    )


def predict(result: Any, table: inputs.Table, method: str = "predict") -> np.ndarray:
    """For rows that have been `prepared`, and have had their warnings."""
    with held_warnings():
        return getattr(result, method)(table if described(result) else table.matrix())


def row_names(result: Any, X: Any = None) -> np.ndarray | None:
    """From the column that the fit took for names: those in `X`, or else the fitted rows'."""
    fields = fields_of(result)
    if X is None:
        return fields.get("row_index") and fields["row_index"].names
    if (preparation := fields.get("preparation")) and preparation.roles and not inputs.is_sparse(X):
        with held_warnings():
            return preparation.row_names(inputs.RawTable(X, n_columns=preparation.n_columns))
    return None


def fitted_labels(result: Any, n: int) -> np.ndarray:
    """The labels, if they can be those of a table of n rows."""
    if result.labels is None:
        raise ValueError("This result has no labels, because it was saved with keep_rows=False")
    if len(labels := np.asarray(result.labels)) != n:
        raise ValueError(
            f"X must have the {len(labels):,} rows that were fitted, in their order; got {n:,} rows"
        )
    return labels


def noise_memberships(result: Any) -> np.ndarray | None:
    """A result may work these out on demand, so they need not be among its fields."""
    noise = getattr(result, "noise_memberships", None)
    return None if noise is None else np.asarray(noise)


def own_memberships(result: Any, rows: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """These rows' memberships in the clusters of these `labels`, or in the noise."""
    fields = fields_of(result)
    if fields.get("memberships") is None:
        return None
    own = np.asarray(fields["memberships"])[rows, labels]
    if (noise := noise_memberships(result)) is not None:
        own = np.where(labels == NOISE, noise[rows], own)
    return own


def sample_by_cluster(labels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """About so many rows, the same each time, and how many each stands for. No cluster is lost."""
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    sizes = np.bincount(groups := labels - labels.min())
    # A tenth of the sample is shared out equally, so that small clusters have enough rows.
    counts = np.ceil(size * (0.9 * sizes / len(labels) + 0.1 / np.count_nonzero(sizes))).clip(
        max=sizes
    )
    rng, ranked = np.random.default_rng(0), np.split(groups.argsort(kind="stable"), sizes.cumsum())
    drawn = [rng.choice(own, int(n), replace=False) for own, n in zip(ranked, counts, strict=False)]
    rows = np.sort(np.concatenate(drawn))
    return rows, (sizes / counts.clip(min=1))[groups[rows]]


def as_matrix(X: Any, metric: str = "euclidean") -> Any:
    """`X` as an array whose rows can be picked: dense or CSR, and square if it holds distances."""
    if (table := inputs.read_table(X)).is_sparse and not table.scaler:
        return table.values
    values = table.convert(0, table.n_rows)
    n = (1 + math.isqrt(1 + 8 * len(values))) // 2
    if metric == "precomputed" and table.n_columns == 1 and n * (n - 1) // 2 == len(values):
        square = np.zeros((n, n), values.dtype)
        square[np.triu_indices(n, 1)] = values[:, 0]
        return square + square.T
    return values


def pick_rows(matrix: Any, rows: np.ndarray, metric: str) -> Any:
    if isinstance(matrix, inputs.Table):
        return matrix.take(rows)
    return matrix[np.ix_(rows, rows)] if metric == "precomputed" else matrix[rows]


class Column(NamedTuple):
    header: Any
    #: An array, or for text a series of the user's library.
    values: Any
    is_numeric: bool


def read_columns(X: Any) -> list[Column]:
    """The columns of a dense table that, unlike one to be fitted, may hold text and dates."""
    if (frame := inputs.as_frame(X)) is not None:
        pairs = zip(frame.headers, frame.data.iter_columns(), strict=True)
        columns = [_series_column(header, series) for header, series in pairs]
    else:
        columns = _array_columns(X)
    if not columns:
        raise ValueError("X must have at least one column; got none")
    return columns


def decimal_as_text(column: Column) -> str | None:
    """An example, if the column's numbers were read as text, as one stray mark in a file causes."""
    texts = [] if column.is_numeric else [*map(str, np.asarray(_head(column.values)).tolist())]
    decimals = [text for text in texts if is_number_text(text) and not text.strip().isdigit()]
    return decimals[0] if 4 * len(decimals) > len(texts) else None


def without_misread(columns: list[Column]) -> list[Column]:
    """For a profile, where the commonest of such texts would pass for a mean."""
    examples = [*map(decimal_as_text, columns)]
    for column, example in zip(columns, examples, strict=True):
        if example:
            warn(
                f"Column {column.header!r} of X holds numbers as text, such as {example!r}, so it "
                f"is left out. If its commas are decimal marks, convert it with "
                f".astype(str).str.replace(',', '.').astype(float)",
                UserWarning,
            )
    return [column for column, example in zip(columns, examples, strict=True) if not example]


def _head(values: Any) -> Any:
    return getattr(values, "iloc", values)[:_PROBED_ROWS]


def _series_column(header: Any, series: Any) -> Column:
    dtype, native = series.dtype, series.to_native()
    if dtype.is_numeric() or str(dtype) in ("Boolean", "Object", "Unknown"):
        return _column(header, native)
    return Column(header, native, False)


def _array_columns(X: Any) -> list[Column]:
    if inputs.is_dask(X) or isinstance(X, (str, dict)) or not hasattr(X, "__len__"):
        inputs.read_table(X)  # refuses it, and says why
    try:
        array = np.asanyarray(X)
    except ValueError as error:
        raise ValueError("The rows of X must all have the same length") from error
    if array.dtype.names:
        return [_column(name, array[name]) for name in array.dtype.names]
    if array.dtype.kind in "US":  # one piece of text turns a list's numbers into text too
        array = np.asarray(X, object)
    if array.ndim == 1:
        name = getattr(X, "name", None)
        return [_column(column_name(None, 0) if name is None else name, array)]
    if array.ndim != 2:
        raise ValueError(f"X must have one or two dimensions; got shape {array.shape}")
    array = np.asarray(array) if isinstance(array, np.matrix) else array
    return [_column(column_name(None, f), values) for f, values in enumerate(array.T)]


def _column(header: Any, values: Any) -> Column:
    try:
        # Finding fault with a whole column of text is slow, so a few rows go first.
        numeric_column(_head(values), "")
        return Column(header, numeric_column(values, ""), True)
    except TypeError:
        return Column(header, values, False)
