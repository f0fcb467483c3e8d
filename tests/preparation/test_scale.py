"""The argument `scale` equals scaling by hand, and the fit remembers it."""

import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed import OMIT, scaled_by_hand
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import MEANS, OMITTING, WITH_CENTERS, WITH_K, blobs, overlapping_clusters, with_gaps

import fastcluster_id as fc

pytestmark = overlapping_clusters
SCALES = ["standard", "range", "robust"]
UNITS, ORIGINS = np.array([1000, 1, 0.01, 30]), np.array([4e4, 0, -2, 500])
X = blobs(120, 4, 3, spread=5)[0] * UNITS + ORIGINS


def close(found, wanted, tolerance=1e-7):
    assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", WITH_K)
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    scale=st.sampled_from(SCALES),
    seed=st.integers(0, 1000),
    powers=st.lists(st.integers(-6, 6), min_size=2, max_size=5),
    has_gaps=st.booleans(),
)
def test_it_equals_scaling_by_hand(name, scale, seed, powers, has_gaps):
    units, method = 10.0 ** np.array(powers), getattr(fc, name)
    rows = (blobs(60 + seed % 50, len(units), 3, seed=seed, spread=8)[0] + seed % 7) * units
    options = OMIT if has_gaps and name in [*OMITTING, "hierarchical"] else {}
    rows = with_gaps(rows, 0.05) if options else rows
    Z = scaled_by_hand(rows, scale)
    fit, plain = method(rows, 3, scale=scale, **options), method(Z, 3, **options)
    close(fit.transform(rows), Z, 1e-12)
    assert_array_equal(fit.labels, plain.labels)
    scores = [[*fc.metrics.scores(*pair).values()] for pair in ((rows, fit), (Z, plain))]
    close(*scores, 1e-4)
    if name in WITH_CENTERS:
        close(fit.scaled_centers, plain.centers, 1e-4)
        close(fit.transform(fit.centers), fit.scaled_centers, 1e-10)
        assert_array_equal(fit.predict(rows), fit.labels)


@pytest.mark.parametrize("name", MEANS)
def test_a_start_is_in_the_tables_units(name):
    Z, steps = scaled_by_hand(X, "standard"), {"tol": 0, "max_iter": 3}
    fit = getattr(fc, name)(X, 3, scale="standard", init=X[:3] + UNITS / 9, **steps)
    start = Z[:3] + UNITS / 9 / X.std(axis=0, ddof=1)
    plain = getattr(fc.reference, name)(Z, 3, init=start, **steps)
    close(fit.centers, plain.centers * X.std(axis=0, ddof=1) + X.mean(axis=0))
    close(fit.objective, plain.objective)


@pytest.mark.parametrize("scale", SCALES)
def test_weights_count_as_repeats(scale):
    counts = np.random.default_rng(0).integers(4, size=len(X))
    rows = np.where(counts[:, None], with_gaps(X), 1e9)
    fit = fc.kmeans(rows, 3, scale=scale, sample_weight=counts, **OMIT)
    repeated = rows.repeat(counts, axis=0)
    close(fit.transform(repeated), scaled_by_hand(repeated, scale), 1e-12)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: da.from_array(rows, (7001, -1))])
def test_many_rows_with_ties_and_an_order(scale, wrap):
    rng, n = np.random.default_rng(0), 30_011
    columns = rng.normal(size=n), np.sort(rng.exponential(size=n)), rng.random(n) < 0.1
    rows = np.column_stack([*columns, np.arange(n) % 8 * 1.5])
    fit = fc.kmeans(wrap(rows), 2, scale=scale, init=rows[:2], tol=0, max_iter=1)
    close(np.asarray(fit.transform(wrap(rows))), scaled_by_hand(rows, scale), 1e-11)


@pytest.mark.parametrize("scale", SCALES)
def test_a_constant_column_counts_for_nothing(scale):
    rounded = np.where(np.arange(len(X)) % 2, 0.1 + 0.2, 0.3)
    wide = np.column_stack([X, np.full(len(X), 2024), rounded])
    fit = fc.fcm(wide, 3, scale=scale)
    close(fit.memberships, fc.fcm(X, 3, scale=scale).memberships, 1e-4)
    assert_array_equal(fit.centers[:, 4], 2024)
    assert_array_equal(fit.predict(wide + np.eye(6)[4]), fit.labels)
    assert "Constant, not counted: x4, x5" in repr(fit)


