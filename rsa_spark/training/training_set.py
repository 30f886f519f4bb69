"""Labelled proteins in storage, of which only an index is held in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from rsa_spark.datasets.features import read_block
from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.features import Block, Known, StageOutput
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.protein import PROFILE, Array, Key, Protein, digest
from rsa_spark.storage import Location
from rsa_spark.targets import TARGETS
from rsa_spark.training.augmentation import blurred, with_imputed_labels


@dataclass(frozen=True)
class Shard:
    """A file of proteins that is small enough to hold."""

    proteins: Location
    features: Location | None = None  # the same proteins' rows in a feature table


@dataclass(frozen=True)
class TrainingProtein:
    """A protein's entry in the index: enough to assign it to a fold and to read it again."""

    key: Key
    shard: int
    sequence_hash: str
    family: str | None
    in_complex: bool
    length: int
    measured: int  # residues with a measured area
    labelled: Mapping[str, int] = field(default_factory=dict)  # residues, by target
    informative: frozenset[str] = frozenset()  # the targets that it could teach
    imputable: frozenset[str] = frozenset()  # the targets that it has labels for, once imputed
    in_validation: bool = False  # as the user asked
    hidden: tuple[str, ...] = ()  # tracks to leave out when it is read
    blur: bool = False

    @classmethod
    def of(cls, protein: Protein, shard: int, hidden: Sequence[str] = ()) -> "TrainingProtein":
        """Describe a protein that is stored in this shard."""
        scale = load_scale(DEFAULT_SCALE)  # any will do, to count labels
        labels = {name: target.labels(protein, scale) for name, target in TARGETS.items()}
        labelled = {name: int(np.isfinite(found[:, 0]).sum()) for name, found in labels.items()}
        imputed = with_imputed_labels(protein)
        return cls(
            protein.key,
            shard,
            digest(protein.sequence),
            protein.family,
            protein.in_complex,
            length=len(protein),
            measured=labelled["rsa"],
            labelled=labelled,
            informative=frozenset(n for n in labels if TARGETS[n].is_informative(labels[n])),
            imputable=frozenset(
                n for n, t in TARGETS.items() if np.isfinite(t.labels(imputed, scale)).any()
            ),
            hidden=tuple(hidden),
        )

    def __len__(self) -> int:
        return self.length

    @property
    def size(self) -> int:
        """Its number of labelled residues, by which folds are balanced."""
        return self.measured or max(self.labelled.values(), default=0)


@dataclass(frozen=True)
class TrainingSet:
    """Some of the proteins that are stored in `shards`."""

    shards: Sequence[Shard]
    proteins: Sequence[TrainingProtein]
    sources: Mapping[str, str]  # as in RequiredInputs
    embeddings: EmbeddingStore

    def only(self, proteins: Iterable[TrainingProtein]) -> "TrainingSet":
        """Return a training set of just these proteins, over the same shards."""
        return replace(self, proteins=sorted(proteins, key=lambda p: (p.shard, p.key)))

    def by_shard(self) -> list[list[TrainingProtein]]:
        """Return the proteins of each shard that has any."""
        return [list(group) for _, group in groupby(self.proteins, lambda p: p.shard)]

    def batches(
        self, blocks: Sequence[Block] = (), shuffle: np.random.Generator | None = None
    ) -> Iterator[tuple[list[Protein], Known]]:
        """Yield a shard's proteins at a time, with these blocks' columns if a table has them."""
        by_shard = self.by_shard()
        if shuffle:
            shuffle.shuffle(by_shard)
        for wanted in by_shard:
            yield _read(self.shards[wanted[0].shard], wanted, blocks)

    def read(self) -> Iterator[Protein]:
        """Yield the proteins themselves."""
        return (protein for proteins, _ in self.batches() for protein in proteins)


def _read(
    shard: Shard, wanted: list[TrainingProtein], blocks: Sequence[Block]
) -> tuple[list[Protein], Known]:
    stored = list(read_proteins(shard.proteins.read()))
    places = {protein.key: place for place, protein in enumerate(stored)}
    proteins = [stored[places[indexed.key]].without(indexed.hidden) for indexed in wanted]
    proteins = [blurred(p) if w.blur else p for p, w in zip(proteins, wanted, strict=True)]
    # Training hides and blurs tracks, and then the table's columns are not those of the protein.
    changed = {name for w in wanted for name in (*w.hidden, *[PROFILE] * w.blur)}
    unchanged = [block for block in blocks if block.track not in changed]
    table = _read_feature_table(shard.features, stored, unchanged) if shard.features else {}
    return proteins, {key: [each[places[w.key]] for w in wanted] for key, each in table.items()}


def _read_feature_table(
    part: Location, proteins: list[Protein], blocks: Sequence[Block]
) -> dict[str, list[Array]]:
    wanted = [block for block in blocks if not isinstance(block, StageOutput)]
    data = part.read() if wanted else b""
    ends = np.cumsum([len(protein) for protein in proteins])
    return {block.key: np.split(read_block(data, block), ends[:-1]) for block in wanted}
