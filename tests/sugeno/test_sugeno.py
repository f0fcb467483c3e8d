"""Sugeno models against their twin, on held-out rows, and on awkward data."""

import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sugeno_cases import assert_same_predictions, error, mackey_glass, surface
from support import assert_close, far_rows, overlapping_clusters, some_weights

import fastcluster_id as fc
from fastcluster_id.algorithms.sugeno import equations, examples, passes, ridge
from fastcluster_id.passes.rows import plain_rows

pytestmark = overlapping_clusters

X, Y = surface(300)


# More rules than terms, fewer, and more unknowns than rows; all ragged against the vectors.
@pytest.mark.parametrize(
    ("n", "d", "radius"), [(7, 1, 0.5), (333, 2, 0.3), (1301, 9, 1.6), (67, 5, 0.2), (21, 37, 3)]
)
@pytest.mark.parametrize(("order", "outputs"), [(1, None), (1, 3), (0, 1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_against_the_twin(n, d, radius, order, outputs, weighted):
    X, y = surface(n, d, outputs)
    options = {
        "order": order,
        "ridge": 0.01,
        "sample_weight": some_weights(n) if weighted else None,
    }
    model, twin = fc.sugeno(X, y, radius, **options), fc.reference.sugeno(X, y, radius, **options)
    new = surface(45, d, seed=1)[0]
    assert_array_equal(model.centers, twin.centers)
    assert_close(model.sigmas, twin.sigmas)
    assert_close(model.firing_strengths(new), twin.firing_strengths(new))
    assert_allclose(model.coefficients, twin.coefficients, rtol=1e-6, atol=1e-8)
    assert_same_predictions(model, twin, new)
    assert model.predict(new).shape == (45, *y.shape[1:])


def test_subtractive_arguments_go_by_the_joined_columns():
    options = {"squash": 1.1, "accept_ratio": 0.4, "reject_ratio": 0.1, "reduction": "first"}
    options |= {"radius": [0.3, 0.6, 0.5], "bounds": ([-1, 0, -3], [2, 25, 3])}
    model, fit = fc.sugeno(X, Y, **options), fc.subtractive(np.c_[X, Y], **options)
    assert_array_equal(model.centers, fit.centers[:, :2])
    assert_array_equal(model.sigmas[-1], fit.sigmas[:2])
    assert_array_equal(model.radius, options["radius"])


def test_no_ridge_is_plain_least_squares():
    model = fc.sugeno(X, Y, 0.6, ridge=0)
    design = model.firing_strengths(X)[:, :, None] * np.c_[X, np.ones(len(X))][:, None]
    expected = np.linalg.lstsq(design.reshape(len(X), -1), Y)[0]
    assert_allclose(model.coefficients.ravel(), expected, rtol=1e-6)


def test_a_huge_ridge_is_linear_regression():
    assert_same_predictions(fc.sugeno(X, Y, 0.3, ridge=1e15), LinearRegression().fit(X, Y), X)


def test_rules_from_fcm_against_the_twin():
    table, weights = np.c_[X, Y], some_weights(len(X)) + 0.1
    lows, extents = table.min(axis=0), np.ptp(table, axis=0)
    start = fc.fcm((table - lows) / extents, 4, m=1.6, sample_weight=weights).centers
    options = {"n_rules": 4, "m": 1.6, "ridge": 0.1, "sample_weight": weights}
    model = fc.sugeno(X, Y, **options)
    twin = fc.reference.sugeno(X, Y, init=lows + start * extents, **options)
    # The twin takes one more step, which the tolerance of FCM allows for.
    assert_allclose(model.centers / extents[:2], twin.centers / extents[:2], atol=1e-4)
    assert_allclose(model.sigmas, twin.sigmas, rtol=1e-4)
    assert_allclose(model.predict(X), twin.predict(X), atol=1e-3)
    assert model.radius is None


def test_float32_rows_are_fitted_in_float64():
    narrow = np.float32(X), np.float32(Y)
    assert_same_predictions(fc.sugeno(*narrow), fc.sugeno(*map(np.float64, narrow)), X)


@pytest.mark.parametrize("kind", [equations.ByRows, equations.ByUnknowns])
def test_left_out_errors_are_those_of_refits(kind):
    X, y = surface(40)
    X[0], w = X.max(axis=0) * 1.5, some_weights(40) + 0.1  # a row with a rule of its own
    premises = passes.Premises(X[:4], np.tile(0.7 * X.std(axis=0), (4, 1)))
    rows = plain_rows(X).subset(slice(None), w)
    system = kind(examples.Examples(rows, plain_rows(y[:, None])), premises, 1)
    strengths, terms = system.strengths(rows), system.terms(rows)
    targets = system.targets(plain_rows(y[:, None]))[:, 0]
    residuals, expected = targets - terms @ system.line[:, 0], []
    for i in range(40):
        A = np.delete(strengths[:, :, None] * terms[:, None], i, 0).reshape(39, -1)
        pull = A.T * np.delete(w, i)
        fit = np.linalg.solve(pull @ A + 0.3 * np.eye(12), pull @ np.delete(residuals, i))
        kept = strengths[i] * (w[i] * strengths[i] <= ridge._OWN_SHARE * (w @ strengths))
        expected.append(residuals[i] - np.kron(kept / kept.sum(), terms[i]) @ fit)
    assert_allclose(ridge._left_out(system, rows, targets, 0, np.array([0.3]))[:, 0], expected)


@pytest.mark.parametrize("radius", [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, "auto"])
@pytest.mark.parametrize("copies", [1, 2])
def test_the_default_is_never_much_worse_than_a_line(radius, copies):
    X, y = load_diabetes(return_X_y=True)
    training = np.tile(X[:300], (copies, 1)), np.tile(y[:300], copies)
    line = error(LinearRegression().fit(*training), X[300:], y[300:])
    assert error(fc.sugeno(*training, radius), X[300:], y[300:]) <= 1.15 * line


def test_luck_on_a_few_rows_is_not_taken_for_skill():
    for seed in range(40):
        rows = np.random.default_rng(seed).normal(size=(222, 7))
        X, y = rows[:, 1:], rows.sum(axis=1)
        line = error(fc.sugeno(X[:22], y[:22], 100), X[22:], y[22:])
        assert error(fc.sugeno(X[:22], y[:22]), X[22:], y[22:]) < 1.5 * line


@pytest.mark.parametrize("radius", [0.5, 0.3])
def test_the_default_keeps_what_plain_least_squares_gains(radius):
    X, y = mackey_glass()
    plain, default = (fc.sugeno(X[:500], y[:500], radius, ridge=ridge) for ridge in (0, "auto"))
    assert error(default, X[500:], y[500:]) <= 1.2 * error(plain, X[500:], y[500:]) < 0.015


@pytest.mark.parametrize("n", [300, 20_000])
def test_the_bare_call_follows_a_curve_with_few_rules(n):
    model = fc.sugeno(*surface(n))
    assert 2 <= model.n_rules <= 12
    assert error(model, *surface(500, seed=1, noise=0)) < 0.1  # a line has 0.5


def test_a_plane_needs_one_rule():
    assert_allclose(fc.sugeno(X, X @ [2, -3] + 4).coefficients, [[2, -3, 4]])


def test_the_automatic_choices_can_be_passed_again():
    y = np.c_[Y, np.random.default_rng(0).normal(size=len(Y))]
    model = fc.sugeno(X, y)
    assert model.ridge[1] > 100 * model.ridge[0]  # noise is not worth following
    assert_same_predictions(fc.sugeno(X, y, model.radius, ridge=model.ridge), model, X)


@pytest.mark.parametrize("seed", range(6))
def test_properties(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(30, 200), rng.integers(1, 5)
    (X, y), radius = surface(n, d, seed=seed), ["auto", 0.3, 0.7][seed % 3]
    X.flags.writeable = y.flags.writeable = False
    counts, order = rng.integers(4, size=n), rng.permutation(n)
    model = fc.sugeno(X, y, radius, sample_weight=counts)
    assert_allclose(model.firing_strengths(X).sum(axis=1), 1)

    repeated = fc.sugeno(X.repeat(counts, axis=0), y.repeat(counts), radius)
    assert_same_predictions(repeated, model, X)
    assert_same_predictions(fc.sugeno(X, y, radius, sample_weight=counts * 1e-40), model, X)
    ignored = np.where(counts[:, None], X, 1e140), np.where(counts, y, -1e140)
    assert_same_predictions(fc.sugeno(*ignored, radius, sample_weight=counts), model, X)

    factors = 10.0 ** rng.integers(-60, 60, d)
    moved = (X + 1e4) * factors
    other = fc.sugeno(moved, 7 - 1e30 * y, radius, sample_weight=counts)
    assert_allclose(other.predict(moved) / -1e30, model.predict(X), atol=1e-6)
    if radius == 0.7:  # ties between lone rows go to the first
        assert_same_predictions(fc.sugeno(X[order], y[order], 0.7), fc.sugeno(X, y, 0.7), X)


@pytest.mark.parametrize("options", [{}, {"radius": 0.4, "ridge": 0}, {"n_rules": 8}], ids=str)
def test_constant_and_collinear_columns(options):
    def widened(X):
        return np.c_[X, np.full(len(X), 1.7e18), 3 * X[:, 0] - X[:, 1] / 10]

    model, (new, truth) = fc.sugeno(widened(X), Y, **options), surface(200, seed=1, noise=0)
    assert error(model, widened(new), truth) < 0.2
    assert_array_equal(model.predict(widened(new) * [1, 1, 0, 1]), model.predict(widened(new)))


@pytest.mark.parametrize("options", [{}, {"radius": 0.2, "ridge": 0}, {"n_rules": 1}], ids=str)
@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.filterwarnings("ignore:With ridge=0")
def test_nothing_to_learn(options, order):
    def predicted(X, y):
        return fc.sugeno(X, y, order=order, **options).predict([[3, -40]])

    assert_allclose(predicted(X, np.full(len(X), 0.1)), 0.1)
    assert_allclose(predicted(np.ones_like(X), Y), Y.mean())
    assert_allclose(predicted(X[:1], Y[:1]), Y[0])


def test_a_rule_for_each_distinct_row():
    model = fc.sugeno([0, 0, 1, 1, 5], [1, 1, 4, 4, 2], n_rules=3, order=0, ridge=0)
    assert_allclose(model.predict([-9, 0.9, 4]), [1, 4, 2])


@far_rows
def test_far_rows_follow_the_nearest_rule():
    model, far = fc.sugeno(X[:, 0], Y, 0.4), np.array([-1e9, 1e3])
    slopes, constants = model.coefficients[[model.centers.argmin(), model.centers.argmax()]].T
    assert_allclose(model.predict(far), slopes * far + constants)
    assert np.isfinite(fc.sugeno(X * 1e-100, Y, 0.4).predict([[1e140, -1e140]])).all()


def test_the_same_bits_on_any_number_of_threads():
    X, y, found = *surface(20_000), []
    most = numba.get_num_threads()
    try:
        for threads in 1, most:
            numba.set_num_threads(threads)
            model = fc.sugeno(X, y, 0.4)
            found.append((model.consequents.tobytes(), model.predict(X).tobytes()))
    finally:
        numba.set_num_threads(most)
    assert found[0] == found[1]


def test_no_memory_for_each_row():
    X, y = surface(600_000)
    fc.sugeno(X[:30_000], y[:30_000])  # the compiler's memory does not count
    tracemalloc.start()
    try:
        model = fc.sugeno(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * len(X) * model.n_rules / 2


@pytest.mark.parametrize(
    ("options", "cause"), [({"radius": 0.2}, "radius=0.2 gives"), ({"n_rules": 500}, "n_rules=500")]
)
def test_too_many_unknowns(options, cause):
    with pytest.raises(ValueError, match=f"{cause}.* too many unknowns.* at most 372 rules"):
        fc.sugeno(*surface(4500, 10), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": None}, "y must hold the values to predict"),
        ({"y": Y[1:]}, "each of the 300 rows of X; got 299"),
        (
            {"y": np.where(np.arange(300) == 4, np.nan, Y)},
            r"y has a missing value \(NaN\) at row 4",
        ),
        ({"X": np.where(np.eye(300, 2), np.nan, X)}, "X has a missing value"),
        ({"y": ["low", "high"] * 150}, "of y holds text"),
        ({"y": 0.5}, "y must be an array"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "y has the index .* another order"),
        ({"order": 2}, "order must be 0 or 1"),
        ({"ridge": -1}, "ridge must be at least 0"),
        ({"ridge": "cv"}, "ridge must be a number"),
        ({"radius": [0.5, 0.5]}, r"radius must have one number for each column, 3 in all"),
        ({"radius": 0.5, "n_rules": 3}, "got both"),
        ({"n_rules": 0}, "n_rules must be an integer"),
        ({"n_rules": 301}, "n_rules must be at most the number of rows, 300"),
        ({"X": [0, 1, 1], "y": [0, 1, 1], "n_rules": 3}, "n_rules must .* distinct rows, 2"),
        ({"bounds": (0, 1)}, "bounds must contain the data"),
        ({"reject_ratio": 0, "accept_ratio": 0, "squash": 1e-6}, "No radius gives 12 rules"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fc.sugeno(**{"X": X, "y": Y} | changes)
