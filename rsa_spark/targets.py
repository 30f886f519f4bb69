"""What a model can predict.

Each target says how it is labelled, how a network learns it, and which columns it gives the RSA
table. Recipes, training, tables and reports refer to a target by its name.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np

from rsa_spark.protein import (
    DISORDERED,
    PHI,
    PSI,
    SS8,
    SS8_STATES,
    TOPOLOGY,
    TOPOLOGY_STATES,
    Z_SCORE,
    Array,
    Protein,
)
from rsa_spark.scales import Scale
from rsa_spark.topology import HELIX, SIGNAL, STRAND, decode_topology

TargetName = Literal["rsa", "rsa_error", "ss8", "phi", "psi", "disorder", "z_score", "topology"]
Loss = Literal["huber", "error_size", "cross_entropy", "binary_cross_entropy", "squared"]
Columns = dict[str, Array]  # float32 columns of the RSA table: NaN is null, and a state its index

SS3_STATES = "HEC"
SS3_OF_SS8 = np.array([SS3_STATES.index(state) for state in "HHHEECCC"])
SS3_COLUMNS = ("p_helix", "p_strand", "p_coil")
SS8_COLUMNS = tuple(f"p_ss8_{state}" for state in SS8_STATES)
DISORDERED_Z_SCORE = 8  # CheZOD calls a residue disordered at or below this


class Target(ABC):
    """One quantity for each residue, which a model holds as a (length, len(columns)) array."""

    name: TargetName
    columns: tuple[str, ...]
    loss: ClassVar[Loss]
    loss_weight: ClassVar[float]  # relative to the other outputs of a network
    bounds: ClassVar[tuple[float, float]] = (0, 1)

    @abstractmethod
    def labels(self, protein: Protein, scale: Scale) -> Array:
        """Return the (length, len(columns)) true values, with NaN where a residue has none."""

    def is_informative(self, labels: Array) -> bool:
        """Return whether a model could learn this target from proteins with labels like these."""
        return bool(np.isfinite(labels).any())

    def activate(self, raw: Array) -> Array:
        """Turn a network's raw (length, len(columns)) outputs into values of the same shape."""
        return sigmoid(raw)

    def table_columns(self, values: Array, lengths: Sequence[int]) -> Columns:
        """Return the RSA table's columns for the values of proteins of these lengths, end to end.

        Some targets have none, and only help the others.
        """
        return {}


class Rsa(Target):
    """Relative solvent accessibility. Its table columns come from the model's calibration."""

    name, columns = "rsa", ("rsa",)
    loss, loss_weight = "huber", 20

    def labels(self, protein: Protein, scale: Scale) -> Array:
        return scale.rsa(protein.asa, protein.codes)[:, None]


class RsaError(Target):
    """The absolute error of the predicted RSA."""

    name, columns = "rsa_error", ("rsa_error",)
    loss, loss_weight = "error_size", 5

    def labels(self, protein: Protein, scale: Scale) -> Array:
        """Return the true RSA, from which training subtracts the prediction."""
        return Rsa().labels(protein, scale)


