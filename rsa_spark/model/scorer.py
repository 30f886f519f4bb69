"""Proteins in, rows of the RSA table out. The score job and the Python functions share this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.model.model import Model
from rsa_spark.model.saving import load_model
from rsa_spark.protein import Array, Protein, digest
from rsa_spark.scales import Scale, load_scale
from rsa_spark.tables.residues import batches
from rsa_spark.tables.rsa import Scored

BATCH_RESIDUES = 16384


@dataclass(frozen=True)
class Scorer:
    models: tuple[Model, ...]  # the first that can take a protein scores it
    scale: Scale
    threshold: float

    @classmethod
    def load(cls, models: Sequence[str], scale: str, threshold: float) -> "Scorer":
        if not 0 <= threshold <= 1:
            raise UserError(
                f"The threshold is a fraction from 0 to 1, such as 0.25, not {threshold}."
            )
        return cls(tuple(load_model(name) for name in models), load_scale(scale), threshold)

    @property
    def encoders(self) -> list[EncoderSpec]:
        return [spec for model in self.models for spec in model.recipe.encoders]

    def model_for(self, protein: Protein) -> Model:
        return next((m for m in self.models if not m.needs.lack(protein)), self.models[-1])

    def lack(self, protein: Protein) -> str | None:
        return self.model_for(protein).needs.lack(protein)

    def key(self, protein: Protein) -> str:
        """Identifies all that decides a protein's values. Its id is no part of that."""
        model = self.model_for(protein)
        read = protein.without(protein.tracks.keys() - set(model.recipe.tracks))
        return digest(f"{read.input_hash()} {model.fingerprint} {self._scale_key}")

    def score(self, proteins: Sequence[Protein]) -> list[Scored]:
        """Identical proteins are scored once, and one that has its values stored not at all."""
        keyed = [(self.key(protein), self.model_for(protein), protein) for protein in proteins]
        values: dict[str, Array] = {key: p.stored[key] for key, _, p in keyed if key in p.stored}
        for model in self.models:
            todo = {key: p for key, own, p in keyed if own is model and key not in values}
            predicted = (
                own
                for batch in batches(todo.values(), BATCH_RESIDUES)
                for own in model.predict(batch, self.scale)
            )
            values.update(zip(todo, predicted, strict=True))
        return [Scored(protein, model.name, key, values[key]) for key, model, protein in keyed]

    @cached_property
    def _scale_key(self) -> str:
        return digest(repr(sorted(self.scale.maxima.items())))
