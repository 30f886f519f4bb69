"""Parses PDB and mmCIF text with gemmi, and refuses what gemmi would misread in silence."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import gemmi

from rsa_spark.errors import FormatError
from rsa_spark.scales import ONE_LETTER
from rsa_spark.structure.residue_names import one_letter

_ATOM_RECORDS = ("ATOM", "HETATM")
_THREE_LETTERS = {letter: name for name, letter in ONE_LETTER.items()}
_XYZ = "".join(rf" *-?\d*\.\d+(?<=^.{{{end}}})" for end in (38, 46, 54))
# Water is exempt: in a large simulation box, its serial numbers overflow their columns.
_SHIFTED = re.compile(
    rf"^(?=ATOM|HETATM)(?!.{{30}}{_XYZ}|.{{17,20}}(HOH|WAT|SOL|TIP))", re.MULTILINE
)
_END = re.compile(r"^END\b.*", re.MULTILINE)
_FIRST_ATOM = re.compile(r"^(?:ATOM|HETATM).*", re.MULTILINE)


def parse_structure(text: str) -> Any:
    """Return a gemmi structure, with a gemmi chain for each stretch that a PDB file marks off."""
    is_cif = re.search(r"^data_", text, re.MULTILINE)
    # A chain that stops early would make its buried residues look exposed.
    if not is_cif and _stops_among_atoms(text):
        promised = re.search(r"^(HEADER|SEQRES|MODEL )", text, re.MULTILINE)
        if promised or not text.endswith("\n"):
            raise FormatError("it stops among its atoms, with no TER or END, so it is cut short")
    try:
        if is_cif:
            structure = gemmi.make_structure_from_block(gemmi.cif.read_string(text)[0])
        else:
            structure = _parse_pdb(text)
    except (RuntimeError, ValueError, IndexError) as error:
        raise FormatError(f"it is not a readable PDB or mmCIF file ({error})") from None
    if len(structure) == 0 or structure[0].count_atom_sites() == 0:
        raise FormatError("it holds no atoms")
    return structure


def may_be_cut_short(text: str) -> bool:
    """Return whether a file may have lost atoms. The PDB closes each mmCIF table with a "#"."""
    return "\n#" in text and _stops_among_atoms(text)


def _stops_among_atoms(text: str) -> bool:
    return text.rstrip().rpartition("\n")[2].startswith((*_ATOM_RECORDS, "ANISOU"))


def _parse_pdb(text: str) -> Any:
    if shifted := _SHIFTED.search(text):
        line = text.count("\n", 0, shifted.start()) + 1
        raise FormatError(
            f"line {line} does not have its coordinates in columns 31 to 54, so its columns are "
            "shifted or it is cut short: save the structure as mmCIF"
        )
    # Before 1996, columns 73-80 held the entry's id and a line number.
    numbered = re.search(r"^ATOM.{68}\d\w{3}[ \d]{3}\d *$", text, re.MULTILINE)
    marked = "\n".join(_with_chain_ends(_first_frame(text)))
    return gemmi.read_pdb_string(
        marked, max_line_length=72 if numbered else 0, split_chain_on_ter=True
    )


def _first_frame(text: str) -> str:
    """Turn END into TER where files were joined. Stop at an END that closes a trajectory frame."""
    kept, first_atoms = [], []
    for block in _END.split(text):
        if atom := _FIRST_ATOM.search(block):
            first_atoms.append(atom[0][12:27])
            if len(first_atoms) > 1 and (first_atoms[-1] == first_atoms[0] or "\nENDMDL" in text):
                break
            kept.append(block)
    return "TER".join(kept)


def _with_chain_ends(text: str) -> Iterator[str]:
    """Yield the lines, with TER where numbering starts again, and with three-letter names.

    Otherwise gemmi would fuse residues of one number, and take a fourth letter for a chain id.
    """
    seen: set[str] = set()
    for residue, group in groupby(text.split("\n"), lambda line: line[17:27]):
        lines = list(group)
        atoms = (line for line in lines if line.startswith(_ATOM_RECORDS))
        alpha_carbon = next((line for line in atoms if line[12:16].strip() == "CA"), None)
        if alpha_carbon:
            site = alpha_carbon[16] + residue[4:]  # the conformer, chain and number
            if site in seen:
                seen.clear()
                yield "TER"
            seen.add(site)
            if residue[3] != " " and (name := _THREE_LETTERS.get(one_letter(residue[:4]))):
                lines = [f"{line[:17]}{name} {line[21:]}" for line in lines]
        elif any(line.startswith(("TER", "MODEL")) for line in lines):
            seen.clear()
        yield from lines
