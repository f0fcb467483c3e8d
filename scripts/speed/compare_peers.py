"""Time this library beside its fastest peers, and print the ratios as a Markdown table.

    python scripts/speed/compare_peers.py [GROUP ...] [--table FILE.npy K ...]

Both sides get the same data and threads. From the same start they must reach the same answer, and
for `whole_fits` both objectives are printed.
A ratio is the peer's time over ours.
"""

import argparse
import statistics
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import peers
import skfuzzy
import timing
from kmodes.kprototypes import KPrototypes
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.datasets import load_iris, load_sample_image
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import workloads

import fastcluster_id as fc
from fastcluster_id.algorithms.hierarchical.kernels.agglomeration import METHODS
from fastcluster_id.algorithms.problem import read_problem

OURS = "ours"
TABLES: list[tuple[str, np.ndarray, int]] = []


class Row(NamedTuple):
    work: str
    peer: str
    theirs: float
    ours: float
    note: str = ""

    def __str__(self) -> str:
        ratio = timing.times(self.theirs / self.ours)
        seconds = map(timing.duration, (self.theirs, self.ours))
        return timing.markdown_row(self.work, self.peer, *seconds, ratio, self.note)


def compare(
    work: str,
    ours: Callable[[], Any],
    others: peers.Sides,
    agree: Callable[[Any, Any], str | None],
    *,
    per: int = 1,
    rounds: int = 3,
) -> Row:
    """`agree(our answer, their answer)` raises if they differ, and may return a note."""
    ours()  # compiles
    results = timing.race({OURS: ours, **others}, rounds)
    mine = results.pop(OURS)
    notes = {name: agree(mine.answer, result.answer) for name, result in results.items()}
    peer = min(results, key=lambda name: results[name].seconds)
    row = Row(work, peer, results[peer].seconds / per, mine.seconds / per)
    rest = (
        f"{timing.times(r.seconds / mine.seconds)} {n}" for n, r in results.items() if n != peer
    )
    return row._replace(note="; ".join(filter(None, [notes[peer], *rest])))


def same_centers(fit: Any, centers: np.ndarray, atol: float = 1e-7) -> str:
    assert_allclose(fit.centers, centers, rtol=0, atol=atol)
    return f"objective {fit.objective:.7g}"


def whole_fits() -> Iterator[Row]:
    """Bare calls on the `--table`s, or else on a photograph."""
    for name, X, k in TABLES or [("photograph", load_sample_image("china.jpg").reshape(-1, 3), 8)]:
        X = X if X.dtype.kind == "f" else X.astype(float)
        title = f"{name}, {len(X):,} × {X.shape[1]}, k = {k}"

        def beside(fit: Any, centers: np.ndarray, X: np.ndarray = X) -> str:
            D = fc.distances(X, centers, metric="sqeuclidean")
            costs = D.min(axis=1)
            if hasattr(fit, "m"):
                costs = fc.memberships_from_distances(D, fit.m) ** fit.m * D
            return f"its objective {costs.sum(dtype=float) / fit.objective - 1:+.2%}"

        fits = {"kmeans": peers.bare_kmeans(X, k)}
        if k < 256:
            fits["fcm"] = peers.bare_fuzzy(X, k, fc.fcm(X, k).m)
        for method, others in fits.items():
            for peer in others:
                ours = partial(getattr(fc, method), X, k)
                yield compare(f"{method}, {title}", ours, {peer: others[peer]}, beside, rounds=1)
        if k >= 256 and (others := peers.super_kmeans(X.astype(np.float32), k, 10)):
            ours = partial(fc.kmeans, X, k, init="random", tol=0, max_iter=10)
            yield compare(f"ten K-means iterations, {title}", ours, others, beside, rounds=2)


def per_iteration(fit: Callable[..., Any], few: int = 2, many: int = 10) -> float:
    """Leaves out what a fit spends before and after its iterations."""
    times = timing.race({str(n): partial(fit, max_iter=n) for n in (few, many)}, 2)
    return (times[str(many)].seconds - times[str(few)].seconds) / (many - few)


