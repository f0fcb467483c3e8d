"""The rows' standing while subtractive centres are chosen: bounds on their potentials, ranked.

Each node of the tree knows its highest bound. Potentials only fall, so a bound stays valid while
its leaf is behind with the newest centres, and a leaf can catch up with many of them in one visit.
"""

import math
import sys
from typing import Any, NamedTuple

from .distance import one_row
from .jit import inline, kernel
from .memory import element, load, store
from .potential import reduced
from .stage import Array, stage
from .tree import LEAF, Tree, gaps_from_tile, node_after
from .vector import bits, filled, lanes, largest, lowest_bit, maximum, minimum, where

# Entries of `Contest.counts`: the centres; those that every leaf has had; the leaves that have
# caught up alone since; the potentials made exact; and the row whose potential was wanted.
N_CENTERS, N_APPLIED, N_CAUGHT_UP, N_EXACT, ASKED_ROW = range(5)
# Entries of `Contest.levels`: the first peak; a little more than a tie; how far reductions reach;
# and the potential that was wanted.
FIRST_PEAK, WINDOW, REACH, ANSWER = range(4)

_LARGEST = sys.float_info.max


class Rules(NamedTuple):
    formula: Any
    reduction_rate: float
    #: Turns a squared distance into the textbook's S.
    to_radii: float
    accept_ratio: float
    reject_ratio: float
    subtracts_first: bool


class Recent(NamedTuple):
    """The centres that some leaves have yet to catch up with: at most a leaf's worth."""

    rows: Array
    tile: Array
    amounts: Array


class Contest(NamedTuple):
    #: For each row in tree order, upper bounds on the first potential and on the present one, which
    #: is -∞ once a row is out.
    initial: Array
    upper: Array
    #: Its squared distance to the nearest centre, where that is within a radius.
    squares_to_center: Array
    #: The row numbers that break ties.
    numbers: Array
    #: For each leaf, a bit for each row whose bound is exact, and the centres as of its last visit.
    exact: Array
    seen: Array
    #: For each node, the highest bound. No row tied with it has a number below `lowest`.
    top: Array
    lowest: Array
    #: For each centre, its place in the tree and its potential.
    centers: Array
    peaks: Array
    recent: Recent
    counts: Array
    levels: Array


@inline
def _lowest_in_leaf(contest: Contest, leaf: int, threshold: float) -> tuple[float, int]:
    """The number and the place of the first row that reaches a threshold and is not out."""
    lowest, row, threshold = math.inf, -1, max(threshold, -_LARGEST)
    for first in range(leaf * LEAF, (leaf + 1) * LEAF, lanes(contest.upper)):
        above = bits(load(contest.upper, first) >= threshold)
        while above:  # seldom more than one, so most of `numbers` stays out of the cache
            i = first + lowest_bit(above)
            if element(contest.numbers, i) < lowest:
                lowest, row = element(contest.numbers, i), i
            above &= above - 1
    return lowest, row


@inline
def rank_leaf(contest: Contest, leaf: int) -> None:
    highest, node = filled(contest.upper, -math.inf), len(contest.top) // 2 + leaf
    for i in range(leaf * LEAF, (leaf + 1) * LEAF, lanes(highest)):
        highest = maximum(load(contest.upper, i), highest)
    contest.top[node] = top = largest(highest)
    contest.lowest[node] = _lowest_in_leaf(contest, leaf, top - contest.levels[WINDOW])[0]


@inline
def _rank_parent(contest: Contest, node: int) -> None:
    left, right = element(contest.top, 2 * node), element(contest.top, 2 * node + 1)
    contest.top[node] = top = left if left > right else right
    limit = top - contest.levels[WINDOW]
    a = element(contest.lowest, 2 * node) if left >= limit else math.inf
    b = element(contest.lowest, 2 * node + 1) if right >= limit else math.inf
    contest.lowest[node] = a if a < b else b


@inline
def rank_ancestors(contest: Contest, node: int, following: int) -> None:
    """Re-rank a leaf's ancestors, but not those it shares with `following`, which comes next."""
    node, following = node // 2, following // 2
    while node != following:
        _rank_parent(contest, node)
        node, following = node // 2, following // 2


