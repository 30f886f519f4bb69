"""Summaries of a signal around each residue, at the periods that secondary structure has."""

import numpy as np

from rsa_spark.features.window import smooth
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


def surroundings_names(signals: list[str]) -> list[str]:
    return [f"{signal}_{kernel}" for signal in signals for kernel in KERNELS]


def surroundings(signals: Array) -> Array:
    """(length, k) -> (length, k * len(KERNELS)). A residue's own value is left out."""
    rows = np.ascontiguousarray(signals.T, np.float64)
    columns = [smooth(signal, kernel) for signal in rows for kernel in KERNELS.values()]
    return np.array(columns, np.float32).T


def moment(signal: Array, spread: float, degrees: float) -> Array:
    """How strongly the signal repeats at this angle a step (Eisenberg's hydrophobic moment)."""
    offsets = np.arange(-6, 7)
    kernel = np.exp(-0.5 * (offsets / spread) ** 2 + 1j * np.radians(degrees) * offsets)
    return np.abs(smooth(signal, kernel))
