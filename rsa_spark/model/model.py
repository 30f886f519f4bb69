"""A trained model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.encoder import Embedder
from rsa_spark.errors import UserError
from rsa_spark.features import NO_ENCODER, NOTHING_KNOWN, Batch, Known
from rsa_spark.features.stage import StageOutputs
from rsa_spark.features.templates import evidence
from rsa_spark.model.blending import blended
from rsa_spark.model.calibration import Calibration, ExposureCalibration
from rsa_spark.model.recipe import ERROR_STAGE, Agreement, Recipe
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.stage import FittedStage, run_stages
from rsa_spark.protein import PREDICTION, TEMPLATES, Array, Protein, Track, digest, joined_codes
from rsa_spark.scales import Scale, published_scale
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
    # A small model of its own, which joins this one's RSA with the templates' where there are any.
    template_stage: "Model | None" = None

    @cached_property
    def required_inputs(self) -> RequiredInputs:
        """The tracks that the model needs, and the programs that they must come from."""
        return RequiredInputs(self.recipe, self.sources)

    @property
    def reads_templates(self) -> bool:
        """Whether templates can change what it predicts."""
        return self.template_stage is not None or TEMPLATES in self.recipe.tracks

    def without_fits(self) -> "Model":
        """Return a small copy, which describes the model but cannot predict."""
        emptied = self.template_stage and self.template_stage.without_fits()
        return replace(self, stages=(), trained_on=frozenset(), template_stage=emptied)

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
        columns = self._rsa_columns(outputs, proteins, scale)
        final = {target: outputs[name][target] for target, name in self.recipe.final_stages.items()}
        if self.template_stage and (is_covered := _covered(proteins)).any():
            joined = self.template_stage.predict(self.with_predictions(outputs, proteins), scale)
            columns = {name: np.where(is_covered, joined[name], v) for name, v in columns.items()}
            final = blended(final, proteins)
        for target, values in final.items():
            columns |= TARGETS[target].table_columns(values, [len(p) for p in proteins])
        return columns

    def with_predictions(self, outputs: StageOutputs, proteins: Sequence[Protein]) -> list[Protein]:
        """Return the proteins with the track PREDICTION, which a template stage reads."""
        own = self._rsa_columns(outputs, proteins, published_scale(DEFAULT_SCALE))
        stage = self.recipe.final_stages.get("disorder")
        disorder = outputs[stage]["disorder"][:, 0] if stage else 0 * own["rsa"]
        track = np.column_stack([own["rsa"], 1 - own["confidence"], disorder])
        each = np.split(track, np.cumsum([len(protein) for protein in proteins])[:-1])
        return [
            replace(protein, tracks={**protein.tracks, PREDICTION: Track(values, "model")})
            for protein, values in zip(proteins, each, strict=True)
        ]

    def _rsa_columns(
        self, outputs: StageOutputs, proteins: Sequence[Protein], scale: Scale
    ) -> Columns:
        codes = joined_codes(proteins)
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
        return columns | {"asa": rsa * maximum}

    def p_exposed(
        self, columns: Columns, proteins: Sequence[Protein], scale: Scale, threshold: float
    ) -> Array:
        """Return the probability that each residue's true RSA on `scale` reaches the threshold.

        It follows from EXPOSURE_INPUTS, so that a new threshold needs no new prediction.
        """
        codes = joined_codes(proteins)
        if self.exposure is None:
            return np.full(len(codes), np.nan, np.float32)
        maximum = self.scale.maximum(codes)
        ratio = scale.maximum(codes) / maximum
        rsa, error = columns["asa"] / maximum, (1 - columns["confidence"]) * ratio
        own = self.exposure.apply(rsa, error, threshold * ratio).round(3).astype(np.float32)
        if self.template_stage and (is_covered := _covered(proteins)).any():
            joined = self.template_stage.p_exposed(columns, proteins, scale, threshold)
            return np.where(is_covered, joined, own)
        return own


def template_settings(models: Sequence[Model]) -> dict[str, Any]:
    """Return what identifies these models' template stages. Raise a UserError if there is none."""
    if not any(model.reads_templates for model in models):
        raise UserError(
            f"The model {models[0].name} has no template stage. Drop --templates, or add one with: "
            f"rsa-spark train --base {models[0].name} --recipe templates"
        )
    return {"template_stages": [m.template_stage and m.template_stage.fingerprint for m in models]}


def _covered(proteins: Sequence[Protein]) -> Array:
    """Return which residues have a template. With none at all, it is one False for them all."""
    if not any(TEMPLATES in protein.tracks for protein in proteins):
        return np.array(False)
    rsa = np.concatenate([evidence(protein, "rsa")[:, 0] for protein in proteins])
    return np.asarray(np.isfinite(rsa))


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
