"""Rows in Dask chunks. Each task runs an in-memory pass on one chunk, and keeps no state."""

import itertools
import uuid
import zlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from importlib import import_module
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from .. import inputs
from ..engine.parallel import one_thread
from ..engine.stage import Array
from ..passes.columns import center_rows
from ..passes.rows import (
    NO_WEIGHTS,
    Rows,
    column_ranges,
    first_rows,
    inverse_lengths,
    read_only,
    spread,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_FAN_IN = 16
_counterparts: dict[Callable[..., Any], Callable[..., Any]] = {}


def counterpart_of(original: Callable[..., Any]) -> Callable[[Function], Function]:
    """What `DaskRows.start` runs in the place of an in-memory pass."""

    def register(counterpart: Function) -> Function:
        _counterparts[original] = counterpart
        return counterpart

    return register


class Chunk(NamedTuple):
    """`values` and `weights` are delayed. `mark` is the checked values' fingerprint."""

    values: Any
    weights: Any
    first: int
    n_rows: int
    mark: int


def fingerprint(data: Array) -> int:
    return zlib.crc32(data[:: 1 + len(data) // 64].astype(np.float64).tobytes())


def _open(values: Any, weights: Any, mark: int, like: Rows, centers_rows: bool) -> Rows:
    """A chunk whose values have been checked before."""
    table = inputs.read_table(values)
    data = table.convert(0, table.n_rows)
    data = center_rows(data, np.empty_like(data)) if centers_rows else data
    data = read_only(data.astype(like.dtype, copy=False))
    if fingerprint(data) != mark:
        raise ValueError(
            "X must give the same rows in the same order each time it is computed, which it does "
            "not after a merge or shuffle. Persist the whole frame before taking X and any weights "
            "or targets from it, or write it to a file first"
        )
    weights = NO_WEIGHTS if weights is None else np.array(weights, np.float64).reshape(-1)
    rows: Any = replace(like, data=data, weights=weights)
    if like.are_directions:
        rows.scales = rows.direction_scales() if like.has_gaps else inverse_lengths(data)
    return rows


def _run(work: Callable[..., Any], opener: Callable[..., Rows], *arguments: Any) -> Any:
    with one_thread():  # Dask gives each core a task of its own
        return work(opener(*arguments[:3]), *arguments[3:])


def _add(*parts: Array) -> Array:
    return sum(parts[1:], parts[0])


def join(parts: Iterable[Rows]) -> Rows:
    parts = list(parts)
    data, weights, scales = zip(*((p.data, p.weights, p.scales) for p in parts), strict=True)
    joined_scales = None if scales[0] is None else np.concatenate(scales)
    joined: Any = {"data": read_only(np.concatenate(data)), "weights": np.concatenate(weights)}
    return replace(parts[0], **joined, scales=joined_scales, fits_float32=False)


class DaskRows:
    """What the loops use of `Rows`. The few rows that are fetched are kept."""

    is_sample = is_sparse = has_blanks = False
    n_empty = 0

    def __init__(
        self,
        chunks: list[Chunk],
        lengths: list[int],
        fits_float32: bool,
        weight: float,
        n_counted: int,
        pilot: tuple[Array, Rows],
        centers_rows: bool,
    ) -> None:
        self.chunks, self.fits_float32, self.total_weight = chunks, fits_float32, weight
        self.n_counted = n_counted
        #: Of all the input's chunks, empty ones too, so that lazy outputs line up with it.
        self._lengths, self._centers_rows = lengths, centers_rows
        self._pilot = self._held = pilot[0]
        self._fetched = pilot[1]
        self.dtype, self.n_columns = self._fetched.dtype, self._fetched.n_columns
        like = replace(self._fetched.subset(slice(0)), fits_float32=fits_float32)
        self.opener = partial(_open, like=like, centers_rows=centers_rows)
        self.has_gaps, self.row_bytes = like.has_gaps, like.row_bytes

    def __len__(self) -> int:
        return self.chunks[-1].first + self.chunks[-1].n_rows

    def start(self, kind: Callable[..., Any], *arguments: Any) -> Any:
        if kind not in _counterparts:  # a family keeps its own in `on_dask`, beside the pass
            package = kind.__module__.rpartition(".")[0]
            import_module(
                f"{package}.on_dask" if ".algorithms." in package else f"{__package__}.passes"
            )
        return _counterparts[kind](self, *arguments)

    @cached_property
    def ranges(self) -> Array:
        return self.start(column_ranges)

    def tasks(
        self, work: Callable[..., Any], *each: Iterable[Any], chunks: Any = None
    ) -> list[Any]:
        """Delayed `work(rows, *values)` for every chunk, with its values from the lists `each`."""
        # One node carries the centres, however many tasks use them.
        shared = dask.delayed(partial(_run, work, self.opener), traverse=False)
        call = dask.delayed(_call)
        together = zip(chunks or self.chunks, *each, strict=True)
        return [
            call(shared, chunk.values, chunk.weights, chunk.mark, *values)
            for chunk, *values in together
        ]

    def map(self, work: Callable[..., Any], *each: Iterable[Any], chunks: Any = None) -> list[Any]:
        return list(dask.compute(*self.tasks(work, *each, chunks=chunks)))

    def total(self, work: Callable[..., Any], *each: Iterable[Any]) -> Any:
        return add_up(self.tasks(work, *each)).compute()

    def lazy(self, work: Callable[[Rows], Array], dtype: Any, *width: int) -> Any:
        """A Dask array of what `work` gives for each row."""
        return stack_blocks(self.tasks(work), self._lengths, dtype, *width)

    def reweighted(self, change: Callable[[Rows], Rows]) -> "DaskRows":
        """With the weights that `change` gives to any rows."""
        weights = self.tasks(lambda rows: change(rows).weights)
        chunks = [c._replace(weights=w) for c, w in zip(self.chunks, weights, strict=True)]
        totals = self.total(lambda rows: np.array([(r := change(rows)).total_weight, r.n_counted]))
        sample = change(self.subset(self._pilot))
        pilot = self._pilot[sample.counted()], sample.subset(sample.counted())
        sizes = float(totals[0]), int(totals[1])
        return DaskRows(chunks, self._lengths, self.fits_float32, *sizes, pilot, self._centers_rows)

    def mark_empty(self, values: Any) -> Any:
        if not self.n_empty:
            return values
        is_empty = self.lazy(attrgetter("is_empty"), bool)
        if values.ndim == 1:
            return da.where(is_empty, -1, values).astype(values.dtype)
        return da.where(is_empty[:, None], np.nan, values).astype(values.dtype)

    def blocks_of(self, values: Any) -> list[Any]:
        """Each chunk's delayed part of what `lazy` gave."""
        return list(itertools.compress(values.to_delayed(), values.chunks[0]))

    def first_rows(self, labels: Any, k: int) -> Array:
        blocks = zip(self.chunks, self.blocks_of(labels), strict=True)
        find = dask.delayed(_first_rows)
        found = dask.compute(*(find(c.weights, block, k, c.first) for c, block in blocks))
        return np.min(found, axis=0)

    def spread(self, count: int) -> Array:
        return self._pilot[spread(len(self._pilot), count)]

    def subset(self, indices: Any) -> Rows:
        missing = np.setdiff1d(indices, self._held)
        if len(missing):
            owners = np.searchsorted([chunk.first for chunk in self.chunks], missing, "right") - 1
            chunks = [self.chunks[owner] for owner in np.unique(owners)]
            wanted = [missing[owners == o] - self.chunks[o].first for o in np.unique(owners)]
            self._fetched = join([self._fetched, *self.map(Rows.subset, wanted, chunks=chunks)])
            self._held = np.concatenate([self._held, missing])
        order = self._held.argsort()
        return self._fetched.subset(order[self._held[order].searchsorted(indices)])

    def take(self, indices: Any) -> Array:
        return self.subset(indices).take(slice(None))


def stack_blocks(blocks: list[Any], lengths: list[int], dtype: Any, *width: int) -> Any:
    """A Dask array with chunks of these lengths, from a delayed block for each that is not 0."""
    filled = iter(blocks)
    every = [next(filled) if n else dask.delayed(np.empty)((0, *width), dtype) for n in lengths]
    name = f"fastcluster_id-{uuid.uuid4().hex}"
    layer = {(name, i, *[0] * len(width)): block.key for i, block in enumerate(every)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=every)
    return da.Array(graph, name, (tuple(lengths), *((size,) for size in width)), dtype)


def add_up(parts: list[Any]) -> Any:
    """A delayed sum, made on the workers and in a fixed order."""
    while len(parts) > 1:
        groups = (parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(_add)(*group) for group in groups]
    return parts[0]


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _first_rows(weights: Any, labels: Array, k: int, first: int) -> Array:
    return first + first_rows(NO_WEIGHTS if weights is None else np.ravel(weights), labels, k)
