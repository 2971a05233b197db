"""Work on a large table, a band of rows at a time, on all the cores that the caller allows.

BLAS's own threads wait for each other at every call, which on a busy machine made a fit thirty times slower.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sosproof.cores import allowed_cores, one_core
from sosproof.sdp.program import Floats

_ENTRIES, _ROWS_A_COLUMN = 2**16, 20  # of a band: it stays in the cache, and is tall if the table is wide
_FEWEST_FOR_THREADS = 4  # bands; fewer take less time than starting the threads


def in_bands(function: Callable[[Floats], Floats], table: Floats) -> list[Floats]:
    """The bands do not depend on the cores, so neither does the result."""
    width = table.shape[1] or 1
    count = len(table) // max(_ENTRIES // width, _ROWS_A_COLUMN * width)
    if count < 2:
        return [function(table)]
    bands = np.array_split(table, count)
    with one_core():
        if count < _FEWEST_FOR_THREADS or (cores := allowed_cores()) == 1:
            return list(map(function, bands))
        with ThreadPoolExecutor(cores) as threads:
            return list(threads.map(function, bands))


def triangle_of(table: Floats) -> Floats:
    """The R of its QR decomposition, from those of its bands (Demmel, Grigori, Hoemmen and Langou's TSQR)."""
    parts = in_bands(lambda band: np.asarray(np.linalg.qr(band, mode="r")), table)
    return parts[0] if len(parts) == 1 else triangle_of(np.vstack(parts))
