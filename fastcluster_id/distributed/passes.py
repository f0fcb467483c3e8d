"""The counterparts of the passes that several methods share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import inputs
from ..engine.stage import Array
from ..inputs import fills
from ..passes import nearest
from ..passes.rows import Metric, Rows, column_ranges
from ..passes.sums import Sums
from ..passes.tile import LABEL
from .rows import DaskRows, counterpart_of, join


@counterpart_of(nearest.nearest_labels)
def lazy_labels(rows: DaskRows, metric: Metric, centers: Array) -> Any:
    return rows.lazy(partial(nearest.nearest_labels, metric=metric, points=centers), LABEL)


@counterpart_of(nearest.sum_labelled)
def sum_lazily_labelled(rows: DaskRows, labels: Any, anchors: Array) -> Sums:
    return rows.total(partial(nearest.sum_labelled, anchors=anchors), rows.blocks_of(labels))


@counterpart_of(inputs.check_distinct)
def check_distinct(rows: DaskRows, k: int) -> None:
    if k > len(rows):
        inputs.check_distinct(rows, k)  # type: ignore[arg-type]  # raises before it reads a row
    if inputs.count_distinct(rows.subset(rows.spread(len(rows))), k) < k:
        distinct = distinct_rows(rows, k)
        inputs.check_distinct(
            distinct.subset(np.resize(range(len(distinct)), max(k, len(distinct)))), k
        )


def distinct_rows(rows: DaskRows, k: int) -> Rows:
    return join(rows.map(partial(_some_distinct, k)))


def _some_distinct(k: int, rows: Rows) -> Rows:
    counted = np.flatnonzero(inputs.pulling(rows, slice(None)))
    firsts = dict(zip(inputs.row_keys(rows, counted), counted.tolist(), strict=True))
    return rows.subset(np.array(list(firsts.values())[:k], np.intp))


def _widest(ranges: Callable[..., Array], rows: DaskRows, *arguments: Any) -> Array:
    lows, highs = np.stack(rows.map(ranges, *([a] * len(rows.chunks) for a in arguments)), axis=1)
    return np.array([lows.min(axis=0), highs.max(axis=0)])


for _ranges in column_ranges, nearest.cluster_ranges:
    counterpart_of(_ranges)(partial(_widest, _ranges))


@counterpart_of(fills.survey_column)
def survey_column(rows: DaskRows, f: int) -> Array:
    return fills.outermost(np.hstack(rows.map(partial(fills.survey_column, f=f))))


@counterpart_of(fills.without_rows_of)
def without_rows_of(rows: DaskRows, isolated: list[fills.Isolated]) -> DaskRows:
    return rows.reweighted(partial(fills.without_rows_of, isolated=isolated))
