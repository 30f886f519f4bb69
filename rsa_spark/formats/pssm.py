"""PSI-BLAST's ASCII PSSM (-out_ascii_pssm)."""

import re

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.aligned import aligned_rows
from rsa_spark.formats.parsed_file import ParsedFile, check_position, malformed, numbered_lines
from rsa_spark.protein import AMINO_ACIDS, PROFILE, Array, Track

_MINIMUM = -16  # stands for "-I", and is below any score that is printed as a number
_SCORE = r" *+(?:-\d\d?+|-I|\d\d?+)(?!\d)"
# Columns are 3 or 4 wide, and a score of -10 may touch its neighbour, so there are no offsets.
_ROW = re.compile(
    rf"(\d++) +([A-Za-z*])((?:{_SCORE}){{20}})"
    # An atomic group, because Debian 12's Python 3.11.2 mismatches a possessive repeat of a group.
    r"(?:((?>(?: ++\d{1,3}+(?!\.))*)) ++(-?\d+\.\d\d) *(?:-?\d+\.\d\d|-?inf|-?nan))?"
)
_SPACED_ROW = re.compile(r"\d+ +[A-Za-z](?: ++-?\d\d?){20}(?: ++\d{1,3}){20}(?: ++-?\d+\.\d\d){2}")
_SCORES_AND_INFORMATION = (*range(1, len(AMINO_ACIDS) + 1), -2)
_FOOTER = re.compile(r"|(K +Lambda|(Standard|PSI) +(Ung|G)apped).*")  # or a blank line


def read_pssm(text: str) -> list[ParsedFile]:
    """Return the (length, 21) profile track of a PSSM: 20 scores, then the information."""
    text = text.replace("\t", " ")
    *title, letters = _head(text)
    full = len(letters.split()) > len(AMINO_ACIDS)
    start, end = sum(len(line) + 1 for line in (*title, letters)), len(text)
    while (cut := text.rfind("\n", start, end)) > 0 and _FOOTER.fullmatch(text[cut:end].strip()):
        end = cut
    found = full and aligned_rows(text[start:end], _SPACED_ROW, _SCORES_AND_INFORMATION)
    residues, values = found or _line_by_line(text, start, full)
    is_closed = text.count("\n", end) > 1 or text[end:].strip()
    return [ParsedFile(residues, {PROFILE: Track(values, "pssm")}, open_ended=not is_closed)]


def _line_by_line(text: str, start: int, full: bool) -> tuple[str, Array]:
    residues: list[str] = []
    scores, information = [], []
    for number, line in numbered_lines(text, start):
        if _FOOTER.fullmatch(line.strip()):
            continue
        row = _ROW.fullmatch(line.strip())
        # A score of "-I" has no percentage.
        if not row or len((row[4] or "").split()) != (20 - row[3].count("I") if full else 0):
            raise malformed(number, line)
        check_position(row[1], len(residues) + 1, number)
        residues.append(row[2].upper())
        scores.append(row[3])
        information.append(row[5] or "nan")
    if not residues:
        raise FormatError("it holds no residues")
    spaced = " ".join(scores).replace("-I", str(_MINIMUM)).replace("-", " -")
    matrix = np.fromstring(spaced, np.float32, sep=" ").reshape(-1, len(AMINO_ACIDS))
    return "".join(residues), np.column_stack([matrix, np.array(information, np.float32)])


def _head(text: str) -> list[str]:
    """Return the header lines, ending with the line of amino-acid letters."""
    lines = text.split("\n", 20)[:20]
    for index, line in enumerate(lines):
        if "".join(line.split()) in (AMINO_ACIDS, AMINO_ACIDS * 2):
            return lines[: index + 1]
        if line.startswith("PssmWithParameters"):
            raise FormatError(
                "it is a PSI-BLAST checkpoint (-out_pssm): run psiblast with -out_ascii_pssm"
            )
        if line.startswith(("Query profile of sequence", "Pos\tCns")):
            raise FormatError(
                "it is an MMseqs2 profile, which lists the consensus and not the query: "
                "give the alignment as A3M (mmseqs result2msa) instead"
            )
    raise FormatError("it is not a PSI-BLAST ASCII PSSM: the line of amino-acid letters is missing")
