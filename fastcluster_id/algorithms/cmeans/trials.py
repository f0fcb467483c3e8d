"""FCM's automatic start and m, chosen by trial runs on a sample of the rows."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ... import inputs
from ...engine.stage import Array
from ...passes.rows import Rows
from ...progress import one_stage
from ..problem import Problem
from ..starts.judge import MATERIAL, Candidate, choose_groups
from ..starts.sampling import few_of, few_rows, summarize
from ..starts.search import MANY_CENTERS, ROUGH, WORTHWHILE, search_centers
from ..starts.seeding import draw_rows
from .descent import Minimum, approach, descend
from .fit import Fit
from .loop import Run, Stepper
from .model import Model
from .partition import TOO_LITTLE, Partition

#: m - 1 halves at each step, since a run just below the collapse converges very slowly.
FUZZIFIERS = tuple(round(1 + 2.0**-j, 2 + j // 7) for j in range(10))
FINE = 1e-7, 100
OTHER_STARTS = 8
LOWER_START = "another start, with an objective lower by"


class Trials:
    """FCM on some rows, from K-means' centres and from other starts."""

    def __init__(self, problem: Problem, rows: Rows, starts: list[Array]) -> None:
        self.rows, self.starts, self._metric, self._log = rows, starts, problem.metric, problem.log
        self._seed = problem.rng.integers(2**62)
        self._from_kmeans: dict[float, Minimum] = {}
        self._best: dict[float, Fit] = {}

    def fit_of(self, model: Model) -> Fit:
        return Fit(self.rows, Run(model))

    @one_stage("choosing a start")
    def best(self, m: float) -> Fit:
        """The lowest fit that any start leads to. It does not depend on what was tried before."""
        if m not in self._best:
            self._best[m] = self.improved(self._descend_from_kmeans(m))
        return self._best[m]

    def improved(self, found: Minimum) -> Fit:
        fit = self.fit_of(found.model)
        if (rival := self._explore(found.model)) is None:
            return fit
        tried = descend(Stepper(self.rows, rival), rival, FINE)
        if not _is_better(tried.objective, found.objective):
            return fit
        if not (lower := self.fit_of(tried.model)).partition.abandons(fit.partition):
            return lower
        gain = 1 - tried.objective / found.objective
        self._log.append(
            f"m={rival.m:g}, {LOWER_START} {gain:.1%}: it left a cluster without a centre"
        )
        return fit

    @one_stage("choosing m")
    def fault_at(self, m: float) -> str | None:
        """How FCM loses K-means' clusters at this m, if it does."""
        model = Model(self.starts[0], self._metric, m)
        for n_steps, (here, is_there) in enumerate(
            approach(Stepper(self.rows, model), model, FINE)
        ):
            # On many rows, a look after 1, 4, 16, ... steps saves most of a run that is lost.
            looks = math.log(n_steps or 2, 4).is_integer() and len(self.rows) > few_rows(0)
            if looks and not is_there:
                shortfall = self.shortfall(here.following)
                if shortfall > MATERIAL * (1 + 1 / (1 + n_steps)):  # it can still recover a little
                    return TOO_LITTLE.format(shortfall)
        first, found = self.fit_of(here.model), Minimum(here.model, here.objective, here.pulls)
        del here
        if len(self.starts) == 1:
            self._from_kmeans[m] = found
        if fault := first.partition.fault(self._crisp):
            return fault
        if (best := self.best(m)).run.model is first.run.model:
            self._best[m] = first  # which has been surveyed
            return None
        return best.partition.fault(self._crisp)

    def shortfall(self, model: Model) -> float:
        return self.fit_of(model).partition.shortfall(self._crisp)

    @cached_property
    def _crisp(self) -> Partition:
        return self.fit_of(Model(self.starts[0], self._metric, 2.0)).partition

    def _descend_from_kmeans(self, m: float) -> Minimum:
        if m not in self._from_kmeans:
            models = [Model(start, self._metric, m) for start in self.starts]
            stepper = Stepper(self.rows, models[0])
            found = (descend(stepper, model, FINE) for model in models)
            self._from_kmeans[m] = min(found, key=lambda position: position.objective)
        return self._from_kmeans[m]

    def _explore(self, model: Model) -> Model | None:
        """A model that beats this one on a few rows, if other starts lead to any.

        FCM's objective cares less than K-means' for small, far groups, so its best centres can lie
        elsewhere. Starts take turns: at the midpoints of random rows, and with one of
        the best centres so far moved to a random row.
        """
        rows, k, rng = self.rows, len(model.centers), np.random.default_rng(self._seed)
        if not (n_starts := min(OTHER_STARTS, 2 * MANY_CENTERS // k) * (k > 1)):
            return None
        rows = few_of(rows, self._metric, self.starts[0], rng)
        stepper = Stepper(rows, model)
        best = descend(stepper, model, ROUGH)
        first, are_alike = best.objective, True
        for turn in range(n_starts):
            if are_alike and turn == OTHER_STARTS // 2:  # there seems to be only one minimum
                break
            drawn = draw_rows(rows.each_weight, 2 * k, rng)
            if turn % 2:
                start = best.model.centers.copy()
                start[best.pulls.argsort()[turn // 2 % k]] = rows.take(drawn[:1])[0]
            else:
                start = (rows.take(drawn[:k]) + rows.take(drawn[k:])) / 2
            if self._metric.cosine:
                start /= np.linalg.norm(start, axis=1, keepdims=True).clip(min=1e-300)
            tried = descend(stepper, model.moved_to(start), ROUGH)
            are_alike &= not _is_better(*sorted((tried.objective, first)))
            best = tried if _is_better(tried.objective, best.objective) else best
            del tried
        return None if best.objective == first else best.model


def _is_better(new: float, old: float) -> bool:
    return new < old * (1 - 2 * WORTHWHILE)


class Sample:
    """The trials on a sample of all rows, and on its `core`, which lacks any outliers."""

    def __init__(self, problem: Problem) -> None:
        metric, k, rng = problem.metric, problem.k, problem.rng
        self._metric, self._log = metric, problem.log
        rows = summarize(problem.start_rows, metric, k, rng)
        starts = [search_centers(rows, metric, k, rng) for _ in range(problem.n_init)]
        is_fill = inputs.holds_any(rows, problem.fills)
        self.groups = groups = choose_groups(
            Candidate(rows, metric, starts[0]), is_fill, rng, problem.log
        )
        self.has_other_groups = groups.centers is not starts[0]
        others = [groups.centers] * self.has_other_groups
        self.whole = self.core = Trials(problem, rows, others + starts)
        if groups.has_outliers:
            self.core = Trials(problem, groups.inliers, [groups.centers])

    def fault_on_all_rows(self, m: float) -> str | None:
        """FCM may deny outliers the centres that K-means gives them, if the core gains much."""
        if self.core is self.whole:
            return None
        fit, crisp = (
            self.whole.best(m),
            self.whole.fit_of(Model(self.whole.starts[-1], self._metric, m)),
        )
        ours, theirs = (self.core.shortfall(each.run.model) for each in (fit, crisp))
        return None if ours <= theirs / 2 else fit.partition.fault(crisp.partition)

    def fuzzifier(self, fault_of: Callable[[float], str | None] = lambda m: None) -> float:
        """The highest that keeps the core's clusters, and that `fault_of` passes too; or else 2."""

        def attempt(m: float) -> tuple[float, str | None]:
            return m, self.core.fault_at(m) or fault_of(m)

        return self._log.first_kept(FUZZIFIERS, "m={:g}".format, attempt) or 2.0
