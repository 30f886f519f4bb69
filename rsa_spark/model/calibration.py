"""Turns an estimate of the error into an 80% interval, from chains that no fit has seen."""

import numpy as np

from rsa_spark.protein import Array
from rsa_spark.settings import Settings

COVERAGE = 0.8
_SMALLEST_ERROR = 0.005
_MOST_BINS, _FEWEST_IN_BIN = 12, 500


class Calibration(Settings):
    """Errors lean upwards for buried residues and downwards for exposed ones.

    So the interval's ends, in units of the estimated error, follow the predicted RSA.
    """

    gain: float  # makes the mean estimate equal the mean error
    rsa: tuple[float, ...]
    below: tuple[float, ...]
    above: tuple[float, ...]

    @classmethod
    def fit(cls, predicted: Array, estimate: Array, observed: Array) -> "Calibration":
        unit, error = np.maximum(estimate, _SMALLEST_ERROR), observed - predicted
        count = int(np.clip(len(error) // _FEWEST_IN_BIN, 1, _MOST_BINS))
        bins = np.array_split(np.argsort(predicted, kind="stable"), count)
        tails = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
        below, above = np.array([np.quantile((error / unit)[rows], tails) for rows in bins]).T
        return cls(
            gain=float(np.abs(error).mean() / unit.mean()),
            rsa=tuple(float(np.median(predicted[rows])) for rows in bins),
            below=tuple(np.minimum(below, 0).tolist()),
            above=tuple(np.maximum(above, 0).tolist()),
        )

    def apply(self, predicted: Array, estimate: Array) -> tuple[Array, Array, Array]:
        """The interval's ends, and the expected absolute error."""
        unit = np.maximum(estimate, _SMALLEST_ERROR)
        low = predicted + unit * np.interp(predicted, self.rsa, self.below)
        high = predicted + unit * np.interp(predicted, self.rsa, self.above)
        return low, high, self.gain * unit
