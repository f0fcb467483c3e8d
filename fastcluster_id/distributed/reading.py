"""Checking a Dask collection where it lies, with the usual checks run on each chunk."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np

from .. import inputs
from ..engine.parallel import one_thread
from ..engine.stage import Array
from ..exceptions import held_warnings
from ..inputs.columns import first_row
from ..inputs.preparing import Part, learn
from ..passes.gaps import GappyRows, gappy_rows
from ..passes.rows import NO_WEIGHTS, Metric, Rows, magnitudes, pilot_size, weights_fit_float32
from .rows import Chunk, DaskRows, fingerprint, join

#: Of one column, for each chunk to report.
_MOST_LEVELS = 4096


class _Findings(NamedTuple):
    fits_float32: bool
    weight: float
    n_counted: int
    heaviest: float
    mark: int
    pilot: Array
    sample: Any
    layout: inputs.Table
    has_gaps: bool
    n_empty: int


def row_blocks(X: Any) -> tuple[list[Any], list[float]]:
    """Delayed blocks of whole rows, and their lengths, which may be NaN."""
    if isinstance(X, da.Array):
        if X.ndim not in (1, 2):
            inputs.read_table(np.empty((1,) * X.ndim))  # raises
        if X.ndim == 2 and X.numblocks[1] > 1:
            X = X.rechunk({1: -1})
        return _blocks_of(X), list(X.chunks[0])
    if not hasattr(type(X), "npartitions") or not hasattr(type(X), "index"):
        raise TypeError(f"A Dask X must be an array or a data frame; got {type(X).__name__}")
    return X.to_delayed(), [np.nan] * X.npartitions


def _blocks_of(array: Any) -> list[Any]:
    # An optimised graph lets go of persisted chunks, which lazy results must keep alive.
    return array.to_delayed(optimize_graph=False).ravel().tolist()


def with_row_offset(first: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call on one chunk, with any error's row counted in the whole collection."""
    token = first_row.set(first)
    try:
        with one_thread():
            return function(*arguments)
    finally:
        first_row.reset(token)


def known_lengths(blocks: list[Any], lengths: list[float]) -> list[int]:
    if np.isnan(lengths).any():
        return list(dask.compute(*map(dask.delayed(len), blocks)))
    return [int(length) for length in lengths]


