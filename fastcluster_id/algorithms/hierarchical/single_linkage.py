"""Single linkage on rows, in linear memory. Edges are rows of (row, row, D)."""

from typing import Any

import numpy as np

from ...engine.parallel import Job
from ...engine.stage import Array
from ...kernels.tree import LEAF
from ...passes.nearest import Nearest
from ...passes.rows import Metric, Rows
from ...passes.tile import FLOAT64, Centers, formula_of
from ...passes.tree import build_tree, per_point, run_step
from ...progress import advance
from .kernels import neighbours, spanning
from .neighbours import boxes_prune, lay_out, note_owners, search_cost


def single_linkage(rows: Rows, metric: Metric) -> Array:
    """SciPy's matrix, with D for the heights."""
    (n, d), formula = rows.data.shape, formula_of(metric, rows.n_columns)
    if formula is None or metric.is_capped or not rows.is_plain:
        edges = _prim_by_passes(rows, metric)
    elif boxes_prune(n, d, gain=16):
        edges = _boruvka(rows.take(slice(None)), formula)
    else:
        edges = _prim(rows.take(slice(None)), formula)
    merges = np.empty((n - 1, 4))
    spanning.edges_to_merges(
        edges[edges[:, 2].argsort(kind="stable")], np.arange(2 * n - 1, dtype=np.int64), merges
    )
    return merges


def _boruvka(points: Array, formula: Any) -> Array:
    """For few columns, where boxes rule out most points."""
    (n, d), (space, order) = points.shape, lay_out(points, formula)
    gaps, places, limits = np.zeros(n), np.full(n, -1, np.int64), np.full(n, np.inf)
    edges, n_edges, scratch = np.empty((n - 1, 3)), 0, np.empty((2, n), np.int64)
    while n_edges < n - 1:
        run_step(
            neighbours.find_neighbours.on(space, limits, gaps, places),
            n,
            search_cost(n, d),
            "neighbours",
        )
        n_edges += spanning.join_groups(
            gaps, places, space.groups, limits, scratch, edges[n_edges:]
        )
        note_owners(space, n)
    edges[:, :2] = order[edges[:, :2].astype(np.intp)]
    return edges


def _prim(points: Array, formula: Any) -> Array:
    """For many columns: each pair is measured once."""
    n, d = len(points) - 1, points.shape[1]
    tree, numbers = build_tree(points[:n], order=np.arange(n, dtype=np.int64))
    tiles, newest, state = tree.tiles, points[n:].copy(), np.array([n, n], np.int64)
    tiles[-1, :, n - (len(tiles) - 1) * LEAF :] = np.inf
    gaps, sources = per_point(np.inf, tree, n, np.inf), per_point(0.0, tree, n, 0.0)
    arrays, edges = (newest, state, tiles, gaps, sources, np.empty(len(tiles))), np.empty((n, 3))
    step = spanning.lower_gaps.on(formula, *arrays)
    while (left := int(state[1])) > 0:
        job = Job(lambda partials: [step], -(-left // LEAF), 4096, LEAF * (0.2 + 0.08 * d))
        for _ in range(max(left // 8, min(left, LEAF))):
            job.run()
            spanning.take_nearest(*arrays, numbers, edges)
            advance("merges", 1, n)
    return edges


def _prim_by_passes(rows: Rows, metric: Metric) -> Array:
    """For the metrics and the gaps that only the general pass can measure."""
    n, newest = len(rows), 0
    distances, gaps, sources = np.empty(n), np.full(n, np.inf), np.zeros(n)
    measure = Nearest(Centers(rows, metric, 1, FLOAT64), distances=distances)
    outside, edges = np.ones(n, bool), np.empty((n - 1, 3))
    for edge in edges:
        outside[newest], gaps[newest] = False, np.inf
        measure.run(rows.take([newest]))
        closer = outside & (distances < gaps)
        gaps[closer], sources[closer] = distances[closer], newest
        newest = int(gaps.argmin())
        edge[:] = sources[newest], newest, gaps[newest]
        advance("merges", 1, n - 1)
    return edges
