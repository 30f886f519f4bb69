"""Summaries of a signal around each residue, at the periods that secondary structure has."""

import math
from functools import cache

import numpy as np

from rsa_spark.features.window import smooth, window
from rsa_spark.protein import Array


def _kernel(spread: float, degrees: float = 0) -> Array:
    offsets = np.arange(-int(2.5 * spread), int(2.5 * spread) + 1)
    weights = np.exp(-0.5 * (offsets / spread) ** 2) * (offsets != 0)
    return np.asarray(weights * np.cos(np.radians(degrees) * offsets) / weights.sum())


KERNELS = {
    "near": _kernel(2),
    "middle": _kernel(5),
    "wide": _kernel(15),
    # High where the residues on this one's face of a helix (100° a step), or strand, are high.
    "helix_face": _kernel(5, 100),
    "strand_face": _kernel(2.5, 180),
}
_ROUNDING_ERROR = 1e-12
_RUN, _REACH = 16, max(map(len, KERNELS.values())) // 2
# One product with this gives every kernel's sums for a run of residues, from the span around it.
_BAND = np.column_stack(
    [
        smooth(impulse, kernel)
        for kernel in KERNELS.values()
        for impulse in np.eye(_RUN + 2 * _REACH)[_REACH:-_REACH]
    ]
)


def surroundings_names(signals: list[str]) -> list[str]:
    """Return the names of the columns that `surroundings` makes from these signals."""
    return [f"{signal}_{kernel}" for signal in signals for kernel in KERNELS]


def surroundings(signals: Array, rounding_errors: bool = False) -> Array:
    """Return each signal's weighted sum around each residue, for each of KERNELS.

    (..., length, k) becomes (..., length, k * len(KERNELS)). The residue itself is left out of its
    sums. Values that cancel give exactly 0, or with `rounding_errors` what np.convolve leaves.
    """
    *stack, length, count = signals.shape
    runs = math.ceil(length / _RUN)
    reach = min(_REACH, (runs - 1) * _RUN)  # further off, a peptide has only padding
    band = _BAND[_REACH - reach : _REACH + _RUN + reach]
    padded = np.zeros((*stack, count, runs * _RUN + 2 * reach))
    rows = padded[..., reach : reach + length]
    rows[:] = signals.swapaxes(-1, -2)
    strides = *padded.strides[:-1], _RUN * padded.itemsize, padded.itemsize
    spans = np.ndarray((*stack, count, runs, len(band)), float, padded, strides=strides)
    # A product for each protein, so that its rounding cannot depend on the others.
    sums = (spans.reshape(*stack, -1, len(band)) @ band).reshape(-1, runs, len(KERNELS), _RUN)
    columns = sums.swapaxes(1, 2).astype(np.float32, "C").reshape(*stack, count, len(KERNELS), -1)
    # Opposite charges cancel to a rounding error, whose sign follows from the order of the sum.
    cancels = rows.min(axis=-1) == -rows.max(axis=-1)
    if rounding_errors:
        for at in map(tuple, np.argwhere(cancels)):
            columns[at][:, :length] = [smooth(rows[at], kernel) for kernel in KERNELS.values()]
    elif cancels.any():
        columns[cancels] = np.where(np.abs(columns[cancels]) < _ROUNDING_ERROR, 0, columns[cancels])
    return np.asarray(columns.reshape(*stack, count * len(KERNELS), -1)[..., :length]).swapaxes(
        -1, -2
    )


def moment(signal: Array, spread: float, degrees: float) -> Array:
    """Return the (..., length) local strength of a signal's periodicity, at `degrees` per residue.

    This is Eisenberg's hydrophobic moment, in a Gaussian window whose standard deviation is
    `spread` residues.
    """
    spiral = _spiral(spread, degrees)
    parts = window(signal[..., None], len(spiral)) @ spiral
    return np.asarray(np.sqrt(parts[..., 0] ** 2 + parts[..., 1] ** 2))


@cache
def _spiral(spread: float, degrees: float) -> Array:
    offsets = np.arange(-6, 7)
    angles, weights = np.radians(degrees) * offsets, np.exp(-0.5 * (offsets / spread) ** 2)
    return np.column_stack([weights * np.cos(angles), weights * np.sin(angles)])
