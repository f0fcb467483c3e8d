"""The textbook's step and loop for the c-means family, and its stopping rule."""

from typing import NamedTuple

import numpy as np

from ...engine.stage import Array
from ...kernels.membership import most_moved_row
from ...passes.rows import Rows
from ...passes.tile import FLOAT64
from ...progress import advance
from .given import cost_given
from .model import Model
from .passes import Iteration, Memberships, MovementScan

_WATCH_ALL, _WITNESSES = 512, 64
_FINEST_FLOAT32_TOL = 1e-6
#: How many units in the last place the mean of equal rows can be off by.
MEAN_ROUNDING = 32


class Start(NamedTuple):
    """A model to start from. If it comes from memberships, it is the first iteration's."""

    model: Model
    from_memberships: bool = False
    memberships: Rows | None = None


class Run(NamedTuple):
    model: Model
    #: The objective after each iteration but the last, which the pass that writes results gives.
    history: tuple[float, ...] = ()
    converged: bool = True


class Position(NamedTuple):
    """A model, and what one pass over the rows says about it."""

    model: Model
    objective: float
    #: The textbook's next model.
    following: Model
    #: How steeply the objective rises as each centre leaves its next place.
    pulls: Array
    #: Straight downhill from each centre. With gaps, the columns' pulls differ, and turn it.
    aims: Array

    @property
    def halfway(self) -> float:
        """The objective that textbooks print: of these memberships, at the following centres."""
        if not (self.model.metric.is_euclidean and self.model.is_smooth):
            return self.objective
        moves = (ends - self.model.centers for ends in (self.aims, self.following.centers))
        return self.objective - np.einsum("j,jf,jf", self.pulls, *moves) / 2


class Stepper:
    """The textbook's step, bound to some rows, for models with this one's settings."""

    def __init__(self, rows: Rows, model: Model, tol: float = 0.0) -> None:
        dtype = FLOAT64 if 0 < tol < _FINEST_FLOAT32_TOL else model.dtype_for(rows)
        completion = model.completion(rows, dtype)
        self._pass = completion or rows.start(Iteration, model, dtype)
        self.complete = completion.complete if completion else lambda model: model
        #: The share of the objective that is rounding.
        self.rounding = 8 * float(np.finfo(dtype).eps)
        # A centre on equal rows must not drift off them by rounding.
        units = np.where(model.is_point, np.finfo(dtype).eps, np.finfo(float).eps)
        self._too_small_to_move, self._origin = MEAN_ROUNDING * units, self._pass.origin[None]

    def at(self, model: Model) -> Position:
        sums = self._pass.run(model)
        following = model.following(sums, self._origin, self._too_small_to_move)
        pulls, aims = 2 * sums.weights, following.centers
        if model.metric.cosine:
            totals = sums.rows + sums.weights[:, None] * self._origin[:, : sums.d]
            pulls = np.sqrt(np.einsum("jf,jf->j", totals, totals))
        elif sums.has_gaps:
            shares = sums.by_column[: sums.k, : sums.d] / sums.weights.clip(min=1e-300)[:, None]
            aims = model.centers + shares * (aims - model.centers)
        return Position(model, sums.objective, self.complete(following), pulls, aims)


class Stillness:
    """Tests `max |U_t - U_(t-1)| < tol` exactly, without storing U.

    One row that moved proves that the run goes on. So a few witnesses are watched, and all rows are
    scanned only when those are still; a row that the scan finds moving is the next witness.
    """

    def __init__(self, rows: Rows, model: Model, tol: float) -> None:
        self._rows, self._tol = rows, tol
        witnesses = rows.spread(len(rows) if len(rows) <= _WATCH_ALL else _WITNESSES)
        self._watches_all = len(witnesses) == len(rows)
        self._watch(witnesses, model)
        self.scan = rows.start(MovementScan, len(model.centers))

    def _watch(self, witnesses: Array, model: Model) -> None:
        self._witnesses = Memberships(self._rows.subset(witnesses), model)
        self._seen_at: Model | None = None

    def holds(self, old: Model, new: Model, on_all_rows: bool = True) -> bool:
        before = self._seen if old is self._seen_at else self._witnesses.at(old)
        self._seen: Array = self._witnesses.at(new)
        self._seen_at = new
        if most_moved_row(before, self._seen, self._tol) >= 0:
            return False
        if self._watches_all or not on_all_rows or (row := self.scan.find(old, new, self._tol)) < 0:
            return True
        self._watch(np.append(self._rows.spread(_WITNESSES - 1), row), new)
        return False


def iterate(rows: Rows, start: Start, tol: float, max_iter: int, on_objective: bool = False) -> Run:
    stepper = Stepper(rows, start.model, tol)
    model = stepper.complete(start.model)
    stillness = Stillness(rows, model, tol) if tol > 0 and not on_objective else None
    history: list[float] = []
    n_iter, converged, printed = int(start.from_memberships), False, np.inf
    if (given := start.memberships) is not None:
        if on_objective and type(model) is Model:
            printed = cost_given(rows, model.metric, model.centers, given, model.m).costs.sum()
        elif stillness:
            converged = stillness.scan.find(given.data, model, tol) < 0
    while n_iter < max_iter and not converged:
        here = stepper.at(model)
        if n_iter:
            history.append(here.objective)
        model, n_iter = here.following, n_iter + 1
        advance("iterations")
        if on_objective:
            converged, printed = bool(abs(here.halfway - printed) < tol), here.halfway
        elif stillness:
            converged = stillness.holds(here.model, model)
    return Run(model, tuple(history), converged)
