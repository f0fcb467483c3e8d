"""Fits that prepare their own table."""

import numpy as np

from .suite import FAST, FitSuite, skip_unless, takes
from .workloads import Workload


class Scaled(FitSuite):
    param_names = ("workload", "method", "scale")
    params = (
        [Workload(38, 7, 3), Workload(1_000_000, 8, 8)],
        ["fcm", "kmeans"],
        [None, "standard", "range", "robust"],
    )

    def setup(self, workload, method, scale):
        skip_unless(takes(method, "scale"))
        self.prepare(method, FAST, workload.data(), workload.k, scale=scale)


class Mixed(FitSuite):
    """Four columns of numbers, and four of text."""

    param_names = ("workload", "method")
    params = ([Workload(5000, 8, 4)], ["fcm", "kmeans", "kmedoids"])

    def setup(self, workload, method):
        skip_unless(takes(method, "categorical"))
        X = workload.data()
        table = X.astype(object)
        table[:, 4:] = np.take(["low", "middle", "high"], np.digitize(X[:, 4:], [-1, 1]))
        options = {"scale": "standard", "categorical": "auto"}
        options = {"metric": "gower"} if method == "kmedoids" else options
        self.prepare(method, FAST, table, workload.k, **options)
