"""An input file: one that will be read, or one that is passed over."""

from dataclasses import dataclass

from rsa_spark.protein import Record
from rsa_spark.storage import File

PROTEINS = "proteins"  # the kind of a protein table's part


@dataclass(frozen=True)
class Source:
    file: File
    kind: str
    name: str = ""  # of the proteome, or of the protein
    round: int = 0
    named_by_user: bool = False

    @property
    def uid(self) -> tuple[str, int]:
        """That of the first evidence that it gives."""
        return str(self.file.location), 0


@dataclass(frozen=True, order=True)
class Skipped:
    source: str
    reason: str


Outcome = Record | Skipped  # of reading the inputs
