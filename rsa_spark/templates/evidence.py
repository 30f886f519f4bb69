"""Turns a protein's hits into its track of evidence, whose columns `features.templates` names."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from rsa_spark.features.templates import EVIDENCE_COLUMNS
from rsa_spark.protein import (
    AMINO_ACIDS,
    PHI,
    PSI,
    SS8_STATES,
    TEMPLATES,
    UNKNOWN,
    Array,
    Protein,
    Track,
    batches,
    digest,
)
from rsa_spark.templates.library import NO_LABEL, STEPS, Library, Templates, encoded_residues
from rsa_spark.templates.mmseqs import Hit, find_hits

_SEARCHED_RESIDUES = 2_000_000  # at once. Each search first takes seconds to index the library
_DEPTH = 8  # hits for a residue. A further one is taken only for residues that have fewer
_MIN_NEW_RESIDUES = 10
_WINDOW, _GAP_SCORE = 15, -1  # of the local similarity
_COPY_TOLERANCE = 0.01  # of mean RSA. Two structures of one protein differ by far more


def with_evidence(
    proteins: Iterable[Protein], library: Library, hide_own: bool = False
) -> Iterator[Protein]:
    """Yield the proteins, each with the track TEMPLATES if a template covers any of it.

    `hide_own` is for proteins that are learned from or tested. It leaves out a template with the
    protein's sequence, or with a copy of its areas.
    """
    for batch in batches(proteins, _SEARCHED_RESIDUES):
        sequences = list(dict.fromkeys(protein.sequence for protein in batch))
        hits = dict(zip(sequences, find_hits(sequences, library.fasta), strict=True))
        for protein in batch:
            usable = hits[protein.sequence]
            if hide_own:
                usable = [hit for hit in usable if not _is_own(protein, hit, library.templates)]
            track = _track(protein.codes, usable, library.templates)
            others = protein.without([TEMPLATES]).tracks
            yield replace(protein, tracks={**others, **({TEMPLATES: track} if track else {})})


def _is_own(protein: Protein, hit: Hit, templates: Templates) -> bool:
    if templates.sequence_hashes[hit.template].decode() == digest(protein.sequence):
        return True
    here, there = hit.pairs()
    ours = encoded_residues(protein)["rsa"][here]
    theirs = templates.residues["rsa"][templates.starts[hit.template] + there]
    differences = np.abs(ours.astype(int) - theirs)[(ours != NO_LABEL) & (theirs != NO_LABEL)]
    return bool(len(differences) and differences.mean() < _COPY_TOLERANCE * STEPS)


def _track(codes: Array, hits: list[Hit], templates: Templates) -> Track | None:
    from scipy.ndimage import uniform_filter1d  # slow to import

    numbers, rows = _aligned(len(codes), hits, templates)
    if not numbers:
        return None
    # From here on, an array has a row for each hit and a column for each residue.
    is_aligned, residues = rows >= 0, templates.residues[rows]
    is_trusted = is_aligned & (residues["rsa"] != NO_LABEL)
    is_known = is_aligned & (residues["code"] != UNKNOWN)
    identity = (is_known & (residues["code"] == codes)).sum(axis=1) / is_known.sum(axis=1)
    blosum = np.where(is_aligned, _blosum62()[codes, residues["code"]], _GAP_SCORE)
    similarity = uniform_filter1d(blosum, _WINDOW, axis=1)
    # The divisor lets a protein's own structure outweigh those of its close relatives.
    weights = np.exp(0.4 * similarity) * (np.exp(6 * identity) / (1.03 - identity))[:, None]
    weights *= is_trusted
    best, everywhere = weights.argmax(axis=0), np.arange(len(codes))

    def mean(values: Array, label: str = "rsa") -> Array:
        labelled = weights * (residues[label] != NO_LABEL)
        with np.errstate(invalid="ignore"):
            return np.asarray((labelled * values).sum(axis=0) / labelled.sum(axis=0))

    rsa = residues["rsa"] / STEPS
    angles = {name: residues[name] * (2 * np.pi / STEPS) for name in (PHI, PSI)}
    columns = {
        "rsa": (mean_rsa := mean(rsa)),
        "spread": np.sqrt(mean((rsa - mean_rsa) ** 2)),
        "count": is_trusted.sum(axis=0),
        "in_complex": mean(templates.in_complex[numbers][:, None]),
        "best": best,
        "identity": identity[best],
        "best_rsa": rsa[best, everywhere],
        "similarity": similarity[best, everywhere],
        "blosum": blosum[best, everywhere],
        **{f"ss8_{s}": mean(residues["ss8"] == n, "ss8") for n, s in enumerate(SS8_STATES)},
        **{f"sin_{name}": mean(np.sin(angle), name) for name, angle in angles.items()},
        **{f"cos_{name}": mean(np.cos(angle), name) for name, angle in angles.items()},
    }
    values = np.column_stack([columns[name] for name in EVIDENCE_COLUMNS]).astype(np.float32)
    values[~is_trusted.any(axis=0)] = np.nan
    return Track(values, "\n".join(np.char.decode(templates.ids[numbers])))


def _aligned(length: int, hits: list[Hit], templates: Templates) -> tuple[list[int], Array]:
    """Return the templates worth taking, and each one's library row at each residue, or -1."""
    numbers, aligned, depth = [], [], np.zeros(length, int)
    for hit in hits:
        here, there = hit.pairs()
        there += templates.starts[hit.template]
        trusted = here[templates.residues["rsa"][there] != NO_LABEL]
        if len(trusted) and (depth[trusted] < _DEPTH).sum() >= min(_MIN_NEW_RESIDUES, len(trusted)):
            depth[trusted] += 1
            numbers.append(hit.template)
            aligned.append(np.full(length, -1))
            aligned[-1][here] = there
    return numbers, np.array(aligned)


@cache
def _blosum62() -> Array:
    from Bio.Align import substitution_matrices  # slow to import

    scores, letters = substitution_matrices.load("BLOSUM62"), AMINO_ACIDS + "X"
    return np.array([[scores[one][other] for other in letters] for one in letters], np.float32)
