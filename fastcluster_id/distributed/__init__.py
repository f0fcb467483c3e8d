"""Where Dask input leaves the in-memory path. Dask is imported only once it has been passed in."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from .. import inputs
from ..passes.rows import Metric, Rows

Method = TypeVar("Method", bound=Callable[..., Any])

_AS_IT_IS = inputs.Options()


def read_rows_or_chunks(
    X: Any,
    metric: Metric,
    sample_weight: Any,
    k: int = 1,
    nan_policy: Any = ...,
    options: inputs.Options = _AS_IT_IS,
) -> tuple[inputs.Table, Rows]:
    if inputs.is_dask(X):
        from .reading import read_chunks

        check_companion(sample_weight, "sample_weight", X)
        return read_chunks(X, metric, sample_weight, k, nan_policy, options)
    table = inputs.read_table(inputs.prepare(X, options, sample_weight), nan_policy=nan_policy)
    rows = inputs.read_rows(table, metric, sample_weight)
    inputs.check_columns(table, rows)
    if table.preparation is None:  # which has looked before scaling
        inputs.check_totals(rows)
    return table, rows


def check_companion(values: Any, name: str, X: Any) -> None:
    """Refuse values for each row of `X` that are in another order than those."""
    if not inputs.is_dask(X):
        inputs.check_row_order(values, name, inputs.row_index(X))
    elif values is not None:
        from .companions import check_order

        check_order(values, name, X)


def transform_lazily(result: Any, X: Any) -> Any:
    from .predict import predict_lazily

    return predict_lazily(result, "transform", X)


def lazy_on_dask(method: Method) -> Method:
    """Make a result's `predict` method give a Dask array for a Dask collection."""

    @functools.wraps(method)
    def predict(self: Any, X: Any) -> Any:
        if not inputs.is_dask(X):
            return method(self, X)
        from .predict import predict_lazily

        return predict_lazily(self, method.__name__, X)

    return cast(Method, predict)
