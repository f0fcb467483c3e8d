"""Names, profiles and silhouettes, and the rarer kinds of results and rows."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from odd_results import extended, with_noise
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from support import blobs

import fastcluster_id as fc
from fastcluster_id import plot
from fastcluster_id.plot.style import colors

X = blobs(40, 4, 3, spread=4)[0]
NAMES = [f"$\\province_{i}$" for i in range(40)]


@pytest.fixture
def ax():
    return Figure(figsize=(7, 5.5), dpi=50).subplots()


def written(ax):
    ax.figure.draw_without_rendering()
    return [text for text in ax.texts if text.get_visible() and not text.get_text().isdigit()]


def assert_legible(ax, texts):
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.get_points())


def test_forty_names_are_all_legible_and_follow_the_figures_size(ax):
    result = fc.kmedoids(X, 3)
    plot.clusters(X, result, names=pd.Index(NAMES), ax=ax)
    texts = written(ax)
    assert [text.get_text() for text in texts] == NAMES
    assert_allclose([text.xy for text in texts], PCA(2).fit_transform(X), atol=1e-9)
    bold = [i for i, text in enumerate(texts) if text.get_fontweight() == "bold"]
    assert bold == sorted(result.center_indices)
    assert_legible(ax, texts)
    ax.figure.set_size_inches(2.5, 2)
    texts = written(ax)
    assert 0 < len(texts) < 40
    assert_legible(ax, texts)
    ax.figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert pdf.getvalue().startswith(b"%PDF")


def test_many_names_are_thinned_but_keep_the_outlier(ax):
    rows = blobs(30_000, 2, 3)[0]
    rows[777] = 15
    plot.clusters(rows, fc.kmeans(rows[:50], 3), names=[f"r{i}" for i in range(30_000)], ax=ax)
    texts = written(ax)
    assert 20 <= len(texts) <= 30 and "r777" in [text.get_text() for text in texts]
    assert_legible(ax, texts)


def test_only_rows_with_a_name_get_one(ax):
    names = [None, "", np.nan, pd.NA, ("Java", "Bogor"), *[None] * 35]
    plot.clusters(X[:, 0], fc.kmeans(X[:, 0], 2), names=names, ax=ax)
    assert [text.get_text() for text in written(ax)] == ["Java, Bogor"]
    with pytest.raises(ValueError, match="one for each of 40 rows"):
        plot.clusters(X, fc.kmeans(X, 2), names=NAMES[1:], ax=ax)
    with pytest.raises(TypeError, match=r"pass table\['place'\]"):
        plot.clusters(X, fc.kmeans(X, 2), names="place", ax=ax)


def test_noise_is_grey_and_named_in_the_key(ax):
    result = with_noise(fc.hierarchical(X, 3), [4, 9])
    plot.clusters(X, result, ax=ax)
    assert (np.ptp(ax.collections[0].get_facecolors()[:, :3], axis=1) == 0).sum() == 2
    key = [text.get_text() for text in ax.get_legend().texts]
    assert key == ["cluster 0", "cluster 1", "cluster 2", "noise"]
    ax.clear()
    assert len(plot.profiles(X, result, ax=ax).lines) == 3
    assert ax.get_legend().texts[-1].get_text() == "noise (2 rows)"
    ax.clear()
    assert len(plot.silhouettes(X, result, names=NAMES, ax=ax).get_yticks()) == 38
    lanes = plot.memberships(with_noise(fc.fcm(X, 3), [4]), ax=ax).collections[-1]
    assert_allclose(lanes.get_facecolors()[:, :3], colors([-1, 0, 1, 2]))


def test_an_ellipse_is_the_covariance_of_the_projected_rows(ax):
    result, points = fc.kmeans(X, 3), PCA(2).fit_transform(X)
    covariances = np.array([np.cov(X[result.labels == j].T) for j in range(3)])
    plot.clusters(X, extended(result, covariances=covariances), ax=ax)
    assert len(ax.patches) == 3
    for j, ellipse in enumerate(ax.patches):
        own = points[result.labels == j]
        rim = ellipse.get_patch_transform().transform([[1, 0], [0, 1], [0.6, 0.8]]) - own.mean(0)
        assert_allclose(((rim @ np.linalg.inv(np.cov(own.T))) * rim).sum(axis=1), 4)


def test_sparse_rows_are_drawn_as_dense_ones_are(ax):
    rows = X.clip(min=0)
    result = fc.hierarchical(rows, 3)
    for given in rows, sparse.csc_array(rows), sparse.csr_matrix(rows):
        plot.clusters(given, result, ax=ax)
        assert_allclose(
            ax.collections[-1].get_offsets(), ax.collections[0].get_offsets(), atol=1e-9
        )
    for given in rows, sparse.coo_array(rows):
        plot.profiles(given, result, ax=ax)
    assert_allclose(ax.lines[0].get_xydata(), ax.lines[3].get_xydata())


def test_a_cosine_clusters_number_lies_among_its_rows(ax):
    rows = blobs(60, 200, 2, spread=0.4)[0]
    points, centers = plot.clusters(rows, fc.kmeans(rows, 2, metric="cosine"), ax=ax).collections
    assert np.ptp(centers.get_offsets()[:, 0]) < np.ptp(points.get_offsets()[:, 0])


def test_a_time_course_is_shaded_by_membership(ax):
    result, years = fc.fcm(X, 3), [2000, 2001, 2005, 2010]
    plot.profiles(
        pl.DataFrame(X, [*map(str, years)]).with_columns(name=pl.Series(NAMES)), result, ax=ax
    )
    for j, line in enumerate(ax.lines):
        assert_allclose(line.get_xydata().T, [years, X[result.labels == j].mean(axis=0)])
    lines, own = ax.collections[0], result.memberships.max(axis=1)
    order = own.argsort()
    assert_allclose(np.array(lines.get_segments())[..., 1], X[order])
    expected = (0.15 + 0.85 * own[order, None]) * (1 - colors(result.labels[order]))
    assert_allclose(1 - lines.get_colors()[:, :3], expected, atol=1e-9)


def test_unlike_columns_get_their_own_axes_in_their_own_units(ax):
    columns = {"$\\income$": [1000, 2000, 9000, 11000], "rate": [0.5, np.nan, 0.25, 0.1]}
    table = pd.DataFrame(columns).assign(same=7, empty=np.nan)
    plot.profiles(table, fc.kmeans([0, 1, 8, 9], 2), cluster=0, ax=ax)
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == [*columns, "same"]
    assert [text.get_text() for text in ax.texts] == ["1,000", "11,000", "0.1", "0.5", "7", "7"]
    (mean,) = ax.lines
    assert_allclose(mean.get_xdata(), [0.05, 1, 0.5])


def test_a_small_cluster_keeps_its_lines_among_many_rows(ax):
    rows = np.vstack([np.random.default_rng(0).normal(size=(5000, 3)), np.full((2, 3), 500)])
    lines = plot.profiles(rows, fc.kmeans(rows, 2), ax=ax).collections[0].get_segments()
    assert len(lines) <= 300 and sum(line[0, 1] == 500 for line in lines) == 2


def test_each_bar_is_its_named_rows_silhouette(ax):
    frame = pd.DataFrame(X, columns=[*"abcd"])
    result = fc.kmedoids(frame, 3, metric="manhattan")
    plot.silhouettes(frame.iloc[:, ::-1], result, names=NAMES, ax=ax)
    ax.figure.draw_without_rendering()
    values = fc.metrics.silhouette_samples(X, result.labels, metric="manhattan")
    rows = [NAMES.index(label.get_text()) for label in ax.get_yticklabels()]
    assert_array_equal(rows, np.lexsort((-values, result.labels)))
    bars = np.concatenate([path.vertices[1::4, 0] for path in ax.collections[0].get_paths()])
    assert_allclose(bars, values[rows])
    assert ax.lines[1].get_xdata()[0] == pytest.approx(values.mean())


def test_silhouettes_of_distances_and_of_a_sample(ax, monkeypatch):
    monkeypatch.setattr(plot.silhouette, "_MOST_ROWS", 30)
    plot.silhouettes(X, fc.hierarchical(X, 3), ax=ax)
    plot.silhouettes(pdist(X), fc.hierarchical(pdist(X), 3, metric="precomputed"), ax=ax)
    assert_allclose(ax.lines[1].get_xdata(), ax.lines[3].get_xdata())
    assert "a sample of 31 rows" in ax.get_xlabel()


def test_refusals(ax):
    result = fc.kmeans(X, 3)
    with pytest.raises(ValueError, match="in the same order and scale"):
        plot.silhouettes(100 * X + 5000, result, ax=ax)
    with pytest.raises(ValueError, match="a column of numbers"):
        plot.profiles(NAMES, result, ax=ax)
    with pytest.raises(ValueError, match=r"of \[0, 1, 2\]; got 3"):
        plot.profiles(X, result, cluster=3, ax=ax)
    for draw in plot.profiles, plot.silhouettes:
        with pytest.raises(ValueError, match="40 rows that were fitted"):
            draw(X[:9], result, ax=ax)
