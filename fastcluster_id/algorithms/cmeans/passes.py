"""The one pass of the c-means family: load a tile, measure it, weigh it, and use the weights."""

from typing import Any, NamedTuple

import numpy as np

from ... import inputs
from ...engine.stage import Array, Step
from ...kernels import membership, sums, tiles
from ...passes.rows import Rows
from ...passes.sums import Sums
from ...passes.tile import FLOAT64, LABEL, Tile
from .model import Buffers, Model

#: What an array is called and how to do without it, if it cannot fit.
MEMBERSHIPS = "The memberships", "Pass keep_memberships=False, or ask for fewer clusters."

_SCAN_ENTRIES = 2**19


def _weigh(tile: Tile, model: Model, weights: Array, members: list[Array], partials: Array) -> list:
    k = tile.centers.k
    spare = tile.new_table(k + 4)
    tables = tile.table, tile.row_weights, weights, members, partials, spare
    buffers = Buffers(k, *tables, tile.centers.state)
    return [*model.measure(tile), tile.load_weights(), *model.weigh(buffers)]


def add_costs(tile: Tile, weights: Array, partials: Array) -> list[Step]:
    k = tile.centers.k
    return [
        sums.add_weights.on(k, weights, partials),
        sums.add_costs.on(k, weights, tile.table, partials),
    ]


class Iteration:
    """Gives the sums for the next model, taken from `origin`, and the present one's objective."""

    def __init__(self, rows: Rows, model: Model, dtype: Any) -> None:
        # Far from zero, the rounding of plain sums can be larger than the clusters.
        bound = self._bound = model.bind(rows, dtype, shift=True)
        self.origin, n_matrices = bound.origin, len(model.matrices)

        def build(tile: Tile, partials: Array) -> list[Step]:
            weights = tile.table if n_matrices == 1 else tile.new_table(bound.k)
            weigh = _weigh(tile, model, weights, [weights[:0]] * n_matrices, partials)
            return [*weigh, *model.add_sums(tile, weights, partials)]

        cost = bound.row_cost + model.row_cost
        self._job = bound.job(build, extra_cost=cost, sums_shape=bound.weighted_sums_shape)

    def run(self, model: Model) -> Sums:
        model.place(self._bound)
        return self._bound.weighted_sums(self._job.run())


class Assignment:
    """Writes the model's `matrices` and the `labels`, where given, and gives the objective.

    With `costs`, the sums also hold each cluster's weight and cost.
    """

    def __init__(
        self,
        rows: Rows,
        model: Model,
        dtype: Any,
        *,
        matrices: Any = (),
        labels: Array | None = None,
        costs: bool = False,
    ) -> None:
        bound = self._bound = model.bind(rows, dtype)

        def build(tile: Tile, partials: Array) -> list[Step]:
            weights, *members = (
                tile.new_table(bound.k + 1) for _ in range(1 + len(model.matrices))
            )
            steps = _weigh(tile, model, weights, members, partials)
            wanted = zip(members, matrices, strict=False)
            steps += [tile.write(table, out) for table, out in wanted if out is not None]
            if labels is not None:
                choice = bound.k, tile.table, members[0], model.label_scales, tile.chosen
                steps.append(membership.choose_largest.on(*choice))
                steps.append(tiles.write_values.on(tile.chosen, labels))
            return steps + add_costs(tile, weights, partials) if costs else steps

        cost = 2 * model.row_cost
        self._job = bound.job(build, extra_cost=cost, sums_shape=bound.sums_shape())

    def run(self, model: Model) -> Sums:
        model.place(self._bound)
        return Sums(self._job.run(), len(model.centers), 0)


def assign(rows: Rows, model: Model, **outputs: Any) -> Sums:
    return Assignment(rows, model, model.dtype_for(rows), **outputs).run(model)


def matrix_of(rows: Rows, model: Model, which: int = 0, out: Array | None = None) -> Array:
    if out is None:
        out = inputs.allocate((len(rows), len(model.centers)), rows.dtype, *MEMBERSHIPS)
    assign(rows, model, matrices=[None] * which + [out])
    return out


def predict_labels(table: inputs.Table, model: Model) -> Array:
    labels = np.empty(table.n_rows, LABEL)
    for block, rows in inputs.row_blocks(table, model.metric):
        assign(rows, model, labels=labels[block])
        rows.mark_empty(labels[block])
    return labels


def predict_matrix(table: inputs.Table, model: Model, which: int = 0) -> Array:
    shape, advice = (table.n_rows, len(model.centers)), "Pass X a block of rows at a time."
    out = inputs.allocate(shape, table.dtype, "The memberships", advice)
    for block, rows in inputs.row_blocks(table, model.metric):
        rows.mark_empty(matrix_of(rows, model, which, out[block]))
    return out


class Survey(NamedTuple):
    labels: Array
    matrices: list[Array]
    sums: Sums


def survey_rows(rows: Rows, model: Model, keep: bool) -> Survey:
    """The labels, the clusters' sums and, if asked to `keep` them, the model's matrices."""
    labels, shape = np.empty(len(rows), LABEL), (len(rows), len(model.centers))
    matrices = [inputs.allocate(shape, rows.dtype, *MEMBERSHIPS) for _ in keep * model.matrices]
    found = assign(rows, model, matrices=matrices, labels=labels, costs=True)
    return Survey(labels, matrices, found)


class Memberships:
    """The model's matrices for a few rows, stacked, in float64 so that rounding is not movement."""

    def __init__(self, rows: Rows, model: Model) -> None:
        matrices = np.empty((len(model.matrices), len(rows), len(model.centers)))
        self._stacked = matrices.reshape(-1, len(model.centers))
        self._pass = Assignment(rows, model, FLOAT64, matrices=matrices)

    def at(self, model: Model) -> Array:
        self._pass.run(model)
        return self._stacked.copy()


class MovementScan:
    """Looks through all rows for one whose memberships are still moving."""

    def __init__(self, rows: Rows, k: int) -> None:
        self._rows, self._resume = rows, 0
        self._step = max(4096 if k <= 256 else 64, _SCAN_ENTRIES // k)

    def find(self, old: Model | Array, new: Model, tol: float) -> int:
        """Such a row, or -1. `old` is the earlier model, or the earlier memberships."""
        starts = range(0, len(self._rows), self._step)
        # Going on from the last find spares the blocks that had settled by then.
        for turn in range(self._resume, self._resume + len(starts)):
            block = slice(first := starts[turn % len(starts)], first + self._step)
            rows = self._rows.subset(block)
            memberships = Memberships(rows, new)
            before = memberships.at(old) if isinstance(old, Model) else np.array(old[block], float)
            after = memberships.at(new)[: len(before)]
            if rows.has_weights:
                ignored = np.tile(rows.weights == 0, len(after) // len(rows))
                after[ignored] = before[ignored]
            if (row := membership.most_moved_row(before, after, tol)) >= 0:
                self._resume = turn + 1
                return first + row % len(rows)
        return -1
