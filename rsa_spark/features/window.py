"""The sliding window. It works on one protein, so it can never cross into another."""

import numpy as np

from rsa_spark.protein import Array


def window(values: Array, size: int, repeat_ends: bool = False) -> Array:
    """(length, k) -> (length, size * k): each row beside its neighbours', N-terminal first.

    Past a terminus stand zeros, or the terminal row again.
    """
    if size == 1:
        return values
    length, width = values.shape
    half = size // 2
    padded = np.zeros((length + 2 * half, width), values.dtype)
    padded[half:-half] = values
    if repeat_ends:
        padded[:half], padded[-half:] = values[0], values[-1]
    # Rows that overlap, and so need no copy.
    return np.ndarray((length, size * width), padded.dtype, padded, strides=padded.strides)


def window_names(names: list[str], size: int) -> list[str]:
    """`x_m1`, `x`, `x_p1`: the residue before, this one and the one after."""
    offsets = range(-(size // 2), size // 2 + 1)
    suffixes = [f"_{'m' if at < 0 else 'p'}{abs(at)}" if at else "" for at in offsets]
    return [name + suffix for suffix in suffixes for name in names]


def smooth(values: Array, kernel: Array) -> Array:
    """A weighted sum around each residue, for a kernel of odd length."""
    half = len(kernel) // 2
    return np.convolve(values, kernel)[half : half + len(values)]
