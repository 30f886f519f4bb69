"""Whether a structure is a predicted model or an experiment's, and what a model's header names."""

import re
from typing import Any, Literal, NamedTuple

import gemmi
import numpy as np

Origin = Literal["predicted", "experimental"]

_PREDICTOR = re.compile(
    r"^(TITLE|REMARK|_struct\.title).*(ALPHAFOLD|ESMFOLD|COLABFOLD|ROSETTAFOLD|PREDICTION)",
    re.MULTILINE | re.IGNORECASE,
)
_DEPOSITED = re.compile(r"^(HEADER|CRYST1|SEQRES|_cell\.length_a)", re.MULTILINE)
_REFERENCE = "_ma_target_ref_db_details."
_DBREF = re.compile(r"^DBREF .{20}UNP +(\S+) +\S+ +(\d+)|^DBREF2.{12}(\S+) +(\d+)", re.MULTILINE)


class Target(NamedTuple):
    """The database entry that a model is of."""

    header: str = ""  # its accession, gene and description, in the fields of NCBI's FASTA headers
    start: int = 1  # the entry's position of the model's first residue


def stated_origin(structure: Any, text: str) -> Origin | None:
    """Return what a file's header says of its origin, or None if it could be either kind."""
    if "\n_ma_" in text:  # the categories of ModelCIF
        return "predicted"
    if method := dict(structure.info).get("_exptl.method"):
        return "predicted" if "THEORETICAL" in method.upper() else "experimental"
    if _PREDICTOR.search(text):
        return "predicted"
    return "experimental" if _DEPOSITED.search(text) else None


def likely_origin(structure: Any) -> Origin:
    """Tell by the B-factors, for a file such as ColabFold, Boltz and Chai write with no header.

    A predictor gives a residue one confidence, or its side chain a lower one than its backbone.
    In an experiment, side chains move more than the backbone, and so have the higher B-factors.
    """
    residues = [r for chain in structure[0] for r in chain if r.find_atom("CA", "*") and len(r) > 4]
    factors = np.array([atom.b_iso for residue in residues for atom in residue])
    if not len(factors) or not 0 <= factors.min() < factors.max() <= 100:
        return "experimental"
    rises = [
        np.mean([atom.b_iso for atom in residue][4:]) - residue.find_atom("CA", "*").b_iso
        for residue in residues
    ]
    return "predicted" if np.mean(rises) < 1e-4 else "experimental"


def target_of(structure: Any, text: str) -> Target:
    """Return the UniProt entry that a model of one chain names, as AlphaFold DB's do."""
    if structure.input_format == gemmi.CoorFormat.Pdb:
        found = _DBREF.search(text)
        accession, start = filter(None, found.groups()) if found else ("", "1")
        return Target(accession and f"[protein_id={accession}]", int(start))
    # Without the atoms, which are most of the file.
    block = gemmi.cif.read_string(re.sub(r"(?s)loop_\s+_atom_site\..*", "", text))[0]

    def value(tag: str) -> str:
        return next((gemmi.cif.as_string(cell) for cell in block.find_values(tag)), "")

    fields = {
        "gene": value(f"{_REFERENCE}gene_name"),
        "protein": value("_entity.pdbx_description"),
        "protein_id": value(f"{_REFERENCE}db_accession"),
    }
    start = value(f"{_REFERENCE}seq_db_align_begin")
    header = " ".join(f"[{name}={found}]" for name, found in fields.items() if found)
    return Target(header if fields["protein_id"] else "", int(start) if start.isdigit() else 1)
