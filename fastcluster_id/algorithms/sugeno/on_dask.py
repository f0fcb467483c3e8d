"""Examples in Dask chunks: the targets are cut as the rows are, and go to the same tasks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import dask.array as da
import numpy as np

from ... import inputs
from ...distributed.reading import row_blocks, with_row_offset
from ...distributed.rows import DaskRows, counterpart_of, stack_blocks
from ...engine.stage import Array
from ...passes.rows import Rows
from .examples import Examples, attach_targets, check_length


class DaskExamples(Examples):
    rows: Any

    def __init__(self, rows: DaskRows, y: Any) -> None:
        self.rows = rows
        self._lengths = [chunk.n_rows for chunk in rows.chunks]
        blocks, _ = row_blocks(y.rechunk({0: tuple(self._lengths)}))
        self._targets = blocks, [chunk.first for chunk in rows.chunks]

    def map(self, work: Callable[..., Any], *each: Iterable[Any]) -> list[Any]:
        return self.rows.map(partial(_with_targets, work), *self._targets, *each)

    def total(self, work: Callable[[Rows, Rows], Any]) -> Any:
        return self.rows.total(partial(_with_targets, work), *self._targets)

    def table(self, work: Callable[[Rows, Rows], Array]) -> tuple[Any, Any]:
        blocks = self.rows.tasks(partial(_with_targets, work), *self._targets)
        stacked = stack_blocks(blocks, self._lengths, np.float64, self.ranges.shape[1])
        if self.rows.chunks[0].weights is None:
            return stacked, None
        return stacked, stack_blocks(
            self.rows.tasks(attrgetter("weights")), self._lengths, np.float64
        )


def _with_targets(work: Callable[..., Any], rows: Rows, y: Array, first: int, *values: Any) -> Any:
    _, part = with_row_offset(first, attach_targets, rows, y)
    return work(part.rows, part.targets, *values)


@counterpart_of(attach_targets)
def attach_chunks(rows: DaskRows, y: Any) -> tuple[inputs.Table, Examples]:
    if not inputs.is_dask(y):
        table = inputs.read_table(y, "y")
        y = da.from_array(inputs.read_rows(table).data)
    else:
        is_array = isinstance(y, da.Array)
        names = None if is_array or y.ndim == 1 else tuple(map(str, y.columns))
        y = y if is_array else y.to_dask_array()
        y = y.copy().compute_chunk_sizes() if np.isnan(y.shape[0]) else y
        table = replace(inputs.read_table(np.empty((1, *y.shape[1:])), "y"), names=names)
    check_length(len(y), len(rows))
    return table, DaskExamples(rows, y)
