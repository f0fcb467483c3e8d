"""The record of how a table became the clustered numbers, which does the same to others."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..exceptions import warn
from ..passes import columns as column_passes
from .arguments import check_choice
from .categories import Role
from .columns import quoted
from .raw import Levels, RawTable
from .table import Table, float_dtype, numeric_columns, read_new_rows, read_table

SCALES = ("standard", "range", "robust")
_KINDS = ("indicators", "ranks", "codes", "names", "empty")
_NUMBERS = Role("numbers")
#: So many rows would hardly all have new levels, unless they are spelt differently.
_MANY_ROWS = 10


class Source(NamedTuple):
    """A column of the user's table, and the clustered columns that it gives."""

    position: int
    name: str
    role: Role
    features: slice


@dataclass(frozen=True, eq=False)
class Preparation:
    """What a fit learned from its table.

    A table is first encoded: a category becomes columns of 0 and 1, or of ranks. A result's
    `centers` are in those columns. They are then scaled, as (x - offset) / divisor.

    Attributes
    ----------
    scale : str or None
        The argument of that name.
    columns : tuple of str, or None
        The table's column names, if it had any.
    roles : dict
        By position, each column that is not plain numbers: its `kind`, one of "indicators",
        "ranks", "codes", "names" and "empty", and its `levels`.
    offsets, divisors : ndarray of shape (d,)
        For each encoded column. A constant one has the divisor 0, and is scaled to 0.
    indicator_weight : float
        What an indicator of 1 is scaled to.
    """

    scale: str | None
    columns: tuple[str, ...] | None
    offsets: np.ndarray
    divisors: np.ndarray
    roles: Mapping[int, Role] = field(default_factory=dict)
    indicator_weight: float = 1.0

    def __post_init__(self) -> None:
        if self.scale is not None:
            check_choice("scale", self.scale, SCALES)
        for role in self.roles.values():
            check_choice("A column's role", role.kind, _KINDS)
        units = np.array([self.offsets, self.divisors], np.float64)  # kernels check no bounds
        vars(self).update(offsets=units[0], divisors=units[1])
        fits = units.ndim == 2 and np.isfinite(units).all() and (units[1] >= 0).all()
        fits = fits and all(0 <= f < self.n_columns for f in self.roles)
        if not fits or (self.columns and len(self.columns) != self.n_columns):
            raise ValueError("preparation must have a finite offset and divisor for each column")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Preparation):
            return NotImplemented
        return all(map(np.array_equal, self.to_arrays().values(), other.to_arrays().values()))

    def __reduce__(self) -> tuple[Any, ...]:
        """As in a file, so that a pickle holds nothing that is derived."""
        return self.from_arrays, ({k: np.asarray(v) for k, v in self.to_arrays().items()},)

    def __len__(self) -> int:
        """The number of encoded columns."""
        return len(self.offsets)

    @classmethod
    def unscaled_for(
        cls, names: tuple[str, ...] | None, n_columns: int, roles: Mapping[int, Role] = {}
    ) -> Self:
        d = n_columns + sum(_width(role) - 1 for role in roles.values())
        return cls(None, names, np.zeros(d), np.ones(d), dict(roles))

    @cached_property
    def changes_units(self) -> bool:
        return bool(self.offsets.any() or (self.divisors != 1).any())

    def to_arrays(self) -> dict[str, Any]:
        roles = [[f, *role] for f, role in sorted(self.roles.items())]
        facts = {"scale": self.scale, "columns": self.columns, "roles": roles}
        text = json.dumps(facts | {"indicator_weight": self.indicator_weight})
        return {"json": text, "offsets": self.offsets, "divisors": self.divisors}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        facts = json.loads(arrays["json"].item())
        facts["columns"] = facts["columns"] and tuple(facts["columns"])
        facts["roles"] = {f: Role(kind, tuple(levels)) for f, kind, levels in facts["roles"]}
        return cls(offsets=arrays["offsets"], divisors=arrays["divisors"], **facts)

    @property
    def n_columns(self) -> int:
        """Of the user's table."""
        return len(self.offsets) - sum(_width(role) - 1 for role in self.roles.values())

    @cached_property
    def sources(self) -> list[Source]:
        sources, stop = [], 0
        for f in range(self.n_columns):
            role, name = self.roles.get(f, _NUMBERS), self.columns[f] if self.columns else f"x{f}"
            sources.append(Source(f, name, role, slice(stop, stop := stop + _width(role))))
        return sources

    @cached_property
    def clustered(self) -> list[Source]:
        return [source for source in self.sources if _width(source.role)]

    def features_of(self, *kinds: str) -> np.ndarray:
        """For each encoded column, whether it comes from a column of one of these kinds."""
        if not self.roles:
            return np.full(len(self.offsets), "numbers" in kinds)
        is_of_kind = [source.role.kind in kinds for source in self.sources]
        return np.repeat(is_of_kind, [_width(source.role) for source in self.sources])

    @cached_property
    def feature_names(self) -> tuple[str, ...] | None:
        if not self.roles:
            return self.columns
        return tuple(
            name if role.kind != "indicators" else f"{name}={level}"
            for _, name, role, _ in self.clustered
            for level in (role.levels if role.kind == "indicators" else [None])
        )

    def column_label(self, feature: int) -> str:
        """For a message: the user's column that an encoded one comes from."""
        f, name, _, _ = next(s for s in self.clustered if feature < s.features.stop)
        return f"column {f} ({quoted(name)})" if self.columns else f"column {f}"

    def read(self, X: Any, name: str = "X") -> Table:
        """Rows like the fitted ones, or like the centres. They are scaled as they are converted."""
        if isinstance(X, Table) and X.preparation is not None:
            return self.attach(X.unscaled())
        if not self.roles:
            return self.attach(read_new_rows(X, self.columns, self.n_columns, name))
        raw = RawTable(X, name, self.n_columns)
        if self._holds_centers(raw):
            return self.attach(
                read_table(X, name).matched_to(self.feature_names, len(self.offsets))
            )
        return self.attach(self.encode(raw))

    def _holds_centers(self, raw: RawTable) -> bool:
        """Whether its categories are already encoded."""
        if (names := raw.layout.names) is not None:
            has_text = any(kind != "other" for kind in raw.kinds)
            is_encoded = any(role.kind == "indicators" for role in self.roles.values())
            return is_encoded and not has_text and sorted(names) == sorted(self.feature_names or ())
        if len(raw.columns) != len(self.offsets) or any(kind != "other" for kind in raw.kinds):
            return False
        levels = (level for role in self.roles.values() for level in role.levels)
        is_as_wide = len(raw.columns) in (self.n_columns, len(self.clustered))
        return not is_as_wide or any(isinstance(level, str) for level in levels)

    def attach(self, encoded: Table) -> Table:
        """An encoded table as one that this record has prepared."""
        table = replace(encoded, preparation=self, names=self.feature_names or encoded.names)
        if not self.changes_units:
            return table
        if not table.is_sparse or self.offsets[self.divisors > 0].any():
            return replace(table, scaler=self.scaled)
        data = table.values
        scaled = (data.data / self._divisors[data.indices]).astype(data.dtype)
        values = type(data)((scaled, data.indices, data.indptr), data.shape)
        return replace(table, values=values, source=table)

    def places_in(self, layout: Table) -> dict[int, int]:
        """For each of the fitted table's columns that this one has, its position there."""
        wanted = self.sources
        if layout.n_columns < len(wanted):  # those that were not clustered can be absent
            has = layout.names or ()
            wanted = [s for s in wanted if _width(s.role) or s.name in has]
        names = self.columns and tuple(source.name for source in wanted)
        order = layout.matched_to(names, len(wanted)).order or range(len(wanted))
        return {source.position: place for source, place in zip(wanted, order, strict=True)}

    def encode(self, raw: RawTable) -> Table:
        places, layout = self.places_in(raw.layout), raw.layout
        if raw.array is not None and not self.roles:
            return read_table(raw.array, raw.name)
        plain = [places[s.position] for s in self.clustered if s.role == _NUMBERS]
        every = raw.numbers()
        numbers = numeric_columns(layout, {f: every[f] for f in plain})
        dtype = float_dtype([column.dtype for column in numbers] or [np.dtype(float)])
        columns: list[Any] = []
        remaining = iter(numbers)
        for f, _, role, _ in self.clustered:
            if role == _NUMBERS:
                columns.append(next(remaining))
            else:
                where = f"{layout.column_label(places[f])} of {layout.name}"
                columns += _encoded(raw.levels(places[f]), role, where)
        described = {"names": self.feature_names, "n_columns": len(columns), "dtype": dtype}
        return replace(layout, values=columns, row_names=self.row_names(raw), **described)

    def row_names(self, raw: RawTable) -> np.ndarray | None:
        """From the column of names that tells the most rows apart, if the table has one."""
        naming = [s for s in self.sources if s.role.kind == "names"]
        if self.columns:
            has = raw.layout.names or ()
            places = [has.index(s.name) for s in naming if s.name in has]
        else:
            places = [s.position for s in naming if len(raw.columns) == self.n_columns]
        if not places:
            return None
        values, codes = max(map(raw.levels, places), key=lambda levels: len(levels.values))
        return np.array([*values, None], object)[codes]

    @cached_property
    def _divisors(self) -> np.ndarray:
        return np.where(self.divisors, self.divisors, np.inf)

    def scaled(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Encoded rows in the units that are clustered."""
        out = np.empty(values.shape, values.dtype) if out is None else out
        column_passes.scale(np.ascontiguousarray(values), self.offsets, self._divisors, out)
        if 0 < len(counted := np.flatnonzero(self.divisors)) < len(self.divisors):
            # Constant columns say nothing of a row, so with only those it has no values.
            rows = np.flatnonzero(np.isnan(out[:, counted[0]]))
            out[rows[np.isnan(out[np.ix_(rows, counted)]).all(axis=1)]] = np.nan
        return out

    def unscaled(self, points: np.ndarray) -> np.ndarray:
        return (self.offsets + points * self.divisors).astype(points.dtype)

    def decoded(self, points: np.ndarray) -> list[tuple[Source, np.ndarray]]:
        """Encoded rows as the user's columns, with each category's commonest or nearest level."""
        columns = []
        for source in self.clustered:
            part, (kind, levels) = points[:, source.features], source.role
            if kind == "numbers":
                columns.append((source, part[:, 0]))
                continue
            known = np.nan_to_num(part)
            places = known.argmax(axis=1) if kind == "indicators" else known[:, 0].round() - 1
            places = np.where(known.any(axis=1), places.clip(0, len(levels) - 1), -1)
            columns.append((source, np.array([*levels, None], object)[places.astype(np.intp)]))
        return columns


def _width(role: Role) -> int:
    return {"indicators": len(role.levels), "names": 0, "empty": 0}.get(role.kind, 1)


@dataclass
class _Lookup:
    """A column that is only made a block at a time, since a category can give a hundred."""

    numbers: np.ndarray
    codes: np.ndarray

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.numbers.take(self.codes[rows])


def _encoded(column: Levels, role: Role, where: str) -> list[_Lookup]:
    # A file that has one word among its codes makes text of them all.
    ranks = {key: j for j, level in enumerate(role.levels, 1) for key in (str(level), level)}
    own = np.array([*(ranks.get(v) or ranks.get(str(v), 0) for v in column.values), np.nan])
    if role.kind == "ranks" and not own.all():
        raise ValueError(
            f"The level {column.values[int(own[:-1].argmin())]!r} in {where} has no rank among the "
            f"fitted {list(role.levels)}. Correct it, or make it a missing value"
        )
    unseen, known = (
        [v for v, rank in zip(column.values, own, strict=False) if not rank],
        role.levels,
    )
    folded = {str(level).casefold(): level for level in known}
    misspelt = [(v, folded[key]) for v in unseen if (key := str(v).casefold()) in folded]
    if misspelt or (not own[:-1].any() and np.count_nonzero(column.codes >= 0) >= _MANY_ROWS):
        theirs, ours = misspelt[0] if misspelt else (unseen[0], known[0])
        warn(
            f"The fit never saw the level {theirs!r} in {where}, so it matches no centre. Its own "
            f"are spelt like {ours!r}",
            UserWarning,
        )
    if role.kind != "indicators":
        return [_Lookup(own, column.codes)]
    ranked = range(1, len(role.levels) + 1)
    return [_Lookup((own == rank) + 0 * own, column.codes) for rank in ranked]
