"""Subtractive clustering on chunks.

Each chunk holds upper bounds on its rows' first potentials. In a round, the chunks send their
highest rows, one pass makes those rows' potentials exact, and the in-memory selection runs on them
for as long as it stays above every row that was not sent.
"""

from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np

from ...distributed.rows import DaskRows, add_up, counterpart_of, join
from ...engine.stage import Array
from ...inputs import Scaling
from ...kernels.tree import LEAF
from ...passes.nearest import own_distances
from ...passes.rows import NO_WEIGHTS, Metric, Rows, plain_rows, read_only
from ...passes.tile import LABEL
from ...passes.tree import per_point
from ...progress import advance
from ..cmeans.passes import matrix_of
from ..starts.sampling import few_rows
from . import centers as in_memory
from . import labels as labelling
from . import radius
from .centers import common_space
from .field import Field
from .grid import collect, spread
from .grid_design import Grid, grids
from .kernels.selection import TIE
from .kernels.standings import FIRST_PEAK, WINDOW, is_too_near
from .labels import Labeller, gaussian_metric, gaussians
from .potentials import Estimate, pair_cost, pull_on
from .selection import Choice, Settings

_FEWEST_SENT = 64
_SOURCES_AT_ONCE = 2**16
_MOST_NODES = 2**22  # each chunk sends a whole grid


class _Chosen(NamedTuple):
    """The centres so far."""

    numbers: Array
    points: Array
    peaks: Array
    first_peak: float


class _Contenders(NamedTuple):
    numbers: Array
    points: Array
    upper: Array
    #: What the centres so far have taken from each, and the textbook's S to the nearest.
    taken: Array
    nearest: Array


