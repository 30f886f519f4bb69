"""Several proteins whose features are computed together. Every job builds its features here."""

from collections.abc import Mapping, Sequence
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

# Columns that need not be computed: by their block's key, an array for each protein.
Known = Mapping[str, Sequence[Array]]
NOTHING_KNOWN: Known = {}
NO_ENCODER = CpuEncoder()  # has no models, and so serves blocks that need none


class Stack:
    """Proteins of one length. One NumPy call serves them all, which is what peptides need."""

    def __init__(self, proteins: Sequence[Protein], first_row: int) -> None:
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
            if isinstance(block, SequenceBlock) and len(self.proteins) > 1:
                self._computed[block.key] = block.stacked_columns(self._codes)
            else:
                self.keep(block.key, [block.columns(protein) for protein in self.proteins])
        return self._computed[block.key]

    def lacks(self, block: Block) -> bool:
        """Return whether a block's columns have yet to be computed."""
        return block.key not in self._computed

    def keep(self, key: str, each: Sequence[Array]) -> None:
        """Take a block's columns for each protein. A lone one is not copied, as it may be large."""
        self._computed[key] = np.stack(each) if each[1:] else each[0][None]

    @cached_property
    def _codes(self) -> Array:
        return joined_codes(self.proteins).reshape(self.shape)


class Batch:
    """Proteins whose residues are rows, end to end. Neighbours of one length form a stack."""

    def __init__(
        self,
        proteins: Sequence[Protein],
        encoder: Embedder = NO_ENCODER,
        known: Known = NOTHING_KNOWN,
    ) -> None:
        self.sequences, self.encoder = [protein.sequence for protein in proteins], encoder
        self._stacks: list[Stack] = []
        for _, same_length in groupby(proteins, len):
            first_row = self._stacks[-1].rows.stop if self._stacks else 0
            self._stacks.append(Stack(list(same_length), first_row))
        for key, each in known.items():
            self._keep(key, each)

    def columns(self, blocks: Sequence[Block], earlier: StageOutputs) -> list[list[Array]]:
        """Return, for each stack, each block's (proteins, length, k) columns."""
        for block in blocks:
            if isinstance(block, Esm) and self.lacks(block):
                self._keep(block.key, block.embeddings(self.sequences, self.encoder))
        return [[stack.columns(block, earlier) for block in blocks] for stack in self._stacks]

    def by_protein(self, blocks: Sequence[Block], earlier: StageOutputs) -> list[list[Array]]:
        """Return, for each protein, each block's (length, k) columns."""
        stacks = zip(self._stacks, self.columns(blocks, earlier), strict=True)
        return [[b[n] for b in each] for stack, each in stacks for n in range(len(stack.proteins))]

    def lacks(self, block: Block) -> bool:
        """Return whether a block's columns have yet to be computed."""
        return any(stack.lacks(block) for stack in self._stacks)

    def known(self, blocks: Sequence[Block]) -> Known:
        """Return these blocks' columns, for another batch of the same proteins."""
        by_block = zip(*self.by_protein(blocks, {}), strict=True)
        return {block.key: each for block, each in zip(blocks, by_block, strict=True)}

    def _keep(self, key: str, each: Sequence[Array]) -> None:
        columns = iter(each)
        for stack in self._stacks:
            stack.keep(key, list(islice(columns, len(stack.proteins))))
