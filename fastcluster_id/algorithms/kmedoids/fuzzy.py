"""Fuzzy k-medoids (Krishnapuram, Joshi, Nasraoui and Yi 2001), by swaps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs
from ...engine.buffers import aligned_zeros
from ...engine.stage import Array, Step
from ...exceptions import held_warnings
from ...fields import declare
from ...passes.rows import Metric, Rows, plain_rows
from ...progress import shows_progress
from ..cmeans.advice import warn_of_adaptation
from ..cmeans.arguments import check_m
from ..cmeans.given import weigh_given
from ..cmeans.model import Model, powers
from ..cmeans.partition import blur
from ..cmeans.trials import FUZZIFIERS
from ..starts.judge import Log
from . import KMedoidsResult, fit_medoids, kernels
from .passes import BATCH, MatrixSwaps, Swaps, VectorSwaps

#: Distances are not squared, so this starts a step lower than FCM.
_FUZZIFIERS = FUZZIFIERS[1:5]
#: Soft costs have more swap optima than crisp ones, and on few rows more starts cost little.
_OTHER_WORK = 2e6


class _Fuzzy(Swaps):
    """At its best memberships a row costs (Σ D^(-1/(m-1)))^(1-m), a soft minimum of its D."""

    def __init__(self, m: float, rows: Rows, k: int, *arguments: Any) -> None:
        self._m, self._costs = m, np.empty(len(rows))
        self._without = inputs.allocate((len(rows), k), float, "The rows' costs", "Ask for fewer.")
        super().__init__(rows, k, *arguments)

    def adopt(self, medoid_rows: Array) -> float:
        self._measure(medoid_rows)
        self.fill_distances(medoid_rows, self._without)
        kernels.soft_minima(1 / (self._m - 1), self._without, self._costs)
        return float(self.rows.weighted(self._costs).sum())

    def changes(self, candidates: Array) -> Array:
        """A second medoid on the same spot would count twice."""
        return super().changes(candidates) * (self.nearest[candidates] > 0)

    def _add_changes(self, root: bool, distances: Array, partials: Array) -> Step:
        state = self.rows.weights, self._costs, self._without, *powers(self._m)
        spare = aligned_zeros((self.k + 1, BATCH), np.float64)
        inputs = root, distances, self._first_column
        return kernels.add_fuzzy_changes.on(*inputs, *state, spare, partials)


class _FuzzyVectorSwaps(_Fuzzy, VectorSwaps):
    pass


class _FuzzyMatrixSwaps(_Fuzzy, MatrixSwaps):
    pass


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FuzzyKMedoidsResult(KMedoidsResult, kind="fuzzy_kmedoids"):
    """What `fuzzy_kmedoids` returns.

    Attributes
    ----------
    memberships : ndarray of shape (n, k), or None
        None with ``keep_memberships=False``. Each row's sum to 1.
    m : float
    """

    memberships: np.ndarray | None = declare(float, "n", "k", optional=True)
    m: float = declare(float, above=1, shown="m = {:g}")

    def predict_memberships(self, X: ArrayLike) -> np.ndarray:
        """Each row's memberships, of shape (n, k).

        After a precomputed fit, `X` holds the new rows' distances to all the training rows.

        >>> fc.fuzzy_kmedoids([0, 1, 2, 7, 8, 9], 2).predict_memberships([4.5]).tolist()
        [[0.5, 0.5]]
        """
        table = self._read(X)
        shape, advice = (table.n_rows, self.n_clusters), "Pass X a block of rows at a time."
        out = inputs.allocate(shape, table.dtype, "The memberships", advice)
        self._fill_distances(table, out)
        empty = np.flatnonzero(np.isnan(out[:, 0]))
        out[empty] = 1
        weigh_given(plain_rows(out), Model(np.empty((self.n_clusters, 0)), Metric(), self.m), out)
        out[empty] = np.nan
        return out


@shows_progress
def fuzzy_kmedoids(
    X: ArrayLike,
    n_clusters: int,
    *,
    m: float | str = "auto",
    max_iter: int = 100,
    keep_memberships: bool = True,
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
) -> FuzzyKMedoidsResult:
    """Share each row among clusters whose centres are rows, in any metric.

    The objective is Σ u^m D, where D is the metric's own distance, unsquared. No swap of one medoid
    for another row improves it. Time grows as n² k, memory as n k.

    m : float or "auto"
        The fuzzifier, greater than 1. "auto" is 1.5; with ``init="auto"`` it is lowered, with a
        warning, if the memberships would be so even that the medoids crowd together.
    max_iter : int
        The most sweeps through the candidate rows.
    init : {"auto", "k-means++", "random"} or array_like of shape (k,)
        An array holds row indices. The names are those of `kmedoids`.
    metric : str
        {shared} Also "sqeuclidean", "gower" for a table of numbers and categories, or
        "precomputed" if `X` holds the n × n distances.
    >>> fc.fuzzy_kmedoids([0, 1, 2, 7, 8, 9], 2).center_indices.tolist()
    [1, 4]
    """
    arguments, given = dict(locals()), check_m(m)
    keeps = inputs.check_flag("keep_memberships", keep_memberships)
    log = Log()
    m = given or (_choose_m(arguments, log) if inputs.is_auto(init) else _FUZZIFIERS[0])
    table, fields = fit_medoids(
        arguments, partial(_FuzzyVectorSwaps, m), partial(_FuzzyMatrixSwaps, m), _OTHER_WORK
    )
    if is_lowered := not given and m < _FUZZIFIERS[0]:
        warn_of_adaptation("fuzzy k-medoids", {"m": m}, {"m": _FUZZIFIERS[0]})
    fit = FuzzyKMedoidsResult(
        **fields, m=m, memberships=None, adapted=("m",) * is_lowered, trials=tuple(log)
    )
    return replace(fit, memberships=fit.predict_memberships(table)) if keeps else fit


def _choose_m(arguments: dict[str, Any], log: Log) -> float:
    """The first at which the rows' memberships around K-medoids' medoids are crisp enough."""
    with held_warnings():  # the fit itself will give them
        table, fields = fit_medoids(arguments | {"max_iter": 1}, VectorSwaps, MatrixSwaps)
    counted = fields["labels"] >= 0
    if (weights := arguments["sample_weight"]) is not None:
        weights = inputs.read_weights(weights, table.n_rows)[counted]

    def attempt(m: float) -> tuple[float, str | None]:
        U = FuzzyKMedoidsResult(**fields, m=m, memberships=None).predict_memberships(table)
        return m, blur(U[counted], weights)

    return log.first_kept(_FUZZIFIERS, "m={:g}".format, attempt) or _FUZZIFIERS[-1]
