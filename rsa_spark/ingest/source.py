"""An input file: one that will be read, or one that is skipped."""

import os
from dataclasses import dataclass, field

from rsa_spark.storage import File

PROTEIN_PART = "proteins"  # the kind of a protein table's part


def printable(name: object) -> str:
    """Return a path as text that any table can hold. Bytes that are not UTF-8 become \\xe9."""
    return os.fsencode(str(name)).decode(errors="backslashreplace")


@dataclass(frozen=True)
class Source:
    """An input file that will be read."""

    file: File
    kind: str
    name: str = ""  # of the proteome, or of the protein
    round: int = 0
    named_by_user: bool = False

    @property
    def path(self) -> str:
        """The file's path or URI, for messages and tables."""
        return printable(self.file.location)

    @property
    def uid(self) -> tuple[str, int]:
        """The same as the `uid` of the first FileMatch that is read from it."""
        return self.path, 0


@dataclass(frozen=True, order=True)
class Skipped:
    """A file that is not used, or one chain or protein of a file."""

    source: str
    reason: str
    parts: int = field(default=1, compare=False)  # how many chains or proteins the file has
    is_empty: bool = field(default=False, compare=False)  # a FASTA file with nothing in it
