"""The arguments that the whole family takes."""

from typing import Any

from ... import inputs
from ..problem import STARTS, Problem, read_problem
from .passes import MEMBERSHIPS


def read_cmeans_problem(arguments: dict[str, Any], n_matrices: int = 1) -> Problem:
    problem = read_problem(arguments, (*STARTS, "random-memberships"))
    is_dask, init = inputs.is_dask(arguments["X"]), arguments["init"]
    rule = inputs.check_choice("stop_on", arguments["stop_on"], ("memberships", "objective"))
    problem.stops_on_objective = rule == "objective"
    shape = len(problem.all_rows), problem.k
    if inputs.check_flag("keep_memberships", arguments["keep_memberships"]) and not is_dask:
        inputs.check_fits((shape[0], n_matrices * shape[1]), problem.rows.dtype, *MEMBERSHIPS)
    if (given := arguments["init_memberships"]) is not None:
        if is_dask:
            raise TypeError("init_memberships does not go with a Dask X. Pass centres as init")
        if not inputs.is_auto(init):
            raise ValueError("init_memberships takes the place of init; got both")
        problem.init = inputs.read_memberships(
            given, "init_memberships", shape, problem.table.index
        )
        problem.rows, problem.n_init = problem.all_rows, 1
    return problem


def check_m(m: Any) -> float | None:
    """None for "auto"."""
    if inputs.is_auto(m):
        return None
    return inputs.check_number("m (or 'auto')", m, above=1)