def test_float32_stays_and_inputs_are_kept():
    rows = X.astype(np.float32)
    fit = fc.fcm(rows, 3, scale="standard")
    assert fit.centers.dtype == fit.transform(rows).dtype == fit.memberships.dtype == np.float32
    assert_array_equal(rows, X.astype(np.float32))
    assert_array_equal(fit.labels, fc.fcm(X, 3, scale="standard").labels)
    assert not np.shares_memory(fc.kmeans(X, 3).transform(X), X)


@pytest.mark.parametrize("scale", SCALES)
def test_sparse_rows_are_divided_but_not_shifted(scale):
    rows = np.where(np.random.default_rng(0).random(X.shape) < [0, 0.3, 0.6, 0.9], 0, X)
    fit = fc.kmeans(matrix := sparse.csr_array(rows), 3, scale=scale)
    Z, by_hand = fit.transform(matrix), scaled_by_hand(rows, scale)
    assert Z.nnz == matrix.nnz
    close(Z.toarray() - Z.toarray()[0], by_hand - by_hand[0])
    assert_array_equal(fit.predict(rows), fit.labels)
    assert_array_equal(matrix.toarray(), rows)


def test_medoids_are_the_users_own_rows():
    fit = fc.kmedoids(X, 3, scale="robust")
    assert_array_equal(fit.centers, X[fit.center_indices])


def test_replaced_centres_are_scaled_again():
    fit = fc.kmeans(X, 3, scale="range")
    assert_array_equal(replace(fit, centers=fit.centers[::-1]).predict(X), 2 - fit.labels)
    assert_array_equal(pickle.loads(pickle.dumps(fit)).scaled_centers, fit.scaled_centers)


def test_subtractive_fits_are_scored_in_their_own_units():
    Z = scaled_by_hand(X, "range")
    fit = fc.subtractive(X, 0.6)
    close(fit.transform(X), Z)
    scores = fc.metrics.scores(X, fit), fc.metrics.scores(Z, fc.subtractive(Z, 0.6))
    close(*([*each.values()] for each in scores))
    close(fc.subtractive(X, [0.5, 1, 0.5, 2]).transform(X), Z / [1, 2, 1, 4])


def test_selection_and_stability_equal_those_by_hand():
    Z = scaled_by_hand(X, "standard")
    for method in fc.fcm, fc.hierarchical:
        found = fc.select_n_clusters(X, method=method, scale="standard")
        close(found.scores["bic"], fc.select_n_clusters(Z, method=method).scores["bic"], 1e-4)
        assert found.best.preparation.scale == "standard"
        checks = (
            fc.stability(rows, 4, method=method, n_resamples=5, scale=scale)
            for rows, scale in ((X, "standard"), (Z, None))
        )
        close(*(check.matches for check in checks))


def test_rows_in_other_units_draw_a_warning():
    Z = scaled_by_hand(X, "standard")
    by_hand, remembering = fc.fcm(Z, 3), fc.fcm(X, 3, scale="standard")
    for call in [
        lambda: by_hand.predict(X),
        lambda: by_hand.predict(X[:1]),
        lambda: remembering.predict_memberships(Z),
        lambda: fc.subtractive(Z, 0.6).predict(X),
        lambda: fc.metrics.scores(X, by_hand),
        lambda: fc.metrics.xie_beni(X, by_hand.centers, by_hand.memberships),
    ]:
        with pytest.warns(UserWarning, match="far outside.*same units") as caught:
            call()
        assert len(caught) == 1
    assert len(by_hand.predict(np.vstack([X[:1], Z]))) == len(Z) + 1  # an outlier draws none


def test_the_summary_names_the_argument():
    assert "Pass scale='standard'" in repr(fc.kmeans(X, 3))
    assert "Scaled by range: x0, x1, x2, x3" in repr(fc.kmeans(X, 3, scale="range"))


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (X, {"scale": "minmax"}, "scale .*'standard', 'range', 'robust'; got 'minmax'"),
        (X, {"scale": True}, "scale .*got True"),
        (fc.distances(X), {"scale": "range", "metric": "precomputed"}, "go with rows"),
        (pd.DataFrame({"a": [1, 2, np.inf]}), {"scale": "range"}, "infinity at row 2.*'a'"),
        (pd.DataFrame({"a": [1, 2, np.nan]}), {"scale": "range"}, "NaN.* row 2.*'a'.*omit"),
    ],
)
def test_refusals(rows, options, words):
    with pytest.raises(ValueError, match=words):
        fc.kmedoids(rows, 2, **options)
