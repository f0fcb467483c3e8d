"""Check the memory bound of K-means and the c-means family, and print a Markdown table.

A fit may use the arrays it returns, plus 32 bytes a row, plus 64 MB, plus the threads' sums and
eight copies of its centres. It must also cluster a memory-mapped file larger than the memory it may
allocate. The exit status is 1 on a breach. Linux only.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from timing import markdown_header, markdown_row, workloads

import fastcluster_id as fc
from fastcluster_id.engine.parallel import MOST_SLOTS, PARTIAL_SUMS_BYTES

MB = 10**6
METHODS = ["kmeans", "fcm", "pcm", "pfcm"]
VARIANTS = ["gustafson_kessel", "gath_geva", "noise_fcm", "fpcm"]
SHAPES = [
    workloads.Workload(140_000, 2, 300),
    workloads.Workload(5_000_000, 2, 4),
    workloads.Workload(20_000, 768, 16),
]
#: A method, a shape, and the method of the shape that gives the rows.
CASES = [
    *((method, shape, "data") for shape in SHAPES for method in METHODS),
    *((method, SHAPES[1], "data") for method in VARIANTS),
    *((method, SHAPES[1], "with_gaps") for method in METHODS[:2]),
    *((method, workloads.TEXTS[0], "documents") for method in METHODS[:2]),
]
MAPPED = workloads.Workload(2_000_000, 64, 4)
DATA_CAP = 512 * MB
ITERATIONS = 5

ENVIRONMENT = {
    # Each thread has a stack and tiles, for which nothing is allowed.
    "NUMBA_NUM_THREADS": "2",
    "OPENBLAS_NUM_THREADS": "1",
    # Hand freed arrays back at once, or the measured call would reuse the warm-up's unseen.
    "MALLOC_MMAP_THRESHOLD_": "65536",
}


def in_subprocess(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def fit(method, X, k, keep_memberships=False, **options):
    options |= {} if method == "kmeans" else {"keep_memberships": keep_memberships}
    with warnings.catch_warnings(action="ignore"):
        return getattr(fc, method)(X, k, max_iter=ITERATIONS, **options)


def status_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def measure(method, X, k, keep_memberships, **options):
    """How far one fit raises the resident memory at its peak, and the bytes that it returns."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status_bytes("VmRSS")
    result = fit(method, X, k, keep_memberships, **options)
    arrays = [value for value in vars(result).values() if isinstance(value, np.ndarray)]
    return status_bytes("VmHWM") - before, sum(array.nbytes for array in arrays)


def measure_warm(method, shape, form):
    """With memberships and without, since a large output could hide an earlier temporary."""
    X = getattr(shape, form)()
    choices = [False] if method == "kmeans" else [False, True]
    options = {"nan_policy": "omit"} if form == "with_gaps" else {}
    fit(method, X, shape.k, choices[-1], **options)
    return {keep: measure(method, X, shape.k, keep, **options) for keep in choices}


def check_allowance():
    print(markdown_header("data", "fit", "returned, MB", "peak extra, MB", "allowed, MB", "result"))
    verdicts = []
    for method, shape, form in CASES:
        for keep, (peak, returned) in in_subprocess(measure_warm, method, shape, form).items():
            model = 8 * shape.k * shape.d
            sums = min(PARTIAL_SUMS_BYTES, MOST_SLOTS * model)
            allowed = returned + 32 * shape.n + 64 * MB + sums + 8 * model
            verdicts.append(peak <= allowed)
            name = f"{method}, memberships kept" if keep else method
            sizes = (f"{size / MB:,.0f}" for size in (returned, peak, allowed))
            verdict = "ok" if verdicts[-1] else "BREACH"
            print(markdown_row(f"{form}, {shape.title}", name, *sizes, verdict), flush=True)
    return all(verdicts)


def fit_under_cap(method, path):
    resource.setrlimit(resource.RLIMIT_DATA, (DATA_CAP, DATA_CAP))
    X = np.load(path, mmap_mode="r")
    try:
        np.empty_like(X)
    except MemoryError:
        return fit(method, X, MAPPED.k).objective
    raise RuntimeError("this system does not enforce RLIMIT_DATA")


def check_mapped_file():
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.npy"
        np.save(path, MAPPED.data())
        print(
            f"\n{MAPPED.title}, mapped from a file of {path.stat().st_size / MB:,.0f} MB, "
            f"with the data segment capped at {DATA_CAP // MB} MB:\n"
        )
        print(markdown_header("fit", "objective", "result"))
        for method in METHODS:
            try:
                cells = f"{in_subprocess(fit_under_cap, method, path):.6g}", "ok"
            except MemoryError as error:
                cells, passed = ("", f"BREACH: {error}"), False
            print(markdown_row(method, *cells), flush=True)
    return passed


if __name__ == "__main__":
    os.environ.update(ENVIRONMENT)
    sys.exit(0 if all([check_allowance(), check_mapped_file()]) else 1)
