"""Choosing the number of clusters."""

from __future__ import annotations

import inspect
import statistics
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..algorithms.fcm import fcm
from ..algorithms.hierarchical import hierarchical
from ..exceptions import AdaptedDefaultWarning, UndefinedIndexError, held_warnings, warn
from ..fields import matrices
from ..progress import shows_progress, titled
from ..results import Result
from ..summary import align
from .choice import SHARP_KNEE, VOTES, Scatter, bic, groups_reach, knees
from .scoring import CRISP_INDICES, FUZZY_INDICES, score_fit
from .tendency import NO_GROUPS, check_for_groups

_SILHOUETTE_ROWS = 10_000
_FIRST_EDGE, _LAST_EDGE = 10, 160
_INDICES = CRISP_INDICES | FUZZY_INDICES | {"shape_bic": False}
HIGHER_IS_BETTER = _INDICES | VOTES
_HEADINGS = {
    "n_clusters": "k",
    "calinski_harabasz": "CH",
    "bic": "BIC",
    "shape_bic": "shape BIC",
    "davies_bouldin": "DB",
    "partition_coefficient": "PC",
    "modified_partition_coefficient": "MPC",
    "partition_entropy": "PE",
    "xie_beni": "XB",
    "fukuyama_sugeno": "FS",
    "fuzzy_silhouette": "fuzzy sil.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """What `select_n_clusters` returns. It prints as a table with the choice marked.

    Attributes
    ----------
    best : Result
        The fit of the chosen number of clusters.
    index : str
        The index that chose it.
    scores : dict of ndarray
        Columns with an entry for each candidate, ready for `pandas.DataFrame`: "n_clusters", "m"
        and "objective" where the fits have them, and the indices.
    picks : dict, or None
        Where several indices voted, the number that each picked. The choice is their median.
    has_groups : bool or None
        Whether the rows cluster better than evenly spread ones do. None where that is not tested.
    """

    best: Any
    index: str
    scores: dict[str, np.ndarray]
    picks: dict[str, int] | None = None
    has_groups: bool | None = None

    @property
    def n_clusters(self) -> int:
        return self.best.n_clusters

    def __repr__(self) -> str:
        marks = ["", *(">" * (k == self.n_clusters) for k in self.scores["n_clusters"].tolist())]
        columns = [
            [_HEADINGS.get(name, name), *(f"{value:.5g}" for value in values)]
            for name, values in self.scores.items()
        ]
        best = "highest" if HIGHER_IS_BETTER[self.index] else "lowest"
        title = f"Selection: {self.n_clusters} clusters, by the {best} {self.index}"
        if self.picks:
            picks = ", ".join(f"{_HEADINGS.get(name, name)} {k}" for name, k in self.picks.items())
            title = f"Selection: {self.n_clusters} clusters, the median of the picks ({picks})"
        lines = [title, *align([marks, *columns])]
        if len(set(self.scores.get("m", []))) > 1:
            lines.append("The fuzzy indices and the objective compare only between rows of one m.")
        return "\n".join([*lines, *textwrap.wrap(f"{NO_GROUPS}." * (self.has_groups is False), 90)])


@shows_progress
def select_n_clusters(
    X: ArrayLike,
    candidates: Iterable[int] | str = "auto",
    *,
    method: Callable[..., Result] = fcm,
    index: str = "auto",
    progress: bool | None = None,
    **fit_arguments: Any,
) -> Selection:
    """Fit each candidate number of clusters, and choose one by a validity index.

    Above 10,000 rows, the silhouettes are those of one sample of that size.

    candidates : iterable of int, or "auto"
        The numbers to try. "auto" is 2 to 10, and goes further where the data shows more groups.
    method : callable
        Any fit that takes `n_clusters`, such as `fcm`, `kmeans`, `kmedoids` or `hierarchical`.
    index : str
        The name of a function in `metrics`. "auto" is the median of three picks: those of
        "calinski_harabasz", of the BIC of round Gaussians, and of the sharpest knee in the variance
        within clusters, or of "silhouette" if no knee is sharp. If the metric is neither Euclidean
        nor cosine, "silhouette" decides alone, and for clusters with covariances "shape_bic" does.
        A fuzzy index needs all fits to have the same m.
    **fit_arguments : any
        Passed to each fit. Only the chosen fit's warnings are shown. The indices follow
        `sample_weight`.
    >>> fc.select_n_clusters([0, 1, 10, 11, 20, 21], [2, 3, 4], index="silhouette").n_clusters
    3
    """
    if inputs.is_dask(X):
        inputs.read_table(X)  # refuses it
    counts = None if inputs.is_auto(candidates) else _check_candidates(candidates)
    if (
        not callable(method)
        or len(inspect.signature(method).parameters) < 2
        or _takes_radius(method)
    ):
        raise ValueError(
            f"method must be a fit that takes n_clusters, such as fc.fcm; got {method!r}"
        )
    # The defaults include whatever a `partial` has bound.
    parameters = inspect.signature(method).parameters.items()
    used = {name: p.default for name, p in parameters if p.default is not p.empty} | fit_arguments
    judges = _check_index(index, used)
    if (options := inputs.Options.of(used)).are_given:  # once for all the fits
        X = cast(Any, inputs.prepare(X, options, used.get("sample_weight")))
    tried = _Candidates(X, method, fit_arguments, judges)
    if counts:
        tried.extend(counts)
        return _warn_at_edge(tried.choose(), counts)

    edge, needed, last_edge = _edges(X, used, "knee" in judges)
    tried.extend(range(2, edge + 1))
    while (tried.is_at_edge or edge < needed) and edge < last_edge:
        before, edge = edge, min(2 * edge, last_edge)
        if not tried.extend(range(before + 1, edge + 1), optional=True):
            break
    # Indices that never turn say nothing, as on skewed data without groups.
    is_endless = edge > _FIRST_EDGE and tried.is_at_edge and "knee" in tried.scores
    return tried.choose("knee" if is_endless else None)


def _warn_at_edge(selection: Selection, counts: list[int]) -> Selection:
    k = selection.n_clusters
    if len(counts) > 1 and (k == counts[-1] or 2 < k == counts[0]):
        side = "more" if k == counts[-1] else "fewer"
        warn(
            f"The best number of clusters, {k}, lies at the edge of the candidates, so {side} may "
            f"be better. Widen the range, or leave candidates='auto'",
            UserWarning,
        )
    return selection


def _edges(X: Any, arguments: dict[str, Any], scouts: bool) -> tuple[int, int, int]:
    """The highest candidate at first, at least and at most. Tiny clusters mislead every index."""
    metric, p, weights = (arguments.get(name) for name in ("metric", "p", "sample_weight"))
    options: dict[str, Any] = {
        "condensed": True,
        "suspicious": False,
        "nan_policy": arguments.get("nan_policy", "raise"),
    }
    given = inputs.read_dissimilarity(X, metric or "euclidean", p, weights, **options)
    rows = given.rows
    n = int(max(rows.n_counted, rows.total_weight)) if rows.has_weights else given.n
    most = given.n if given.is_condensed else inputs.count_distinct(rows, _LAST_EDGE)
    first, last = max(2, min(_FIRST_EDGE, n // 2, most)), min(_LAST_EDGE, n // 5, most)
    if not scouts or last <= first:
        return first, first, last
    needed = groups_reach(rows)
    return first, needed, min(last, 2 * needed)


class _Candidates:
    """The fits so far, without their n × k matrices, and their scores."""

    def __init__(
        self, X: Any, method: Callable[..., Any], arguments: dict[str, Any], judges: list[str]
    ) -> None:
        self._X, self._method, self._arguments, self._judges = X, method, arguments, judges
        self._fits: dict[int, tuple[Any, list[str], list[tuple[str, type[Warning]]]]] = {}
        self._table: list[dict[str, float]] = []
        self._scatters: list[Scatter] = []
        self._tree: Any = None

    def extend(self, counts: Sequence[int], *, optional: bool = False) -> bool:
        """Returns False if `optional` fits stopped being comparable with the others."""
        if self._method is hierarchical and self._tree is None:
            # One tree serves every candidate; cutting it for the largest checks them all.
            self._tree = hierarchical(self._X, counts[-1], **self._arguments)
        for number, k in enumerate(counts, 1):
            with titled(f"fit {number} of {len(counts)}"), held_warnings() as held:
                fit = self._fit(k)
                weights = self._arguments.get("sample_weight")
                scores, scatter = score_fit(self._X, fit, _SILHOUETTE_ROWS, weights)
            names = "n_clusters", "m", "objective"
            row = {name: getattr(fit, name) for name in names if hasattr(fit, name)} | scores
            if "shape_bic" in row and "knee" in self._judges:  # the vote is for round clusters
                self._judges = ["shape_bic"]
            if optional and self._judges[0] in FUZZY_INDICES and row["m"] != self._table[0]["m"]:
                return False
            self._table.append(row)
            _check_comparable(self._judges[0], self._table)
            self._scatters += [scatter] if scatter else []
            kept = [name for name in matrices(fit) if getattr(fit, name) is not None]
            self._fits[k] = replace(fit, **dict.fromkeys(kept)), kept, held
        return True

    def _fit(self, k: int) -> Any:
        if self._tree:
            return self._tree._cut(k)
        return self._method(self._X, k, **self._arguments)

    @property
    def scores(self) -> dict[str, np.ndarray]:
        scores = {name: np.array([row[name] for row in self._table]) for name in self._table[0]}
        if "knee" in self._judges:
            scores["bic"] = np.array([bic(scatter) for scatter in self._scatters])
            scores["knee"] = knees(list(self._fits), self._scatters)
        return scores

    @property
    def _n_rows(self) -> float:
        return self._scatters[0].n_rows

    @property
    def picks(self) -> dict[str, int]:
        scores, (first, *others) = self.scores, self._judges
        if others and not (scores["knee"] >= SHARP_KNEE).any():
            others[others.index("knee")] = "silhouette"
        if others and (is_fair := scores["n_clusters"] <= self._n_rows / 2).any():
            # With about a row in each cluster, every index seems perfect.
            scores = {name: values[is_fair] for name, values in scores.items()}
        picks = {name: k for name in (first, *others) if (k := _pick(scores, name))}
        if first not in picks:
            raise UndefinedIndexError(
                f"{first} is undefined for every candidate in {list(self._fits)}"
            )
        return picks

    @property
    def choice(self) -> tuple[str, int]:
        """The median pick, and the first index that made it."""
        picks = self.picks
        median = statistics.median_low(picks.values())
        return next(name for name, k in picks.items() if k == median), median

    @property
    def is_at_edge(self) -> bool:
        """The last count has no knee, and an index that still rises can dip by chance."""
        return self.choice[1] >= max(self._fits) - 1

    def choose(self, index: str | None = None) -> Selection:
        picks = self.picks if len(self._judges) > 1 and not index else None
        index, k = (index, k) if index and (k := _pick(self.scores, index)) else self.choice
        fit, kept, held = self._fits[k]
        for message, category in held:
            if issubclass(category, AdaptedDefaultWarning):
                message += f". That holds for a fit of {k} clusters; here it can change the choice"
            warn(message, category)
        whole = replace(fit, **{name: getattr(fit, f"predict_{name}")(self._X) for name in kept})
        has_groups = check_for_groups(self._X, fit, self._arguments.get("sample_weight"))
        return Selection(whole, index, self.scores, picks, has_groups)


def _pick(scores: dict[str, np.ndarray], index: str) -> int | None:
    merits = scores[index] * (1 if HIGHER_IS_BETTER[index] else -1)
    return None if np.isnan(merits).all() else int(scores["n_clusters"][np.nanargmax(merits)])


def _takes_radius(method: Callable[..., Result]) -> bool:
    return list(inspect.signature(method).parameters)[1] == "radius"


def _check_candidates(candidates: Any) -> list[int]:
    if (
        isinstance(candidates, str)
        or not isinstance(candidates, Iterable)
        or not (counts := list(candidates))
    ):
        raise ValueError(
            f"candidates must be 'auto' or some numbers, such as range(2, 11); got {candidates!r}"
        )
    return sorted({inputs.check_count("Each candidate", k) for k in counts})


def _check_index(index: Any, arguments: dict[str, Any]) -> list[str]:
    """The indices that get a vote."""
    if inputs.check_choice("index", index, ("auto", *_INDICES)) != "auto":
        return [index]
    metric = arguments.get("metric", "euclidean")
    by_means = (
        metric in ("euclidean", "sqeuclidean", "cosine", "correlation") or arguments.get("p") == 2
    )
    return list(VOTES) if by_means else ["silhouette"]


def _check_comparable(index: str, table: list[dict[str, float]]) -> None:
    first, last = table[0], table[-1]
    if index not in last:
        usable = [name for name in last if name in _INDICES]
        raise ValueError(f"index must be one that applies to these fits, {usable}; got {index!r}")
    if index in FUZZY_INDICES and first.get("m") != last.get("m"):
        raise ValueError(
            f"{index} compares fits at one m only, but m='auto' gave m={first['m']:g} for "
            f"{first['n_clusters']} clusters and m={last['m']:g} for {last['n_clusters']}. "
            f"Give m, such as m={min(first['m'], last['m']):g}, or leave index='auto'"
        )
