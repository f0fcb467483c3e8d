"""Bare calls on tables that have one awkward trait."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

import fastcluster_id as fc

pytestmark = pytest.mark.filterwarnings("ignore::fastcluster_id.AdaptedDefaultWarning")

IRIS, WINE = load_iris().data, load_wine().data
DIGITS, NUMERALS = load_digits(return_X_y=True)


def with_gaps(X, share=0.1):
    X = np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)
    return X[~np.isnan(X).all(axis=1)]


def test_a_fill_value_does_not_hide_a_collapse():
    X = DIGITS.copy()
    X[3, 20] = 1e20
    assert adjusted_rand_score(NUMERALS, fc.fcm(X, 11).labels) > 0.6


def test_a_nearly_empty_column_leaves_m_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 4)) + 8 * rng.integers(2, size=(100_000, 1))
    X[3:, 2] = np.nan
    assert fc.fcm(X, 2, nan_policy="omit").m == 2


@pytest.mark.parametrize(
    "X", [WINE, np.random.default_rng(1).integers(2, size=(3000, 3))], ids=["wine", "answers"]
)
def test_medoids_are_complete_rows_where_there_are_enough(X):
    assert np.isfinite(fc.kmedoids(with_gaps(X), 3, nan_policy="omit").centers).all()


def test_cosine_does_not_cluster_by_the_gaps_in_a_dominant_column():
    for method in fc.kmeans, fc.fcm, fc.kmedoids:
        whole = method(WINE, 3, metric="cosine")
        fit = method(X := with_gaps(WINE), 3, metric="cosine", nan_policy="omit")
        has_proline = ~np.isnan(X[:, -1])
        assert adjusted_rand_score(has_proline, fit.labels) < 0.05
        assert adjusted_rand_score(whole.labels[has_proline], fit.labels[has_proline]) > 0.6
    fit = fc.kmeans(with_gaps(scale(WINE)), 3, metric="cosine", nan_policy="omit")
    assert adjusted_rand_score(load_wine().target, fit.labels) > 0.7


def test_rows_that_share_no_column_have_a_cure():
    X = IRIS.copy()
    X[1, :2] = X[48, 2:] = np.nan
    D = fc.distances(X, nan_policy="omit")
    with pytest.raises(ValueError, match="nan_to_num"):
        fc.hierarchical(D, 3, metric="precomputed")
    fit = fc.hierarchical(np.nan_to_num(D, nan=np.nanmax(D)), 2, metric="precomputed")
    assert adjusted_rand_score(np.arange(150) < 50, fit.labels) > 0.9


def test_the_unit_of_weights_does_not_choose_the_radius():
    sizes = np.random.default_rng(0).lognormal(10, 1, len(WINE))
    counts = [fc.subtractive(WINE, sample_weight=w).n_clusters for w in (sizes, sizes / 1e5)]
    assert counts[0] == counts[1] < 6


def test_sparse_float32_rows_with_a_column_far_from_zero():
    X = np.float32(np.column_stack([IRIS, np.full(150, 1e6)]))
    assert_allclose(fc.fcm(sparse.csr_array(X), 3).centers, fc.fcm(X, 3).centers, rtol=1e-3)


def test_a_wide_cluster_is_not_noise():
    X = np.random.default_rng(0).normal(size=(900, 2))
    X[400:800, 0] += 10
    X[800:] = 4 * X[800:] + [5, 30]
    assert (fc.noise_fcm(X, 3).labels >= 0).all()


def test_fuzzy_medoids_stay_apart_in_many_columns():
    with pytest.warns(fc.LoweredFuzzifierWarning):
        fit = fc.fuzzy_kmedoids(DIGITS[:700], 10)
    assert fit.adapted == ("m",) and len(set(NUMERALS[fit.center_indices])) >= 8
    assert fc.fuzzy_kmedoids(IRIS, 3).m == 1.5


def test_fpcm_warns_of_weights_that_sum_to_one():
    with pytest.warns(UserWarning, match="repeated rows"):
        fc.fpcm(IRIS, 3, sample_weight=np.full(150, 1 / 150))


@pytest.mark.parametrize("method", [fc.gustafson_kessel, fc.gath_geva])
def test_stripes_are_counted_by_their_shapes(method):
    noise = np.random.default_rng(0).normal(size=(400, 2))
    X = noise * [4, 0.2] + np.outer(np.repeat([0, 1], 200), [2, 2])
    selection = fc.select_n_clusters(X, range(2, 7), method=method)
    assert (selection.n_clusters, selection.index) == (2, "shape_bic")