class States(Target):
    """The probabilities of several states, of which a residue is in one."""

    loss = "cross_entropy"
    label: ClassVar[str]  # holds each residue's state, as an index into `columns`

    def labels(self, protein: Protein, scale: Scale) -> Array:
        """Return one-hot states, with a row of NaN where there is no label."""
        states = protein.label(self.label)[:, None]
        one_hot = (states == np.arange(len(self.columns))).astype(np.float32)
        return np.where(np.isnan(states), states, one_hot)

    def activate(self, raw: Array) -> Array:
        """Apply the softmax to each row."""
        weights = np.exp(raw - raw.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class SecondaryStructure(States):
    """The probabilities of DSSP's eight states."""

    name, columns = "ss8", SS8_COLUMNS
    label, loss_weight = SS8, 0.5

    def table_columns(self, values: Array, lengths: Sequence[int]) -> Columns:
        """Return the three-state and eight-state probabilities, rounded to thousandths."""
        thousandths = np.rint(1000 * values)
        # The likeliest state takes up the rounding, so that the probabilities still sum to 1.
        thousandths[np.arange(len(values)), values.argmax(axis=1)] += 1000 - thousandths.sum(axis=1)
        three = [thousandths[:, state == SS3_OF_SS8].sum(axis=1) for state in range(3)]
        named = zip((*SS3_COLUMNS, *SS8_COLUMNS), (*three, *thousandths.T), strict=True)
        return {name: column / np.float32(1000) for name, column in named}


class Topology(States):
    """The probabilities of lying on either side of a membrane, in it, or in a signal peptide."""

    name, columns = "topology", tuple(f"p_topology_{state}" for state in TOPOLOGY_STATES)
    label, loss_weight = TOPOLOGY, 0.5

    def is_informative(self, labels: Array) -> bool:
        # Soluble proteins alone would teach that there are no membranes.
        return bool((labels[:, [HELIX, STRAND, SIGNAL]] == 1).any())

    def table_columns(self, values: Array, lengths: Sequence[int]) -> Columns:
        """Return each protein's likeliest possible topology, and two rounded probabilities."""
        states = [decode_topology(each) for each in np.split(values, np.cumsum(lengths)[:-1])]
        return {
            "topology": np.concatenate(states, dtype=np.float32, casting="unsafe"),
            "p_membrane": (values[:, HELIX] + values[:, STRAND]).round(3),
            "p_signal": values[:, SIGNAL].round(3),
        }


class Torsion(Target):
    """A backbone angle, as its sine and cosine, so that -179 and 179 degrees are close."""

    loss, loss_weight = "squared", 0.3
    bounds = (-1, 1)

    def __init__(self, name: Literal["phi", "psi"]) -> None:
        self.name, self.columns = name, (f"sin_{name}", f"cos_{name}")

    def labels(self, protein: Protein, scale: Scale) -> Array:
        angles = np.radians(protein.label({"phi": PHI, "psi": PSI}[self.name]))
        return np.column_stack([np.sin(angles), np.cos(angles)])

    def activate(self, raw: Array) -> Array:
        return raw

    def table_columns(self, values: Array, lengths: Sequence[int]) -> Columns:
        """Return the angle in whole degrees, from -180 to 180."""
        sine, cosine = values.T
        return {self.name: np.rint(np.degrees(np.arctan2(sine, cosine))) + 0}  # + 0: never -0


class Disorder(Target):
    """The probability that a residue is disordered."""

    name, columns = "disorder", ("disorder",)
    loss, loss_weight = "binary_cross_entropy", 0.3

    def labels(self, protein: Protein, scale: Scale) -> Array:
        """Return (length, 1) zeros and ones, from the disorder label or else from the Z-score."""
        marks, z_scores = protein.label(DISORDERED), protein.label(Z_SCORE)
        from_nmr = np.where(np.isnan(z_scores), z_scores, z_scores <= DISORDERED_Z_SCORE)
        return np.where(np.isnan(marks), from_nmr, marks)[:, None]

    def is_informative(self, labels: Array) -> bool:
        return bool((labels == 1).any())  # order alone would teach that nothing is disordered

    def table_columns(self, values: Array, lengths: Sequence[int]) -> Columns:
        # A decimal more than the others, as ordered residues are ranked within the lowest 0.01.
        return {"disorder": values[:, 0].round(4)}


class ZScore(Target):
    """CheZOD's graded measure of order, scaled to 0-1. It helps a network to learn disorder."""

    name, columns = "z_score", ("z_score",)
    loss, loss_weight = "binary_cross_entropy", 0.3

    def labels(self, protein: Protein, scale: Scale) -> Array:
        return np.asarray(np.clip(protein.label(Z_SCORE) / 16, 0, 1)[:, None])


TARGETS: Mapping[str, Target] = {
    target.name: target
    for target in (
        Rsa(),
        RsaError(),
        SecondaryStructure(),
        Torsion("phi"),
        Torsion("psi"),
        Disorder(),
        ZScore(),
        Topology(),
    )
}


def sigmoid(values: Array) -> Array:
    """Return the logistic function of the values, computed so that it cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values))
