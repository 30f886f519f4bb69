"""The protein chains of a structure, as its author meant them.

A chain id is not enough. Programs leave it blank or repeat it, and mark a chain's end with TER,
a new segment id, a terminal oxygen, or numbering that starts again. Others write TER at every gap.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import gemmi
import numpy as np

from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.structure.residue_names import (
    TERMINAL_OXYGENS,
    is_heavy_atom,
    may_be_amino_acid,
    one_letter,
)

BACKBONE = ("N", "CA", "C", "O")
_MAX_PEPTIDE_BOND = 2.5  # ångströms, as in DSSP
_MAX_CA_STEP = 4.3  # ångströms, between the alpha carbons of bonded residues
_MAX_UNNAMED_GAP = 50  # residues. With no chain id, a longer jump at a TER starts a new chain
_POLYMER_TYPES = (gemmi.EntityType.Polymer, gemmi.EntityType.Unknown)


@dataclass(frozen=True)
class Residue:
    """An amino acid's first conformer."""

    letter: str
    number: int
    insertion: str
    atoms: dict[str, list[float]]  # the coordinates of its heavy atoms, by the PDB's names
    part: int  # which of gemmi's chains holds it
    source: Any  # gemmi's residue

    @property
    def has_backbone(self) -> bool:
        """Whether it has N, CA, C and O."""
        return all(name in self.atoms for name in BACKBONE)

    @property
    def lacks_side_chain(self) -> bool:
        """Whether it should have atoms besides its backbone, and has none."""
        return self.letter != "G" and self.atoms.keys() <= {*BACKBONE, "OXT"}

    def is_bonded_to(self, following: "Residue") -> bool:
        """Return whether a peptide bond joins this residue to the next."""
        if "C" in self.atoms and "N" in following.atoms:
            return math.dist(self.atoms["C"], following.atoms["N"]) <= _MAX_PEPTIDE_BOND
        return math.dist(self.atoms["CA"], following.atoms["CA"]) <= _MAX_CA_STEP


@dataclass
class Chain:
    """A polymer. One that is not a protein has no residues."""

    name: str
    residues: list[Residue] = field(default_factory=list)
    run_starts: list[int] = field(default_factory=list)  # the index after each break
    deposited_sequence: str | None = None

    def outline(self) -> ParsedFile:
        """Return what is needed to place the residues on a sequence."""
        listed = [residue.source.label_seq for residue in self.residues]
        return ParsedFile(
            "".join(residue.letter for residue in self.residues),
            positions=np.array(listed) if self.deposited_sequence and all(listed) else None,
            chain=self.name,
            numbers=np.array([residue.number for residue in self.residues]),
            run_starts=self.run_starts,
            full_sequence=self.deposited_sequence,
        )


def polymer_chains(structure: Any, model: Any) -> list[Chain]:
    """Return a model's chains. Those that share the id A are A, A2, A3; with no id, 1, 2, 3."""
    by_id: dict[str, list[Residue]] = {}
    for number, part in enumerate(model):
        residues = list(_amino_acids(part, number))
        # A peptide of HETATM records that follows its chain's end is a ligand.
        if by_id.get(part.name) and all(r.source.het_flag == "H" for r in residues):
            residues = [r for r in residues if r.source.entity_type == gemmi.EntityType.Polymer]
        if residues or any(map(_is_nucleotide, part)):
            by_id.setdefault(part.name, []).extend(residues)
    chains, taken = [], set(by_id)
    for chain_id, residues in by_id.items():
        found = _split(chain_id, residues, _deposited_sequence(structure, chain_id, residues))
        names = (
            name for n in count(2 if chain_id else 1) if (name := f"{chain_id}{n}") not in taken
        )
        for chain in found[1:] if chain_id or len(found) == 1 else found:
            chain.name = next(names)
            taken.add(chain.name)
        chains += found if found or residues else [Chain(chain_id)]
    return chains


