"""Gustafson-Kessel and Gath-Geva."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score as ari
from support import (
    assert_close,
    assert_finite,
    blobs,
    far_rows,
    overlapping_clusters,
    some_weights,
    wine,
)

import fastcluster_id as fc

both_methods = pytest.mark.parametrize("name", ["gustafson_kessel", "gath_geva"])
X, START = blobs(300, 3, 3, spread=4)
U = fc.update_memberships(X, START)
rng = np.random.default_rng(0)


@overlapping_clusters
@both_methods
@pytest.mark.parametrize("shape", [(67, 1, 2), (333, 3, 4), (2051, 9, 3), (1500, 53, 4)], ids=str)
@pytest.mark.parametrize("m", [2, 1.5])
def test_fits_match_the_reference(name, shape, m):
    rows, start = blobs(*shape)
    options = {
        "init": start,
        "m": m,
        "max_iter": 3,
        "tol": 0,
        "sample_weight": some_weights(shape[0]),
    }
    fit, plain = (getattr(side, name)(rows, len(start), **options) for side in (fc, fc.reference))
    for field in "centers", "covariances", "memberships":
        assert_allclose(getattr(fit, field), getattr(plain, field), rtol=1e-8, atol=1e-10)
    assert_allclose(fit.objective_history, plain.objective_history, rtol=1e-7)


def test_gustafson_kessels_objective_never_rises():
    assert (np.diff(fc.gustafson_kessel(X, 3, init="random").objective_history) < 1e-9).all()


def test_volumes():
    options = {"init": START, "volumes": [1, 8, 0.5], "max_iter": 5, "tol": 0}
    assert_close(
        *(side.gustafson_kessel(X, 3, **options).memberships for side in (fc, fc.reference))
    )


def test_the_likelihood_is_the_mixtures():
    fit = fc.gath_geva(X, 3)
    parts = zip(fit.priors, fit.centers, fit.covariances, strict=True)
    densities = [np.log(a) + multivariate_normal(v, F).logpdf(X) for a, v, F in parts]
    assert_close(fit.log_likelihood, logsumexp(densities, axis=0).mean())


@both_methods
@pytest.mark.parametrize(
    "edit",
    [
        lambda X: X * [1e-9, 1, 1e7] + [0, 1e5, 0],
        lambda X: np.column_stack([X, np.full(len(X), 1.7e18)]),
        lambda X: np.column_stack([X, X[:, 0] + X[:, 2]]),
    ],
    ids=["units", "constant", "sum"],
)
def test_units_and_redundant_columns_leave_the_partition(name, edit):
    method = getattr(fc, name)
    fit, plain = (method(rows, 3, init_memberships=U) for rows in (edit(X), X))
    assert_allclose(fit.memberships, plain.memberships, atol=1e-6)


LINE = np.vstack([np.outer(rng.random(60), [1, 2, 3]), X[:100] + 30])
SINGULAR = {
    "wide": rng.normal(size=(12, 40)),
    "line": LINE,
    "points": np.repeat(np.eye(3), 5, axis=0),
    "outlier": np.vstack([X, [[1e9, -1e9, 1e9]]]),
    "two rows": np.eye(2),
}


@overlapping_clusters
@pytest.mark.filterwarnings("ignore::fastcluster_id.ConvergenceWarning")
@both_methods
@pytest.mark.parametrize("data", SINGULAR)
@pytest.mark.parametrize("init", ["auto", "random", "random-memberships"])
@far_rows
def test_singular_covariances_give_finite_results(name, data, init):
    fit = getattr(fc, name)(rows := SINGULAR[data], 2, init=init)
    assert_finite(fit)
    assert_allclose(fit.predict_memberships(1e6 * rows + 1).sum(axis=1), 1)


@both_methods
def test_bare_calls_find_stripes_that_fcm_cuts_across(name):
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    stripes = (rng.normal(size=(600, 2)) * [8, 0.3] + np.outer(truth, [0, 3])) @ [[1, 1], [-1, 1]]
    far = rng.uniform(-300, 300, (6, 2))
    assert ari(truth, fc.fcm(stripes, 2).labels) < 0.1
    assert ari(truth, getattr(fc, name)(stripes, 2).labels) > 0.98
    with pytest.warns(fc.AdaptedDefaultWarning, match="far rows"):
        fit = getattr(fc, name)(np.vstack([stripes, far]), 2)
    assert ari(truth, fit.labels[:600]) > 0.98 and "far rows left out" in repr(fit)


def test_gath_geva_is_not_lured_by_chance_likelihoods():
    for rows, truth in load_iris(return_X_y=True), wine():
        assert ari(truth, fc.gath_geva(rows, 3).labels) > 0.88


def test_covariances_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match="covariances"):
        fc.gath_geva(rng.normal(size=(4, 200_000)), 2)
