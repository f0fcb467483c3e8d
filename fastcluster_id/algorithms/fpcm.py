"""Fuzzy possibilistic c-means (Pal, Pal and Bezdek 1997)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import inputs
from ..distributed import lazy_on_dask
from ..engine.buffers import round_up
from ..engine.loads import QUAD
from ..engine.stage import Array, Step
from ..exceptions import warn
from ..fields import declare
from ..kernels import membership
from ..kernels.sums import OBJECTIVE
from ..passes.rows import Rows
from ..passes.sums import Sums
from ..passes.tile import Centers, Tile, suits_products
from ..progress import shows_progress
from .cmeans import CMeansResult
from .cmeans.arguments import check_m, read_cmeans_problem
from .cmeans.fuzzy import conclude, fit_fuzzy, fit_variant, for_fcm
from .cmeans.model import Buffers, Model, is_mild, powers
from .cmeans.passes import Iteration, predict_matrix

_RANGE = 1e20
#: A pass is repeated if its sums would need rescaling by over e to this power.
_WORST_GUESS, _MOST_GUESSES = 20.0, 64


@dataclass
class FPCMModel(Model):
    """t = (reference / D)^(1/(eta-1)) / total. The references only keep the totals in range."""

    eta: float
    references: Array
    totals: Array

    matrices: ClassVar[tuple[str, ...]] = ("memberships", "typicalities")
    per_cluster = ("centers", "references", "totals")
    placed = ("references", "totals")
    is_smooth = False

    def bind(self, rows: Rows, dtype: Any, *, shift: bool = False) -> Centers:
        """All passes must round alike, to agree on which rows lie on a centre."""
        return super().bind(rows, dtype, shift=True)

    def weigh(self, buffers: Buffers) -> list[Step]:
        state = buffers.state["references"], buffers.state["totals"], *powers(self.eta)
        typical = membership.typical_1997.on(*buffers.arguments(1), buffers.spare, *state)
        return [*super().weigh(buffers), typical]

    def completion(self, rows: Rows, dtype: Any) -> _Completion:
        return _Completion(rows, self, dtype)

    @property
    def suits_float32(self) -> bool:
        return super().suits_float32 and is_mild(self.eta, len(self.centers)) and self.eta >= 1.5


class _Apart(FPCMModel):
    """Each centre twice: its first sums are of u^m, and its second of t^eta."""

    def bind(self, rows: Rows, dtype: Any, *, shift: bool = False) -> Centers:
        k = len(self.centers)
        products = suits_products(rows, self.metric, k)
        return self.with_state(
            Centers(rows, self.metric, 2 * k, dtype, shift=True, products=products)
        )

    def place(self, bound: Centers) -> None:
        Model.place(self.moved_to(np.concatenate([self.centers] * 2)), bound)

    def measure(self, tile: Tile) -> list[Step]:
        return [tile.load(), *tile.measure(slice(round_up(len(self.centers), QUAD)))]

    def weigh(self, buffers: Buffers) -> list[Step]:
        k, table, row_weights, weights, _, partials, spare, state = buffers
        tables = table, row_weights, weights[k // 2 :], partials, spare
        settings = state["references"], state["totals"], powers(self.eta)[0]
        fuzzy = Model.weigh(self, buffers._replace(k=k // 2))
        return [*fuzzy, membership.typical_apart.on(*tables, *settings)]


class _Completion:
    """The totals run over all rows. One pass finds them and the sums, which they only rescale."""

    def __init__(self, rows: Rows, model: FPCMModel, dtype: Any) -> None:
        self._pass = rows.start(Iteration, _Apart(**vars(model)), dtype)
        self.origin, self._weight = self._pass.origin, rows.total_weight
        self._completed: FPCMModel | None = None

    def run(self, model: FPCMModel) -> Sums:
        if model is not self._completed:
            self.complete(model)
        return self._sums

    def complete(self, model: FPCMModel) -> FPCMModel:
        k, eta, totals = len(model.centers), model.eta, model.totals
        references = np.where(model.references, model.references, 1.0)
        lows, highs = np.full(k, 1e-290), np.full(k, 1e290)
        for turn in range(_MOST_GUESSES):
            guess = _Apart(model.centers, model.metric, model.m, eta, references, totals)
            sums = self._pass.run(guess)
            is_hit = sums.counts[:k] > 0  # rows on a centre take it all
            totals = np.where(is_hit, sums.counts[:k], sums.utilities[:k].clip(1e-300, 1e300))
            size = (totals / self._weight).clip(1e-30, 1e30)
            is_far = ~is_hit & ((size > _RANGE) | (size < 1 / _RANGE))
            log_scales = eta * (np.log(guess.totals) - np.log(totals))
            if not (is_far | is_hit & (references > 0) | (abs(log_scales) > _WORST_GUESS)).any():
                break
            # `size` is clipped, so the steps double until they overshoot, and then bisect.
            lows = np.where(size < 1, references, lows)
            highs = np.where(size > 1, references, highs)
            with np.errstate(all="ignore"):
                tried = references / size ** (min(eta - 1, 1) * 2.0**turn)
            tried = np.where((lows < tried) & (tried < highs), tried, lows**0.5 * highs**0.5)
            references = np.where(is_far, tried, references) * ~is_hit
            totals = np.where(is_far, self._weight, totals)
        self._sums = _joined(sums, np.exp(log_scales.clip(max=_WORST_GUESS)))
        self._sums.table[0, OBJECTIVE] += references @ totals ** (1 - eta)  # Σ t^eta D
        self._completed = replace(model, references=references, totals=totals)
        return self._completed


def _joined(sums: Sums, scales: Array) -> Sums:
    """Each cluster's first sums, plus its second times its scale."""
    k, blocks = len(scales), (sums.table, sums.by_column)[: 1 + sums.has_gaps]
    table = np.vstack([block[:k] + scales[:, None] * block[k : 2 * k] for block in blocks])
    return Sums(table, k, sums.d, sums.has_gaps)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FPCMResult(CMeansResult, kind="fpcm"):
    """What `fpcm` returns. Its `memberships` are fuzzy, and decide the labels.

    Attributes
    ----------
    typicalities : ndarray of shape (n, k), or None
        Each cluster's sum to 1 over the rows. None with ``keep_memberships=False``.
    eta : float
    references, totals : ndarray of shape (k,)
        A typicality is (reference / D)^(1/(eta-1)) / total.
    """

    typicalities: np.ndarray | None = declare(float, "n", "k", optional=True)
    eta: float = declare(float, above=1, shown="eta = {:g}")
    references: np.ndarray = declare(float, "k", at_least=0)
    totals: np.ndarray = declare(float, "k", above=0)

    _model_class = FPCMModel

    @lazy_on_dask
    def predict_typicalities(self, X: ArrayLike) -> np.ndarray:
        """Each row's typicalities, of shape (n, k), on the scale of the fitted rows'.

        A row nearer to a centre than any of those can have more than 1.

        >>> fc.fpcm([0, 2, 10, 12], 2).predict_typicalities([0, 50]).round(1).tolist()
        [[0.5, 0.0], [0.0, 0.0]]
        """
        return predict_matrix(self._read(X), self._model, which=1)


