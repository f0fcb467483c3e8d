"""Checks of the values in tables, which give the `Rows` and small arrays that loops work on."""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from ..passes.columns import center_rows
from ..passes.gaps import GappyRows, gappy_rows
from ..passes.rows import (
    NO_WEIGHTS,
    Metric,
    Rows,
    inverse_lengths,
    magnitudes,
    read_only,
    weights_fit_float32,
)
from ..passes.sparse import SparseRows
from ..passes.tile import FLOAT32_RANGE
from .columns import numbered
from .frames import check_row_order
from .memory import allocate
from .sparse import is_sparse
from .table import Table, read_table, refuse_other_containers

# Beyond these, sums of squared distances overflow or underflow float64.
_SMALLEST_SCALE, LARGEST_VALUE = 1e-140, 1e145
_BLOCK_ENTRIES = 2**20
_EUCLIDEAN = Metric()
_BLANKS = (
    "zeros, which has no direction under metric='cosine'",
    "equal values, which has no direction under metric='correlation'",
)
_CANNOT_OMIT = ", as fc.fcm(X, k, nan_policy='omit').fill(X) does: this method cannot omit them"


def read_rows(
    table: Table,
    metric: Metric = _EUCLIDEAN,
    sample_weight: Any = None,
    block: slice = slice(None),
    *,
    any_scale: bool = False,
) -> Rows:
    """Convert and check a table, or a block of it. With `any_scale`, values are never squared."""
    start, stop, _ = block.indices(table.n_rows)
    omits, limit = table.nan_policy == "omit", sys.float_info.max if any_scale else LARGEST_VALUE
    if stays_sparse := _stays_sparse(table, metric):
        data = table.values if stop - start == table.n_rows else table.values[start:stop]
    else:
        data = read_only(table.convert(start, stop))
    smallest, largest = magnitudes(data.data if stays_sparse else data)
    if has_gaps := omits and largest != largest:
        smallest, largest = magnitudes(data, skips_nan=True)
    if not largest <= limit:
        _refuse_value(table, data, start, np.inf if any_scale else limit)
    if 0 < largest < _SMALLEST_SCALE and not any_scale and stop - start == table.n_rows:
        raise ValueError(
            f"{table.name} must have values above {_SMALLEST_SCALE:g} in size, or their squares "
            f"underflow; its largest is {largest:g}. Rescale it"
        )
    if metric.centers_rows:
        data = read_only(_about_own_means(data))
        smallest, largest = magnitudes(data, skips_nan=True)
    fits_float32 = largest <= FLOAT32_RANGE[1] and not 0 < smallest < FLOAT32_RANGE[0]

    weights = NO_WEIGHTS
    if sample_weight is not None:
        weights = read_weights(sample_weight, table.n_rows, table.index)
        if (heaviest := float(weights.max())) * largest * largest > 1e295:
            raise ValueError(f"sample_weight times X squared overflows; divide it by {heaviest:g}")
        fits_float32 = fits_float32 and weights_fit_float32(weights, largest)

    if stays_sparse:
        rows = SparseRows(data, weights, None, fits_float32)
        return replace(rows, scales=rows.inverse_lengths()) if metric.cosine else rows
    if not has_gaps:
        return Rows(data, weights, inverse_lengths(data) if metric.cosine else None, fits_float32)
    gappy = gappy_rows(data, weights, metric.cosine, fits_float32)
    if gappy.n_empty:
        gappy.weights = gappy.each_weight * ~gappy.is_empty
    return gappy


def _about_own_means(data: np.ndarray) -> np.ndarray:
    out = allocate(data.shape, data.dtype, "The rows less their means", "Pass fewer at a time.")
    return center_rows(data, out)


def _stays_sparse(table: Table, metric: Metric) -> bool:
    if not (table.is_sparse and table.nan_policy and metric.is_euclidean):
        return False
    if table.is_densified or table.scaler or metric.centers_rows:
        return False
    return table.nan_policy == "raise" or not np.isnan(table.values.data).any()


def check_columns(table: Table, rows: Rows) -> None:
    """For a fit, which needs something to put in each column of its centres."""
    if isinstance(rows, GappyRows) and not rows.column_totals[1].all():
        column = table.column_label(int(rows.column_totals[1].argmin()))
        where = " in the rows of positive weight" * rows.has_weights
        raise ValueError(f"{table.name} has no values in {column}{where}. Drop that column")


def read_weights(sample_weight: Any, n: int, index: Any = None) -> np.ndarray:
    """Here and below, `index` is that of the `Table` whose rows the values belong to."""
    check_row_order(sample_weight, "sample_weight", index)
    weights = read_vector(sample_weight, "sample_weight", n, "row", at_least=0)
    if (heaviest := weights.max()) == 0:
        raise ValueError("sample_weight must have a positive entry; got all zeros")
    if not 1e-100 <= heaviest <= 1e100:
        raise ValueError(
            f"The largest sample_weight must lie between 1e-100 and 1e100; got {heaviest:g}. "
            f"Divide the weights by that"
        )
    return weights


