"""Predicted RSA in a structure's B-factor column, for PyMOL and ChimeraX."""

from typing import Any

import gemmi
import numpy as np
import pandas as pd
from Bio.Align import PairwiseAligner

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.structure import is_amino_acid, outline, parse_structure
from rsa_spark.formats.text import read_text
from rsa_spark.matching.alignment import UNPLACED, align
from rsa_spark.matching.letters import MismatchError, canonical
from rsa_spark.protein import Array
from rsa_spark.storage import Location

NO_PREDICTION = -1.0
_LEAST_IDENTITY, _FEWEST_ALIGNED = 0.9, 20


def colour(rows: pd.DataFrame, source: Location, file: Location) -> dict[str, int]:
    """Writes RSA in percent, so that PDB's two decimals keep it. Returns counts by chain."""
    stored, suffix = source.stat(), file.name.rpartition(".")[2].lower()
    if stored is None:
        raise UserError(f"There is no file {source}.")
    if suffix not in ("pdb", "cif") or file == source:
        raise UserError("Give the output a name of its own that ends in .pdb or .cif.")
    try:
        structure = parse_structure(read_text(stored))
    except FormatError as error:
        raise UserError(f"{source}: {error}") from None
    structure.setup_entities()
    sequence, percent = "".join(rows["residue"]), 100 * rows["rsa"].to_numpy()
    counts = {
        chain.name: placed
        for model in structure
        for chain in model
        if (placed := _colour_chain(chain, sequence, percent))
    }
    if not counts:
        raise UserError(f"No chain of {source} has the sequence of {rows['protein_id'][0]}.")
    try:
        text = (
            structure.make_pdb_string()
            if suffix == "pdb"
            else structure.make_mmcif_document().as_string()
        )
    except RuntimeError as error:
        raise UserError(f"The structure does not fit a PDB file ({error}). Write a .cif.") from None
    file.write(text.encode())
    return counts


def _colour_chain(chain: Any, sequence: str, percent: Array) -> int:
    residues = [residue for residue in chain.first_conformer() if is_amino_acid(residue)]
    index = _place(residues, sequence) if residues else np.empty(0, int)
    values = {
        str(r.seqid): percent[at] for r, at in zip(residues, index, strict=True) if at != UNPLACED
    }
    for residue in chain:
        value = values.get(str(residue.seqid)) if is_amino_acid(residue) else None
        for atom in residue:
            atom.b_iso = NO_PREDICTION if value is None else float(value)
            atom.aniso = gemmi.SMat33f(0, 0, 0, 0, 0, 0)  # it would contradict the new value
    return len(values)


def _place(residues: list[Any], sequence: str) -> Array:
    reading = outline(residues, "")
    try:
        return align(reading, sequence)
    except MismatchError:  # a construct with a tag, a fusion partner or engineered sites
        return _local_alignment(reading.residues, sequence)


def _local_alignment(residues: str, sequence: str) -> Array:
    ours, theirs = canonical(residues), canonical(sequence)
    best = next(iter(PairwiseAligner("blastp", mode="local").align(ours, theirs)), None)
    pairs = best.indices if best else np.empty((2, 0), int)
    here, there = pairs[:, (pairs >= 0).all(axis=0)]
    same = np.array(list(ours))[here] == np.array(list(theirs))[there]
    index = np.full(len(residues), UNPLACED)
    if len(same) >= _FEWEST_ALIGNED and same.mean() >= _LEAST_IDENTITY:
        index[here[same]] = there[same]
    return index
