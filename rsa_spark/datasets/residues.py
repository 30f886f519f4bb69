"""The columns that begin every table with a row for each residue."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pyarrow as pa

from rsa_spark.protein import Protein

DICTIONARY_STRING = pa.dictionary(pa.int32(), pa.string())
FIELDS = [
    ("protein_id", DICTIONARY_STRING),
    ("position", pa.int32()),
    ("residue", DICTIONARY_STRING),
]


def residue_columns(proteins: Sequence[Protein]) -> dict[str, pa.Array]:
    """Return `protein_id`, `position` and `residue` for each residue of these proteins."""
    lengths = np.array([len(protein) for protein in proteins], int)
    starts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    letters = np.frombuffer("".join(protein.sequence for protein in proteins).encode(), np.uint8)
    codes = (letters - ord("A")).astype(np.int32)
    return {
        "protein_id": per_residue([protein.id for protein in proteins], proteins),
        "position": pa.array((np.arange(len(starts)) - starts + 1).astype(np.int32)),
        "residue": pa.DictionaryArray.from_arrays(codes, list(ascii_uppercase)),
    }


def per_residue(texts: Sequence[str | None], proteins: Sequence[Protein]) -> pa.Array:
    """Return each protein's text, repeated for each of its residues."""
    owners = np.repeat(np.arange(len(proteins)), [len(protein) for protein in proteins])
    return pa.array(texts, pa.string()).dictionary_encode().take(owners)
