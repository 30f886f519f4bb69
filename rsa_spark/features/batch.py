"""Several proteins whose features are computed together. Every job builds its features here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice

import numpy as np

from rsa_spark.encoder.encoder import Embedder
from rsa_spark.encoder.on_cpu import CpuEncoder
from rsa_spark.features.block import Block, SequenceBlock
from rsa_spark.features.esm import Esm
from rsa_spark.features.stage import StageOutput, StageOutputs
from rsa_spark.protein import Array, Protein, joined_codes

NO_ENCODER = CpuEncoder()  # has no models, and so serves blocks that need none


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
            if isinstance(block, SequenceBlock) and self._shares_calls:
                self._computed[block.key] = block.stacked_columns(self._codes)
            else:
                self.keep(block, [block.columns(protein) for protein in self.proteins])
        return self._computed[block.key]

    def lacks(self, block: Block) -> bool:
        """Return whether a block's columns have yet to be computed."""
        return block.key not in self._computed and block.key not in self.proteins[0].stored

    def keep(self, block: Block, each: Sequence[Array]) -> None:
        """Take a block's columns for each protein. A lone one is not copied, as it may be large."""
        self._computed[block.key] = np.stack(each) if each[1:] else each[0][None]

    @cached_property
    def _shares_calls(self) -> bool:
        return len(self.proteins) > 1 and not any(protein.stored for protein in self.proteins)

    @cached_property
    def _codes(self) -> Array:
        return joined_codes(self.proteins).reshape(self.shape)


class Batch:
    """Proteins whose residues are rows, end to end. Neighbours of one length form a stack."""

    def __init__(self, proteins: Sequence[Protein], encoder: Embedder = NO_ENCODER) -> None:
        self.sequences, self.encoder = [protein.sequence for protein in proteins], encoder
        self._stacks: list[Stack] = []
        for _, same_length in groupby(proteins, len):
            first_row = self._stacks[-1].rows.stop if self._stacks else 0
            self._stacks.append(Stack(list(same_length), first_row))

    def columns(self, blocks: Sequence[Block], earlier: StageOutputs) -> list[list[Array]]:
        """Return, for each stack, each block's (proteins, length, k) columns."""
        for block in blocks:
            if isinstance(block, Esm) and self.lacks(block):
                embeddings = iter(block.embeddings(self.sequences, self.encoder))
                for stack in self._stacks:
                    stack.keep(block, list(islice(embeddings, len(stack.proteins))))
        return [[stack.columns(block, earlier) for block in blocks] for stack in self._stacks]

    def by_protein(self, blocks: Sequence[Block], earlier: StageOutputs) -> list[list[Array]]:
        """Return, for each protein, each block's (length, k) columns."""
        stacks = zip(self._stacks, self.columns(blocks, earlier), strict=True)
        return [[b[n] for b in each] for stack, each in stacks for n in range(len(stack.proteins))]

    def lacks(self, block: Block) -> bool:
        """Return whether a block's columns have yet to be computed."""
        return any(stack.lacks(block) for stack in self._stacks)


def with_columns(
    proteins: Sequence[Protein], blocks: Sequence[Block], encoder: Embedder
) -> list[Protein]:
    """Return the proteins with these blocks' columns stored, so that none is computed again."""
    computed, keys = Batch(proteins, encoder).by_protein(blocks, {}), [b.key for b in blocks]
    return [
        replace(protein, stored=dict(zip(keys, columns, strict=True)))
        for protein, columns in zip(proteins, computed, strict=True)
    ]
