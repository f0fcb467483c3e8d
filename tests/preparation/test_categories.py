"""The argument `categorical`, through every kind of table and function."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mixed import AS_IT_IS, NUMBERS, OMIT, SIZES, birds, prepared_by_hand
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import WITH_CENTERS, WITH_K, overlapping_clusters, same_partition

import fastcluster_id as fc

pytestmark = overlapping_clusters
TABLE, GAPPY = birds(), birds(gaps=0.1)
KINDS = np.arange(len(TABLE)) % 3
FORMS = {
    "pandas": lambda table: table,
    "categories": lambda table: table.astype({"island": "category", "name": "category"}),
    "nullable": lambda table: table.convert_dtypes(),
    "objects": lambda table: table.astype(object),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "array": lambda table: table.to_numpy(),
    "lists": lambda table: table.to_numpy().tolist(),
}


@pytest.mark.parametrize("name", WITH_K)
def test_it_equals_indicators_by_hand(name):
    Z, method = prepared_by_hand(TABLE), getattr(fc, name)
    fit = method(TABLE, 3, **AS_IT_IS)
    assert fit.feature_names == tuple(Z.columns)
    assert_allclose(fit.transform(TABLE), Z, atol=1e-12)
    assert_array_equal(fit.labels, method(fit.transform(TABLE), 3).labels)
    if name in WITH_CENTERS:
        assert_array_equal(fit.predict(TABLE.iloc[:, :0:-1]), fit.labels)
        assert fit.predict(TABLE.iloc[4]) == fit.labels[4]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_fit_and_is_filled_in_kind(form):
    table = FORMS[form](GAPPY)
    fit = fc.fcm(table, 3, **AS_IT_IS, **OMIT)
    assert_allclose(fit.transform(table), prepared_by_hand(GAPPY), atol=1e-12)
    assert same_partition(fit.labels, KINDS)
    filled = fit.fill(table)
    assert type(filled) is type(table)
    frame = filled.to_pandas() if form in ("polars", "arrow") else pd.DataFrame(filled)
    frame.columns = GAPPY.columns
    assert not frame.isna().any(axis=None)
    assert (frame.astype(object) == GAPPY.astype(object))[GAPPY.notna()].all(axis=None)
    commonest = np.take(["Dream", "Biscoe", "Torgersen"], KINDS)
    assert (frame["island"] == commonest)[GAPPY["island"].isna()].all()


def test_centres_hold_each_levels_share_and_can_start_a_fit():
    fit = fc.kmeans(TABLE, 3, **AS_IT_IS)
    shares = (TABLE["island"] == "Dream").groupby(fit.labels).mean()
    assert_allclose(fit.centers[:, fit.feature_names.index("island=Dream")], shares, atol=1e-12)
    for start in fit.centers, TABLE.head(3), pd.DataFrame(fit.centers, columns=fit.feature_names):
        assert_array_equal(fc.kmeans(TABLE, 3, init=start, **AS_IT_IS).labels, fit.labels)
    centers = fc.tables.centers(fit)
    assert centers["island"].tolist() == ["Dream", "Biscoe", "Torgersen"]
    assert_allclose(centers[NUMBERS], TABLE[NUMBERS].groupby(fit.labels).mean())


def test_listed_columns_are_categories_whatever_their_dtype():
    table = TABLE[NUMBERS].assign(code=KINDS * 10)
    for chosen in ["code"], "code", [3], -1:
        fit = fc.kmeans(table, 3, scale="range", categorical=chosen)
        assert fit.feature_names[3:] == ("code=0", "code=10", "code=20")
    assert fc.tables.profiles(table, fit)["code"].tolist() == [0, 10, 20]
    assert_array_equal(fit.predict(table.astype(float)), fit.labels)
    array = fc.kmeans(table.to_numpy(), 3, scale="range", categorical=[3])
    assert_array_equal(array.centers, fit.centers)


@pytest.mark.parametrize("form", ["pandas", "arrow", "enum"])
def test_an_ordered_category_counts_by_its_rank(form):
    table = TABLE[["age"]].assign(size=pd.Series(SIZES.categories[KINDS], dtype=SIZES))
    if form == "enum":
        table = pl.from_pandas(table).cast({"size": pl.Enum(list(SIZES.categories))})
    table = FORMS.get(form, lambda table: table)(table)
    fit = fc.kmeans(table, 3, scale="range", categorical="auto")
    assert_array_equal(fit.transform(table)[:, 1], KINDS / 2)
    assert fc.tables.centers(fit)["size"].tolist() == ["small", "medium", "large"]
    with pytest.raises(ValueError, match=r"'huge'.*'size'.*no rank"):
        fit.predict(pd.DataFrame({"age": [3.0], "size": ["huge"]}))


def test_a_new_level_matches_no_centre():
    fit = fc.fcm(TABLE, 3, **AS_IT_IS)
    assert not fit.transform(TABLE.head(2).assign(island="Anvers"))[:, 1:4].any()
    with pytest.warns(UserWarning, match="never saw.*'island'"):
        fit.predict(TABLE.head(1).assign(island="DREAM"))


def test_many_levels_are_capped():
    rng = np.random.default_rng(0)
    towns = [f"town {chr(97 + i % 26)}{i // 26}x" for i in rng.integers(900, size=3000)]
    table = pd.DataFrame({"x": rng.normal(size=3000), "town": towns})
    with pytest.warns(UserWarning, match="levels in column 1 .*100 commonest"):
        assert fc.kmeans(table, 2, **AS_IT_IS).centers.shape == (2, 101)
    assert fc.kmedoids(table, 2, metric="gower").centers.shape == (2, 2)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["1.5", "2.5", "#DIV/0!", "4", "1.5", "2.5"], "#DIV/0!.*na_values"),
        (["kg", "1", "2", "1", "2", "1"], "skiprows"),
        (["1,5", "2,5", "3,25", "4,5", "1,5", "2,5"], "decimal=','"),
        (["1,5", "1,5", "2,5", "2,5", "1,5", "2,5"], "decimal=','"),
        (["-", "-", "-", "-", "3", "4"], "among numbers|text such as '-'"),
        (["12%", "15%", "12%", "40%", "7%", "9%"], "remove its units"),
        (["Rp 1.200", "Rp 900", "Rp 900", "Rp 50", "Rp 75", "Rp 20"], "remove its units"),
        (["1 200", "3 400", "5 600", "7 800", "1 200", "3 400"], "remove its units"),
        ([f"Rs. {1000 + 7 * i}" for i in range(20)], "remove its units"),
        ([f"{150 + i}/{80 + i}" for i in range(20)], "remove its units"),
        ([f"{i}.9 ± 1.{i}" for i in range(20)], "remove its units"),
        (["2024-01-05", "2024-01-05", "2024-02-01"] * 2, "Dates"),
        (["5 Jan 2024", "6 Feb 2024", "7 Mar 2024"] * 2, "Dates"),
    ],
    ids=lambda value: value[2] if isinstance(value, list) else "",
)
def test_misread_numbers_pass_as_neither_categories_nor_names(cells, words):
    text = "a;b\n" + "".join(f"{i * i % 7}.5;{cell}\n" for i, cell in enumerate(cells))
    for table in pd.read_csv(io.StringIO(text), sep=";"), pl.read_csv(text.encode(), separator=";"):
        with pytest.raises(TypeError, match=words) as refusal:
            fc.kmeans(table, 2, **AS_IT_IS)
        assert "'b'" in str(refusal.value)


@pytest.mark.parametrize(
    "levels",
    [["1st", "2nd", "3rd"], ["<18", "18-65", "65+"], ["A1", "B2", "C3"], ["2WD", "4WD", "6WD"]],
)
def test_levels_with_digits_are_categories(levels):
    fit = fc.kmeans(TABLE[["age"]].assign(group=levels * 30), 3, **AS_IT_IS)
    assert fc.tables.centers(fit)["group"].tolist() == levels


def test_numbered_names_and_listed_codes_beside_auto():
    table = TABLE.assign(name=[f"Desa {i}" for i in range(90)], code=KINDS)
    fit = fc.kmeans(table, 3, scale="range", categorical=["auto", "code"])
    assert "Names, not clustered: name" in repr(fit) and "code=2" in fit.feature_names


def test_totals_above_a_footnote_draw_a_warning():
    total = TABLE[NUMBERS].sum().to_frame().T.assign(name="Total")
    table = pd.concat([TABLE[["name", *NUMBERS]], total, pd.DataFrame({"name": ["Source: us"]})])
    with pytest.warns(UserWarning, match="Row 90 of X looks like the total"):
        fc.kmeans(table, 3, **AS_IT_IS, **OMIT)


def test_intervals_and_records_are_filled_in_kind():
    table = TABLE[NUMBERS].assign(size=pd.cut(TABLE["mass (g)"], 3))
    holed = table.assign(size=table["size"].mask(table.index % 9 == 0))
    pd.testing.assert_frame_equal(fc.kmeans(holed, 3, **AS_IT_IS, **OMIT).fill(holed), table)
    records = GAPPY.to_records(index=False)
    filled = fc.kmeans(records, 3, **AS_IT_IS, **OMIT).fill(records)
    assert not pd.DataFrame(filled).isna().any(axis=None)


def test_unknown_columns_dates_and_unlisted_text_are_named():
    with pytest.raises(ValueError, match="no column 'isle'"):
        fc.fcm(TABLE, 3, categorical=["isle"])
    with pytest.raises(TypeError, match=r"'seen'.*dates"):
        fc.fcm(TABLE.assign(seen=pd.Timestamp("2024-01-05")), 3, categorical="auto")
    with pytest.raises(TypeError, match=r"'name'.*categorical='auto'"):
        fc.fcm(TABLE, 3, categorical=["island"])
    with pytest.raises(ValueError, match="nothing to cluster"):
        fc.fcm(TABLE[["name"]], 3, categorical="auto")


def test_row_numbers_draw_a_warning():
    for table in (
        TABLE.assign(No=range(1, 91)),
        TABLE.assign(urut=range(1, 91)).sample(70, random_state=0),
    ):
        with pytest.warns(UserWarning, match=f"merely to be numbered by.*{table.columns[-1]}"):
            fc.kmeans(table, 3, **AS_IT_IS)


def test_an_empty_column_is_left_out():
    fit = fc.kmeans(table := TABLE.assign(notes=np.nan), 3, **AS_IT_IS)
    assert "Empty, not clustered: notes" in repr(fit)
    assert_array_equal(fit.predict(table), fc.kmeans(TABLE, 3, **AS_IT_IS).labels)


def test_dask_frames():
    table = GAPPY.sort_values("island").reset_index(drop=True)  # so chunks lack some levels
    options = {"init": TABLE.head(3), "tol": 0, "max_iter": 5, **AS_IT_IS, **OMIT}
    chunks = dd.from_pandas(table, 4)
    fit, whole = fc.fcm(chunks, 3, **options), fc.fcm(table, 3, **options)
    assert fit.feature_names == whole.feature_names
    assert_allclose(fit.centers, whole.centers, rtol=1e-9)
    assert_allclose(fit.transform(chunks).compute(), whole.transform(table), atol=1e-12)
    assert_array_equal(fit.predict(chunks), whole.labels)
    assert_array_equal(fit.labels, whole.labels)
    assert not fit.fill(chunks).compute().isna().any(axis=None)
    rules = (fc.subtractive(t, 0.6, categorical="auto") for t in (dd.from_pandas(TABLE, 4), TABLE))
    assert_array_equal(*(fit.centers for fit in rules))


def test_subtractive_clustering_and_rules():
    fit = fc.subtractive(TABLE, 0.6, categorical="auto")
    assert same_partition(
        fc.subtractive(TABLE.drop(columns="ringed"), 0.6, categorical="auto").labels, KINDS
    )
    assert_array_equal(fit.predict(TABLE), fit.labels)
    plain = fc.subtractive(fit.transform(TABLE), 0.6, bounds=(0, 1))
    assert_allclose(plain.memberships, fit.memberships, atol=1e-12)
    for radius in [0.6] * 5, pd.Series(0.6, TABLE.columns[:0:-1]):
        again = fc.subtractive(TABLE, radius, bounds=fit.bounds, categorical="auto")
        assert_array_equal(again.centers, fit.centers)

    y = 2 * TABLE["age"] + 5 * (TABLE["island"] == "Dream")
    for options in {}, {"n_rules": 2}, {"radius": 0.8}:
        model = fc.sugeno(TABLE, y, categorical="auto", **options)
        assert_allclose(model.predict(TABLE.iloc[:, ::-1]), y, atol=1e-3)
    assert "island=Dream" in model.describe()


@pytest.mark.parametrize("name", fc.estimators.__all__)
def test_estimators(name):
    kind, y = getattr(fc.estimators, name), TABLE["age"]
    options = {"n_clusters": 3, **AS_IT_IS} if hasattr(kind, "scale") else {"categorical": "auto"}
    model = clone(kind(**options)).fit(TABLE, y)
    assert list(model.feature_names_in_) == list(TABLE.columns)
    if name == "SugenoRegressor":
        assert model.score(TABLE, y) > 0.999
    elif name != "HierarchicalClustering":
        assert_array_equal(model.predict(TABLE), model.labels_)
    if hasattr(model, "objective_"):
        fit = model.result_
        distances = fc.distances(fit.transform(TABLE), fit.scaled_centers)
        assert_allclose(model.transform(TABLE), distances, atol=1e-9)
        wanted = fit.log_likelihood if name == "GathGeva" else -fit.objective
        assert model.score(TABLE) == pytest.approx(wanted)


def test_a_callable_start_sees_the_clustered_rows():
    def first_rows(rows, k, random_state):
        assert_allclose(rows, prepared_by_hand(TABLE), atol=1e-12)
        return rows[:k]

    model = fc.estimators.KMeans(3, init=first_rows, n_init=1, **AS_IT_IS).fit(TABLE)
    assert_array_equal(model.labels_, KINDS)
