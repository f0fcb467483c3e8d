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

# Why `choose_more` returns.
PAUSED, OVER, WANTS_POTENTIAL, WANTS_REDUCTIONS = range(4)


class Sharing(NamedTuple):
    """The work that is large enough to be handed back, for a pass on all threads."""

    #: Whether a row's exact potential is.
    shares_potentials: bool
    #: Whether reductions are. A leaf then catches up only if it leads, or in such a pass.
    shares_reductions: bool
    catch_ups_before_a_pass: int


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
    # At least one radius, as acceptance depends on the centres within it.
    contest.levels[REACH] = max(reach, 1.01 / rules.to_radii)
    contest.levels[FIRST_PEAK] = first_peak


@inline
def _make_exact(contest: Contest, row: int, potential: float) -> None:
    contest.upper[row] += potential - contest.initial[row]
    contest.exact[row // LEAF] |= 1 << (row % LEAF)
    contest.counts[N_EXACT] += 1


@inline
def _catch_up_from(tree: Tree, contest: Contest, rules: Rules, node: int, is_alone: bool) -> int:
    """One leaf alone, or all that the one recent centre reaches from there on. Returns the work."""
    center, reach, work = contest.recent.rows, contest.levels[REACH], 0
    while node:
        work += 1 + catch_up(tree, contest, rules, node - len(contest.top) // 2)
        following = 0 if is_alone else next_leaf(tree, node_after(node), center, center, 0, reach)
        rank_ancestors(contest, node, following)
        node = following
    return work


@kernel
def choose_more(
    tree: Tree, sources: Sources, contest: Contest, rules: Rules, sharing: Sharing, budget: int
) -> int:
    """Go on choosing until about `budget` leaves have been visited, or a pass is wanted."""
    counts, levels, spots = contest.counts, contest.levels, contest.recent.rows
    while budget > 0:
        n_centers, n_recent = counts[N_CENTERS], counts[N_CENTERS] - counts[N_APPLIED]
        if n_centers and not contest.top[1] / levels[FIRST_PEAK] > rules.reject_ratio:
            return OVER
        if n_recent == LEAF or counts[N_CAUGHT_UP] > sharing.catch_ups_before_a_pass:
            return WANTS_REDUCTIONS
        row, first_peak = _leading_row(contest)
        node, ratio = len(contest.top) // 2 + row // LEAF, contest.upper[row] / first_peak
        copy_row(tree, row, spots, n_recent)

        first_behind = 0
        if is_behind(contest, row):
            first_behind = node
            counts[N_CAUGHT_UP] += 1
        elif not is_exact(contest, row):
            if not sharing.shares_potentials:
                found = potential_at(tree, sources, spots, n_recent, 0, len(tree.tiles))
                levels[ANSWER], budget = found[0], budget - found[1]
            elif counts[ASKED_ROW] != row:
                counts[ASKED_ROW] = row
                return WANTS_POTENTIAL
            _make_exact(contest, row, levels[ANSWER])
        elif n_centers and ratio <= rules.reject_ratio:
            return OVER
        else:
            radii_away = math.sqrt(contest.squares_to_center[row] * rules.to_radii)
            if ratio > rules.accept_ratio or ratio + radii_away >= 1:
                _accept(contest, rules, row, first_peak)
                if not sharing.shares_reductions:
                    first_behind = next_leaf(tree, 1, spots, spots, 0, levels[REACH])
            contest.upper[row] = -math.inf

        if not first_behind:
            rank_leaf(contest, row // LEAF)
            rank_ancestors(contest, node, 0)
        budget -= 1 + _catch_up_from(tree, contest, rules, first_behind, sharing.shares_reductions)
        if not sharing.shares_reductions:
            counts[N_APPLIED] = counts[N_CENTERS]
    return PAUSED
