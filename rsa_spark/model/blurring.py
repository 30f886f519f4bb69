"""Blurs a training profile, as remote homologues in an alignment would."""

from dataclasses import replace

import numpy as np

from rsa_spark.features.profile import frequencies_of
from rsa_spark.protein import BACKGROUND, PROFILE, UNKNOWN, Protein, Track, digest

_LEAST_NOISE, _MOST_NOISE = 0.1, 0.7


def blurred(protein: Protein) -> Protein:
    """Its frequencies mixed with random ones. The same sequence is always blurred alike."""
    track = protein.tracks.get(PROFILE)
    if track is None:
        return protein
    random = np.random.default_rng(int(digest(protein.sequence), 16))
    share, noise = random.uniform(_LEAST_NOISE, _MOST_NOISE), np.full(UNKNOWN, 2.0)
    mixed = (1 - share) * frequencies_of(track.values[:, :UNKNOWN])
    mixed += share * random.dirichlet(noise, len(protein))
    bits = np.log2(mixed / BACKGROUND)
    values = np.column_stack([np.round(2 * bits), (mixed * bits).sum(axis=1)]).astype(np.float32)
    return replace(protein, tracks={**protein.tracks, PROFILE: Track(values, track.source)})
