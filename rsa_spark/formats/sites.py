"""The ways in which people write a site of a protein, and the sequence around it."""

import re
from functools import lru_cache
from typing import NamedTuple

from rsa_spark.formats.headers import ACCESSION
from rsa_spark.protein import AMINO_ACIDS
from rsa_spark.scales import ONE_LETTER

BLANKS = frozenset({"", "-", ".", "NA", "N/A", "#N/A", "NaN", "nan"})

_THREE_LETTERS = {**ONE_LETTER, "SEC": "U", "PYL": "O", "XAA": "X", "TER": "*"}
_FULL_NAMES = """ALANINE ARGININE ASPARAGINE ASPARTATE CYSTEINE GLUTAMINE GLUTAMATE GLYCINE
    HISTIDINE ISOLEUCINE LEUCINE LYSINE METHIONINE PHENYLALANINE PROLINE SERINE THREONINE
    TRYPTOPHAN TYROSINE VALINE"""
_CODES = {**_THREE_LETTERS, **dict(zip(_FULL_NAMES.split(), AMINO_ACIDS, strict=True))}
_CODES |= {"ASPARTIC ACID": "D", "GLUTAMIC ACID": "E"}

_RESIDUE = rf"(?i:{'|'.join(_THREE_LETTERS)})|[A-Za-z*]"
_NUMBER = r"[0-9]{1,9}"
# Digits may follow the position only where they cannot be another site, as they are in S15S20.
_SUBSTITUTION = r"""
    (?:-|\s?-?>\s?|/)? (?:[A-Za-z*=?]+|%3D)                 # H, Ter, del, =, ac, -p
  | [A-Za-z]{0,3}? (?:fs|ext) [A-Za-z*]* (?:-?[0-9]+|\?)?  # ProfsTer5, fs*?, ext-5
  | -?me[123][as]? | -m[123]                                # methylation
  | \s? [(\[] (?:me[123]|(?![A-Za-z]{1,3}[0-9])[\w\s:.+-]+) [)\]]  # (ph), [+79.97]
"""
_SITE = re.compile(
    rf"""
    (?:[pP]\.\s?)? \(? (?:p|ph|ac|ub|me[123]?)??
    (?P<residue>{_RESIDUE}) [- ]? (?P<position>{_NUMBER}) (?:{_SUBSTITUTION})? \)?
    """,
    re.VERBOSE,
)
_RANGE = re.compile(
    rf"""
    (?:[pP]\.\s?)? \(?
    (?P<residue>{_RESIDUE})? (?P<position>{_NUMBER}) [_-] (?P<last>{_RESIDUE})? (?P<end>{_NUMBER})
    (?:del|dup|ins|>) (?:[A-Za-z*]*|[0-9]+|[A-Za-z]*\*[0-9]+) \)?
    """,
    re.VERBOSE,
)
# A spreadsheet may add a decimal part to a whole number, and VEP the protein's length.
_POSITION = re.compile(rf"(?:[pP]\.)?({_NUMBER})(?:[.,]00?)?(?:-({_NUMBER}))?(?:/({_NUMBER}))?")
# A site behind the names of the sequence that it is numbered on, the most exact name first.
_NAME = r"[^\s:(),;]+"
_NAMED_SITES = [
    (re.compile(pattern), name_groups)
    for pattern, name_groups in (
        (rf"({_NAME}):({_NAME}):exon[0-9]+:[^,;]*:(?P<site>p\..+)", (2, 1)),  # ANNOVAR
        (rf"({_NAME})(?:\(({_NAME})\))?:c\.[^\s,;]+\s\((?P<site>p\..+)\)", (1, 2)),  # ClinVar
        (rf"({_NAME})(?:\(({_NAME})\))?:(?P<site>[pP]\..+)", (1, 2)),  # HGVS
        (rf"({ACCESSION})[_:](?P<site>.+)", (1,)),  # FragPipe
    )
]
# One residue of a peptide, with any mark of a modification before it or after it.
_PEPTIDE_RESIDUE = re.compile(r"(p(?=[STY]))?([A-Za-z])([*#@]|~)?")
_BRACKETS = re.compile(r"\((?:[^()]|\([^()]*\))*\)|\[[^][]*\]")


