"""A valid call of every public function. Fits are found; add the name of any other below."""

import dataclasses
import inspect
from functools import cache
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import FITS, FUZZY, WITH_CENTERS

import fastcluster_id as fc

STEPS = [
    "distances",
    "update_memberships",
    "update_typicalities",
    "memberships_from_distances",
    "typicalities_from_distances",
    "update_centers",
    "fcm_objective",
    "estimate_omega",
    "potentials",
    "reduce_potentials",
]
METHODS = [f"{fit}:predict" for fit in WITH_CENTERS]
METHODS += [f"{fit}:predict_memberships" for fit in FUZZY]
TWINNED = [*FITS, "linkage", *STEPS, *METHODS]
FAST = [*TWINNED, "select_n_clusters", *(f"metrics.{name}" for name in fc.metrics.__all__)]
REFERENCE = [f"reference.{name}" for name in TWINNED]
FUNCTIONS = FAST + REFERENCE

N, NAMES = 36, ["a", "b", "c"]
LABELS = np.arange(N) % 3
CENTERS = np.array([[10.0, 20, 90], [60, 100, 15], [110, 30, 50]])
# Small whole numbers, which every dtype holds exactly.
X = CENTERS[LABELS] + np.random.default_rng(0).integers(-8, 9, (N, 3))
U = np.where(np.eye(3)[LABELS], 6.0, 1.0) / 8
#: What a parameter of each name is given.
ARRAYS = {
    "X": X,
    "Y": CENTERS,
    "centers": CENTERS,
    "squared_distances": X,
    "memberships": U,
    "U": U,
    "omega": np.array([90.0, 100, 120]),
    "potentials": 1.0 + np.arange(N),
    "labels": LABELS,
}
OPTIONAL_ARRAYS = {
    "sample_weight": 1.0 + np.arange(N) % 4,
    "init": CENTERS,
    "init_memberships": U,
    "omega": ARRAYS["omega"],
    "Y": CENTERS,
    "radius": np.array([0.5, 0.25, 0.5]),
}


def resolve(name, training=X):
    fit, _, method = name.partition(":")
    if method:
        return getattr(fitted(fit) if training is X else call(fit, X=training), method)
    return attrgetter(name)(fc)


@cache
def fitted(name):
    return call(name)


def parameters(name):
    return ["X"] if ":" in name else inspect.signature(resolve(name)).parameters


def arguments(name):
    """A valid call."""
    if ":" in name:
        return {"X": X}
    known = ARRAYS | {"n_clusters": 3, "center_index": 4, "candidates": [2, 3]}
    found = {}
    for key, parameter in parameters(name).items():
        if key == "result":
            found[key] = fitted("fcm")
        elif key in known and (parameter.default is parameter.empty or key not in ARRAYS):
            found[key] = known[key]
    if name.startswith("reference.") and "init" in parameters(name):
        found["init"] = optional_array(name, "init")
    return found


def optional_array(name, key):
    return np.arange(3) if key == "init" and "kmedoids" in name else OPTIONAL_ARRAYS[key]


def call(name, **changes):
    given = arguments(name) | changes
    if name.startswith("reference.") and "init_memberships" in changes:
        del given["init"]
    return resolve(name)(**given)


def arrays(name):
    """Every array that a function can take."""
    found = {key: optional_array(name, key) for key in parameters(name) if key in OPTIONAL_ARRAYS}
    if name == "select_n_clusters":
        found["sample_weight"] = OPTIONAL_ARRAYS["sample_weight"]
    if name.startswith("reference."):  # it checks the tables and the weights only
        found = {key: value for key, value in found.items() if key not in ("omega", "radius")}
    required = {key: value for key, value in arguments(name).items() if key in ARRAYS}
    if name.startswith("reference."):
        required = {key: value for key, value in required.items() if value.ndim == 2}
    return required | found


def outputs(result):
    """Every number in a result, by name."""
    if isinstance(result, fc.Selection):
        return outputs(result.best) | {f"score {key}": v for key, v in result.scores.items()}
    if dataclasses.is_dataclass(result):
        result = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    elif not isinstance(result, dict):
        result = {"value": result}
    result = result | {"row_marks": None}  # which only a frame has
    return {key: v for key, v in result.items() if isinstance(v, np.ndarray | np.number | float)}


def assert_same(actual, expected):
    actual, expected = outputs(actual), outputs(expected)
    assert expected
    assert actual.keys() == expected.keys()
    for key in expected:
        assert_array_equal(actual[key], expected[key], err_msg=key, strict=True)


def taking(key, names=FUNCTIONS):
    return [name for name in names if key in parameters(name)]


def each_array(where=lambda key, value: True, names=FUNCTIONS):
    pairs = [(name, key) for name in names for key, v in arrays(name).items() if where(key, v)]
    return pytest.mark.parametrize(("name", "key"), pairs)


def holds_numbers(key, value):
    return value.dtype.kind == "f"


def is_table(key, value):
    return value.ndim == 2


def frame(values, library=pd):
    if values.ndim == 1:
        return library.Series(values)
    return library.DataFrame(dict(zip(NAMES, values.T, strict=True)))
