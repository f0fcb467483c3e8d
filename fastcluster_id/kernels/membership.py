"""The weight rules of the c-means family, as stages.

Each turns `table`, the squared distances, into `weights`, a row's pull on each centre, and adds to
the objective. `weights` may be the same buffer as `table`. Unless `members` is empty, the
memberships are kept there too. `spare` has at least k + 3 rows to work in.
"""

import math
from typing import Any

from ..engine.integers import Labels
from ..engine.jit import inline, kernel
from ..engine.loads import add_to, element, load, load_short, store
from ..engine.stage import Array, stage
from ..engine.vector import SHORT, bits, filled, fma, lanes, largest, maximum, minimum, total, where
from ..engine.vector_math import LOG2_E, decay
from .sums import COUNT, OBJECTIVE, UTILITY

_CLOSEST = 1e30


@stage
def fuzzy(
    start: int,
    count: int,
    slot: int,
    k: int,
    table: Array,
    row_weights: Array,
    weights: Array,
    members: Array,
    partials: Array,
    spare: Array,
    gain: float,
    root: Any,
    damp: Any,
) -> None:
    """u_j = 1 / Σ_l (D_j / D_l)^(1/(m-1)), with weight gain · u^m.

    `root` raises to 1/(m-1) and `damp` to m-1. Ratios to the nearest centre lie in [0, 1], so no m
    can overflow them, and u^(m-1) = ratio · damp(largest u) saves a second power for each entry.
    """
    for r in range(0, count, lanes(table)):
        nearest = load(table, 0, r)
        for j in range(1, k):
            nearest = minimum(load(table, j, r), nearest)
        store(spare, 0, r, nearest)
        for j in range(k):
            store(
                weights, j, r, minimum(nearest / load(table, j, r), 1.0)
            )  # 0/0, on a centre, is 1
    closeness = root.of(weights, k, count, spare[3:])
    for r in range(0, count, lanes(table)):
        all_closeness = load(closeness, 0, r)
        for j in range(1, k):
            all_closeness += load(closeness, j, r)
        store(spare, 1, r, 1.0 / all_closeness)
    damped = damp.of(spare[1:], 1, count, spare[2:])

    objective = filled(table, 0.0)
    for r in range(0, count, lanes(table)):
        largest, damping = load(spare, 1, r), load(damped, 0, r) * load(row_weights, r) * gain
        objective = fma(load(spare, 0, r), damping, objective)
        for j in range(k):
            member = load(closeness, j, r) * largest
            store(weights, j, r, member * load(weights, j, r) * damping)
            if len(members):
                store(members, j, r, member)
    partials[slot, 0, OBJECTIVE] += total(objective)


@stage
def typical_1993(
    start: int,
    count: int,
    slot: int,
    k: int,
    table: Array,
    row_weights: Array,
    weights: Array,
    members: Array,
    partials: Array,
    spare: Array,
    omega: Array,
    gain: float,
    adds: bool,
    root: Any,
    damp: Any,
) -> None:
    """t = 1 / (1 + (gain · D/Ω)^(1/(m-1))), with weight gain · t^m, added to `weights` if `adds`.

    At this t the objective's two terms, gain · t^m D + Ω (1 - t)^m, sum to gain · D t^(m-1).
    """
    objective = filled(table, 0.0)
    for j in range(k):
        scale = element(omega, j)
        inverse = gain / scale
        for r in range(0, count, lanes(table)):
            store(spare, 0, r, maximum(load(table, j, r) * inverse, 0.0))  # 0 · ∞, at Ω = 0, is 0
        rooted = root.of(spare, 1, count, spare)
        for r in range(0, count, lanes(table)):
            store(spare, 0, r, 1.0 / (1.0 + load(rooted, 0, r)))
        damped = damp.of(spare, 1, count, spare[1:])
        for r in range(0, count, lanes(table)):
            distance, row_weight = load(table, j, r), load(row_weights, r)
            t, damping = load(spare, 0, r), load(damped, 0, r) * gain
            term = where(t > 1e-30, distance * damping, scale)  # its limit, once t underflows
            objective = fma(term, row_weight, objective)
            weight = t * damping * row_weight
            if adds:
                weight += load(weights, j, r)
            store(weights, j, r, weight)
            if len(members):
                store(members, j, r, t)
    partials[slot, 0, OBJECTIVE] += total(objective)


@stage
def typical_1996(
    start: int,
    count: int,
    slot: int,
    k: int,
    table: Array,
    row_weights: Array,
    weights: Array,
    members: Array,
    partials: Array,
    omega: Array,
) -> None:
    """t = exp(-D/Ω), with weight t. At this t, t D + Ω (t ln t - t) is -Ω t."""
    objective = filled(table, 0.0)
    for j in range(k):
        scale = element(omega, j)
        rate = -LOG2_E / scale
        for r in range(0, count, lanes(table)):
            t = decay(minimum(load(table, j, r) * rate, 0.0))  # 0 · ∞, at Ω = 0, gives 0
            weight = t * load(row_weights, r)
            objective = fma(weight, -scale, objective)
            store(weights, j, r, weight)
            if len(members):
                store(members, j, r, t)
    partials[slot, 0, OBJECTIVE] += total(objective)


