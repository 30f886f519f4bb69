"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsa_spark.model.calibration import Calibration
from rsa_spark.model.needs import Needs
from rsa_spark.model.recipe import ERROR_STAGE, Agreement, Recipe
from rsa_spark.model.stage import FittedStage, Outputs, run_stages
from rsa_spark.protein import Array, Protein, digest
from rsa_spark.scales import Scale

HASH_DIGITS = 16


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    scale: Scale
    sources: dict[str, str]
    stages: tuple[FittedStage, ...]  # the error's estimator last, if there is one
    calibration: Calibration
    summary: dict[str, Any]
    trained_on: frozenset[str]  # the start of each sequence's hash
    name: str = ""
    fingerprint: str = ""

    @cached_property
    def needs(self) -> Needs:
        return Needs(self.recipe, self.sources)

    def has_seen(self, sequence: str) -> bool:
        return digest(sequence)[:HASH_DIGITS] in self.trained_on

    def outputs(self, proteins: Sequence[Protein]) -> list[Outputs]:
        return run_stages(self.stages, [self.needs.usable(protein) for protein in proteins])

    def predict(self, proteins: Sequence[Protein], scale: Scale) -> list[Array]:
        """Each protein's columns of the RSA table, in the order of `tables.rsa.VALUES`."""
        return self.values(proteins, self.outputs(proteins), scale)

    def values(
        self, proteins: Sequence[Protein], outputs: Sequence[Outputs], scale: Scale
    ) -> list[Array]:
        joined = {name: np.concatenate([own[name] for own in outputs]) for name in outputs[0]}
        rsa = joined[self.recipe.stages[-1].name]
        low, high, error = self.calibration.apply(rsa, error_estimate(joined))
        if isinstance(self.recipe.uncertainty, Agreement):
            error = np.abs(rsa - joined[self.recipe.uncertainty.second_opinion])
        codes = np.concatenate([protein.codes for protein in proteins])
        maximum = self.scale.maximum(codes)
        ratio = maximum / scale.maximum(codes)
        columns = [rsa * ratio, rsa, low * ratio, high * ratio, 1 - error * ratio]
        values = np.clip(np.array(columns, np.float32).T, 0, 1)
        values[:, 1] *= maximum
        return np.split(values, np.cumsum([len(protein) for protein in proteins])[:-1])


def error_estimate(outputs: Outputs) -> Array:
    """With no learned estimate, the interval follows from the predicted RSA alone."""
    return outputs.get(ERROR_STAGE, np.ones_like(next(iter(outputs.values()))))
