"""Values such as -999, which stand for missing ones and lie far from all the others in a column."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..exceptions import AdaptedDefaultWarning, FillValueWarning, warn
from ..passes.rows import Rows, pilot_size
from .scaling import encoding_of
from .table import Table

#: A value is isolated by a gap of so many times the range of the others, or once if it is all
#: nines.
_GAP = 3
#: With fewer distinct values, a far one is just another level.
_FEWEST_VALUES = 5


class Isolated(NamedTuple):
    column: int
    #: As it is clustered, and as it is in the table.
    value: float
    written: float
    n_rows: int

    @property
    def is_nines(self) -> bool:
        return (
            bool(re.fullmatch(r"-?99+(\.9+)?", f"{self.written:.7g}")) or abs(self.written) >= 1e20
        )

    @property
    def is_likely_fill(self) -> bool:
        return self.n_rows > 1 or self.is_nines


def isolated_values(table: Table, rows: Rows) -> list[Isolated]:
    """A sample shows the suspects, with each column's true ends."""
    if rows.is_sparse:
        return []
    sample = rows.subset(some := rows.spread(pilot_size(0))).data
    if len(some) < rows.n_counted:
        sample = np.vstack([sample, rows.ranges.astype(sample.dtype)])
    ends, gaps, spans = _ends(sample)
    found, units = [], encoding_of(table)
    for end, f in np.argwhere((gaps > spans) & (spans > 0)).tolist():
        value = ends[end, f]
        weight, n_rows, others = rows.start(survey_column, f, value)
        # Scaling costs the last digits.
        written = float(f"{units.offsets[f] + float(value) * units.divisors[f]:.7g}")
        isolated, (_, gaps_now, span) = (
            Isolated(f, value, written, n_rows),
            _ends(np.append(others, value)[:, None]),
        )
        is_odd = len(others) >= _FEWEST_VALUES - 1 and weight <= rows.total_weight / 4
        if gaps_now[end, 0] > span[0] * (1 if isolated.is_nines else _GAP if is_odd else np.inf):
            found.append(isolated)
    return found


def _ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's two ends, their gaps to the next, and the range of the rest."""
    both = np.array([values.T, -values.T])
    ends = np.fmin.reduce(both, axis=2)
    nexts = np.where(both > ends[..., None], both, np.inf).min(axis=2)
    with np.errstate(invalid="ignore", over="ignore"):
        gaps, inner = nexts - ends, -nexts.sum(axis=0)
        # The range reaches to the nearer end, unless that is isolated too.
        spans = np.where(gaps.min(axis=0) > inner, 0, gaps.min(axis=0)) + inner
    return (
        ends * np.array([[1], [-1]], ends.dtype),
        gaps,
        np.where(inner == 0, gaps.min(axis=0), spans),
    )


def survey_column(rows: Rows, f: int, value: float) -> tuple[float, int, np.ndarray]:
    """The weight and number of the rows with this value, and the outermost few others."""
    column, weights = rows.data[:, f].copy(), rows.each_weight
    is_it, is_counted = column == value, (weights > 0) & (column == column)
    counts = weights[is_it & is_counted]
    n_rows = counts.sum() if (counts == counts.round()).all() else len(counts)
    return float(counts.sum()), int(n_rows), outermost(column[is_counted & ~is_it])


def outermost(values: np.ndarray) -> np.ndarray:
    distinct = np.unique(values)
    return np.union1d(distinct[:2], distinct[-2:])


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
        f"{v.written:g} in {v.n_rows:,} row{'s' * (v.n_rows > 1)} of {table.column_label(v.column)}"
        for v in isolated
    ]
    return ", ".join(texts[:_FEWEST_VALUES]) + " and more" * (len(texts) > _FEWEST_VALUES)


def likely_fills(table: Table, rows: Rows) -> list[Isolated]:
    """Name them in a warning too."""
    if fills := [each for each in isolated_values(table, rows) if each.is_likely_fill]:
        value, name = f"{fills[0].written:g}", table.name
        warn(
            f"{name} has {in_words(table, fills)}, far from all other values. If that marks a "
            f"missing value, read the file with na_values=[{value}], or use "
            f"{name}.replace({value}, numpy.nan), and pass nan_policy='omit'. noise_fcm sets such "
            f"rows aside",
            FillValueWarning,
        )
    return fills


def leave_out_isolated(table: Table, rows: Rows, log: list[str]) -> Rows:
    """For the methods that scale by ranges, which one such value would ruin."""
    if not (isolated := isolated_values(table, rows)):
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
