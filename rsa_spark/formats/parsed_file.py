"""The result that every parser returns, and helpers for files with one line per residue."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.aligned import aligned_rows
from rsa_spark.protein import MAX_LENGTH, Array, Track


@dataclass(frozen=True)
class ParsedFile:
    """What one file says about one protein or chain.

    Each track has a row for each of `residues`, which by default are the whole sequence.
    """

    residues: str = ""  # as the tool wrote them
    tracks: Mapping[str, Track] = field(default_factory=dict)
    # A table names the protein and gives each row's 1-based position in the sequence.
    # An mmCIF file gives positions in its `full_sequence`.
    protein_id: str | None = None
    positions: Array | None = None
    # A structure shows only some residues, in unbroken runs, under the author's numbers.
    chain: str | None = None
    numbers: Array | None = None
    run_starts: Sequence[int] = ()
    full_sequence: str | None = None
    # Residues of the full sequence that the structure lacks were too mobile to be seen.
    shows_disorder: bool = False
    header: str = ""  # a model's names for its protein, as a FASTA header would give them
    offset: int = 0  # the protein's residues that come before this fragment of it
    assumption: str | None = None  # about a file that leaves something unsaid, for the summary
    family: str | None = None
    context: str | None = None
    # Nothing marks the file's end, so only a sequence from elsewhere can show that it is whole.
    open_ended: bool = False
    # Why this part of the file is of no use, when the rest of it may be.
    fault: str | None = None
    # Why this part of the file is not about a protein at all, such as a chain of DNA.
    skipped: str | None = None

    @property
    def sequence(self) -> str | None:
        """The sequence to use when no FASTA file gives one, or None if this file has none."""
        if self.protein_id is not None or self.fault:
            return None
        return (self.full_sequence or self.residues).removesuffix("*").replace("*", "X")


def numbered_rows(text: str, start: int, row: re.Pattern[str]) -> tuple[str, Array]:
    """Return the residues and (rows, k) values of lines that read `position residue values...`.

    Parsing begins at the character offset `start`. The groups of `row` are the position, the
    residue, and the last k numbers of the line.
    """
    if found := aligned_rows(text[start:].strip("\n"), row, tuple(range(2 - row.groups, 0))):
        return found
    matches: list[tuple[str, ...]] = []
    for number, line in numbered_lines(text, start):
        if not line.strip():
            continue
        match = row.fullmatch(line.strip())
        if match is None:
            raise malformed(number, line)
        check_position(match[1], len(matches) + 1, number)
        matches.append(match.groups())
    if not matches:
        raise FormatError("it holds no residues")
    residues = "".join(match[1] for match in matches).upper()
    return residues, np.array([match[2:] for match in matches], dtype=np.float32)


def numbered_lines(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Return the lines from the character offset `start` on, with their 1-based line numbers."""
    return enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)


def check_position(found: str, expected: int, line: int) -> None:
    """Raise a FormatError unless a line has the expected position, within the length limit."""
    if found != str(expected):
        raise FormatError(
            f"line {line} is position {found[:12]}, where {expected} should follow: "
            "a line is missing or doubled, or the file holds several proteins"
        )
    if expected > MAX_LENGTH + 1:  # a trailing * has a row
        raise FormatError(f"it is longer than the limit of {MAX_LENGTH:,} residues")


def malformed(number: int, line: str) -> FormatError:
    """Return the error for a line that cannot be parsed."""
    return FormatError(f"line {number} is cut short or malformed: {line.strip()[:40]!r}")
