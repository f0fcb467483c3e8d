"""Dask input against the in-memory fits, on the threaded scheduler and on worker processes."""

import os
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    MEANS,
    METRICS,
    assert_close,
    blobs,
    functions,
    metric_id,
    overlapping_clusters,
    same_partition,
    some_weights,
)

import fastcluster_id as fc
from fastcluster_id.algorithms.cmeans import loop as cmeans_loop
from fastcluster_id.algorithms.subtractive import on_dask as subtractive

pytestmark = overlapping_clusters

PLAIN_FITS = [fc.kmeans, fc.fcm]
X, START = blobs(1000, 4, 3)
CHUNKINGS = {"uneven": ((1, 700, 299), 4), "empty": ((0, 400, 0, 600), 4), "columns": (500, (1, 3))}


def assert_same_fit(lazy, eager):
    assert_close(lazy.centers, eager.centers)
    assert_close(lazy.objective_history, eager.objective_history)
    assert isinstance(lazy.labels, da.Array)
    assert_array_equal(lazy.labels.compute(), eager.labels)
    for field in "memberships", "typicalities":
        if hasattr(eager, field):
            assert_close(getattr(lazy, field).compute(), getattr(eager, field))


@pytest.mark.parametrize("fit", functions(MEANS))
@pytest.mark.parametrize("chunks", CHUNKINGS)
def test_any_chunking_gives_the_in_memory_fit(fit, chunks):
    weights = some_weights(1000) * (np.arange(1000) > 0)
    lazy_weights = da.from_array(weights, 333)
    lazy = fit(da.from_array(X, CHUNKINGS[chunks]), 3, init=START, sample_weight=lazy_weights)
    assert_same_fit(lazy, fit(X, 3, init=START, sample_weight=weights))


@pytest.mark.parametrize("fit", PLAIN_FITS)
@pytest.mark.parametrize("metric", METRICS[:4], ids=metric_id)
def test_many_columns_under_each_metric(fit, metric):
    wide, start = blobs(6100, 64, 8)
    options = {"init": start + 50, "tol": 0, "max_iter": 4, **metric}
    lazy = fit(da.from_array(wide + 50, (6000, -1)), 8, **options)
    assert_same_fit(lazy, fit(wide + 50, 8, **options))


def test_empty_clusters_are_refilled_across_chunks():
    start = np.vstack([START, np.full((2, 4), 99)])
    lazy, eager = (fc.kmeans(data, 5, init=start, tol=0) for data in (da.from_array(X, 300), X))
    assert_same_fit(lazy, eager)


def test_a_refill_keeps_a_large_constant_column_exact():
    start = np.vstack([START, np.full(4, 99)])
    data, init = (np.insert(rows, 0, 1.7e18 + 12345, axis=1) for rows in (X, start))
    fit = fc.kmeans(da.from_array(data, (300, -1)), 4, init=init)
    assert_array_equal(fit.centers[:, 0], data[0, 0])
    assert_close(fit.centers[:, 1:], fc.kmeans(X, 4, init=start).centers)


def test_frames_unknown_lengths_and_float32():
    frame = pd.DataFrame(X, columns=list("abcd"))
    lazy_frame, kept = dd.from_pandas(frame, 3), X[:, 0] > -1
    fit = fc.fcm(lazy_frame[lazy_frame.a > -1], 3, init=START)
    assert fit.feature_names == tuple("abcd")
    assert_same_fit(fit, fc.fcm(X[kept], 3, init=START))
    assert_array_equal(fit.predict(lazy_frame[list("dcba")]).compute(), fit.predict(X))

    array = da.from_array(X.astype(np.float32), (300, -1))
    single = fc.fcm(array[array[:, 0] > -1], 3, init=START)
    assert_close(single.centers, fit.centers, np.float32)
    lazy = single.predict_memberships(array)
    assert lazy.dtype == lazy.compute().dtype == single.centers.dtype == np.float32


