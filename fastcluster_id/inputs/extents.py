"""Noticing rows that are in other units than a fit's."""

import numpy as np

from ..exceptions import warn
from .rows import LARGEST_VALUE
from .table import Table

_PROBED_ROWS = 256


def warn_if_far(table: Table, extents: np.ndarray | None, others: str = "the fitted rows") -> None:
    """Warn if every row lies far outside the box between these lows and highs.

    One row must be two diagonals away, since it may be an outlier. Many need be less far.
    """
    if extents is None or table.is_sparse:
        return
    lows, highs = extents
    n, spans = min(table.n_rows, _PROBED_ROWS), highs - lows

    def are_far(rows: np.ndarray) -> bool:
        with np.errstate(over="ignore", invalid="ignore"):
            beyond = np.fmax(np.fmax(lows - rows, rows - highs), 0)
            distances = (beyond * beyond).sum(axis=1)
            is_far = (
                (distances > 4 / n * (spans @ spans)) & spans.any() & (distances < LARGEST_VALUE**2)
            )
        return bool((is_far | np.isnan(rows).all(axis=1)).all() and (is_far.any() or len(rows) < n))

    if are_far(table.convert(0, 1)) and are_far(
        table.take(np.linspace(0, table.n_rows - 1, n).astype(np.intp)).matrix()
    ):
        cure = "Are they in the same units? A fit with scale='standard' scales new rows itself"
        if table.preparation is not None:
            cure = "Are they in the same units? The fit does its own scaling"
        warn(f"Every row of {table.name} lies far outside {others}. {cure}", UserWarning)
