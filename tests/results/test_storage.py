"""Saved results come back whole, in this release and later ones, or fail clearly."""

import os
import pickle
from dataclasses import fields, replace
from functools import partial
from itertools import product
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from support import EIGHT_ROWS, WITH_CENTERS, run_fit
from support import FITS as KINDS

import fastcluster_id as fc

SAVED = Path(__file__).parents[1] / "saved"
FRAME = pd.DataFrame(EIGHT_ROWS, columns=["luas (m²)", "harga $"], dtype=float)
FITS = {
    "kmeans": lambda X: fc.kmeans(X, 2),
    "fcm": lambda X: fc.fcm(X, 2, m=1.5),
    "pcm": lambda X: fc.pcm(X, 2, variant="1996", omega_factor=0.5),
    "pfcm": lambda X: fc.pfcm(X, 2, a=2, b=0.5, eta=3),
    "subtractive": lambda X: fc.subtractive(X, 0.8),
    "kmedoids": lambda X: fc.kmedoids(X, 2, metric="minkowski", p=np.inf),
    "hierarchical": lambda X: fc.hierarchical(X, 2, method="average"),
}
FIRST_KINDS = list(FITS)
SECOND_KINDS = [file.name.removesuffix("-2.npz") for file in SAVED.glob("*-2.npz")]
MIXED = FRAME.assign(
    desa=list("ABCDEFGH"),
    tanah=["liat", "pasir"] * 4,
    kelas=pd.Categorical(list("RTTTRTRR"), list("RST"), ordered=True),
).reindex(range(9))
FITS |= {kind: partial(run_fit, getattr(fc, kind), k=2) for kind in KINDS if kind not in FITS}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.npz"


def assert_same(loaded, result):
    assert type(loaded) is type(result)
    for field in fields(result):
        found, wanted = getattr(loaded, field.name), getattr(result, field.name)
        assert type(found) is type(wanted), field.name
        assert_array_equal(found, wanted, strict=True)


def rewrite(path, **changes):
    with np.load(path) as saved:
        entries = dict(saved) | changes
    np.savez(path, **{name: value for name, value in entries.items() if value is not None})


@pytest.mark.parametrize("X", [FRAME, np.float32(EIGHT_ROWS)], ids=["frame", "float32"])
@pytest.mark.parametrize("kind", FITS)
def test_round_trip(kind, X, path):
    result = replace(FITS[kind](X), dominant_column=1)
    result.save(path)
    loaded = fc.load(str(path))
    assert_same(loaded, result)
    assert repr(loaded) == repr(result)


@pytest.mark.parametrize("kind", WITH_CENTERS)
def test_without_rows_it_still_predicts(kind, path):
    result = FITS[kind](FRAME)
    result.save(path, keep_rows=False)
    fc.load(path).save(path)
    loaded = fc.load(path)
    assert loaded.labels is None
    assert getattr(loaded, "memberships", None) is getattr(loaded, "typicalities", None) is None
    assert_array_equal(loaded.predict(FRAME.iloc[:, ::-1]), result.labels)
    assert "harga $" in repr(loaded)


@pytest.mark.parametrize(
    ("kind", "version"), [*((kind, 1) for kind in FIRST_KINDS), *product(FITS, [2, 3])]
)
def test_files_of_each_format_still_open(kind, version):
    """Never write these files again: a new format gets new ones beside them."""
    loaded = fc.load(SAVED / f"{kind}-{version}.npz")
    assert type(loaded).__name__.lower() == f"{kind.replace('_', '')}result"
    assert loaded.feature_names == tuple(FRAME.columns)
    assert "8 rows" in repr(loaded)
    if hasattr(loaded, "predict"):
        assert_array_equal(loaded.predict(FRAME), loaded.labels)
    if hasattr(loaded, "memberships"):
        assert_allclose(loaded.predict_memberships(FRAME), loaded.memberships)


@pytest.mark.parametrize("version", [2, 3])
def test_saved_rules_still_predict(version):
    rules = fc.load(SAVED / f"sugeno-{version}.npz")
    assert_allclose(rules.predict(FRAME), FRAME @ [2, -1], atol=1e-6)


