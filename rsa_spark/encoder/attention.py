"""Attention within each of a batch's pieces, which lie end to end on a device.

Queries, keys and values are (tokens, HEADS, width).
"""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.varlen import varlen_attn

from rsa_spark.encoder.spec import HEADS, NEAR

_FLASH_CAPABILITY = (8, 0)  # NVIDIA's Ampere
# Not cuDNN's, which builds a kernel for each new length.
_OTHER_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_MAX_PAIRS = 2**22  # of tokens, whose attention weights are held at once
_LENGTH_STEP = 32  # a GPU multiplies matrices far quicker when their sides are round numbers


class PackedPieces:
    """Where each piece's tokens are. It is worked out once, for all the layers."""

    def __init__(self, lengths: list[int], device: torch.device) -> None:
        self._lengths, self._device = lengths, device
        self._starts = np.cumsum([0, *lengths])
        self._bounds = torch.from_numpy(self._starts).to(device, torch.int32)
        positions = np.arange(self._starts[-1]) - np.repeat(self._starts[:-1], lengths)
        self.positions = torch.from_numpy(positions).to(device)  # of each token, in its piece
        self._has_flash_attention = (
            device.type == "cuda" and torch.cuda.get_device_capability(device) >= _FLASH_CAPABILITY
        )

    def attention(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Return the (tokens, HEADS * width) result of fused attention."""
        if self._has_flash_attention:
            bounds, longest = self._bounds, max(self._lengths)
            mixed = varlen_attn(query, key, value, bounds, bounds, longest, longest)
            assert isinstance(mixed, Tensor)
            return mixed.flatten(1)
        pieces = (
            heads.transpose(0, 1)[None].split(self._lengths, 2) for heads in (query, key, value)
        )
        with sdpa_kernel(_OTHER_KERNELS):
            each = list(map(functional.scaled_dot_product_attention, *pieces))
        return torch.cat([piece[0].transpose(0, 1) for piece in each]).flatten(1)

    def far_attention(self, query: Tensor, key: Tensor) -> Tensor:
        """Return the root of the weight that each token receives from, and sends to, far residues.

        Fused attention keeps no weights, so they are computed again here, for a stack of pieces of
        nearly one length at a time. The result is (tokens, 2 * HEADS).
        """
        query = query * query.shape[-1] ** -0.5
        sums = query.new_empty(len(query) + 1, 2 * HEADS)  # the last row takes the padding's
        for rows, is_padding, is_residue in self._stacks:
            queries, keys = (heads[rows.clamp(max=len(key) - 1)] for heads in (query, key))
            scores = torch.einsum("pihd,pjhd->phij", queries, keys)
            tail = slice(-_LENGTH_STEP, None)  # the only columns that can be padding
            scores[..., tail].masked_fill_(is_padding[:, None, None, tail], -torch.inf)
            weights = scores.softmax(-1)
            weights.flatten(2).index_fill_(2, _near_pairs(rows.shape[1], self._device), 0)
            received = (is_residue[:, None, None] @ weights).squeeze(2)
            sent = (is_residue[:, None, None] @ weights.mT).squeeze(2)
            sums[rows] = torch.cat([received, sent], 1).mT
        return torch.sqrt(sums[:-1])

    @cached_property
    def _stacks(self) -> list[tuple[Tensor, Tensor, Tensor]]:
        """Each stack's (pieces, places) tokens, and which are padding and which are residues."""
        starts, ends = self._bounds[:-1, None], self._bounds[1:, None]
        in_stacks = list(self._pieces_by_padded_length())
        order = torch.tensor([n for _, some in in_stacks for n in some], device=self._device)
        sizes, stacks = [len(some) for _, some in in_stacks], []
        for (length, _), pieces in zip(in_stacks, order.split(sizes), strict=True):
            start, end = starts[pieces], ends[pieces]
            rows = start + torch.arange(length, device=self._device)
            is_padding = rows >= end
            is_residue = (rows > start) & (rows < end - 1)  # the first and last tokens are marks
            stacks.append(
                (rows.masked_fill(is_padding, self._starts[-1]), is_padding, is_residue.half())
            )
        return stacks

    def _pieces_by_padded_length(self) -> Iterator[tuple[int, list[int]]]:
        padded = [length + -length % _LENGTH_STEP for length in self._lengths]
        for length in set(padded):
            pieces = [number for number, other in enumerate(padded) if other == length]
            for start in range(0, len(pieces), step := _MAX_PAIRS // length**2):
                yield length, pieces[start : start + step]


@cache
def _near_pairs(length: int, device: torch.device) -> Tensor:
    """Return where the pairs of neighbours are, in a flattened square of this side."""
    index = np.arange(length)
    return torch.from_numpy(np.flatnonzero(np.abs(index[:, None] - index) <= NEAR)).to(device)
