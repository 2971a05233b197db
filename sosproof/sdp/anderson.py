"""Anderson's acceleration (of type II) for a fixed-point iteration, with a safeguard."""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from sosproof.sdp.program import Floats

_MEMORY = 12
_RIDGE = 1e-6  # of each squared change; differences are kept in single precision, which halves the traffic
_SETBACK = 1.1  # an extrapolation is undone if the residual grows by more than this factor


class Anderson:
    """Proposes the next point of `point -> point + residual`, from the last few steps."""

    def __init__(self, length: int) -> None:
        self._residual_changes, self._image_changes = np.empty((2, _MEMORY, length), dtype=np.float32)
        self._gram = np.zeros((_MEMORY, _MEMORY))
        self.forget()

    def forget(self) -> None:
        self._count = 0
        self._last: tuple[Floats, Floats, float] | None = None

    def next_point(self, point: Floats, residual: Floats) -> Floats:
        image, length = point + residual, float(np.linalg.norm(residual))
        last, self._last = self._last, (residual, image, length)
        if last is None:
            return image
        last_residual, last_image, last_length = last
        if self._count and not length <= _SETBACK * last_length:
            self.forget()
            return last_image
        place, self._count = self._count % _MEMORY, self._count + 1
        np.subtract(residual, last_residual, out=self._residual_changes[place], casting="same_kind")
        np.subtract(image, last_image, out=self._image_changes[place], casting="same_kind")
        used = min(self._count, _MEMORY)
        changes = self._residual_changes[:used]
        self._gram[place, :used] = self._gram[:used, place] = changes @ changes[place]
        self._gram[place, place] *= 1 + _RIDGE
        _, weights, is_singular = lapack.dposv(
            self._gram[:used, :used], changes @ residual.astype(np.float32)
        )
        if is_singular:
            self.forget()
            return image
        return np.asarray(image - weights.astype(np.float32) @ self._image_changes[:used])
