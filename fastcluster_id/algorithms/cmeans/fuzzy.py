"""The FCM run, which the other methods start from, and what its close variants share."""

from dataclasses import replace
from functools import cache, reduce
from operator import add
from typing import Any

from ...passes.rows import Rows, plain_rows
from ...passes.sums import Sums
from ..problem import Problem
from ..starts.judge import MATERIAL
from .advice import advice_on_fcm, warn_of_adaptation, warn_of_lost_clusters
from .fit import Fit, run_from
from .given import centers_of, sum_given
from .loop import Start
from .model import Model
from .trials import LOWER_START, Sample

_FCM_TOL, FCM_MAX_ITER = 1e-5, 1000
_RANDOM_BLOCK_ENTRIES = 2**20


def fit_fuzzy(problem: Problem, m: float | None, name: str | None = None) -> Fit:
    """The best fit of the problem's starts. `m=None` is 2, or lower from the automatic start.

    A method that has no other answer to outliers gives its `name`, for a warning.
    """
    if not problem.is_automatic:
        return fit_variant(problem, Model, m)
    fit = fit_from_sample(problem, sample := Sample(problem), m)
    if name and sample.has_other_groups and sample.core.shortfall(fit.run.model) > MATERIAL:
        problem.warn_of_far_clusters(name)
    return fit


def for_fcm(problem: Problem) -> Problem:
    """The same problem, for an FCM run before the method's own, which has to converge."""
    tol = _FCM_TOL if problem.stops_on_objective else min(problem.tol, _FCM_TOL) or _FCM_TOL
    return replace(problem, tol=tol, max_iter=FCM_MAX_ITER, stops_on_objective=False)


def fit_variant(
    problem: Problem, kind: type[Model], m: float | None, fuzzy: Model | None = None, **own: Any
) -> Fit:
    """A model with its `own` fields, from FCM's centres or else the best of the plain starts."""
    starts = (
        [Start(fuzzy)] if fuzzy else [plain_start(problem, m or 2.0) for _ in range(problem.n_init)]
    )
    fits = (run_from(problem, s._replace(model=kind(**vars(s.model), **own))) for s in starts)
    return next(fits) if len(starts) == 1 else min(fits, key=lambda fit: fit.objective)


def conclude(
    problem: Problem, fit: Fit, name: str, m: float | None, keep_memberships: bool
) -> dict[str, Any]:
    """Give the warnings, and return the fields of the result. `m` is the one that was asked for."""
    final, is_lowered = fit.numbered(problem, keep_memberships), not m and fit.model.m < 2
    fit = final if problem.has_given_start else fit  # whichever has been surveyed
    if is_lowered:
        warn_of_adaptation(name, {"m": fit.model.m}, {"m": 2})
    is_forgone = any(f"m={fit.model.m:g}, {LOWER_START}" in trial for trial in problem.log)
    problem.warn_unless(fit.run.converged, name)
    warn_of_lost_clusters(
        name, fit.n_distinct, problem.k, advice_on_fcm(fit, not m and problem.is_automatic)
    )
    return final.fields(problem) | {"adapted": ("m",) * is_lowered + ("start",) * is_forgone}


def fit_from_sample(problem: Problem, sample: Sample, m: float | None) -> Fit:
    @cache
    def run(m: float) -> Fit:
        return run_from(problem, Start(sample.whole.best(m).run.model))

    def fault_of(m: float) -> str | None:
        if fault := sample.fault_on_all_rows(m):
            return fault
        # Centres that a sample's noise kept apart can still merge on all rows.
        is_kept = run(m).partition.n_distinct >= sample.whole.best(m).partition.n_distinct
        return None if is_kept else "its clusters merged on all rows"

    return run(m or sample.fuzzifier(fault_of))


def plain_start(problem: Problem, m: float) -> Start:
    rows, k, metric = problem.rows, problem.k, problem.metric
    if isinstance(given := problem.init, Rows):
        centers = centers_of(sum_given(rows, given, m)[0], rows, "init_memberships")
        return Start(Model(centers, metric, m), True, given)
    if problem.has_given_start or problem.init != "random-memberships":
        return Start(Model(problem.starting_centers(), metric, m))
    rows, step = problem.start_rows, max(1, _RANDOM_BLOCK_ENTRIES // k)

    def random_sums(first: int) -> Sums:
        block = rows.subset(slice(first, first + step))
        drawn = problem.rng.random((len(block), k))
        drawn /= drawn.sum(axis=1, keepdims=True)
        return sum_given(block, plain_rows(drawn), m)[0].copy()

    sums = reduce(add, map(random_sums, range(0, len(rows), step)))
    return Start(Model(centers_of(sums, rows, "the random start"), metric, m), True)
