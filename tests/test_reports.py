"""Inputs that users have had trouble with, and their right results."""

import importlib.util
import re
import tomllib
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import matplotlib.pyplot as plt
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris, load_wine
from support import around, grid, overlapping_clusters

import fastcluster_id as fc
from fastcluster_id import plot, tables

ROOT = Path(__file__).parents[1]
OMIT = {"nan_policy": "omit"}
IRIS = load_iris(as_frame=True).data


@pytest.fixture(autouse=True)
def figures():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def test_the_version_is_the_changelogs():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    headings = re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"))
    assert declared["version"] == fc.__version__ == headings[0]


def test_companions_of_dask_rows_must_be_in_their_order():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    table = table.assign(id=table.index, y=np.exp(table["a"]))
    left, right = (
        dd.from_pandas(table[["id", "a", "b"]], 4),
        dd.from_pandas(table[["id", "y"]][::-1], 3, sort=False),
    )
    merged, X = left.merge(right, on="id"), left[["a", "b"]]
    shuffled = table["y"].sample(frac=1, random_state=0)
    for rows, y, words in [
        (merged[["a", "b"]].persist(), merged["y"], "Persist the whole frame"),
        (merged[["a", "b"]].persist(), merged["y"].to_dask_array(), "Persist the whole frame"),
        (X, shuffled, "another order"),
        (X, right["y"], "another order"),
    ]:
        with pytest.raises(ValueError, match=words):
            fc.sugeno(rows, y, 1.0)
        with pytest.raises(ValueError, match=words):
            fc.kmeans(rows, 2, sample_weight=y)
    kept, exact = merged.persist(), fc.sugeno(table[["a", "b"]], table["y"], 1.0, ridge=0)
    for rows, y in (kept[["a", "b"]], kept["y"]), (X, table["y"]):
        assert_allclose(fc.sugeno(rows, y, 1.0, ridge=0).consequents, exact.consequents, atol=1e-8)


def test_stability_matches_radii_and_bounds_by_name():
    radii, options = (
        pd.Series([0.5, 2, 0.4, 1], IRIS.columns),
        {"method": fc.subtractive, "n_resamples": 5},
    )
    wanted = fc.stability(IRIS, None, radius=radii, **options)
    bounds = IRIS.min()[::-1], IRIS.max()[::-1]
    assert_array_equal(
        fc.stability(IRIS, None, radius=radii[::-1], **options).matches, wanted.matches
    )
    found = fc.stability(IRIS, None, radius=radii[::-1], bounds=bounds, **options)
    assert_array_equal(found.result.centers, wanted.result.centers)


def test_the_score_of_sparse_rows_with_gaps():
    X = np.array([[0, 0], [2, np.nan], [10, 10], [np.nan, 14], [1, 3], [5, np.nan]])
    model = fc.estimators.KMeans(2, **OMIT).fit(X)
    assert model.score(sparse.csr_array(X)) == pytest.approx(model.score(X)) == pytest.approx(-26.5)


def test_silhouettes_leave_out_pairs_that_share_no_column():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    X = np.where(
        rng.random((300, 3)) < 0.4, np.nan, rng.normal(10.0 * labels[:, None], size=(300, 3))
    )
    X, labels = X[kept := ~np.isnan(X).all(axis=1)], labels[kept]
    D = fc.reference.distances(X, **OMIT) + np.diag(np.full(len(X), np.nan))
    means = np.array([np.nanmean(D[:, labels == j], axis=1) for j in range(3)]).T
    a, b = means[own := np.eye(3, dtype=bool)[labels]], np.where(own, np.inf, means).min(axis=1)
    assert_allclose(fc.metrics.silhouette_samples(X, labels, **OMIT), (b - a) / np.maximum(a, b))
    assert fc.metrics.silhouette(X, labels, **OMIT) > 0.8


def test_samples_keep_a_rare_cluster():
    X = np.random.default_rng(0).normal(size=(120_000, 2))
    X[70_000:70_012] += 1000
    found = fc.select_n_clusters(X, [2, 3], method=fc.kmeans, index="silhouette")
    assert (found.n_clusters, found.has_groups) == (2, True)
    assert len(plot.silhouettes(X, found.best).get_legend().texts) == 2
    lanes = plot.memberships(fc.fcm(X, 2)).collections[1].get_paths()
    assert np.ptp(lanes[1].vertices[:, 1]) > 0.8


