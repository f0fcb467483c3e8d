"""Choosing subtractive centres by the cheapest route that can decide them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels import contest as standing
from ..kernels import selection
from ..kernels.buffers import aligned_empty, aligned_zeros
from ..kernels.parallel import Job
from ..kernels.stage import Array
from ..kernels.tree import LEAF
from ..progress import advance
from .grid import grid_routes
from .potentials import FEW_ROWS, Estimate, Field, Route
from .tree import run_step

_LEAVES_PER_CALL = 2**22  # over the columns; Ctrl-C is heard between calls
_WORTH_A_PASS = 6e4  # nanoseconds


class Settings(NamedTuple):
    squash: float
    accept_ratio: float
    reject_ratio: float
    subtracts_first: bool


def plan_routes(field: Field) -> Iterator[Route]:
    """Ever finer routes, ending with an exact one. The first is expected to be the cheapest."""
    exact = field.exact_route()
    if field.n > FEW_ROWS:
        routes = list(grid_routes(field))
        row_cost, crowd = field.row_cost(field.peak_reach), field.total_weight / field.peak_at_least
        quickest = min((route.cost for route in routes), default=math.inf)
        if field.prunes and quickest > exact.cost / 30:
            routes += [field.tree_route(error) for error in (1e-4, 1e-7)]
        # In few columns a fine grid costs little more, and is seldom given up on flat data.
        coarsest = 2e-4 if field.d <= 3 else 0.1
        routes = [r for r in routes if r.cost < 0.6 * exact.cost and r.error < coarsest]

        def expected_cost(route: Route) -> float:
            # Near a smooth peak, the share of rows within ε of it is about ε^(d/2). Each centre
            # needs its own potential too, and there are about as many as peaks' worth of weight.
            contenders = (8 + 2 * crowd**0.5) * field.n * route.error ** (field.d / 2)
            return route.cost + 2 * (contenders + crowd) * row_cost

        if routes and expected_cost(first := min(routes, key=expected_cost)) < 0.75 * exact.cost:
            yield first
            for error in first.error / 1e3, selection.SETTLED / 8:
                finer = [route for route in routes if route.error <= error < first.error / 2]
                if finer:
                    yield (first := min(finer, key=lambda route: route.cost))
    yield exact


def choose_centers(
    field: Field, settings: Settings, check_room: Callable[[int], None]
) -> tuple[Array, Array]:
    """The centres' rows and potentials. A route that leaves too much in doubt gives way.

    `check_room` is told the number of centres as it grows, and may raise.
    """
    routes = list(plan_routes(field))
    for route, following in zip(routes, [*routes[1:], None], strict=True):
        choice, patience, counted = Choice(field, route.run(), settings), math.inf, 0
        if following is not None:
            patience = (route.cost + following.cost / 4) / choice.exact_leaf_cost
        budget = max(1, int(min(patience / 4, _LEAVES_PER_CALL / (field.d + 4))))
        while choice.contest.counts[standing.EXACT_LEAVES] <= patience:
            if choice.go_on(budget):
                return choice.chosen()
            if choice.n_centers > counted:
                check_room(choice.n_centers)
                advance("centres", choice.n_centers - counted)
                counted = choice.n_centers
        del choice  # before the next route takes as much memory again
    raise AssertionError("the last route is never given up")


def plan_sharing(field: Field, squash: float) -> selection.Sharing:
    if field.n <= FEW_ROWS:
        return selection.Sharing(False, False, 0)
    n_leaves = len(field.tree.tiles)
    # A pass looks at every leaf, which pays if it brings a few centres to each.
    reaches_far = field.near_leaves(field.peak_reach * squash**2) > max(16, n_leaves / 64)
    is_long = field.row_cost(field.peak_reach) > _WORTH_A_PASS
    return selection.Sharing(is_long, reaches_far, max(LEAF, n_leaves // 32))


class Choice:
    """The choice of centres from one estimate, or its continuation after `n_before` centres."""

    def __init__(
        self,
        field: Field,
        estimate: Estimate,
        settings: Settings,
        n_before: int = 0,
        first_peak: float = 0.0,
    ) -> None:
        self._field, self._n_before = field, n_before
        reduction_rate = field.rate / settings.squash**2
        self._rules = standing.Rules(reduction_rate, field.radius**-2, *settings[1:])
        self._sources = field.sources(field.peak_reach)
        self._sharing = plan_sharing(field, settings.squash)
        self._asked = np.empty((1, field.d))
        #: Work on one core counts double.
        self.exact_leaf_cost = field.leaf_cost * (1 if self._sharing.potentials else 2)
        self.contest = _open_contest(field, estimate, n_before, first_peak)

    @property
    def n_centers(self) -> int:
        return int(self.contest.counts[standing.N_CENTERS])

    def chosen(self) -> tuple[Array, Array]:
        contest, found = self.contest, slice(self._n_before, self.n_centers)
        return contest.numbers[contest.centers[found]].astype(np.intp), contest.peaks[found].copy()

    def go_on(self, budget: int) -> bool:
        """Work for about `budget` leaves, or one pass. Returns whether the choice is over."""
        contest, counts = self.contest, self.contest.counts
        inputs = self._field.tree, self._sources, contest, self._rules, self._sharing
        outcome = selection.choose_centers(*inputs, budget)
        if outcome == selection.WANTS_POTENTIAL:
            self._asked[0] = contest.recent.rows[self.n_centers - counts[standing.N_APPLIED]]
            contest.levels[standing.ANSWER], n_leaves = self._potential_pass.run()[0]
            counts[standing.EXACT_LEAVES] += n_leaves
        elif outcome == selection.WANTS_REDUCTIONS:
            self._reduction_pass.run()
            standing.rank_parents(contest)
        return outcome == selection.OVER

    @cached_property
    def _potential_pass(self) -> Job:
        return self._field.potentials_pass(self._asked, self._sources.reach)

    @cached_property
    def _reduction_pass(self) -> Job:
        tree = self._field.tree
        step = standing.catch_up_leaves.on(tree, self.contest, self._rules)
        return Job(lambda partials: [step], len(tree.tiles), 8, 16 * self._field.leaf_cost)


def _open_contest(
    field: Field, estimate: Estimate, n_before: int, first_peak: float
) -> standing.Contest:
    upper, n_leaves, n_nodes = estimate.upper, len(field.tree.tiles), len(field.tree.lows)
    upper[field.n :] = -np.inf
    counts, levels, highest = np.zeros(5, np.int64), np.zeros(5), upper.max()
    counts[standing.N_CENTERS], counts[standing.ASKED_ROW] = n_before, -1
    levels[standing.FIRST_PEAK], levels[standing.SLACK] = first_peak, estimate.slack(highest)
    levels[standing.WINDOW] = 1.1 * selection.TIE * (first_peak or highest)
    contest = standing.Contest(
        initial=aligned_empty(upper.shape, np.float64) if levels[standing.SLACK] else upper,
        upper=upper,
        nearest_center=aligned_empty(upper.shape, np.float64),
        numbers=field.order,
        exact=np.zeros(n_leaves, np.int64),
        seen=np.zeros(n_leaves, np.int64),
        top=np.full(n_nodes, -np.inf),
        lowest=np.full(n_nodes, np.inf),
        centers=np.empty(n_before + field.n, np.int64),
        peaks=np.empty(n_before + field.n),
        recent=standing.Recent(
            np.zeros((LEAF, field.d)), aligned_zeros((field.d, LEAF), np.float64), np.zeros(LEAF)
        ),
        counts=counts,
        levels=levels,
    )
    run_step(standing.open_leaves.on(contest), n_leaves, 301)
    standing.rank_parents(contest)
    return contest
