"""The tables hold what pandas would work out from the labels, under the user's own names."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from odd_results import with_noise
from scipy import sparse
from support import blobs

import fastcluster_id as fc
from fastcluster_id import tables

X = blobs(30, 2, 3, spread=8)[0]
NAMES = [f"place {i}" for i in range(30)]
NUMBERS = pd.DataFrame(1000 * X + 5, pd.Index(NAMES, name="place"), ["income", 2020])
FITS = {
    "kmeans": (lambda: fc.kmeans(X, 3), 1),
    "hierarchical": (lambda: fc.hierarchical(X, 3), 1),
    "kmedoids": (lambda: fc.kmedoids(X, 3), 2),
    "fcm": (lambda: fc.fcm(X, 3), 5),
    "no memberships": (lambda: fc.fcm(X, 3, keep_memberships=False), 1),
    "pfcm": (lambda: fc.pfcm(X, 3), 8),
    "twin": (lambda: fc.reference.fcm(X, 3, init=X[:3]), 5),
}


@pytest.mark.parametrize("name", FITS)
def test_every_kind_of_result(name):
    result, n_columns = FITS[name][0](), FITS[name][1]
    members = tables.members(NUMBERS, result)
    assert members.index.identical(NUMBERS.index) and members.shape[1] == n_columns
    assert_array_equal(members["cluster"], result.labels)
    if "membership" in members:
        assert_array_equal(members["membership"], result.memberships.max(axis=1))
        assert_array_equal(members.filter(like="membership_"), result.memberships)
    profiles = tables.profiles(NUMBERS, result)
    assert_allclose(profiles[NUMBERS.columns], NUMBERS.groupby(result.labels).mean())
    assert_array_equal(profiles["size"], np.bincount(result.labels))
    assert_allclose(profiles["share"], profiles["size"] / 30)


@pytest.mark.parametrize("statistic", ["mean", "median", "std", "min", "max", "sum"])
def test_statistics_pass_over_gaps_and_serve_sparse_rows(statistic):
    result, gaps = fc.kmeans(X, 3), NUMBERS.mask(NUMBERS.rank() % 7 == 0).astype("Float64")
    expected = gaps.groupby(result.labels).agg(statistic).astype(float)
    assert_allclose(tables.profiles(gaps, result, statistic).iloc[:, 2:4], expected)
    dense = X.clip(min=0)
    pd.testing.assert_frame_equal(
        tables.profiles(sparse.coo_array(dense), result, statistic),
        tables.profiles(dense, result, statistic),
    )


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_names_the_rows_and_describes_the_clusters(make):
    result = fc.kmedoids(X, 3)
    coast = np.array(["north", "$_south", "=east"])[result.labels].tolist()
    coast[0], coast[1] = "west", None
    table = make({"coast": coast, "place": NAMES, "x": X[:, 0], "is_big": X[:, 1] > 0})
    members, profiles = tables.members(table, result), tables.profiles(table, result)
    assert list(members) == ["coast", "place", "cluster", "is_center"]
    assert set(members["place"][members["is_center"]]) == set(profiles["center"])
    assert list(profiles) == ["size", "share", "center", "coast", "x", "is_big"]
    assert profiles["center"].tolist() == [NAMES[i] for i in result.center_indices]
    assert profiles["coast"].tolist() == ["north", "$_south", "=east"]


def test_names_that_repeat_or_are_ours_lose_nothing():
    table = pd.DataFrame(X[:, [0, 1, 1]], ["same"] * 30, ["size", "x", "x"])
    table["cluster"] = pd.Categorical(["a"] * 30)
    result = fc.kmeans(X, 3)
    assert list(tables.profiles(table, result)) == [
        "size",
        "share",
        "size (X)",
        "x",
        "x",
        "cluster",
    ]
    assert list(tables.members(table, result)) == ["cluster (X)", "cluster"]


def test_lists_with_text_and_series():
    result = fc.kmeans([0, 1, 8, 9], 2)
    assert tables.profiles([*zip("abcd", [0, 1, 8, 9], strict=True)], result)["x1"][1] == 8.5
    assert tables.profiles(pd.Series([0, 1, 8, 9], name="rate"), result)["rate"][0] == 0.5


def test_noise_has_its_own_row_and_an_empty_cluster_keeps_one():
    result = with_noise(fc.fcm(X, 3), [4, 9])
    profiles, members = tables.profiles(NUMBERS, result), tables.members(NUMBERS, result)
    assert profiles.index.tolist() == [0, 1, 2, -1] and profiles["size"][-1] == 2
    assert profiles["income"][-1] == pytest.approx(NUMBERS["income"].iloc[[4, 9]].mean())
    assert members.iloc[4][["cluster", "membership", "noise_membership"]].tolist() == [-1, 0.9, 0.9]
    emptied = replace(fc.kmeans(X, 3), labels=np.arange(30) % 2)
    assert tables.profiles(X, emptied, "sum").loc[2].isna().tolist() == [False, False, True, True]


def test_editing_a_table_changes_neither_input():
    result, table = fc.fcm(X, 3), NUMBERS.copy()
    members = tables.members(table, result)
    members.iloc[:, :] = 0
    members.index.name = "other"
    assert result.memberships.all() and table.index.name == "place"


def test_numbers_that_were_read_as_text_are_pointed_out():
    table = NUMBERS.assign(
        rate=[f"{i % 3},5" for i in range(30)], code=[f"{i:04}" for i in range(30)]
    )
    with pytest.warns(UserWarning, match="'rate' of X holds numbers as text") as caught:
        profiles = tables.profiles(table, fc.kmeans(X, 3))
    assert len(caught) == 1 and "rate" not in profiles


@pytest.mark.parametrize("make", [tables.members, tables.profiles])
def test_refusals(make):
    result = fc.kmeans(X, 3)
    with pytest.raises(ValueError, match="30 rows that were fitted, in their order; got 5"):
        make(NUMBERS[:5], result)
    with pytest.raises(ValueError, match="keep_rows=False"):
        make(NUMBERS, replace(result, labels=None))
    with pytest.raises(TypeError, match="X and then the result of a fit; got DataFrame"):
        make(result, NUMBERS)
    with pytest.raises(TypeError, match="got str"):
        make("table.csv", result)
    with pytest.raises(ValueError, match="statistic must be one of"):
        tables.profiles(X, result, "mode")


def test_without_pandas_the_error_names_it():
    code = "import sys; sys.modules['pandas'] = None; import fastcluster_id as fc; fc.tables"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "fastcluster_id.tables needs pandas" in error and "pip install pandas" in error
