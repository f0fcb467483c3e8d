"""The automatic start, and FCM's automatic m."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from support import (
    CMEANS,
    EIGHT_ROWS,
    METRICS,
    WITH_K_CENTERS,
    around,
    functions,
    grid,
    metric_id,
    same_partition,
    unshaped,
    wine,
    with_far_rows,
)

import fastcluster_id as fc

SETS = {
    "grid": around(grid(7, 4.5), 120),
    "chain": around(np.column_stack([np.arange(40) * 6.0, np.zeros(40)]), 150),
    "unbalanced": around(grid(3, 25), [2000] * 3 + [100] * 6, [1] * 3 + [2] * 6),
    "sampled": around(np.vstack([grid(3, 8), [[900, 0], [0, -900]]]), [12_000] * 9 + [4, 2]),
}


def finds_all(centers, means):
    gaps = fc.distances(centers, means)
    return len(set(gaps.argmin(axis=0))) == len(set(gaps.argmin(axis=1))) == len(means)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("fit", [fc.kmeans, fc.fcm])
def test_every_cluster_is_found(name, fit):
    X, means = SETS[name]
    for seed in range(10):
        assert finds_all(fit(X, len(means), random_state=seed).centers, means)


@pytest.mark.parametrize("metric", METRICS, ids=metric_id)
def test_the_search_follows_the_metric(metric):
    X, truth = make_blobs(1500, 6, centers=25, cluster_std=0.3, random_state=0)
    assert same_partition(fc.kmeans(X, 25, **metric).labels, truth)


@pytest.mark.parametrize("size", [50, 20_000])
def test_the_search_follows_the_weights(size):
    X, means = around(grid(2, 20), size)
    weights = np.repeat([1, 1, 1e-9, 0], size)
    assert finds_all(fc.kmeans(X, 2, sample_weight=weights).centers, means[:2])


def test_an_outlier_does_not_hide_a_small_cluster_from_the_sample():
    X, means = SETS["sampled"]
    X, means = (np.vstack([values, [[1e20, 1e20]]]) for values in (X, means))
    for seed in range(5):
        assert finds_all(fc.kmeans(X, len(means), random_state=seed).centers, means)


def test_the_eight_rows_reach_their_best_minimum():
    for seed in range(30):
        assert fc.fcm(EIGHT_ROWS, 3, random_state=seed).objective == pytest.approx(3.058188)


def test_m_stays_2_where_that_works_even_with_an_outlier():
    X = load_iris().data
    assert fc.fcm(X, 3).m == fc.fcm(np.vstack([X, np.full(4, 1e20)]), 4).m == 2


def test_m_is_lowered_on_digits():
    X, truth = load_digits(return_X_y=True)
    with pytest.warns(fc.LoweredFuzzifierWarning, match=r"1\.25"):
        fit = fc.fcm(X, 10)
    assert fit.m == 1.25
    assert adjusted_rand_score(truth, fit.labels) > 0.6
    with pytest.warns(UserWarning, match="lowered|PCM"):
        assert fc.pcm(X, 10).m == 1.25
    for options in {"m": 2}, {"init": "k-means++"}:
        with pytest.warns(fc.CoincidentCentersWarning, match="'auto'"):
            assert fc.fcm(X, 10, **options).m == 2


@pytest.mark.filterwarnings("ignore::fastcluster_id.LoweredFuzzifierWarning")
@pytest.mark.parametrize("spread", [1, 3, 6])
def test_twenty_blobs_in_a_hundred_columns(spread):
    X, truth = make_blobs(2000, 100, centers=20, cluster_std=spread, random_state=0)
    assert same_partition(fc.fcm(X, 20).labels, truth)


def test_fcm_finds_the_wines_and_not_the_outliers():
    X, truth = wine()
    for seed in range(5):
        fit = fc.fcm(with_far_rows(X, seed), 3)
        assert fit.m == 2
        assert adjusted_rand_score(truth, fit.labels[: len(X)]) > 0.8


@pytest.mark.filterwarnings("ignore::fastcluster_id.CoincidentCentersWarning")
@pytest.mark.parametrize("k", range(2, 8))
def test_fcm_is_as_low_as_ten_textbook_starts(k):
    for X in load_iris().data, with_far_rows(wine()[0], k):
        textbook = fc.fcm(X, k, m=2, init="random-memberships", n_init=10, max_iter=9999)
        assert fc.fcm(X, k, m=2).objective <= 1.005 * textbook.objective


def test_kmeans_finds_the_optimum_of_small_tables():
    assert fc.kmeans([1, 6, 9, 14, 20, 24], 3).objective == pytest.approx(33)
    rng = np.random.default_rng(0)
    for k in range(2, 8):
        X = rng.permutation(wine()[0])[:35]
        best = KMeans(k, n_init=50, random_state=0).fit(X).inertia_
        assert fc.kmeans(X, k).objective <= 1.0001 * best


def test_m_stays_2_on_wine_and_cancer():
    cancer = load_breast_cancer().data
    assert fc.fcm(wine()[0], 3).m == fc.fcm(cancer / cancer.std(axis=0), 2).m == 2


def test_a_half_collapsed_fit_is_not_accepted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 17)) * np.linspace(1.6, 0.7, 17)
    with pytest.warns(fc.LoweredFuzzifierWarning):
        fit = fc.fcm(X, 4)
    total, left = X.var(axis=0).sum() * len(X), fc.distances(X, fit.centers).min(axis=1) ** 2
    assert total - left.sum() >= 0.85 * (total - fc.kmeans(X, 4).objective)


@pytest.mark.parametrize("method", functions(unshaped(CMEANS)))
@pytest.mark.parametrize("n", [3000, 40_000])
def test_too_many_clusters_end_promptly_with_true_advice(method, n):
    X, truth = make_blobs(n, 16, centers=16, random_state=0)
    with pytest.warns(fc.CoincidentCentersWarning, match="16 distinct.*ask for 16") as caught:
        fit = method(X, 20)
    assert (len(caught), fit.m, fit.converged) == (1, 2, True)
    assert fit.n_iter < 50
    assert same_partition(method(X, 16).labels, truth)


def test_textbook_calls_warn_of_an_empty_cluster_and_of_close_centres():
    X = load_iris().data
    with pytest.warns(fc.CoincidentCentersWarning, match="2 distinct clusters where 3"):
        fc.fcm(X, 3, init=[X[0], X[100], np.full(4, 1e100)], m=1.01, max_iter=1, tol=0)
    with pytest.warns(fc.CoincidentCentersWarning, match="Leave init, a and fixed_centers"):
        fc.pfcm(wine()[0], 3, a=1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fit", [fc.fcm, fc.kmeans])
def test_each_of_many_blobs_gets_one_centre(fit, seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(-100, 100, (25, 8))
    X = means[rng.integers(25, size=5000)] + rng.normal(0, 2, (5000, 8))
    gaps = np.linalg.norm(fit(X, 25).centers[:, None] - means, axis=2)
    assert sorted(gaps.argmin(axis=1)) == list(range(25))
    assert gaps.min(axis=1).max() < 1


@pytest.mark.parametrize("fit", functions(WITH_K_CENTERS))
def test_a_rare_value_gets_its_own_cluster(fit):
    for seed in range(5):
        found = fit([0] * 9 + [1], 2, random_state=seed)
        assert found.labels.tolist() == [0] * 9 + [1]
        if fit is not fc.gath_geva:  # whose clusters are as wide as the column's step, and overlap
            assert abs(found.centers - [[0], [1]]).max() < 1e-200
