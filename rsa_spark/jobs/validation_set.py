"""The proteins that `train --validation` holds out."""

import logging
from dataclasses import dataclass, replace

from rsa_spark.console import counted
from rsa_spark.errors import FitError, FormatError, UserError
from rsa_spark.formats.fasta import read_fasta
from rsa_spark.formats.text import open_text
from rsa_spark.ingest.kinds import FASTA
from rsa_spark.ingest.listing import list_inputs
from rsa_spark.ingest.sequences import Span, read_records
from rsa_spark.ingest.source import PROTEIN_PART
from rsa_spark.jobs.request import Request
from rsa_spark.protein import Protein, digest
from rsa_spark.storage import locate
from rsa_spark.training.training_set import TrainingSet

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ValidationSet:
    """A FASTA file that selects among the inputs by sequence, or by id among structures."""

    fasta: str
    hashes: dict[str, str]  # of each id's sequence

    @classmethod
    def read(cls, fasta: str) -> "ValidationSet":
        """Read the file at this path or URI."""
        file = locate(fasta)
        if not file.exists():
            raise UserError(f"--validation takes a FASTA file, and there is no file {file}.")
        try:
            with file.open() as stream, open_text(stream) as text:
                hashes = {r.id: digest(r.sequence) for r in read_fasta(text) if not r.fault}
        except FormatError as error:
            raise UserError(f"{file}: {error}") from None
        if not hashes:
            raise UserError(f"--validation takes a FASTA file, and {file} holds no proteins.")
        return cls(fasta, hashes)

    @property
    def identity(self) -> str:
        """A hash of its sequences."""
        return digest(repr(sorted(set(self.hashes.values()))))

    def is_missing_from(self, request: Request) -> bool:
        """Return whether the inputs list sequences, and lack most of these.

        Then the file must be an input too. Structures alone bring their own proteins.
        """
        inputs = list_inputs(request.inputs, locate(request.out), request.pipes)
        sources = list(inputs.files.sources((FASTA, PROTEIN_PART)))
        missing = set(self.hashes.values())
        half = len(missing) / 2
        for record in (record for source in sources for record in read_records(Span(source))):
            if isinstance(record, Protein):
                missing.discard(digest(record.sequence))
        return bool(sources) and len(missing) >= half

    def marked_in(self, training_set: TrainingSet) -> TrainingSet:
        """Return the training set with these proteins marked as its validation proteins."""
        # A structure's sequence may have a tag or lack an end, and belongs to no proteome.
        named = {p.key[1]: p.sequence_hash for p in training_set.proteins if not p.key[0]}
        wanted = {named.get(name, hashed) for name, hashed in self.hashes.items()}
        found = wanted & {protein.sequence_hash for protein in training_set.proteins}
        if not found:
            raise FitError(f"No protein of {self.fasta} is among the labelled inputs.")
        if missing := len(wanted - found):
            log.warning(
                "The labelled inputs lack %s of %s.", counted(missing, "protein"), self.fasta
            )
        held = found | set(self.hashes.values())
        marked = (replace(p, in_validation=p.sequence_hash in held) for p in training_set.proteins)
        return training_set.only(marked)
