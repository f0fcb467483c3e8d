"""Data and comparisons that the tests share."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastcluster_id as fc
from fastcluster_id.algorithms.cmeans import CMeansResult
from fastcluster_id.algorithms.covariance import CovarianceResult
from fastcluster_id.results import KINDS, CenterResult, Result

# The methods by name. A new one joins these lists, and so the common tests, by its result class.
FITS = sorted(name for name in KINDS if issubclass(KINDS[name], Result))
WITH_K = [name for name in FITS if "n_clusters" in inspect.signature(getattr(fc, name)).parameters]
WITH_CENTERS = [name for name in FITS if issubclass(KINDS[name], CenterResult)]
WITH_K_CENTERS = [name for name in WITH_K if name in WITH_CENTERS]
FUZZY = [name for name in FITS if hasattr(KINDS[name], "predict_memberships")]
CMEANS = [name for name in FITS if issubclass(KINDS[name], CMeansResult)]
#: The fits that move centres from a start.
MEANS = ["kmeans", *CMEANS]
#: The fits whose clusters have covariances, and so no choice of metric.
SHAPED = [name for name in CMEANS if issubclass(KINDS[name], CovarianceResult)]
#: The fits with centres that can leave out missing values.
OMITTING = [
    name for name in WITH_CENTERS if "nan_policy" in inspect.signature(getattr(fc, name)).parameters
]

LINKAGES = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
METRICS = [
    {"metric": "euclidean"},
    {"metric": "manhattan"},
    {"metric": "chebyshev"},
    {"metric": "cosine"},
    {"metric": "minkowski", "p": 3},
    {"metric": "minkowski", "p": 1.5},
]
DTYPES = [np.float64, np.float32]

# Ragged against every vector width and tile. The last three take the kernels for many columns.
SHAPES = [(5, 1, 2), (67, 3, 5), (333, 9, 7), (2051, 4, 3), (1500, 41, 37), (1301, 131, 13)]

EIGHT_ROWS = [(1, 3), (3, 3), (4, 3), (5, 3), (1, 2), (4, 2), (1, 1), (2, 1)]
TIMESTAMP = 1.7e18 + 12345  # in nanoseconds; its sums round by far more than the data spreads


#: For tests on data whose clusters the textbook can lose.
overlapping_clusters = pytest.mark.filterwarnings(
    "ignore::fastcluster_id.CoincidentCentersWarning",
    "ignore::fastcluster_id.AdaptedDefaultWarning",
)

#: For tests that predict outliers on purpose.
far_rows = pytest.mark.filterwarnings("ignore:Every row of .* lies far outside")


def unshaped(names):
    return [name for name in names if name not in SHAPED]


def functions(names, module=fc):
    return [getattr(module, name) for name in names]


def run_fit(fit, X, k):
    """The bare call, with k for a method that takes it."""
    return fit(X, k) if fit.__name__ in WITH_K else fit(X)


def metric_id(metric):
    return "-".join(map(str, metric.values()))


def blobs(n, d, k, dtype=np.float64, seed=0, spread=3.0):
    """Rows around k means, and starting centres near some of the rows."""
    rng = np.random.default_rng(seed)
    means = spread * rng.normal(size=(k, d))
    X = means[np.arange(n) % k] + rng.normal(size=(n, d))
    start = X[rng.choice(n, k, replace=False)] + 0.1 * rng.normal(size=(k, d))
    return rng.permutation(X).astype(dtype), start.astype(dtype)


def around(means, sizes, spreads=1.0):
    truth = np.repeat(np.arange(len(means)), sizes)
    noise = np.random.default_rng(0).normal(size=(len(truth), means.shape[1]))
    return means[truth] + noise * np.broadcast_to(spreads, len(means))[truth, None], means


def grid(side, gap):
    return gap * np.indices((side, side)).reshape(2, -1).T.astype(float)


def wine():
    from sklearn.datasets import load_wine  # slow, and every program in hosts/ imports this file

    X, truth = load_wine(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), truth


def with_far_rows(X, seed, reach=15):
    """With 2% more rows, scattered widely."""
    far = np.random.default_rng(seed).uniform(-reach, reach, (len(X) // 50, X.shape[1]))
    return np.vstack([X, far])


def with_gaps(X, share=0.1, seed=0):
    """With values missing at random, but never a whole row."""
    rng = np.random.default_rng(seed)
    is_gap = rng.random(X.shape) < share
    is_gap[np.arange(len(X)), rng.integers(X.shape[1], size=len(X))] = False
    return np.where(is_gap, np.nan, X).astype(X.dtype)


def some_weights(n, seed=0):
    """Uneven weights, with some zeros but never the first few."""
    rng = np.random.default_rng(seed)
    return rng.uniform(0.1, 3, n) * ((rng.random(n) > 0.1) | (np.arange(n) < 5))


def assert_close(actual, expected, dtype=np.float64):
    """1e-9 relative in float64, except for entries far below the largest."""
    rtol, floor = (1e-9, 1e-13) if dtype == np.float64 else (2e-4, 2e-5)
    scale = np.max(np.abs(expected)) or 1e-17  # a unit vector's rounding, squared, is not 0
    assert_allclose(actual, expected, rtol=rtol, atol=floor * scale)


def same_partition(a, b):
    return len(set(zip(a.tolist(), b.tolist(), strict=True))) == len(set(a)) == len(set(b))


def assert_finite(result):
    for name, value in vars(result).items():
        if isinstance(value, np.ndarray | float):
            assert np.isfinite(value).all(), name