@shows_progress
def fpcm(
    X: ArrayLike,
    n_clusters: int,
    *,
    eta: float = 2.0,
    m: float | str = "auto",
    tol: float = 1e-5,
    stop_on: str = "memberships",
    max_iter: int = 1000,
    init_memberships: ArrayLike | None = None,
    keep_memberships: bool = True,
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    metric: str = "euclidean",
    p: float | None = None,
    nan_policy: str = "raise",
    scale: str | None = None,
    categorical: Any = None,
    sample_weight: ArrayLike | None = None,
    random_state: Any = 0,
    progress: bool | None = None,
) -> FPCMResult:
    """Give each row memberships, and its share of each cluster's typicality, by FPCM.

    A row pulls on a centre with u^m + t^eta. A cluster's typicalities sum to 1 over all rows, so
    with many rows they are small, and the centres are close to FCM's.

    eta : float
        The typicalities' exponent, greater than 1: t = 1 / Σ_l (D / D_l)^(1/(eta-1)) over rows l.
    >>> fc.fpcm([0, 2, 10, 12], 2).typicalities[:, 0].round(1).tolist()
    [0.5, 0.5, 0.0, 0.0]
    """
    fuzzifier, problem = check_m(m), read_cmeans_problem(locals(), n_matrices=2)
    eta, ones = inputs.check_number("eta", eta, above=1), np.ones(problem.k)
    if problem.rows.total_weight < problem.rows.n_counted / 4:
        warn(
            "FPCM counts weights as repeated rows, so such small ones let a few typical rows take "
            "over the centres. Pass sample_weight / sample_weight.mean()",
            UserWarning,
        )
    fuzzy = (
        fit_fuzzy(for_fcm(problem), fuzzifier, "FPCM").run.model if problem.is_automatic else None
    )
    fit = fit_variant(problem, FPCMModel, fuzzifier, fuzzy, eta=eta, references=ones, totals=ones)
    return FPCMResult(**conclude(problem, fit, "FPCM", fuzzifier, keep_memberships))
