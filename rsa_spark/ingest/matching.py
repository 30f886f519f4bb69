"""Which file is about which protein: first by name, and then by sequence.

A file and a protein match by name if they share a lookup key, which Spark finds with a join.
The rest is decided here, among the proteins that have one sequence.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from rsa_spark.formats.headers import parse_header, uniprot_accession
from rsa_spark.ingest.assembly import BY_ACCESSION, BY_ID, BY_SEQUENCE, FileMatch, assemble
from rsa_spark.ingest.kinds import LABEL_KINDS, TABLE
from rsa_spark.ingest.parsing import Candidate, parsed
from rsa_spark.ingest.sequences import merge_by_id
from rsa_spark.ingest.source import Skipped, Source
from rsa_spark.protein import Key, Protein, Record, Reject, digest
from rsa_spark.structure.alignment import UNPLACED, align
from rsa_spark.structure.letters import MismatchError, canonical
from rsa_spark.structure.pieces import first_fragments_name

_CHAIN_SEPARATORS = ("", "_", ".", ":", "-")  # between a structure's name and its chain's

RankedFiles = list[tuple[Candidate, int]]  # each file, and how closely it matched


def lookup_key(name: str) -> str:
    """Return the UniProt accession in a protein's id or a file's name, or else all of it."""
    return uniprot_accession(name) or name


def file_keys(file: FileMatch) -> list[str]:
    """Return the lookup keys of the proteins that a parsed file may be about."""
    return sorted({lookup_key(name) for name in _ids_matched_by(file)})


def sequence_key(sequence: str) -> str:
    """Return a hash that is equal for sequences that differ only as tools rewrite them."""
    return digest(canonical(sequence))


@dataclass
class SequenceGroup:
    """The proteins that have one sequence, and the files that may be about them."""

    records: list[Record]  # an id may come several times
    named: Mapping[Key, list[Candidate]]  # the files that each protein's name matched
    unnamed: list[FileMatch]  # files whose names matched no protein, but whose sequence may

    def outcomes(self, with_labels: bool = True) -> Iterator[Record | Skipped]:
        """Yield each protein with its files' tracks, or its reject, and the files that none took.

        Without labels, a fault in a file of labels costs no protein its place.
        """
        records = merge_by_id(self.records)
        files, unmatched = self.share_files(records)
        ignored = () if with_labels else (TABLE, *LABEL_KINDS)
        for record in records:
            if isinstance(record, Reject) or not files[record.key]:
                yield record
            else:
                used = (parsed(f, rank) for f, rank in files[record.key] if f.kind not in ignored)
                yield assemble(record, used)
        yield from map(_skipped, unmatched)

    def share_files(self, records: list[Record]) -> tuple[dict[Key, RankedFiles], list[FileMatch]]:
        """Return each protein's files, and the files that no protein takes.

        A protein borrows a profile that it lacks from another with its sequence. Labels count
        only once, so they are never borrowed.
        """
        proteins = sorted((r for r in records if isinstance(r, Protein)), key=lambda p: p.key)
        files = {p.key: [(f, _rank(f, p)) for f in self.named.get(p.key, ())] for p in proteins}
        unmatched = {file.uid: file for file in self.unnamed}
        if not proteins or (len(proteins) == 1 and not unmatched):
            return files, list(unmatched.values())
        candidates = [*(file for ranked in files.values() for file, _ in ranked), *self.unnamed]
        for file in _best_of_each_kind(candidates, proteins[0].sequence):
            lacking = [key for key in files if all(f.kind != file.kind for f, _ in files[key])]
            takers = [] if file.kind in LABEL_KINDS else lacking
            if unmatched.pop(file.uid, None) and not takers:
                takers = (lacking or list(files))[:1]
            for key in takers:
                files[key].append((file, BY_SEQUENCE))
        for file in sorted(unmatched.values(), key=lambda file: file.uid):
            if _is_part_of(file, proteins[0].sequence):
                lacking = [key for key in files if all(f.kind != file.kind for f, _ in files[key])]
                files[(lacking or list(files))[0]].append((unmatched.pop(file.uid), BY_SEQUENCE))
        return files, list(unmatched.values())


def files_of(protein: Protein, files: Sequence[FileMatch]) -> list[FileMatch]:
    """Return those of these files that a job would give to this protein, with no Spark."""
    key = lookup_key(protein.id)
    named: list[Candidate] = []
    unnamed: list[FileMatch] = []
    for file in files:
        (named if key in file_keys(file) else unnamed).append(file)
    taken, _ = SequenceGroup([protein], {protein.key: named}, unnamed).share_files([protein])
    return [parsed(file, rank) for file, rank in taken[protein.key]]


def _ids_matched_by(file: Candidate) -> set[str]:
    """Return the protein ids that match a file: its name, and for a structure, name plus chain."""
    if isinstance(file, Source) or file.kind not in LABEL_KINDS:
        return {file.name}
    chains = [file.content.chain] if file.content.chain else []
    if file.content.fault:  # a damaged structure may have had any chain
        chains.extend(ascii_uppercase)
    whole = first_fragments_name(file.name), parse_header("", file.content.header).accession
    return {file.name, *filter(None, whole)} | {
        f"{name}{separator}{chain}"
        for chain in chains
        for name in (file.name, file.name.upper(), file.name.lower())
        for separator in _CHAIN_SEPARATORS
    }


def _rank(file: Candidate, protein: Protein) -> int:
    return BY_ID if protein.id in _ids_matched_by(file) else BY_ACCESSION


def _best_of_each_kind(files: list[Candidate], sequence: str) -> Iterable[FileMatch]:
    """Return the latest file of each kind that holds this very sequence."""
    best: dict[str, FileMatch] = {}
    for candidate in sorted(files, key=lambda file: (-file.round, file.uid)):
        if candidate.kind not in best:
            file = parsed(candidate)
            if canonical(file.content.sequence or "") == canonical(sequence):
                best[file.kind] = file
    return best.values()


def _is_part_of(file: FileMatch, sequence: str) -> bool:
    """Return whether a file's chain is a construct of this sequence, and not the very same."""
    chain = file.content
    if chain.numbers is None or canonical(chain.sequence or "") == canonical(sequence):
        return False
    try:
        return bool((align(chain, sequence) != UNPLACED).any())
    except MismatchError:
        return False


def _skipped(file: FileMatch) -> Skipped:
    reason = f"{file.default_id} matches no protein, by id, accession or sequence"
    if file.content.fault and file.kind != TABLE:
        reason += f", and {file.content.fault}"
    return Skipped(file.file, reason, file.parts)
