"""ESM-2's layers in PyTorch. Pieces lie end to end, with no padding, and attend within themselves.

It computes the same columns as graph.py, which the tests compare it with.
"""

import threading
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.encoder.spec import EPSILON, HEADS, NEAR, UNMASKED_SCALE, EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.protein import Array, batches

# Not cuDNN's, which builds a kernel for each new shape, and no two batches have the same.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_MAX_PAIRS = 2**22  # of tokens, whose attention weights are held at once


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
                parts = [weights.pop(f"{prefix}.{n}.{kind}") for n in ("query", "key", "value")]
                weights[f"{prefix}.{kind}"] = torch.cat(parts)
        frequencies = weights["encoder.layer.0.attention.self.rotary_embeddings.inv_freq"]
        angles = torch.outer(torch.arange(MAX_PIECE + 2).to(frequencies), frequencies)
        # (position, half of a head, frequency). The halves turn about one another.
        self._cosines = torch.stack([angles.cos(), angles.cos()], 1).to(self._words)
        self._sines = torch.stack([-angles.sin(), angles.sin()], 1).to(self._words)
        index = torch.arange(MAX_PIECE, device=angles.device)
        self._near = (index[:, None] - index).abs() <= NEAR

    def encode(self, spec: EncoderSpec, pieces: Sequence[Array], limit: int) -> Iterator[Tensor]:
        """Yield each piece's (residues, columns) embedding, from batches of `limit` tokens.

        A batch that does not fit in the device's memory is split.
        """
        for batch in batches(pieces, limit):
            lengths = [len(tokens) for tokens in batch]
            try:
                with self._in_use, sdpa_kernel(_ATTENTION_KERNELS):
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
        device, ends = self._words.device, np.cumsum(lengths)
        positions = np.arange(len(tokens)) - np.repeat(ends - lengths, lengths)
        token_ids, places, offsets = (
            torch.from_numpy(array).to(device) for array in (tokens, positions, np.r_[0, ends])
        )
        cosines, sines = (table[places, None] for table in (self._cosines, self._sines))
        state, states, sums = self._words[token_ids], {}, {}
        for layer in range(1, spec.depth + 1):
            prefix = f"encoder.layer.{layer - 1}"
            normal = self._normalised(state, f"{prefix}.attention.LayerNorm")
            merged = self._linear(normal, f"{prefix}.attention.self").unflatten(1, (3, HEADS, -1))
            query, key = (_rotated(merged[:, which], cosines, sines) for which in (0, 1))
            if layer in spec.attention:
                sums[layer] = self._far_attention(query, key, lengths)
            mixed = _attention(query, key, merged[:, 2], offsets, lengths)
            state += self._linear(mixed, f"{prefix}.attention.output.dense")
            normal = self._normalised(state, f"{prefix}.LayerNorm")
            hidden = functional.gelu(self._linear(normal, f"{prefix}.intermediate.dense"))
            state += self._linear(hidden, f"{prefix}.output.dense")
            if layer in spec.layers:
                states[layer] = functional.layer_norm(state, state.shape[1:], eps=EPSILON)
        return torch.cat([states[n] for n in spec.layers] + [sums[n] for n in spec.attention], 1)

    def _far_attention(self, query: Tensor, key: Tensor, lengths: list[int]) -> Tensor:
        """Return the root of the weight that each token receives from, and sends to, far residues.

        Fused attention keeps no weights, so they are computed again here. Neighbours of one length
        go together, which is what peptides need. The result is (tokens, 2 * HEADS).
        """
        query = query * query.shape[-1] ** -0.5
        sums, start = query.new_zeros(len(query), 2, HEADS, dtype=torch.float32), 0
        for length, same in groupby(lengths):
            for some in batches([range(length) for _ in same], _MAX_PAIRS // length):
                rows = slice(start, start + len(some) * length)
                start = rows.stop
                queries, keys = (x[rows].unflatten(0, (-1, length)) for x in (query, key))
                weights = torch.einsum("pihd,pjhd->phij", queries, keys).softmax(-1)
                # The first and last tokens are no residues.
                far = weights[..., 1:-1, 1:-1]
                far.masked_fill_(self._near[: length - 2, : length - 2], 0)
                of_residues = sums[rows].unflatten(0, (-1, length))[:, 1:-1]
                for direction, axis in enumerate((2, 3)):
                    of_residues[:, :, direction] = far.sum(axis, dtype=torch.float32).mT
        return torch.sqrt(sums).flatten(1).to(query.dtype)

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.linear(inputs, weight, bias)

    def _normalised(self, state: Tensor, name: str) -> Tensor:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(state, gain.shape, gain, bias, EPSILON)


def _rotated(heads: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    """Apply rotary positions to (tokens, HEADS, width) queries or keys."""
    halves = heads.unflatten(2, (2, -1))
    return torch.addcmul(halves * cosines, halves.flip(2), sines).flatten(2)


def _attention(
    query: Tensor, key: Tensor, value: Tensor, offsets: Tensor, lengths: list[int]
) -> Tensor:
    """Return the (tokens, HEADS * width) result of fused attention within each piece.

    `query`, `key` and `value` are (tokens, HEADS, width). `offsets` is where each piece starts, and
    last where they all end. `lengths` says the same, but needs no wait for the device.
    """
    shortest, longest = min(lengths), max(lengths)

    def jagged(heads: Tensor) -> Tensor:
        pieces = torch.nested.nested_tensor_from_jagged(
            heads.contiguous(), offsets, min_seqlen=shortest, max_seqlen=longest
        )
        return pieces.transpose(1, 2)

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that nesting is new
        mixed = functional.scaled_dot_product_attention(jagged(query), jagged(key), jagged(value))
    return mixed.transpose(1, 2).values().flatten(1)
