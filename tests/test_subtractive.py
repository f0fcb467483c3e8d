"""Subtractive clustering against the reference, on every route to the potentials."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import DTYPES, SHAPES, assert_close, blobs, some_weights

import fastcluster_id as fc
from fastcluster_id import reference as ref
from fastcluster_id.algorithms import subtractive
from fastcluster_id.inputs import Scaling
from fastcluster_id.kernels.selection import Sharing
from fastcluster_id.passes import field as fields
from fastcluster_id.passes import selection
from fastcluster_id.passes.grid import grid_routes
from fastcluster_id.passes.potentials import float32_route, pairs_route, tree_route
from fastcluster_id.passes.repeats import has_many_repeats, merge_repeats
from fastcluster_id.passes.rows import read_only


def check(X, radius, expected=None, dtype=np.float64, **options):
    fit = fc.subtractive(X, radius, **options)
    expected = expected or ref.subtractive(X, radius, **options)
    assert_array_equal(fit.center_indices, expected.center_indices)
    assert_array_equal(fit.centers, expected.centers)
    peaks = expected.center_potentials
    assert_allclose(fit.center_potentials, peaks, rtol=0, atol=1e-11 * peaks[0])
    assert_close(fit.memberships, expected.memberships, dtype)
    assert_close(fit.sigmas, expected.sigmas)
    assert_array_equal(fit.bounds, expected.bounds)
    assert_array_equal(fit.predict(X), fit.labels)
    return fit, expected


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("reduction", ["current", "first"])
@pytest.mark.parametrize("weighted", [False, True])
def test_equals_the_reference(shape, dtype, reduction, weighted):
    X, _ = blobs(*shape, dtype)
    options = {"reduction": reduction, "sample_weight": some_weights(len(X)) if weighted else None}
    fit, expected = check(X, 0.2 * np.sqrt(shape[1]), dtype=dtype, **options)
    assert_array_equal(fit.labels, expected.labels)


def test_the_reduction_uses_the_square_of_the_squash_factor():
    fit = fc.subtractive([0, 0.25], 0.5, bounds=(0, 1))
    assert_array_equal(fit.centers, [[0]])
    assert fit.sigmas == pytest.approx([0.176777], abs=1e-6)


def make_data(kind, d, rng, n=1500):
    if kind == "blobs":
        return blobs(n, d, 5, seed=rng)[0]
    if kind == "noise":
        return rng.random((n, d))
    if kind == "lattice":
        return np.indices([round(n ** (1 / d))] * d).reshape(d, -1).T.astype(float)
    if kind == "outliers":
        return rng.standard_t(1.5, (n, d))
    return rng.normal(size=(n // 10, d))[rng.integers(n // 10, size=n)]


@cache
def case(kind, d, seed):
    """Data, settings that use every option, and the textbook's answer."""
    rng = np.random.default_rng([d, seed])
    X = make_data(kind, d, rng)
    options = {"radius": [0.3, 0.08][seed % 2], "reduction": ["current", "first"][seed // 2]}
    if seed == 1:
        options["sample_weight"] = rng.integers(4, size=len(X))
    if seed == 2:
        X = np.column_stack([X, np.full(len(X), 7.0)])
        options["radius"] = rng.uniform(0.2, 0.5, d + 1)
        options["bounds"] = X.min(axis=0) - np.arange(d + 1)[::-1], X.max(axis=0)
    return X, options, ref.subtractive(X, **options)


def grid_within(field, error):
    return next((r for r in grid_routes(field, np.inf) if r.error <= error), pairs_route(field))


ROUTES = {
    "pairs": lambda field: [pairs_route(field)],
    "tree": lambda field: [tree_route(field)],
    "near-tree": lambda field: [tree_route(field, 1e-3)],
    "float32": lambda field: [float32_route(field, 1e-5)],
    "coarse-grid": lambda field: [grid_within(field, 0.05)],
    "fine-grid": lambda field: [grid_within(field, 1e-10)],
    "exact-grid": lambda field: [grid_within(field, 0)],
    "escalating": lambda f: [grid_within(f, 0.05), grid_within(f, 1e-6), tree_route(f)],
}
KINDS = ["blobs", "noise", "lattice", "outliers", "repeats"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("route", [*ROUTES, "merged"])
def test_every_route_gives_the_textbook_centres(kind, d, route, monkeypatch):
    monkeypatch.setattr(fields, "FEW_ROWS", 0)
    if route == "merged":
        monkeypatch.setattr(subtractive, "FEW_ROWS", 0)
        monkeypatch.setattr(subtractive, "has_many_repeats", lambda points: True)
    else:
        monkeypatch.setattr(selection, "plan_routes", ROUTES[route])
    for seed in range(4):
        X, options, expected = case(kind, d, seed)
        check(X, expected=expected, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [2, 6])
@pytest.mark.parametrize("route", ["tree", "float32"])
@pytest.mark.parametrize("most_caught_up", [0, 5, 10**9])
def test_work_on_all_threads_gives_the_textbook_centres(
    kind, d, route, most_caught_up, monkeypatch
):
    monkeypatch.setattr(fields, "FEW_ROWS", 0)
    monkeypatch.setattr(selection, "plan_routes", ROUTES[route])
    monkeypatch.setattr(selection, "plan_sharing", lambda *_: Sharing(True, True, most_caught_up))
    for seed in 1, 2:
        X, options, expected = case(kind, d, seed)
        check(X, expected=expected, **options)


def field_and_potentials(kind, d, n, radius):
    rng = np.random.default_rng(0)
    X = rng.permutation(make_data(kind, d, rng))[:n]
    weights = rng.uniform(0.1, 3, len(X))
    space = subtractive.common_space(Scaling(np.full(d, radius), X.min(axis=0), X.max(axis=0)))
    field = fields.Field(read_only(X), weights, space)
    return field, ref.potentials(X, radius, sample_weight=weights)[field.order]


def check_bounds(route, exact):
    estimate = route.run()
    upper = estimate.upper[: len(exact)]
    if not route.error:
        assert estimate.is_exact
        assert_allclose(upper, exact, rtol=0, atol=3e-13 * exact.max())
        return
    slack = estimate.slack(upper)
    assert (exact <= upper).all() and (upper - slack <= exact).all()
    assert slack.max() <= (1.5 * route.error + 1e-11) * exact.max()


@pytest.mark.parametrize("d", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", ["blobs", "lattice", "outliers", "repeats"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_the_grid_bounds_hold_at_every_width(kind, d, is_sorted, monkeypatch):
    """Only sorted rows meet in cells, and go through stand-ins."""
    monkeypatch.setattr(fields, "FEW_ROWS", 0 if is_sorted else 10**9)
    field, exact = field_and_potentials(kind, d, 1500 if d < 4 else 300, 0.4 if d < 4 else 0.8)
    routes = list(grid_routes(field, np.inf))[::-3]
    assert len(routes) >= 4
    for route in routes:
        check_bounds(route, exact)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("d", "radius"), [(1, 0.003), (2, 0.02), (3, 0.3), (7, 0.1), (9, 30.0)])
def test_the_float32_bounds_hold(kind, d, radius, monkeypatch):
    monkeypatch.setattr(fields, "FEW_ROWS", 0)
    field, exact = field_and_potentials(kind, d, 1500, radius)
    check_bounds(float32_route(field, 1e-5), exact)


def test_the_exact_grid_is_as_precise_far_along_it(monkeypatch):
    monkeypatch.setattr(fields, "FEW_ROWS", 0)
    rng = np.random.default_rng(0)
    crowded, sparse = 0.9 + 1e-7 * rng.random(300), 0.8 + 3e-4 * rng.random(300)
    X = np.concatenate([[0, 1], crowded, sparse])[:, None]
    space = subtractive.common_space(Scaling(np.array([1e-5]), np.zeros(1), np.ones(1)))
    field = fields.Field(read_only(X), np.ones(len(X)), space)
    exact = np.exp(-4 * ((X - X.T) / 1e-5) ** 2).sum(axis=1)[field.order]
    assert_allclose(grid_within(field, 0).run().upper[: len(X)], exact, rtol=3e-13)


def test_float32_is_not_offered_where_it_cannot_place_the_rows():
    field, _ = field_and_potentials("noise", 2, 100, 1e-5)
    assert float32_route(field, 1e-5) is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("d", "radius"), [(1, 0.05), (2, 0.2), (3, 0.06), (6, 0.4)])
def test_the_planned_routes_give_the_textbook_centres(kind, d, radius):
    X = make_data(kind, d, np.random.default_rng(d), n=4000)
    fit, expected = check(X, radius)
    # On a lattice, rounding decides between centres at gaps such as (3, 4) and (5, 0).
    own = expected.memberships[np.arange(len(X)), fit.labels]
    assert_allclose(own, expected.memberships.max(axis=1), rtol=1e-12)


def test_a_plateau_of_tied_rows_is_ranked_without_summing_pairs(monkeypatch):
    monkeypatch.setattr("fastcluster_id.passes.potentials._sum_pairs", None)
    monkeypatch.setattr("fastcluster_id.passes.potentials._sum_near_leaves", None)
    n, radius = 30_000, 0.05
    fit = fc.subtractive(np.arange(n), radius)
    # The first centre is the first row that lacks less than a tie of the plateau's potential.
    pulls = np.exp(-4 * (np.arange(1, n // 2) / ((n - 1) * radius)) ** 2)
    plateau, lacking = 1 + 2 * pulls.sum(), pulls[::-1].cumsum()[::-1]
    assert fit.center_indices[0] == np.argmax(lacking <= 1e-10 * plateau)
    assert fit.center_potentials[0] == pytest.approx(plateau, rel=2e-10)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n_kinds", [3, 900, 40_000])
def test_repeats_are_merged_in_the_order_of_their_first_rows(dtype, n_kinds):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_kinds, 3)).astype(dtype)[rng.integers(n_kinds, size=20_000)]
    weights = rng.random(len(X))
    firsts, totals, groups = merge_repeats(X, weights)
    assert_array_equal(firsts, np.sort(np.unique(X, axis=0, return_index=True)[1]))
    assert_array_equal(X[firsts][groups], X)
    assert_allclose(totals[:3], [weights[(X[i] == X).all(axis=1)].sum() for i in firsts[:3]])
    assert has_many_repeats(X) and not has_many_repeats(X[firsts])


@pytest.mark.parametrize(
    ("d", "radius"), [(1, 0.002), (2, 0.01), (1, 0.4), (2, 0.3), (3, 0.3), (16, 0.5)]
)
def test_potentials_of_many_rows(d, radius):
    X, weights = blobs(4100, d, 5)[0], some_weights(4100) + 0.01
    X[::3] = X[0] if d != 2 else X[::3]
    expected = ref.potentials(X, radius, sample_weight=weights)
    assert_allclose(fc.potentials(X, radius, sample_weight=weights), expected, rtol=1e-11)


@pytest.mark.parametrize("weight", [1e-60, 1e38])
def test_float32_potentials_refuse_weights_that_they_cannot_hold(weight):
    with pytest.raises(ValueError, match="float32 cannot hold a total sample_weight"):
        fc.potentials(np.arange(9, dtype=np.float32), sample_weight=np.full(9, weight))


@pytest.mark.parametrize("ratios", [(1, 0), (0, 0), (0.3, 0.3), (0.9, 0.02)])
def test_extreme_ratios(ratios):
    X, _ = blobs(300, 2, 4)
    check(X, 0.1, accept_ratio=ratios[0], reject_ratio=ratios[1], squash=0.8)


def test_a_tiny_radius_makes_every_row_a_centre():
    X = np.random.default_rng(0).random((200_000, 2))
    fit = fc.subtractive(X, 1e-9, keep_memberships=False)
    assert_array_equal(fit.center_indices, np.arange(len(X)))
    assert_array_equal(fit.labels, np.arange(len(X)))
    with pytest.raises(MemoryError, match=r"keep_memberships=False.*radius.*1e-09"):
        fc.subtractive(X, 1e-9)


def test_labels_among_many_centres_go_to_the_lowest_on_ties():
    X = np.indices((65, 65)).reshape(2, -1).T
    fit, expected = check(X, 0.025)
    assert fit.n_clusters > 512
    assert_array_equal(fit.labels, expected.labels)


def test_labels_when_many_rows_are_centres():
    fit, expected = check(np.random.default_rng(0).random((900, 2)), 0.03)
    assert 900 / 8 < fit.n_clusters < 900
    assert_array_equal(fit.labels, expected.labels)


def test_rows_that_are_all_alike_give_one_centre():
    fit, _ = check(np.full((5, 2), 3.0), 0.5)
    assert_array_equal(fit.memberships, np.ones((5, 1)))
