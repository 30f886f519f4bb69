"""Blocks that read what templates show, and a model's prediction beside that."""

from typing import Literal

import numpy as np

from rsa_spark.features.block import Block
from rsa_spark.protein import PREDICTION, SS8_STATES, TEMPLATES, Array, Protein

# The track TEMPLATES. A residue that no template covers has NaN in every column.
_OF_RSA = (
    *("rsa", "spread", "count", "in_complex"),  # of all the templates, weighted by their likeness
    *("identity", "best_rsa", "similarity", "blosum"),  # of the best one at this residue
)
STATE_COLUMNS = tuple(f"ss8_{state}" for state in SS8_STATES)
# `best` numbers the best one among the lines of the track's source, which are the templates' ids.
EVIDENCE_COLUMNS = (*_OF_RSA, "best", *STATE_COLUMNS, "sin_phi", "cos_phi", "sin_psi", "cos_psi")
# The track PREDICTION.
PREDICTION_COLUMNS = ("rsa", "error", "disorder")
_REACHES = (5, 25)  # residues on each side, over which disagreement is averaged


def evidence(protein: Protein, *names: str) -> Array:
    """Return these (length, names) columns of a protein's templates, or NaN if it has none."""
    if TEMPLATES not in protein.tracks:
        return np.full((len(protein), len(names)), np.nan, np.float32)
    return protein.tracks[TEMPLATES].values[:, [EVIDENCE_COLUMNS.index(name) for name in names]]


def best_templates(protein: Protein) -> list[str | None]:
    """Return the id of the best template at each residue."""
    ids = protein.tracks[TEMPLATES].source.split("\n") if TEMPLATES in protein.tracks else []
    return [ids[int(n)] if n >= 0 else None for n in evidence(protein, "best")[:, 0].tolist()]


class Templates(Block):
    """The templates' RSA, how far they agree, and how like the protein they are."""

    block: Literal["templates"]

    track = TEMPLATES

    def names(self) -> list[str]:
        return [f"template_{name}" for name in _OF_RSA]

    def values(self, protein: Protein) -> Array:
        return evidence(protein, *_OF_RSA)


class Prediction(Block):
    """What a model predicted with no templates, and how far they disagree with it.

    With `blend`, only the terms of a weighted mean of the two, for a linear learner.
    """

    block: Literal["prediction"]
    blend: bool = False

    track = PREDICTION

    def names(self) -> list[str]:
        if self.blend:
            return [f"blend_{name}" for name in ("rsa", "pull", "identity", "similarity", "error")]
        around = (f"{kind}{n}" for kind in ("pull", "disagreement", "covered") for n in _REACHES)
        return [f"predicted_{name}" for name in (*PREDICTION_COLUMNS, "pull", *around)]

    def values(self, protein: Protein) -> Array:
        predicted = protein.tracks[PREDICTION].values
        rsa, identity, similarity = evidence(protein, "rsa", "identity", "similarity").T
        is_covered, pull = np.isfinite(rsa), np.nan_to_num(rsa - predicted[:, 0])
        if self.blend:
            trust = np.nan_to_num([np.ones_like(rsa), identity, similarity, predicted[:, 1]])
            return np.column_stack([predicted[:, 0], *(pull * trust)])

        def sums(values: Array, reach: int) -> Array:
            return np.convolve(values, np.ones(2 * reach + 1))[reach:-reach]

        covered = [sums(is_covered, reach) for reach in _REACHES]
        means = [
            sums(values, reach) / np.maximum(count, 1)
            for values in (pull, np.abs(pull))
            for reach, count in zip(_REACHES, covered, strict=True)
        ]
        return np.column_stack([predicted, pull, *means, *covered]).astype(np.float32)