@kernel
def rank_parents(contest: Contest) -> None:
    """After a pass that has ranked every leaf, and left none behind."""
    for node in range(len(contest.top) // 2 - 1, 0, -1):
        _rank_parent(contest, node)
    contest.counts[N_APPLIED], contest.counts[N_CAUGHT_UP] = contest.counts[N_CENTERS], 0


@stage
def open_leaves(start: int, count: int, slot: int, contest: Contest) -> None:
    for leaf in range(start, start + count):
        for i in range(leaf * LEAF, (leaf + 1) * LEAF, lanes(contest.upper)):
            store(contest.initial, i, load(contest.upper, i))
            store(contest.squares_to_center, i, filled(contest.upper, math.inf))
        rank_leaf(contest, leaf)


@inline
def top_row(contest: Contest) -> int:
    node = 1
    while 2 * node < len(contest.top):
        node = 2 * node + (element(contest.top, 2 * node) < element(contest.top, node))
    first, found = (node - len(contest.top) // 2) * LEAF, 0
    for r in range(0, LEAF, lanes(contest.upper)):
        found |= bits(load(contest.upper, first + r) >= contest.top[node]) << r
    return first + lowest_bit(found)


@inline
def lowest_row_above(contest: Contest, threshold: float) -> int:
    first_leaf, row = len(contest.top) // 2, -1
    number = contest.lowest[1] + 1  # nearly always the answer, and so worth trying first
    while row < 0:
        node = 1
        while node:
            if element(contest.top, node) < threshold or element(contest.lowest, node) >= number:
                node = node_after(node)
            elif node < first_leaf:
                node *= 2
            else:
                least, place = _lowest_in_leaf(contest, node - first_leaf, threshold)
                if least < number:
                    number, row = least, place
                node = node_after(node)
        number = math.inf
    return row


@inline
def is_exact(contest: Contest, row: int) -> bool:
    return contest.exact[row // LEAF] >> (row % LEAF) & 1 == 1


@inline
def is_behind(contest: Contest, row: int) -> bool:
    return max(contest.seen[row // LEAF], contest.counts[N_APPLIED]) < contest.counts[N_CENTERS]


@inline
def catch_up(tree: Tree, contest: Contest, rules: Rules, leaf: int) -> int:
    """Lower a leaf's bounds by the centres it has missed, and return how many were within reach.

    Rows that can never be accepted are put out: a row's ratio and its distance to the centres only
    fall, so one rejection is final.
    """
    counts, levels, recent = contest.counts, contest.levels, contest.recent
    first, stop = (
        max(contest.seen[leaf] - counts[N_APPLIED], 0),
        counts[N_CENTERS] - counts[N_APPLIED],
    )
    contest.seen[leaf], node = counts[N_CENTERS], len(contest.top) // 2 + leaf
    hopeless = rules.reject_ratio * levels[FIRST_PEAK] - 2 * levels[WINDOW]
    if first == stop or contest.top[node] < hopeless:
        return 0
    missed, reach = 0, levels[REACH]
    for r in range(0, stop, lanes(recent.tile)):
        missed |= bits(gaps_from_tile(tree, node, recent.tile, r) < reach) << r
    missed &= (-1 << first) & ~(-2 << (stop - 1))
    if not missed:
        return 0
    for r in range(0, LEAF, lanes(contest.upper)):
        i, left, n_near = leaf * LEAF + r, missed, 0
        upper, nearest = load(contest.upper, i), load(contest.squares_to_center, i)
        while left:
            j = lowest_bit(left)
            squares = one_row(rules.formula, recent.rows, j, tree.tiles[leaf], r)
            if bits(squares < reach):
                upper = reduced(upper, squares, rules.reduction_rate, element(recent.amounts, j))
                nearest = minimum(squares, nearest)
            left, n_near = left & (left - 1), n_near + 1
        ratio = upper * ((1 + 1e-9) / levels[FIRST_PEAK])  # borderline rows stay for the exact test
        too_near = nearest * rules.to_radii < (1.0 - ratio) * (1.0 - ratio)
        upper = where((ratio <= rules.accept_ratio) & too_near, -math.inf, upper)
        store(contest.upper, i, where(nearest > 0.0, upper, -math.inf))
        store(contest.squares_to_center, i, nearest)
    rank_leaf(contest, leaf)
    return n_near


@stage
def catch_up_leaves(
    start: int, count: int, slot: int, tree: Tree, contest: Contest, rules: Rules
) -> None:
    for leaf in range(start, start + count):
        catch_up(tree, contest, rules, leaf)
