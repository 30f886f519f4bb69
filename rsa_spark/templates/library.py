"""Templates as three files in the cache folder, which are built once and sent to the workers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.encoder import Host
from rsa_spark.encoder.weights import cache_folder, one_at_a_time
from rsa_spark.errors import UserError
from rsa_spark.ingest.parsing import LabelOptions
from rsa_spark.protein import PHI, PLDDT, PSI, SS8, STAND_INS, Array, Protein, digest
from rsa_spark.scales import published_scale
from rsa_spark.storage import locate
from rsa_spark.templates.mmseqs import require_mmseqs
from rsa_spark.templates.sources import TemplateSources

log = logging.getLogger(__name__)

MAX_RESIDUES = 150_000_000
TRUSTED_PLDDT = 70
# Each label takes a byte, of which this value is no label. RSA is 0 to 1, and an angle a full turn.
NO_LABEL, STEPS = 255, 250
RESIDUE = np.dtype([(name, "u1") for name in ("code", "rsa", "ss8", "phi", "psi")])
_BUILDER_VERSION = 1  # raise it whenever the files would hold other bytes


@dataclass(frozen=True)
class Templates:
    """A library's contents. Templates are numbered in the order of their residues."""

    residues: Array  # of RESIDUE, for all the templates end to end
    starts: Array
    ids: Array
    sequence_hashes: Array
    in_complex: Array


@dataclass(frozen=True)
class Library:
    """The paths of a library's files, which can be handed to tasks."""

    files: tuple[Path, Path, Path]  # the sequences as FASTA, the residues, and the index
    host: Host = field(default_factory=Host)

    @classmethod
    def built(cls, sources: TemplateSources) -> "Library":
        """Return the library of these templates, which is built if the cache lacks it."""
        name = f"templates-{sources.identity}-v{_BUILDER_VERSION}"
        fasta, residues, index = (cache_folder() / f"{name}.{s}" for s in ("fasta", "bin", "npz"))
        with one_at_a_time(index.with_suffix(".lock")):
            if not all(file.exists() for file in (fasta, residues, index)):
                log.info("Preparing the templates. This is done once.")
                _build(sources, fasta, residues, index)
        return cls((fasta, residues, index))

    @property
    def fasta(self) -> Path:
        """The templates' sequences, each named by its number."""
        return self.host.path(self.files[0])

    @property
    def templates(self) -> Templates:
        """The templates themselves, which a process opens once."""
        return _opened(*map(self.host.path, self.files[1:]))


def template_sources(uris: Sequence[str], options: LabelOptions) -> TemplateSources | None:
    """List what `--templates` names, if anything. Raise a UserError if it cannot be searched."""
    if not uris:
        return None
    require_mmseqs()
    sources = TemplateSources.named(uris, options)
    _check_size(sources.tabled_residues)
    return sources


def _check_size(residues: int) -> None:
    if residues > MAX_RESIDUES:
        raise UserError(
            f"The templates have over {MAX_RESIDUES:,} residues, which is the limit. "
            "Give those of the nearest species."
        )


def encoded_residues(protein: Protein) -> Array:
    """Return a protein's RESIDUE array. It has labels only where its structure can be trusted."""
    rsa = published_scale(DEFAULT_SCALE).rsa(protein.asa, protein.codes)
    is_doubtful = np.isnan(rsa) | (protein.label(PLDDT) < TRUSTED_PLDDT)
    values = {
        "rsa": STEPS * rsa,
        "ss8": protein.label(SS8),
        **{angle: STEPS * (protein.label(angle) % 360) / 360 for angle in (PHI, PSI)},
    }
    residues = np.empty(len(protein), RESIDUE)
    residues["code"] = protein.codes
    for name, column in values.items():
        residues[name] = np.where(is_doubtful | np.isnan(column), NO_LABEL, np.rint(column))
    return residues


def _build(sources: TemplateSources, fasta: Path, residues: Path, index: Path) -> None:
    described: list[tuple[int, str, str, bool]] = []
    size = 0
    with locate(fasta).writer() as sequences, locate(residues).writer() as rows:
        for protein in sources.proteins():
            encoded = encoded_residues(protein)
            if (encoded["rsa"] != NO_LABEL).any():
                _check_size(size + len(protein))
                letters = protein.sequence.translate(STAND_INS)
                sequences.write(f">{len(described)}\n{letters}\n".encode())
                rows.write(encoded.tobytes())
                described.append((size, protein.id, digest(protein.sequence), protein.in_complex))
                size += len(protein)
        if not described:
            raise UserError(
                "--templates gives no residue with an area that can be trusted. Give a measured "
                "table, structures, DSSP files or label tables."
            )
    starts, ids, hashes, in_complex = zip(*described, strict=True)
    with locate(index).writer() as stream:
        np.savez_compressed(stream, starts, np.char.encode(ids), np.char.encode(hashes), in_complex)


@cache
def _opened(residues: Path, index: Path) -> Templates:
    with np.load(index) as arrays:
        return Templates(np.memmap(residues, RESIDUE, "r"), *arrays.values())
