"""Several proteins whose features are computed together. Every job builds its features here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from rsa_spark.features.block import Block, SequenceBlock
from rsa_spark.features.stage import StageOutput, StageOutputs
from rsa_spark.protein import Array, Protein, joined_codes


class Stack:
    """Proteins of one length. One NumPy call serves them all, which is what peptides need."""

    def __init__(self, proteins: Sequence[Protein], first_row: int = 0) -> None:
        # Labels are removed, so that no block can read one.
        self.proteins = [replace(p, labels={}) if p.labels else p for p in proteins]
        self.shape = len(proteins), len(proteins[0])
        self.rows = slice(first_row, first_row + len(proteins) * len(proteins[0]))  # in its batch
        self._computed: dict[str, Array] = {}  # by block, as stages share blocks

    def columns(self, block: Block, earlier: StageOutputs) -> Array:
        """Return a block's (proteins, length, k) columns, given the batch's outputs so far."""
        if isinstance(block, StageOutput):
            output = earlier[block.of][block.output][self.rows]
            return block.from_output(output.reshape(*self.shape, -1))
        if block.key not in self._computed:
            self._computed[block.key] = self._compute(block)
        return self._computed[block.key]

    def _compute(self, block: Block) -> Array:
        if len(self.proteins) == 1:  # with no copy, as an embedding is large
            return block.columns(self.proteins[0])[None]
        if isinstance(block, SequenceBlock) and not self._has_stored_columns:
            return block.stacked_columns(self._codes)
        return np.stack([block.columns(protein) for protein in self.proteins])

    @cached_property
    def _has_stored_columns(self) -> bool:
        return any(protein.stored for protein in self.proteins)

    @cached_property
    def _codes(self) -> Array:
        return joined_codes(self.proteins).reshape(self.shape)


class Batch:
    """Proteins whose residues are rows, end to end. Neighbours of one length form a stack."""

    def __init__(self, proteins: Sequence[Protein]) -> None:
        self._stacks: list[Stack] = []
        for _, same_length in groupby(proteins, len):
            first_row = self._stacks[-1].rows.stop if self._stacks else 0
            self._stacks.append(Stack(list(same_length), first_row))

    def columns(self, blocks: Sequence[Block], earlier: StageOutputs) -> list[list[Array]]:
        """Return, for each stack, each block's (proteins, length, k) columns."""
        return [[stack.columns(block, earlier) for block in blocks] for stack in self._stacks]


def block_columns(blocks: Sequence[Block], protein: Protein, earlier: StageOutputs) -> list[Array]:
    """Return each block's (length, k) columns for one protein."""
    stack = Stack([protein])
    return [stack.columns(block, earlier)[0] for block in blocks]


def with_columns(protein: Protein, blocks: Sequence[Block]) -> Protein:
    """Return the protein with these blocks' columns stored, so that none is computed again."""
    stored = {b.key: c for b, c in zip(blocks, block_columns(blocks, protein, {}), strict=True)}
    return replace(protein, stored=stored)
