"""PDB and mmCIF files, as labels: areas, secondary structure and torsions."""

from dataclasses import replace
from typing import Any

import numpy as np

from rsa_spark.errors import FormatError
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.protein import (
    ASA,
    AUTHOR_NUMBER,
    PHI,
    PLDDT,
    POLAR,
    PSI,
    SS8,
    Array,
    Track,
    author_number,
)
from rsa_spark.structure.chains import BACKBONE, Chain, Residue, polymer_chains
from rsa_spark.structure.coordinates import may_be_cut_short, parse_structure
from rsa_spark.structure.origin import Origin, likely_origin, stated_origin, target_of
from rsa_spark.structure.secondary_structure import Backbone, dssp_states, torsions
from rsa_spark.structure.surface import Atoms, accessible_area, polar_fraction

_NO_PROTEIN = "it has no protein chain with whole backbone atoms (N, CA, C and O)"
_NO_BACKBONE = "it has no amino acids with whole backbone atoms"
_ASSUMPTIONS = {
    "predicted": "the file has no header, and is taken for a predicted model, with pLDDT",
    "experimental": "the file has no header, and is taken for an experiment's, with no pLDDT",
}
_N_CA_BOND = (1.0, 2.0)  # ångströms: far wider than any real structure's median


def read_structure(
    text: str, in_complex: bool = False, with_polar: bool = True, origin: Origin | None = None
) -> list[ParsedFile]:
    """Return a parsed file with the labels of each chain of the first model.

    Each chain is measured alone, or with `in_complex` among the others. `with_polar` adds the side
    chains' polar fractions. `origin` is that of a file whose header does not say.
    """
    structure = parse_structure(text)
    chains = _with_a_protein(polymer_chains(structure, structure[0]))
    reasons = {chain.name: _why_unmeasurable(chain) for chain in chains}
    measured = [chain for chain in chains if not reasons[chain.name]]
    groups = [measured] if in_complex and measured else [[chain] for chain in measured]
    tracks = {name: t for group in groups for name, t in _measure(group, with_polar).items()}
    stated = stated_origin(structure, text) or origin
    origin = stated or likely_origin(structure)
    for chain in measured:
        numbers = np.array([[author_number(r.number, r.insertion)] for r in chain.residues])
        tracks[chain.name][AUTHOR_NUMBER] = Track(numbers.astype(np.float32), "structure")
        tracks[chain.name] |= _plddt(chain, text) if origin == "predicted" else {}
    return [
        replace(
            _named_outline(chain, chains, structure, text),
            tracks=tracks[chain.name],
            context="entry" if in_complex and len(measured) > 1 else "alone",
            shows_disorder=origin == "experimental" and not may_be_cut_short(text),
            assumption=None if stated else _ASSUMPTIONS[origin],
        )
        if chain.name in tracks
        else ParsedFile(chain=chain.name, skipped=reasons[chain.name])
        for chain in chains
    ]


def read_structure_sequences(text: str) -> list[ParsedFile]:
    """Return a parsed file for each chain of the first model, with its sequence and no labels."""
    structure = parse_structure(text)
    chains = _with_a_protein(polymer_chains(structure, structure[0]))
    return [
        _named_outline(chain, chains, structure, text)
        if _has_backbone(chain)
        else ParsedFile(chain=chain.name, skipped=_NO_BACKBONE)
        for chain in chains
    ]


def _named_outline(chain: Chain, chains: list[Chain], structure: Any, text: str) -> ParsedFile:
    """Only a lone model is named by its header: an experiment's chain is a construct."""
    if chains[1:] or stated_origin(structure, text) != "predicted":
        return chain.outline()
    target = target_of(structure, text)
    return replace(chain.outline(), header=target.header, offset=target.start - 1)


def _has_backbone(chain: Chain) -> bool:
    return any(residue.has_backbone for residue in chain.residues)


