"""Labelled proteins in storage, of which only an index is held in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.features import Block, Esm, StageOutput
from rsa_spark.model.blurring import blurred
from rsa_spark.protein import PROFILE, Array, Key, Protein, digest
from rsa_spark.storage import Location
from rsa_spark.tables.features import read_block
from rsa_spark.tables.proteins import read_proteins


@dataclass(frozen=True)
class Shard:
    proteins: Location
    features: Location | None = None  # the same proteins' rows in a feature table


@dataclass(frozen=True)
class Entry:
    key: Key
    shard: int
    sequence_hash: str
    family: str | None
    in_complex: bool
    labelled: int
    hidden: tuple[str, ...] = ()  # tracks to leave out when it is read
    blur: bool = False

    @classmethod
    def of(cls, protein: Protein, shard: int, hidden: Sequence[str] = ()) -> "Entry":
        labelled = int(np.isfinite(protein.asa).sum())
        described = digest(protein.sequence), protein.family, protein.in_complex
        return cls(protein.key, shard, *described, labelled, tuple(hidden))


@dataclass(frozen=True)
class Corpus:
    shards: Sequence[Shard]
    entries: Sequence[Entry]
    sources: Mapping[str, str]  # as in Needs
    embeddings: EmbeddingStore

    def only(self, entries: Iterable[Entry]) -> "Corpus":
        return replace(self, entries=sorted(entries, key=lambda entry: (entry.shard, entry.key)))

    def batches(
        self, blocks: Sequence[Block] = (), shuffle: np.random.Generator | None = None
    ) -> Iterator[list[Protein]]:
        """A shard's proteins at a time, with whatever is stored of these blocks' columns."""
        by_shard = [list(group) for _, group in groupby(self.entries, lambda entry: entry.shard)]
        if shuffle:
            shuffle.shuffle(by_shard)
        for entries in by_shard:
            yield self._read(self.shards[entries[0].shard], entries, blocks)

    def _read(self, shard: Shard, entries: list[Entry], blocks: Sequence[Block]) -> list[Protein]:
        proteins = list(read_proteins(shard.proteins.read()))
        places = {protein.key: index for index, protein in enumerate(proteins)}
        tabled = _tabled(shard.features, proteins, blocks) if shard.features else {}

        def stored(index: int) -> dict[str, Array]:
            if shard.features:
                return {key: columns[index] for key, columns in tabled.items()}
            sequence = proteins[index].sequence
            return {
                b.key: self.embeddings.read(b.spec, sequence) for b in blocks if isinstance(b, Esm)
            }

        def read(entry: Entry) -> Protein:
            index = places[entry.key]
            protein, columns = proteins[index].without(entry.hidden), stored(index)
            if entry.blur:
                stale = {block.key for block in blocks if block.track == PROFILE}
                protein = blurred(protein)
                columns = {key: values for key, values in columns.items() if key not in stale}
            return replace(protein, stored=columns)

        return [read(entry) for entry in entries]


def _tabled(
    part: Location, proteins: list[Protein], blocks: Sequence[Block]
) -> dict[str, list[Array]]:
    wanted = [block for block in blocks if not isinstance(block, StageOutput)]
    data = part.read() if wanted else b""
    ends = np.cumsum([len(protein) for protein in proteins])
    return {block.key: np.split(read_block(data, block), ends[:-1]) for block in wanted}
