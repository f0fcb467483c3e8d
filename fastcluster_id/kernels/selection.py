"""Subtractive clustering's choice of centres, from bounds on the potentials.

Only a row that could win has its potential computed exactly. A centre costs the rows near it and a
few walks through the tree, however many centres there are.
"""

import math
from typing import NamedTuple

from .contest import (
    ANSWER,
    ASKED_ROW,
    FIRST_PEAK,
    N_APPLIED,
    N_CAUGHT_UP,
    N_CENTERS,
    N_EXACT,
    REACH,
    Contest,
    Rules,
    catch_up,
    is_behind,
    is_exact,
    lowest_row_above,
    rank_ancestors,
    rank_leaf,
    top_row,
)
from .jit import inline, kernel
from .potential import Sources, potential_at
from .tree import LEAF, Tree, copy_row, next_leaf, node_after

#: Potentials within this share of the first peak of each other are tied.
TIE = 1e-10

_LEFT_OUT = 2e-13

# Why `choose_centers` returns.
PAUSED, OVER, WANTS_POTENTIAL, WANTS_REDUCTIONS = range(4)


class Sharing(NamedTuple):
    """The work that is large enough to be handed back, for a pass on all threads."""

    potentials: bool
    #: If so, leaves catch up only when they lead, until so many have that a pass is due.
    reductions: bool
    most_caught_up: int


@inline
def _leading_row(contest: Contest) -> tuple[int, float]:
    """The row that wins if its bound is exact and up to date, and the first peak as now known."""
    top, row = contest.top[1], top_row(contest)
    first_peak = contest.levels[FIRST_PEAK] if contest.counts[N_CENTERS] else top
    if is_exact(contest, row) and not is_behind(contest, row):
        row = lowest_row_above(contest, top - TIE * first_peak)
    return row, first_peak


@inline
def _accept(contest: Contest, rules: Rules, row: int, first_peak: float) -> None:
    """Make a centre of a row that has been copied to the next place in `recent.rows`."""
    counts, recent, peak = contest.counts, contest.recent, contest.upper[row]
    place = counts[N_CENTERS] - counts[N_APPLIED]
    for f in range(len(recent.tile)):
        recent.tile[f, place] = recent.rows[place, f]
    recent.amounts[place] = first_peak if rules.subtracts_first else peak
    contest.centers[counts[N_CENTERS]], contest.peaks[counts[N_CENTERS]] = row, peak
    counts[N_CENTERS] += 1
    # The t-th centre leaves out at most 1/t of this, so all of them less than 1e-11 of the peak.
    reach = math.log2(counts[N_CENTERS] / _LEFT_OUT) / rules.reduction_rate
    contest.levels[REACH] = max(reach, 1.01 / rules.to_radii)
    contest.levels[FIRST_PEAK] = first_peak


@kernel
def choose_centers(
    tree: Tree, sources: Sources, contest: Contest, rules: Rules, sharing: Sharing, budget: int
) -> int:
    """Go on choosing until about `budget` leaves have been visited, or a pass is wanted."""
    counts, levels, upper = contest.counts, contest.levels, contest.upper
    first_leaf, spots = len(contest.top) // 2, contest.recent.rows
    while budget > 0:
        n_centers, n_recent = counts[N_CENTERS], counts[N_CENTERS] - counts[N_APPLIED]
        if n_centers and not contest.top[1] / levels[FIRST_PEAK] > rules.reject_ratio:
            return OVER
        if n_recent == LEAF or counts[N_CAUGHT_UP] > sharing.most_caught_up:
            return WANTS_REDUCTIONS
        row, first_peak = _leading_row(contest)
        leaf, budget = row // LEAF, budget - 1
        node, ratio = first_leaf + leaf, upper[row] / first_peak
        copy_row(tree, row, spots, n_recent)

        due = 0  # the next leaf to catch up
        if is_behind(contest, row):
            due = node
            counts[N_CAUGHT_UP] += 1
        elif not is_exact(contest, row):
            if not sharing.potentials:
                found = potential_at(tree, sources, spots, n_recent, 0, len(tree.tiles))
                levels[ANSWER], budget = found[0], budget - found[1]
            elif counts[ASKED_ROW] != row:
                counts[ASKED_ROW] = row
                return WANTS_POTENTIAL
            upper[row] += levels[ANSWER] - contest.initial[row]
            contest.exact[leaf] |= 1 << (row % LEAF)
            counts[N_EXACT] += 1
        elif n_centers and ratio <= rules.reject_ratio:
            return OVER
        else:
            radii_away = math.sqrt(contest.nearest_center[row] * rules.to_radii)
            if ratio > rules.accept_ratio or ratio + radii_away >= 1:
                _accept(contest, rules, row, first_peak)
                if not sharing.reductions:
                    due = next_leaf(tree, 1, spots, spots, n_recent, levels[REACH])
            upper[row] = -math.inf
        if not due:
            rank_leaf(contest, leaf)
            rank_ancestors(contest, node, 0)

        while due:  # the leading leaf alone, or all within reach of a new centre
            budget -= 1 + catch_up(tree, contest, rules, due - first_leaf)
            node, due = due, 0 if sharing.reductions else node_after(due)
            due = next_leaf(tree, due, spots, spots, n_recent, levels[REACH])
            rank_ancestors(contest, node, due)
        if not sharing.reductions:
            counts[N_APPLIED] = counts[N_CENTERS]
    return PAUSED
