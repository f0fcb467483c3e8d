"""From a start to the fields of a result."""

from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np

from ...engine.stage import Array
from ...passes.rows import Rows
from ..numbering import settle_numbering
from ..problem import Problem
from .descent import converge
from .loop import Run, Start, iterate
from .partition import Partition
from .passes import Survey, survey_rows


class Fit:
    """A finished run, and what one more pass over the rows says about it."""

    def __init__(self, rows: Rows, run: Run, keeps_matrices: bool = False) -> None:
        self.rows, self.run, self._keeps_matrices = rows, run, keeps_matrices
        # Everything that is returned belongs to the centres as they are returned.
        self.model = run.model.moved_to(run.model.centers.astype(rows.dtype, copy=False))
        if rows.dtype != np.float64:
            completion = self.model.completion(rows, self.model.dtype_for(rows))
            self.model = completion.complete(self.model) if completion else self.model

    @cached_property
    def survey(self) -> Survey:
        return self.rows.start(survey_rows, self.model, self._keeps_matrices)

    @property
    def objective(self) -> float:
        return self.survey.sums.objective

    @property
    def spreads(self) -> Array:
        """Each cluster's weighted mean D."""
        return self.survey.sums.mean_costs

    @cached_property
    def partition(self) -> Partition:
        model = self.model
        return Partition(self.rows, model.metric, model.centers, self.survey.labels, self.spreads)

    @cached_property
    def n_distinct(self) -> int:
        return self.model.count_distinct(self.rows) or self.partition.n_distinct

    def numbered(self, problem: Problem, keep_memberships: bool) -> "Fit":
        """With its clusters in their final order, and its matrices if they are to be kept."""
        is_merged = self.rows is not problem.all_rows
        keeps = keep_memberships and not is_merged
        fit = Fit(self.rows, self.run, True) if keeps else self

        def relabel(order: Array) -> Array:
            nonlocal fit
            fit = Fit(self.rows, self.run._replace(model=self.run.model.reordered(order)), keeps)
            return fit.survey.labels

        if not problem.has_given_start:
            settle_numbering(self.rows, self.survey.labels, problem.k, relabel)
        return Fit(problem.all_rows, fit.run, keep_memberships) if is_merged else fit

    def fields(self, problem: Problem) -> dict[str, Any]:
        """Those of its result that the model and the problem give."""
        found = {
            **{field.name: getattr(self.model, field.name) for field in fields(self.model)},
            **dict.fromkeys(self.model.matrices),
            **dict(zip(self.model.matrices, self.survey.matrices, strict=False)),
            "labels": self.survey.labels,
            "objective_history": np.array([*self.run.history, self.objective]),
            "converged": self.run.converged,
        }
        return problem.fields(**found)


def run_from(problem: Problem, start: Start) -> Fit:
    """Only the automatic start takes a short cut. Any other is the textbook's, step for step."""
    limits = problem.rows, start, problem.tol, problem.max_iter
    if problem.stops_on_objective:
        return Fit(problem.rows, iterate(*limits, on_objective=True))
    is_quick = problem.is_automatic and problem.tol > 0 and problem.metric.is_euclidean
    is_quick = is_quick and start.model.is_smooth
    return Fit(problem.rows, (converge if is_quick else iterate)(*limits))
