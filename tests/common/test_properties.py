"""Laws that hold for any data. The examples are the same on every run.

Single steps get arbitrary values, ties included. Fits get arbitrary shapes, scales and origins,
but rows in general position, since rounding may break a tie either way.
"""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    FITS,
    FUZZY,
    LINKAGES,
    MEANS,
    METRICS,
    WITH_K_CENTERS,
    assert_close,
    blobs,
    far_rows,
    unshaped,
)

import fastcluster_id as fc
from fastcluster_id import reference

pytestmark = pytest.mark.filterwarnings(
    "ignore::fastcluster_id.CoincidentCentersWarning",
    "ignore::fastcluster_id.ConvergenceWarning",
    "ignore::fastcluster_id.AdaptedDefaultWarning",
)
quick = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking whole tables takes many minutes
    deadline=None,  # the first example may compile
    suppress_health_check=[HealthCheck.data_too_large, HealthCheck.too_slow],
)

values = st.floats(1e-6, 1e6) | st.floats(-1e6, -1e-6) | st.integers(-3, 3).map(float)
minkowski = st.sampled_from([metric for metric in METRICS if metric["metric"] != "cosine"])
fuzzifiers = st.just(2.0) | st.floats(1.1, 5)
seeds = st.integers(0, 2**16)


@st.composite
def any_rows(draw):
    """Rows and centres, which may repeat and coincide."""
    n, d, k = draw(st.integers(1, 70)), draw(st.integers(1, 40)), draw(st.integers(1, 20))
    both = draw(arrays(float, (n + k, d), elements=values))
    return both[:n], both[n:]


@st.composite
def problems(draw, min_columns=1):
    """Rows without ties, and a start."""
    k, d = draw(st.integers(1, 9)), draw(st.integers(min_columns, 40))
    X, start = blobs(draw(st.integers(4 * k, 150)), d, k, seed=draw(seeds))
    scale, shift = 10.0 ** draw(st.integers(-30, 30)), draw(st.floats(-20, 20))
    return (X + shift) * scale, (start + shift) * scale


def fit(name, X, start, module=fc, **options):
    if name == "subtractive":
        return module.subtractive(X, 0.4 * X.shape[1] ** 0.5, **options)
    if name == "hierarchical":
        return module.hierarchical(X, len(start))
    if "medoids" in name:
        return getattr(module, name)(X, len(start), init=np.arange(len(start)), **options)
    return getattr(module, name)(X, len(start), init=start, tol=0, max_iter=4, **options)


def assert_same_labels(actual, expected):
    """Apart from rows whose two largest memberships tie, as under coincident centres."""
    clear = slice(None)
    if hasattr(expected, "memberships") and expected.n_clusters > 1:
        second, best = np.sort(expected.memberships, axis=1)[:, -2:].T
        clear = best - second > 1e-6 * best
    assert_array_equal(actual.labels[clear], expected.labels[clear])


@quick
@given(any_rows(), minkowski, fuzzifiers)
def test_steps_equal_the_reference(rows, metric, m):
    X, V = rows
    U = reference.update_memberships(X, V, m, **metric)
    omega = np.linspace(0, 10, len(V))
    for name, arguments in [
        ("distances", (X, V)),
        ("update_memberships", (X, V, m)),
        ("update_typicalities", (X, V, omega, m)),
        ("fcm_objective", (X, V, U, m)),
        ("estimate_omega", (X, V, U, m)),
    ]:
        expected = getattr(reference, name)(*arguments, **metric)
        assert_close(getattr(fc, name)(*arguments, **metric), expected)
    shares = U + 0.01
    expected = reference.update_centers(X, shares, m)
    assert_allclose(fc.update_centers(X, shares, m), expected, 1e-9, 1e-13 * np.abs(X).max())


@quick
@given(any_rows(), st.floats(0.05, 3))
def test_potentials_equal_the_reference(rows, radius):
    X = rows[0]
    P = reference.potentials(X, radius)
    assert_close(fc.potentials(X, radius), P)
    reduced = reference.reduce_potentials(X, P, 0, radius)
    assert_allclose(fc.reduce_potentials(X, P, 0, radius), reduced, 1e-9, 1e-13 * P.max())


