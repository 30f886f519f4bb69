"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsa_spark.encoder.encoder import Embedder
from rsa_spark.features import NO_ENCODER, NOTHING_KNOWN, Batch, Known
from rsa_spark.features.stage import StageOutputs
from rsa_spark.model.calibration import Calibration, ExposureCalibration
from rsa_spark.model.recipe import ERROR_STAGE, Agreement, Recipe
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.stage import FittedStage, run_stages
from rsa_spark.protein import Array, Protein, digest, joined_codes
from rsa_spark.scales import Scale
from rsa_spark.targets import TARGETS, Columns

HASH_DIGITS = 16
EXPOSURE_INPUTS = ("asa", "confidence")  # the columns that `p_exposed` follows from


@dataclass(frozen=True)
class Model:
    """Fitted stages, and the calibration that turns their outputs into the RSA table's columns."""

    recipe: Recipe
    scale: Scale
    sources: dict[str, str]
    stages: tuple[FittedStage, ...]  # the error's estimator last, if there is one
    calibration: Calibration
    exposure: ExposureCalibration | None  # a model of format 1 has none
    summary: dict[str, Any]
    trained_on: frozenset[str]  # the start of each sequence's hash
    name: str = ""
    fingerprint: str = ""

    @cached_property
    def required_inputs(self) -> RequiredInputs:
        """The tracks that the model needs, and the programs that they must come from."""
        return RequiredInputs(self.recipe, self.sources)

    def has_seen(self, sequence: str) -> bool:
        """Return whether this exact sequence was among the training proteins."""
        return digest(sequence)[:HASH_DIGITS] in self.trained_on

    def batch(
        self,
        proteins: Sequence[Protein],
        encoder: Embedder = NO_ENCODER,
        known: Known = NOTHING_KNOWN,
    ) -> Batch:
        """Return the proteins as the stages read them, without the tracks that they ignore."""
        return Batch([self.required_inputs.usable(protein) for protein in proteins], encoder, known)

    def outputs(self, batch: Batch) -> StageOutputs:
        """Return every stage's outputs for the proteins end to end, RSA on the model's scale."""
        return run_stages(self.stages, batch)

    def predict(
        self, proteins: Sequence[Protein], scale: Scale, encoder: Embedder = NO_ENCODER
    ) -> Columns:
        """Return the RSA table's columns for these proteins, except those that need a threshold."""
        return self.table_columns(self.outputs(self.batch(proteins, encoder)), proteins, scale)

    def table_columns(
        self, outputs: StageOutputs, proteins: Sequence[Protein], scale: Scale
    ) -> Columns:
        """Turn the stages' outputs for these proteins into columns on `scale`."""
        codes, lengths = joined_codes(proteins), [len(protein) for protein in proteins]
        rsa, low, high, error = calibrated_rsa(self.recipe, self.calibration, outputs)
        maximum = self.scale.maximum(codes)
        ratio = maximum / scale.maximum(codes)
        fractions = {
            "rsa": rsa * ratio,
            "rsa_low": low * ratio,
            "rsa_high": high * ratio,
            "confidence": 1 - error * ratio,
        }
        columns = {name: np.clip(v.astype(np.float32), 0, 1) for name, v in fractions.items()}
        columns["asa"] = rsa * maximum
        for target, stage in self.recipe.final_stages.items():
            columns |= TARGETS[target].table_columns(outputs[stage][target], lengths)
        return columns

    def p_exposed(self, columns: Columns, codes: Array, scale: Scale, threshold: float) -> Array:
        """Return the probability that each residue's true RSA on `scale` reaches the threshold.

        It follows from EXPOSURE_INPUTS, so that a new threshold needs no new prediction.
        """
        if self.exposure is None:
            return np.full(len(codes), np.nan, np.float32)
        maximum = self.scale.maximum(codes)
        ratio = scale.maximum(codes) / maximum
        rsa, error = columns["asa"] / maximum, (1 - columns["confidence"]) * ratio
        return self.exposure.apply(rsa, error, threshold * ratio).round(3).astype(np.float32)


def rsa_and_error_estimate(recipe: Recipe, outputs: StageOutputs) -> tuple[Array, Array]:
    """Return the last stage's RSA and its uncalibrated error, each with one value per residue."""
    rsa = outputs[recipe.stages[-1].name]["rsa"][:, 0]
    if recipe.error_stage is None:  # then the interval follows from the predicted RSA alone
        return rsa, np.ones_like(rsa)
    return rsa, outputs[ERROR_STAGE]["rsa_error"][:, 0]


def calibrated_rsa(
    recipe: Recipe, calibration: Calibration, outputs: StageOutputs
) -> tuple[Array, Array, Array, Array]:
    """Return the RSA, the two ends of its interval, and the error that `confidence` reports."""
    rsa, estimate = rsa_and_error_estimate(recipe, outputs)
    low, high, error = calibration.apply(rsa, estimate)
    if isinstance(recipe.uncertainty, Agreement):
        error = np.abs(rsa - outputs[recipe.uncertainty.second_opinion]["rsa"][:, 0])
    return rsa, low, high, error