def storages() -> Iterator[Row]:
    for load in workloads.CMEANS[:3]:
        X, gappy = load.data(), load.with_gaps()
        options = {"init": load.start(X), "tol": 0, "nan_policy": "omit"}
        fit = partial(fc.fcm, n_clusters=load.k, m=2, keep_memberships=False, **options)
        times = (per_iteration(partial(fit, rows)) for rows in (X, gappy))
        yield Row(f"FCM iteration with gaps, {load.title}", "our FCM without", *times)
        fit = partial(fc.kmeans, n_clusters=load.k, **options)
        fits = timing.race(
            {"": partial(fit, X, max_iter=10), OURS: partial(fit, gappy, max_iter=10)}
        )
        times = (result.seconds / result.answer.n_iter for result in fits.values())
        yield Row(f"K-means iteration with gaps, {load.title}", "our K-means without", *times)
    for load in workloads.TEXTS:
        X = load.documents()
        options = {"init": X[: load.k].toarray(), "tol": 0}
        theirs = per_iteration(lambda **limit: KMeans(load.k, **options, **limit).fit(X))  # noqa: B023
        for name, fit in ("K-means", fc.kmeans), ("FCM", partial(fc.fcm, m=2)):
            ours = per_iteration(partial(fit, X, load.k, **options))
            work = f"sparse {name} iteration, {load.title}, {X.nnz:,} entries"
            yield Row(work, "scikit-learn's K-means", theirs, ours)


def preparation() -> Iterator[Row]:
    for load in workloads.SHAPES:
        X = load.data()
        scaled = (X - X.mean(axis=0)) / X.std(axis=0)
        for method in fc.kmeans, fc.fcm:
            ours = partial(method, X, load.k, scale="standard")
            others = {"our fit of scaled rows": partial(method, scaled, load.k)}
            work = f"{method.__name__} with scale, {load.title}"
            yield compare(work, ours, others, lambda *fits: None, rounds=5)
    X = workloads.Workload(5_000, 8, 4).data()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X[:, 5:] = X[:, 5:].round()
    options = {"categorical": [5, 6, 7]}
    peer = partial(KPrototypes(4, random_state=0).fit, X, **options)
    yield compare(
        "kmeans with categories, 5,000 × 8, k = 4",
        partial(fc.kmeans, X, 4, scale="standard", **options),
        {"kmodes' KPrototypes": peer},
        lambda ours, theirs: f"ARI {adjusted_rand_score(ours.labels, theirs.labels_):.2f}",
        rounds=1,
    )


def family() -> Iterator[Row]:
    for load in workloads.SHAPES:
        X = load.data()
        options = {"init": load.start(X), "m": 2, "tol": 0}
        mixture = partial(GaussianMixture, load.k, tol=0, init_params="random_from_data")
        theirs = per_iteration(lambda **limit: mixture(**limit).fit(X), 1, 4)  # noqa: B023
        for fit in fc.gustafson_kessel, fc.gath_geva:
            ours = per_iteration(partial(fit, X, load.k, **options))
            yield Row(f"{fit.__name__} iteration, {load.title}", "GaussianMixture", theirs, ours)
        plain = per_iteration(partial(fc.fcm, X, load.k, **options), 2, 22)
        for name, extra in ("noise_fcm", {"noise_distance": 2 * load.d**0.5}), ("fpcm", {}):
            ours = per_iteration(partial(getattr(fc, name), X, load.k, **options, **extra), 2, 22)
            yield Row(f"{name} iteration, {load.title}", "our FCM", plain, ours)
    load = workloads.FUZZY_KMEDOIDS
    fits = {
        fit.__name__: partial(fit, load.data(), load.k) for fit in (fc.kmedoids, fc.fuzzy_kmedoids)
    }
    times = (result.seconds for result in timing.race(fits).values())
    yield Row(f"fuzzy_kmedoids, {load.title}", "our kmedoids", *times)