@pytest.mark.parametrize("fit", PLAIN_FITS)
def test_the_default_start_finds_sorted_and_small_clusters(fit):
    means = np.vstack([8.0 * np.indices((3, 3)).reshape(2, -1).T, [[700, 0]]])
    truth = np.repeat([0, 1, 2, 3, 9, 4, 5, 6, 7, 8], [9000] * 4 + [3] + [9000] * 5)
    data = means[truth] + 0.5 * np.random.default_rng(0).normal(size=(len(truth), 2))
    for seed in range(3):
        labels = fit(da.from_array(data, (10_000, -1)), 10, random_state=seed).labels.compute()
        assert same_partition(labels, truth)
        assert (np.diff(np.unique(labels, return_index=True)[1]) > 0).all()


@pytest.mark.parametrize("init", ["auto", "k-means++", "random", "random-memberships"])
def test_a_rare_distinct_row_can_be_a_start(init):
    data = da.from_array(np.repeat([0.0, 1, 0], [20_001, 1, 9000]), 7000)
    assert_allclose(fc.fcm(data, 2, init=init, tol=1e-9).centers, [[0], [1]], atol=1e-6)
    with pytest.raises(ValueError, match="2 distinct"):
        fc.fcm(data, 3, init=init)


SUBTRACTIVE = {
    "grid": (blobs(6000, 2, 5)[0], {"radius": 0.15, "sample_weight": some_weights(6000)}),
    "pairs": (blobs(900, 9, 5)[0], {"radius": 0.4, "reduction": "first"}),
    "lattice": (np.indices((30, 30)).reshape(2, -1).T, {"radius": 0.2}),
    "tiny": (blobs(500, 3, 5)[0], {"radius": 1e-4}),
    "repeats": (np.random.default_rng(0).integers(5, size=(3000, 2)), {"radius": [0.3, 0.6]}),
}


@pytest.mark.parametrize("case", SUBTRACTIVE)
def test_subtractive_finds_the_same_centres(case):
    data, options = SUBTRACTIVE[case]
    lazy = fc.subtractive(da.from_array(data, (len(data) // 3 + 1, -1)), **options)
    eager = fc.subtractive(data, **options)
    assert_array_equal(lazy.center_indices, eager.center_indices)
    peaks = eager.center_potentials
    assert_allclose(lazy.center_potentials, peaks, rtol=0, atol=1e-11 * peaks[0])
    assert_array_equal(lazy.labels.compute(), eager.labels)
    assert_close(lazy.memberships.compute(), eager.memberships)


def test_a_missing_value_is_named_by_its_row_in_the_whole_array():
    holed = X.copy()
    holed[[612, 950], 2] = np.nan
    lazy = da.from_array(holed, (300, -1))
    with pytest.raises(ValueError, match="row 612, column 2"):
        fc.kmeans(lazy, 3)
    with pytest.raises(ValueError, match="row 612, column 2"):
        fc.kmeans(X, 3).predict(lazy[:900]).compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda lazy: fc.kmedoids(lazy, 3),
        lambda lazy: fc.linkage(lazy),
        lambda lazy: fc.reference.distances(lazy),
        lambda lazy: fc.estimators.KMeans(3).fit(lazy),
        lambda lazy: fc.kmeans(dask.delayed(lazy), 3),
        lambda lazy: fc.distances(lazy),
        lambda lazy: fc.potentials(lazy),
        lambda lazy: fc.select_n_clusters(lazy),
        lambda lazy: fc.metrics.silhouette(lazy, np.arange(1000) % 2),
        lambda lazy: fc.metrics.silhouette(X, (lazy[:, 0] > 0)),
        lambda lazy: fc.kmeans(X, 3, sample_weight=lazy[:, 0]),
    ],
)
def test_other_functions_refuse_without_loading(call):
    def never(*arguments, **options):
        raise AssertionError("the array was computed")

    with dask.config.set(scheduler=never), pytest.raises(TypeError, match="Dask"):
        call(da.from_array(X, 300))


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": ":0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_worker_processes_give_the_same_fits_and_start_no_threads(cluster):
    data, start = blobs(60_000, 4, 3)
    with Client(cluster) as client:
        lazy = da.from_array(data, (15_000, -1)).persist()
        for fit in PLAIN_FITS:
            assert_same_fit(fit(lazy, 3, init=start), fit(data, 3, init=start))
        assert_array_equal(fc.subtractive(lazy).center_indices, fc.subtractive(data).center_indices)

        def has_threading_layer():
            from numba.np.ufunc import parallel

            return parallel._is_initialized

        assert not any(client.run(has_threading_layer).values())


def test_losing_a_worker_does_not_change_the_fit(cluster, monkeypatch):
    options = {"init": START, "tol": 0, "max_iter": 8}
    expected, killed = fc.fcm(X, 3, **options), threading.Event()
    with Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))

        def kill_once(*arguments):
            if not killed.is_set():
                killed.set()
                psutil.Process(victim).kill()

        monkeypatch.setattr(cmeans_loop, "advance", kill_once)
        assert_same_fit(fc.fcm(da.from_array(X, (100, -1)).persist(), 3, **options), expected)
    assert killed.is_set()