@stage
def fill_row(start: int, count: int, slot: int, j: int, value: float, table: Array) -> None:
    """The noise cluster's D."""
    for r in range(0, count, lanes(table)):
        store(table, j, r, filled(table, value))


@inline
def _note_ratios(count: int, table: Array, j: int, reference: float, root: Any, out: Array) -> None:
    """A reference of 0 means that rows lie on the centre, and that only they count."""
    reach = min(1 / root.exponent, 10.0 if table.itemsize == 8 else 1.0)  # that the dtype holds
    most = _CLOSEST**reach if reference else 1.0
    for r in range(0, count, lanes(table)):
        store(out, 0, r, minimum(reference / load(table, j, r), most))


@stage
def typical_apart(
    start: int,
    count: int,
    slot: int,
    table: Array,
    row_weights: Array,
    weights: Array,
    partials: Array,
    spare: Array,
    references: Array,
    totals: Array,
    root: Any,
) -> None:
    """The weights of `typical_1997` alone, for guessed `totals`.

    It tallies the true totals, and the weight that lies on each centre.
    """
    for j in range(len(references)):
        _note_ratios(count, table, j, references[j], root, spare)
        closeness = root.of(spare, 1, count, spare[1:])
        share, damping = 1 / totals[j], totals[j] ** (-1 / root.exponent)
        so_far = on_centre = filled(table, 0.0)
        for r in range(0, count, lanes(table)):
            row_weight = load(row_weights, r)
            term = load(closeness, 0, r) * row_weight
            weight = (term * share) * (load(spare, 0, r) * damping)
            store(weights, j, r, where(row_weight > 0.0, weight, 0.0))
            so_far += term
            on_centre += where(load(table, j, r) > 0.0, 0.0, row_weight)
        partials[slot, j, UTILITY] += total(so_far)
        partials[slot, j, COUNT] += total(on_centre)


@stage
def typical_1997(
    start: int,
    count: int,
    slot: int,
    k: int,
    table: Array,
    row_weights: Array,
    weights: Array,
    members: Array,
    partials: Array,
    spare: Array,
    references: Array,
    totals: Array,
    root: Any,
    damp: Any,
) -> None:
    """t = (reference / D)^(1/(η-1)) / total, with weight t^η added to `weights`."""
    objective = filled(table, 0.0)
    for j in range(k):
        _note_ratios(count, table, j, references[j], root, spare)
        closeness, share = root.of(spare, 1, count, spare), 1 / totals[j]
        for r in range(0, count, lanes(table)):
            t = load(closeness, 0, r) * share
            store(spare, 1, r, where(load(row_weights, r) > 0.0, t, 0.0))
            if len(members):
                store(members, j, r, t)
        damped = damp.of(spare[1:], 1, count, spare[2:])
        for r in range(0, count, lanes(table)):
            weight = load(spare, 1, r) * load(damped, 0, r) * load(row_weights, r)
            objective = fma(weight, load(table, j, r), objective)
            add_to(weights, j, r, weight)
    partials[slot, 0, OBJECTIVE] += total(objective)


@stage
def given(
    start: int, count: int, slot: int, k: int, row_weights: Array, weights: Array, to_m: Any
) -> None:
    """Raise the memberships that were loaded into `weights` to the power m."""
    raised = to_m.of(weights, k, count, weights)
    for j in range(k):
        for r in range(0, count, lanes(weights)):
            store(weights, j, r, load(raised, j, r) * load(row_weights, r))


@stage
def choose_largest(
    start: int,
    count: int,
    slot: int,
    k: int,
    table: Array,
    members: Array,
    omega: Array,
    chosen: Labels,
) -> None:
    """The first largest membership; D/Ω ranks those that round to 0 or 1. Cluster k is noise."""
    for r in range(0, count, lanes(table)):
        best, label = filled(table, math.inf), filled(table, 0.0)
        for j in range(len(omega)):
            member, ratio = load(members, j, r), load(table, j, r) * (1.0 / omega[j])
            score = where(member > 0.0, 0.0 - member, ratio)
            lead = where(ratio > 0.0, 1.0 / (1.0 + ratio), 1.0)
            score = where(member < 1.0, score, score - lead)
            label = where(score < best, j if j < k else -1, label)
            best = minimum(score, best)
        store(chosen, r, label)


@kernel
def most_moved_row(old: Array, new: Array, tol: float) -> int:
    """The row whose memberships moved most, if they moved by at least `tol`; otherwise -1."""
    row, limit = -1, tol
    for i in range(old.shape[0]):
        for j in range(0, old.shape[1], SHORT):
            change = abs(load_short(new, i, j) - load_short(old, i, j))
            if bits(change >= limit):
                row, limit = i, largest(change)
    return row
