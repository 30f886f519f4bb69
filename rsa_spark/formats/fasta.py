"""FASTA files, and the rules for what counts as a protein sequence."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rsa_spark.errors import FormatError
from rsa_spark.protein import MAX_LENGTH, Protein

_NOT_A_RESIDUE = re.compile(r"[^A-Za-z]")
_SHORTEST_NUCLEOTIDE = 20  # anything shorter may well be a peptide
_MOST_PREAMBLE_LINES = 100


@dataclass(frozen=True)
class Record:
    id: str
    sequence: str
    fault: str | None = None


def read_fasta(lines: Iterable[str]) -> Iterator[Record]:
    """Streams the records. Text before the first header, and comment lines, are passed over."""
    header, size = None, 0
    parts: list[str] = []
    for number, raw in enumerate(lines, 1):
        line = raw.strip().lstrip("\ufeff")  # files joined with cat keep their byte-order marks
        if "\0" in line:
            raise FormatError(f"line {number} is not text: save the file as plain UTF-8 FASTA")
        if line.startswith(">"):
            if header is not None:
                yield _record(header, parts)
            header, parts, size = line[1:], [], 0
        elif header is None:
            _check_preamble(number, line)
        elif not line.startswith((";", "#")) and size <= MAX_LENGTH + 1:
            parts.append("".join(line.split()))
            size += len(parts[-1])
    if header is None:
        raise FormatError("it holds no FASTA record: no line starts with '>'")
    yield _record(header, parts)


def clean_sequence(text: str) -> str:
    """The upper-case residues, or a FormatError that says why they are not a protein."""
    sequence = "".join(text.split())
    if len(sequence) > MAX_LENGTH + sequence.endswith("*"):
        raise FormatError(f"the sequence is longer than the limit of {MAX_LENGTH:,} residues")
    sequence = sequence.rstrip("*")
    if not sequence:
        raise FormatError("the record has no sequence")
    if odd := _NOT_A_RESIDUE.search(sequence):
        raise FormatError(_explain(odd[0], odd.start() + 1))
    sequence = sequence.upper()
    if _is_nucleotide(sequence):
        raise FormatError("the sequence looks like DNA or RNA: translate it first")
    return sequence


def bare_protein(protein_id: object, sequence: object, proteome: str = "") -> Protein:
    """A protein that a program gives in place of a FASTA record."""
    if not isinstance(sequence, str):
        raise FormatError(f"{protein_id}: the sequence is {type(sequence).__name__}, not a string")
    if sequence.lstrip().startswith(">"):
        raise FormatError(f"{protein_id}: give the residues alone, with no '>' header")
    try:
        return Protein(str(protein_id), clean_sequence(sequence), proteome=proteome)
    except FormatError as error:
        raise FormatError(f"{protein_id}: {error}") from None


def _record(header: str, parts: list[str]) -> Record:
    if not header.split():
        return Record(f"({''.join(parts)[:20]}...)", "", "the header has no id after its '>'")
    protein_id = header.split()[0]
    if "\ufffd" in protein_id:
        return Record(protein_id, "", "the id is not UTF-8 text: save the file as UTF-8")
    try:
        return Record(protein_id, clean_sequence("".join(parts)))
    except FormatError as error:
        return Record(protein_id, "", str(error))


def _check_preamble(number: int, line: str) -> None:
    if re.fullmatch(r"[A-Za-z]{30,}\*?", line):
        raise FormatError(f"line {number} is a sequence with no '>' header above it")
    if number > _MOST_PREAMBLE_LINES and line and not line.startswith((";", "#")):
        raise FormatError(f"it is not FASTA: none of its first {number} lines starts with '>'")


def _explain(character: str, position: int) -> str:
    if character == "*":
        return f"there is a stop (*) inside the sequence, at position {position}"
    if character in "-.":
        return f"the sequence is aligned ({character!r} at position {position}): remove its gaps"
    if character == ">":
        return f"a header is joined to the sequence at position {position}: add a line break"
    return f"{character!r} at position {position} is not an amino acid"


def _is_nucleotide(sequence: str) -> bool:
    """Nearly all bases, and all four of them: Ala-Thr or Gly-Ala repeats are real proteins."""
    if len(sequence) < _SHORTEST_NUCLEOTIDE:
        return False
    a, c, g, t, u, n = (sequence.count(base) for base in "ACGTUN")
    return min(a, c, g, t + u) > 0 and a + c + g + t + u + n >= 0.95 * len(sequence)