def fuzzy() -> Iterator[Row]:
    steps, square = workloads.ITERATIONS, np.ones((3000, 3000))
    peak = 2 * 3000**3 / timing.race({"": lambda: square @ square})[""].seconds
    for load in workloads.CMEANS:
        X = load.data()
        start = load.start(X)
        options = {"m": 2, "init": start, "tol": 0, "max_iter": steps}
        others = peers.fuzzy_cmeans(X, fc.update_memberships(X, start), steps)
        ours = partial(fc.fcm, X, load.k, **options)
        work = f"iteration, {load.title}"
        row = compare(f"FCM {work}", ours, others, same_centers, per=steps, rounds=2)
        limit = 4 * load.n * load.d * load.k / peak  # two matrix products at BLAS's best rate
        yield row._replace(note=f"{row.note}; limit {timing.duration(limit)}")
        # No peer has PCM, so it is set beside the peers' FCM.
        pcm = partial(fc.pcm, X, load.k, omega=float(load.d), **options)
        seconds = timing.race({OURS: pcm})[OURS].seconds / steps
        yield row._replace(work=f"PCM {work}", peer=f"{row.peer}'s FCM", ours=seconds, note="")


def iris() -> Iterator[Row]:
    X = load_iris().data
    U = np.random.default_rng(0).dirichlet(np.ones(3), len(X))
    others = {"scikit-fuzzy": lambda: skfuzzy.cmeans(X.T, 3, 2, 1e-5, 1000, init=U.T)[0]}
    ours = partial(fc.fcm, X, 3, m=2, init_memberships=U)
    yield compare("FCM, iris, whole fit", ours, others, partial(same_centers, atol=1e-4))


def variants() -> Iterator[Row]:
    steps = workloads.ITERATIONS
    for load in workloads.CMEANS:
        X = load.data()
        options = {"n_clusters": load.k, "init": load.start(X), "tol": 0, "max_iter": steps}
        possibilistic = {"omega": float(load.d), **options}
        sides = {
            "FCM, m = 2": partial(fc.fcm, X, m=2, **options),
            "FCM, m = 1.7": partial(fc.fcm, X, m=1.7, **options),
            "PCM, m = 1.7": partial(fc.pcm, X, m=1.7, **possibilistic),
            "PCM 1996": partial(fc.pcm, X, variant="1996", **possibilistic),
            "PFCM": partial(fc.pfcm, X, m=2, **possibilistic),
            "FCM, float32": partial(fc.fcm, X.astype(np.float32), m=2, **options),
        }
        seconds = {name: result.seconds / steps for name, result in timing.race(sides).items()}
        plain = seconds.pop("FCM, m = 2")
        for name, ours in seconds.items():
            yield Row(f"{name}, {load.title}", "our FCM, m = 2", plain, ours)


def same_labels(fit: Any, model: Any) -> str:
    differing = np.count_nonzero(fit.labels != model.labels_)
    assert differing == 0, f"{differing} labels differ"
    return f"{fit.n_iter} iterations, objective {fit.objective:.7g}"


def kmeans() -> Iterator[Row]:
    for load in workloads.KMEANS:
        X = load.data()
        start = kmeans_plusplus(X, load.k, random_state=0)[0]
        ours, others = partial(fc.kmeans, X, load.k, init=start, tol=0), peers.kmeans(X, start)
        yield compare(f"K-means, {load.title}", ours, others, same_labels)


def faiss() -> Iterator[Row]:
    for load in workloads.KMEANS:
        X = load.data(np.float32)
        start = kmeans_plusplus(X, load.k, random_state=0)[0]
        ours = partial(fc.kmeans, X, load.k, init=start, tol=0)

        def same_objective(fit: Any, centers: np.ndarray, X: np.ndarray = X) -> str:
            theirs = fc.distances(X, centers, metric="sqeuclidean").min(axis=1).sum(dtype=float)
            assert_allclose(fit.objective, theirs, rtol=1e-3)
            return f"objective {fit.objective:.7g} and {theirs:.7g}"

        if others := peers.faiss_kmeans(X, start, ours().n_iter):
            yield compare(f"K-means, float32, {load.title}", ours, others, same_objective, rounds=2)


