"""A protein's labels as the RSA table's columns."""

import numpy as np

from rsa_spark.datasets.rsa import Scored
from rsa_spark.protein import AUTHOR_NUMBER, DISORDERED, PHI, PLDDT, PSI, Protein, digest
from rsa_spark.scales import Scale
from rsa_spark.targets import TARGETS

MEASURED = "measured"  # in the column `model`


def measured_values(protein: Protein, scale: Scale) -> Scored:
    """Return what was observed of each residue. An observed state has a probability of 1."""
    states = TARGETS["ss8"]
    values = {
        "rsa": scale.rsa(protein.asa, protein.codes),
        "asa": protein.asa,
        **states.table_columns(states.labels(protein, scale), [len(protein)]),
        "phi": protein.label(PHI).round(1),
        "psi": protein.label(PSI).round(1),
        "disorder": protein.label(DISORDERED),
        "plddt": protein.label(PLDDT),
        AUTHOR_NUMBER: protein.label(AUTHOR_NUMBER),
    }
    key = digest(f"{MEASURED} {protein.sequence} {values['asa'].tobytes().hex()}")
    return Scored(protein, MEASURED, key, {n: v.astype(np.float32) for n, v in values.items()})
