"""Which format a file's name promises, and which protein it names."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rsa_spark.formats.a3m import read_a3m
from rsa_spark.formats.disopred import HORIZ_D, PBDAT, read_disopred
from rsa_spark.formats.dssp import read_dssp
from rsa_spark.formats.hhm import read_hhm
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.formats.psipred import HORIZ, read_psipred
from rsa_spark.formats.pssm import read_pssm
from rsa_spark.structure.labels import read_structure

FASTA = "fasta"
TABLE = "table"
PROFILE_KINDS = ("pssm", "hhm", "a3m")
STRUCTURE_KINDS = ("pdb", "cif")
LABEL_KINDS = ("dssp", *STRUCTURE_KINDS)

# The formats in which a file describes one protein, or one structure.
READERS: dict[str, Callable[[str], list[ParsedFile]]] = {
    "pssm": read_pssm,
    "hhm": read_hhm,
    "a3m": read_a3m,
    "ss2": read_psipred,
    "ss": read_psipred,
    "diso": read_disopred,
    "dssp": read_dssp,
    **dict.fromkeys(STRUCTURE_KINDS, read_structure),
}
TOOL_KINDS = tuple(kind for kind in READERS if kind not in LABEL_KINDS)  # of one whole sequence
# Tools' other outputs, and why they are skipped.
SIDE_OUTPUTS = {"horiz": HORIZ, "horiz_d": HORIZ_D, "pbdat": PBDAT}
UNREAD = {
    **SIDE_OUTPUTS,
    **{suffix: f"it is a {suffix} archive: unpack it first" for suffix in ("zip", "tgz", "rar")},
    "tar": "it is a tar archive: unpack it, or if it is not compressed, name it as an input",
    "bcif": "it is BinaryCIF: give the structure as mmCIF or PDB",
}

_FASTA_SUFFIXES = ("fasta", "fa", "faa", "fas", "fsa", "pep", "pro", "aa", "mpfa")
_KINDS = {
    **{kind: kind for kind in READERS},
    **dict.fromkeys(_FASTA_SUFFIXES, FASTA),
    **dict.fromkeys(("tsv", "csv", "tab", "xlsx"), TABLE),
    "ascii_pssm": "pssm",
    "diso2": "diso",
    "ent": "pdb",
    "mmcif": "cif",
}
_SIGNS = {
    FASTA: r"\A(\s*[;#].*\n)*\s*>",
    "pssm": r"\A\s*Last position-specific scoring matrix",
    "dssp": r"\A==== Secondary Structure Definition",
    "hhm": r"\AHHsearch \d",
    "cif": r"\A(#.*\n|\s)*data_",
    "pdb": r"\A(HEADER|TITLE |REMARK|CRYST1|MODEL |ATOM  ) ",
    TABLE: r"(?im)^(?!>)(?=.*\bid\b).*\b(position|family|context)\b",
}
_COMPRESSIONS = ("gz", "bgz", "bz2", "xz", "zst")
_TOOL_INPUTS = (*_FASTA_SUFFIXES, "pdb", "cif")
# psiblast -save_each_pssm adds the round: query.pssm.2
_SUFFIX_AND_ROUND = re.compile(r"(.*)\.([a-z]\w*)(?:\.(\d+))?", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class FileName:
    """The parts of a name such as P12345.fasta.pssm.2.gz: P12345, pssm and round 2."""

    stem: str
    suffix: str
    round: int | None

    @property
    def kind(self) -> str | None:
        """The format that the suffix promises."""
        return _KINDS.get(self.suffix)


def parse_name(name: str) -> FileName:
    """Return the parts of a file's name."""
    name = _without_suffix(name, _COMPRESSIONS)
    match = _SUFFIX_AND_ROUND.fullmatch(name)
    if match is None:
        return FileName(name, "", None)
    # Tools add their suffix to their input's whole name.
    stem = _without_suffix(match[1], _TOOL_INPUTS)
    return FileName(stem, match[2].lower(), int(match[3]) if match[3] else None)


def sniff(head: str) -> str | None:
    """Return the kind of a file whose suffix says nothing, from its first lines."""
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, head)), None)


def _without_suffix(name: str, suffixes: tuple[str, ...]) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and suffix.lower() in suffixes else name
