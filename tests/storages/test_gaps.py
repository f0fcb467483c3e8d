"""Missing values, under nan_policy="omit"."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as sk
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import nan_euclidean_distances
from support import (
    METRICS,
    OMITTING,
    assert_close,
    blobs,
    metric_id,
    overlapping_clusters,
    some_weights,
    wine,
    with_gaps,
)

import fastcluster_id as fc

pytestmark = overlapping_clusters
OMIT = {"nan_policy": "omit"}
EXAMPLE = [[0, 0], [2, np.nan], [10, 10], [np.nan, 14]]
WHOLE, START = blobs(333, 5, 3)
X = with_gaps(WHOLE)
MOVING = [name for name in OMITTING if "medoids" not in name]


def both(name, rows, start, **options):
    options |= {"init": start, "max_iter": 4, "tol": 0, **OMIT}
    return (getattr(side, name)(rows, len(start), **options) for side in (fc, fc.reference))


def assert_same_fit(fit, plain, dtype=np.float64):
    assert_close(fit.centers, plain.centers, dtype)
    assert_close(fit.objective_history, plain.objective_history, dtype)
    assert (fit.labels == plain.labels).mean() >= (1 if dtype == np.float64 else 0.99)


def test_worked_example():
    fit = fc.kmeans(EXAMPLE, 2, **OMIT)
    assert fit.centers.tolist() == [[1, 0], [10, 12]] and fit.objective == 10


@pytest.mark.parametrize("name", MOVING)
@pytest.mark.parametrize("shape", [(67, 3, 5), (2051, 4, 3), (1301, 131, 13)], ids=str)
def test_fits_match_the_reference(name, shape):
    rows, start = blobs(*shape)
    assert_same_fit(*both(name, with_gaps(rows), start, sample_weight=some_weights(len(rows))))


@pytest.mark.parametrize("name", ["kmeans", "fcm"])
@pytest.mark.parametrize("metric", METRICS[1:5], ids=metric_id)
def test_other_metrics(name, metric):
    assert_same_fit(*both(name, X, START, **metric))


@pytest.mark.parametrize("name", ["kmeans", "fcm"])
def test_float32(name):
    assert_same_fit(*both(name, X.astype(np.float32), START), np.float32)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(8, 300), st.integers(2, 11), st.integers(1, 6), st.floats(0.05, 0.6))
def test_any_pattern_gives_the_reference_fit_and_never_rises(n, d, k, share):
    rows, start = blobs(n, d, k, seed=n)
    rows = np.vstack([rows[:1], with_gaps(rows[1:], share)]) + 100
    for name in "kmeans", "fcm":
        fit, plain = both(name, rows, start + 100)
        assert_allclose(fit.centers, plain.centers, rtol=1e-8)
        assert_allclose(fit.objective_history, plain.objective_history, rtol=1e-7, atol=1e-9)
        assert (np.diff(fit.objective_history) <= 1e-9 * (1 + fit.objective)).all()


def test_bounds_never_change_a_long_run():
    rows, start = blobs(5000, 6, 9, spread=1)
    options = {"init": start, "tol": 0, "sample_weight": some_weights(5000), **OMIT}
    fit, plain = (side.kmeans(with_gaps(rows), 9, **options) for side in (fc, fc.reference))
    assert fit.n_iter == plain.n_iter > 10
    assert_same_fit(fit, plain)


def test_a_column_that_a_cluster_lacks_stays_or_begins_at_the_mean():
    rows = [[0, np.nan], [1, np.nan], [10, 4], [11, 8]]
    assert fc.kmeans(rows, 2, init=[[0, 1], [10, 0]], **OMIT).centers.tolist() == [
        [0.5, 1],
        [10.5, 6],
    ]
    assert fc.update_centers(rows, np.eye(2)[[0, 0, 1, 1]], **OMIT)[0].tolist() == [0.5, 6]


@pytest.mark.parametrize("metric", METRICS[:5], ids=metric_id)
def test_distances(metric):
    gappier = with_gaps(WHOLE, 0.5)
    for pair in (gappier, None), (X, START), (START, X), (WHOLE[:40], gappier):
        found, plain = (side.distances(*pair, **metric, **OMIT) for side in (fc, fc.reference))
        assert_allclose(found, plain, rtol=1e-9, atol=1e-12)


def test_distances_are_scikit_learns():
    assert_allclose(fc.distances(EXAMPLE, **OMIT), nan_euclidean_distances(EXAMPLE), atol=1e-7)


def test_single_steps():
    U, options = fc.update_memberships(X, START, **OMIT), {"sample_weight": some_weights(333)}
    for name, arguments, extra in [
        ("update_memberships", (START,), {}),
        ("update_typicalities", (START, 3.0), {}),
        ("update_centers", (U,), options),
        ("fcm_objective", (START, U), options),
        ("estimate_omega", (START, U), options),
    ]:
        assert_close(
            *(getattr(s, name)(X, *arguments, **extra, **OMIT) for s in (fc, fc.reference))
        )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_medoids_are_those_of_the_distances(metric):
    square = np.nan_to_num(fc.distances(X, metric=metric, **OMIT), nan=1e9)
    fit = fc.kmedoids(X, 3, init=[0, 1, 2], metric=metric, **OMIT)
    assert_array_equal(fit.centers, X[fit.center_indices])
    assert_close(fit.objective, square[:, fit.center_indices].min(axis=1).sum())
    assert_array_equal(fit.predict(X), fit.labels)
    plain = fc.reference.kmedoids(square, 3, init=fit.center_indices, metric="precomputed")
    assert plain.n_iter == 1


def test_medoids_can_have_gaps_and_share_no_column(tmp_path):
    rows = [[0, np.nan], [1, np.nan], [2, np.nan], [np.nan, 7], [np.nan, 8], [np.nan, 9]]
    fc.kmedoids(rows, 2, **OMIT).save(tmp_path / "fit.npz")
    fit = fc.load(tmp_path / "fit.npz")
    assert fit.center_indices.tolist() == [1, 4]
    assert fit.predict([[np.nan, 3], [1, 50]]).tolist() == [1, 0]
    assert fit.fill(rows)[0] == [0, 8]


@pytest.mark.parametrize("name", OMITTING)
def test_bare_calls_find_the_clusters_and_predict(name):
    method = getattr(fc, name)
    fit, whole = method(X, 3, **OMIT), method(WHOLE, 3)
    assert fit.converged and sk.adjusted_rand_score(fit.labels, whole.labels) > 0.9
    assert_array_equal(fit.predict(X), fit.labels)
    assert_array_equal(method(WHOLE, 3, **OMIT).centers, whole.centers)
    with pytest.raises(ValueError, match="nan_policy='omit'"):
        whole.predict(X)


@pytest.mark.parametrize("method", [fc.kmeans, fc.fcm, fc.kmedoids])
def test_omitting_is_closer_to_the_complete_fit_than_column_means_are(method):
    gains = []
    for rows in load_iris().data, wine()[0]:
        complete = method(rows, 3).labels
        for seed in range(5):
            gappy = with_gaps(rows, seed=seed)
            filled = np.where(np.isnan(gappy), np.nanmean(gappy, axis=0), gappy)
            fits = method(gappy, 3, **OMIT), method(filled, 3)
            gains.append(np.subtract(*(sk.adjusted_rand_score(complete, f.labels) for f in fits)))
    assert np.mean(gains) > 0


def test_indices_and_the_number_of_clusters():
    X = np.column_stack([WHOLE[:, 0], with_gaps(WHOLE[:, 1:])])
    chosen = fc.select_n_clusters(X, **OMIT)
    fit, square = chosen.best, fc.distances(X, **OMIT)
    assert chosen.n_clusters == 3 and not np.isnan(square).any()
    scores, whole = fc.metrics.scores(X, fit), fc.metrics.scores(WHOLE, fc.fcm(WHOLE, 3))
    assert_close(
        scores["silhouette"], sk.silhouette_score(square, fit.labels, metric="precomputed")
    )
    assert scores["davies_bouldin"] == fc.metrics.davies_bouldin(X, fit.labels, **OMIT)
    assert_allclose(list(scores.values()), list(whole.values()), rtol=0.2)


MASKED = np.ma.masked_array(np.nan_to_num(EXAMPLE, nan=99), np.isnan(EXAMPLE))
COLUMNS = {"a": [0, 2, 10, None], "b": [0, None, 10, 14]}
FORMS = {
    "array": np.array(EXAMPLE),
    "masked": MASKED,
    "list": [[0, 0], [2, None], [10, 10], [pd.NA, 14]],
    "pandas": pd.DataFrame(COLUMNS, index=list("wxyz"), dtype="Int64"),
    "polars": pl.DataFrame(COLUMNS),
    "arrow": pa.table(COLUMNS),
    "sparse": sparse.csc_array(np.array(EXAMPLE)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_gap_is_omitted_and_filled_in_kind(form):
    fit = fc.kmeans(given := FORMS[form], 2, **OMIT)
    assert fit.objective == 10 and type(filled := fit.fill(given)) is type(given)
    assert fc.distances(filled, [[0, 0], [2, 0], [10, 10], [10, 14]]).diagonal().max() == 0
    with pytest.raises(ValueError, match="missing"):
        fc.kmeans(given, 2)


def test_fill_blends_centres_and_keeps_a_frames_order():
    frame = pd.DataFrame(X, columns=list("abcde"), index=np.arange(333)[::-1])
    fit = fc.fcm(frame, 3, **OMIT)
    pulls = fit.memberships**fit.m
    expected = np.where(np.isnan(X), pulls @ fit.centers / pulls.sum(axis=1, keepdims=True), X)
    filled = fit.fill(frame[list("edcab")])
    assert list(filled) == list("edcab") and filled.index.equals(frame.index)
    assert_close(filled[list("abcde")].to_numpy(), expected)
    assert_close(fit.fill(da.from_array(X, (100, 2))).compute(), expected)


@pytest.mark.parametrize("name", MOVING)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_dask(name, metric):
    rows = np.vstack([WHOLE[:100], X[100:]])  # the first chunk is complete
    rows[100:200, 2] = np.nan
    rows[100:200, 0] = WHOLE[100:200, 0]
    chunks, method = da.from_array(rows, (100, -1)), getattr(fc, name)
    options = {"init": START, "max_iter": 3, "tol": 0, "metric": metric, **OMIT}
    fit, plain = method(chunks, 3, **options), method(rows, 3, **options)
    assert_close(fit.centers, plain.centers)
    assert_array_equal(fit.predict(chunks).compute(), plain.labels)
    if metric == "euclidean":
        assert_allclose(
            method(chunks, 3, **OMIT).centers, method(rows, 3, **OMIT).centers, atol=0.01
        )


@pytest.mark.parametrize("wrap", [np.array, da.from_array])
def test_what_cannot_be_omitted_is_named(wrap):
    for rows, words in [
        ([[1, np.nan], [2, np.nan], [3, np.nan]], "no values in column 1"),
        ([[1, np.nan], [2, np.inf], [3, 4]], "infinity at row 1"),
    ]:
        with pytest.raises(ValueError, match=words):
            fc.fcm(wrap(np.array(rows)), 2, **OMIT)


def test_other_methods_give_the_way_round():
    for method in fc.subtractive, lambda X: fc.gath_geva(X, 3):
        with pytest.raises(ValueError, match=r"fill\(X\).*cannot omit"):
            method(X)
    with pytest.raises(ValueError, match="nan_policy must be"):
        fc.kmeans(X, 3, nan_policy="propagate")


def test_estimators():
    model = fc.estimators.KMeans(2, **OMIT).fit(MASKED)
    assert model.inertia_ == 10 and model.score(EXAMPLE) == pytest.approx(-10)
    assert np.isfinite(model.transform(EXAMPLE)).all()
    with pytest.raises(ValueError, match="nan_policy='omit'"):
        fc.estimators.FuzzyCMeans(2).fit(EXAMPLE)
