"""The c-means family against the reference, and against scikit-fuzzy."""

from functools import partial

import numpy as np
import pytest
import skfuzzy
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from support import (
    DTYPES,
    EIGHT_ROWS,
    METRICS,
    SHAPES,
    assert_close,
    blobs,
    far_rows,
    metric_id,
    overlapping_clusters,
    some_weights,
)

import fastcluster_id as fc
from fastcluster_id import reference as ref

pytestmark = overlapping_clusters

METHODS = {
    "fcm": ("fcm", {"m": 2}),
    "fcm-1.3": ("fcm", {"m": 1.3}),
    "pcm": ("pcm", {"m": 2}),
    "pcm-1.7": ("pcm", {"m": 1.7}),
    "pcm-1996": ("pcm", {"m": 2, "variant": "1996"}),
    "pfcm": ("pfcm", {"m": 2}),
    "pfcm-1.6": ("pfcm", {"m": 1.6, "a": 0.7, "b": 2.5, "eta": 2.4}),
}
every_method = pytest.mark.parametrize("method", METHODS)


def check(method, X, k, dtype=np.float64, **options):
    name, settings = METHODS[method]
    fit, expected = (getattr(side, name)(X, k, **settings, **options) for side in (fc, ref))
    assert (fit.n_iter, fit.converged) == (expected.n_iter, expected.converged)
    for field in "centers", "memberships", "objective_history", "omega", "typicalities":
        if hasattr(expected, field):
            assert_close(getattr(fit, field), getattr(expected, field), dtype)
    assert fit.centers.dtype == fit.memberships.dtype == dtype
    assert_array_equal(fit.labels, fit.memberships.argmax(axis=1))
    assert_array_equal(fit.predict(X), fit.labels)
    assert_array_equal(fit.predict_memberships(X), fit.memberships)
    return fit


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("metric", METRICS, ids=metric_id)
@every_method
def test_equals_the_reference(method, shape, dtype, metric):
    X, start = blobs(*shape, dtype)
    options = {"init": start, "tol": 0, "max_iter": 2, **metric}
    if method != "fcm":
        options["sample_weight"] = some_weights(len(X))
    if not method.startswith("fcm"):
        options["omega"] = 0.3 + 0.3 * ref.distances(X, start, **metric).mean(axis=0) ** 2
    check(method, X, len(start), dtype, **options)


@every_method
@pytest.mark.parametrize("n", [100, 9001])
@pytest.mark.parametrize("tol", [1e-2, 1e-5])
def test_stops_at_the_same_iteration(method, n, tol):
    X, start = blobs(n, 2, 4, seed=3)
    assert check(method, X, 4, init=start, tol=tol, sample_weight=some_weights(n)).converged


@every_method
@pytest.mark.parametrize("metric", [METRICS[0], METRICS[3]], ids=metric_id)
def test_starts_from_memberships(method, metric):
    X, _ = blobs(700, 3, 3)
    U = np.random.default_rng(0).dirichlet(np.ones(3), 700)
    check(method, X, 3, init_memberships=U, **metric)
    check(method, X, 3, init_memberships=U, tol=0, max_iter=1, **metric)


def test_converged_memberships_stop_after_one_iteration():
    X, start = blobs(700, 3, 3)
    U = fc.fcm(X, 3, init=start, tol=1e-9).memberships
    assert check("fcm", X, 3, init_memberships=U).n_iter == 1


def test_omega_factor_scales_the_estimate():
    X, start = blobs(300, 2, 3)
    plain, wide = (check("pcm", X, 3, init=start, omega_factor=factor) for factor in (1, 2.5))
    assert_allclose(wide.omega, 2.5 * plain.omega)


def test_equals_scikit_fuzzy():
    X, _ = blobs(500, 4, 3)
    U = np.random.default_rng(0).dirichlet(np.ones(3), 500)
    centers, memberships, *_ = skfuzzy.cmeans(X.T, 3, 1.8, error=0, maxiter=12, init=U.T)
    fit = fc.fcm(X, 3, m=1.8, init_memberships=U, tol=0, max_iter=12)
    assert_close(fit.centers, centers)
    assert_close(fit.memberships, memberships.T)


def test_worked_example_has_two_minima():
    fit = partial(fc.fcm, EIGHT_ROWS, 3, init="random-memberships", tol=1e-9)
    objectives = {round(fit(random_state=seed).objective, 6) for seed in range(20)}
    assert objectives == {3.058188, 3.539077}
    assert fit(n_init=20).objective == pytest.approx(3.058188)


@every_method
def test_memberships_can_be_left_out(method):
    name, settings = METHODS[method]
    X, _ = blobs(900, 3, 4)
    kept, bare = (getattr(fc, name)(X, 4, keep_memberships=f, **settings) for f in (True, False))
    assert bare.memberships is None
    assert_array_equal(bare.labels, kept.labels)
    assert_array_equal(bare.predict_memberships(X), kept.memberships)


def test_coincident_centres_warn():
    with pytest.warns(fc.CoincidentCentersWarning, match="2 distinct.*defaults"):
        fc.pcm(load_iris().data, 3, m=2)


@far_rows
def test_far_rows_are_labelled_where_every_typicality_underflows():
    fit = fc.pcm([0, 1, 10, 11], 2, variant="1996", init=[0.5, 10.5], omega=[1, 1])
    assert not fit.predict_memberships([-1e3, 1e3]).any()
    assert_array_equal(fit.predict([-1e3, 1e3]), [0, 1])


@pytest.mark.parametrize("d", [2, 64])
def test_float32_far_from_zero_converges_to_the_float64_fit(d):
    X, start = (values + np.float32(1e4) for values in blobs(6000, d, 6, np.float32, spread=1))
    single, double = (fc.fcm(X.astype(dtype), 6, m=1.3, init=start) for dtype in DTYPES[::-1])
    assert single.converged
    assert_allclose(single.centers, double.centers, rtol=0, atol=2e-3)
