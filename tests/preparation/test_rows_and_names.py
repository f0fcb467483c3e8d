"""Rows that are known by their index or name, rows without values, and named clusters."""

import pickle

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from mixed import AS_IT_IS, NUMBERS, OMIT, birds, scaled_by_hand
from numpy.testing import assert_allclose, assert_array_equal
from support import LINKAGES, OMITTING, assert_close, blobs, overlapping_clusters, with_gaps

import fastcluster_id as fc
from fastcluster_id import plot, tables

pytestmark = overlapping_clusters
TABLE = birds()
NAMES = ["Light", "Medium", "Heavy $"]
X = with_gaps(blobs(100, 4, 3, spread=6)[0], 0.05)
EMPTY = [0, 41, 102]
HOLED = np.insert(X, [0, 40, 100], np.nan, axis=0)


@pytest.fixture(autouse=True)
def figures():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def texts(ax):
    ax.figure.canvas.draw()
    return [t.get_text() for t in ax.figure.findobj(plt.Text)]


@pytest.mark.parametrize("method", [fc.fuzzy_kmedoids, fc.hierarchical])
@pytest.mark.parametrize(
    "table",
    [TABLE, TABLE.set_index("name"), TABLE[NUMBERS], pl.from_pandas(TABLE)],
    ids=["name", "index", "numbered", "polars"],
)
def test_a_table_that_was_sorted_after_the_fit_is_matched(method, table, tmp_path):
    order = TABLE["bill (mm)"].to_numpy().argsort()
    moved = table[order] if isinstance(table, pl.DataFrame) else table.iloc[order]
    (fit := method(table, 3, **AS_IT_IS)).save(tmp_path / "fit.npz")
    for each in fit, fc.load(tmp_path / "fit.npz"), pickle.loads(pickle.dumps(fit)):
        members = tables.members(table, each).iloc[order]
        assert_array_equal(tables.members(moved, each), members)
        pd.testing.assert_frame_equal(*(tables.profiles(t, each)[NUMBERS] for t in (moved, table)))
        assert fc.metrics.scores(moved, each) == pytest.approx(fc.metrics.scores(table, each))
    assert plot.silhouettes(moved, fit).get_xlabel() == plot.silhouettes(table, fit).get_xlabel()


def test_a_sorted_series_is_matched():
    fit, mass = fc.kmeans(TABLE, 3, **AS_IT_IS), -TABLE["mass (g)"]
    assert_array_equal(fit.sorted_by(mass.sort_values()).labels, 2 - fit.labels)


def test_rows_that_were_numbered_anew_keep_their_places():
    shuffled = TABLE[NUMBERS].sample(frac=1, random_state=0)
    for names in NUMBERS, None:
        fit = fc.kmeans(pd.DataFrame(scaled_by_hand(shuffled, "standard"), columns=names), 3)
        assert_array_equal(tables.members(shuffled, fit)["cluster"], fit.labels)
    fit = fc.kmeans(shuffled, 3, scale="range")
    assert_array_equal(tables.members(shuffled.reset_index(drop=True), fit)["cluster"], fit.labels)


def test_rows_that_cannot_be_matched_are_refused():
    numbers, repeats = TABLE[NUMBERS], TABLE.set_index("island")[NUMBERS]
    for table, moved in [
        (numbers, numbers.sort_values("age", ignore_index=True)),
        (pl.from_pandas(numbers), pl.from_pandas(numbers).sort("age")),
        (repeats, repeats.sort_values("age")),
    ]:
        for method in fc.kmeans, fc.hierarchical:
            with pytest.raises(ValueError, match="fitted rows in another order"):
                tables.members(moved, method(table, 3, scale="range"))


def test_names_can_become_the_index_or_be_dropped():
    fit, moved = fc.kmeans(TABLE, 3, **AS_IT_IS), TABLE.sort_values("age")
    assert_array_equal(
        tables.members(moved.set_index("name"), fit)["cluster"], fit.labels[moved.index]
    )
    with pytest.raises(ValueError, match="fitted rows in another order"):
        tables.members(moved.drop(columns="name").reset_index(drop=True), fit)


def test_other_values_under_the_same_names_keep_their_places():
    table = pd.DataFrame({"x": [1, 2, 3, 10, 11, 12]})
    later = pd.DataFrame({"x": [1, 2, 9, 4, 11, 12]})
    assert tables.profiles(later, fc.kmeans(table, 2))["x"].tolist() == [4, 9]


