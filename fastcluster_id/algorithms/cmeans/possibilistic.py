"""What PCM and PFCM share: the FCM run before them, and settings that keep its clusters."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...exceptions import ConvergenceWarning, warn
from ...fields import declare
from ...passes.nearest import cluster_ranges
from ...progress import one_stage
from ..problem import Problem
from ..starts.sampling import few_rows
from . import CMeansResult
from .advice import advice_on_fcm, spell, warn_of_adaptation, warn_of_lost_clusters
from .descent import descend
from .fit import Fit, run_from
from .fuzzy import FCM_MAX_ITER, fit_from_sample, fit_fuzzy, for_fcm
from .loop import MEAN_ROUNDING, Run, Start, Stepper
from .model import Model
from .passes import Memberships
from .trials import FINE, Sample

#: Smaller scales must leave half the rows at least this typical of some cluster.
_TYPICAL = 0.25
_CHANGES = {
    "fixed_centers": "fixed centres",
    "omega": "one omega for all",
    "outliers": "far rows left out of the start",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PossibilisticResult(CMeansResult):
    """The result of a method that has typicalities.

    Attributes
    ----------
    omega : ndarray of shape (k,)
        Each cluster's scale Ω, in squared distance.
    omega_factor : float or None
        What FCM's spreads were multiplied by. None if `omega` was given, and in results of 0.1.0.
    fixed_centers : bool
        Whether the centres were left where FCM put them.
    """

    omega: np.ndarray = declare(float, "k", at_least=0)
    omega_factor: float | None = declare(float, default=None, above=0)
    fixed_centers: bool = declare(bool, default=False)

    def _ending(self) -> list[str]:
        if self.fixed_centers:
            return [f"The centres are FCM's, at objective {self.objective:.7g}"]
        return super()._ending()

    def _in_words(self, change: str) -> str:
        return _CHANGES.get(change) or super()._in_words(change)


class Setting(NamedTuple):
    """The arguments that a fit may adapt."""

    m: float
    omega_factor: float
    a: float | None
    fixed_centers: bool
    omega: float | Array | None


class Method(NamedTuple):
    name: str
    #: From the centres, the scales and the other settings.
    make_model: Callable[[Array, Array, Setting], Model]
    #: What to try, in order, if a setting loses FCM's clusters. None keeps the setting.
    remedies: Callable[[Setting], Iterable[Setting]] | None
    #: The arguments that let the method adapt.
    defaults: str


def check_fixed_centers(fixed_centers: Any) -> bool | None:
    """None for "auto"."""
    if inputs.is_auto(fixed_centers):
        return None
    return inputs.check_flag("fixed_centers (or 'auto')", fixed_centers)


def fit_possibilistic(
    problem: Problem, method: Method, asked: Setting, chooses_m: bool, keep_memberships: bool
) -> dict[str, Any]:
    """The fields of the result."""
    fuzzy: Fit | None = None
    adapts, without_outliers, setting = bool(method.remedies) and problem.is_automatic, False, asked
    if asked.omega is not None and isinstance(problem.init, np.ndarray):
        fit = _continue(problem, method, asked, problem.init, np.zeros(problem.k))
    else:
        # Possibilistic objectives with different scales do not compare, so FCM's picks the start.
        m = None if chooses_m else asked.m
        if adapts:
            fit, setting, fuzzy, without_outliers = _adapt(problem, method, asked, m)
        else:
            fuzzy = fit_fuzzy(for_fcm(problem), m)
            setting = asked._replace(m=fuzzy.model.m)
            fit = _continue(problem, method, setting, *_start_from(fuzzy))

    changed = _changes(setting, asked)
    adapted = (*changed, *["outliers"] * without_outliers)
    final = fit.numbered(problem, keep_memberships)
    fit = final if problem.has_given_start else fit  # whichever has been surveyed
    fields = final.fields(problem) | {
        "omega_factor": setting.omega_factor if setting.omega is None else None,
        "fixed_centers": setting.fixed_centers,
        "adapted": adapted,
    }
    if adapted:
        textbook = {"m": asked.m} if asked.a is None or "m" in changed else {}
        textbook |= {} if asked.a is None else {"a": asked.a}
        warn_of_adaptation(method.name, changed, textbook, without_outliers)
    problem.warn_unless(fit.run.converged, method.name)
    _warn_of_faults(problem, method, fit, fuzzy, adapts, chooses_m)
    return fields


def _warn_of_faults(
    problem: Problem, method: Method, fit: Fit, fuzzy: Fit | None, adapts: bool, chooses_m: bool
) -> None:
    if fuzzy and not fuzzy.run.converged:
        warn(
            f"The FCM run that gives {method.name} its start and scales had not converged after "
            f"{FCM_MAX_ITER} iterations. Run fcm with a higher max_iter, and pass its centres "
            f"as init",
            ConvergenceWarning,
        )
    if fit.partition.n_distinct < problem.k:
        advice = f"Leave {method.defaults} at their defaults, which keep FCM's clusters apart"
        if fuzzy and (adapts or fuzzy.partition.n_distinct < problem.k):
            advice = advice_on_fcm(fuzzy, chooses_m and problem.is_automatic)
        warn_of_lost_clusters(method.name, fit.n_distinct, problem.k, advice)


def _start_from(fuzzy: Fit) -> tuple[Array, Array]:
    """Centres and spreads. A cluster of equal rows gets that row and 0, not their rounding."""
    rows, centers, spreads = fuzzy.rows, fuzzy.run.model.centers, fuzzy.spreads
    rounding = ((MEAN_ROUNDING * np.finfo(rows.dtype).eps * centers) ** 2).sum(axis=1)
    tight = np.flatnonzero(spreads <= rounding)
    if not len(tight) or fuzzy.model.metric.cosine or rows.is_sparse:
        return centers, spreads
    lows, highs = rows.start(cluster_ranges, fuzzy.model.metric, centers, tight)
    is_point = (lows == highs).all(axis=1)
    centers, spreads = centers.copy(), spreads.copy()
    centers[tight[is_point]], spreads[tight[is_point]] = lows[is_point], 0
    return centers, spreads


def _model_of(method: Method, setting: Setting, centers: Array, spreads: Array) -> Model:
    given = setting.omega
    scales = setting.omega_factor * spreads if given is None else np.full(len(spreads), given)
    return method.make_model(centers, scales, setting)


def _continue(
    problem: Problem, method: Method, setting: Setting, centers: Array, spreads: Array
) -> Fit:
    model = _model_of(method, setting, centers, spreads)
    if setting.fixed_centers:
        return Fit(problem.rows, Run(model))
    return run_from(problem, Start(model))


@one_stage("choosing the settings")
def _adapt(
    problem: Problem, method: Method, asked: Setting, m: float | None
) -> tuple[Fit, Setting, Fit, bool]:
    """The first setting that keeps FCM's clusters: its fit, FCM's, and if that lacks outliers."""
    sample = Sample(problem)
    whole, core, first = sample.whole, sample.core, fit_from_sample(for_fcm(problem), sample, m)
    usual = asked._replace(m=first.model.m)

    @cache
    def on_all_rows(m: float) -> Fit:
        return first if m == usual.m else fit_from_sample(for_fcm(problem), sample, m)

    def fault_of(fit: Fit, start: Fit, setting: Setting) -> str | None:
        fit, start = (f if f.rows is core.rows else core.fit_of(f.run.model) for f in (fit, start))
        return fit.partition.fault(start.partition, same_rows=True) or _if_atypical(fit, setting)

    def attempt(
        on_sample: Callable[[float], Fit], final: Callable[[float], Fit], setting: Setting
    ) -> Any:
        if whole.rows is not problem.rows and not setting.fixed_centers:
            model = _model_of(method, setting, *_start_from(on_sample(setting.m)))
            trial = core.fit_of(descend(Stepper(whole.rows, model), model, FINE).model)
            if fault := fault_of(trial, on_sample(usual.m), setting):
                return None, fault
        fit = _continue(problem, method, setting, *_start_from(fuzzy := final(setting.m)))
        is_last = setting.fixed_centers and (setting.a is not None or setting.omega is not None)
        return (fit, setting, fuzzy), None if is_last else fault_of(fit, final(usual.m), setting)

    def name(setting: Setting) -> str:
        changes = ", ".join(spell(_changes(setting, asked)))
        return f"{method.name} with {changes or 'the usual settings'}"

    starts: Any = whole.best, on_all_rows
    if sample.groups.has_outliers:
        fault = core.fit_of(first.run.model).partition.fault(core.best(usual.m).partition)
        tried = problem.log.first_kept(
            [usual], name, lambda s: (None, fault) if fault else attempt(whole.best, on_all_rows, s)
        )
        if tried:
            return tried[0], tried[1], tried[2], False
        problem.log.append("Far rows were left out of the FCM run")
        starts = core.best, core.best
    # Without separate peaks, the centres are fixed. With one scale too, the labels are FCM's.
    assert method.remedies
    fixed, fuzzy = usual._replace(fixed_centers=True), starts[1](usual.m)
    mean = float(f"{np.average(fuzzy.spreads, weights=fuzzy.partition.sizes):.3g}")
    settings = usual, *method.remedies(usual), fixed, fixed._replace(omega=mean)
    found: Any = problem.log.first_kept(settings, name, partial(attempt, *starts))
    return found[0], found[1], found[2], sample.groups.has_outliers


def _changes(setting: Setting, asked: Setting) -> dict[str, Any]:
    pairs = zip(Setting._fields, setting, asked, strict=True)
    return {name: value for name, value, usual in pairs if value is not usual and value != usual}


def _if_atypical(fit: Fit, setting: Setting) -> str | None:
    if setting.a is not None or setting.omega_factor >= 1:
        return None
    rows = fit.rows.subset(fit.rows.spread(few_rows(0)))
    is_typical = Memberships(rows, fit.model).at(fit.model).max(axis=1) >= _TYPICAL
    is_most = 2 * rows.weighted(is_typical).sum() >= rows.total_weight
    return None if is_most else "most rows are typical of no cluster"
