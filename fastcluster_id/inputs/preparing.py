"""Learning a table's preparation, from the arguments `scale` and `categorical`."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..exceptions import warn
from ..passes.rows import NO_WEIGHTS, Rows, read_only
from ..passes.sparse import SparseRows
from .arguments import check_choice, is_auto
from .categories import Role, Tally, choose_roles, includes_auto, tally_levels
from .layout import SAVED_NUMBERS, check_totals
from .preparation import SCALES, Preparation
from .raw import RawTable
from .rows import LARGEST_VALUE, read_rows, read_weights
from .sparse import is_sparse
from .statistics import Statistics, sparse_quartiles
from .table import Table, read_table

_NUMBERING = re.compile(
    r"\W*(?i:no|nr|nomor|no\W*urut|id|index|row)\W*|#|.*(?i:[_ .]id)|.*[a-z]I[Dd]"
)
_PROBED_ROWS = 4096


class Options(NamedTuple):
    """The arguments that ask for a preparation."""

    scale: str | None = None
    categorical: Any = None
    #: Gower's distance has a preparation of its own.
    is_gower: bool = False
    #: False for a method that scales the rows itself, so that they are only encoded.
    applies_scale: bool = True

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "Options":
        scale, categorical, metric = map(arguments.get, ("scale", "categorical", "metric"))
        if scale is not None:
            check_choice("scale (or None)", scale, SCALES)
        if str(metric) == "precomputed" and (scale or categorical is not None):
            raise ValueError("scale and categorical go with rows, not with metric='precomputed'")
        if hasattr(categorical, "__next__"):
            categorical = list(categorical)  # type: ignore[arg-type]
        is_gower = str(metric) == "gower"
        if is_gower and scale not in (None, "range"):
            raise ValueError(f"metric='gower' scales by the range itself; got scale={scale!r}")
        return cls("range" if is_gower else scale, categorical, is_gower)

    @classmethod
    def for_own_scaling(cls, categorical: Any) -> "Options":
        """Categories are weighed against numbers that the method will scale to their ranges."""
        scale = None if categorical is None else "range"
        return cls.of({"scale": scale, "categorical": categorical})._replace(applies_scale=False)

    @property
    def has_categories(self) -> bool:
        return self.categorical is not None or self.is_gower

    @property
    def are_given(self) -> bool:
        return self.scale is not None or self.has_categories


class Part:
    """Some or all of a table's rows, which are read and converted only once."""

    def __init__(self, X: Any, options: Options, weights: np.ndarray = NO_WEIGHTS) -> None:
        # Sparse rows hold only numbers, and stay sparse unless some of those are listed as codes.
        is_numeric = is_sparse(X) and (options.categorical is None or is_auto(options.categorical))
        if options.has_categories and not (is_numeric or isinstance(X, RawTable)):
            X = RawTable(X)
        self.raw = X if isinstance(X, RawTable) else None
        self.layout = self.raw.layout if self.raw else read_table(X)
        self.weights, self._options = weights, options
        self.encoding: Any = None
        self.values: Any = None

    def tally(self, most: int | None) -> tuple[Table, dict[int, Tally]]:
        categorical, is_gower = self._options.categorical, self._options.is_gower
        rest = is_gower or includes_auto(categorical)
        tallies = tally_levels(self.raw, self.weights, categorical, rest, most) if self.raw else {}
        return replace(self.layout, values=[], index=None), tallies

    def on_rows(self, encoding: Preparation, work: Callable[[Rows], Any]) -> Any:
        """The rows are encoded, but neither scaled nor checked."""
        if encoding is not self.encoding:
            table, self.values = self.layout, None  # frees any earlier copy
            if self.raw:
                table = encoding.encode(self.raw)
            elif encoding.roles:  # only empty columns
                kept = [source.position for source in encoding.clustered]
                table = replace(table, order=kept, n_columns=len(kept))
            self.encoding, self.encoded = encoding, table
            self.values = table.values if table.is_sparse else table.convert(0, table.n_rows)
        if self.encoded.is_sparse:
            return work(SparseRows(self.values, self.weights, None, False))
        return work(Rows(read_only(self.values), self.weights, None, False))

    def refuse_values(self, encoding: Preparation) -> None:
        self.on_rows(encoding, len)
        read_rows(replace(encoding.attach(self.encoded), nan_policy="omit"))


#: Runs some work on each part of a table, and lists what it gave.
EachPart = Callable[[Callable[[Part], Any]], list[Any]]


def learn(each: EachPart, options: Options, most_levels: int | None = None) -> Preparation:
    """A part sends no more than its `most_levels` commonest levels of a column."""
    layouts, tallies = zip(*each(partial(Part.tally, most=most_levels)), strict=True)
    layout = layouts[0]
    roles = choose_roles(list(tallies), layout, options.is_gower)
    while True:
        if sum(role.kind in ("names", "empty") for role in roles.values()) == layout.n_columns:
            raise ValueError(
                f"{layout.name} has nothing to cluster: each column is empty, or holds text that "
                f"differs in nearly every row. List any that hold categories in categorical=[...]"
            )
        encoding = Preparation.unscaled_for(layout.names, layout.n_columns, roles)

        def on_parts(work: Callable[[Rows], Any], encoding: Preparation = encoding) -> list[Any]:
            return each(partial(Part.on_rows, encoding=encoding, work=work))

        statistics = Statistics(on_parts)
        # Without names, nothing would show which columns the centres lack.
        if not (layout.names and statistics.is_empty.any()):
            break
        empty = (s.position for s in encoding.clustered if statistics.is_empty[s.features].all())
        roles = roles | dict.fromkeys(empty, Role("empty"))
    if max(-statistics.lows.min(), statistics.highs.max()) > LARGEST_VALUE:
        each(partial(Part.refuse_values, encoding=encoding))
    dtype, stays_sparse = on_parts(_storage)[0]
    if options.scale == "robust" and stays_sparse:
        statistics.quartiles = on_parts(sparse_quartiles)[0]
    _warn_of_row_numbers(encoding, statistics, on_parts)
    return _with_scales(encoding, statistics, options.scale, dtype, stays_sparse)


