"""Which clusters, and which rows, survive resampling (Hennig 2007)."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs, reporting
from ..algorithms.fcm import fcm
from ..algorithms.problem import for_fewer_clusters
from ..exceptions import TooFewDistinctRowsError, held_warnings
from ..progress import shows_progress, titled
from ..reporting import NOISE
from ..results import Result
from ..summary import align, count
from .tendency import NO_GROUPS, check_for_groups

#: The least mean Jaccard index that earns each word.
_VERDICTS = {0.85: "highly stable", 0.75: "stable", 0.6: "doubtful", 0.0: "unstable"}
_DISSOLVED, _LOYAL, _MOST_PRINTED = 0.5, 0.75, 20
#: A refit that starts from the fit's centres cannot find a rival partition, and so flatters it.
#: That start is used only on many rows, after so many searches have all found the fit this closely.
_MANY_ROWS, _SEARCHES, _SAME = 10_000, 10, 0.9
#: A sample misses this many rows with a chance of exp(-30).
_RARE = 30
#: Labels settle long before the memberships' fifth digit does.
_MEMBERSHIP_TOL, _SHARE_OF_A_ROW = 1e-3, 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """What `stability` returns. It prints as a table with a verdict on each cluster.

    Attributes
    ----------
    result : Result
        The fit of all rows, whose clusters these are.
    jaccard : ndarray of shape (k,)
        Each cluster's mean Jaccard index with its best match in a refit, from 0 to 1. NaN for a
        cluster without rows.
    agreement : ndarray of shape (n,)
        Each row's share of the refits that keep it in its cluster, or a noise row in the noise.
    matches : ndarray of shape (n_resamples, k)
        The indices that `jaccard` is the mean of. NaN where no row of the cluster was drawn.
    has_groups : bool or None
        Whether the rows cluster better than evenly spread ones do. None where that is not tested.
    """

    result: Any
    jaccard: np.ndarray
    agreement: np.ndarray
    matches: np.ndarray
    has_groups: bool | None = None

    def sorted_by(self, values: ArrayLike) -> Self:
        """The same, with the clusters numbered by their mean of `values`, lowest first.

        values : array_like of shape (n,) or (k,)
            A number for each row, such as one column in its original units, or for each cluster.
        >>> fc.stability([8, 9, 0, 1], 2).sorted_by([8, 9, 0, 1]).result.labels.tolist()
        [1, 1, 0, 0]
        """
        result, matches = self.result.sorted_by(values), np.full_like(self.matches, np.nan)
        new, rows = np.unique(result.labels, return_index=True)
        is_cluster = new != NOISE
        matches[:, new[is_cluster]] = self.matches[:, self.result.labels[rows[is_cluster]]]
        return replace(self, result=result, jaccard=_means(matches), matches=matches)

    def named(self, names: Iterable[Any] | int) -> Self:
        """The same, with the clusters called by these names.

        names : sequence of str, or int
            A name for each cluster, or the number to count from.
        >>> fc.stability([8, 9, 0, 1], 2).named(1).result.names
        [1, 2]
        """
        return replace(self, result=self.result.named(names))

    def __repr__(self) -> str:
        labels, k, names = self.result.labels, len(self.jaccard), reporting.names_of(self.result)
        table = [["cluster", "rows", "Jaccard", "dissolved", "verdict"]]
        for j, index in enumerate(self.jaccard[:_MOST_PRINTED].round(2)):
            cells = ["-"] * 3
            if not np.isnan(index):
                dissolved = (self.matches[:, j] <= _DISSOLVED).mean()
                verdict = next(word for least, word in _VERDICTS.items() if index >= least)
                cells = [f"{index:.2f}", f"{dissolved:.0%}", verdict]
            table.append([str(names[j]), f"{np.count_nonzero(labels == j):,}", *cells])
        facts = count(k, "cluster"), count(len(labels), "row"), count(len(self.matches), "resample")
        lines = [f"Stability: {', '.join(facts)}", *align([*map(list, zip(*table, strict=True))])]
        if k > _MOST_PRINTED:
            lines.append(f"({count(k - _MOST_PRINTED, 'more cluster')})")
        n_empty = getattr(self.result, "n_empty", 0)
        n_noise = int(np.count_nonzero(labels == NOISE)) - n_empty
        apart = {"Noise": n_noise, "Without any value": n_empty}
        lines += [f"{what}: {count(n, 'row')}" for what, n in apart.items() if n]
        n_loose = np.count_nonzero(self.agreement < _LOYAL)
        lines.append(f"Rows that keep their cluster in under {_LOYAL:.0%} of refits: {n_loose:,}")
        return "\n".join([*lines, *textwrap.wrap(f"{NO_GROUPS}." * (self.has_groups is False), 90)])


@shows_progress
def stability(
    X: ArrayLike,
    n_clusters: int | None,
    *,
    method: Callable[..., Result] = fcm,
    n_resamples: int = 100,
    random_state: Any = 0,
    progress: bool | None = None,
    **fit_arguments: Any,
) -> Stability:
    """Fit the rows, refit bootstrap samples of them, and see which clusters come back.

    A cluster's match in a refit is the Jaccard index, shared rows over rows in either, among the
    rows that were drawn. A mean of 0.75 or more is stable, and one under 0.6 is not.

    n_clusters : int or None
        The number of clusters. None for a fit that finds it, such as `subtractive`.
    method : callable
        Any fit, such as `fcm`, `kmeans`, `kmedoids` or `hierarchical`. For another linkage, pass
        ``functools.partial(fc.hierarchical, method="average")``.
    n_resamples : int
        The number of refits.
    **fit_arguments : any
        Passed to each fit, but a given start only to the first. Refits keep what the first chose
        for "auto", such as m, and its scaling, and never warn. Rows are drawn evenly and keep their
        `sample_weight`.
    >>> fc.stability([0, 1, 2, 3, 4, 50, 51, 52, 53, 54], 2).jaccard.round(1).tolist()
    [1.0, 1.0]
    """
    if inputs.is_dask(X):
        inputs.read_table(X)  # refuses it
    n_resamples = inputs.check_count("n_resamples", n_resamples)
    seed = inputs.check_random_state(random_state)
    parameters = _check_method(method, n_clusters)
    size = () if n_clusters is None else (n_clusters,)
    seeding = {"random_state": random_state} if "random_state" in parameters else {}
    result = method(X, *size, **seeding, **fit_arguments)
    reporting.require(result, "labels", "stability", "a method that returns the result of a fit")

    refits = _Refits(X, method, size, fit_arguments, result, np.random.default_rng(seed))
    tally = _Tally(result.labels, result.n_clusters, refits.weights)
    for number in range(1, n_resamples + 1):
        counts = refits.draw()
        with titled(f"refit {number} of {n_resamples}"), held_warnings():
            tally.add(counts, *refits.fit(counts))
        if number == _SEARCHES and len(counts) >= _MANY_ROWS and np.min(tally.matches) >= _SAME:
            refits.start_from(result)
    matches, has_groups = np.array(tally.matches), check_for_groups(X, result, refits.weights)
    return Stability(
        result,
        _means(matches),
        _ratio(tally.kept, tally.seen * refits.has_values),
        matches,
        has_groups,
    )


def _check_method(method: Any, n_clusters: Any) -> list[str]:
    """Its parameters' names."""
    if not callable(method):
        raise ValueError(
            f"method must be a fit, such as fc.fcm; got {method!r}. For a linkage, pass "
            f"functools.partial(fc.hierarchical, method='average')"
        )
    names = list(inspect.signature(method).parameters)
    if names[1:2] == ["radius"] and n_clusters is not None:
        raise ValueError(
            f"n_clusters must be None for a method that finds the number itself; got "
            f"{n_clusters!r}. Give a radius as radius="
        )
    if n_clusters is None and "init" in names:
        inputs.check_count("n_clusters", n_clusters)
    return names


