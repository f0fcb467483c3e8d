"""A quicker way down the c-means objectives than the textbook's iteration.

With the memberships at their best, the objective is a smooth function of the centres alone, and
its gradient is each centre's pull times its offset from its next place. So every pass gives the
gradient, and L-BFGS can learn the curvature that makes the plain iteration crawl.
"""

from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...engine.stage import Array
from ...passes.rows import Rows
from ...progress import advance
from .kernels import Memory, bend, learn
from .loop import Position, Run, Start, Stepper, Stillness
from .model import Model

_MOST_PAIRS, _PAIRS_BYTES = 12, 16 * 2**20
#: A step that fails to lower the objective is shortened, and then given up for the textbook's.
_TRIES, _SHORTENING, _LEAST_PULL = 2, 0.25, 0.01


def descent(stepper: Stepper, model: Model) -> Generator[tuple[Position, float], Any, None]:
    """Ever lower positions, each with what it gained. Send True to make the next a plain step."""
    size, metric = model.centers.size, model.metric
    height = 1 + min(_MOST_PAIRS, max(1, _PAIRS_BYTES // (16 * size)))
    memory, n_pairs = Memory(*np.empty((2, height, size)), *np.empty((2, height))), 0
    downhill, step = np.zeros((2, size))
    here = there = stepper.at(model)
    while True:
        curvature, smooth_gain = learn(
            here.model.centers,
            there.model.centers,
            there.aims,
            there.pulls,
            downhill,
            memory,
            n_pairs,
        )
        gain, rounding = here.objective - there.objective, stepper.rounding * abs(there.objective)
        if metric.is_euclidean:  # in other metrics the textbook's step does not follow a gradient
            n_pairs += curvature > 0
            gain = gain if abs(gain) > rounding else smooth_gain
        is_plain = yield there, np.inf if there is here else abs(gain)

        here = there
        is_bent = n_pairs and not is_plain and bend(here.pulls, downhill, memory, n_pairs, step)
        for _ in range(_TRIES if is_bent else 0):
            centers = here.model.centers + step.reshape(model.centers.shape)
            if metric.cosine:
                centers /= np.linalg.norm(centers, axis=1, keepdims=True)
            there = stepper.at(model.moved_to(centers))
            # The others' gain can hide that a weak centre was thrown clear of all rows.
            is_held = (there.pulls >= _LEAST_PULL * here.pulls).all()
            if is_held and there.objective <= here.objective + rounding:
                break
            step *= _SHORTENING
        else:
            there = stepper.at(here.following)
            n_pairs *= bool(is_plain)  # or else they have misled it


def approach(
    stepper: Stepper, model: Model, precision: tuple[float, int]
) -> Iterator[tuple[Position, bool]]:
    """Positions, and whether each is the last: two steps gained under a share, or steps ran out."""
    (share, most_steps), last_gain = precision, np.inf
    for n_steps, (here, gain) in enumerate(descent(stepper, model)):
        is_last = n_steps == most_steps or gain + last_gain <= share * abs(here.objective)
        yield here, is_last
        if is_last:
            return
        last_gain = gain
        advance("iterations")


class Minimum(NamedTuple):
    """A position without its next step, as a search keeps several and wide centres are large."""

    model: Model
    objective: float
    pulls: Array


def descend(stepper: Stepper, model: Model, precision: tuple[float, int]) -> Minimum:
    end = next(here for here, is_last in approach(stepper, model, precision) if is_last)
    return Minimum(end.model, end.objective, end.pulls)


def converge(rows: Rows, start: Start, tol: float, max_iter: int) -> Run:
    """Descend to where the textbook's next step would move no membership by `tol`."""
    stepper, stillness = Stepper(rows, start.model, tol), Stillness(rows, start.model, tol)
    positions, was_still = descent(stepper, start.model), None
    history: list[float] = []
    while True:
        here, _ = positions.send(was_still)
        advance("iterations")
        # The run ends on a plain step, since crisp memberships are still wherever the centres are.
        is_still = stillness.holds(here.model, here.following, on_all_rows=bool(was_still))
        history.append(here.objective)
        if is_still and was_still:
            return Run(here.model, tuple(history[1:-1]), True)
        if len(history) > max_iter:
            return Run(here.model, tuple(history[1:-1]), False)
        was_still = is_still
