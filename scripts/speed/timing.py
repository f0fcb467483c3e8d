"""Fair timing, for the scripts that compare this library with its peers."""

import importlib
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "asv_benchmarks"))
workloads = importlib.import_module("benchmarks.workloads")

#: Long enough for the other side's threads to stop spinning.
_PAUSE = 0.15


class Timed(NamedTuple):
    seconds: float
    answer: Any


def race(
    sides: Mapping[str, Callable[[], Any]], rounds: int = 3, burst: float = 0.25
) -> dict[str, Timed]:
    """Each side's best time. The sides take turns, and a quick one repeats for `burst` seconds."""
    best = {name: Timed(float("inf"), None) for name in sides}
    for _ in range(rounds):
        for name, call in sides.items():
            time.sleep(min(_PAUSE, 2 * burst))
            turn_ends = time.perf_counter() + burst
            while True:
                began = time.perf_counter()
                answer = call()
                ended = time.perf_counter()
                best[name] = Timed(min(best[name].seconds, ended - began), answer)
                if ended > turn_ends:
                    break
    return best


def in_new_process(code: str, **environment: str) -> str:
    command, variables = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=variables, check=True, capture_output=True, text=True).stdout


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # or 0.9996 would be 1e+03 ms
    for unit, size in ("min", 60), ("s", 1), ("ms", 1e-3):
        if seconds >= size * (2 if unit == "min" else 1):
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def markdown_row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def markdown_header(*titles: str) -> str:
    return markdown_row(*titles) + "\n" + markdown_row(*["---"] * len(titles))


def describe_machine() -> str:
    import llvmlite.binding
    import numba
    import numpy

    from fastcluster_id.engine.vector import HAS_AVX512

    cpu = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    return (
        f"{platform.machine()} {cpu}, {'with' if HAS_AVX512 else 'without'} AVX-512, "
        f"{numba.config.NUMBA_NUM_THREADS} threads; Python {platform.python_version()}, "
        f"NumPy {numpy.__version__}, Numba {numba.__version__}"
    )