def seeding() -> Iterator[Row]:
    for load in workloads.KMEANS:
        X = load.data()

        def ours(X: np.ndarray = X, k: int = load.k) -> np.ndarray:
            """What `fc.kmeans(X, k, init="k-means++")` does before its first iteration."""
            options = fc.kmeans.__wrapped__.__kwdefaults__ | {"init": "k-means++"}
            return read_problem(options | {"X": X, "n_clusters": k}).starting_centers()

        def as_good(*seeds: np.ndarray, X: np.ndarray = X) -> str:
            mine, theirs = (fc.distances(X, s, metric="sqeuclidean").min(1).sum() for s in seeds)
            assert mine < 1.15 * theirs
            return f"cost {mine:.4g} and {theirs:.4g}"

        others = {"scikit-learn": lambda X=X, k=load.k: kmeans_plusplus(X, k, random_state=0)[0]}
        yield compare(f"k-means++, {load.title}", ours, others, as_good)


def distances() -> Iterator[Row]:
    rows = []
    for metric in "euclidean", "manhattan":
        for load in workloads.CMEANS:
            X = load.data()
            Y = load.start(X)
            ours, others = partial(fc.distances, X, Y, metric=metric), peers.distances(X, Y, metric)
            agree = partial(assert_allclose, rtol=1e-6)
            rows.append(compare(f"distances, {metric}, {load.title}", ours, others, agree))
            yield rows[-1]
    means = (statistics.geometric_mean(row[side] for row in rows) for side in (2, 3))
    yield Row("distances, geometric mean", "the faster", *means)


def subtractive() -> Iterator[Row]:
    radius, agree = workloads.RADIUS, partial(assert_allclose, rtol=1e-11)
    for load in workloads.POTENTIALS:
        X = load.data()
        ours, others = partial(fc.potentials, X, radius), peers.potentials(X, radius)
        yield compare(f"potentials, {load.n:,} × {load.d}", ours, others, agree)

    load, sample = workloads.SUBTRACTIVE, 40_000
    X = load.data()
    part = X[:sample]
    exact = fc.reference.subtractive(part, radius, keep_memberships=False).center_indices
    assert np.array_equal(fc.subtractive(part, radius).center_indices, exact)
    results = timing.race(
        {OURS: partial(fc.subtractive, X, radius), **peers.potentials(part, radius)}
    )
    yield Row(
        f"subtractive, {load.n:,} × {load.d}",
        f"blocked NumPy, scaled up from {sample:,} rows",
        results["blocked NumPy"].seconds * (load.n / sample) ** 2,
        results[OURS].seconds,
        f"{results[OURS].answer.n_clusters} centres",
    )


def kmedoids(load: Any = workloads.KMEDOIDS) -> Iterator[Row]:
    def as_good(fit: Any, theirs: float) -> str:
        assert fit.objective <= 1.005 * theirs
        return f"objective {fit.objective:.7g} and {theirs:.7g}"

    X = load.data()
    if others := peers.kmedoids(X, load.k):
        ours = partial(fc.kmedoids, X, load.k)
        yield compare(f"k-medoids, {load.title}", ours, others, as_good, rounds=2)


def linkage(load: Any = workloads.LINKAGE, methods: Any = METHODS) -> Iterator[Row]:
    X = load.data()
    for method in methods:
        work, ours = f"{method} linkage, {load.n:,} × {load.d}", partial(fc.linkage, X, method)

        def same_heights(merges: np.ndarray, heights: np.ndarray) -> None:
            assert_allclose(merges[:, 2], heights, rtol=1e-7)

        yield compare(work, ours, peers.linkage(X, method), same_heights, rounds=1)