def test_fields_that_the_first_format_lacks():
    assert fc.load(SAVED / "subtractive-1.npz").radius == 0.8
    pcm = fc.load(SAVED / "pcm-1.npz")
    assert (pcm.omega_factor, pcm.fixed_centers, pcm.adapted) == (None, False, ())


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_pickles_of_the_first_release_still_open(path):
    """Never write this file again either."""
    stored = pickle.loads((SAVED / "pickles-1.pkl").read_bytes())
    for kind in FIRST_KINDS:
        assert_same(stored[kind], fc.load(SAVED / f"{kind}-1.npz"))
        stored[kind].save(path)
        assert repr(fc.load(path)) == repr(stored[kind])
    assert "by the highest calinski_harabasz" in repr(stored["selection"])
    for estimator in stored["estimators"]:
        labels = estimator.labels_
        assert "8 rows" in repr(estimator.result_)
        if hasattr(estimator, "predict"):
            assert_array_equal(estimator.predict(FRAME), labels)
        assert_array_equal(clone(estimator).fit(FRAME).labels_, labels)


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
def test_pickles_of_the_second_release_still_open(path):
    stored = pickle.loads((SAVED / "pickles-2.pkl").read_bytes())
    for kind in SECOND_KINDS:
        assert_same(stored[kind], fc.load(SAVED / f"{kind}-2.npz"))
        stored[kind].save(path)
        assert repr(fc.load(path)) == repr(stored[kind])
    assert "Selection: " in repr(stored["selection"])
    assert "8 rows" in repr(stored["stability"].named(1))
    for estimator in stored["estimators"]:
        again = clone(estimator).fit(FRAME, FRAME @ [2, -1])
        if hasattr(estimator, "predict"):
            assert_allclose(estimator.predict(FRAME), again.predict(FRAME), atol=1e-6)


def test_a_saved_preparation_still_reads_raw_rows():
    fit = fc.load(SAVED / "prepared-3.npz")
    assert fit.names == ["kecil", "besar"] and fit.n_empty == 1
    assert_array_equal(fit.predict(MIXED), fit.labels)
    assert_allclose(fit.predict_memberships(MIXED), fit.memberships)
    assert fc.tables.members(MIXED[::-1], fit)["cluster"].iloc[-1] == "kecil"


def test_unusual_results(path):
    for result in (
        fc.subtractive(FRAME, [0.8, 0.9]),
        replace(FITS["pcm"](FRAME), adapted=("m", "outliers"), fixed_centers=True),
        fc.hierarchical([[1.0]], 1),
        fc.kmedoids(MIXED, 2, metric="gower").named(1),
        fc.kmedoids(fc.distances(FRAME), 2, metric="precomputed"),
        fc.pfcm(FRAME, 2, keep_memberships=False),
    ):
        result.save(path)
        assert_same(fc.load(path), result)


def test_rows_that_cannot_be_kept_or_dropped(path):
    with pytest.raises(ValueError, match="keep_rows must be True"):
        FITS["hierarchical"](FRAME).save(path, keep_rows=False)
    result = FITS["kmeans"](FRAME)
    lazy = replace(result, labels=da.from_array(result.labels))
    with pytest.raises(ValueError, match="keep_rows=False"):
        lazy.save(path)
    assert not path.exists()
    lazy.save(path, keep_rows=False)
    assert_array_equal(fc.load(path).centers, result.centers)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(path, monkeypatch, failure):
    def fail(file, **entries):
        file.write(b"half")
        raise failure

    FITS["kmeans"](FRAME).save(path)
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(type(failure)):
        FITS["fcm"](FRAME).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="links and permission bits")
def test_saving_again_keeps_links_and_permissions(path):
    path.touch(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    FITS["kmeans"](FRAME).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert fc.load(path).n_clusters == 2


def test_bad_paths_are_named(tmp_path):
    result = FITS["kmeans"](FRAME)
    for call in result.save, fc.load:
        with pytest.raises(FileNotFoundError, match=r"fit\.npz"):
            call(tmp_path / "absent" / "fit.npz")
    with pytest.raises(ValueError, match="ordinary file"):
        result.save(tmp_path)


def test_a_newer_file_asks_for_an_upgrade(path):
    np.savez(path, format_version=4)
    with pytest.raises(ValueError, match=r"newer.*version 4.*Upgrade"):
        fc.load(path)


def test_damaged_bytes_never_give_another_result(path):
    result = FITS["fcm"](FRAME)
    result.save(path)
    whole = path.read_bytes()
    for place in range(0, len(whole), 13):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            fc.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert_same(fc.load(path), result)  # a zip file has bytes that nothing reads
        except ValueError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize(
    "change",
    [
        {"format_version": None},
        {"kind": "other"},
        {"centers": None},
        {"labels": None},
        {"centers": np.full((2, 2), np.nan)},
        {"centers": np.ones((2, 3))},
        {"omega": np.ones(1)},
        {"labels": np.full(8, 2)},
        {"objective_history": np.empty(0)},
        {"m": 1.0},
        {"metric": "other"},
        {"feature_names": np.array(["a", None], object)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_entries_that_do_not_fit_are_refused(path, change):
    FITS["pcm"](FRAME).save(path)
    rewrite(path, **change)
    with pytest.raises(ValueError, match=r"fit\.npz' is damaged, or is not a result"):
        fc.load(path)


def test_a_file_from_the_other_byte_order(path):
    result = FITS["fcm"](FRAME)
    result.save(path)
    rewrite(path, centers=result.centers.astype(result.centers.dtype.newbyteorder()))
    assert_same(fc.load(path), result)