def test_clusters_of_equal_rows_have_no_spread():
    fit = fc.pcm(da.from_array(np.repeat([0.1, 10.3], [6, 3]), 4), 2)
    assert_array_equal(fit.omega, [0, 0])
    assert_array_equal(fit.memberships.sum(axis=0).compute(), [6, 3])


def test_a_row_of_zeros_that_changes_cluster_is_noticed():
    fit = fc.kmeans(da.from_array(np.array([0, 0, 0, 8, 7, 6, 7.0]), 4), 2, init=[-8, 6])
    assert_array_equal(fit.centers, [[0], [7]])


def test_rows_that_change_between_passes_are_refused():
    rng = np.random.default_rng(0)
    shuffling = da.from_array(X, (500, -1)).map_blocks(lambda block: rng.permutation(block))
    with pytest.raises(ValueError, match="Persist"):
        fc.kmeans(shuffling, 3)


def test_outputs_line_up_with_empty_partitions():
    frame = dd.from_pandas(pd.DataFrame({"a": np.arange(60.0)}), 6)
    some = frame[frame.a.between(15, 34)]
    fit = fc.kmeans(some.a, 2, init=[0, 49])
    labelled = some.assign(label=fit.labels, again=fit.predict(some.a)).compute()
    assert labelled.label.tolist() == labelled.again.tolist() == [0] * 10 + [1] * 10


def test_rules_about_the_whole_data_do_not_bind_one_chunk():
    scales = np.where(np.arange(1000) < 100, 1e-200, 1)
    data, options = X * scales[:, None], {"init": START, "sample_weight": scales}
    assert_same_fit(
        fc.kmeans(da.from_array(data, (100, -1)), 3, **options), fc.kmeans(data, 3, **options)
    )


@pytest.mark.parametrize("case", ["outlier", "far outlier", "binary", "constant"])
def test_tied_rows_are_not_gathered(case, monkeypatch):
    rng = np.random.default_rng(0)
    data = rng.integers(2, size=(9000, 2)) * float(case == "binary")
    if "outlier" in case:
        data = np.vstack([rng.normal(size=(9000, 2)), [[1e20 if "far" in case else 1e6] * 2]])
    sent, choose = [], subtractive._choose

    def counting(contenders, *arguments):
        sent.append(len(contenders.numbers))
        return choose(contenders, *arguments)

    monkeypatch.setattr(subtractive, "_choose", counting)
    lazy = fc.subtractive(da.from_array(data, (4000, -1)))
    assert_array_equal(lazy.center_indices, fc.subtractive(data).center_indices)
    assert max(sent) <= 256
