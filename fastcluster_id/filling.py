"""Filling a table's gaps from a fit, and handing it back as the kind that it was."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from . import inputs
from .exceptions import held_warnings
from .inputs.columns import is_missing
from .inputs.raw import as_list

_BLOCK_ENTRIES = 2**20


def fill(result: Any, X: Any) -> Any:
    """A `Table` comes back as an array in the columns of the centres."""
    if inputs.is_dask(X):
        return _fill_lazily(result._without_rows(), X)
    if (native := inputs.unwrapped(X)) is not X:
        return inputs.wrapped_like(X, fill(result, native))
    fit = replace(result._without_rows(), nan_policy="omit")
    table = fit._prepare(X).unscaled()
    if table.is_sparse and not np.isnan(table.values.data).any():
        return table.values if isinstance(X, inputs.Table) else X.copy()
    values = np.array(table.convert(0, table.n_rows), copy=table.is_ready or None)
    inputs.read_rows(replace(table, nan_policy="omit"))  # refuses infinity
    is_gap = np.isnan(values)
    with held_warnings():  # the whole table has had them
        _fill_values(fit, inputs.encoding_of(table), values, np.flatnonzero(is_gap.any(axis=1)))
    return _like(X, values, is_gap & ~np.isnan(values), table)


def _fill_lazily(fit: Any, X: Any) -> Any:
    if not hasattr(X, "map_partitions"):
        X = X.rechunk({1: -1}) if X.ndim == 2 else X
        return X.map_blocks(partial(_fill_part, fit, None), dtype=inputs.float_dtype([X.dtype]))
    # Any partition can have a gap in an integer column that allows them, and a fraction then.
    meta = X._meta.to_frame() if X.ndim == 1 else X._meta
    roles = fit.preparation.sources if fit.preparation else []
    categories = {source.name for source in roles if source.role.kind != "numbers"}
    floats = [
        name
        for name, dtype in meta.dtypes.items()
        if not isinstance(dtype, np.dtype) and dtype.kind in "iubf" and str(name) not in categories
    ]
    dtypes = (float if floats else X.dtype) if X.ndim == 1 else dict.fromkeys(floats, float)
    return X.map_partitions(partial(_fill_part, fit, dtypes), meta=X._meta.astype(dtypes))


def _fill_part(fit: Any, dtypes: Any, part: Any) -> Any:
    filled = fill(fit, part) if len(part) else part
    return filled if dtypes is None else filled.astype(dtypes)


def _fill_values(
    fit: Any, units: inputs.Preparation, values: np.ndarray, gappy: np.ndarray
) -> None:
    centers, is_code = fit.centers, units.features_of("codes")
    if np.isnan(centers).any():
        centers = _complete_medoids(centers, values, fit.predict(fit._as_table(values)), is_code)
    for first in range(0, len(gappy), step := 1 + _BLOCK_ENTRIES // max(centers.shape)):
        rows = values[part := gappy[first : first + step]]
        shares = _pulls(fit, fit._as_table(rows))
        guesses = shares @ centers
        guesses[:, is_code] = centers[:, is_code][shares.argmax(axis=1)]  # codes have no mean
        if fit._metric.cosine:
            scaled = units.scaled(guesses), units.scaled(rows)
            guesses = units.unscaled(_at_length_of(*scaled, fit._metric.centers_rows))
        values[part] = np.where(np.isnan(rows) & shares.any(axis=1, keepdims=True), guesses, rows)


def _pulls(fit: Any, table: inputs.Table) -> np.ndarray:
    """Each centre's share in each row's guess. A row without any value has none."""
    shares = np.zeros((table.n_rows, fit.n_clusters))
    if hasattr(fit, "m"):
        shares = fit.predict_memberships(table).astype(np.float64)
    # That leaves a crisp fit's rows, and those that are typical of nothing.
    if len(rest := np.flatnonzero(shares.max(axis=1) == 0)):
        labels = fit.predict(table.take(rest))
        shares[rest, labels.clip(min=0)] = (labels >= 0) | hasattr(fit, "m")
    shares = np.nan_to_num(shares)
    shares = (shares / shares.max(axis=1, keepdims=True).clip(min=1e-300)) ** getattr(fit, "m", 1)
    return shares / shares.sum(axis=1, keepdims=True).clip(min=1)


def _at_length_of(guesses: np.ndarray, rows: np.ndarray, about_means: bool) -> np.ndarray:
    """A centre gives the direction, and the row its length and, under correlation, its level."""
    present, level = ~np.isnan(rows), 0
    if about_means:
        weights = present / present.sum(axis=1, keepdims=True).clip(min=1)
        level = np.nansum(rows * weights, axis=1, keepdims=True)
        rows, guesses = rows - level, guesses - (guesses * weights).sum(axis=1, keepdims=True)
    lengths = np.nansum(rows * rows, 1), (present * guesses * guesses).sum(1)
    return level + guesses * np.sqrt(lengths[0] / np.where(lengths[1], lengths[1], np.inf))[:, None]


def _complete_medoids(
    centers: np.ndarray, values: np.ndarray, labels: np.ndarray, is_code: np.ndarray
) -> np.ndarray:
    """A medoid's own gap takes the mean of its rows here, of all rows, or of the other medoids."""
    completed = centers.astype(np.float64)
    for j, f in np.argwhere(np.isnan(centers)):
        for pool in values[labels == j, f], values[:, f], centers[:, f]:
            if len(present := pool[~np.isnan(pool)]):
                commonest = is_code[f] and np.bincount(present.astype(np.intp)).argmax()
                completed[j, f] = commonest if is_code[f] else present.mean()
                break
    return completed


