"""The sliding window. Each protein is padded apart, so it can never cross into another."""

import numpy as np

from rsa_spark.protein import Array


def window(values: Array, size: int, repeat_ends: bool = False) -> Array:
    """Return each row joined with its neighbours' rows, N-terminal first.

    (..., length, k) becomes (..., length, size * k). Windows are padded with zeros at both ends of
    the protein, or with `repeat_ends` with copies of the terminal row.
    """
    if size == 1:
        return values
    *stack, length, width = values.shape
    half = size // 2
    padded = np.zeros((*stack, length + 2 * half, width), values.dtype)
    padded[..., half:-half, :] = values
    if repeat_ends:
        padded[..., :half, :], padded[..., -half:, :] = values[..., :1, :], values[..., -1:, :]
    # A view whose rows overlap in memory, so that nothing is copied.
    return np.ndarray((*stack, length, size * width), padded.dtype, padded, strides=padded.strides)


def window_names(names: list[str], size: int) -> list[str]:
    """Return the windowed column names: `x_m1` for the residue before, `x`, then `x_p1`."""
    offsets = range(-(size // 2), size // 2 + 1)
    suffixes = [f"_{'m' if at < 0 else 'p'}{abs(at)}" if at else "" for at in offsets]
    return [name + suffix for suffix in suffixes for name in names]


def smooth(values: Array, kernel: Array) -> Array:
    """Return the (length,) convolution of the values with a kernel of odd length, zero-padded."""
    half = len(kernel) // 2
    return np.convolve(values, kernel)[half : half + len(values)]
