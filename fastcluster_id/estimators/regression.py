"""The estimator that predicts numbers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from .. import inputs
from ..algorithms.sugeno import sugeno
from .base import Estimator, for_each_row


@dataclass(eq=False, repr=False)
class SugenoRegressor(MultiOutputMixin, RegressorMixin, Estimator):
    """Sugeno fuzzy rules, one for each cluster of the table [X, y]. `score` is R².

    Attributes
    ----------
    result_
    n_rules_, centers_, sigmas_, coefficients_, radius_, ridge_
        The result's fields of the same names.
    """

    _function = sugeno
    _fields = ("n_rules", "centers", "sigmas", "coefficients", "radius", "ridge")

    radius: ArrayLike | str = "auto"
    _: KW_ONLY
    n_rules: int | None = None
    order: int = 1
    ridge: ArrayLike | str = "auto"
    squash: float = 1.25
    accept_ratio: float = 0.5
    reject_ratio: float = 0.15
    bounds: Any = None
    reduction: str = "current"
    m: float | str = "auto"
    categorical: Any = None
    random_state: Any = 0
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Build the rules, and return the estimator.

        y : array_like of shape (n,) or (n, outputs)
            What to predict for each row.
        """
        if y is None:
            raise ValueError("SugenoRegressor requires y to be passed, but the target y is None")
        # Before scikit-learn's conversion, which may drop the index.
        for name, values in ("y", y), ("sample_weight", sample_weight):
            inputs.check_row_order(values, name, inputs.row_index(X))
        with self._reading(X, reset=True) as rows:
            if not hasattr(y, "shape"):  # any other keeps its names and its mask
                y = check_array(y, ensure_2d=False, input_name="y", estimator=self)
            weights = for_each_row(sample_weight, rows.shape[0])
            self.result_ = sugeno(rows, y, sample_weight=weights, **self._arguments())
        for name in self._fields:
            setattr(self, f"{name}_", getattr(self.result_, name))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The prediction for each row, of shape (n,) or (n, outputs) as `y` was."""
        with self._reading(X) as X:
            return self.result_.predict(X)

    def firing_strengths(self, X: ArrayLike) -> np.ndarray:
        """Each rule's share in each row's prediction, of shape (n, k). A row sums to 1."""
        with self._reading(X) as X:
            return self.result_.firing_strengths(X)