def _like(X: Any, values: np.ndarray, is_filled: np.ndarray, table: inputs.Table) -> Any:
    encoding = inputs.encoding_of(table)
    if isinstance(X, inputs.Table):
        return values
    if (frame := inputs.as_frame(X)) is not None:
        return frame.with_columns(X, _filled_columns(X, values, is_filled, encoding))
    if isinstance(X, np.ndarray) and X.dtype.names:
        records = X.copy()
        for f, column in _filled_columns(X, values, is_filled, encoding).items():
            records[X.dtype.names[f]] = column
        return records
    if encoding.roles:
        columns = _filled_columns(X, values, is_filled, encoding)
        is_float = np.asarray(X).dtype.kind in "iuf" or inputs.is_sparse(X)
        given = X.toarray() if inputs.is_sparse(X) else X
        values = np.array(given, float if is_float else object).reshape(len(values), -1)
        for f, column in columns.items():
            values[:, f] = column
    elif table.order is not None:
        values = values[:, np.argsort(table.order)]
    if inputs.is_sparse(X):
        return type(X)(values)
    values = values.reshape(np.shape(X)) if values.size == np.size(X) else values
    if inputs.row_index(X) is not None:
        return type(X)(values, X.index, name=X.name)
    if (series := inputs.series_like(X, values)) is not None:
        return series
    if isinstance(X, (list, tuple)):
        return type(X)(values.tolist())
    return np.ma.masked_array(values) if np.ma.isMaskedArray(X) else values


def _filled_columns(
    X: Any, values: np.ndarray, is_filled: np.ndarray, encoding: inputs.Preparation
) -> dict[int, np.ndarray]:
    """The user's columns that had gaps, by their positions in `X`."""
    with held_warnings():
        raw = inputs.RawTable(X, "X", encoding.n_columns)
    places, columns = encoding.places_in(raw.layout), {}
    for (position, _, role, features), column in encoding.decoded(values):
        if (is_new := is_filled[:, features].any(axis=1)).any():
            f = places[position]
            if role.kind != "numbers":  # the others keep their spelling, and any level that is new
                originals = raw.originals(f)
                column[:] = [
                    level if level is None else originals.get(level, level) for level in column
                ]
                column = np.where(is_new, column, np.array(as_list(raw.columns[f]), object))
                if raw.kinds[f] == "other" and not any(type(v) is str for v in role.levels):
                    column = np.array([np.nan if is_missing(v) else v for v in column], float)
            columns[f] = column
    return columns
