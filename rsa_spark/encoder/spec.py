"""The ESM-2 checkpoints, and the settings that decide what an embedding holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rsa_spark.protein import AMINO_ACIDS, Array, digest, residue_codes

Size = Literal["8M", "35M", "150M", "650M"]
# A name here stands for exact arithmetic, which saved models rely on. New arithmetic, new name.
Quantisation = Literal["u8s7-per-channel", "float32"]

HEADS = 20
EPSILON = 1e-5  # of the layers' normalisation
# ESM-2 was trained with 12% of its tokens masked, and scales its input when none is.
UNMASKED_SCALE = np.float32(0.88)
NEAR = 5  # residues this close in the sequence are neighbours whatever the fold

_START, _END = 0, 2
_TOKENS = np.array([4 + "LAGVSERTIDPKQNFYMHWCX".index(letter) for letter in AMINO_ACIDS + "X"])


def tokens_of(sequence: str) -> Array:
    """Return ESM-2's token for each residue, between those that mark the start and the end."""
    return np.concatenate([[_START], _TOKENS[residue_codes(sequence)], [_END]], dtype=np.int64)


@dataclass(frozen=True)
class Checkpoint:
    """A published ESM-2 model on the Hugging Face hub, with its number of layers and its width."""

    repository: str
    revision: str  # the commit, so that a new upload cannot change what is downloaded
    depth: int
    width: int
    sha256: str  # of model.safetensors

    @property
    def parameters(self) -> int:
        """The number of weights in its layers' matrices."""
        return 12 * self.depth * self.width**2

    def operations(self, length: int) -> tuple[int, int]:
        """Return the arithmetic operations for a piece: in the matrices, and in attention."""
        return 2 * self.parameters * length, 4 * self.depth * self.width * length**2


CHECKPOINTS: dict[Size, Checkpoint] = {
    "8M": Checkpoint(
        "facebook/esm2_t6_8M_UR50D",
        revision="c731040fcd8d73dceaa04b0a8e6329b345b0f5df",
        depth=6,
        width=320,
        sha256="24c5fa474c48f3b754b86efe752d5f189d2bcd88190fa2270fc92b2ef3034189",
    ),
    "35M": Checkpoint(
        "facebook/esm2_t12_35M_UR50D",
        revision="6fbf070e65b0b7291e7bbcd451118c216cff79d8",
        depth=12,
        width=480,
        sha256="e35647818e0e064351d4531ed480d225a002567b4b2b93ad3a9246d753150fc0",
    ),
    "150M": Checkpoint(
        "facebook/esm2_t30_150M_UR50D",
        revision="a695f6045e2e32885fa60af20c13cb35398ce30c",
        depth=30,
        width=640,
        sha256="c3f1da8aea53bddd32c246c86168c23b9fd72341fb9db9a94436f855f5053566",
    ),
    "650M": Checkpoint(
        "facebook/esm2_t33_650M_UR50D",
        revision="08e4846e537177426273712802403f7ba8261b6c",
        depth=33,
        width=1280,
        sha256="a08adabb949fa67ad3c14b509d04fd60368b35007b0095e3358f81200c4f4db0",
    ),
}


@dataclass(frozen=True)
class EncoderSpec:
    """Which ESM-2 to run, which of its layers to read, and at which precision."""

    size: Size
    sha256: str
    layers: tuple[int, ...]  # 1-based layers whose output is kept
    attention: tuple[int, ...] = ()  # layers whose long-range attention is summed
    quantisation: Quantisation = "u8s7-per-channel"

    @property
    def checkpoint(self) -> Checkpoint:
        """The published model of this size."""
        return CHECKPOINTS[self.size]

    @property
    def key(self) -> str:
        """A name for cached files, which changes whenever the settings do."""
        choices = (self.sha256, self.layers, self.attention, self.quantisation)
        return f"esm2-{self.size}-{digest(repr(choices))[:12]}"

    @property
    def depth(self) -> int:
        """The last layer that is read. Later ones need not be run."""
        return max(self.layers + self.attention)

    @property
    def width(self) -> int:
        """The number of the embedding's columns."""
        return len(self.layers) * self.checkpoint.width + len(self.attention) * 2 * HEADS

    @property
    def columns(self) -> list[str]:
        """The embedding's column names: hidden states first, then attention sums for each head."""
        units = range(self.checkpoint.width)
        states = [f"layer{layer}_{unit}" for layer in self.layers for unit in units]
        return states + [
            f"{direction}{layer}_{head}"
            for layer in self.attention
            for direction in ("received", "sent")
            for head in range(HEADS)
        ]
