"""The layers of a small network that reads along the sequence and has several outputs.

They are written once, for NumPy and PyTorch alike: it trains with PyTorch and predicts
without it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from rsa_spark.encoder.encoder import Tensor
from rsa_spark.learners.learner import Learner
from rsa_spark.protein import Array
from rsa_spark.targets import Target, sigmoid

KERNEL_WIDTH = 7


@dataclass(frozen=True)
class Operations:
    """The few operations that NumPy and PyTorch spell differently."""

    silu: Callable[[Tensor], Tensor]
    concatenate: Callable[[Sequence[Tensor], int], Tensor]
    take_rows: Callable[[Tensor, Array], Tensor]


NUMPY = Operations(lambda x: x * sigmoid(x), np.concatenate, lambda x, rows: x[rows])


class NetworkLayers(Learner):
    """A dense layer, dilated convolutions over its output, and a dense layer over both."""

    kind: Literal["network"]
    hidden: PositiveInt = 256
    channels: PositiveInt = 64  # of the convolutions
    dilations: tuple[PositiveInt, ...] = (1, 2, 4)  # one convolution for each
    top: PositiveInt = 128
    epochs: PositiveInt = 4
    batch: PositiveInt = 2048  # residues, in whole proteins
    learning_rate: float = Field(0.002, gt=0)  # at its peak
    weight_decay: float = Field(0.05, ge=0)
    dropout: float = Field(0.1, ge=0, lt=1)  # of the features
    members: int = Field(1, ge=1, le=32)  # networks whose mean is the prediction

    @property
    def fits_to_average(self) -> int:
        return self.members

    @property
    def reach(self) -> int:
        return KERNEL_WIDTH // 2 * sum(self.dilations)

    def layer_shapes(self, features: int, targets: Sequence[Target]) -> dict[str, tuple[int, int]]:
        """Return each layer's number of inputs and of outputs."""
        convolution = KERNEL_WIDTH * self.channels, self.channels
        return {
            "hidden": (features, self.hidden),
            "projection": (self.hidden, self.channels),
            **{f"convolution{index}": convolution for index in range(len(self.dilations))},
            "top": (self.hidden + self.channels + 1, self.top),
            **{f"output_{target.name}": (self.top, len(target.columns)) for target in targets},
        }

    def forward(
        self,
        weights: Mapping[str, Tensor],
        features: Tensor,
        in_complex: Tensor,
        lengths: Sequence[int],
        targets: Sequence[Target],
        operations: Operations,
    ) -> dict[str, Tensor]:
        """Return each target's raw (residues, columns) output, before its activation.

        `features` is (residues, k) and standardised, for proteins of these `lengths` laid end to
        end. `in_complex` is (residues, 1). No residue reads another protein's.
        """

        def layer(name: str, inputs: Tensor) -> Tensor:
            return inputs @ weights[name] + weights[f"{name}_bias"]

        silu, concatenate = operations.silu, operations.concatenate
        hidden = silu(layer("hidden", features))
        context = layer("projection", hidden)
        for index, dilation in enumerate(self.dilations):
            with_zero_row = concatenate([context, 0 * context[:1]], 0)
            windows = operations.take_rows(with_zero_row, _window_rows(lengths, dilation))
            context = context + silu(layer(f"convolution{index}", windows.reshape(len(hidden), -1)))
        top = silu(layer("top", concatenate([hidden, context, in_complex], 1)))
        return {target.name: layer(f"output_{target.name}", top) for target in targets}


def _window_rows(lengths: Sequence[int], dilation: int) -> Array:
    """Return the rows of each residue's window, flat, with the zero row outside its protein."""
    ends = np.repeat(np.cumsum(lengths), lengths)[:, None]
    starts = ends - np.repeat(lengths, lengths)[:, None]
    offsets = dilation * (np.arange(KERNEL_WIDTH) - KERNEL_WIDTH // 2)
    rows = np.arange(len(ends))[:, None] + offsets
    return np.where((rows >= starts) & (rows < ends), rows, len(ends)).ravel()