def _amino_acids(part: Any, number: int) -> Iterator[Residue]:
    sites = set()
    for residue in part:
        if not may_be_amino_acid(residue.name) or residue.entity_type not in _POLYMER_TYPES:
            continue
        atoms: dict[str, list[float]] = {}
        for atom in residue:
            if (name := atom.name) not in atoms and is_heavy_atom(name):
                atoms[name] = atom.pos.tolist()
        letter = one_letter(residue.name, residue.het_flag == "H")
        if letter != "X":  # a modified residue may have an O1 in its side chain
            atoms = {TERMINAL_OXYGENS.get(name, name): at for name, at in atoms.items()}
        site = residue.seqid.num, residue.seqid.icode
        if "CA" in atoms and site not in sites:  # alternative residue types share a site
            sites.add(site)
            yield Residue(letter, *site, atoms, number, residue)


def _is_nucleotide(residue: Any) -> bool:
    known = gemmi.find_tabulated_residue(residue.name)
    return bool(known and known.is_nucleic_acid())


def _split(chain_id: str, residues: list[Residue], deposited: str | None) -> list[Chain]:
    runs = [run for run in _bonded_runs(residues) if not _is_free_amino_acid(run)]
    fits_deposited = deposited is not None and sum(map(len, runs)) <= len(deposited)
    chains: list[Chain] = []
    sites: set[tuple[int, str]] = set()
    for run in runs:
        run_sites = {(residue.number, residue.insertion) for residue in run}
        if (
            not chains
            or not sites.isdisjoint(run_sites)
            or (not fits_deposited and _is_chain_end(chains[-1].residues[-1], run[0], chain_id))
        ):
            chains.append(Chain(chain_id))
            sites = set()
        sites |= run_sites
        chains[-1].run_starts.append(len(chains[-1].residues))
        chains[-1].residues += run
    if len(chains) == 1:  # with several, there is no telling which of them it describes
        chains[0].deposited_sequence = deposited
    return chains


def _bonded_runs(residues: list[Residue]) -> list[list[Residue]]:
    runs: list[list[Residue]] = []
    for residue in residues:
        if not runs or not runs[-1][-1].is_bonded_to(residue):
            runs.append([])
        runs[-1].append(residue)
    return runs


def _is_free_amino_acid(run: list[Residue]) -> bool:
    source = run[0].source
    if len(run) > 1 or source.entity_type == gemmi.EntityType.Polymer:
        return False
    return "OXT" in run[0].atoms or (source.het_flag == "H" and source.name != "MSE")


def _is_chain_end(last: Residue, following: Residue, chain_id: str) -> bool:
    """Tell the end of a chain from a gap in one, at a break between residues of one chain id."""
    is_new_segment = last.source.segment != following.source.segment
    if is_new_segment and not chain_id:
        return True
    if not (is_new_segment or last.part != following.part or "OXT" in last.atoms):
        return False
    missing = following.number - last.number - 1
    if missing < -1:  # a fusion partner is often numbered apart from the rest of its chain
        return not chain_id
    can_span = math.dist(last.atoms["CA"], following.atoms["CA"]) <= _MAX_CA_STEP * (missing + 1)
    return missing <= 0 or not can_span or (not chain_id and missing > _MAX_UNNAMED_GAP)


def _deposited_sequence(structure: Any, chain_id: str, residues: list[Residue]) -> str | None:
    if structure.input_format == gemmi.CoorFormat.Pdb:
        entity = structure.get_entity(chain_id)
    else:
        subchains = {residue.source.subchain for residue in residues[:1]}
        entity = next((e for e in structure.entities if subchains & set(e.subchains)), None)
    names = entity.full_sequence if entity else []
    if "HOH" in names:  # some refinement programs list the whole cell as one chain
        return None
    return "".join(one_letter(gemmi.Entity.first_mon(name)) for name in names) or None