def row_blocks(
    table: Table, metric: Metric = _EUCLIDEAN, *, dense: bool = False
) -> Iterator[tuple[slice, Rows]]:
    """Checked rows, a block at a time if they need converting."""
    table = replace(table, is_densified=True) if dense else table
    is_whole = (table.is_ready and not metric.centers_rows) or _stays_sparse(table, metric)
    step = (
        table.n_rows
        if is_whole
        else max(1 if table.is_sparse else 1024, _BLOCK_ENTRIES // table.n_columns)
    )
    for start in range(0, table.n_rows, step):
        block = slice(start, start + step)
        yield block, replace(read_rows(table, metric, block=block), weights=NO_WEIGHTS)


def _refuse_value(table: Table, data: Any, offset: int, limit: float) -> NoReturn:
    values = data.data if is_sparse(data) else data.reshape(-1)
    for start in range(0, len(values), _BLOCK_ENTRIES):
        sizes = np.abs(values[start : start + _BLOCK_ENTRIES], dtype=np.float64)
        is_refused = np.isnan(sizes) & (table.nan_policy != "omit")
        if len(faults := np.flatnonzero((sizes > limit) | np.isinf(sizes) | is_refused)):
            break
    value = values[entry := start + faults[0]]
    row, f = divmod(entry, data.shape[1])
    if is_sparse(data):
        row, f = data.indptr.searchsorted(entry, "right") - 1, data.indices[entry]
    place = f"row {numbered(offset + row)}, {table.column_label(f)}"
    if np.isfinite(value):
        raise ValueError(
            f"{table.name} must have values below {limit:g} in size, or their squares overflow; "
            f"got {value:g} at {place}. Rescale it, or drop the row if that is a fill value"
        )
    if np.isinf(value):
        raise ValueError(f"{table.name} must be finite; got infinity at {place}")
    cure = "Drop such rows or fill them in"
    if table.nan_policy:
        cure += ", or pass nan_policy='omit' to use the values that are present"
    elif table.name == "X":
        cure += _CANNOT_OMIT
    if min(data.shape) > 1 and not is_sparse(data):
        if len(data) == table.n_rows and np.isnan(data[:, f]).all():
            cure = "That column is empty: drop it"
        elif np.isnan(data[row]).all():
            cure = "That row is empty: drop it"
        elif data.shape[0] == data.shape[1] and not data.diagonal().any():
            cure = (
                "If these are distances, those two rows may share no column. "
                "np.nan_to_num(D, nan=np.nanmax(D)) takes such rows to be far apart"
            )
    raise ValueError(f"{table.name} has a missing value (NaN) at {place}. {cure}")


def read_points(values: Any, name: str, like: Table, metric: Metric = _EUCLIDEAN) -> np.ndarray:
    """Centres for the rows of `like`, as a new float64 array; unit vectors under cosine."""
    if like.preparation is None:
        table = read_table(values, name).matched_to(like.names, like.n_columns)
    else:
        table = like.preparation.read(values, name)
    rows = read_rows(replace(table, nan_policy=None), metric)
    if rows.has_blanks:
        raise ValueError(f"{name} has a row of {_BLANKS[metric.centers_rows]}")
    return rows.take(slice(None))


def read_matrix(
    values: Any,
    name: str,
    shape: tuple[int | None, int | None],
    index: Any = None,
    *,
    signed: bool = False,
    any_scale: bool = True,
) -> Rows:
    """Memberships or distances: finite and, unless `signed`, not negative beyond rounding."""
    check_row_order(values, name, index)
    table = replace(read_table(values, name), nan_policy=None)
    found = (table.n_rows, table.n_columns)
    if any(wanted not in (None, size) for wanted, size in zip(shape, found, strict=True)):
        wanted = ", ".join(str(size or letter) for size, letter in zip(shape, "nk", strict=True))
        hint = ". Transpose it" if found[1] == shape[0] else ""
        raise ValueError(f"{name} must have shape ({wanted}), rows first; got {found}{hint}")
    rows = read_rows(table, any_scale=any_scale)
    if signed or (lowest := rows.data.min()) >= 0:
        return rows
    if lowest < (limit := -rounding(rows.data)):
        row = int(np.argmax(rows.data.min(axis=1) < limit))
        f = int(np.argmax(rows.data[row] < limit))
        raise ValueError(
            f"{name} must not be negative; got {rows.data[row, f]} at row {row}, column {f}"
        )
    advice = f"Clip it yourself, with np.maximum({name}, 0, out={name})."
    clipped = allocate(found, rows.dtype, f"A copy of {name} without negative rounding", advice)
    rows.data = read_only(np.maximum(rows.data, 0, out=clipped))
    return rows


def read_memberships(
    values: Any, name: str, shape: tuple[int | None, int | None], index: Any = None, **options: bool
) -> Rows:
    """A row of NaN, which a fit gives to a row without values, is read as zeros of weight 0."""
    check_row_order(values, name, index)
    table = read_table(values, name)
    matrix = table.convert(0, table.n_rows)
    is_kept = ~np.isnan(matrix[:, 0])
    is_kept[~is_kept] = ~np.isnan(matrix[~is_kept]).all(axis=1)
    is_whole = is_kept.all() or not is_kept.any()
    matrix = matrix if is_whole else np.where(is_kept[:, None], matrix, 0)
    rows = read_matrix(replace(table, values=matrix), name, shape, **options)
    return rows if is_whole else replace(rows, weights=is_kept.astype(np.float64))


def rounding(matrix: np.ndarray) -> float:
    """Other libraries' distances often come from products, which lose half the digits near 0."""
    typical = float(np.median(matrix[: 1 + 2**14 // matrix.shape[1]]))
    return 4 * math.sqrt(np.finfo(matrix.dtype).eps) * max(typical, 0)


def read_vector(
    values: Any,
    name: str,
    length: int,
    each: str,
    *,
    at_least: float = -np.inf,
    above: float = -np.inf,
    scalar: bool = False,
) -> np.ndarray:
    """A new float64 array with a number for `each` row, column or cluster, or one `scalar`."""
    if scalar and (values is None or isinstance(values, (str, bytes, bool, complex))):
        raise ValueError(f"{name} must be a number, or one for each {each}; got {values!r}")
    if scalar and (np.isscalar(values) or getattr(values, "ndim", 1) == 0):
        if values != values or abs(values) == np.inf:
            raise ValueError(f"{name} must be finite; got {values}")
        values = np.full(length, values)
    refuse_other_containers(values, name)
    table = read_table(values, name)
    if (table.n_rows, table.n_columns) != (length, 1):
        raise ValueError(
            f"{name} must have one number for each {each}, {length} in all; "
            f"got shape {np.shape(values)}"
        )
    vector = np.array(read_rows(table, any_scale=True).data[:, 0], np.float64)
    if (lowest := vector.min()) < at_least or lowest <= above:
        place = numbered(vector.argmin()) if each == "row" else vector.argmin()
        rule = f"at least {at_least:g}" if lowest < at_least else f"greater than {above:g}"
        raise ValueError(f"{name} must be {rule}; got {lowest:g} for {each} {place}")
    return vector


def read_omega(omega: Any, k: int) -> np.ndarray:
    return read_vector(omega, "omega", k, "cluster", at_least=0, scalar=True) + 0.0  # never -0.0


def read_labels(labels: Any, n: int, index: Any = None) -> np.ndarray:
    """Any labels, text too, as numbers from 0 without gaps. Beside 0, -1 stays: it is noise."""
    refuse_other_containers(labels, "labels")
    check_row_order(labels, "labels", index)
    values = np.asarray(labels)
    if values.dtype.kind == "U" and isinstance(labels, (list, tuple)):
        values = np.asarray(labels, object)  # or NaN would pass as the text "nan"
    if values.shape not in ((n,), (n, 1)):
        raise ValueError(
            f"labels must have one entry for each of {n} rows; got shape {values.shape}"
        )
    values = values.reshape(n)
    if values.dtype.kind == "O":
        missing = np.array([not isinstance(v, (str, Number)) or v != v for v in values])
        values = values.astype(str)
    else:
        missing = values != values
    if isinstance(labels, np.ndarray) and hasattr(labels, "mask"):
        missing |= np.ma.getmaskarray(labels).reshape(n)
    if missing.any():
        raise ValueError(f"labels has a missing value at row {missing.argmax()}")
    if values.dtype.kind in "iu" and values.min() >= -1 and values.max() < n:
        counts = np.bincount(
            values := np.add(values, 1, dtype=np.intp, casting="unsafe"), minlength=2
        )
        is_noise = bool(counts[0] and counts[1])
        return (np.cumsum(counts > 0) - 1 - is_noise)[values]  # without a sort
    return np.unique(values, return_inverse=True)[1]


def read_row_indices(indices: Any, name: str, rows: Rows, k: int) -> np.ndarray:
    values = np.asarray(indices)
    if values.shape != (k,) or values.dtype.kind not in "iu":
        raise ValueError(
            f"{name} must be {k} integer row indices; got shape {values.shape} of {values.dtype}"
        )
    if isinstance(indices, np.ndarray) and np.any(getattr(indices, "mask", False)):
        raise ValueError(f"{name} must have no masked entry; got {indices}")
    if len(set(values.tolist())) < k or values.min() < 0 or values.max() >= len(rows):
        raise ValueError(f"{name} must be different rows from 0 to {len(rows) - 1}; got {values}")
    if rows.has_weights and not rows.weights[values].all():
        raise ValueError(f"{name} must be rows of positive weight; got {values}")
    return values.astype(np.int64)
