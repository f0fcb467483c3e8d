"""What the methods with a covariance for each cluster share: their result, and their starts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...exceptions import AdaptedDefaultWarning, warn
from ...fields import declare
from ...passes.nearest import nearest_labels
from ...passes.rows import Metric, Rows
from ...passes.tile import FLOAT64
from ...progress import one_stage
from ..cmeans import CMeansResult
from ..cmeans.fit import Fit, run_from
from ..cmeans.fuzzy import conclude, plain_start
from ..cmeans.given import sum_given
from ..cmeans.loop import Start, iterate
from ..cmeans.partition import disagreement
from ..cmeans.passes import Iteration
from ..cmeans.trials import FUZZIFIERS, OTHER_STARTS, Sample
from ..problem import Problem
from ..starts.judge import resolutions_of, weighted_quantile
from ..starts.sampling import few_rows
from ..starts.search import ROUGH
from ..starts.seeding import draw_rows
from .model import CovarianceModel, Moments, Scattering, covariance_of, whitening_of

#: Rows times centres times columns squared, for all the other starts together.
_STARTS_WORK = 3e7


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
    resolutions : ndarray of shape (d,), or None
        From the automatic start, the step h that each column's values come in. h² / 12 has been
        added to the covariances' diagonals.
    """

    covariances: np.ndarray = declare(float, "k", "d", "d")
    whitening: np.ndarray = declare(float, "d", "d")
    log_volume: float = declare(float)
    resolutions: np.ndarray | None = declare(float, "d", default=None, at_least=0)

    _takes_any_rows = False


#: From a model's first fields, those that every covariance model has.
Maker = Callable[..., CovarianceModel]


def fit_shapes(
    problem: Problem, make: Maker, name: str, m: float | None, keep_memberships: bool
) -> tuple[Fit, dict[str, Any]]:
    """The fit, and the fields of its result. `m=None` is 2, or lower from the automatic start."""
    k, d = problem.k, problem.rows.n_columns
    inputs.check_fits((16 * k, d, d), float, "The covariances and their sums", "Use fewer columns.")
    if problem.is_automatic:
        fit, omits_far_rows = _fit_automatically(problem, make, m)
    else:
        shapes, omits_far_rows = _Shapes(problem.rows, make), False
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

    def __init__(self, rows: Rows, make: Maker, resolutions: Array | None = None) -> None:
        self.rows, self._covariance = rows, covariance_of(rows)
        self.make = partial(make, resolutions=resolutions)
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
        first, k = Scattering(centers, Metric(), FUZZIFIERS[2]), len(centers)
        if not is_round:
            first = self.model(first.m, Moments(centers, self._covariance.repeat(k, 0), np.ones(k)))
        model = self.model(m, first.moments_of(self.rows))
        run, before = Iteration(self.rows, model, FLOAT64), np.inf
        for _ in range(2 * ROUGH[1]):
            misfit = model.misfit(sums := run.run(model))
            model = model.following(sums, run.origin, np.empty(0))
            if abs(before - misfit) <= ROUGH[0]:
                break
            before = misfit
        return misfit, model

    @one_stage("choosing a start")
    def search(self, first: Array, m: float | None, problem: Problem) -> CovarianceModel:
        """The best run from these centres and from random rows."""
        rows, (k, d) = self.rows, first.shape
        n_random = min(OTHER_STARTS, int(_STARTS_WORK / (len(rows) * k * d * d))) * (k > 1)
        drawn = rows.take(draw_rows(rows.each_weight, n_random * k, problem.rng))
        # So many parameters can gain this much by chance, and a flat cluster any amount.
        chance = k * d * (d + 3) / 4 / len(rows)

        def attempt(tried: float) -> tuple[CovarianceModel, str | None]:
            misfit, best = self.settle(tried, first, True)
            is_last = bool(m) or tried == FUZZIFIERS[-1]
            if tried < 2 and not is_last and (fault := best.fault(rows)):
                return best, fault
            bar, most_flat = misfit - chance, best.n_flat
            for turn, centers in enumerate(drawn.reshape(n_random, k, d)):
                misfit, model = self.settle(tried, centers, turn % 2 == 0)
                if misfit < bar and model.n_flat <= most_flat:
                    bar, best = misfit, model
            return best, None if is_last else best.fault(rows)

        found = problem.log.first_kept([m] if m else FUZZIFIERS, "m={:g}".format, attempt)
        assert found
        return found


def _resolutions(rows: Rows, centers: Array) -> Array:
    """A column that mostly holds one value is like a flag, whose step is two deviations."""
    values, weights = rows.take(slice(None)), rows.each_weight
    is_usual = values == weighted_quantile(values, weights, 1 / 2)
    squares = (values - centers[nearest_labels(rows, Metric(), centers)]) ** 2
    deviations = np.sqrt(np.average(squares, 0, weights))
    return np.maximum(
        resolutions_of(rows), 2 * deviations * (np.average(is_usual, 0, weights) > 0.5)
    )


def _fit_automatically(problem: Problem, make: Maker, m: float | None) -> tuple[Fit, bool]:
    """The start comes from a sample without its far rows. If those undo it, the sample's fit stays.

    One far row can inflate a covariance without limit, so no start alone could survive them.
    """
    sample = Sample(problem)
    first, near, _ = sample.groups
    few = near.subset(near.spread(few_rows(first.size)))
    found = _Shapes(few, make, steps := _resolutions(few, first)).search(first, m, problem)
    model = _Shapes(problem.rows, make, steps).model(found.m, found.moments_of(problem.rows))
    fit = run_from(problem, Start(model))
    if near is sample.whole.rows:
        return fit, False
    run = iterate(near, Start(found), problem.tol or ROUGH[0], problem.max_iter)
    before, after = (Fit(few, each).survey.labels for each in (run, fit.run))
    if not (fault := disagreement(before, after, few.weights)):
        return fit, False
    problem.log.append(f"All rows: {fault}")
    return Fit(problem.rows, run._replace(history=())), True  # that was of other rows
