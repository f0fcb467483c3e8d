"""Every method on repeated rows, constant columns and huge outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    DTYPES,
    FITS,
    SHAPED,
    TIMESTAMP,
    WITH_K,
    assert_finite,
    blobs,
    functions,
    run_fit,
    same_partition,
    unshaped,
)


@pytest.mark.parametrize("n", [1, 40])
@pytest.mark.parametrize("row", [[3.0, -4.0], [0.1, 0.7], [0.0, 0.0]])
@pytest.mark.parametrize("fit", functions(FITS))
def test_one_row_or_its_repeats(fit, row, n):
    result = run_fit(fit, [row] * n, 1)
    assert_finite(result)
    assert result.labels.tolist() == [0] * n
    if hasattr(result, "centers"):
        assert_allclose(result.centers, [row], rtol=1e-14)
    if hasattr(result, "memberships"):
        assert_allclose(result.memberships, 1)


@pytest.mark.parametrize("repeats", [1, 7])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fit", functions(WITH_K))
def test_a_cluster_for_each_distinct_row(fit, dtype, repeats):
    rows = blobs(6, 3, 2, dtype)[0]
    result = fit(np.tile(rows, (repeats, 1)), 6)
    assert_finite(result)
    assert result.labels.tolist() == list(range(6)) * repeats
    if hasattr(result, "centers"):
        assert_allclose(result.centers, rows, rtol=10 * np.finfo(dtype).eps)
    if hasattr(result, "memberships"):
        assert_allclose(result.memberships, np.eye(6)[result.labels], atol=1e-9)
    if hasattr(result, "typicalities"):
        share = 1 / repeats if fit.__name__ == "fpcm" else 1
        assert_allclose(result.typicalities, share * np.eye(6)[result.labels], atol=1e-9, rtol=1e-7)


@pytest.mark.parametrize("value", [0, 0.1, 1e9, TIMESTAMP])
@pytest.mark.parametrize("fit", functions(FITS))
def test_a_constant_column_changes_nothing(fit, value):
    X = blobs(90, 2, 3, spread=20)[0]
    plain, result = run_fit(fit, X, 3), run_fit(fit, np.insert(X, 1, value, axis=1), 3)
    assert_finite(result)
    assert_array_equal(result.labels, plain.labels)
    if hasattr(result, "centers"):
        assert_allclose(result.centers, np.insert(plain.centers, 1, value, axis=1), rtol=1e-7)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("fit", functions(sorted(set(unshaped(FITS)) - {"noise_fcm"})))
@pytest.mark.filterwarnings("ignore:.*those rows were left out")
def test_a_huge_outlier_gives_a_finite_result(fit, dtype):
    X = np.vstack([blobs(60, 2, 2, spread=20)[0], [1e20, 0]]).astype(dtype)
    result = run_fit(fit, X, 3)
    assert_finite(result)
    if fit.__name__ in WITH_K:
        assert same_partition(result.labels, np.append(fit(X[:-1], 2).labels, 2))


@pytest.mark.filterwarnings("ignore::fastcluster_id.AdaptedDefaultWarning")
@pytest.mark.parametrize("fit", functions([*SHAPED, "noise_fcm"]))
def test_the_robust_methods_give_a_huge_outlier_no_cluster(fit):
    X = np.vstack([blobs(60, 2, 2, spread=20)[0], [1e20, 0]])
    result = fit(X, 2)
    assert_finite(result)
    assert same_partition(result.labels[:-1], fit(X[:-1], 2).labels)