@pytest.mark.parametrize("name", [*OMITTING, "hierarchical"])
def test_a_row_without_values_is_in_no_cluster(name, tmp_path):
    fit, plain = (getattr(fc, name)(rows, 3, scale="standard", **OMIT) for rows in (HOLED, X))
    assert_array_equal(fit.labels, np.insert(plain.labels, [0, 40, 100], -1))
    assert "3 without any value" in repr(fit)
    assert fc.metrics.scores(HOLED, fit) == pytest.approx(fc.metrics.scores(X, plain), rel=1e-3)
    fit.save(tmp_path / "fit.npz")
    assert repr(fc.load(tmp_path / "fit.npz")) == repr(fit)
    assert tables.profiles(HOLED, fit.named(NAMES))["size"].iloc[-1] == 3
    for draw in plot.clusters, plot.profiles, plot.silhouettes:
        assert "noise" not in texts(draw(HOLED, fit))
    if name == "hierarchical":
        assert "0" not in [
            t.get_text() for t in plot.dendrogram(fit, max_leaves=100).get_xticklabels()
        ]
        return
    assert_array_equal(fit.predict(HOLED), fit.labels)
    assert np.isnan(fit.fill(HOLED)).any(axis=1).nonzero()[0].tolist() == EMPTY
    if hasattr(fit, "memberships"):
        assert np.isnan(fit.memberships[EMPTY]).all()
        assert_allclose(fit.predict_memberships(HOLED), fit.memberships, atol=1e-9)
        coefficient = fc.metrics.partition_coefficient(plain.memberships)
        assert fc.metrics.partition_coefficient(fit.memberships) == pytest.approx(coefficient, 1e-3)


def test_rows_without_values_elsewhere():
    options = {"init": np.nan_to_num(X[:3]), **OMIT}
    lazy, fit = fc.fcm(da.from_array(HOLED, (30, -1)), 3, **options), fc.fcm(HOLED, 3, **options)
    assert_array_equal(lazy.labels, fit.labels)
    assert_allclose(lazy.memberships, fit.memberships, atol=1e-4)
    again = fc.fcm(HOLED, 3, init_memberships=fit.memberships, **OMIT)
    assert_array_equal(again.labels, fit.labels)
    for method in fc.fcm, fc.hierarchical:
        assert fc.select_n_clusters(HOLED, method=method, **OMIT).best.n_empty == 3
        check = fc.stability(HOLED, 3, method=method, n_resamples=3, **OMIT)
        assert "Without any value: 3 rows" in repr(check)
    with pytest.raises(ValueError, match="Row 0 of X has no values"):
        fc.linkage(HOLED, **OMIT)


@pytest.mark.parametrize("method", LINKAGES)
def test_linkage_with_gaps_equals_the_reference(method):
    assert_close(*(side.linkage(X, method, **OMIT) for side in (fc, fc.reference)))


def test_names_show_everywhere_and_follow_their_clusters(tmp_path):
    check = fc.stability(TABLE, 3, n_resamples=2, **AS_IT_IS).named(NAMES).sorted_by([2, 1, 0])
    check.result.save(tmp_path / "fit.npz")
    fit = fc.load(tmp_path / "fit.npz")
    assert fit.names == NAMES[::-1] and fit.labels[:3].tolist() == [2, 1, 0]
    assert "Heavy $" in repr(fit) and "Heavy $" in repr(check)
    members = tables.members(TABLE, fit)
    assert members["cluster"][:3].tolist() == NAMES and "membership_Light" in members
    for table in tables.profiles(TABLE, fit), tables.centers(fit):
        assert table["mass (g)"].idxmax() == "Heavy $"
    drawn = [draw(TABLE, fit) for draw in (plot.clusters, plot.profiles, plot.silhouettes)]
    drawn += [plot.memberships(fit), plot.profiles(TABLE, fit, cluster="Light")]
    drawn.append(plot.dendrogram(fc.hierarchical(TABLE, 3, **AS_IT_IS).named(NAMES)))
    assert all(any(text.startswith("Light") for text in texts(ax)) for ax in drawn)


def test_counting_from_one():
    fit = fc.fcm(TABLE, 3, **AS_IT_IS).named(1).sorted_by(-TABLE["mass (g)"])
    assert fit.names == [1, 2, 3] and fit.labels.min() == 0
    assert tables.members(TABLE, fit)["cluster"][:3].tolist() == [3, 2, 1]
    assert {"1", "2", "3"} <= {text.get_text() for text in plot.clusters(TABLE, fit).texts}
    assert fit.named({3: "c", 1: "a", 2: "b"}).names == ["a", "b", "c"]


@pytest.mark.parametrize("names", [["a", "b"], ["a", "a", "b"], "abc", -1, True, None])
def test_bad_names(names):
    with pytest.raises(ValueError, match="names must be"):
        fc.kmeans(TABLE[NUMBERS], 3).named(names)


def test_a_column_of_names_names_the_rows():
    table = TABLE.head(21)
    fit, tree = fc.kmedoids(table, 3, metric="gower"), fc.hierarchical(table, 3, **AS_IT_IS)
    assert "Names, not clustered: name" in repr(fit)
    assert table["name"][fit.center_indices[0]] in repr(fit)
    drawn = plot.clusters(table, fit), plot.silhouettes(table, fit), plot.clusters(table, tree)
    for ax in *drawn, plot.dendrogram(tree):
        assert set(table["name"]) <= set(texts(ax))
    assert "bird aa" not in texts(plot.clusters(table, fit, names=False))


def test_two_columns_are_drawn_in_their_own_units():
    table = TABLE[NUMBERS[:2]]
    fit = fc.gustafson_kessel(table, 3, scale="standard")
    ax, plain = plot.clusters(table, fit), plot.clusters(table, fc.gustafson_kessel(table, 3))
    assert_allclose(ax.collections[-1].get_offsets(), fit.centers)
    assert_allclose(*([patch.width for patch in a.patches] for a in (ax, plain)), rtol=0.01)
