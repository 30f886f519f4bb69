"""Data augmentation, so that a model holds on proteins unlike those that it was trained on."""

from dataclasses import replace

import numpy as np

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.features.amino_acids import HYDROPATHY
from rsa_spark.features.profile import frequencies_of
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import (
    ASA,
    BACKGROUND,
    DISORDERED,
    PROFILE,
    SS8,
    SS8_STATES,
    TOPOLOGY,
    UNKNOWN,
    Z_SCORE,
    Array,
    Protein,
    Track,
    digest,
)
from rsa_spark.topology import HELIX, IN_MEMBRANE

_MIN_NOISE, _MAX_NOISE = 0.1, 0.7
# A beta distribution with mean 0.56 and standard deviation 0.21: the RSA, on Tien's theoretical
# scale, of residues with a Z-score under 3 in NMR models.
_DISORDERED_RSA = 2.57, 2.02
# Shorter gaps in a structure are mostly loops, whose residues may well be partly buried.
_MIN_DISORDERED_RUN = 15
_MAX_Z_SCORE, _MIN_Z_SCORE_RUN = 5, 5
_HELIX_LENGTH, _HELIX_HYDROPATHY = 19, 1.6


def blurred(protein: Protein) -> Protein:
    """Mix the protein's profile with noise, as remote homologues in an alignment would.

    The same sequence is always blurred alike.
    """
    track = protein.tracks.get(PROFILE)
    if track is None:
        return protein
    random = np.random.default_rng(int(digest(protein.sequence), 16))
    share, noise = random.uniform(_MIN_NOISE, _MAX_NOISE), np.full(UNKNOWN, 2.0)
    mixed = (1 - share) * frequencies_of(track.values[:, :UNKNOWN])
    mixed += share * random.dirichlet(noise, len(protein))
    bits = np.log2(mixed / BACKGROUND)
    values = np.column_stack([np.round(2 * bits), (mixed * bits).sum(axis=1)]).astype(np.float32)
    return replace(protein, tracks={**protein.tracks, PROFILE: Track(values, track.source)})


def with_imputed_labels(protein: Protein) -> Protein:
    """Label the stretches that structures seldom show: membrane segments and disordered regions.

    A model would otherwise take the first for disordered, and the second for folded. Measured
    areas and states stay as they are. Imputed labels are for training, and never for evaluation.
    """
    return _with_disorder_exposed(_with_membrane_ordered(protein))


def _with_membrane_ordered(protein: Protein) -> Protein:
    """Mark membrane segments as ordered helix or strand, and doubt disorder that looks like one."""
    # A construct is cut where its membrane helix starts, so the helix counts as missing.
    doubtful = (protein.label(DISORDERED) == 1) & _in_hydrophobic_stretch(protein.codes)
    if doubtful.any():
        protein = _relabelled(protein, DISORDERED, doubtful, np.nan)
    topology = protein.label(TOPOLOGY)
    if (in_membrane := np.isin(topology, IN_MEMBRANE)).any():
        states = np.where(topology == HELIX, SS8_STATES.index("H"), SS8_STATES.index("E"))
        protein = _relabelled(protein, SS8, in_membrane & np.isnan(protein.label(SS8)), states)
        protein = _relabelled(protein, DISORDERED, in_membrane, 0)
    return protein


def _with_disorder_exposed(protein: Protein) -> Protein:
    """Give long disordered regions the areas that NMR finds in such regions, and the state coil."""
    if DISORDERED not in protein.labels and Z_SCORE not in protein.labels:
        return protein
    imputed = np.isnan(protein.label(ASA)) & (
        _in_runs(protein.label(DISORDERED) == 1, _MIN_DISORDERED_RUN)
        | _in_runs(protein.label(Z_SCORE) < _MAX_Z_SCORE, _MIN_Z_SCORE_RUN)
    )
    if not imputed.any():
        return protein
    random = np.random.default_rng(int(digest(protein.sequence), 16))
    rsa = random.beta(*_DISORDERED_RSA, len(protein))
    areas = rsa * load_scale(DEFAULT_SCALE).maximum(protein.codes)
    protein = _relabelled(protein, ASA, imputed, areas)
    return _relabelled(protein, SS8, imputed & np.isnan(protein.label(SS8)), SS8_STATES.index("C"))


def _relabelled(protein: Protein, name: str, where: Array, values: Array | float) -> Protein:
    merged = np.where(where, values, protein.label(name)).astype(np.float32)
    return replace(protein, labels={**protein.labels, name: Track(merged[:, None], "imputed")})


def _in_hydrophobic_stretch(codes: Array) -> Array:
    """Return which residues lie in a window that Kyte and Doolittle would call a membrane helix."""
    if len(codes) < _HELIX_LENGTH:
        return np.zeros(len(codes), bool)
    window = np.ones(_HELIX_LENGTH)
    means = np.convolve(HYDROPATHY[codes], window, "valid") / _HELIX_LENGTH
    return np.asarray(np.convolve(means >= _HELIX_HYDROPATHY, window) > 0)


def _in_runs(marked: Array, shortest: int) -> Array:
    """Return which elements of a boolean array lie in a run of at least this many true ones."""
    run_numbers = np.cumsum(~marked)
    return np.asarray(marked & (np.bincount(run_numbers, marked)[run_numbers] >= shortest))
