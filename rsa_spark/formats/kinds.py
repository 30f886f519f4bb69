"""Which format a file's name promises, and which protein it names."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rsa_spark.formats.disopred import read_disopred
from rsa_spark.formats.dssp import read_dssp
from rsa_spark.formats.psipred import read_psipred
from rsa_spark.formats.pssm import read_pssm
from rsa_spark.formats.reading import Reading

FASTA = "fasta"
TABLE = "table"
PROFILE_KINDS = ("pssm",)

# The formats in which a file describes one protein, or one structure.
READERS: dict[str, Callable[[str], list[Reading]]] = {
    "pssm": read_pssm,
    "ss2": read_psipred,
    "ss": read_psipred,
    "diso": read_disopred,
    "dssp": read_dssp,
}
# Tools' other outputs. In a folder they are passed over; named alone, a reader says what they are.
SIDE_OUTPUTS = {"horiz": "ss2", "horiz_d": "diso", "pbdat": "diso"}

_FASTA_SUFFIXES = ("fasta", "fa", "faa", "fas", "fsa", "pep", "pro", "aa", "mpfa")
_KINDS = {
    **{kind: kind for kind in READERS},
    **dict.fromkeys(_FASTA_SUFFIXES, FASTA),
    **dict.fromkeys(("tsv", "csv", "tab"), TABLE),
    "ascii_pssm": "pssm",
    "diso2": "diso",
}
_NAME = re.compile(
    # Tools append their suffix to their input's name; psiblast -save_each_pssm adds the round.
    rf"(?P<stem>.*?)(\.({'|'.join(_FASTA_SUFFIXES)}|pdb|cif)(?=\.(?!(gz|bgz|bz2|xz|zst)$)))?"
    r"(\.(?P<suffix>(?!(gz|bgz|bz2|xz|zst)$)[a-z]\w*)(\.(?P<round>\d+))?)?(\.(gz|bgz|bz2|xz|zst))?",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class FileName:
    stem: str
    suffix: str
    round: int | None

    @property
    def kind(self) -> str | None:
        return _KINDS.get(self.suffix)


def parse_name(name: str) -> FileName:
    match = _NAME.fullmatch(name)
    assert match is not None  # every part but the stem is optional
    search_round = int(match["round"]) if match["round"] else None
    return FileName(match["stem"], (match["suffix"] or "").lower(), search_round)
