"""Results check themselves, so that nothing users do to one reaches a kernel unchecked."""

import pickle
from dataclasses import dataclass, fields, replace

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import FITS, FUZZY, around, far_rows, grid

import fastcluster_id as fc
from fastcluster_id import estimators, plot
from fastcluster_id.fields import declare
from fastcluster_id.results import KINDS

matplotlib.use("Agg")

X = around(grid(2, 9)[:3], 10)[0] + 1

EDITS = [
    lambda a: np.concatenate([a, a]),
    lambda a: np.repeat(a, 7000, axis=0),
    lambda a: np.concatenate([a, a], axis=-1),
    lambda a: a[:1],
    lambda a: a[:0],
    lambda a: a[..., :1],
    lambda a: a[::-1],
    lambda a: a[None],
    lambda a: a.T,
    np.asfortranarray,
    np.ravel,
    np.zeros_like,
    lambda a: -a,
    lambda a: a + 1000,
    lambda a: a * np.nan,
    lambda a: a + np.inf,
    lambda a: a.tolist(),
    *(lambda a, to=to: a.astype(to) for to in ("f2", "f4", ">f8", "i1", "u8", "c16", "U9", "?")),
]


def fitted(kind):
    return fc.subtractive(X, 0.5) if kind == "subtractive" else getattr(fc, kind)(X, 3)


def use(result):
    repr(result)
    if hasattr(result, "predict"):
        labels = result.predict(X)
        assert -(result.kind == "noise_fcm") <= labels.min() <= labels.max() < result.n_clusters
    if hasattr(result, "predict_memberships"):
        memberships = result.predict_memberships(X)
        assert memberships.shape == (len(X), result.n_clusters)
        assert 0 <= memberships.min() <= memberships.max() <= 1
    if result.n_clusters < 100:
        fc.metrics.scores(X, result)


@pytest.mark.parametrize("kind", FITS)
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(data=st.data())
@far_rows
def test_any_edit_is_refused_or_harmless(kind, data, tmp_path_factory):
    result = fitted(kind)
    name = data.draw(st.sampled_from([field.name for field in fields(result)]))
    edit, route = data.draw(st.sampled_from(EDITS)), data.draw(st.integers(0, 2))
    try:
        with np.errstate(all="ignore"):
            value = edit(np.asarray(getattr(result, name)))
    except (TypeError, ValueError, IndexError):
        value = None

    path = tmp_path_factory.getbasetemp() / "edited.npz"
    try:
        if route == 0:
            edited = replace(result, **{name: value})
        elif route == 1:
            vars(result)[name] = value
            edited = pickle.loads(pickle.dumps(result))
        else:
            result.save(path)
            with np.load(path) as saved:
                entries = dict(saved)
            np.savez(path, **entries | {name: value})
            edited = fc.load(path)
        use(edited)
    except ValueError as error:
        assert len(str(error).split()) > 2


def test_more_centres_are_refused():
    for kind in *FUZZY, "kmedoids":
        with pytest.raises(ValueError, match="must have shape"):
            replace(fitted(kind), centers=np.ones((20_000, 2)))


@pytest.mark.parametrize(
    ("kind", "name", "edit"),
    [
        ("pcm", "omega", np.negative),
        ("subtractive", "sigmas", lambda sigmas: sigmas * np.nan),
        ("fcm", "memberships", lambda memberships: memberships * np.nan),
        ("hierarchical", "linkage", lambda merges: np.vstack([merges[:-1], [[58, 57, 9, 30]]])),
    ],
)
def test_impossible_values_in_a_file_are_refused(kind, name, edit, tmp_path):
    fitted(kind).save(path := tmp_path / "fit.npz")
    with np.load(path) as saved:
        entries = dict(saved)
    np.savez(path, **entries | {name: edit(entries[name])})
    with pytest.raises(ValueError, match=f"damaged.*{name}"):
        fc.load(path)


def test_a_cycle_made_in_place_does_not_hang_the_plot():
    tree = fitted("hierarchical")
    tree.linkage[-1, 0] = 58
    with pytest.raises(ValueError, match="not a tree"):
        plot.dendrogram(tree, ax=Figure().subplots())


def test_replaced_cosine_centres_count_by_direction():
    fit = fc.fcm(X, 2, metric="cosine")
    longer = replace(fit, centers=fit.centers * [[1], [50]])
    assert_allclose(longer.predict_memberships(X), fit.memberships, atol=1e-9)


def test_a_subclass_keeps_its_own_field_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "noted", None)  # so that the entry goes again

    @dataclass(frozen=True, eq=False, repr=False, kw_only=True)
    class Noted(fc.KMeansResult, kind="noted"):
        notes: tuple = declare(str, "k")

    Noted(**vars(fitted("kmeans")), notes=("a", "b", "c")).save(tmp_path / "fit.npz")
    assert fc.load(tmp_path / "fit.npz").notes == ("a", "b", "c")


@pytest.mark.parametrize("name", [n for n in estimators.__all__ if n[:3] not in ("Hie", "Sug")])
@pytest.mark.parametrize("in_place", [False, True])
def test_sorted_centres_of_an_estimator_renumber_everything(name, in_place):
    model = getattr(estimators, name)(0.5 if name.startswith("Sub") else 3).fit(X)
    order, labels, before = np.array([2, 0, 1]), model.labels_, model.transform(X)
    soft = hasattr(model, "predict_memberships") and model.predict_memberships(X)
    if in_place:
        model.cluster_centers_[:] = model.cluster_centers_[order]
    else:
        model.cluster_centers_ = model.cluster_centers_[order]
    assert_array_equal(order[model.predict(X)], labels)
    assert_allclose(model.transform(X), before[:, order])
    if soft is not False:
        assert_allclose(model.predict_memberships(X), soft[:, order])
    assert_array_equal(model.result_.predict(X), labels)