def other_shapes() -> Iterator[Row]:
    for shape in (500, 8, 10), (10_000, 2, 10), (10_000, 100, 10), (10_000, 8, 100):
        yield from kmedoids(workloads.Workload(*shape))
    for shape in (500, 8, 10), (10_000, 2, 10), (10_000, 100, 10):
        yield from linkage(workloads.Workload(*shape), ("single", "average", "ward", "centroid"))
    for shape in (100_000, 2, 10), (100_000, 8, 10):
        yield from linkage(workloads.Workload(*shape), ("single", "ward"))


def silhouette() -> Iterator[Row]:
    load = workloads.SILHOUETTE
    X = load.data()
    labels = fc.kmeans(X, load.k).labels
    ours, agree = partial(fc.metrics.silhouette, X, labels), partial(assert_allclose, rtol=1e-9)
    others = {"scikit-learn": partial(silhouette_score, X, labels)}
    yield compare(f"silhouette, {load.n:,} × {load.d}", ours, others, agree)


def dask() -> Iterator[Row]:
    import dask_costs

    load, steps = workloads.DASK, 10
    X = load.data()
    start = load.start(X)
    options = {"init": start, "tol": 0, "max_iter": steps}
    with dask_costs.two_workers():
        chunks = dask_costs.persisted(X)
        ours = partial(fc.fcm, chunks, load.k, m=2, **options)
        # Both sides leave the memberships out: on Dask they would be lazy, and so free.
        others = {
            "our FCM in memory": lambda: (
                fc.fcm(X, load.k, m=2, keep_memberships=False, **options).centers
            )
        }
        work = f"iteration on Dask, {load.title}"
        yield compare(f"FCM {work}", ours, others, same_centers, per=steps)
        if others := peers.dask_kmeans(chunks, start, steps):
            ours = partial(fc.kmeans, chunks, load.k, **options)
            yield compare(f"K-means {work}", ours, others, same_centers, per=steps, rounds=2)


def startup() -> Iterator[Row]:
    load = f"import numpy as np; X = np.array({load_iris().data.tolist()}); "
    theirs = "from sklearn.cluster import KMeans; print(KMeans(3).fit(X).inertia_)"
    ours = load + "import fastcluster_id as fc; print(fc.kmeans(X, 3).objective)"
    others = {"scikit-learn": partial(timing.in_new_process, load + theirs)}

    def uncached() -> str:
        with tempfile.TemporaryDirectory() as folder:
            return timing.in_new_process(ours, NUMBA_CACHE_DIR=folder)

    def no_worse(mine: str, other: str) -> None:
        assert float(mine) <= 1.001 * float(other)

    work = "new process, K-means on iris"
    yield compare(f"{work}, cached", partial(timing.in_new_process, ours), others, no_worse)
    yield compare(f"{work}, first use", uncached, others, no_worse)


GROUPS = {
    group.__name__: group
    for group in (
        whole_fits,
        storages,
        preparation,
        family,
        fuzzy,
        iris,
        variants,
        kmeans,
        faiss,
        seeding,
        distances,
        subtractive,
        kmedoids,
        linkage,
        other_shapes,
        silhouette,
        dask,
        startup,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--table", nargs=2, action="append", default=[], metavar=("FILE.npy", "K"))
    given = parser.parse_args()
    chosen = given.groups or list(GROUPS)
    TABLES.extend((Path(file).stem, np.load(file), int(k)) for file, k in given.table)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    warnings.simplefilter("ignore", fc.CoincidentCentersWarning)
    warnings.simplefilter("ignore", fc.AdaptedDefaultWarning)
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(timing.describe_machine(), end="\n\n")
    print(timing.markdown_header("work", "fastest peer", "peer", "ours", "ratio", ""))
    with threadpool_limits(numba.config.NUMBA_NUM_THREADS):
        for name in chosen:
            for row in GROUPS[name]():
                print(row, flush=True)


if __name__ == "__main__":
    main()