def read_chunks(
    X: Any, metric: Metric, sample_weight: Any, k: int, nan_policy: Any, options: inputs.Options
) -> tuple[inputs.Table, Any]:
    """A table that only describes the columns, and the rows."""
    blocks, given_lengths = row_blocks(X)
    all_lengths = known_lengths(blocks, given_lengths)
    blocks, lengths = list(itertools.compress(blocks, all_lengths)), list(filter(None, all_lengths))
    if not (n := sum(lengths)):
        raise ValueError("X is empty: it must have at least one row and one column; got no rows")
    weights = _weight_blocks(sample_weight, lengths)
    firsts = np.cumsum([0, *lengths[:-1]]).tolist()

    def on_chunks(work: Callable[..., Any], *each: list[Any]) -> list[Any]:
        run = dask.delayed(partial(_or_error, work), traverse=False)
        found = dask.compute(*map(run, firsts, blocks, weights, *each))
        for outcome in found:
            if isinstance(outcome, Exception):
                raise outcome
        return list(found)

    if options.are_given:
        preparation = learn(
            lambda work: on_chunks(partial(_on_part, work, options)), options, _MOST_LEVELS
        )
        prepare = dask.delayed(partial(_prepared, preparation, options), traverse=False)
        blocks = list(map(prepare, blocks))
    counts = [1 + pilot_size(k) * length // n for length in lengths]
    found = on_chunks(check := partial(_check_chunk, nan_policy, metric), counts)
    if n_empty := sum(f.n_empty for f in found):  # then every chunk needs weights
        weights = list(map(dask.delayed(_without_empty_rows), blocks, weights))
        found = on_chunks(check, counts)
    inputs.read_weights([findings.heaviest for findings in found], len(found))
    total_weight, marks = sum(f.weight for f in found), [f.mark for f in found]
    chunks = list(map(Chunk, blocks, weights, firsts, lengths, marks))
    pilot = np.concatenate([c.first + f.pilot for c, f in zip(chunks, found, strict=True)])
    sample, fits_float32 = join(f.sample for f in found), all(f.fits_float32 for f in found)
    inputs.read_rows(inputs.read_table(sample.data, nan_policy="omit"))  # checks the whole scale
    table = replace(found[0].layout, n_rows=n, dtype=sample.dtype)
    if isinstance(sample, GappyRows):
        sample.column_totals = np.sum([f.sample.column_totals for f in found], axis=0)
        sample.scales = sample.direction_scales() if metric.cosine else None
        inputs.check_columns(table, sample)
        if not any(f.has_gaps for f in found):
            sample = Rows(sample.data, sample.weights, sample.scales, False)
    sizes = total_weight, sum(f.n_counted for f in found)
    rows = DaskRows(chunks, all_lengths, fits_float32, *sizes, (pilot, sample), metric.centers_rows)
    rows.n_empty = n_empty
    return table, rows


def _or_error(work: Callable[..., Any], first: int, *arguments: Any) -> Any:
    """Errors come back as values, so that the first chunk's is raised whichever ends first."""
    try:
        return with_row_offset(first, work, *arguments)
    except (ValueError, TypeError) as error:
        return error


def _read_weights(weights: Any, n: int) -> Array:
    if weights is None:
        return NO_WEIGHTS
    return inputs.read_vector(weights, "sample_weight", n, "row", at_least=0)


def _on_part(
    work: Callable[[Part], Any], options: inputs.Options, values: Any, weights: Any
) -> Any:
    return work(Part(values, options, _read_weights(weights, len(values))))


def _prepared(
    preparation: inputs.Preparation, options: inputs.Options, values: Any
) -> inputs.Table:
    with held_warnings():  # a chunk can hold nothing but the rarest levels
        table = preparation.encode(inputs.RawTable(values)) if preparation.roles else values
    table = preparation.attach(inputs.read_table(table))
    return table if options.applies_scale else table.unscaled()


def _without_empty_rows(values: Any, weights: Any) -> Array:
    table = inputs.read_table(values)
    with one_thread():
        has_values = ~np.isnan(table.convert(0, table.n_rows)).all(axis=1)
    return has_values * (1.0 if weights is None else np.ravel(weights))


def _weight_blocks(weights: Any, lengths: list[int]) -> list[Any]:
    if weights is None:
        return [None] * len(lengths)
    if hasattr(weights, "to_dask_array"):
        weights = weights.to_dask_array()
    if not isinstance(weights, da.Array):
        weights = da.from_array(
            inputs.read_weights(weights, sum(lengths)), chunks=(tuple(lengths),)
        )
    elif np.isnan(weights.size):
        weights = weights.copy().compute_chunk_sizes()
    if weights.shape != (sum(lengths),):
        raise ValueError(
            f"sample_weight must have one number for each row, {sum(lengths)} in all; "
            f"got shape {weights.shape}"
        )
    return _blocks_of(weights.rechunk((tuple(lengths),)))


def _check_chunk(
    nan_policy: Any, metric: Metric, values: Any, weights: Any, count: int
) -> _Findings:
    table = replace(inputs.read_table(values, nan_policy=nan_policy), is_densified=True)
    # As a block of a longer table, it is spared the rules that hold for the whole.
    longer = replace(table, n_rows=table.n_rows + 1)
    rows = inputs.read_rows(longer, metric, block=slice(table.n_rows))
    heaviest, fits_float32, gaps = 1.0, rows.fits_float32, (rows.has_gaps, rows.n_empty)
    rows.weights = _read_weights(weights, len(rows))
    if rows.has_weights:
        heaviest, largest = rows.weights.max(), magnitudes(rows.data, skips_nan=True)[1]
        fits_float32 = fits_float32 and weights_fit_float32(rows.weights, largest)
    if table.nan_policy == "omit":  # for the columns' sums, with the weights
        rows = gappy_rows(rows.data, rows.weights, metric.cosine, fits_float32)
    pilot = rows.spread(count) if heaviest else np.empty(0, np.intp)
    facts = fits_float32, rows.total_weight, rows.n_counted, heaviest, fingerprint(rows.data)
    layout = replace(table, values=[], index=None, row_names=None, source=None)
    return _Findings(*facts, pilot, rows.subset(pilot), layout, *gaps)
