"""The two metrics that prepare their own rows."""

import json
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from mixed import OMIT, birds
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, squareform
from support import MEANS, assert_close, blobs, overlapping_clusters, unshaped, with_gaps

import fastcluster_id as fc

pytestmark = overlapping_clusters
GOWER, CORRELATION = {"metric": "gower"}, {"metric": "correlation"}
TABLE = birds(gaps=0.15)
D = fc.reference.distances(TABLE.drop(columns="name"), **GOWER)
X, START = blobs(200, 6, 3)


def test_gower_equals_daisy():
    case = json.loads((Path(__file__).parent / "daisy.json").read_text())
    table = pd.DataFrame(case["table"])
    table["grade"] = pd.Categorical(table["grade"], case["grades"], ordered=True)
    assert_allclose(fc.distances(table, **GOWER), squareform(case["distances"]), atol=1e-12)
    assert fc.kmedoids(table, 3, **GOWER).objective <= case["pam_objective"] + 1e-9
    assert_allclose(fc.linkage(table, "average", **GOWER)[:, 2], case["average_heights"])


def test_gower_equals_the_reference():
    assert_close(fc.distances(TABLE, **GOWER), D)
    assert_close(fc.distances(TABLE[:20], TABLE.iloc[20:, ::-1], **GOWER), D[:20, 20:])
    whole = birds().drop(columns="name")
    assert_close(fc.distances(whole, **GOWER), fc.reference.distances(whole, **GOWER))


@pytest.mark.parametrize("method", [fc.kmedoids, fc.fuzzy_kmedoids])
def test_medoids_equal_those_of_the_matrix(method):
    fit = method(TABLE, 3, init=[0, 1, 2], **GOWER)
    plain = method(D, 3, init=[0, 1, 2], metric="precomputed")
    assert fit.objective == pytest.approx(plain.objective)
    assert_array_equal(fit.predict(TABLE), fit.labels)
    assert fc.tables.centers(fit)["center"].tolist() == TABLE["name"][fit.center_indices].tolist()
    assert not fit.fill(TABLE).isna().any(axis=None)
    silhouette = fc.metrics.silhouette(D, fit.labels, metric="precomputed")
    assert fc.metrics.silhouette(TABLE, fit.labels, **GOWER) == pytest.approx(silhouette)
    assert fc.metrics.scores(TABLE, fit)["silhouette"] == pytest.approx(silhouette)


@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("table", [TABLE, birds()], ids=["gaps", "whole"])
def test_linkage_equals_the_reference(method, table):
    plain = fc.reference.linkage(table.drop(columns="name"), method, **GOWER)
    assert_close(fc.linkage(table, method, **GOWER)[:, 2], plain[:, 2])


def test_means_are_told_what_to_use():
    with pytest.raises(ValueError, match=r"kmedoids.*categorical='auto'"):
        fc.fcm(TABLE, 3, **GOWER)


def test_correlation_equals_scipys():
    assert_close(fc.distances(X, START, **CORRELATION), cdist(X, START, "correlation"))
    gappy = with_gaps(X, 0.05)
    sides = (side.distances(gappy, START, **CORRELATION, **OMIT) for side in (fc, fc.reference))
    assert_close(*sides)


@pytest.mark.parametrize("name", unshaped(MEANS))
def test_fits_by_correlation_equal_the_reference(name):
    options = {"init": START, "tol": 0, "max_iter": 4, **CORRELATION}
    fit, plain = (getattr(side, name)(X, 3, **options) for side in (fc, fc.reference))
    assert_close(fit.centers, plain.centers)
    assert_close(getattr(fc, name)(da.from_array(X, (70, -1)), 3, **options).centers, plain.centers)
    assert_array_equal(fit.predict(3 * X + np.arange(len(X))[:, None]), plain.labels)


def test_correlation_fills_a_row_at_its_own_level():
    shapes = np.array([[0, 1, 2, 3.0], [3, 0, 3, 0]])
    fit = fc.kmedoids(np.vstack([shapes, 2 * shapes + 5]), 2, **CORRELATION)
    assert_allclose(fit.fill([[100, 110, np.nan, 130]]), [[100, 110, 120, 130]])
