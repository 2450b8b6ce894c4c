"""What makes the inner loops fast."""

import numba
import numpy as np

kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
"""Compile on first use and keep the machine code on disk. Sums may be reordered; NaN keeps its meaning."""


def median(values: np.ndarray) -> float:
    """The upper median, without `numpy.median`'s overhead, which is most of its cost on our short arrays."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
