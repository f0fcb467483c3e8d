"""The rules' premises, from clusters of the joined table [X, y]."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...distributed import read_rows_or_chunks
from ...engine.stage import Array
from ...exceptions import TooFewDistinctRowsError, held_warnings
from ...inputs import Preparation, Scaling
from ...passes.rows import Metric, Rows
from ..fcm import FCMResult, fcm
from ..subtractive.centers import find_centers
from ..subtractive.selection import Settings
from .examples import Examples, joined
from .passes import Premises, inverse

_BLOCK_ENTRIES = 2**18
#: As a share of the range. A cluster of equal values has no spread, and σ = 0 ignores a column.
_NARROWEST = 1e-6


def joined_rows(examples: Examples) -> Rows:
    table, weights = examples.table(joined)
    with held_warnings():  # X has given them already
        return read_rows_or_chunks(table, Metric(), weights)[1]


def by_subtraction(rows: Rows, d: int, scaling: Scaling, settings: Settings) -> Premises | None:
    """From joined rows whose first d columns are X. None for more than the most centres."""
    indices, _ = rows.start(find_centers, scaling, settings, False)
    if len(indices) > settings.most_centers:
        return None
    return Premises(rows.take(indices)[:, :d], np.tile(scaling.sigmas[:d], (len(indices), 1)))


def by_fcm(examples: Examples, units: Preparation, k: int, **options: Any) -> Premises:
    """Columns are scaled by their ranges here too, or the units of y would decide the rules."""
    if k > (n := len(examples.rows)):
        raise ValueError(f"n_rules must be at most the number of rows, {n}; got {k}")
    scaled = partial(_scaled, examples.ranges, units)
    table, weights = examples.table(scaled)
    try:
        fit = fcm(table, k, sample_weight=weights, keep_memberships=False, **options)
    except TooFewDistinctRowsError as error:
        raise ValueError(
            f"n_rules must be at most the number of distinct rows, {error.n_distinct}; got {k}"
        ) from None
    sums = examples.total(partial(_sum_squares, scaled, fit._without_rows()))
    spreads = np.sqrt(sums[:, :-1] * inverse(sums[:, -1:])).clip(_NARROWEST)
    d = examples.rows.n_columns
    return Premises(units.unscaled(fit.centers)[:, :d], (spreads * units.divisors)[:, :d])


def _scaled(
    ranges: Array, units: Preparation, rows: Rows, targets: Rows, block: slice = slice(None)
) -> Array:
    table = joined(rows, targets, block)
    return units.scaled(table.clip(*ranges, out=table), table)  # only rows of weight 0 lie outside


def _sum_squares(scaled: Callable[..., Array], fit: FCMResult, rows: Rows, targets: Rows) -> Array:
    """For each cluster, Σ u^m (x - v)² in each column, and then Σ u^m."""
    k, d = fit.centers.shape
    sums, step = np.zeros((k, d + 1)), 1 + _BLOCK_ENTRIES // (k + d)
    for first in range(0, len(rows), step):
        table = scaled(rows, targets, block := slice(first, first + step))
        pulls = fit.predict_memberships(table).T ** fit.m * rows.each_weight[block]
        for j, center in enumerate(fit.centers):
            sums[j, :-1] += np.einsum("i,if->f", pulls[j], (table - center) ** 2)
        sums[:, -1] += pulls.sum(axis=1)
    return sums
