"""Proteins in, rows of the RSA table out. The score job and the Python functions share this."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import pyarrow as pa

from rsa_spark.datasets.rsa import Scored, rsa_rows
from rsa_spark.defaults import DEFAULT_DEVICE
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.errors import UserError
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.model.model import EXPOSURE_INPUTS, Model
from rsa_spark.model.saving import load_model
from rsa_spark.model.stage import join_proteins, split_by_protein
from rsa_spark.protein import TEMPLATES, Protein, batches, digest
from rsa_spark.scales import Scale, check_threshold
from rsa_spark.targets import Columns
from rsa_spark.threads import one_blas_thread

_STREAMED_SECONDS = 3  # of the encoder's work, between one batch of rows and the next
_TYPICAL_LENGTH = 400


@dataclass(frozen=True)
class Scorer:
    """Models, with the scale and the threshold that their results are given on."""

    models: tuple[Model, ...]  # the first that can take a protein scores it
    scale: Scale
    threshold: float
    encoder: Encoder

    @classmethod
    def load(
        cls, models: Sequence[str], scale: str, threshold: float, device: str = DEFAULT_DEVICE
    ) -> "Scorer":
        """Load models and a scale by their names or paths."""
        check_threshold(threshold)
        loaded = tuple(load_model(name) for name in models)
        encoder = encoder_for((spec for m in loaded for spec in m.recipe.encoders), device)
        return cls(loaded, load_scale(scale), threshold, encoder)

    @classmethod
    def for_sequences(cls, model: str, scale: str, threshold: float, device: str) -> "Scorer":
        """Load one model, which must need nothing but a sequence."""
        scorer = cls.load([model], scale, threshold, device)
        if scorer.rejection_reason(Protein("", "")):
            raise UserError(
                f"The model {model} needs more than a sequence. Give its files to rsa-spark score."
            )
        return scorer

    def without_fits(self) -> "Scorer":
        """Return a small copy, which can tell which model takes a protein but cannot predict."""
        return replace(self, models=tuple(model.without_fits() for model in self.models))

    def with_weights(self, folder: str | None) -> "Scorer":
        """Return it ready to score in this process, from a folder of weights or else the hub."""
        self.encoder.check()
        return replace(self, encoder=self.encoder.fetched(folder))

    def model_for(self, protein: Protein) -> Model:
        """Return the first model that can score the protein, or else the last."""
        for model in self.models[:-1]:
            if not model.required_inputs.rejection_reason(protein):
                return model
        return self.models[-1]

    def rejection_reason(self, protein: Protein) -> str | None:
        """Return why no model can score the protein, or None if one can."""
        return self.model_for(protein).required_inputs.rejection_reason(protein)

    def key(self, protein: Protein) -> str:
        """Return a hash of everything that decides a protein's values, which excludes its id."""
        model = self.model_for(protein)
        tracks = model.recipe.tracks
        further = list(self.encoder.arithmetic.values()) if model.recipe.esm_blocks else []
        if model.template_stage and TEMPLATES in protein.tracks:
            tracks, further = [*tracks, TEMPLATES], [*further, model.template_stage.fingerprint]
        read = protein.without(protein.tracks.keys() - tracks)
        return digest(" ".join([read.input_hash(), model.fingerprint, self._scale_key, *further]))

    @one_blas_thread()
    def score(
        self, proteins: Sequence[Protein], earlier: Mapping[str, Columns] | None = None
    ) -> list[Scored]:
        """Score the proteins, identical ones once. `earlier` has values to copy, by `key`."""
        keyed = [(self.key(protein), self.model_for(protein), protein) for protein in proteins]
        values: dict[str, Columns] = {}
        for model in self.models:
            distinct = {key: protein for key, chosen, protein in keyed if chosen is model}
            values |= self._values(model, distinct, earlier or {})
        return [Scored(protein, model.name, key, values[key]) for key, model, protein in keyed]

    def streamed_rows(self, proteins: Iterable[Protein]) -> Iterator[pa.Table]:
        """Yield the RSA table's rows for a few proteins at a time, in order."""
        encoder = self.encoder
        seconds = sum(encoder.seconds(spec.checkpoint, _TYPICAL_LENGTH) for spec in encoder.specs)
        residues = (
            _STREAMED_SECONDS * _TYPICAL_LENGTH / seconds if seconds else encoder.batch_residues
        )
        for batch in batches(proteins, round(residues)):
            yield rsa_rows(self.score(batch), self.threshold)

    def _values(
        self, model: Model, proteins: Mapping[str, Protein], earlier: Mapping[str, Columns]
    ) -> dict[str, Columns]:
        """Return the columns of each of these proteins, by its key."""
        copied = [key for key in proteins if key in earlier]
        # In order of length, because neighbours of one length are predicted together.
        todo = [key for key in proteins if key not in earlier]
        todo.sort(key=lambda key: len(proteins[key]))
        in_batches = batches([proteins[key] for key in todo], self.encoder.batch_residues)
        predict = partial(self._predicted_values, model)
        if self.encoder.batches_at_once == 1:  # in this thread, where Ctrl-C stops it at once
            values = [*chain.from_iterable(map(predict, in_batches))]
        else:
            with ThreadPoolExecutor(self.encoder.batches_at_once) as pool:
                values = [*chain.from_iterable(pool.map(predict, in_batches))]
        if copied:
            batch = [proteins[key] for key in copied]
            values += self._copied_values(model, batch, [earlier[key] for key in copied])
        return dict(zip([*todo, *copied], values, strict=True))

    def _predicted_values(self, model: Model, batch: Sequence[Protein]) -> list[Columns]:
        columns = model.predict(batch, self.scale, self.encoder)
        return split_by_protein(columns | self._exposure(model, batch, columns), batch)

    def _copied_values(
        self, model: Model, batch: Sequence[Protein], stored: Sequence[Columns]
    ) -> list[Columns]:
        """Return the proteins' stored columns, with `p_exposed` at this run's threshold."""
        joined = join_proteins([{name: each[name] for name in EXPOSURE_INPUTS} for each in stored])
        exposures = split_by_protein(self._exposure(model, batch, joined), batch)
        return [columns | exposure for columns, exposure in zip(stored, exposures, strict=True)]

    def _exposure(self, model: Model, proteins: Sequence[Protein], columns: Columns) -> Columns:
        return {"p_exposed": model.p_exposed(columns, proteins, self.scale, self.threshold)}

    @cached_property
    def _scale_key(self) -> str:
        return digest(repr(sorted(self.scale.maxima.items())))
