"""What each job asks of a protein, and what it expects the protein to cost."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.on_cpu import CpuEncoder
from rsa_spark.model.cost import scoring_seconds
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import ASA, Protein
from rsa_spark.scales import published_scale
from rsa_spark.targets import TARGETS

MICROSECONDS = 1e6  # the unit of cost, where a model is run


class Requirements:
    """Accepts every protein, at a cost that follows its length."""

    def rejection_reason(self, protein: Protein) -> str | None:
        """Return why the job cannot take the protein, or None if it can."""
        return None

    def cost(self, protein: Protein) -> float:
        """Return the protein's share of the work, in any unit."""
        return len(protein)

    def notes(self, protein: Protein) -> list[str]:
        """Return what the user should know. The job reports how many proteins have each note."""
        return []


@dataclass(frozen=True)
class LabelRequirement(Requirements):
    """Accepts the proteins that have some value of one label."""

    label: str
    reason: str

    def rejection_reason(self, protein: Protein) -> str | None:
        return None if np.isfinite(protein.label(self.label)).any() else self.reason

    def notes(self, protein: Protein) -> list[str]:
        return list(protein.notes)


@dataclass(frozen=True)
class ScoringRequirements(Requirements):
    """Accepts the proteins that one of a scorer's models can score."""

    scorer: Scorer

    def rejection_reason(self, protein: Protein) -> str | None:
        reason = self.scorer.rejection_reason(protein)
        return reason and f"{reason} (--fallback names a model for such proteins)"

    def cost(self, protein: Protein) -> float:
        recipe = self.scorer.model_for(protein).recipe
        return MICROSECONDS * scoring_seconds(recipe, len(protein), self.scorer.encoder)

    def notes(self, protein: Protein) -> list[str]:
        model = self.scorer.model_for(protein)
        fallback = (
            [] if model is self.scorer.models[0] else [f"scored by the fallback, {model.name}"]
        )
        return [*model.required_inputs.notes(protein), *fallback]


@dataclass(frozen=True)
class RecipeRequirements(Requirements):
    """Accepts the proteins that have the tracks, and if asked the labels, of all these recipes."""

    recipes: Sequence[RequiredInputs]
    with_labels: bool = True

    def rejection_reason(self, protein: Protein) -> str | None:
        for required in self.recipes:
            outputs = required.recipe.final_stages
            unlabelled = _missing_labels(protein, outputs) if self.with_labels else None
            if reason := unlabelled or required.rejection_reason(protein):
                return reason
        return None

    def notes(self, protein: Protein) -> list[str]:
        return self.recipes[0].notes(protein)


class EvaluationRequirements(RecipeRequirements):
    """The same, for trained models that will all be run on each protein."""

    def cost(self, protein: Protein) -> float:
        # Only the proteins' shares matter here, and those are alike on every device.
        return MICROSECONDS * sum(
            scoring_seconds(r.recipe, len(protein), CpuEncoder()) for r in self.recipes
        )


def _missing_labels(protein: Protein, targets: Collection[str]) -> str | None:
    scale = published_scale(DEFAULT_SCALE)  # any will do
    if any(np.isfinite(TARGETS[name].labels(protein, scale)).any() for name in targets):
        return None
    if ASA in protein.labels:
        return "its labels are all blank, or its structure fits the sequence in several places"
    if protein.labels:
        return f"it has no areas, and the model does not predict {' or '.join(protein.labels)}"
    return "it has no labels: give a label table, DSSP file or structure for it"
