"""The estimators that give each row one cluster."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..algorithms.hierarchical import hierarchical
from ..algorithms.kmeans import kmeans
from ..algorithms.kmedoids import kmedoids
from ..exceptions import held_warnings
from .base import CenterClusterer, Clusterer, for_each_row, repeat_last

_SCORE_BLOCK_ENTRIES = 2**20


class _NearestCenter(CenterClusterer):
    """An estimator whose objective sums each row's cost at its nearest centre."""

    _fields = ("labels", "n_iter", "objective", "converged")

    def _costs(self, X: Any) -> np.ndarray:
        return np.fmin.reduce(self._distances(X), axis=1)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the objective of the rows of `X` at the fitted centres, so higher is better."""
        with self._reading(X) as X:
            table = self.result_._read(X)
            costs = np.empty(table.n_rows)
            step = max(1, _SCORE_BLOCK_ENTRIES // max(self.cluster_centers_.shape))
            step = _SCORE_BLOCK_ENTRIES // len(self.cluster_centers_) if table.is_sparse else step
            for start in range(0, table.n_rows, step):
                with held_warnings():  # the whole table has had them
                    costs[start : start + step] = self._costs(
                        table.take(slice(start, start + step))
                    )
        if sample_weight is not None:
            costs *= inputs.read_weights(
                for_each_row(sample_weight, len(costs)), len(costs), table.index
            )
        return -float(np.nansum(costs))  # a row without any value has none

    def _publish(self, result: Any, k: int) -> None:
        super()._publish(result, k)
        self.inertia_ = result.objective


@dataclass(eq=False, repr=False)
class KMeans(_NearestCenter):
    """K-means, with the parameters of scikit-learn's `KMeans`.

    init : {"auto", "k-means++", "random"}, array_like of shape (k, d) or callable
        "auto" seeds the centres and then moves those that are badly placed. The others give the
        start of the plain iteration. A callable is ``init(X, n_clusters, random_state)``.
    verbose : int
        Anything but 0 shows the progress bar, unless `progress` is False.
    copy_x : bool
        Has no effect, since `X` is never modified.
    algorithm : {"lloyd", "elkan"}
        Has no effect, since both name the same iteration.

    Attributes
    ----------
    cluster_centers_, labels_, n_iter_, converged_, result_
    inertia_, objective_ : float
        The weighted sum of squared distances to the nearest centres.
    """

    _function = kmeans

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "auto"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: int = 0
    copy_x: bool = True
    algorithm: str = "lloyd"
    metric: str = "euclidean"
    p: float | None = None
    nan_policy: str = "raise"
    scale: str | None = None
    categorical: Any = None
    random_state: Any = 0
    progress: bool | None = None

    def _costs(self, X: Any) -> np.ndarray:
        shares = inputs.read_rows(X).shares if self._omits else 1
        return shares * super()._costs(X) ** (1 if self.result_._metric.cosine else 2)

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        inputs.check_choice("algorithm", arguments.pop("algorithm"), ("lloyd", "elkan"))
        inputs.check_flag("copy_x", arguments.pop("copy_x"))
        if arguments.pop("verbose") and self.progress is None:
            arguments["progress"] = True
        return arguments

    def _call(self, X: Any, arguments: dict[str, Any]) -> Any:
        if not callable(init := arguments["init"]):
            return kmeans(X, **arguments)
        table: Any = inputs.prepare(X, inputs.Options.of(arguments), arguments["sample_weight"])
        rows, units = table.matrix(), table.preparation
        seed = np.random.default_rng(inputs.check_random_state(self.random_state)).integers(2**32)
        state = np.random.RandomState(seed)
        starts = (
            init(rows, self.n_clusters, random_state=state)
            for _ in range(inputs.check_count("n_init", arguments["n_init"]))
        )
        if units is not None:  # the callable sees the rows as they are clustered
            starts = (units.attach(inputs.read_table(units.unscaled(s))) for s in starts)
        fits = (kmeans(table, **arguments | {"init": start}) for start in starts)
        return min(fits, key=lambda fit: fit.objective)


@dataclass(eq=False, repr=False)
class KMedoids(_NearestCenter):
    """K-medoids, in any metric or on precomputed distances.

    After those, `predict`, `transform` and `score` take new rows' distances to all training rows.

    Attributes
    ----------
    cluster_centers_, labels_, n_iter_, converged_, result_
    medoid_indices_, center_indices_ : ndarray of shape (k,)
        The medoids' rows.
    inertia_, objective_ : float
        The weighted sum of unsquared distances to the nearest medoids.
    """

    _function = kmedoids

    n_clusters: int = 8
    _: KW_ONLY
    max_iter: int = 100
    init: Any = "auto"
    n_init: int | str = "auto"
    metric: str = "euclidean"
    p: float | None = None
    nan_policy: str = "raise"
    scale: str | None = None
    categorical: Any = None
    random_state: Any = 0
    progress: bool | None = None

    @property
    def _indices(self) -> np.ndarray:
        return repeat_last(self._model.center_indices, len(self.cluster_centers_))

    def _attribute(self, name: str) -> Any:
        return self.medoid_indices_ if name == "center_indices" else super()._attribute(name)

    def _distances(self, X: Any) -> np.ndarray:
        if self.result_.metric != "precomputed":
            return super()._distances(X)
        return inputs.read_matrix(X, "X", (None, None)).data[:, self._indices]

    def _publish(self, result: Any, k: int) -> None:
        super()._publish(result, k)
        self.medoid_indices_ = self.center_indices_ = repeat_last(result.center_indices, k)


@dataclass(eq=False, repr=False)
class HierarchicalClustering(Clusterer):
    """Agglomerative clustering. It has no centres, so it cannot predict new rows.

    linkage : str, optional
        scikit-learn's name for `method`, which it overrides.

    Attributes
    ----------
    labels_, result_
    n_clusters_, n_leaves_ : int
    linkage_ : ndarray of shape (n - 1, 4)
        The whole tree, as SciPy's matrix.
    children_ : ndarray of shape (n - 1, 2)
        The clusters that each merge joins.
    distances_ : ndarray of shape (n - 1,)
        The distance between them.
    """

    _function = hierarchical
    _fields = ("labels", "n_clusters", "linkage")

    n_clusters: int | None = 2
    _: KW_ONLY
    distance_threshold: float | None = None
    method: str = "ward"
    linkage: str | None = None
    metric: str = "euclidean"
    p: float | None = None
    nan_policy: str = "raise"
    scale: str | None = None
    categorical: Any = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Build the tree of the rows of `X`, or of n × n "precomputed" distances, and cut it."""
        return self._fit(X)

    def _arguments(self) -> dict[str, Any]:
        arguments = super()._arguments()
        if (method := arguments.pop("linkage")) is not None:
            arguments["method"] = method
        return arguments

    def _publish(self, result: Any, k: int) -> None:
        super()._publish(result, k)
        self.n_leaves_ = len(result.linkage) + 1
        self.children_ = result.linkage[:, :2].astype(np.intp)
        self.distances_ = result.linkage[:, 2]
