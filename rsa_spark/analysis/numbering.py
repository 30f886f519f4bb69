"""A table's sequences, under the numbers that people give their residues.

That is the position from 1, but for a protein that was measured with no FASTA file. Its sequence is
only what its structure holds, so its sites go by the structure's own numbers.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.protein import AUTHOR_NUMBER, PLDDT, Array

NO_RESIDUE = "-"  # the letter of a number that a structure leaves out


class NumberedSequences(dict[int, str]):
    """Each protein's letters, with the residue numbered n at the index n - 1.

    A part's sequences are read when one of them is first needed.
    """

    def __init__(self, table: RsaTable) -> None:
        self._table = table
        self._parts, self._starts, self._lengths, self._proteomes = (
            table.index[name].to_numpy() for name in ("part", "start", "length", "proteome")
        )
        self._positions: dict[int, Array] = {}  # by number - 1, where the two differ

    def __missing__(self, protein: int) -> str:
        self._read(self._parts[protein])
        return self[protein]

    def counts_from_one(self, protein: int) -> bool:
        """Return whether a protein's numbers are its positions."""
        return bool(self[protein]) and protein not in self._positions

    def position(self, protein: int, number: int) -> int:
        """Return the table's position of the residue with this number."""
        positions = self._positions.get(protein)
        return number if positions is None else int(positions[number - 1])

    def _read(self, part: str) -> None:
        table = self._table
        is_measured = PLDDT in table.schema.names
        rows = table.read_part(part, ["residue", *[AUTHOR_NUMBER] * is_measured])
        letters = sequence_of(rows)
        for protein in table.proteins_by_part[part].tolist():
            start, length = self._starts[protein], self._lengths[protein]
            sequence = letters[start : start + length]
            if is_measured and not self._proteomes[protein]:  # only a FASTA file names a proteome
                positions = _positions_by_number(rows[AUTHOR_NUMBER][start : start + length])
                sequence = "".join(np.array([NO_RESIDUE, *sequence])[positions])
                self._positions[protein] = positions
            self[protein] = sequence


def _positions_by_number(author_numbers: pa.ChunkedArray) -> Array:
    """Return the position of the residue with each number from 1, or 0 where there is none."""
    texts = author_numbers.cast(pa.string())
    is_plain = pc.match_substring_regex(texts, r"^-?\d+$")  # with no insertion code
    numbers = pc.if_else(is_plain, texts, None).cast(pa.float64()).to_numpy()
    positions, shown = np.arange(1, len(numbers) + 1), np.flatnonzero(~np.isnan(numbers))
    if not len(shown):  # as in a table of format 2
        return positions
    # A residue that the structure lacks has no number, and counts on from the one before it.
    before = shown[np.maximum(np.searchsorted(shown, positions - 1, side="right") - 1, 0)]
    counted = (numbers[before] + positions - 1 - before).astype(int)
    by_number = np.zeros(max(counted.max(), 0) + 1, int)
    for is_numbered in (pc.is_null(texts).to_numpy(), ~np.isnan(numbers)):  # the file's own win
        chosen = is_numbered & (counted > 0)
        by_number[counted[chosen]] = positions[chosen]
    return by_number[1:]
