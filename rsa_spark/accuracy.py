"""PCC, MAE and RMSE. They follow from sums, which add up over proteins and over folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rsa_spark.protein import Array

FIGURES = ("pcc", "mae", "rmse")
Figures = dict[str, Any]  # None where one is undefined, as PCC is if either side is constant


def terms(observed: Array, predicted: Array) -> Array:
    """(residues, 8): what each residue adds to the sums."""
    x, y = np.asarray(observed, float), np.asarray(predicted, float)
    return np.column_stack([np.ones_like(x), x, y, x * x, y * y, x * y, abs(x - y), (x - y) ** 2])


def figures(sums: Array) -> Array:
    """(..., 8) -> (..., 3), in the order of FIGURES, with NaN where one is undefined."""
    count, *totals = np.moveaxis(sums, -1, 0)
    x, y, xx, yy, xy, absolute, squared = (total / count for total in totals)
    spreads = np.array([xx - x * x, yy - y * y])
    product = np.where((spreads > 1e-12).all(axis=0), spreads.prod(axis=0), np.nan)
    return np.stack([(xy - x * y) / np.sqrt(product), absolute, np.sqrt(squared)], axis=-1)


def named(values: Array) -> Figures:
    """For JSON, which has no NaN."""
    pairs = zip(FIGURES, values, strict=True)
    return {name: value.tolist() if np.isfinite(value).all() else None for name, value in pairs}


def from_sums(sums: Array) -> Figures:
    return named(figures(sums))


def accuracy(observed: Array, predicted: Array) -> Figures:
    return from_sums(terms(observed, predicted).sum(axis=0))


def describe(found: Mapping[str, Any]) -> str:
    return ", ".join(f"{n.upper()} {found[n]:.3f}" for n in FIGURES if found[n] is not None)
