"""`stability` is Hennig's bootstrap, and tells groups from noise."""

import importlib
from functools import partial, wraps

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from odd_results import with_noise
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_samples

import fastcluster_id as fc

RNG = np.random.default_rng(0)
GROUPS = RNG.normal(np.repeat([[0, 0], [12, 0], [0, 12]], 14, axis=0))
NOISE = RNG.normal(size=(40, 6))


def recorded(method, calls):
    @wraps(method)
    def fit(*arguments, **options):
        calls.append((options, method(*arguments, **options)))
        return calls[-1][1]

    return fit


@pytest.mark.parametrize(
    "method", [fc.fcm, fc.pfcm, fc.kmeans, fc.kmedoids, partial(fc.hierarchical, method="average")]
)
def test_clear_groups_are_stable(method):
    found = fc.stability(GROUPS, 3, method=method, n_resamples=15)
    assert found.jaccard.min() > 0.95 and found.agreement.min() > 0.9
    assert_array_equal(found.result.labels, method(GROUPS, 3).labels)


@pytest.mark.parametrize("method", [fc.fcm, fc.kmeans, fc.hierarchical])
@pytest.mark.filterwarnings("ignore::fastcluster_id.AdaptedDefaultWarning")
def test_a_split_of_noise_is_not(method):
    noise = np.random.default_rng(0).normal(size=(200, 6))
    assert fc.stability(noise, 3, method=method, n_resamples=25).jaccard.mean() < 0.65


@pytest.mark.parametrize("weights", [None, np.arange(40) % 3])
def test_the_figures_are_those_of_the_definition(weights):
    calls, each = [], np.ones(40) if weights is None else weights
    method = recorded(fc.kmeans, calls)
    found = fc.stability(NOISE, 4, method=method, n_resamples=12, sample_weight=weights)
    own, kept = found.result.labels, np.zeros(40)
    for (options, refit), matches in zip(calls[1:], found.matches, strict=True):
        counts = options["sample_weight"][each > 0] / each[each > 0]
        assert counts.sum() == len(counts)
        drawn = each * (options["sample_weight"] > 0)
        pairs = [[(own == j, refit.labels == i) for i in range(4)] for j in range(4)]
        table = np.array([[drawn @ (a & b) / (drawn @ (a | b)) for a, b in row] for row in pairs])
        assert_allclose(matches, np.where(table.any(axis=1), table.max(axis=1), np.nan))
        for j, i in enumerate(table.argmax(axis=1)):
            kept += (own == j) & (refit.labels == i) & (table[:, i].argmax() == j)
    assert_allclose(found.jaccard, np.nanmean(found.matches, axis=0))
    assert_allclose(found.agreement, kept / 12)


def test_refits_keep_the_fits_choices_but_not_its_start_or_warnings():
    calls, wide = [], np.random.default_rng(0).normal(size=(40, 30))
    with pytest.warns(fc.LoweredFuzzifierWarning) as caught:
        found = fc.stability(wide, 2, method=recorded(fc.fcm, calls), n_resamples=2)
    assert [w.category for w in caught] == [fc.LoweredFuzzifierWarning, fc.NoGroupsWarning]
    assert calls[-1][1].m == found.result.m < 2
    assert found.result.memberships is not None
    for start in {"init": GROUPS[::14]}, {"init_memberships": np.eye(3).repeat(14, axis=0)}:
        fc.stability(GROUPS, 3, method=recorded(fc.fcm, calls), n_resamples=1, **start)
        assert (
            calls[-1][0]["init_memberships"] is None and calls[-1][0].get("init", "auto") == "auto"
        )


@pytest.mark.parametrize("method", [fc.kmeans, partial(fc.fcm, m=1.5)])
def test_many_rows_start_from_the_fit_only_if_every_search_found_it(method, monkeypatch):
    module = importlib.import_module("fastcluster_id.validity.stability")
    monkeypatch.setattr(module, "_MANY_ROWS", 40)
    for rows, starts_there in (GROUPS, True), (NOISE, False):
        calls = []
        found = fc.stability(rows, 3, method=recorded(method, calls), n_resamples=12)
        assert ["init" in options for options, _ in calls] == [False] * 11 + [starts_there] * 2
        assert (found.matches.min() == 1) == starts_there


def test_distances_give_what_their_rows_do():
    expected = fc.stability(NOISE, 3, method=fc.hierarchical, n_resamples=5).matches
    for given in pdist(NOISE), fc.distances(NOISE):
        found = fc.stability(given, 3, method=fc.hierarchical, n_resamples=5, metric="precomputed")
        assert_allclose(found.matches, expected)


def test_fits_that_find_the_number_themselves():
    for options in (
        {"method": fc.subtractive},
        {"method": fc.hierarchical, "distance_threshold": 15},
    ):
        assert_allclose(fc.stability(GROUPS, None, n_resamples=5, **options).jaccard, [1, 1, 1])


def test_a_sample_with_fewer_rows_than_clusters():
    found = fc.stability([0, 5, 10, 15], 4, method=fc.kmeans, n_resamples=20)
    assert_array_equal(found.jaccard, 1)
    assert np.isnan(found.matches).any() and (found.agreement < 1).all()


def test_noise_is_never_a_cluster():
    def fit(X, n_clusters, sample_weight=None):
        result = fc.kmeans(X, n_clusters, sample_weight=sample_weight)
        return with_noise(result, [0] if sample_weight is None else slice(14))

    found = fc.stability(GROUPS, 3, method=fit, n_resamples=5)
    assert_array_equal(found.jaccard, [0, 1, 1])
    assert_array_equal(found.agreement[:15], [1, *[0] * 13, 1])
    assert "Noise: 1 row" in repr(found)


def test_it_repeats_sorts_and_prints():
    run = partial(fc.stability, pd.DataFrame(NOISE), 3, method=fc.kmeans, n_resamples=8)
    found = run()
    assert_array_equal(run().matches, found.matches)
    assert (run(random_state=1).matches != found.matches).any()
    turned = found.sorted_by([2, 0, 1])
    assert_array_equal(turned.jaccard, found.jaccard[[1, 2, 0]])
    assert_array_equal(turned.jaccard[turned.result.labels], found.jaccard[found.result.labels])
    lines = repr(fc.stability(GROUPS, 3, method=fc.kmeans, n_resamples=8)).splitlines()
    assert lines[0] == "Stability: 3 clusters, 42 rows, 8 resamples"
    assert lines[2].split() == ["0", "14", "1.00", "0%", "highly", "stable"]


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (3, {"n_resamples": 0}, "n_resamples must be"),
        (3, {"method": "average"}, "functools.partial"),
        (3, {"method": fc.subtractive}, "n_clusters must be None"),
        (None, {}, "n_clusters must be an integer"),
        (3, {"random_state": "x"}, "random_state must be"),
    ],
)
def test_refusals(k, options, message):
    with pytest.raises(ValueError, match=message):
        fc.stability(GROUPS, k, **options)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_each_rows_silhouette_is_scikit_learns(metric):
    rows, labels = fc.distances(NOISE) if metric == "precomputed" else NOISE, np.arange(40) % 3
    labels[7] = 9  # alone in its cluster
    ours = fc.metrics.silhouette_samples(rows, labels, metric=metric)
    assert_allclose(ours, silhouette_samples(rows, labels, metric=metric), atol=1e-12)
