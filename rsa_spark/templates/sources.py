"""The labelled proteins in what `--templates` names: measured tables, or any inputs with labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.console import counted
from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.rsa_reader import StoredRsaTable
from rsa_spark.errors import UserError
from rsa_spark.ingest.assembly import FileMatch, assemble, bare_protein
from rsa_spark.ingest.hashing import hash_inputs
from rsa_spark.ingest.kinds import FASTA, LABEL_KINDS, TABLE
from rsa_spark.ingest.listing import Inputs, list_inputs
from rsa_spark.ingest.matching import file_keys, lookup_key
from rsa_spark.ingest.parsing import LabelOptions, Labels, parse_file
from rsa_spark.ingest.sequences import Span, merge_by_id, read_records
from rsa_spark.ingest.source import PROTEIN_PART
from rsa_spark.protein import (
    ASA,
    MAX_LENGTH,
    PHI,
    PLDDT,
    PSI,
    SS8,
    SS8_STATES,
    Protein,
    Record,
    Reject,
    Track,
    digest,
)
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import PROTEIN_INDEX

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TemplateSources:
    """What was named, listed but not yet read."""

    tables: Sequence[StoredRsaTable]
    files: Inputs | None
    options: LabelOptions
    identity: str  # a hash of their contents

    @classmethod
    def named(cls, uris: Sequence[str], options: LabelOptions) -> "TemplateSources":
        """List these paths or URIs. Files that belong together may be named apart."""
        tables = {uri: StoredRsaTable.open(uri) for uri in uris if _holds_rsa_tables(uri)}
        for table in tables.values():
            if table.settings["job"] != "measure":
                raise UserError(
                    f"{table} holds predictions. Templates come from rsa-spark measure."
                )
        others = [uri for uri in uris if uri not in tables]
        files = list_inputs(others) if others else None
        hashes = sorted(table.identity for table in tables.values())
        of_files = files and (hash_inputs(files.files).identity, options.scale, options.in_complex)
        wanted = replace(options, wanted=Labels.NO_POLAR_FRACTION)
        return cls([*tables.values()], files, wanted, digest(repr([hashes, of_files]))[:12])

    @property
    def tabled_residues(self) -> int:
        """How many residues the measured tables hold, which is known before they are read."""
        return sum(pc.sum(table.index["length"]).as_py() for table in self.tables)

    def proteins(self) -> Iterator[Protein]:
        """Yield each protein with its labels, in an order that only the contents decide."""
        for table in sorted(self.tables, key=lambda table: table.identity):
            yield from _measured_proteins(table)
        records = list(_labelled_records(self.files, self.options)) if self.files else []
        if rejects := [record for record in records if isinstance(record, Reject)]:
            first, count = min(rejects), counted(len(rejects), "template")
            log.warning("%s cannot be used, such as %s: %s.", count, first.id, first.reason)
        yield from sorted((r for r in records if isinstance(r, Protein)), key=lambda p: p.key)


def _holds_rsa_tables(uri: str) -> bool:
    return any(file.location.name == PROTEIN_INDEX for file in locate(uri).files())


def _measured_proteins(table: StoredRsaTable) -> Iterator[Protein]:
    context = "entry" if table.settings["in_complex"] else "alone"
    for rows in table.rows(
        columns=["protein_id", "position", "residue", ASA, SS8, PHI, PSI, PLDDT]
    ):
        labels = {name: rows[name].to_numpy() for name in (ASA, PHI, PSI, PLDDT)}
        states = pc.index_in(rows[SS8], pa.array(list(SS8_STATES)))
        labels[SS8] = states.cast(pa.float32()).to_numpy()
        starts, letters = np.flatnonzero(rows["position"].to_numpy() == 1), sequence_of(rows)
        ids = rows["protein_id"].take(starts).to_pylist()
        for name, (start, end) in zip(ids, pairwise([*starts, len(rows)]), strict=True):
            tracks = {label: Track(v[start:end, None], "structure") for label, v in labels.items()}
            yield Protein(name, letters[start:end], context=context, labels=tracks)


def _labelled_records(inputs: Inputs, options: LabelOptions) -> Iterator[Record]:
    """Match files to proteins by name. Any other file is a template as it stands."""
    sequences, labels = ((FASTA, PROTEIN_PART), (TABLE, *LABEL_KINDS))
    read = (
        item for source in inputs.files.sources(sequences) for item in read_records(Span(source))
    )
    parsed = (
        item for source in inputs.files.sources(labels) for item in parse_file(source, options)
    )
    unmatched = {file.uid: file for file in parsed if isinstance(file, FileMatch)}
    by_key = defaultdict(list)
    for file in unmatched.values():
        for key in file_keys(file):
            by_key[key].append(file)
    for record in merge_by_id([item for item in read if isinstance(item, Protein | Reject)]):
        for file in (files := by_key[lookup_key(record.id)]):
            unmatched.pop(file.uid, None)
        yield assemble(record, files) if isinstance(record, Protein) else record
    by_id = defaultdict(list)
    for file in unmatched.values():
        by_id[file.default_id].append(file)
    for name, files in by_id.items():
        record = _brought_by(name, files)
        yield assemble(record, files) if isinstance(record, Protein) else record


def _brought_by(name: str, files: list[FileMatch]) -> Record:
    """Return the protein of files that no sequence is given for. A table's gaps become X."""
    if chains := [file for file in files if file.kind != TABLE]:
        return bare_protein(name, chains)
    letters = {
        position: letter
        for file in files
        if file.content.positions is not None
        for position, letter in zip(file.content.positions, file.content.residues, strict=True)
    }
    length = min(max(letters, default=0), MAX_LENGTH)
    return Protein(name, "".join(letters.get(position, "X") for position in range(1, length + 1)))