def _with_a_protein(chains: list[Chain]) -> list[Chain]:
    if not any(map(_has_backbone, chains)):
        raise FormatError(_NO_PROTEIN)
    return chains


def _why_unmeasurable(chain: Chain) -> str | None:
    if not _has_backbone(chain):
        return _NO_BACKBONE
    # Where most side chains are missing, the few that remain have lost their neighbours.
    lacking = [r.lacks_side_chain for r in chain.residues if r.letter != "G"]
    if sum(lacking) > len(lacking) / 2:
        return "most of its residues have no side chain, so its areas would be too large"
    return None


def _measure(chains: list[Chain], with_polar: bool) -> dict[str, dict[str, Track]]:
    """Return each chain's labels, measured with all of these chains in place."""
    shown = [residue for chain in chains for residue in chain.residues]
    is_whole = np.array([residue.has_backbone for residue in shown])
    starts = np.cumsum([0, *(len(chain.residues) for chain in chains)])
    is_break = ~is_whole  # a residue that cannot be measured separates its neighbours
    for chain, start in zip(chains, starts, strict=False):
        is_break[start + np.array(chain.run_starts)] = True
    whole = [residue for residue in shown if residue.has_backbone]
    measured = {
        **_backbone_labels(whole, np.cumsum(is_break)[is_whole]),
        **_surface_labels(whole, with_polar),
    }
    labels: dict[str, dict[str, Track]] = {chain.name: {} for chain in chains}
    for name, values in measured.items():
        column = np.full((len(shown), 1), np.nan, np.float32)
        column[is_whole, 0] = values
        for chain, rows in zip(chains, np.split(column, starts[1:-1]), strict=True):
            labels[chain.name][name] = Track(rows, "structure")
    return labels


def _backbone_labels(residues: list[Residue], segments: Array) -> dict[str, Array]:
    coordinates = np.array([[residue.atoms[name] for name in BACKBONE] for residue in residues])
    bond = np.median(np.linalg.norm(coordinates[:, 0] - coordinates[:, 1], axis=1))
    if not _N_CA_BOND[0] <= bond <= _N_CA_BOND[1] or not np.isfinite(coordinates).all():
        raise FormatError(
            f"its N-CA bonds are {bond:.2f} long, so its coordinates are not a protein's ångströms"
        )
    backbone = Backbone(coordinates, segments, np.array([r.letter == "P" for r in residues]))
    phi, psi = torsions(backbone)
    return {SS8: dssp_states(backbone), PHI: phi, PSI: psi}


def _surface_labels(residues: list[Residue], with_polar: bool) -> dict[str, Array]:
    names = np.array([name for residue in residues for name in residue.atoms])
    atoms = Atoms(
        coordinates=np.array([at for r in residues for at in r.atoms.values()], np.float32),
        names=names,
        polar=np.isin(names.astype("U1"), ("N", "O")),
        residues=np.repeat(np.arange(len(residues)), [len(r.atoms) for r in residues]),
        # The alpha carbon is included, so that glycine has a side chain.
        in_side_chain=~np.isin(names, ("N", "C", "O", "OXT")),
    )
    is_trusted = [residue.letter != "X" and not residue.lacks_side_chain for residue in residues]
    labels = {ASA: accessible_area(atoms), **({POLAR: polar_fraction(atoms)} if with_polar else {})}
    return {name: np.where(is_trusted, values, np.nan) for name, values in labels.items()}


def _plddt(chain: Chain, text: str) -> dict[str, Track]:
    """Return the confidence that a predictor left in the alpha carbons' B-factors, if it did."""
    values = np.array([[r.source.find_atom("CA", "*").b_iso] for r in chain.residues], np.float32)
    is_other_score = "\n_ma_" in text and "plddt" not in text.lower()  # as SWISS-MODEL's is
    if is_other_score or values.min() < 0 or not 0 < values.max() <= 100:
        return {}
    percent = values * 100 if values.max() <= 1 else values  # ESMFold gives fractions
    return {PLDDT: Track(percent.round(2), "structure")}
