"""Every form that holds the same numbers gives the same result, in every public function."""

import inspect
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catalogue import (
    CENTERS,
    FAST,
    FUNCTIONS,
    NAMES,
    REFERENCE,
    STEPS,
    N,
    U,
    X,
    arguments,
    arrays,
    assert_same,
    call,
    each_array,
    frame,
    outputs,
    parameters,
    taking,
)
from numpy.testing import assert_allclose, assert_array_equal
from support import WITH_CENTERS, WITH_K_CENTERS, far_rows, functions

import fastcluster_id as fc


def test_every_public_function_is_listed():
    for prefix, module in [("", fc), ("metrics.", fc.metrics), ("reference.", fc.reference)]:
        public = {name for name in module.__all__ if inspect.isfunction(getattr(module, name))}
        # The last two take other arguments, and have their own tests of them.
        assert {prefix + name for name in public - {"load", "stability", "sugeno"}} <= set(
            FUNCTIONS
        )


def unaligned(values):
    raw = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    raw[...] = values
    return raw


def forms(values, folder):
    np.save(folder / "values.npy", values)
    yield "list", values.tolist()
    yield "tuple of rows", tuple(values)
    yield "Fortran order", np.asfortranarray(values)
    yield "strided", np.repeat(values, 2, axis=-1)[..., ::2]
    yield "reversed", values[::-1].copy()[::-1]
    yield "swapped bytes", values.astype(values.dtype.newbyteorder())
    yield "unaligned", unaligned(values)
    yield "read-only", np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape)
    yield "memmap", np.load(folder / "values.npy", mmap_mode="r")
    yield "nothing masked", np.ma.array(values, mask=False)
    yield "pandas", frame(values)
    yield "polars", frame(values, pl)
    yield "Arrow", (arrow := frame(values, pl).to_arrow())
    yield (
        "Arrow in pieces",
        pa.chunked_array([arrow[:1], arrow[1:]])
        if values.ndim == 1
        else pa.concat_tables([arrow[:1], arrow[1:]]),
    )
    if (values == values.round()).all():
        for dtype in ("i1", "u1", "i2", ">u2", "i4", "u4", "i8", "u8"):
            yield dtype, values.astype(dtype)
        yield "polars integers", frame(values.astype(np.int16), pl)
    if values.dtype.kind == "f":
        yield "long double", values.astype(np.longdouble)
        yield "objects", values.astype(object)
        yield "decimals", np.frompyfunc(Decimal, 1, 1)(values)
        yield "nullable", frame(values).convert_dtypes()
    if values.ndim == 2:
        yield "one block", pd.DataFrame(values, columns=NAMES)
        yield "mixed dtypes", frame(values).astype({"a": np.float32, "b": "Float64"})
        yield "records", frame(values).to_records(index=False)


@pytest.fixture(scope="module")
def forms_of(tmp_path_factory):
    made = {}

    def forms_of(values):
        if (key := values.tobytes()) not in made:
            made[key] = dict(forms(values, tmp_path_factory.mktemp("forms")))
        return made[key]

    return forms_of


@each_array(names=FAST)
def test_any_form_gives_the_clean_result(name, key, forms_of):
    clean = arrays(name)[key]
    expected = call(name, **{key: clean})
    for form, values in forms_of(clean).items():
        try:
            assert_same(call(name, **{key: values}), expected)
        except Exception as error:
            error.add_note(f"given as: {form}")
            raise


@pytest.mark.parametrize("name", taking("X", REFERENCE))
@pytest.mark.parametrize("form", ["list", ">u2", "nullable", "polars", "Arrow"])
def test_the_reference_takes_those_forms_too(name, form, forms_of):
    assert_same(call(name, X=forms_of(X)[form]), call(name))


@pytest.mark.filterwarnings("ignore::fastcluster_id.CoincidentCentersWarning")
@each_array(lambda key, value: key in ("X", "U", "memberships", "sample_weight"), FAST)
@far_rows
def test_booleans_are_zeros_and_ones(name, key):
    flags = {"X": X > 55, "sample_weight": np.arange(N) % 4 > 0}.get(key, U > 0.5)
    assert_same(call(name, **{key: flags}), call(name, **{key: flags.astype(float)}))


@pytest.mark.parametrize("name", taking("X"))
def test_one_dimension_is_one_column(name):
    if ":" in name:
        fit, method = name.split(":")
        start = {"init": CENTERS[:, :1]} if np.ndim(arguments(fit).get("init")) == 2 else {}
        function = getattr(call(fit, X=X[:, 0], **start), method)
        assert_same(function(X[:, 0]), function(X[:, :1]))
        return
    wide = [key for key, v in arguments(name).items() if v is X or v is CENTERS]
    more = {"result": fc.fcm(X[:, 0], 3)} if "result" in parameters(name) else {}
    expected = call(name, **{key: arguments(name)[key][:, :1] for key in wide}, **more)
    for form in (np.array, list, pd.Series):
        flat = {key: form(arguments(name)[key][:, 0]) for key in wide}
        if form is np.array and name in ("linkage", "hierarchical"):  # 9 rows have N pairs
            with pytest.raises(ValueError, match="condensed distances"):
                call(name, **flat)
        else:
            assert_same(call(name, **flat, **more), expected)


@each_array()
def test_inputs_are_neither_modified_nor_kept(name, key):
    given = {k: v.copy() for k, v in arguments(name).items() if isinstance(v, np.ndarray)}
    if key == "init_memberships":
        given.pop("init", None)
    given[key] = arrays(name)[key].copy()
    before = {k: v.copy() for k, v in given.items()}
    spherical = name in taking("metric", [*WITH_CENTERS, *STEPS]) and key != "omega"
    for metric in [{}, {"metric": "cosine"}] if spherical else [{}]:
        results = outputs(call(name, **given, **metric)).values()
        for k, values in given.items():
            assert_array_equal(values, before[k])
            assert values.flags.writeable
            assert not any(np.shares_memory(values, result) for result in results)


@pytest.mark.parametrize("fit", functions(WITH_K_CENTERS))
def test_integers_do_not_wrap(fit):
    values = [0, 1, 254, 255]
    result = fit(np.array(values, np.uint8), 2)
    assert_array_equal(result.centers, fit(np.array(values, float), 2).centers, strict=True)
    assert result.labels.tolist() == [0, 0, 1, 1]
    assert_allclose(result.centers, [[0.5], [254.5]], atol=0.5)
