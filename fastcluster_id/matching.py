"""Pairing a table's rows with a result's, where the table may have been sorted since the fit."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from . import inputs
from .exceptions import held_warnings
from .fields import described
from .inputs.columns import numeric_column
from .inputs.indexes import as_keys, is_numbering


def aligned(result: Any, X: Any, name: str = "X") -> Any:
    """The result with its rows in the order of those of `X`."""
    fields = described(result)
    if not (fields and isinstance(result.labels, np.ndarray)) or inputs.is_sparse(X):
        return result
    is_table = inputs.as_frame(X) is not None
    if not (is_table or inputs.row_index(X) is not None) or len(X) != len(result.labels):
        return result
    with held_warnings():  # those on its layout are for a fit to give
        raw = inputs.RawTable(X, name)
        order = _by_names(result, raw)
        order = _by_index(result, raw) if order is None else order
        if order is None:
            _refuse_shuffled(result, raw)
    if order is None or isinstance(order, slice):
        return result
    changes: dict[str, Any] = {"row_index": None, "row_marks": None}
    for key, field in fields.items():
        if (value := getattr(result, key)) is not None and field.shape[:1] == ("n",):
            changes[key] = value[order]
        elif field.limits.get("index_of") == "n":
            changes[key] = order.argsort()[value]
    return replace(result, **changes)


def _order(fitted: np.ndarray, given: np.ndarray) -> Any:
    """Each given key's place among the fitted ones, a slice if that is its own, or else None."""
    if fitted.dtype.kind != given.dtype.kind:
        return None
    if np.array_equal(fitted, given):
        return slice(None)
    ours, theirs = fitted.argsort(), given.argsort()
    keys = fitted[ours]
    if not np.array_equal(keys, given[theirs]) or (keys[1:] == keys[:-1]).any():
        return None
    return ours[theirs.argsort()]


def _by_names(result: Any, raw: inputs.RawTable) -> Any:
    """A column of names may have become the index since."""
    if result.row_index is None or result.row_index.names is None or result.preparation is None:
        return None
    names = result.preparation.row_names(raw)
    if (names := raw.index if names is None else names) is None:
        return None
    return _order(as_keys(result.row_index.names), as_keys(names))


def _by_index(result: Any, raw: inputs.RawTable) -> Any:
    """None where the index does not tell. Rows that are only counted may have been counted anew."""
    index = result.row_index and result.row_index.index
    if index is None or raw.index is None:
        return None
    if not isinstance(index, np.ndarray) and index.equals(raw.index):
        return slice(None) if index.dtype.kind != "i" and index.is_unique else None
    fitted, given = as_keys(index), as_keys(raw.index)
    if isinstance(order := _order(fitted, given), slice):
        return None
    if order is None:
        if np.array_equal(np.sort(fitted), np.sort(given)):
            raise ValueError(
                f"{raw.name} has the fitted rows in another order, and its index has repeats, so "
                f"they cannot be matched. Pass it in the order that was fitted"
            )
        return None
    if not (is_numbering(fitted) or is_numbering(given)):
        return order
    # The clusters were made to be tight in the fitted columns, so the right pairing shows there.
    if columns := _fitted_columns(result, raw):
        by_index, by_place = (_explained(columns, result.labels[o]) for o in (order, slice(None)))
        if by_index >= by_place or by_place > 2 * by_index:
            return order if by_index >= by_place else None
    elif not is_numbering(given):
        return order
    raise ValueError(
        f"{raw.name} has the index of the fitted rows, but in another order, and one of the two "
        f"may have been reset. Put it in the fitted order, under the index that was fitted"
    )


def _fitted_columns(result: Any, raw: inputs.RawTable) -> list[np.ndarray]:
    names, columns = raw.layout.names or (), raw.numbers()
    chosen = [f for f, name in enumerate(names) if name in (result.feature_names or ())]
    if result.feature_names is None and raw.frame is not None and len(columns) > 1:
        chosen = list(range(len(columns)))
    numbers = []
    for f in chosen:
        with suppress(TypeError):
            numbers.append(numeric_column(columns[f], "").astype(np.float64))
    return numbers


def _explained(columns: list[np.ndarray], labels: np.ndarray) -> float:
    """The columns' shares of variance between clusters, summed."""
    total = 0.0
    for column in columns:
        groups, values = labels[present := np.isfinite(column)] + 1, column[present]
        if len(values) and np.ptp(values):
            values = (values - values.mean()) / np.ptp(values)
            between = np.bincount(groups, values) ** 2 / np.bincount(groups).clip(min=1)
            total += between.sum() / (values @ values)
    return total


def _refuse_shuffled(result: Any, raw: inputs.RawTable) -> None:
    """If the rows that the fit marked are all there, but not where they were."""
    preparation, names = result.preparation, raw.layout.names or ()
    fitted = result.feature_names
    if preparation is not None and preparation.columns:
        fitted = [source.name for source in preparation.clustered]
    if result.row_marks is None or not (fitted and raw.frame and set(fitted) <= set(names)):
        return
    try:
        table = result._prepare(raw.frame.data[:, [*map(names.index, fitted)]].to_native())
    except (TypeError, ValueError):  # a table for a report need not be one that could be fitted
        return
    if np.array_equal(inputs.row_marks(table), result.row_marks):
        return
    if np.isin(result.row_marks, inputs.row_marks(table, of_all=True)).all():
        raise ValueError(
            f"{raw.name} has the fitted rows in another order, and nothing to match them by. Pass "
            f"it in the order that was fitted, or keep an index or a column of names"
        )
