"""Runs of consecutive residues that have something in common."""

import numpy as np

from rsa_spark.protein import Array


def find_runs(marked: Array, protein_starts: Array | None = None) -> tuple[Array, Array]:
    """Return the first and the last index of each run of true values.

    `marked` may hold several proteins end to end. No run reaches into the next one.
    """
    joins_previous = marked & np.roll(marked, 1)
    joins_previous[0 if protein_starts is None else protein_starts] = False
    first = np.flatnonzero(marked & ~joins_previous)
    last = np.flatnonzero(marked & ~np.roll(joins_previous, -1))
    return first, last
