"""Which routes a subtractive fit takes, and which of its work goes to all threads.

Costs are rough nanoseconds on one core. A poor estimate costs time and never changes a result.
"""

import math
from functools import partial

from ..kernels.selection import Sharing
from ..kernels.tree import LEAF
from .field import FEW_ROWS, Field
from .grid import grid_routes
from .potentials import Route, exact_route, float32_route, tree_route

_WORTH_A_PASS = 3e4
_WORTH_MORE_PROBES = 5e6
#: A peak falls by about this share half a radius away: more in a tight cluster, less in noise.
_CURVATURE = 0.02


def plan_routes(field: Field) -> list[Route]:
    """Ever finer routes, ending with an exact one. The first is expected to be the cheapest."""
    exact = exact_route(field)
    if field.n <= FEW_ROWS:
        return [exact]
    routes = [route for route in grid_routes(field, exact.cost) if route.error < 0.1]
    exact = min([exact, *(r for r in routes if not r.error)], key=lambda route: route.cost)
    if exact.cost > _WORTH_MORE_PROBES and all(route.cost > exact.cost / 30 for route in routes):
        routes += [float32_route(field, 1e-5) or tree_route(field, 1e-4), tree_route(field, 1e-7)]
    # If the two highest of a few rows are alike, many are, and only an exact route can rank them.
    runner_up, leader = field.probed_potentials[-2:]

    def is_worth_a_try(route: Route) -> bool:
        is_level = leader - runner_up < route.error * leader / 8
        return route.cost < (0.15 if is_level else 0.6) * exact.cost

    routes = list(filter(is_worth_a_try, routes))
    first = min(routes, key=partial(_expected_cost, field), default=None)
    if first is None or _expected_cost(field, first) > 0.75 * exact.cost:
        return [exact]
    finer = [route for route in routes if route.error <= first.error / 1e3]
    if not finer:
        return [first, exact]
    affordable = 1.2 * min(route.cost for route in finer)
    return [first, min((r for r in finer if r.cost <= affordable), key=lambda r: r.error), exact]


def _expected_cost(field: Field, route: Route) -> float:
    """With the exact potentials of the centres and of their close rivals."""
    # There are about as many centres as peaks' worth of weight.
    n_centers = 1 + 0.7 * field.total_weight / field.peak_at_least
    # Rivals lie where a peak has fallen by less than the error, and rows are at their densest.
    doubt_side = math.sqrt(route.error / _CURVATURE)
    leaves_across = min(doubt_side / max(field.leaf_sides[0][1], 1e-9), field.n ** (1 / field.d))
    n_exact = min(field.n, n_centers * (1 + LEAF * leaves_across**field.d))
    return route.cost + 1.5 * n_exact * field.row_cost(field.peak_reach)


def plan_sharing(field: Field, squash: float) -> Sharing:
    if field.n <= FEW_ROWS:
        return Sharing(False, False, 0)
    n_leaves = len(field.tree.tiles)
    # A pass looks at every leaf, which pays if it brings a few centres to each.
    reaches_far = field.near_leaves(field.peak_reach * squash**2) > max(16, n_leaves / 64)
    is_long = field.row_cost(field.peak_reach) > _WORTH_A_PASS
    return Sharing(is_long, reaches_far, max(LEAF, n_leaves // 32))