def test_a_cluster_for_nearly_every_row_does_not_win():
    X = around(np.array([[0, 0], [9, 0], [0, 9.0]]), [3, 3, 4])[0]
    assert fc.select_n_clusters(X, range(1, 11), method=fc.kmeans).n_clusters == 3


@pytest.mark.parametrize(
    ("counts", "best", "side"), [(range(4, 12), 11, "more"), ([12, 13, 14], 12, "fewer")]
)
def test_a_choice_at_the_edge_draws_a_warning(counts, best, side):
    X = around(grid(4, 12)[:12], 40)[0]
    with pytest.warns(UserWarning, match=f"{best}, lies at the edge.*{side} may"):
        assert fc.select_n_clusters(X, counts, method=fc.kmeans).n_clusters == best


@overlapping_clusters
def test_objectives_at_different_fuzzifiers_are_not_joined():
    found = fc.select_n_clusters(load_wine().data, range(2, 9), scale="standard")
    lines = plot.selection(found, index="objective").lines[:-1]
    assert len(lines) == len(set(found.scores["m"])) > 1
    for line in lines:
        assert line.get_label() == f"m = {found.scores['m'][np.isfinite(line.get_ydata())][0]:g}"


def test_profiles_count_the_values_behind_a_mean():
    table = pd.DataFrame({"a": [0, 1, 2, 9, 10, 11], "b": [1, None, None, 4, 5, 6]})
    profiles = tables.profiles(table, fit := fc.kmeans(table[["a"]], 2))
    assert profiles["b (n)"].tolist() == [1, 3] and "a (n)" not in profiles
    assert tables.profiles(table, fit, "count")["b"].tolist() == [1, 3]


def test_a_repeated_boolean_entry_is_true():
    matrix = sparse.coo_array(([True, True, True], ([0, 0, 1], [0, 0, 1])), shape=(2, 2))
    assert_array_equal(fc.kmeans(matrix, 2).centers, matrix.toarray())


def test_more_unknowns_than_rows_draw_a_warning():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(UserWarning, match="473 unknowns are fitted to 300 rows"):
        fc.sugeno(X[:300], y[:300], 0.5, ridge=0)


def test_rules_that_come_out_alike_draw_a_warning():
    x = np.tile(np.linspace(0, 1, 50), 2)
    with pytest.warns(fc.CoincidentCentersWarning, match="Rules 0 and 1"):
        fc.sugeno(x, np.repeat([0, 5], 50), n_rules=2)


def test_angles_are_taken_over_the_shared_columns():
    X, Y = [[3, 4, np.nan, 1], [1, np.nan, 5, 2]], [[6, 8, 900, 2]]
    assert_allclose(fc.distances(X, Y, metric="cosine", **OMIT)[0], 0, atol=1e-15)
    wanted = 1 - np.corrcoef([1, 5, 2], [6, 900, 2])[0, 1]
    assert fc.distances(X, Y, metric="correlation", **OMIT)[1] == pytest.approx(wanted)


def test_fuzzy_medoids_are_as_low_as_fclusts():
    for seed in range(5):
        assert (
            fc.fuzzy_kmedoids(IRIS, 3, metric="sqeuclidean", random_state=seed).objective < 78.76315
        )


def test_dask_collections_are_filled_with_true_dtypes():
    table = pd.DataFrame(
        {"a": pd.array([0, 1, None, 10, 11, 10], "Int64"), "b": [0, 1, 0.5, 9, 9, 9]}
    )
    fit, chunks = fc.kmeans(table, 2, **OMIT), dd.from_pandas(table, 3)
    filled = fit.fill(chunks[chunks["b"].between(0.4, 0.6) | (chunks["b"] > 5)])
    assert filled.compute()["a"].tolist() == [0.5, 10, 11, 10]
    assert filled.dtypes.equals(filled.partitions[2].compute().dtypes)
    flat = np.array([0, 1, np.nan, 10])
    assert_array_equal(fc.kmeans(flat, 2, **OMIT).fill(da.from_array(flat, 2)).compute(), flat)


