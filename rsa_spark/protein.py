"""A protein: its sequence, the tracks that tools predicted for it, and its measured labels."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

S = TypeVar("S", bound=Sized)
Array = NDArray[Any]
Key = tuple[str, str]  # proteome and id: ids may collide between proteomes

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"  # PSI-BLAST's order
UNKNOWN = len(AMINO_ACIDS)
MAX_LENGTH = 100_000
# Amino-acid frequencies (Robinson and Robinson 1991), which PSI-BLAST's scores are relative to.
# fmt: off
BACKGROUND = np.array([78.05, 51.29, 44.87, 53.64, 19.25, 42.64, 62.95, 73.77, 21.99, 51.42,
                       90.19, 57.44, 22.43, 38.56, 52.03, 71.20, 58.41, 13.30, 32.16, 64.41]) / 1000
# fmt: on

# Rare and ambiguous letters are scored as their nearest, or commoner, standard amino acid.
STAND_INS = str.maketrans("UOBZJ", "CKDEL")

# Input tracks, which features may read.
PROFILE = "profile"  # 20 log-odds scores in half bits, then the information per position
STRUCTURE = "secondary_structure"  # coil, helix, strand
DISORDER = "disorder"
TEMPLATES = "templates"  # what known structures show. features/templates.py names the columns
PREDICTION = "prediction"  # a model's own, for its template stage to read
TRACK_WIDTHS = {PROFILE: 21, STRUCTURE: 3, DISORDER: 1, TEMPLATES: 21, PREDICTION: 3}

# Labels, which come from experiments and are never features. Each is one number for each residue,
# and NaN where nothing was observed.
ASA = "asa"  # square ångströms
POLAR = "polar_fraction"  # of the side chain's area that polar atoms or solvent cover
SS8 = "ss8"  # DSSP's state, as an index into SS8_STATES
PHI, PSI = "phi", "psi"  # backbone torsions, in degrees from -180 to 180
DISORDERED = "disordered"  # 0 or 1
Z_SCORE = "z_score"  # CheZOD's measure of order, from NMR chemical shifts
PLDDT = "plddt"  # a structure predictor's confidence in its model, from 0 to 100
TOPOLOGY = "topology"  # the place with respect to a membrane, as an index into TOPOLOGY_STATES
AUTHOR_NUMBER = "author_number"  # in its structure's file, as `author_number` encodes it
LABELS = (ASA, POLAR, SS8, PHI, PSI, DISORDERED, Z_SCORE, PLDDT, TOPOLOGY, AUTHOR_NUMBER)
SS8_STATES = "HGIEBTSC"
# DeepTMHMM's letters: inside, outside, a helix or a barrel's strand in it, and a signal peptide.
TOPOLOGY_STATES = "IOMBS"

_CODES = np.full(256, UNKNOWN, dtype=np.uint8)
_CODES[list(AMINO_ACIDS.encode())] = range(UNKNOWN)


def residue_codes(sequence: str) -> Array:
    """Return each residue's index in AMINO_ACIDS, or UNKNOWN for X, as a (length,) uint8 array."""
    return _CODES[np.frombuffer(sequence.translate(STAND_INS).encode(), dtype=np.uint8)]


def author_number(number: int, insertion: str) -> float:
    """Return a residue's number and insertion code as one number: 52A is 52 + 1/32."""
    return number + (ord(insertion.upper()) - ord("A") + 1) / 32 if insertion.isalpha() else number


def author_number_text(encoded: float) -> str:
    """Undo `author_number`, as text such as 52A."""
    number, insertion = divmod(round(32 * encoded), 32)
    return f"{number}{chr(ord('A') + insertion - 1) if insertion else ''}"


def digest(text: str) -> str:
    """Return the first 32 hexadecimal digits of the text's SHA-256."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def stable_random(*keys: object) -> float:
    """Return a pseudo-random number in [0, 1) that depends only on the keys, on every machine."""
    return int(digest(repr(keys))[:12], 16) / 16**12


@dataclass(frozen=True)
class Track:
    """Values for each residue of one protein, and the program that made them."""

    values: Array  # (length, width) float32
    source: str  # what made it, such as "disopred2": scores differ in scale between sources


@dataclass(frozen=True)
class Protein:
    """One protein: its sequence, input tracks, labels, and where it came from."""

    id: str
    sequence: str
    tracks: Mapping[str, Track] = field(default_factory=dict)
    proteome: str = ""
    source: str = ""
    family: str | None = None
    context: str | None = None
    labels: Mapping[str, Track] = field(default_factory=dict)
    header: str = ""  # what follows the id in its FASTA header
    notes: tuple[str, ...] = ()  # what was assumed in reading its files

    def __len__(self) -> int:
        return len(self.sequence)

    @property
    def key(self) -> Key:
        """The proteome and the id, which together identify the protein."""
        return self.proteome, self.id

    @cached_property
    def codes(self) -> Array:
        """The (length,) index of each residue in AMINO_ACIDS, or UNKNOWN for X."""
        return residue_codes(self.sequence)

    @property
    def asa(self) -> Array:
        """The (length,) measured ASA in square ångströms, with NaN where there is none.

        X is always NaN: it has no maximum ASA, so its area cannot be turned into RSA.
        """
        return np.where(self.codes == UNKNOWN, np.nan, self.label(ASA)).astype(np.float32)

    def label(self, name: str) -> Array:
        """Return the (length,) values of one label, with NaN where there is none."""
        if name in self.labels:
            return self.labels[name].values[:, 0]
        return np.full(len(self), np.nan, np.float32)

    @property
    def tracks_and_labels(self) -> dict[str, Track]:
        """The tracks and labels in one dictionary, for code that stores or merges them."""
        return {**self.tracks, **self.labels}

    def with_tracks_and_labels(self, found: Mapping[str, Track]) -> "Protein":
        """Return a copy whose tracks and labels are these, told apart by their names."""
        tracks = {name: track for name, track in found.items() if name not in LABELS}
        labels = {name: track for name, track in found.items() if name in LABELS}
        return replace(self, tracks=tracks, labels=labels)

    @property
    def in_complex(self) -> bool:
        """Whether neighbouring chains buried part of it when its labels were measured."""
        return self.context == "entry"

    def without(self, names: Collection[str]) -> "Protein":
        """Return the protein without the named tracks."""
        if not any(name in self.tracks for name in names):
            return self
        return replace(self, tracks={k: v for k, v in self.tracks.items() if k not in names})

    def input_hash(self) -> str:
        """Return a hash of the sequence and tracks, which are all that a prediction reads."""
        hashed = hashlib.sha256(self.sequence.encode())
        for name, track in sorted(self.tracks.items()):
            hashed.update(f"|{name}|{track.source}|".encode() + track.values.tobytes())
        return hashed.hexdigest()[:32]


def joined_codes(proteins: Iterable[Protein]) -> Array:
    """Return the `residue_codes` of these proteins, end to end."""
    return residue_codes("".join([protein.sequence for protein in proteins]))


def batches(items: Iterable[S], residues: int) -> Iterator[list[S]]:
    """Yield consecutive proteins or rows, with at most `residues` unless one alone has more."""
    batch: list[S] = []
    size = 0
    for item in items:
        if batch and size + len(item) > residues:
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item)
    if batch:
        yield batch


@dataclass(frozen=True, order=True)
class Reject:
    """A protein that a job leaves out, the file at fault, and what to do about it."""

    id: str
    source: str
    reason: str
    proteome: str = ""

    @property
    def key(self) -> Key:
        """The proteome and the id, which together identify the protein."""
        return self.proteome, self.id


Record = Protein | Reject
