"""Bare calls on plain groups beside fill values, far rows, rare groups and ties."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import adjusted_rand_score as agreement
from sklearn.metrics import r2_score
from support import FITS, around, grid, run_fit

import fastcluster_id as fc

pytestmark = pytest.mark.filterwarnings(
    "ignore::fastcluster_id.AdaptedDefaultWarning", "ignore::fastcluster_id.FillValueWarning"
)
ROBUST = [fc.noise_fcm, fc.pcm, fc.pfcm, fc.gath_geva, fc.gustafson_kessel]
KINDS = np.arange(600) % 3
X = np.random.default_rng(0).normal(7 * np.eye(3, 4)[KINDS])


def spoilt(rows, share, value, seed=0):
    """With `value`, or else far, scattered rows; and which rows are untouched."""
    rng, rows = np.random.default_rng(seed), rows.copy()
    chosen = rng.choice(len(rows), round(share * len(rows)), replace=False)
    if value is None:
        rows[chosen] += 30 * rows.std(axis=0) * rng.uniform(-1, 1, (len(chosen), rows.shape[1]))
    else:
        rows[chosen, rng.integers(2, size=len(chosen))] = value
    return rows, ~np.isin(np.arange(len(rows)), chosen)


def finds(labels, truth):
    return agreement(truth, labels) > 0.95 and np.mean(labels < 0) < 0.03


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("value", [-9999, None])
@pytest.mark.parametrize("share", [0.005, 0.04, 0.15])
def test_groups_survive_far_rows(method, value, share):
    rows, is_kept = spoilt(X, share, value)
    assert finds(method(rows, 3).labels[is_kept], KINDS[is_kept])


def test_many_groups_survive_scattered_rows():
    rows, is_kept = spoilt(around(grid(4, 9), 100)[0], 0.15, None)
    assert finds(fc.noise_fcm(rows, 16).labels[is_kept], np.arange(16).repeat(100)[is_kept])


@pytest.mark.parametrize("method", [fc.fcm, fc.noise_fcm, fc.pfcm])
def test_small_far_groups_keep_their_centres(method):
    means = np.array([[0, 0], [9, 0], [40, 0], [40, 11], [51, 0], [51, 11]])
    fit = method(around(means, [3000, 3000, 60, 60, 60, 60])[0], 6)
    assert fc.distances(means, fit.centers).min(axis=1).max() < 1
    if method is fc.fcm:
        assert "a small cluster kept" in repr(fit) and "without a centre" in " ".join(fit.trials)


@pytest.mark.parametrize("method", [fc.fcm, *ROBUST])
def test_ties(method):
    rare = np.random.default_rng(1).random(600) < 0.05
    for rows in (X / 2 + 1.5).round().clip(1, 5), np.column_stack([X, rare]):
        assert finds(method(rows, 3).labels, KINDS)
    for n_idle in 60, 6000:
        assert finds(method(np.vstack([X, np.full((n_idle, 4), -60)]), 4).labels[:600], KINDS)


def test_only_the_automatic_start_widens_covariances():
    ratings = (X / 2 + 1.5).round().clip(1, 5)
    assert_array_equal(fc.gath_geva(ratings, 3).resolutions[:3], 1)  # the last is mostly one value
    assert fc.gath_geva(X, 3, init=X[:3]).resolutions is None


def test_topics_in_sparse_texts():
    topics, chances = np.arange(200) % 4, 1 / np.arange(1, 2501)
    for seed in range(5):
        rng = np.random.default_rng(seed)
        words = rng.choice(2500, (200, 80), p=chances / chances.sum())
        own = np.array([rng.permutation(2500) for _ in range(4)])[topics[:, None], words]
        words = np.where(rng.random(words.shape) < 0.4, own, words)
        texts = TfidfTransformer().fit_transform([np.bincount(w, minlength=2500) for w in words])
        assert finds(fc.kmeans(texts, 4, metric="cosine").labels, topics)


@pytest.mark.filterwarnings("ignore::fastcluster_id.CoincidentCentersWarning")
@pytest.mark.parametrize("name", FITS)
def test_every_fit_names_a_fill_value(name):
    table = pd.DataFrame(X, columns=list("abcd"))
    table.loc[:6, "c"] = -999
    with pytest.warns(UserWarning, match=re.escape("-999 in 7 rows of column 2 ('c')")):
        run_fit(getattr(fc, name), table, 3)


def test_fill_values_are_named_in_the_tables_units_wherever_they_lie():
    rows = np.tile(X, (100, 1)) + np.linspace(0, 1e-3, 60_000)[:, None]
    rows[31_001, 1] = 9999
    for given in rows, rows.astype(np.float32), da.from_array(rows, (25_000, -1)):
        with pytest.warns(
            fc.FillValueWarning, match=r"9999 in 1 row of column 1.*na_values=\[9999"
        ):
            fc.kmeans(given, 3, scale="standard")


@pytest.mark.filterwarnings("error::fastcluster_id.FillValueWarning")
def test_ordinary_columns_have_no_fill_values():
    rng = np.random.default_rng(0)
    columns = [
        rng.lognormal(0, 2, 2000),
        rng.choice([0, 1, 2, 10], 2000),
        rng.random(2000) < 0.01,
        rng.exponential(size=2000) * (rng.random(2000) < 0.3),
        rng.normal(80, 10, 2000).round().clip(max=99),
    ]
    assert fc.kmeans(np.column_stack(columns), 2, scale="standard").converged


@pytest.mark.parametrize("method", [fc.kmeans, fc.fcm])
def test_clusters_of_far_rows_name_the_method_for_them(method):
    with pytest.warns(UserWarning, match="gave clusters to a few far rows.*noise_fcm"):
        fit = method(spoilt(X, 0.1, None)[0], 3)
    assert "K-means without far rows" in fit.trials[0]


@pytest.mark.parametrize("method", [fc.pcm, fc.pfcm])
def test_stability_keeps_the_treatment_of_outliers(method):
    assert (
        fc.stability(spoilt(X, 0.01, 999)[0], 3, method=method, n_resamples=8).jaccard.min() > 0.95
    )


@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: da.from_array(rows, (250, -1))])
def test_one_bad_cell_or_flag_in_the_methods_that_scale_by_range(wrap):
    bad, y = X.copy(), np.sin(X[:, 0] / 2) + X[:, 1]
    bad[5, 0] = 999
    assert fc.subtractive(wrap(bad)).n_clusters == 3
    assert fc.subtractive(bad, 0.5).bounds[1, 0] == 999
    assert r2_score(y, fc.sugeno(wrap(bad), y).predict(X)) > 0.99

    flagged = np.column_stack([X, np.arange(600) % 2])
    with pytest.warns(
        fc.AdaptedDefaultWarning, match=r"yes-or-no.*radius=\[0.5, 0.5, 0.5, 0.5, 4\]"
    ):
        assert finds(np.asarray(fc.subtractive(wrap(flagged)).labels), KINDS)
    assert fc.subtractive(flagged[KINDS == 0][:, [0, 4]]).n_clusters >= 2


@pytest.mark.filterwarnings("error::fastcluster_id.CoincidentCentersWarning")
def test_rows_that_take_turns_do_not_mislead_the_samples():
    kinds = np.arange(5000) % 5
    rows = np.random.default_rng(0).normal(8 * np.eye(5, 6)[kinds])
    assert finds(fc.gustafson_kessel(rows, 5).labels, kinds)


def test_the_result_records_what_was_turned_down():
    fit = fc.pcm(load_wine().data, 3, scale="standard")
    assert fit.trials[0] == "m=2: kept" and fit.trials[-1].endswith(": kept")
    assert re.match("PCM with the usual settings: .*merged", fit.trials[1])
    assert fc.fcm(X, 3, init=X[:3]).trials == ()


@pytest.mark.parametrize("draw", ["normal", "random", "exponential"])
def test_one_cloud_is_said_to_have_no_groups(draw):
    cloud = getattr(np.random.default_rng(0), draw)(size=(800, 3)) @ [
        [3, 2, 2],
        [0, 1, 0],
        [0, 0, 1],
    ]
    for call in lambda: fc.select_n_clusters(cloud), lambda: fc.stability(cloud, 2, n_resamples=2):
        with pytest.warns(fc.NoGroupsWarning):
            found = call()
        assert found.has_groups is False and "no separate groups" in repr(found)


@pytest.mark.parametrize("rows", [X, X[:36], load_iris().data, load_wine().data])
def test_groups_are_seen_in_any_units_and_at_any_k(rows):
    assert fc.select_n_clusters(rows).has_groups
    assert fc.stability(rows, 2, n_resamples=1).has_groups


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("codes", [(998, 999), (500, 700), (-999, -9999), (99999999, -3.4e38)])
def test_two_codes_in_a_column_do_not_hide_each_other(codes, wrap):
    X = np.random.default_rng(0).uniform(0, 10, (600, 2))
    y, bad = np.sin(X[:, 0] / 3) + X[:, 1] / 5, X.copy()
    bad[:2, 0] = codes
    assert r2_score(y, fc.sugeno(wrap(bad), y).predict(X)) > 0.99


@pytest.mark.parametrize("options", [{}, {"scale": "standard"}])
@pytest.mark.parametrize("codes", [[77, 88, 99], [99999999]])
def test_the_warning_spells_every_code_in_full(codes, options):
    ratings = np.random.default_rng(0).integers(1, 6, (300, 3))
    ratings[: 3 * len(codes), 0] = 3 * codes
    with pytest.warns(UserWarning) as caught:
        fc.kmeans(ratings, 3, **options)
    assert f"na_values={codes}" in str(caught[0].message)
    assert ("set the scale" in str(caught[0].message)) == bool(options)


def test_the_highest_dose_is_not_left_out():
    doses = np.repeat([0.0, 1, 2, 5, 10, 100], 7)
    y = 1 / (1 + doses / 20)
    assert fc.sugeno(doses, y).predict(doses)[-1] == pytest.approx(y[-1], abs=0.05)


def _three_groups():
    rng, groups = np.random.default_rng(0), np.arange(900) % 3
    return 8 * np.eye(4)[groups] + rng.normal(size=(900, 4)), groups, rng


def test_a_coarse_column_does_not_widen_the_noise_distance():
    X, groups, _ = _three_groups()
    X[:10, 1] += 30
    assert (fc.noise_fcm(np.c_[X, 30 * (groups == 0)], 3).labels[:10] == -1).all()


@pytest.mark.parametrize("method", [fc.gath_geva, fc.gustafson_kessel])
def test_a_column_of_mostly_zeros_does_not_flatten_the_clusters(method):
    X, groups, rng = _three_groups()
    amounts = (rng.random(900) < 0.1) * rng.exponential(1, 900)
    assert finds(method(np.c_[X, amounts], 3).labels, groups)


def test_fill_values_in_most_rows():
    X, groups, rng = _three_groups()
    X[is_fill := rng.random(X.shape) < 0.2] = -999
    labels, is_clean = fc.noise_fcm(X, 3).labels, ~is_fill.any(axis=1)
    assert finds(labels[is_clean], groups[is_clean]) and (labels[~is_clean] == -1).all()


@pytest.mark.filterwarnings("ignore::fastcluster_id.CoincidentCentersWarning")
def test_typicalities_that_round_to_one_are_still_ranked():
    options = {"m": 1.1, "init": [[0.01], [0.0]], "omega": [30, 1], "max_iter": 1, "tol": 0}
    for method in fc.pcm, fc.reference.pcm:
        fit = method([[0.0], [0.0], [-3.0], [3.1]], 2, **options)
        assert fit.memberships[0].tolist() == [1, 1] and fit.labels.tolist() == [1, 1, 0, 0]


def test_a_rare_group_beside_scattered_far_rows():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [1500, 1500, 60])
    X = np.array([[0, 0], [9, 0], [0, 30]])[groups] + rng.normal(size=(3060, 2))
    labels = fc.noise_fcm(np.vstack([X, rng.uniform(-300, 300, (30, 2))]), 3).labels
    assert finds(labels[:3060], groups) and (labels[3000:3060] >= 0).all()
