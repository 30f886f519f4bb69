"""Predicted RSA in a structure's B-factor column, for PyMOL and ChimeraX."""

from typing import Any

import gemmi
import numpy as np
import pandas as pd

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.text import read_text
from rsa_spark.protein import Array
from rsa_spark.storage import Location
from rsa_spark.structure.alignment import UNPLACED, align
from rsa_spark.structure.chains import Chain, polymer_chains
from rsa_spark.structure.coordinates import parse_structure
from rsa_spark.structure.letters import MismatchError

NO_PREDICTION = -1.0


def colour(rows: pd.DataFrame, source: Location, file: Location) -> dict[str, int]:
    """Write the structure with RSA in its B-factors, and return the residue count of each chain.

    `rows` are one protein's rows of the RSA table. RSA is written in percent, so that the PDB
    format's two decimals keep its precision. Only residues that match the protein are counted.
    """
    stored, suffix = source.stat(), file.name.rpartition(".")[2].lower()
    if stored is None:
        raise UserError(f"There is no file {source}.")
    if suffix not in ("pdb", "cif"):
        raise UserError("Give the output a name that ends in .pdb or .cif.")
    try:
        structure = parse_structure(read_text(stored))
    except FormatError as error:
        raise UserError(f"{source}: {error}") from None
    sequence, percent = (
        "".join(rows["residue"]),
        (100 * rows["rsa"]).fillna(NO_PREDICTION).to_numpy(),
    )
    counts: dict[str, int] = {}
    for model in structure:
        counts |= _colour_model(structure, model, sequence, percent)
    if not counts:
        raise UserError(f"No chain of {source} has the sequence of {rows['protein_id'][0]}.")
    structure.setup_entities()
    try:
        text = structure.make_pdb_string() if suffix == "pdb" else _as_mmcif(structure)
    except RuntimeError as error:
        raise UserError(f"The structure does not fit a PDB file ({error}). Write a .cif.") from None
    file.write(text.encode())
    return counts


def _as_mmcif(structure: Any) -> str:
    """Mol* finds no polymer without label_seq_id, or with gemmi's untyped _chem_comp."""
    for entity in structure.entities:
        if not entity.full_sequence and entity.entity_type == gemmi.EntityType.Polymer:
            residues = structure[0].get_subchain(entity.subchains[0]).first_conformer()
            entity.full_sequence = [residue.name for residue in residues]
    structure.assign_label_seq_id()
    groups = gemmi.MmcifOutputGroups(True, chem_comp=False)
    return str(structure.make_mmcif_document(groups).as_string())


def _colour_model(structure: Any, model: Any, sequence: str, percent: Array) -> dict[str, int]:
    """Set every atom's B-factor. Return how many residues of each chain have a prediction."""
    values: dict[tuple[int, int, str], float] = {}
    counts = {}
    for chain in polymer_chains(structure, model):
        index = _place(chain, sequence) if chain.residues else np.empty(0, int)
        placed = [(r, at) for r, at in zip(chain.residues, index, strict=True) if at != UNPLACED]
        values |= {(r.part, r.number, r.insertion): float(percent[at]) for r, at in placed}
        if placed:
            counts[chain.name] = len(placed)
    for number, part in enumerate(model):
        for residue in part:
            site = number, residue.seqid.num, residue.seqid.icode
            value = values.get(site) if residue.find_atom("CA", "*") else None
            for atom in residue:
                atom.b_iso = NO_PREDICTION if value is None else value
                atom.aniso = gemmi.SMat33f(0, 0, 0, 0, 0, 0)  # it would contradict the new value
    return counts


def _place(chain: Chain, sequence: str) -> Array:
    try:
        return align(chain.outline(), sequence)
    except MismatchError:  # a partner
        return np.full(len(chain.residues), UNPLACED)
