"""PDB and mmCIF files, as labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gemmi
import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.reading import Reading
from rsa_spark.formats.surface import Atoms, accessible_area, polar_fraction
from rsa_spark.protein import AMINO_ACIDS, ASA, POLAR, Track

_BACKBONE = ("N", "CA", "C", "O")
_LONGEST_PEPTIDE_BOND = 2.5  # ångströms, as in DSSP


def read_structure(text: str, in_complex: bool = False) -> list[Reading]:
    """One reading for each chain of the first model, measured alone or among the others."""
    structure = parse_structure(text)
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.merge_chain_parts()
    structure.setup_entities()
    chains = {chain.name: _whole_residues(chain) for chain in structure[0]}
    measured = {name: residues for name, residues in chains.items() if residues}
    if not measured:
        raise FormatError("it has no protein chain with whole backbone atoms (N, CA, C and O)")
    groups = [measured] if in_complex else [{name: found} for name, found in measured.items()]
    tracks = {name: values for group in groups for name, values in _measure(group).items()}
    context = "entry" if in_complex and len(measured) > 1 else "alone"
    return [
        replace(
            outline(residues, name),
            tracks=tracks[name],
            context=context,
            full_sequence=_deposited_sequence(structure, residues),
        )
        if residues
        else Reading(chain=name, skipped="it has no amino acids with whole backbone atoms")
        for name, residues in chains.items()
        if residues or structure[0][name].get_polymer()  # water and ligands are no chains
    ]


def parse_structure(text: str) -> Any:
    is_cif = re.search(r"^data_", text, re.MULTILINE)
    try:
        if is_cif:
            structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
        else:
            # Before 1996, columns 73-80 held the entry's id and a line number.
            numbered = re.search(r"^ATOM.{68}\d\w{3}[ \d]{3}\d *$", text, re.MULTILINE)
            structure = gemmi.read_pdb_string(text, max_line_length=72 if numbered else 0)
    except (RuntimeError, ValueError, IndexError) as error:
        raise FormatError(f"it is not a readable PDB or mmCIF file ({error})") from None
    if len(structure) == 0 or structure[0].count_atom_sites() == 0:
        raise FormatError("it holds no atoms")
    # A chain that stops early would make its buried residues look exposed.
    last_line = text.rstrip().rpartition("\n")[2]
    if not is_cif and last_line.startswith(("ATOM", "HETATM", "ANISOU")):
        promised = re.search(r"^(HEADER|SEQRES|MODEL )", text, re.MULTILINE)
        if promised or not text.endswith("\n"):
            raise FormatError("it stops among its atoms, with no TER or END, so it is cut short")
    return structure


def outline(residues: Sequence[Any], chain: str) -> Reading:
    """What is needed to place these residues on a sequence."""
    return Reading(
        "".join(_letter(residue.name) for residue in residues),
        chain=chain,
        numbers=np.array([residue.seqid.num for residue in residues]),
        run_starts=[
            index
            for index, residue in enumerate(residues)
            if index == 0 or not _bonded(residues[index - 1], residue)
        ],
    )


def is_amino_acid(residue: Any) -> bool:
    known = gemmi.find_tabulated_residue(residue.name)
    named = residue.name == "UNK" or known is None or not known.found() or known.is_amino_acid()
    return (
        named
        and residue.entity_type == gemmi.EntityType.Polymer
        and _atom(residue, "CA") is not None
    )


def _whole_residues(chain: Any) -> list[Any]:
    return [r for r in chain if is_amino_acid(r) and all(_atom(r, name) for name in _BACKBONE)]


def _measure(chains: dict[str, list[Any]]) -> dict[str, dict[str, Track]]:
    residues = [residue for chain in chains.values() for residue in chain]
    sites = [
        (index, residue.name, atom)
        for index, residue in enumerate(residues)
        for atom in residue
        if not re.match(r"\d*[HD]", atom.name)  # hydrogens in a file with no element column
    ]
    atoms = Atoms(
        coordinates=np.array([atom.pos.tolist() for _, _, atom in sites], np.float32),
        names=np.array([atom.name for _, _, atom in sites]),
        polar=np.array([atom.name[:1] in "NO" for _, _, atom in sites]),
        residues=np.array([index for index, _, _ in sites]),
        # The alpha carbon is included, so that glycine has a side chain.
        in_side_chain=np.array([atom.name not in ("N", "C", "O", "OXT") for _, _, atom in sites]),
    )
    values = np.column_stack([accessible_area(atoms), polar_fraction(atoms)]).astype(np.float32)
    values[[_letter(residue.name) == "X" for residue in residues]] = np.nan
    ends = np.cumsum([len(chain) for chain in chains.values()])
    return {
        name: {ASA: Track(rows[:, :1], "structure"), POLAR: Track(rows[:, 1:], "structure")}
        for name, rows in zip(chains, np.split(values, ends[:-1]), strict=True)
    }


def _deposited_sequence(structure: Any, residues: list[Any]) -> str | None:
    entity = next((e for e in structure.entities if residues[0].subchain in e.subchains), None)
    names = entity.full_sequence if entity else []
    if "HOH" in names:  # some refinement programs list the whole cell as one chain
        return None
    return "".join(_letter(gemmi.Entity.first_mon(name)) for name in names) or None


def _letter(name: str) -> str:
    """X for a modified residue, except selenomethionine."""
    known = gemmi.find_tabulated_residue("MET" if name == "MSE" else name)
    standard = known and known.is_amino_acid() and known.one_letter_code in AMINO_ACIDS
    return str(known.one_letter_code) if standard else "X"


def _atom(residue: Any, name: str) -> Any:
    return residue.find_atom(name, "*")


def _bonded(before: Any, after: Any) -> bool:
    carbon, nitrogen = _atom(before, "C"), _atom(after, "N")
    return bool(carbon and nitrogen and carbon.pos.dist(nitrogen.pos) <= _LONGEST_PEPTIDE_BOND)
