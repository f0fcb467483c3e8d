"""Rows with their targets. They stay in two tables, so that least squares copies neither."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...passes.repeats import merge_repeats
from ...passes.rows import Rows, column_ranges, read_only

SAMPLE_ROWS = 4096


class Examples:
    """In memory, as one part. `DaskExamples` runs the same work on a part for each chunk."""

    def __init__(self, rows: Rows, targets: Rows) -> None:
        self.rows, self.targets = rows, targets
        targets.weights = rows.weights

    def map(self, work: Callable[..., Any], *each: Iterable[Any]) -> list[Any]:
        """`work(rows, targets, *values)` for every part, with its values from the lists `each`."""
        return [work(self.rows, self.targets, *(values for (values,) in each))]

    def total(self, work: Callable[[Rows, Rows], Any]) -> Any:
        return work(self.rows, self.targets)

    def table(self, work: Callable[[Rows, Rows], Array]) -> tuple[Any, Any]:
        """What `work` makes of [X, y], and the weights, as a public fit takes them."""
        return work(self.rows, self.targets), self.rows.weights if self.rows.has_weights else None

    @cached_property
    def ranges(self) -> Array:
        """The lows and highs of [X, y]."""
        lows, highs = np.stack(self.map(_ranges), axis=1)
        return np.array([lows.min(axis=0), highs.max(axis=0)])

    @property
    def is_small(self) -> bool:
        """Whether the `sample` stands for every row."""
        return self.rows.n_counted <= SAMPLE_ROWS

    @cached_property
    def sample(self) -> "Examples":
        """Rows of positive weight: the same ones each time, and for any chunks.

        Repeats are merged, or a row that validation leaves out would be predicted by its twin.
        """
        ends = np.cumsum(self.map(_count))
        ranks = np.random.default_rng(0).choice(ends[-1], min(ends[-1], SAMPLE_ROWS), replace=False)
        ranks.sort()
        parts = np.split(ranks, ranks.searchsorted(ends[:-1]))
        wanted = [part - first for part, first in zip(parts, [0, *ends[:-1]], strict=True)]
        values, weights = map(np.concatenate, zip(*self.map(_pick, wanted), strict=True))
        firsts, weights, _ = merge_repeats(values, weights)
        sides = np.hsplit(values[firsts], [self.rows.n_columns])
        return Examples(*(Rows(read_only(side.copy()), weights, None, False) for side in sides))


def joined(rows: Rows, targets: Rows, block: Any = slice(None)) -> Array:
    """[X, y] as a new float64 array."""
    sides = rows.data[block], targets.data[block]
    out = np.empty((len(sides[0]), rows.n_columns + targets.n_columns))
    return np.concatenate(sides, axis=1, out=out)


def _ranges(rows: Rows, targets: Rows) -> Array:
    return np.hstack([column_ranges(rows), column_ranges(targets)])


def _count(rows: Rows, targets: Rows) -> int:
    return rows.n_counted


def _pick(rows: Rows, targets: Rows, ranks: Array) -> tuple[Array, Array]:
    indices = rows.counted()[ranks] if rows.has_weights else ranks
    return joined(rows, targets, indices), rows.each_weight[indices]


def check_length(n_targets: int, n_rows: int) -> None:
    if n_targets != n_rows:
        raise ValueError(
            f"y must have a value, or a row of values, for each of the {n_rows:,} rows of X; "
            f"got {n_targets:,}"
        )


def attach_targets(rows: Rows, y: Any) -> tuple[inputs.Table, Examples]:
    """A table that describes `y`, and the examples."""
    table = inputs.read_table(y, "y")
    check_length(table.n_rows, len(rows))
    return table, Examples(rows, inputs.read_rows(table))
