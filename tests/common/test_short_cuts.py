"""The automatic start's short cuts end where the textbook would, and no other start takes them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import MEANS, assert_close, blobs, overlapping_clusters, some_weights, unshaped

import fastcluster_id as fc
from fastcluster_id.passes import repeats

pytestmark = overlapping_clusters
OVERLAPPING = blobs(3000, 5, 6, spread=1.5)[0]
ANSWERS = blobs(6000, 3, 3, spread=2)[0].round()  # a few hundred distinct rows


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["fcm", "pcm", "pfcm"])
def test_one_more_plain_iteration_moves_nothing(name, metric):
    options = {"m": 1.5, "metric": metric, "sample_weight": some_weights(len(OVERLAPPING))}
    fit = getattr(fc, name)(OVERLAPPING, 4, **options, **({"a": 10} if name == "pfcm" else {}))
    options |= {key: getattr(fit, key) for key in ("omega", "a") if hasattr(fit, key)}
    plain = getattr(fc.reference, name)(OVERLAPPING, 4, init=fit.centers, max_iter=1, **options)
    assert fit.converged and plain.converged
    assert (np.diff(fit.objective_history) <= 1e-14 * abs(fit.objective)).all()
    assert_allclose(fit.objective, plain.objective, rtol=1e-7)


def test_quick_possibilistic_steps_reach_the_textbooks_end():
    fit, start = fc.pcm(OVERLAPPING, 4, m=1.5), fc.fcm(OVERLAPPING, 4, m=1.5).centers
    plain = fc.reference.pcm(OVERLAPPING, 4, m=1.5, init=start)
    assert fit.n_iter < plain.n_iter
    assert_allclose(fit.objective, plain.objective, rtol=1e-5)


@pytest.mark.parametrize("name", [*unshaped(MEANS), "kmedoids"])
def test_merged_repeats_give_the_fit_of_all_rows(name, monkeypatch):
    method = getattr(fc, name)
    merged = method(ANSWERS, 3)
    assert_array_equal(merged.labels, merged.predict(ANSWERS))
    monkeypatch.setattr(repeats, "has_many_repeats", lambda data: False)
    plain = method(ANSWERS, 3)
    assert_allclose(merged.objective, plain.objective, rtol=1e-3)
    assert (merged.labels == plain.labels).mean() > 0.99


def test_repeats_merge_with_their_weights():
    weights = 0.5 + some_weights(len(ANSWERS))
    fit = fc.fcm(ANSWERS, 3, sample_weight=weights)
    assert_close(fit.memberships, fc.reference.update_memberships(ANSWERS, fit.centers, fit.m))
    given = ANSWERS, fit.centers, fit.memberships, fit.m
    assert_close(fit.objective, fc.reference.fcm_objective(*given, sample_weight=weights))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("tol", [1e3, 1.0, 1e-5])
def test_stopping_on_the_objective_counts_as_the_textbook_does(tol, metric):
    U = np.random.default_rng(0).dirichlet(np.ones(3), len(OVERLAPPING))
    for start in {"init_memberships": U}, {"init": OVERLAPPING[:3]}:
        options = {"m": 2, "tol": tol, "stop_on": "objective", "metric": metric, **start}
        fit, plain = (side.fcm(OVERLAPPING, 3, **options) for side in (fc, fc.reference))
        assert fit.n_iter == plain.n_iter
        assert_close(fit.centers, plain.centers)
