"""What makes the inner loops fast."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

# No kernel allocates, so none needs numba's runtime, whose reference counts would double the cost of calling another.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the machine code on disk. Sums may be reordered; NaN keeps its meaning."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return numba.njit(**_OPTIONS)(function)


def keep_freed_memory() -> None:
    """Spare each star about a thousand page faults.

    glibc gives freed memory back to the system unless it has seen a larger block freed. This one, near the
    largest that counts, is never touched.
    """
    np.empty(30 * 2**20, np.uint8)


def median(values: np.ndarray) -> float:
    """The upper median, without `numpy.median`'s overhead, which is most of its cost on our short arrays."""
    (parted := values.copy()).partition(len(values) // 2)
    return float(parted[len(values) // 2])


def log_sum(values: np.ndarray) -> tuple[float, np.ndarray]:
    """The log of the sum of the exponentials, and each one's share, without the overhead of scipy's."""
    top = values.max()
    shares = np.exp(np.maximum(values - top, -50))
    return float(top + np.log(total := shares.sum())), shares / total


@cache
def identity(size: int) -> np.ndarray:
    matrix = np.eye(size)
    matrix.flags.writeable = False
    return matrix


def _stride(length: int, most: int) -> int:
    return 1 + length // most


def sample(values: np.ndarray, most: int = 2000) -> np.ndarray:
    """Evenly spaced values, enough for a median that is good to a few per cent."""
    return values[:: _stride(len(values), most)]


def sample_rows(length: int, most: int) -> np.ndarray:
    """The places of a `sample`."""
    return np.arange(0, length, _stride(length, most))


def ranges(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The `counts[i]` integers from each `first[i]` on, laid end to end."""
    ends = counts.cumsum()
    return np.arange(ends[-1] if len(ends) else 0) + (first + counts - ends).repeat(counts)
