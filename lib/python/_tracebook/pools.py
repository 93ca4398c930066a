"""The thread pools of PyTorch, OpenMP and the BLAS libraries that are loaded."""

from __future__ import annotations

import contextlib
import ctypes
import re
import sys
import time
from collections.abc import Callable

# Each pool's functions to read and to set its size. NumPy's and SciPy's wheels rename OpenBLAS's.
C_FUNCTIONS = [
    ("omp_get_max_threads", "omp_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    *(
        (f"{prefix}openblas_get_num_threads{suffix}", f"{prefix}openblas_set_num_threads{suffix}")
        for prefix in ("", "scipy_")
        for suffix in ("", "64_")
    ),
]
POOL_LIBRARY = re.compile(r"/\S*/lib(?:\w*openblas|mkl_rt|[gi]?omp)[^/\s]*$", re.MULTILINE)

Pool = tuple[Callable[[], int], Callable[[int], object]]


def find() -> list[Pool]:
    torch = sys.modules.get("torch")
    pools = [(torch.get_num_threads, torch.set_num_threads)] if torch else []
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        for path in sorted(set(POOL_LIBRARY.findall(maps.read()))):
            library = ctypes.CDLL(path)
            pools += [(library[a], library[b]) for a, b in C_FUNCTIONS if hasattr(library, b)]
    return pools


class Sizes:
    """Sets the size of every pool, and can put back what each had."""

    def __init__(self) -> None:
        self.pools = find()
        self.original = [read() for read, _ in self.pools]
        self.current: int | None = None

    def set(self, threads: int | None) -> None:
        if threads == self.current:
            return
        self.current = threads
        for (_, write), original in zip(self.pools, self.original):
            write(threads or original)


def are_spinning(pause: float = 0.005) -> bool:
    """Whether other threads use a core while this one sleeps, as OpenMP's do after their work."""
    before = time.process_time()
    time.sleep(pause)
    return time.process_time() - before > pause / 5


def wait_until_quiet() -> None:
    deadline = time.monotonic() + 0.3
    while are_spinning() and time.monotonic() < deadline:
        pass
