"""What the methods with a covariance for each cluster share: their result, and their starts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...exceptions import AdaptedDefaultWarning, warn
from ...fields import declare
from ...passes.rows import Metric, Rows
from ...passes.tile import FLOAT64
from ...progress import one_stage
from ..cmeans import CMeansResult
from ..cmeans.fit import Fit, run_from
from ..cmeans.fuzzy import conclude, plain_start
from ..cmeans.given import sum_given
from ..cmeans.loop import Start, iterate
from ..cmeans.partition import agreement
from ..cmeans.passes import Iteration
from ..cmeans.trials import FUZZIFIERS, prepare_trials
from ..problem import Problem
from ..starts.outliers import near_rows
from ..starts.seeding import draw_rows
from .model import CovarianceModel, Moments, Scattering, covariance_of, whitening_of

_SETTLED, _MOST_STEPS = 1e-4, 40
_AGREEMENT = 0.8
_FEW_ROWS, _MOST_STARTS, _STARTS_WORK = 2048, 12, 3e7


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CovarianceResult(CMeansResult):
    """The result of a method whose clusters have shapes.

    Attributes
    ----------
    covariances : ndarray of shape (k, d, d)
        Each cluster's Σ u^m (x - v)(x - v)ᵀ / Σ u^m, in the clustered units. They can be singular.
    whitening : ndarray of shape (d, d)
        What makes the whole data round. Its rows of zeros stand for directions without variance.
    log_volume : float
        ln det of the whole data's covariance, without those directions.
    """

    covariances: np.ndarray = declare(float, "k", "d", "d")
    whitening: np.ndarray = declare(float, "d", "d")
    log_volume: float = declare(float)

    _takes_any_rows = False


#: From a model's first fields, those that every covariance model has.
Maker = Callable[..., CovarianceModel]


def fit_shapes(
    problem: Problem, make: Maker, name: str, m: float | None, keep_memberships: bool
) -> tuple[Fit, dict[str, Any]]:
    """The fit, and the fields of its result. `m=None` is 2, or lower from the automatic start."""
    k, d = problem.k, problem.rows.n_columns
    inputs.check_fits((16 * k, d, d), float, "The covariances and their sums", "Use fewer columns.")
    shapes, omits_far_rows = _Shapes(problem.rows, make), False
    if problem.is_automatic:
        fit, omits_far_rows = _fit_automatically(problem, shapes, m)
    else:
        starts = (shapes.after(plain_start(problem, m or 2.0)) for _ in range(problem.n_init))
        fits = (run_from(problem, start) for start in starts)
        fit = min(fits, key=lambda fit: fit.model.misfit(fit.survey.sums))
    fields = conclude(problem, fit, name, m, keep_memberships)
    if omits_far_rows:
        fields["adapted"] += ("outliers",)
        warn(
            f"A few far rows distort the textbook's {name}, so they were left out of the centres "
            f"and covariances. Pass init=result.centers for the textbook's fit of all rows",
            AdaptedDefaultWarning,
        )
    return fit, fields


class _Shapes:
    """Makes a method's models for some rows."""

    def __init__(self, rows: Rows, make: Maker) -> None:
        self.rows, self.make, self._covariance = rows, make, covariance_of(rows)
        self._whole = whitening_of(self._covariance[0])

    def model(self, m: float, moments: Moments) -> CovarianceModel:
        first = self.make(moments.centers, Metric(), m, moments.covariances, *self._whole)
        return first.with_moments(moments)

    def after(self, start: Start) -> Start:
        """The first iteration, from the memberships given or else from FCM's."""
        rows, fuzzy = self.rows, Scattering(**vars(start.model))
        if (given := start.memberships) is None:
            return Start(self.model(fuzzy.m, fuzzy.moments_of(rows)), True)
        sizes = np.einsum("i,ij->j", rows.each_weight, given.data)
        moments = fuzzy.moments(*sum_given(rows, given, fuzzy.m, fuzzy))._replace(sizes=sizes)
        return Start(self.model(fuzzy.m, moments), True, given)

    def settle(self, m: float, centers: Array, is_round: bool) -> tuple[float, CovarianceModel]:
        """A short run from nearly crisp clusters, round or shaped like the data, and its misfit."""
        first, k = Scattering(centers, Metric(), 1.2), len(centers)
        if not is_round:
            first = self.model(1.2, Moments(centers, self._covariance.repeat(k, 0), np.ones(k)))
        model = self.model(m, first.moments_of(self.rows))
        run, before = Iteration(self.rows, model, FLOAT64), np.inf
        for _ in range(_MOST_STEPS):
            misfit = model.misfit(sums := run.run(model))
            model = model.following(sums, run.origin, np.empty(0))
            if abs(before - misfit) <= _SETTLED:
                break
            before = misfit
        return misfit, model

    @one_stage("choosing a start")
    def search(self, first: Array, m: float | None, rng: np.random.Generator) -> CovarianceModel:
        """The best run from these centres and from random rows."""
        rows, (k, d) = self.rows, first.shape
        n_random = min(_MOST_STARTS, int(_STARTS_WORK / (len(rows) * k * d * d))) * (k > 1)
        drawn = rows.take(draw_rows(rows.each_weight, n_random * k, rng)).reshape(n_random, k, d)
        # So many parameters can gain this much by chance, and a flat cluster any amount.
        chance = k * d * (d + 3) / 4 / len(rows)
        for m_tried in [m] if m else FUZZIFIERS:
            misfit, best = self.settle(m_tried, first, True)
            if not m and m_tried < 2 and m_tried != FUZZIFIERS[-1] and best.has_collapsed(rows):
                continue
            bar, most_flat = misfit - chance, best.n_flat
            for turn, centers in enumerate(drawn):
                misfit, model = self.settle(m_tried, centers, turn % 3 == 2)
                if misfit < bar and model.n_flat <= most_flat:
                    bar, best = misfit, model
            if m or not best.has_collapsed(rows):
                break
        return best


def _fit_automatically(problem: Problem, shapes: _Shapes, m: float | None) -> tuple[Fit, bool]:
    """The start comes from a sample without its far rows. If those undo it, the sample's fit stays.

    One far row can inflate a covariance without limit, so no start alone could survive them.
    """
    trials = prepare_trials(problem)
    kept = trials.core or trials
    near = near_rows(kept.rows, problem.metric, first := kept.starts[0])
    few = near.subset(near.spread(max(_FEW_ROWS, 40 * first.size)))
    found = _Shapes(few, shapes.make).search(first, m, problem.rng)
    fit = run_from(problem, Start(shapes.model(found.m, found.moments_of(problem.rows))))
    if near is trials.rows:
        return fit, False
    run = iterate(near, Start(found), problem.tol or _SETTLED, problem.max_iter)
    before, after = (Fit(few, each).survey.labels for each in (run, fit.run))
    if agreement(before, after, few.weights) >= _AGREEMENT:
        return fit, False
    return Fit(problem.rows, run._replace(history=())), True  # that was of other rows
