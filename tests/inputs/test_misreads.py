"""Input that is not what it seems: distances given as rows, totals, and misread files."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import cosine_similarity
from support import WITH_K, blobs, functions

import fastcluster_id as fc
from fastcluster_id import inputs

X = np.random.default_rng(0).uniform(1, 9, (30, 3))


@pytest.mark.parametrize("function", [fc.linkage, lambda X: fc.hierarchical(X, 2)])
def test_condensed_distances_are_not_taken_for_rows(function):
    with pytest.raises(ValueError, match=r'30 rows.*metric="precomputed".*reshape\(-1, 1\)'):
        function(pdist(X))


def test_both_cures_for_a_flat_array_work():
    flat = pdist(X)
    assert_allclose(
        fc.linkage(flat, "average", metric="precomputed"), hierarchy.linkage(flat, "average")
    )
    for column in (flat.reshape(-1, 1), flat.tolist(), pd.Series(flat), flat - 3, flat[1:]):
        assert len(fc.linkage(column)) == len(column) - 1


def test_negative_rounding_in_distances_is_forgiven():
    D = 1 - cosine_similarity(np.vstack([X, 3 * X]))
    D[0, 0] = D[1, 31] = D[31, 1] = -2e-16
    before, clipped = D.copy(), D.clip(min=0)
    for given in (D, squareform(D, checks=False)):
        tree = fc.linkage(given, "average", metric="precomputed")
        assert hierarchy.is_valid_linkage(tree)
        assert_array_equal(tree, fc.linkage(clipped, "average", metric="precomputed"))
    fit = fc.kmedoids(D, 3, metric="precomputed")
    assert_array_equal(fit.predict(D), fc.kmedoids(clipped, 3, metric="precomputed").labels)
    assert_array_equal(D, before)
    with pytest.raises(ValueError, match="metric='precomputed'"):
        fc.linkage(D, "average")
    D[4, 5] = D[5, 4] = -1e-4
    with pytest.raises(ValueError, match=r"negative; got -0\.0001 at row 4, column 5"):
        fc.linkage(D, "average", metric="precomputed")


@pytest.mark.parametrize("fit", [fc.kmeans, fc.fcm, fc.kmedoids, fc.hierarchical, fc.subtractive])
def test_a_row_of_totals_draws_a_warning(fit):
    with pytest.warns(UserWarning, match="Row 30 of X looks like the total"):
        fit(pd.DataFrame(np.vstack([X, X.sum(axis=0)])), 2)


def test_totals_may_be_first_rounded_or_beside_rates():
    total = [*X.sum(axis=0)[:2], X[:, 2].mean()]
    with pytest.warns(UserWarning, match="Row 0 of X"):
        fc.kmeans(np.vstack([total, X]).round(2), 2)
    fc.kmeans(np.vstack([total, X]), 2, sample_weight=np.arange(31))  # it does not count


def test_ordinary_rows_are_not_taken_for_totals():
    rng = np.random.default_rng(0)
    tables = [[1, 2, 3, 4, 10], np.zeros((9, 2)), np.eye(9), np.vstack([np.eye(9), np.ones(9)])]
    for n in (5, 10, 30, 200):
        for d in (1, 2, 5):
            for _ in range(40):
                normal = rng.normal(size=(n, d))
                tables += [normal, normal - normal.mean(axis=0), np.exp(normal)]
                tables += [rng.poisson(1, (n, d)), rng.integers(-3, 4, (n, d))]
    for table in tables:
        inputs.check_totals(inputs.read_rows(inputs.read_table(table)))


def test_a_grey_volume_is_told_how_to_reshape():
    with pytest.raises(ValueError, match=r"reshape\(-1, 189\).*reshape\(-1, 1\)"):
        fc.kmeans(np.broadcast_to(0.0, (197, 233, 189)), 3)


@pytest.mark.parametrize(
    "text",
    [
        "id;a;b\np;1.5;2\nq;3;4\n",
        ";a;b\n0;1;2\n1;3;4\n",
        "id;a\np;1,5\nq;3,5\n",
        "id\ta\np\t1\nq\t3\n",
    ],
)
def test_lines_that_went_into_the_index_name_the_separator(text):
    with pytest.raises(TypeError, match="sep=';'" if ";" in text else r"sep='\\t'"):
        fc.kmeans(pd.read_csv(io.StringIO(text), index_col=0), 2)


def test_categories_are_told_how_to_be_encoded():
    columns = {"x": [0.0, 0, 1, 1], "soil": ["clay", "clay", "sand", "sand"]}
    table = pd.DataFrame(columns)
    for frame in (
        table,
        table.astype({"soil": "category"}),
        pl.DataFrame(columns),
        pa.table(columns),
    ):
        with pytest.raises(TypeError, match=r"'soil'.*categorical="):
            fc.kmeans(frame, 2)
    for encoded in (pd.get_dummies(table), pl.DataFrame(columns).to_dummies("soil")):
        assert_array_equal(fc.kmeans(encoded, 2).centers, [[0, 1, 0], [1, 0, 1]])


def test_an_index_saved_by_arrow_draws_a_warning():
    table = pa.table(pd.DataFrame(X, columns=list("abc")).sort_values("a"))
    with pytest.warns(UserWarning, match="Column 3 .* saved index"):
        fc.kmeans(table, 2)


@pytest.mark.parametrize("fit", functions(WITH_K))
def test_transposed_data_is_recognised(fit):
    with pytest.raises(ValueError, match=r"14 clusters for 4 rows.*transposed"):
        fit(blobs(150, 4, 3)[0].T, 14)


def test_medoids_point_out_what_could_be_condensed_distances():
    flat = pdist(np.random.default_rng(0).normal(size=(30, 2)))
    with pytest.warns(UserWarning, match="between 30 rows"):
        fc.kmedoids(flat, 3)
    assert len(fc.kmedoids(squareform(flat), 3, metric="precomputed").labels) == 30
    assert len(fc.kmedoids(flat.reshape(-1, 1), 3).labels) == 435
