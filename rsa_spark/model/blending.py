"""Draws a model's states, torsions and disorder towards what the templates show."""

from collections.abc import Mapping, Sequence

import numpy as np

from rsa_spark.features.templates import STATE_COLUMNS, evidence
from rsa_spark.protein import Array, Protein

# The templates' share at some identities. These were chosen on validation proteins.
_IDENTITIES, _SHARES = (0.2, 0.55, 0.7, 1), (0.35, 0.42, 0.52, 0.6)
_SHOWN_BY = {"ss8": STATE_COLUMNS, "phi": ("sin_phi", "cos_phi"), "psi": ("sin_psi", "cos_psi")}


def blended(outputs: Mapping[str, Array], proteins: Sequence[Protein]) -> dict[str, Array]:
    """Return each target's (residues, columns) values. One share serves all, so they stay in step.

    A residue that no template covers keeps its values exactly.
    """

    def joined(*names: str) -> Array:
        return np.concatenate([evidence(protein, *names) for protein in proteins])

    identity = joined("identity")
    share = np.interp(identity, _IDENTITIES, _SHARES).astype(np.float32)
    shown = {target: joined(*names) for target, names in _SHOWN_BY.items()}
    shown["disorder"] = 0 * identity  # a template counts only where it is ordered
    return {
        target: np.where(np.isnan(shown[target]), own, own + share * (shown[target] - own))
        if target in shown
        else own
        for target, own in outputs.items()
    }
