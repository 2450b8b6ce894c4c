"""How the inner loops are compiled."""

import numba

kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
"""Compile on first use and keep the machine code on disk. Sums may be reordered; NaN keeps its meaning."""