class _Refits:
    """Fits of bootstrap samples. A sample is the number of times that each row was drawn."""

    def __init__(
        self,
        X: Any,
        method: Callable[..., Any],
        size: tuple[int, ...],
        arguments: dict[str, Any],
        result: Any,
        rng: np.random.Generator,
    ) -> None:
        fields, parameters = reporting.fields_of(result), inspect.signature(method).parameters
        self._method, self._size, self._rng, self._parameters = method, size, rng, parameters
        self._metric = fields.get("metric", "euclidean")
        # Every refit has the fit's own preparation, so only the clusters are put to the test.
        self._prepared = None
        if fields.get("preparation") is not None:
            with held_warnings():
                X = self._prepared = result._read(X).converted()
        self._matrix = reporting.as_matrix(X, self._metric)
        self._n = n = len(result.labels)

        # The defaults include whatever a `partial` has bound.
        used = {name: parameter.default for name, parameter in parameters.items()} | arguments
        weights = used.get("sample_weight")
        self.weights = None if weights is None else inputs.read_weights(weights, n)
        self.has_values: Any = True
        if fields.get("n_empty"):  # such rows are never drawn
            table = inputs.read_table(self._matrix, nan_policy="omit")
            rows = inputs.read_rows(table, sample_weight=self.weights)
            self.weights, self.has_values = rows.weights, ~rows.is_empty
        self._pool = None if self.weights is None else np.flatnonzero(self.weights)
        self._holders = self._rare_columns() if reporting.omits_gaps(result) else []
        # Only a bare call leaves out far rows, so then each refit chooses for itself.
        self._stays_bare = "outliers" in fields.get("adapted", ())
        changes = {
            name: fields[name]
            for name, value in used.items()
            if inputs.is_auto(value) and fields.get(name) is not None and not self._stays_bare
        }
        changes |= {"keep_memberships": False, "init_memberships": None}
        if not isinstance(used.get("init", ""), str):
            changes["init"] = "auto"
        if used.get("stop_on") == "memberships" and "tol" not in arguments:
            changes["tol"] = max(used["tol"], _MEMBERSHIP_TOL)
        self._arguments = arguments | {name: changes[name] for name in changes if name in used}

    def start_from(self, result: Any) -> None:
        # Medoids start from rows, which a sample may lack, and centres alone would not restore
        # the clusters' shapes.
        fields = reporting.fields_of(result).keys()
        if (
            self._stays_bare
            or "init" not in self._parameters
            or fields & {"center_indices", "covariances"}
        ):
            return
        self._arguments["init"] = (
            result._as_table(result.centers) if self._prepared else result.centers
        )
        # Proving that no membership moves would take longer than these few steps do.
        if "stop_on" in self._parameters and (row_cost := abs(result.objective) / self._n):
            self._arguments |= {"stop_on": "objective", "tol": _SHARE_OF_A_ROW * row_cost}

    def draw(self) -> np.ndarray:
        size = self._n if self._pool is None else len(self._pool)
        drawn = self._rng.integers(size, size=size, dtype=np.uint32)
        counts = np.bincount(drawn if self._pool is None else self._pool[drawn], minlength=self._n)
        for rows in self._holders:  # a fit needs a value in every column
            if not counts[rows].any():
                counts[self._rng.choice(rows)] = 1
        return counts

    def _rare_columns(self) -> list[np.ndarray]:
        """For each column that a sample could find only gaps in, the rows that have a value."""
        if inputs.is_sparse(self._matrix):
            return []
        counted = True if self.weights is None else self.weights > 0
        holders = (np.flatnonzero(~np.isnan(column) & counted) for column in self._matrix.T)
        return [rows for rows in holders if len(rows) < min(_RARE, self._n)]

    def fit(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
        """Labels, and the rows that they belong to."""
        if "sample_weight" in self._parameters:
            weights = counts.astype(float) if self.weights is None else counts * self.weights
            return self._labels(self._prepared or self._matrix, sample_weight=weights), slice(None)
        copies = np.arange(self._n).repeat(counts)
        labels = self._labels(
            reporting.pick_rows(self._prepared or self._matrix, copies, self._metric)
        )
        rows, firsts = np.unique(copies, return_index=True)
        return labels[firsts], rows

    def _labels(self, matrix: Any, **sample: Any) -> np.ndarray:
        # Fits get a seed rather than the generator, so that every method sees the same samples.
        arguments, seed = self._arguments | sample, int(self._rng.integers(2**32))
        if "random_state" in self._parameters:
            arguments["random_state"] = seed
        try:
            return self._method(matrix, *self._size, **arguments).labels
        except TooFewDistinctRowsError as error:  # a tiny table's sample can have fewer than k
            fewer = for_fewer_clusters(arguments, error.n_distinct)
            return self._method(matrix, error.n_distinct, **fewer).labels


class _Tally:
    """How the refits so far compare with the fit. In here, 0 is noise and clusters count from 1."""

    def __init__(self, labels: np.ndarray, k: int, weights: np.ndarray | None) -> None:
        self._labels, self._k, self._weights = labels.astype(np.intp) + 1, k, weights
        self.matches: list[np.ndarray] = []
        self.kept, self.seen = np.zeros((2, len(labels)), np.int32)

    def add(self, counts: np.ndarray, labels: np.ndarray, rows: np.ndarray | slice) -> None:
        width = max(2, int(labels.max()) + 2)
        pairs = self._labels[rows] * width + labels + 1
        drawn = counts > 0 if self._weights is None else (counts > 0) * self._weights
        shared = np.bincount(pairs, drawn[rows], (self._k + 1) * width).reshape(-1, width)
        sizes = shared.sum(axis=1)
        indices = np.nan_to_num(_ratio(shared, sizes[:, None] + shared.sum(axis=0) - shared))[
            1:, 1:
        ]
        self.matches.append(np.where(sizes[1:] > 0, indices.max(axis=1), np.nan))

        # Two clusters are the same one if each is the other's best match. So of two that a refit
        # has merged, only one keeps its rows.
        best, clusters = indices.argmax(axis=1), np.arange(self._k)
        is_mutual = (indices.argmax(axis=0)[best] == clusters) & (indices[clusters, best] > 0)
        keeps = np.zeros(shared.shape, bool)
        keeps[0, 0], keeps[clusters + 1, best + 1] = True, is_mutual
        self.kept[rows] += keeps.take(pairs)
        self.seen[rows] += 1


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.full(above.shape, np.nan), where=below > 0)


def _means(matches: np.ndarray) -> np.ndarray:
    return _ratio(np.nansum(matches, axis=0), np.count_nonzero(~np.isnan(matches), axis=0))
