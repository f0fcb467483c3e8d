"""K-means."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..distributed import lazy_on_dask
from ..engine.stage import Array
from ..passes.nearest import label_nearest, nearest_labels
from ..passes.rows import Metric
from ..passes.tile import LABEL
from ..progress import shows_progress
from ..results import IterativeResult
from .cmeans.advice import warn_of_lost_clusters
from .lloyd.loop import Run, iterate
from .lloyd.passes import Lloyd
from .numbering import settle_numbering
from .problem import Problem, read_problem
from .starts.judge import Candidate, choose_groups
from .starts.refining import can_refine, refine
from .starts.sampling import few_of, summarize
from .starts.search import MANY_CENTERS

_WORTH_REFINING = 6000  # centres times columns; with fewer, Lloyd's passes are as cheap


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KMeansResult(IterativeResult, kind="kmeans"):
    """What `kmeans` returns."""

    @lazy_on_dask
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre, and the lowest of them on ties.

        >>> fc.kmeans([0, 1, 8, 9], 2).predict([2, 7]).tolist()
        [0, 1]
        """
        return predict_nearest(self._read(X), self._metric, self._points)


def predict_nearest(table: inputs.Table, metric: Metric, centers: Array) -> Array:
    labels = np.empty(table.n_rows, LABEL)
    for block, rows in inputs.row_blocks(table, metric):
        rows.start(label_nearest, metric, centers, labels[block])
        rows.mark_empty(labels[block])
    return labels


@shows_progress
def kmeans(
    X: ArrayLike,
    n_clusters: int,
    *,
    tol: float = 1e-4,
    max_iter: int = 300,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> KMeansResult:
    """Cluster rows around means, by Lloyd's algorithm.

    The objective is the weighted sum of squared distances to the nearest centres. Centres are means
    under every metric.

    tol : float
        The run stops when no label changes, or when the summed squared shift of the centres is at
        most ``tol * objective / (total weight * d)``.
    init : {"auto", "k-means++", "random"} or array_like of shape (k, d)
        "auto" seeds the centres and then moves those that are badly placed. The others give that
        start and the plain textbook iteration.
    >>> fc.kmeans([0, 1, 8, 9], 2).centers.tolist()
    [[0.5], [8.5]]
    """
    problem = read_problem(locals())
    if problem.is_automatic:  # one sample serves the search and the check of its result
        problem.start_rows = summarize(problem.start_rows, problem.metric, problem.k, problem.rng)
    fit = _fit_quickly if problem.is_automatic and problem.tol > 0 else _fit
    fits = (fit(problem, problem.starting_centers()) for _ in range(problem.n_init))
    run, labels = min(fits, key=lambda fit: fit[0].history[-1])
    if not problem.has_given_start:
        run, labels = _renumber(problem, run, labels)
    if problem.rows is not problem.all_rows:
        labels = nearest_labels(problem.all_rows, problem.metric, run.centers)
    problem.warn_unless(run.converged, "K-means")
    if problem.is_automatic and _favours_far_rows(problem, run.centers):
        problem.warn_of_far_clusters("K-means")
    if problem.rows.has_gaps:  # rows that differ only in their gaps can all fit one centre
        n_used = np.isfinite(problem.all_rows.first_rows(labels, problem.k)).sum()
        warn_of_lost_clusters("K-means", int(n_used), problem.k, "Ask for fewer clusters")
    fields = problem.fields(
        centers=run.centers.astype(problem.rows.dtype),
        labels=labels,
        objective_history=np.array(run.history),
        converged=run.converged,
    )
    return KMeansResult(**fields)


def _favours_far_rows(problem: Problem, centers: Array) -> bool:
    """Whether the judge prefers a partition without them. K-means keeps to its objective."""
    if not 1 < problem.k < MANY_CENTERS:
        return False
    few = few_of(problem.start_rows, problem.metric, centers, problem.rng)
    if not (found := Candidate(few, problem.metric, centers)).strays().any():
        return False
    groups = choose_groups(found, np.zeros(len(few), bool), problem.rng, problem.log)
    return groups.centers is not centers


def _fit(problem: Problem, centers: Array) -> tuple[Run, Array]:
    rows, metric = problem.rows, problem.metric
    passes = rows.start(Lloyd, metric, centers)
    return iterate(passes, rows, metric, centers, problem.tol, problem.max_iter), passes.labels


def _fit_quickly(problem: Problem, centers: Array) -> tuple[Run, Array]:
    """A first run on all rows ends the search. If it is slow, Hartigan's method takes over."""
    rows, metric = problem.rows, problem.metric
    refines = can_refine(rows) and metric.is_euclidean and centers.size >= _WORTH_REFINING
    run, labels = _fit(replace(problem, max_iter=2) if refines else problem, centers)
    if run.converged:
        return run, labels
    del labels
    return _fit(problem, refine(rows, metric, run.centers) if refines else run.centers)


def _renumber(problem: Problem, run: Run, labels: Array) -> tuple[Run, Array]:
    rows, k, renumbered = problem.rows, problem.k, labels

    def relabel(order: Array) -> Array:
        nonlocal renumbered
        renumbered = rows.start(nearest_labels, problem.metric, run.centers[order])
        return renumbered

    def sizes(labels: Array) -> Array:
        return np.asarray(np.bincount(labels, minlength=k))

    order = settle_numbering(rows, labels, k, relabel)
    ordered = run._replace(centers=run.centers[order])
    # Tied rows only ever move to lower numbers, so if any did, the sizes show it. The centres are
    # then no longer their clusters' means, and Lloyd can go lower.
    settled = run.converged and problem.metric.is_euclidean and renumbered is not labels
    if settled and (sizes(renumbered) != sizes(labels)[order]).any():
        further, labels = _fit(problem, ordered.centers)
        if further.history[-1] < run.history[-1] * (1 - 1e-12):
            return _renumber(problem, further, labels)
    return ordered, renumbered