@pytest.mark.parametrize("name", unshaped(MEANS))
@quick
@given(problems(min_columns=2), st.sampled_from(METRICS), fuzzifiers)
def test_fits_equal_the_reference(name, problem, metric, m):
    options = metric if name == "kmeans" else metric | {"m": m}
    if name in ("pcm", "pfcm"):
        X, start = problem
        U = reference.update_memberships(X, start, m, **metric)
        options = options | {"omega": reference.estimate_omega(X, start, U, m, **metric)}
    actual, expected = fit(name, *problem, **options), fit(name, *problem, reference, **options)
    assert_close(actual.centers, expected.centers)
    assert_close(actual.objective_history, expected.objective_history)
    assert_same_labels(actual, expected)


@quick
@given(problems(), st.sampled_from(LINKAGES))
def test_linkage_and_subtractive_equal_the_reference(problem, method):
    X = problem[0][:50]
    actual, expected = fc.linkage(X, method), reference.linkage(X, method)
    assert_array_equal(actual[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    assert_close(actual[:, 2], expected[:, 2])
    actual, expected = fit("subtractive", *problem), fit("subtractive", *problem, reference)
    assert_array_equal(actual.center_indices, expected.center_indices)
    assert_close(actual.memberships, expected.memberships)


@quick
@given(problems(min_columns=2), st.sampled_from(METRICS))
def test_the_reference_cannot_improve_the_medoids(problem, metric):
    X, k = problem[0], len(problem[1])
    result = fc.kmedoids(X, k, **metric)
    after = reference.kmedoids(X, k, init=result.center_indices, **metric)
    assert_close(result.objective, after.objective)


@pytest.mark.parametrize("name", FUZZY)
@quick
@given(any_rows(), st.sampled_from([np.float64, np.float32]), st.floats(1.0001, 100))
@far_rows
def test_memberships_lie_between_zero_and_one(name, rows, dtype, m):
    X, V = (part.astype(dtype) for part in rows)
    k = min(len(V), len(np.unique(X + 0.0, axis=0)))
    result = fc.subtractive(X) if name == "subtractive" else getattr(fc, name)(X, k, m=m)
    assert np.isfinite(result.centers).all()
    assert_array_equal(result.predict(X), result.labels)
    for U in (result.memberships, result.predict_memberships(V)):
        assert ((U >= 0) & (U <= 1)).all()
        if name in ("fcm", "pfcm"):
            assert_allclose(U.sum(axis=1), 1, rtol=(k + 8) * np.finfo(dtype).eps)


@pytest.mark.parametrize("name", unshaped(WITH_K_CENTERS))
@quick
@given(problems(), fuzzifiers, seeds)
def test_the_euclidean_objective_never_rises(name, problem, m, seed):
    options = {"init": "random", "random_state": seed, "max_iter": 25}
    if name in MEANS[1:]:
        options["m"] = m
    history = getattr(fc, name)(problem[0], len(problem[1]), **options).objective_history
    assert (np.diff(history) <= 1e-12 * np.abs(history[:-1])).all()


@pytest.mark.parametrize("name", FITS)
@quick
@given(problems(min_columns=2), st.floats(-1e4, 1e4), st.floats(1e-20, 1e20), seeds)
def test_origin_units_and_column_order_leave_the_partition(name, problem, shift, scale, seed):
    X, start = problem
    expected, shift = fit(name, X, start), shift * X.std()
    order = np.random.default_rng(seed).permutation(X.shape[1])
    for change in (lambda A: A + shift, lambda A: A * scale, lambda A: A[:, order]):
        if "medoids" in name:  # swaps often tie on the way, so test the end: it stays an optimum
            actual = getattr(fc, name)(change(X), len(start), init=expected.center_indices)
        else:
            actual = fit(name, change(X), change(start))
        assert_same_labels(actual, expected)


@pytest.mark.parametrize("name", [*MEANS, "subtractive"])
@quick
@given(problems(), seeds)
def test_a_weight_equals_repeating_the_row(name, problem, seed):
    X, k = problem[0], len(problem[1])
    if not unshaped([name]):  # a singular covariance magnifies rounding by 1e8
        X = X[:, : max(1, len(X) // (8 * k))]
    weights = np.random.default_rng(seed).integers(0, 4, len(X))
    weights[:k] += 1
    start, repeats = X[:k], np.repeat(np.arange(len(X)), weights)
    weighted, repeated = fit(name, X, start, sample_weight=weights), fit(name, X[repeats], start)
    assert_allclose(weighted.centers, repeated.centers, rtol=1e-9, atol=1e-9 * X.std())
    assert_array_equal(weighted.predict(X[repeats]), weighted.labels[repeats])
    if name not in ("pcm", "pfcm"):  # whose centres may coincide
        assert_array_equal(weighted.labels[repeats], repeated.labels)