def _storage(rows: Rows) -> tuple[Any, bool]:
    return rows.dtype, rows.is_sparse


def _with_scales(
    encoding: Preparation, statistics: Statistics, scale: str | None, dtype: Any, is_sparse: bool
) -> Preparation:
    lows, highs = statistics.lows, statistics.highs
    # Scaling would blow up the rounding in a column that is meant to be constant.
    varies = highs - lows > 4 * np.finfo(dtype).eps * np.maximum(abs(lows), abs(highs))
    offsets, divisors = encoding.offsets, encoding.divisors
    if scale == "standard":
        offsets, divisors = statistics.means, statistics.deviations
    elif scale == "range":
        offsets, divisors = lows, highs - lows
    elif scale == "robust":
        lower, offsets, upper = statistics.quartiles
        divisors = upper - lower
        if not divisors.all():
            divisors = np.where(divisors, divisors, statistics.deviations)
    is_number, weight = encoding.features_of("numbers", "ranks"), 1.0
    if (is_indicator := encoding.features_of("indicators")).any() and (varies & is_number).any():
        typical = np.median(
            statistics.deviations[varies & is_number] / divisors[varies & is_number]
        )
        weight = float(typical / np.sqrt(2))  # so two levels, in two columns, are that far apart
    offsets = np.where(is_number & (not is_sparse), offsets, 0)
    divisors = np.where(is_number, divisors, np.where(is_indicator, 1 / weight, 1))
    if scale:
        is_constant = is_number & ~varies
        offsets[is_constant], divisors[is_constant] = lows[is_constant], 0
    return replace(
        encoding, scale=scale, offsets=offsets, divisors=divisors, indicator_weight=weight
    )


def _warn_of_row_numbers(encoding: Preparation, statistics: Statistics, on_parts: Any) -> None:
    """Whole numbers that never repeat, and either leave few out or have such a heading."""
    lows, highs = statistics.lows, statistics.highs
    spans, names = highs - lows + 1, encoding.feature_names
    n_rows = sum(on_parts(len))
    suspects = (spans == n_rows) if n_rows < 20 else (n_rows <= spans) & (spans < 2 * n_rows)
    suspects |= [bool(_NUMBERING.fullmatch(name)) for name in names] if names else False
    suspects &= encoding.features_of("numbers") & (lows == lows.round())
    if not len(features := np.flatnonzero(suspects)):
        return
    head = np.vstack(on_parts(partial(_head, features)))
    for f, values in zip(features.tolist(), head.T, strict=True):
        values = values[values == values]
        is_numbering = (values == values.round()).all() and len(set(values.tolist())) == len(
            values
        ) >= 5
        if is_numbering and not (names and names[f] in SAVED_NUMBERS):  # which has had its warning
            warn(
                f"The rows seem merely to be numbered by {encoding.column_label(f)} of X, which "
                f"is being clustered. Drop it, or make it the index",
                UserWarning,
            )


def _head(features: np.ndarray, rows: Rows) -> np.ndarray:
    head: Any = rows.data[:_PROBED_ROWS][:, features]
    return head.toarray() if rows.is_sparse else head


def prepare(X: Any, options: Options, sample_weight: Any = None) -> Table:
    """A table to be fitted, in at most one copy."""
    if not options.are_given or (isinstance(X, Table) and X.preparation is not None):
        return read_table(X)
    part = Part(X, options)
    if sample_weight is not None:
        part.weights = read_weights(sample_weight, part.layout.n_rows, part.layout.index)
    preparation = learn(lambda work: [work(part)], options)
    part.on_rows(part.encoding, partial(check_totals, columns=preparation.features_of("numbers")))
    table, values = preparation.attach(part.encoded), part.values
    if part.encoded.is_sparse:
        return table if options.applies_scale else table.unscaled()
    if options.applies_scale and table.scaler:
        values = table.scaler(values, None if part.encoded.is_ready else values)
    return replace(table, values=values, order=None, scaler=None, source=part.encoded)


def prepare_together(X: Any, Y: Any, options: Options) -> tuple[Table, Table]:
    """Two tables, scaled by the rows of both, so that their distances are the same either way."""
    if not options.are_given or (isinstance(X, Table) and X.preparation is not None):
        table = read_table(X)
        return table, read_table(Y, "Y").matched_to(table.names, table.n_columns)
    first = RawTable(X)
    parts = Part(first, options), Part(RawTable(Y, "Y").matched_to(first), options)
    preparation = learn(lambda work: [*map(work, parts)], options)
    return preparation.attach(parts[0].encoded), preparation.attach(parts[1].encoded)