@counterpart_of(radius.sample_for_radius)
def sample_for_radius(rows: DaskRows) -> Rows:
    sizes = [1 + few_rows(0) * chunk.n_rows // len(rows) for chunk in rows.chunks]
    return join(rows.map(radius.sample_for_radius, sizes))


@counterpart_of(in_memory.find_centers)
def find_centers(
    rows: DaskRows, scaling: Scaling, settings: Settings, _: Any
) -> tuple[Array, Array]:
    standings, count = _Rounds(rows, scaling, settings), _FEWEST_SENT
    while True:
        before = len(standings.chosen.numbers)
        contenders, floor = standings.contenders(count)
        is_over = not len(contenders.numbers) or standings.choose(contenders, floor)
        if is_over or len(standings.chosen.numbers) > settings.most_centers:
            return standings.chosen.numbers, standings.chosen.peaks
        if len(standings.chosen.numbers) == before:
            standings.break_tie(count, contenders.upper.max(), floor)
        gained = len(standings.chosen.numbers) - before
        advance("centres", gained)
        # Either many centres are to come, or too many rows are in doubt even with the best bounds.
        if gained > count // 4 or not (gained or standings.tighten_bounds()):
            count *= 4


class _Rounds:
    def __init__(self, rows: DaskRows, scaling: Scaling, settings: Settings) -> None:
        self._rows, self._scaling, self._settings = rows, scaling, settings
        self._metric = gaussian_metric(scaling.sigmas)
        self.chosen = _Chosen(np.empty(0, np.intp), np.empty((0, rows.n_columns)), np.empty(0), 0.0)
        self._grids = self._useful_grids()
        self._bounds: Any = None
        self.tighten_bounds()

    def contenders(self, count: int, above: float | None = None) -> tuple[_Contenders, float]:
        """The highest rows with exact potentials, and a bound on all others.

        Given a level to be `above`, the first rows that may be, and no bound.
        """
        rows, firsts = self._rows, [chunk.first for chunk in self._rows.chunks]
        pick = partial(_pick_rows, self._scaling, self._settings, self.chosen, count + 1, above)
        pooled = _Contenders(
            *map(np.concatenate, zip(*rows.map(pick, self._bounds, firsts), strict=True))
        )
        ranked = (-pooled.upper if above is None else pooled.numbers).argsort(kind="stable")
        floor = pooled.upper[ranked[count]] if len(ranked) > count else -np.inf
        found = _Contenders(*(column[ranked[:count]] for column in pooled))
        if len(ranked):
            exact = rows.total(partial(_pull_of_chunk, self._metric, found.points))
            found = found._replace(upper=exact - found.taken)
        return found, floor

    def choose(self, contenders: _Contenders, floor: float) -> bool:
        self.chosen, is_over = _choose(
            contenders, floor, self._scaling, self._settings, self.chosen
        )
        return is_over

    def break_tie(self, count: int, highest: float, floor: float) -> None:
        """More rows tie for the peak than were sent, so ask for the first of them."""
        first_peak = self.chosen.first_peak or highest
        window = TIE * first_peak
        if not highest - window <= floor < highest + window / 2:
            return
        first, _ = self.contenders(count, highest - window)
        tied = np.flatnonzero(first.upper >= highest - window)[:1]
        # Bounds that are exact may still lie above the highest potential by their rounding.
        if len(tied) and first.upper[tied[0]] >= max(highest, floor - window / 50) - window:
            self.chosen = self.chosen._replace(first_peak=first_peak)
            self.choose(_Contenders(*(column[tied] for column in first)), -np.inf)

    def tighten_bounds(self) -> bool:
        """Go on to the next grid, or without one, pair the chunks. False if none is left."""
        rows, each = self._rows, len(self._rows.chunks)
        if self._grids:
            grid = self._grids.pop(0)
            spreads = rows.tasks(partial(_spread, self._scaling, grid))
            nodes, chain = (
                add_up([s[0] for s in spreads]),
                dask.delayed(max)([s[1] for s in spreads]),
            )
            gather = partial(_collect, self._scaling, grid, rows.total_weight)
            bounds = rows.tasks(gather, [nodes] * each, [chain + each] * each)
        elif self._bounds is None:
            work = partial(_pull_between, self._metric, rows.opener)
            sources = (
                [[part] * each for part in (c.values, c.weights, c.mark)] for c in rows.chunks
            )
            pulls = [rows.tasks(work, *source) for source in sources]
            bounds = [add_up(list(parts)) for parts in zip(*pulls, strict=True)]
        else:
            return False
        self._bounds = dask.persist(*bounds)
        return True

    def _useful_grids(self) -> list[Grid]:
        """The first that should leave few rows in doubt, and the finest that beats pairs."""
        rows, scaling = self._rows, self._scaling
        peak = rows.total(partial(_pull_of_chunk, self._metric, rows.take(rows.spread(32)))).max()
        placement, radius = common_space(scaling)
        n, d = len(rows), len(placement.columns)
        fitting = grids(placement.factors, radius, max(1, rows.total_weight / peak), _MOST_NODES)
        sides = [(1.0, (LEAF * len(rows.chunks) / n) ** (1 / d) * 2 / radius)]  # in a full cube
        useful = [
            g for g in fitting if g.error < 1e-3 and g.costs.per_row(sides) < n * pair_cost(d)
        ]
        return [g for g in useful[:-1] if n * g.error ** (d / 2) < 1][:1] + useful[-1:]


def _counted_field(scaling: Scaling, rows: Rows) -> Field:
    """Without the rows of weight 0, which would cost time and add nothing."""
    counted = rows if rows.weights.all() else rows.subset(rows.counted())
    return Field(counted.data, counted.weights, common_space(scaling))


def _spread(scaling: Scaling, grid: Grid, rows: Rows) -> tuple[Array, int]:
    if not rows.total_weight:
        return np.zeros(grid.n_nodes), 0
    nodes, chain = spread(grid, _counted_field(scaling, rows))
    return nodes.copy(), chain


def _collect(
    scaling: Scaling, grid: Grid, weight: float, rows: Rows, nodes: Array, chain: int
) -> Array:
    upper = np.zeros(len(rows))
    if rows.total_weight:
        field = _counted_field(scaling, rows)
        estimate = collect(grid, field, np.require(nodes, requirements="W"), chain, weight)
        upper[rows.counted()[field.order]] = estimate.upper[: field.n]
    return upper


def _pull(metric: Metric, targets: Rows, sources: Rows) -> Array:
    pulls = np.zeros(len(targets))
    for first in range(0, len(sources), _SOURCES_AT_ONCE):
        part = sources.subset(slice(first, first + _SOURCES_AT_ONCE))
        pulls += pull_on(targets, metric, part.take(slice(None)), part.weights)
    return pulls


def _pull_of_chunk(metric: Metric, points: Array, rows: Rows) -> Array:
    return _pull(metric, plain_rows(points), rows)


def _pull_between(metric: Metric, opener: Any, rows: Rows, *source: Any) -> Array:
    return _pull(metric, rows, opener(*source)) * (1 + 1e-12)  # above any rounding


def _pick_rows(
    scaling: Scaling,
    settings: Settings,
    chosen: _Chosen,
    count: int,
    above: float | None,
    rows: Rows,
    bounds: Array,
    first: int,
) -> _Contenders:
    """Of the rows that could still be accepted, the highest, or the first `above` a level."""
    places = rows.counted()
    places = places[bounds[places] >= settings.reject_ratio * chosen.first_peak]
    taken, nearest = np.zeros(len(places)), np.full(len(places), np.inf)
    if len(chosen.numbers) and len(places):
        some, peaks = rows.subset(places), chosen.peaks
        amounts = np.full(len(peaks), chosen.first_peak) if settings.subtracts_first else peaks
        taken = pull_on(
            some, gaussian_metric(settings.squash * scaling.sigmas), chosen.points, amounts
        )
        nearest = own_distances(some, gaussian_metric(scaling.sigmas), chosen.points) / 4
        ratio = (bounds[places] - taken) * (1 + 1e-9) / chosen.first_peak
        is_rejected = is_too_near.py_func(ratio, nearest, settings.accept_ratio)
        alive = ~is_rejected & (ratio > settings.reject_ratio) & (nearest > 0)
        places, taken, nearest = places[alive], taken[alive], nearest[alive]
    upper = bounds[places] - taken
    if above is not None:
        top = np.flatnonzero(upper >= above)[:count]
    else:
        top = np.argpartition(-upper, min(count, len(upper) - 1))[:count] if len(upper) else places
    return _Contenders(
        first + places[top], rows.take(places[top]), upper[top], taken[top], nearest[top]
    )


def _choose(
    contenders: _Contenders, floor: float, scaling: Scaling, settings: Settings, chosen: _Chosen
) -> tuple[_Chosen, bool]:
    """More centres from contenders with exact potentials, and whether the choice is over."""
    by_number = contenders.numbers.argsort()
    numbers, points, upper, _, nearest = (column[by_number] for column in contenders)
    field = Field(read_only(points), NO_WEIGHTS, common_space(scaling))
    estimate = Estimate(per_point(upper[field.order], field.tree, field.n, 0.0))
    choice = Choice(field, estimate, settings, len(chosen.numbers), chosen.first_peak)
    standings, is_over = choice.standings, False
    standings.squares_to_center[: field.n] = nearest[field.order] * field.radius**2
    while not is_over and (standings.top[1] > floor + standings.levels[WINDOW] or floor == -np.inf):
        is_over = choice.go_on(1)
    places, peaks = choice.chosen()
    pairs = zip(chosen[:3], (numbers[places], points[places], peaks), strict=True)
    numbers, points, peaks = map(np.concatenate, pairs)
    return _Chosen(numbers, points, peaks, float(standings.levels[FIRST_PEAK])), is_over


@counterpart_of(labelling.describe_rows)
def describe_rows(
    rows: DaskRows, centers: Array, sigmas: Array, keep_memberships: bool, _: Array
) -> tuple[Any, Any]:
    labels = rows.lazy(partial(_label, centers, sigmas), LABEL)
    if not keep_memberships:
        return labels, None
    memberships = partial(matrix_of, model=gaussians(centers, sigmas))
    return labels, rows.lazy(memberships, rows.dtype, len(centers))


def _label(centers: Array, sigmas: Array, rows: Rows) -> Array:
    return Labeller(centers, sigmas).label(rows)
