"""Subtractive clustering's radii and bounds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..passes.rows import Rows
from .frames import as_frame, row_index
from .preparation import Preparation
from .rows import read_points, read_vector
from .table import Table

_RADIUS_RANGE = (1e-100, 1e100)


class Scaling(NamedTuple):
    radii: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    @property
    def sigmas(self) -> np.ndarray:
        return self.radii * (self.highs - self.lows) / np.sqrt(8)

    @property
    def radius(self) -> float | np.ndarray:
        """One number, unless the columns' differ."""
        return float(self.radii[0]) if (self.radii == self.radii[0]).all() else self.radii

    def with_radius(self, radius: float) -> "Scaling":
        return self._replace(radii=np.full(len(self.lows), radius))

    def as_preparation(self, encoding: Preparation) -> Preparation:
        """The record that puts rows in the space where the smallest radius serves all columns."""
        radii, extents = self.radii, self.highs - self.lows
        with np.errstate(over="ignore"):
            divisors = extents * (radii / radii[extents > 0].min(initial=radii.max()))
        return replace(
            encoding, scale="range", offsets=self.lows, divisors=divisors.clip(max=1e300)
        )


def encoding_of(table: Table) -> Preparation:
    return table.preparation or Preparation.unscaled_for(table.names, table.n_columns)


def _with_indicator_ranges(ranges: np.ndarray, encoding: Preparation) -> np.ndarray:
    """Lows and highs, in which an indicator has the range that scales it to its weight."""
    own = [[0.0], [1 / encoding.indicator_weight]]
    return np.where(encoding.features_of("indicators"), own, ranges)


def _per_column(table: Table, values: Any, name: str, above: float = -np.inf) -> np.ndarray:
    """A series that is indexed by the columns' names, such as `X.min()`, is matched by them.

    One number can serve all the indicators of a category.
    """
    names: Any = table.names or [str(f) for f in range(table.n_columns)]
    widths: Any = 1
    if table.preparation and np.ndim(values) and len(values) != table.n_columns:
        sources = table.preparation.clustered
        names = [source.name for source in sources]
        widths = [source.features.stop - source.features.start for source in sources]
    vector = read_vector(values, name, len(names), "column", above=above, scalar=True)
    if (table.is_frame or table.names) and (index := row_index(values)) is not None:
        places = {str(key): f for f, key in enumerate(index)}
        if sorted(places) == sorted(names):
            vector = vector[[places[column] for column in names]]
    return vector.repeat(widths)


def read_scaling(table: Table, rows: Rows, radius: Any, bounds: Any) -> Scaling:
    radii = _per_column(table, radius, "radius", above=0)
    if radii.min() < _RADIUS_RANGE[0] or radii.max() > _RADIUS_RANGE[1]:
        raise ValueError(f"radius must lie between 1e-100 and 1e100; got {radius!r}")
    ranges = rows.ranges
    if bounds is not None:
        ranges = _read_bounds(table, bounds, ranges, rows.dtype)
    if table.preparation:
        ranges = _with_indicator_ranges(ranges, table.preparation)
    return Scaling(radii, *ranges)


def _read_bounds(table: Table, bounds: Any, ranges: np.ndarray, dtype: Any) -> np.ndarray:
    least, most = ranges
    if as_frame(bounds) is not None:  # such as X.agg(["min", "max"])
        given = encoding_of(table).read(bounds, "bounds").unscaled()
        bounds = read_points(given, "bounds", replace(table, preparation=None))
    if not (isinstance(bounds, Sequence) or np.ndim(bounds)) or len(bounds) != 2:
        raise ValueError(f"bounds must be a pair (lows, highs); got {bounds!r}")
    given_ranges = [_per_column(table, side, "bounds") for side in bounds]
    lows, highs = np.where(encoding_of(table).features_of("numbers"), given_ranges, ranges)
    # float32 rounds 0.1 to just above the float64 0.1, and that must not count as outside.
    with np.errstate(over="ignore"):
        outside = (least < lows.astype(dtype)) | (most > highs.astype(dtype))
    if outside.any():
        f = int(outside.argmax())
        raise ValueError(
            f"bounds must contain the data; got {lows[f]:g} to {highs[f]:g} for "
            f"{table.column_label(f)}, whose values run from {least[f]:g} to {most[f]:g}"
        )
    return np.array([np.minimum(lows, least), np.maximum(highs, most)])
