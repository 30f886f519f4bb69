"""ESM-2's layers in PyTorch. Pieces lie end to end, with no padding, and attend within themselves.

It computes the same columns as graph.py, which the tests compare it with.
"""

import threading
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from rsa_spark.encoder.attention import PackedPieces
from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.encoder.spec import EPSILON, HEADS, UNMASKED_SCALE, EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.protein import Array, batches


@cache
def load_transformer(file: Path, device: str) -> "Transformer":
    """Return the model in a file of `write_half_weights`. Each process loads it once."""
    return Transformer(load_file(file, device))


class Transformer:
    """One checkpoint's weights, on one device."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self._weights = weights
        self._words = weights["embeddings.word_embeddings.weight"] * float(UNMASKED_SCALE)
        self._in_use = threading.Lock()  # one batch at a time, or each would need its own memory
        for prefix in {
            name.removesuffix(".query.bias") for name in weights if "query.bias" in name
        }:
            for kind in ("weight", "bias"):  # side by side, for one product in place of three
                query, key, value = (
                    weights.pop(f"{prefix}.{name}.{kind}") for name in ("query", "key", "value")
                )
                weights[f"{prefix}.{kind}"] = torch.cat([_paired(query), _paired(key), value])
        frequencies = weights["encoder.layer.0.attention.self.rotary_embeddings.inv_freq"]
        angles = torch.outer(torch.arange(MAX_PIECE + 2).to(frequencies), frequencies)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the type is new
            self._rotations = torch.polar(torch.ones_like(angles), angles).to(torch.complex32)

    def encode(self, spec: EncoderSpec, pieces: Sequence[Array], limit: int) -> Iterator[Tensor]:
        """Yield each piece's (residues, columns) embedding, from batches of `limit` tokens.

        A batch that does not fit in the device's memory is split.
        """
        for batch in batches(pieces, limit):
            lengths = [len(tokens) for tokens in batch]
            try:
                with self._in_use:
                    packed = self._embedding(spec, np.concatenate(batch), lengths)
            except torch.cuda.OutOfMemoryError:
                packed = None  # split outside this block, whose traceback holds the memory
            if packed is not None:
                yield from (piece[1:-1] for piece in packed.split(lengths))
            elif len(batch) > 1:
                yield from self.encode(spec, batch, sum(lengths) // 2)
            else:
                raise UserError(
                    f"The GPU has too little free memory for ESM-2 {spec.size}. Stop its other "
                    "programs, give it fewer tasks, or choose a smaller --model."
                )

    def _embedding(self, spec: EncoderSpec, tokens: Array, lengths: list[int]) -> Tensor:
        pieces = PackedPieces(lengths, self._words.device)
        rotations = self._rotations[pieces.positions, None]
        state, states, sums = self._words[torch.from_numpy(tokens).to(self._words.device)], {}, {}
        for layer in range(1, spec.depth + 1):
            prefix = f"encoder.layer.{layer - 1}"
            normal = self._normalised(state, f"{prefix}.attention.LayerNorm")
            merged = self._linear(normal, f"{prefix}.attention.self")
            pairs = torch.view_as_complex(merged.view(len(tokens), 3 * HEADS, -1, 2))
            pairs[:, : 2 * HEADS].mul_(rotations)  # the queries and keys, in place
            query, key, value = merged.view(len(tokens), 3, HEADS, -1).unbind(1)
            if layer in spec.attention:
                sums[layer] = pieces.far_attention(query, key)
            mixed = pieces.attention(query, key, value)
            state += self._linear(mixed, f"{prefix}.attention.output.dense")
            normal = self._normalised(state, f"{prefix}.LayerNorm")
            hidden = self._linear_with_gelu(normal, f"{prefix}.intermediate.dense")
            state += self._linear(hidden, f"{prefix}.output.dense")
            if layer in spec.layers:
                states[layer] = functional.layer_norm(state, state.shape[1:], eps=EPSILON)
        return torch.cat([states[n] for n in spec.layers] + [sums[n] for n in spec.attention], 1)

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.linear(inputs, weight, bias)

    def _linear_with_gelu(self, inputs: Tensor, name: str) -> Tensor:
        """One kernel for both, as in PyTorch's own Transformer. There is no public name for it."""
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return torch._addmm_activation(bias, inputs, weight.T, use_gelu=True)

    def _normalised(self, state: Tensor, name: str) -> Tensor:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(state, gain.shape, gain, bias, EPSILON)


def _paired(weights: Tensor) -> Tensor:
    """Reorder a query's or key's outputs so that those which rotate together are neighbours.

    Each pair is then a complex number, and rotary positions are one multiplication.
    """
    return torch.unflatten(weights, 0, (HEADS, 2, -1)).transpose(1, 2).flatten(0, 2)