class Site(NamedTuple):
    """One residue of a protein, with all that is said about the sequence there."""

    position: int  # from 1
    # Letters that the sequence should have, each run of them with its first position.
    expected: tuple[tuple[int, str], ...] = ()
    length: int | None = None  # of the protein that it is numbered on
    names: tuple[str, ...] = ()  # of that protein

    @property
    def residue(self) -> str | None:
        """The letter that the sequence should have at the position, if that is said."""
        return next((letters[0] for at, letters in self.expected if at == self.position), None)

    def fits(self, sequence: str, shift: int = 0) -> bool:
        """Return whether the sequence has the expected letters, `shift` residues further on."""
        for at, letters in self.expected:
            if at + shift < 1 or not sequence.startswith(letters, at + shift - 1):
                return False
        return 1 <= self.position + shift <= len(sequence)


class Flank(NamedTuple):
    """A stretch of sequence, and the index in it of the site that it surrounds."""

    letters: str
    offset: int


@lru_cache(2**16)
def parse_site(text: str) -> Site | None:
    """Return the one site that a cell names, or else None. A range gives its first residue."""
    text = text.strip()
    if match := _SITE.fullmatch(text):
        position = int(match["position"])
        return Site(position, ((position, _letter(match["residue"])),))
    if match := _RANGE.fullmatch(text):
        ends = (int(match["position"]), match["residue"]), (int(match["end"]), match["last"])
        return Site(ends[0][0], tuple((at, _letter(code)) for at, code in ends if code))
    if "-" not in text and (site := parse_position(text)):
        return site
    for pattern, name_groups in _NAMED_SITES:
        if (match := pattern.fullmatch(text)) and (site := parse_site(match["site"])):
            names = filter(None, (match[group] for group in name_groups))
            return site._replace(names=(*names, *site.names))
    return None


def parse_position(text: str) -> Site | None:
    """Return the site in a column of positions, such as 175, 746-750 or 175/393, or else None."""
    match = _POSITION.fullmatch(text.strip())
    return match and Site(int(match[1]), length=int(match[3]) if match[3] else None)


def parse_residues(text: str, position: int, is_range: bool = False) -> str | None:
    """Return the letters that a residue column expects from `position` on, or None if unreadable.

    A cell may be S, Ser, Serine, pS, S16 or S/A. For a range it is the run of letters, ELREA/-.
    """
    reference = text.partition("/")[0].strip()
    if reference in BLANKS:  # as it is for an insertion
        return ""
    if is_range:
        return reference if re.fullmatch(r"[A-Z*]+", reference) else None
    site = parse_site(reference)
    if site and site.position == position:
        return site.residue
    return residue_letter(reference) or residue_letter(reference.removeprefix("p"))


def residue_letter(text: str) -> str | None:
    """Return the letter of an amino acid's code or name, in any case, or else None."""
    code = text.strip().upper()
    return code if re.fullmatch(r"[A-Z*]", code) else _CODES.get(code)


def parse_window(text: str) -> list[Flank] | None:
    """Return each window of a list, or None if one is unreadable. A site is its window's middle."""
    flanks = []
    for window in filter(None, text.upper().split(";")):
        match = re.fullmatch(r"([_X*-]*)([A-Z]*[A-WYZ])[_X*-]*", window.strip())
        if not match or len(match[0]) % 2 == 0:
            return None
        flanks.append(Flank(match[2], len(match[0]) // 2 - len(match[1])))
    return flanks


def parse_peptide(text: str, residue: str | None) -> list[Flank] | None:
    """Return each place that a site may have in a peptide, or None if that is unreadable.

    The places are the modified residues, as in PPLsQE, PPLpSQE or PPLS(ph)QE, that are the site's
    `residue`. If there is none, every place is possible.
    """
    flanks = []
    for peptide in filter(None, _BRACKETS.sub("~", text).split(";")):
        # A peptide may stand between its neighbours, K.PEPTIDE.R, or between MaxQuant's _ marks.
        bare = re.sub(r"^[A-Z-]\.|\.[A-Z-]$|^_?(n?~-?)?|_$", "", peptide.strip())
        if not bare or _PEPTIDE_RESIDUE.sub("", bare):
            return None
        tokens = _PEPTIDE_RESIDUE.findall(bare.upper() if bare.islower() else bare)
        letters = "".join(letter for _, letter, _ in tokens).upper()
        modified = [
            offset
            for offset, (before, letter, after) in enumerate(tokens)
            if (before or after or letter.islower()) and residue in (None, letter.upper())
        ]
        flanks += [Flank(letters, offset) for offset in modified or range(len(letters))]
    return flanks


def _letter(code: str) -> str:
    return code.upper() if len(code) == 1 else _THREE_LETTERS[code.upper()]
