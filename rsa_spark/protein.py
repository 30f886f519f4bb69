"""A protein: its sequence and its optional tracks, which have one row per residue."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Key = tuple[str, str]  # proteome and id: ids may collide between proteomes

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"  # PSI-BLAST's order
UNKNOWN = len(AMINO_ACIDS)
MAX_LENGTH = 100_000
# How common each is (Robinson and Robinson 1991), which PSI-BLAST's scores are relative to.
# fmt: off
BACKGROUND = np.array([78.05, 51.29, 44.87, 53.64, 19.25, 42.64, 62.95, 73.77, 21.99, 51.42,
                       90.19, 57.44, 22.43, 38.56, 52.03, 71.20, 58.41, 13.30, 32.16, 64.41]) / 1000
# fmt: on

# Rare and ambiguous letters are scored as their nearest, or commoner, standard amino acid.
STAND_INS = str.maketrans("UOBZJ", "CKDEL")

PROFILE = "profile"  # 20 log-odds scores in half bits, then the information per position
STRUCTURE = "secondary_structure"  # coil, helix, strand
DISORDER = "disorder"
ASA = "asa"  # the label, in square ångströms; NaN where nothing was observed
POLAR = "polar_fraction"  # of the side chain's area that polar atoms or solvent cover
TRACK_WIDTHS = {PROFILE: 21, STRUCTURE: 3, DISORDER: 1, ASA: 1, POLAR: 1}
LABEL_TRACKS = (ASA, POLAR)  # measured on a structure, so never a feature

_CODES = np.full(256, UNKNOWN, dtype=np.uint8)
_CODES[list(AMINO_ACIDS.encode())] = range(UNKNOWN)


def residue_codes(sequence: str) -> Array:
    """Each residue's index in AMINO_ACIDS, or UNKNOWN for X."""
    return _CODES[np.frombuffer(sequence.translate(STAND_INS).encode(), dtype=np.uint8)]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def draw(*keys: object) -> float:
    """A number in [0, 1) that looks random but follows from the keys, on every machine."""
    return int(digest(repr(keys))[:12], 16) / 16**12


@dataclass(frozen=True)
class Track:
    values: Array  # (length, width) float32
    source: str  # what made it, such as "disopred2": scores differ in scale between sources


@dataclass(frozen=True)
class Protein:
    id: str
    sequence: str
    tracks: Mapping[str, Track] = field(default_factory=dict)
    proteome: str = ""
    source: str = ""
    family: str | None = None
    context: str | None = None
    # Columns that were computed earlier, by the key of what computed them.
    stored: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.sequence)

    @property
    def key(self) -> Key:
        return self.proteome, self.id

    @cached_property
    def codes(self) -> Array:
        return residue_codes(self.sequence)

    @property
    def asa(self) -> Array:
        """The label of each residue, or NaN. An X has no maximum, so its label is of no use."""
        measured = self.tracks[ASA].values[:, 0] if ASA in self.tracks else np.nan
        return np.where(self.codes == UNKNOWN, np.nan, measured).astype(np.float32)

    @property
    def in_complex(self) -> bool:
        """Whether neighbouring chains buried part of it when its labels were measured."""
        return self.context == "entry"

    def without(self, names: Collection[str]) -> "Protein":
        if not any(name in self.tracks for name in names):
            return self
        return replace(self, tracks={k: v for k, v in self.tracks.items() if k not in names})

    def input_hash(self) -> str:
        """Identifies all that a prediction can depend on."""
        hashed = hashlib.sha256(self.sequence.encode())
        for name, track in sorted(self.without(LABEL_TRACKS).tracks.items()):
            hashed.update(f"|{name}|{track.source}|".encode() + track.values.tobytes())
        return hashed.hexdigest()[:32]


@dataclass(frozen=True, order=True)
class Reject:
    """A protein that a job leaves out, the file at fault, and what to do about it."""

    id: str
    source: str
    reason: str
    proteome: str = ""

    @property
    def key(self) -> Key:
        return self.proteome, self.id


Record = Protein | Reject
