"""What the estimators share: scikit-learn's input rules and names around a fit function."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .. import inputs
from ..algorithms.problem import for_fewer_clusters
from ..exceptions import TooFewDistinctRowsError, held_warnings, warn
from ..fields import along, described
from ..inputs import is_dask
from ..steps import distances

_AS_GIVEN = {"omega", "volumes", "metric", "p", "nan_policy"}


class Estimator(BaseEstimator):
    """An estimator whose parameters, a dataclass's fields, are the arguments of `_function`.

    A parameter that an old pickle lacks thus has its default.
    """

    _function: ClassVar[Callable[..., Any]]
    #: The result's fields that become attributes, with an underscore after their names.
    _fields: ClassVar[tuple[str, ...]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        tags.input_tags.sparse = not self._is_precomputed
        tags.input_tags.allow_nan = self._omits
        tags.input_tags.categorical = tags.input_tags.string = self._takes_categories
        return tags

    @property
    def _omits(self) -> bool:
        return str(getattr(self, "nan_policy", None)) == "omit" or self._metric == "gower"

    @property
    def _metric(self) -> str:
        return str(getattr(self, "metric", None))

    @property
    def _takes_categories(self) -> bool:
        return getattr(self, "categorical", None) is not None or self._metric == "gower"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")  # a fit that failed has set n_features_in_ already

    @property
    def _is_precomputed(self) -> bool:
        return self._metric == "precomputed"

    @contextmanager
    def _reading(self, X: Any, *, reset: bool = False) -> Iterator[Any]:
        """`X` under scikit-learn's rules, leaving the conversion and the scan to the package."""
        if not reset:
            check_is_fitted(self)
        if is_dask(X):
            raise TypeError(
                "The estimators do not take Dask input; fc.kmeans, fc.fcm and others do"
            )
        naming = {"estimator": self, "input_name": "X", "accept_sparse": not self._is_precomputed}
        X = inputs.unbatched(X)  # or scikit-learn would not see its names
        if self._takes_categories:  # scikit-learn's conversion would refuse them
            values = X if hasattr(X, "shape") else np.asarray(X, object)
            validate_data(self, values, reset=reset, skip_check_array=True)
            yield values
            return
        values = (
            X
            if _is_numeric_frame(X)
            else check_array(_unmasked(X), **naming, ensure_all_finite=False)
        )
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
            if reset:
                yield values
            else:  # scikit-learn compares only names that are text, so years would go unmatched
                fit = self.result_
                names = fit.preparation.columns if fit.preparation else fit.feature_names
                yield inputs.read_table(values).matched_to(names, self.n_features_in_)
        except ValueError as error:
            # Only refused data is scanned again, to begin with scikit-learn's words if it has any.
            rules = {"ensure_non_negative": self._is_precomputed, "estimator": None}
            finite = "allow-nan" if self._omits else True
            try:
                check_array(values, **naming | rules, ensure_all_finite=finite)
            except ValueError as refusal:
                raise ValueError(f"{refusal} {error}") from None
            raise

    def _arguments(self) -> dict[str, Any]:
        # By this package's constructor, since a user's subclass may have other parameters.
        own: Any = next(cls for cls in type(self).__mro__ if "_function" in vars(cls))
        arguments = {name: getattr(self, name) for name in own._get_param_names()}
        if isinstance(n_init := arguments.get("n_init"), str) and n_init == "auto":
            init = arguments["init"]
            is_random = callable(init) or (isinstance(init, str) and init == "random")
            arguments["n_init"] = 10 if is_random else 1
        return arguments


class Clusterer(ClusterMixin, Estimator):
    """An estimator that labels the rows that it is fitted on."""

    def _fit(self, X: Any, **data: Any) -> Self:
        arguments = self._arguments() | data
        k = arguments.get("n_clusters")
        # Before scikit-learn's conversion, which may drop the index.
        inputs.check_row_order(data.get("sample_weight"), "sample_weight", inputs.row_index(X))
        with self._reading(X, reset=True) as X:
            n = X.shape[0]
            if k is not None and inputs.check_count("n_clusters", k) > n:
                raise ValueError(f"n_samples={n} should be >= n_clusters={k}.")
            if "sample_weight" in data:
                arguments["sample_weight"] = for_each_row(data["sample_weight"], n)
            try:
                result = self._call(X, arguments)
            except TooFewDistinctRowsError as error:
                result = self._fit_distinct(X, arguments, error.n_distinct)
        self.result_ = result
        self._publish(result, k or result.n_clusters)
        return self

    def _call(self, X: Any, arguments: dict[str, Any]) -> Any:
        return type(self)._function(X, **arguments)

    def _fit_distinct(self, X: Any, arguments: dict[str, Any], distinct: int) -> Any:
        """One cluster for each distinct row, where the function refuses to make more."""
        k = arguments["n_clusters"]
        fewer: dict[str, Any] = for_fewer_clusters(arguments, distinct) | {"n_clusters": distinct}
        if "init" in fewer:
            fewer |= {"init": "k-means++", "n_init": 1}
        result = self._call(X, fewer)
        warn(
            f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({k}). "
            f"Possibly due to duplicate points in X.",
            ConvergenceWarning,
        )
        return result

    def _publish(self, result: Any, k: int) -> None:
        """Set the attributes, for `k` clusters even if the result has fewer."""
        for name in self._fields:
            setattr(self, f"{name}_", getattr(result, name))


class CenterClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """An estimator with a centre for each cluster."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, and return the estimator."""
        return self._fit(X, sample_weight=sample_weight)

    def fit_predict(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and then `transform` the same rows."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's cluster, of shape (n,)."""
        with self._reading(X) as X:
            return self._model.predict(X)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each row's distance to each centre, in the fit's metric and `scale`, of shape (n, k)."""
        with self._reading(X) as X:
            return self._distances(self.result_._read(X))

    @property
    def _model(self) -> Any:
        """The fit, with any changes to its attributes.

        Code for scikit-learn often reorders or replaces `cluster_centers_`, then predicts. What
        else each cluster has then follows its centre, unless that was changed too.
        """
        fit, k = self.result_, self._n_features_out
        held = {name: repeat_last(getattr(fit, name), k) for name in _per_cluster(fit)}
        changed = {
            name: value
            for name in held
            if (value := self._attribute(name)) is not None
            and not np.array_equal(value, held[name], equal_nan=self._omits)
        }
        if "centers" in changed:
            table = inputs.read_table(changed["centers"], "cluster_centers_")
            centers = inputs.read_rows(table.matched_to(None, fit.centers.shape[1])).data
            places = {center: j for j, center in enumerate(map(tuple, held["centers"].tolist()))}
            order = [places.get(center, -1) for center in map(tuple, centers.tolist())]
            if min(order) >= 0:
                held = {name: values[order] for name, values in held.items()}
            changed["centers"] = centers
        return fit._without_rows(**held | changed) if changed else fit

    def _attribute(self, name: str) -> Any:
        return getattr(self, "cluster_centers_" if name == "centers" else f"{name}_", None)

    def _distances(self, table: inputs.Table) -> np.ndarray:
        fit, centers = self.result_, self.cluster_centers_
        if fit.preparation is not None:
            with held_warnings():
                centers = fit._read(fit._as_table(centers))
        (metric, p), policy = fit._distance, getattr(fit, "nan_policy", "raise")
        return distances(table, centers, metric=metric, p=p, nan_policy=policy)  # type: ignore[arg-type]

    def _publish(self, result: Any, k: int) -> None:
        super()._publish(result, k)
        self._n_features_out = k
        self.cluster_centers_ = repeat_last(result.centers, k)
        for name in _per_cluster(result) - {"centers"}:
            setattr(self, f"{name}_", repeat_last(getattr(result, name), k))
        for name in described(result).keys() & self._arguments().keys() - _AS_GIVEN:
            setattr(self, f"{name}_", getattr(result, name))  # the value that was used


def _per_cluster(result: Any) -> set[str]:
    """The fields that a user may change, and that have an entry for each cluster."""
    return set(along(result, "k")) - {"cluster_names", "scaled_centers"}


def repeat_last(values: np.ndarray, k: int) -> np.ndarray:
    """A copy with an entry for each of `k` clusters. Those without rows repeat the last."""
    return values[np.arange(k).clip(max=len(values) - 1)]


def for_each_row(sample_weight: Any, n: int) -> Any:
    """scikit-learn takes one number as the weight of every row."""
    return np.full(n, sample_weight) if isinstance(sample_weight, Real) else sample_weight


def _unmasked(X: Any) -> Any:
    """scikit-learn would drop the mask, and use the values under it."""
    return X.astype(float).filled(np.nan) if np.ma.is_masked(X) else X


def _is_numeric_frame(X: Any) -> bool:
    """scikit-learn would copy such a frame in column order, and the fit again in row order."""
    if (frame := inputs.as_frame(X)) is None:
        return False
    try:
        with held_warnings():  # the whole frame gives them again
            inputs.read_table(frame.data.head(2).to_native())
    except (TypeError, ValueError):
        return False
    return True
