"""Values such as -999, which stand for missing ones and lie far from all the others in a column."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..exceptions import AdaptedDefaultWarning, FillValueWarning, warn
from ..passes.rows import Rows, pilot_size
from .scaling import encoding_of
from .table import Table

#: Values are isolated by a gap of so many times the range of the others, or once if they are all
#: nines.
_GAP = 3
#: So many codes can share a column's end, as 77, 88 and 99 do. More values than that must remain.
_MOST_CODES = 3


class Isolated(NamedTuple):
    column: int
    #: As it is clustered, and as it is in the table.
    value: float
    written: float
    n_rows: int

    @property
    def is_nines(self) -> bool:
        return bool(re.fullmatch(r"-?99+(\.9+)?", str(self))) or abs(self.written) >= 1e20

    def __str__(self) -> str:
        return repr(self.written).removesuffix(".0")


def isolated_values(table: Table, rows: Rows, share: float) -> list[list[Isolated]]:
    """For each end of a column that has any. Those that are not nines hold at most this `share`.

    A sample with each column's true ends shows where to look.
    """
    if rows.is_sparse:
        return []
    sample = rows.subset(some := rows.spread(pilot_size(0))).data
    if len(some) < rows.n_counted:
        sample = np.vstack([sample, rows.ranges.astype(sample.dtype)])
    (columns := sample.T.copy()).sort()
    with np.errstate(over="ignore"):
        gaps = np.fmax.reduce(steps := np.diff(columns), axis=1, initial=0)
        spans = np.fmax.reduce(columns, axis=1) - columns[:, 0]
    found = []
    for f in np.flatnonzero((gaps > spans / _GAP) & ((steps > 0).sum(axis=1) > 1)).tolist():
        values = np.unique(columns[f][columns[f] == columns[f]])
        if any(_cuts(values.tolist())):
            found += _far_ends(table, rows, f, share)
    return found


def _cuts(values: list[float]) -> Iterator[tuple[int, int, float]]:
    """Where the rest begins and ends, with its range under the gaps beside it; narrowest first."""
    n = len(values)
    for first, dropped in itertools.product(range(_MOST_CODES, -1, -1), repeat=2):
        if (first or dropped) and (last := n - 1 - dropped) > first:
            gaps = [values[i + 1] - values[i] for i in (first - 1, last) if 0 <= i < n - 1]
            if (ratio := min(gaps) / (values[last] - values[first])) > 1:
                yield first, last + 1, ratio


def _far_ends(table: Table, rows: Rows, f: int, share: float) -> list[list[Isolated]]:
    (values, weights, counts), units = rows.start(survey_column, f), encoding_of(table)

    def level(i: int) -> Isolated:
        value, offset, divisor = rows.dtype.type(values[i]), units.offsets[f], units.divisors[f]
        digits = 13 if rows.dtype == np.float64 else 7  # scaling costs the last ones
        text = (
            value if (offset, divisor) == (0, 1) else f"{offset + values[i] * divisor:.{digits}g}"
        )
        return Isolated(f, value, float(str(text)), int(counts[i]))

    def are_codes(end: range, is_far: bool) -> bool:
        odd = [i for i in end if not level(i).is_nines]
        is_rare = counts[odd].sum() == 1 or weights[odd].sum() <= share * rows.total_weight
        return not odd or (is_far and is_rare)

    for first, stop, ratio in _cuts(values.tolist()):
        ends = [end for end in (range(first), range(stop, len(values))) if end]
        if all(are_codes(end, ratio > _GAP and stop - first > _MOST_CODES) for end in ends):
            return [[*map(level, end)] for end in ends]
    return []


def survey_column(rows: Rows, f: int) -> np.ndarray:
    """The outermost values, over the weight and the number of the rows that hold each."""
    column = rows.data[:, f].copy()
    if rows.has_weights:
        column[rows.weights == 0] = np.nan
    distinct = (distinct := np.unique(column))[distinct == distinct]
    inner = distinct[_MOST_CODES + 1 : -_MOST_CODES - 1]
    lowest, highest = (inner[0], inner[-1]) if len(inner) else (np.inf, np.inf)
    outer = np.flatnonzero((column < lowest) | (column > highest))
    weights = rows.weights[outer] if rows.has_weights else np.ones(len(outer))
    counts = np.where(weights == weights.round(), weights, 1)
    return outermost(np.array([column[outer], weights, counts]))


def outermost(survey: np.ndarray) -> np.ndarray:
    values, most = np.unique(survey[0]), _MOST_CODES + 1
    values = np.union1d(values[:most], values[-most:])
    return np.array([[v, *survey[1:, survey[0] == v].sum(axis=1)] for v in values]).reshape(-1, 3).T


def holds_any(rows: Rows, isolated: list[Isolated]) -> np.ndarray:
    holds = np.zeros(len(rows), bool)
    for each in isolated:
        holds |= rows.data[:, each.column] == each.value
    return holds


def without_rows_of(rows: Rows, isolated: list[Isolated]) -> Rows:
    """The rows that hold any of these values get the weight 0."""
    return replace(rows, weights=rows.each_weight * ~holds_any(rows, isolated))


def in_words(table: Table, isolated: list[Isolated]) -> str:
    texts = [
        f"{v} in {v.n_rows:,} row{'s' * (v.n_rows > 1)} of {table.column_label(v.column)}"
        for v in isolated
    ]
    return ", ".join(texts[:5]) + " and more" * (len(texts) > 5)


def likely_fills(table: Table, rows: Rows) -> list[Isolated]:
    """The isolated values at an end where one is repeated or all nines. Name them in a warning."""
    ends = isolated_values(table, rows, 1 / 4)
    if fills := [v for end in ends if any(v.n_rows > 1 or v.is_nines for v in end) for v in end]:
        codes = ", ".join(dict.fromkeys(map(str, fills)))
        is_scaled = (encoding_of(table).divisors != 1).any()
        warn(
            f"{table.name} has {in_words(table, fills)}, far from all other values. If that marks "
            f"a missing value, set those cells to NaN or read the file with na_values=[{codes}]. "
            f"Then drop their rows, or pass nan_policy='omit' if the method takes it. "
            + (
                "As they are, they set the scale" if is_scaled else "noise_fcm sets such rows aside"
            ),
            FillValueWarning,
        )
    return fills


def leave_out_isolated(table: Table, rows: Rows, log: list[str]) -> Rows:
    """For the methods that scale by ranges, which one such value would ruin."""
    # A commoner value may be a real level, such as the highest dose.
    if not (isolated := [*itertools.chain(*isolated_values(table, rows, 1 / 10))]):
        return rows
    if not (rest := rows.start(without_rows_of, isolated)).n_counted:
        return rows
    log.append(f"All rows: {(found := in_words(table, isolated))} would set the ranges")
    warn(
        f"{table.name} has {found}, far from all other values, so those rows were left out of the "
        f"fit. If that marks a missing value or a mistake, correct it or drop the rows. Pass a "
        f"radius for the textbook's fit of all rows",
        AdaptedDefaultWarning,
    )
    return rest
