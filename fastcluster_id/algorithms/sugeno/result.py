"""A fitted Sugeno model."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ... import inputs, storage
from ...distributed import lazy_on_dask
from ...fields import declare
from ...results import Fitted
from .passes import Premises, write_outputs, write_strengths
from .wording import describe

_IN_BLOCKS = "Pass X a block of rows at a time."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SugenoResult(Fitted, kind="sugeno"):
    """What `sugeno` returns: k rules from d inputs to m outputs. Printing it lists them.

    Attributes
    ----------
    centers, sigmas : ndarray of shape (k, d)
        The Gaussian premises, in the units of `X`. A constant column has σ = 0, and is ignored.
    consequents : ndarray of shape (m, k, d + 1), or (m, k, 1) at order 0
        The `coefficients`, with an axis for the outputs even if there is one.
    radius : float, ndarray of shape (d + m,) or None
        The radius that was used. None for rules from FCM.
    ridge : float or ndarray of shape (m,)
        The ridge that was used, for each output if they differ.
    feature_names, target_names : tuple of str, or None
        The names in `X` and `y`, if they had any.
    is_flat : bool
        Whether `y` had one dimension, as predictions then do.
    """

    centers: np.ndarray = declare(float, "k", "d", at_least=-1e150, at_most=1e150)
    sigmas: np.ndarray = declare(float, "k", "d", at_least=0)
    consequents: np.ndarray = declare(float, "m", "k", "terms")
    radius: float | np.ndarray | None = declare(
        float, "joined", optional=True, or_scalar=True, above=0
    )
    ridge: float | np.ndarray = declare(float, "m", or_scalar=True, at_least=0)
    target_names: tuple[str, ...] | None = declare(str, "m", optional=True)
    is_flat: bool = declare(bool)

    _scales_itself = True

    def __post_init__(self) -> None:
        super().__post_init__()
        (m, _, terms), d = self.consequents.shape, self.centers.shape[1]
        if terms not in (1, d + 1):
            raise ValueError(f"consequents must have 1 or {d + 1} terms for each rule; got {terms}")
        if self.is_flat and m > 1:
            raise ValueError(f"is_flat goes with one output; got consequents for {m}")

    @property
    def n_rules(self) -> int:
        """The number of rules."""
        return len(self.centers)

    @property
    def order(self) -> int:
        """0 if each rule gives a constant, and 1 if it gives a linear function."""
        return int(self.consequents.shape[2] > 1)

    @property
    def coefficients(self) -> np.ndarray:
        """A row for each rule: its slopes, at order 1, and then its constant.

        If `y` had two dimensions, there is such a matrix for each output.
        """
        return self.consequents[0] if self.is_flat else self.consequents

    @lazy_on_dask
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The rules' outputs, averaged by their strengths. Of shape (n,) or (n, m), as `y` was.

        >>> fc.sugeno([0, 1, 2, 3], [1, 3, 5, 7]).predict([1.5, 10]).round(6).tolist()
        [4.0, 21.0]
        """
        table = self._read(X)
        shape = table.n_rows, len(self.consequents)
        out = inputs.allocate(shape, np.float64, "The predictions", _IN_BLOCKS)
        for block, rows in inputs.row_blocks(table):
            write_outputs(rows, Premises(self.centers, self.sigmas), self.consequents, out[block])
        return out[:, 0] if self.is_flat else out

    @lazy_on_dask
    def firing_strengths(self, X: ArrayLike) -> np.ndarray:
        """Each rule's share in each row's prediction, of shape (n, k). A row sums to 1.

        >>> model = fc.sugeno([0, 1, 8, 9], [0, 0, 5, 5], n_rules=2)
        >>> model.firing_strengths([1, 1000]).round(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        table = self._read(X)
        out = inputs.allocate((table.n_rows, self.n_rules), np.float64, "The strengths", _IN_BLOCKS)
        for block, rows in inputs.row_blocks(table):
            write_strengths(rows, Premises(self.centers, self.sigmas), out[block])
        return out

    def describe(self) -> str:
        """All the rules in words. `print` stops at 20 rules and 12 inputs.

        >>> print(fc.sugeno([0, 1, 2], [1, 3, 5], 3, ridge=0).describe())
        SugenoResult: 1 rule of order 1, radius = 3, ridge = 0
        Rule 0
          if x0 is near 1 (σ 2.12)
          then y = 1 + 2 * x0
        """
        return describe(self, in_full=True)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to an .npz file that `load` reads, in this release and later ones.

        path : str or path-like
            No suffix is added. If the save fails, a file that is already there stays whole.
        >>> fc.sugeno([0, 1, 2, 3], [1, 3, 5, 7]).save("model.npz")
        """
        storage.save(self, path)

    def __repr__(self) -> str:
        return describe(self, in_full=False)

    def _without_rows(self) -> Self:
        return self

    def _row_layout(self, method: str, dtype: Any) -> tuple[Any, ...]:
        if method == "firing_strengths":
            return np.float64, self.n_rules
        return (np.float64,) if self.is_flat else (np.float64, len(self.consequents))
