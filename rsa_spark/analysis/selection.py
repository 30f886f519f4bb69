"""Chooses rows of an RSA table by protein, proteome, residue and exposure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.errors import UserError
from rsa_spark.formats.sites import residue_letter
from rsa_spark.protein import Array


@dataclass(frozen=True)
class Selection:
    """Filters, which a row must all pass. Each one's default lets every row through."""

    proteins: Sequence[str] = ()  # ids, accessions, entry names or genes
    proteome: str | None = None
    residues: Sequence[str] = ()  # one-letter or three-letter codes, or lists such as "K,C"
    exposed: bool | None = None

    def protein_numbers(self, table: RsaTable) -> Array | None:
        """Return the chosen proteins' rows in the table's index, or None for all of them."""
        if not self.proteins and self.proteome is None:
            return None
        lookup = ProteinLookup(table.index, self.proteome)
        return lookup.find_each(self.proteins) if self.proteins else np.array(lookup.proteins)

    def rows(self, table: RsaTable) -> Iterator[pa.Table]:
        """Yield the chosen rows, part by part. A wrong name is refused before any is read."""
        letters, proteins = self._letters(), self.protein_numbers(table)
        return (self._filtered(rows, letters) for rows in table.rows(proteins))

    def _filtered(self, rows: pa.Table, letters: list[str]) -> pa.Table:
        if letters:
            rows = rows.filter(pc.is_in(rows["residue"], pa.array(letters)))
        if self.exposed is not None:
            rows = rows.filter(pc.equal(rows["exposed"], self.exposed))
        return rows

    def _letters(self) -> list[str]:
        letters = []
        for code in ",".join(self.residues).replace(",", " ").split():
            if not (letter := residue_letter(code)):
                raise UserError(f"{code!r} is not an amino acid. List them as K,C or Lys,Cys.")
            letters.append(letter)
        return letters


def one_protein(table: RsaTable, name: str, proteome: str | None = None) -> pa.Table:
    """Return the rows of the one protein that this name fits."""
    number = ProteinLookup(table.index, proteome).find_one(name)
    return next(table.rows(np.array([number])))
