"""What the fits' results have in common."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from . import filling, inputs, matching, storage
from .distributed import transform_lazily
from .fields import along, check_fields, declare, described
from .passes.rows import Metric
from .passes.tile import LABEL
from .summary import count, summarize

#: Each method's class of results, by the name of its function, which is also its name in files.
KINDS: dict[str, type[Record]] = {}
_IN_WORDS = {
    "outliers": "far rows left out",
    "start": "a small cluster kept, at a higher objective",
}


class Record:
    """A dataclass of declared fields, which are checked, and which `load` reads by its `kind`."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls.kind, KINDS[kind] = kind, cls

    def __post_init__(self) -> None:
        check_fields(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fitted(Record):
    """What a fit knows of its table's columns, so that it can read other rows alike.

    Attributes
    ----------
    feature_names : tuple of str, or None
        The names of the clustered columns, if `X` had any. A category has one for each level.
    preparation : Preparation or None
        How the table was encoded and scaled, if it was.
    extents : ndarray of shape (2, d), or None
        The lows and highs of the clustered rows.
    """

    feature_names: tuple[str, ...] | None = declare(str, "d", optional=True)
    preparation: inputs.Preparation | None = declare(inputs.Preparation, default=None, along="d")
    extents: np.ndarray | None = declare(
        float, 2, "d", default=None, at_least=-1e150, at_most=1e150
    )

    #: Whether it has a `nan_policy`, and predicts for sparse rows as they are.
    _takes_any_rows: ClassVar[bool] = False
    #: Whether its formulas hold the scaling, and so take rows in the table's units.
    _scales_itself: ClassVar[bool] = False

    def _prepare(self, X: Any) -> inputs.Table:
        """Any rows as the fit's own were clustered."""
        if self.preparation is not None:
            table = self.preparation.read(X)
        elif (centers := vars(self).get("centers")) is not None:
            table = inputs.read_new_rows(X, self.feature_names, centers.shape[1])
        else:
            table = inputs.read_table(X)
            names = self.feature_names if table.names else None
            table = table.matched_to(names, len(names or ()) or table.n_columns)
        if self.extents is not None and self.extents.shape[1] == table.n_columns:
            inputs.warn_if_far(table, self.extents)
        return (
            replace(table, nan_policy=cast(Any, self).nan_policy) if self._takes_any_rows else table
        )

    def _read(self, X: Any) -> inputs.Table:
        """Any rows as its formulas take them."""
        table = self._prepare(X)
        return table.unscaled() if self._scales_itself else table

    def _as_table(self, points: np.ndarray) -> inputs.Table:
        """Points in the columns of the centres, marked as needing no encoding."""
        return replace(inputs.read_table(points), preparation=self.preparation)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Fitted):
    """A partition of rows.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each row's cluster, counted from 0, or -1 for a row without any value. None in a result
        that was saved with ``keep_rows=False``.
    n_empty : int
        The number of rows without any value.
    row_index : RowIndex or None
        The rows' pandas `index`, and their `names` if a column held those.
    row_marks : ndarray or None
        Checksums of a few rows of a frame, which show whether it has been reordered since.
    cluster_names, first_number
        What `named` was given.
    dominant_column : int or None
        The column, if there is one, that holds over 99% of the variance in a sample of the rows,
        so that the fit reflects it alone.
    adapted : tuple of str
        The arguments whose "auto" departed from the textbook's value, such as "m" or "radius", and
        "outliers" if far rows were left out of a possibilistic fit's start, or of covariances.
    trials : tuple of str
        What the automatic choices tried, in order, and why each was turned down.
    """

    labels: np.ndarray = declare(int, "n", optional=True, index_of="k", at_least=-1)
    n_empty: int = declare(int, default=0)
    row_index: inputs.RowIndex | None = declare(inputs.RowIndex, default=None, along="n")
    row_marks: np.ndarray | None = declare(int, "marks", default=None)
    cluster_names: tuple[str, ...] | None = declare(str, "k", default=None)
    first_number: int = declare(int, default=0)
    dominant_column: int | None = declare(int, default=None, index_of="d")
    adapted: tuple[str, ...] = declare(str, "changes", default=())
    trials: tuple[str, ...] = declare(str, "trials", default=())

    @property
    def _distance(self) -> tuple[str, float | None]:
        """The fit's `metric` and `p`."""
        return vars(self).get("metric", "euclidean"), vars(self).get("p")

    @property
    def _metric(self) -> Metric:
        return inputs.check_metric(*self._distance, also=inputs.BETWEEN_ROWS)

    @property
    def _has_points(self) -> bool:
        """Whether it has centres in the columns of `X`."""
        return False

    def _ending(self) -> list[str]:
        """The summary's lines on how the fit ended."""
        return []

    def _in_words(self, change: str) -> str:
        """For the summary, an entry of `adapted`."""
        value = vars(self).get(change)
        return (
            f"{change} = {value:g}" if isinstance(value, float) else _IN_WORDS.get(change, change)
        )

    def _without_rows(self, **changes: Any) -> Self:
        dropped: dict[str, Any] = dict.fromkeys([*along(self, "n"), "row_index", "row_marks"])
        return replace(self, **dropped | changes)

    def _row_layout(self, method: str, dtype: Any) -> tuple[Any, ...]:
        """The dtype, and any width, of what a method gives for each new row of this dtype."""
        if method == "transform":
            return dtype, vars(self)["centers"].shape[1]
        return (LABEL,) if method == "predict" else (dtype, self.n_clusters)

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def names(self) -> list[str] | list[int]:
        """What each cluster is called in print, tables and plots."""
        numbers = range(self.first_number, self.first_number + self.n_clusters)
        return list(self.cluster_names) if self.cluster_names else list(numbers)

    def named(self, names: Iterable[Any] | int) -> Self:
        """The same fit, with its clusters called by these names in print, tables and plots.

        The `labels` stay numbers from 0, and `tables.members` gives each row's name for its
        cluster.

        names : sequence of str, or int
            A name for each cluster, which follows it through `sorted_by`; or the number to count
            from, such as 1.
        >>> fc.kmeans([0, 1, 8, 9], 2).named(["low", "high"]).names
        ['low', 'high']
        """
        if isinstance(names, Integral):
            return replace(
                self, cluster_names=None, first_number=inputs.check_count("names", names, 0)
            )
        k, texts = self.n_clusters, cast(tuple[str, ...], ())
        if isinstance(names, Mapping) and set(names) == set(self.names):
            names = [names[name] for name in self.names]
        if isinstance(names, Iterable) and not isinstance(names, (str, bytes, Set, Mapping)):
            texts = tuple(map(str, names))
        if not len(texts) == len(set(texts)) == k:
            raise ValueError(
                f"names must be {k} different names, one for each cluster in order, or a number to "
                f"count from; got {texts or names!r}"
            )
        return replace(self, cluster_names=texts, first_number=0)

    def transform(self, X: Any) -> Any:
        """Rows as the numbers that were clustered, in the columns of `feature_names`.

        Sparse rows stay sparse, and a Dask collection gives a Dask array.

        >>> fc.kmeans([0, 1, 9, 10], 2, scale="range").transform([5, 20]).tolist()
        [[0.5], [2.0]]
        """
        if inputs.is_dask(X):
            return transform_lazily(self, X)
        table = self._prepare(X)
        return table.matrix().copy() if table.is_ready or table.is_sparse else table.matrix()

    def sorted_by(self, values: ArrayLike) -> Self:
        """The same fit, with its clusters numbered by their mean of `values`, lowest first.

        Everything follows the new numbers, later predictions too. Clusters without a value go last.

        values : array_like of shape (n,) or (k,)
            A number for each fitted row, such as one column in its original units, or for each
            cluster. Missing ones are left out. Negate them to put the highest first.
        >>> fc.kmeans([8, 9, 0, 1], 2).sorted_by([8, 9, 0, 1]).labels.tolist()
        [1, 1, 0, 0]
        """
        k, has_labels = self.n_clusters, isinstance(self.labels, np.ndarray)
        table = inputs.read_table(values, "values")
        sizes = {k, len(self.labels) if has_labels else k}
        if table.n_columns != 1 or table.n_rows not in sizes:
            raise ValueError(
                f"values must have one number for each {'row or ' * has_labels}cluster, "
                f"{' or '.join(map(str, sorted(sizes)[::-1]))} in all; got shape {np.shape(values)}"
                + ". Without labels in memory, as after a Dask fit, try a column of the centers"
                * (not has_labels)
            )
        means = table.convert(0, table.n_rows)[:, 0]
        if has_labels and len(means) == len(self.labels):
            labels = matching.aligned(self, values, "values").labels
            labels = np.where(np.isnan(means), 0, labels + 1)  # -1 is no cluster
            sums, counts = (np.bincount(labels, w, k + 1)[1:] for w in (means, None))
            means = np.divide(sums, counts, out=np.full(k, np.nan), where=counts > 0)
        order = means.argsort(kind="stable")
        changes: dict[str, Any] = {
            name: np.take(value, order, field.shape.index("k"))
            for name, field in described(self).items()
            if "k" in field.shape and (value := getattr(self, name)) is not None
        }
        if (old := self.labels) is not None:
            renumber = np.append(order.argsort(), -1).astype(old.dtype).take
            changes["labels"] = renumber(old) if has_labels else cast(Any, old).map_blocks(renumber)
        return replace(self, **changes)

    def save(self, path: str | os.PathLike[str], *, keep_rows: bool = True) -> None:
        """Write the result to an .npz file that `load` reads, in this release and later ones.

        path : str or path-like
            No suffix is added. If the save fails, a file that is already there stays whole.
        keep_rows : bool
            False leaves out `labels`, `memberships` and `typicalities`, for a small file whose
            result still predicts. A fit of Dask input needs False, and a hierarchical one True.
        >>> fc.kmeans([0, 1, 8, 9], 2).save("fit.npz", keep_rows=False)
        """
        keeps_rows = inputs.check_flag("keep_rows", keep_rows)
        storage.save(self if keeps_rows else self._without_rows(), path)

    def __repr__(self) -> str:
        return summarize(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CenterResult(Result):
    """A partition with a centre for each cluster.

    Attributes
    ----------
    centers : ndarray of shape (k, d)
        In the units of `X`. For a category, each level's share.
    scaled_centers : ndarray of shape (k, d)
        In the units that were clustered.
    """

    centers: np.ndarray = declare(float, "k", "d", at_least=-1e150, at_most=1e150)
    scaled_centers: np.ndarray = declare(float, "k", "d", default=None, unchecked=True)

    def __post_init__(self) -> None:
        given, vars(self)["scaled_centers"] = self.scaled_centers, None
        super().__post_init__()
        vars(self)["scaled_centers"] = self._scaled(given)

    def _scaled(self, given: Any) -> np.ndarray:
        """The fit's own have digits that `centers` lose, so they stay unless those changed."""
        if self.preparation is None:
            return self.centers
        centers, units = self.centers, self.preparation
        is_alike = isinstance(given, np.ndarray) and (given.shape, given.dtype) == (
            centers.shape,
            centers.dtype,
        )
        if is_alike and np.array_equal(units.unscaled(given), centers, equal_nan=True):
            return np.ascontiguousarray(given)
        return units.scaled(centers)

    @property
    def n_clusters(self) -> int:
        return len(self.centers)

    @property
    def _has_points(self) -> bool:
        return self._distance[0] != "precomputed"

    @property
    def _points(self) -> np.ndarray:
        """The centres as kernels take them. Under cosine, medoids and replaced ones are scaled."""
        centers = self.scaled_centers
        if (metric := self._metric).cosine:
            points = centers.astype(np.float64)
            if abs(np.linalg.norm(points, axis=1) - 1).max() > 1e-6:
                points -= points.mean(axis=1, keepdims=True) * metric.centers_rows
                return points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-300)
        return centers


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IterativeResult(CenterResult):
    """The end of an iteration.

    Attributes
    ----------
    objective_history : ndarray of shape (n_iter,)
        The objective after each iteration of the final run.
    converged : bool
        Whether the stopping rule, and not `max_iter`, ended the run.
    metric, p, nan_policy
        As they were given to the fit.
    """

    objective_history: np.ndarray = declare(float, "t", unchecked=True)
    converged: bool = declare(bool)
    metric: str = declare(str)
    p: float | None = declare(float, optional=True, unchecked=True)
    nan_policy: str = declare(str, default="raise")

    _takes_any_rows = True

    def __post_init__(self) -> None:
        super().__post_init__()
        inputs.check_choice("nan_policy", self.nan_policy, ("raise", "omit"))
        if self._metric.cosine and not self.scaled_centers.any(axis=1).all():
            raise ValueError("centers must have a direction under metric='cosine'; got zeros")

    @property
    def objective(self) -> float:
        """The objective of the centres returned."""
        return float(self.objective_history[-1])

    @property
    def n_iter(self) -> int:
        """The number of iterations in the final run."""
        return len(self.objective_history)

    def fill(self, X: Any) -> Any:
        """A copy of `X`, of the same kind, with each missing value filled from its row's clusters.

        That is the value of its centre or, in a fuzzy fit, the centres' mean weighted by u^m. A
        category gets its commonest level there. A row without any value stays empty.

        >>> X = [[0, 0], [2, None], [10, 10], [None, 14]]
        >>> fc.kmeans(X, 2, nan_policy="omit").fill(X)
        [[0.0, 0.0], [2.0, 0.0], [10.0, 10.0], [10.0, 14.0]]
        """
        if not self._has_points:
            raise ValueError("A fit of precomputed distances has no values to fill gaps with")
        return filling.fill(self, X)

    def _ending(self) -> list[str]:
        ending = "Converged" if self.converged else "Stopped without converging"
        return [
            f"{ending} after {count(self.n_iter, 'iteration')}, at objective {self.objective:.7g}"
        ]


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved result, of the class that was saved. Nothing in the file is run or unpickled.

    After ``keep_rows=False``, its `labels`, `memberships` and `typicalities` are None.

    path : str or path-like
        What a result's `save` wrote. Any other file, a damaged one, or one in the format of a later
        release raises `ValueError`.
    >>> fc.kmeans([0, 1, 8, 9], 2).save("fit.npz")
    >>> fc.load("fit.npz").labels.tolist()
    [0, 0, 1, 1]
    """
    return storage.load(path, KINDS)