@pytest.mark.parametrize("wrap", [pl.Series, pa.array, lambda values: pa.chunked_array([values])])
def test_a_series_comes_back_as_its_kind(wrap):
    series = wrap([0.0, 1, 9, 10])
    assert type(fc.kmeans(series, 2).fill(series)) is type(series)


def test_a_wrapped_frame_comes_back_wrapped():
    frame = nw.from_native(pl.DataFrame({"a": [0, 2, 10, None], "b": [0, None, 10, 14]}))
    filled = fc.kmeans(frame, 2, **OMIT).fill(frame)
    assert type(filled) is type(frame) and filled["a"].to_list() == [0, 2, 10, 10]


def test_rare_dtypes_and_names_are_read():
    numbers = {"a": [0, 2, 10, 12], "b": [1, 1, 5, 5]}
    frames = [pd.DataFrame(numbers).set_axis(pd.Index([pd.NA, "b"], object), axis=1)]
    if hasattr(pl, "Int128"):
        frames += [pl.DataFrame(numbers).cast(to) for to in ({"a": pl.Int128}, pl.Int128)]
    for frame in frames:
        for options in {}, {"categorical": "auto"}:
            assert fc.kmeans(frame, 2, **options).centers.tolist() == [[1, 1], [11, 5]]


@overlapping_clusters
def test_refits_of_fewer_clusters_have_fewer_volumes():
    found = fc.stability(IRIS[:5], 3, method=fc.gustafson_kessel, volumes=[1, 1, 1], n_resamples=30)
    assert found.matches.shape == (30, 3)


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        (fc.gath_geva, OMIT, r"cannot omit.*fill\(X\)"),
        (fc.gustafson_kessel, {"metric": "cosine"}, "distance of its own"),
        (fc.subtractive, {"scale": "range"}, "by its range itself"),
    ],
)
def test_an_absent_argument_is_explained(method, options, words):
    with pytest.raises(TypeError, match=words):
        method(IRIS, 3, **options)


def test_the_figure_grows_for_long_names():
    X, names = IRIS[::9], [f"{i:02} " + "Kabupaten Name " * 4 for i in range(17)]
    fit = fc.hierarchical(X, 3)
    for ax in (
        plot.dendrogram(fit, names=names),
        plot.silhouettes(X, fit, names=names),
        plot.clusters(X, fit, names=names),
    ):
        ax.figure.canvas.draw()
        assert min(ax.bbox.size / ax.figure.dpi) > 2.5
        shown = [
            t for t in ax.figure.findobj(plt.Text) if t.get_text() in names and t.get_visible()
        ]
        corners = np.vstack([text.get_window_extent().get_points() for text in shown])
        assert len({t.get_text() for t in shown}) == 17
        assert (corners >= 0).all() and (corners <= ax.figure.bbox.size).all()


def test_a_newline_in_the_outputs_name_does_not_split_a_rule():
    assert (
        "then price (Rp) ="
        in fc.sugeno([0, 1, 2], pd.Series([1, 3, 5], name="price\n(Rp)")).describe()
    )


@pytest.mark.parametrize("method", [fc.kmeans, fc.kmedoids])
def test_rows_that_differ_only_in_their_gaps_draw_the_usual_warning(method):
    X = [[0, 0], [0, np.nan], [0, 9], [0, 9]]
    with pytest.warns(fc.CoincidentCentersWarning, match="2 distinct clusters where 3"):
        method(X, 3, **OMIT)


def test_the_demo_writes_durations_plainly():
    spec = importlib.util.spec_from_file_location("demo", ROOT / "scripts" / "demo.py")
    spec.loader.exec_module(demo := importlib.util.module_from_spec(spec))
    assert [*map(demo.duration, (0.0042, 0.9996, 1.04))] == ["4.2 ms", "1 s", "1.04 s"]


def test_bare_pcm_says_what_the_textbooks_m_switches_off():
    with pytest.warns(fc.AdaptedDefaultWarning, match="m=2 for the textbook's, which switches off"):
        assert fc.pcm(np.vstack([around(9.0 * np.eye(3), 100)[0], [[900, 0, 0]]]), 3).m == 2
