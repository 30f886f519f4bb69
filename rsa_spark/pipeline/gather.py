"""Reads every input on the executors, and joins what the files say into proteins.

These are RDDs, not frames: until a protein is whole, its pieces have no common schema.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark import RDD, SparkContext, StorageLevel

from rsa_spark.formats.kinds import FASTA, LABEL_KINDS, READERS, TABLE
from rsa_spark.inputs.evidence import LabelOptions, read_evidence
from rsa_spark.inputs.listing import Inputs
from rsa_spark.inputs.records import SPAN_BYTES, merge_records, read_records, spans
from rsa_spark.inputs.source import PROTEINS, Skipped, Source
from rsa_spark.matching.assembly import Evidence, assemble, own_protein
from rsa_spark.matching.directory import Card, Directory, Uid, destinations
from rsa_spark.protein import Key, Protein, Reject

Record = Protein | Reject
_WHOLE_SEQUENCE_KINDS = tuple(kind for kind in READERS if kind not in LABEL_KINDS)


def gather(
    context: SparkContext, inputs: Inputs, options: LabelOptions
) -> tuple["RDD[Record]", list[Skipped]]:
    """Each protein once, whole or rejected, and the files that were of no use."""
    bringing = [source for source in inputs.sources if source.kind in (FASTA, PROTEINS)]
    describing = [source for source in inputs.sources if source.kind not in (FASTA, PROTEINS)]
    narrow, width = _partitions(context, bringing), _partitions(context, inputs.sources)
    pieces = [span for source in bringing for span in spans(source)]
    read = _spread(context, pieces, narrow, read_records)
    records = read.groupBy(_key, narrow).values().map(merge_records)
    if not describing:
        return records, inputs.skipped

    found = _spread(context, describing, width, partial(read_evidence, options=options))
    evidence = found.persist(StorageLevel.DISK_ONLY).filter(lambda item: isinstance(item, Evidence))
    listed = found.map(lambda item: Card.of(item) if isinstance(item, Evidence) else item).collect()
    cards = [item for item in listed if isinstance(item, Card)]
    directory = context.broadcast(Directory(cards))

    def linked(known: "RDD[Record]") -> dict[Uid, dict[Key, int]]:
        return destinations(known.flatMap(lambda record: directory.value.links(record)).collect())

    links = linked(records) if bringing else {}
    if all(source.kind != FASTA for source in bringing):
        # Structures come second, so that they can label the proteins that the others bring.
        for kinds in (_WHOLE_SEQUENCE_KINDS, LABEL_KINDS):
            if orphans := {card.uid for card in cards if card.kind in kinds} - links.keys():
                records = records.union(_own_proteins(evidence, orphans, width))
                links = linked(records)
    skipped = [*inputs.skipped, *(item for item in listed if isinstance(item, Skipped))]
    unmatched = {_unmatched(card) for card in cards if card.uid not in links}
    return _assembled(records, evidence, links, width), sorted([*skipped, *unmatched])


def _partitions(context: SparkContext, sources: Sequence[Source]) -> int:
    by_size = math.ceil(sum(source.file.size for source in sources) / SPAN_BYTES)
    return max(context.defaultParallelism, by_size)


def _spread(
    context: SparkContext, items: Sequence[Any], width: int, read: Callable[[Any], Iterable[Any]]
) -> "RDD[Any]":
    """Dealt like cards, because files of one kind and cost are listed together."""
    hands = [items[start::width] for start in range(min(width, len(items)))]
    dealt = context.parallelize(hands, max(len(hands), 1))
    return dealt.flatMap(lambda hand: (result for item in hand for result in read(item)))


def _own_proteins(evidence: "RDD[Evidence]", orphans: set[Uid], width: int) -> "RDD[Record]":
    shared = evidence.context.broadcast(orphans)
    chosen = evidence.filter(lambda item: item.uid in shared.value)
    return chosen.groupBy(lambda item: item.own_id, width).map(lambda pair: own_protein(*pair))


def _assembled(
    records: "RDD[Record]", evidence: "RDD[Evidence]", links: dict[Uid, dict[Key, int]], width: int
) -> "RDD[Record]":
    shared = records.context.broadcast(links)  # in a closure, every task would unpack it anew

    def addressed(item: Evidence) -> list[tuple[Key, Evidence]]:
        ranks = shared.value.get(item.uid, {})
        return [(key, replace(item, rank=rank)) for key, rank in ranks.items()]

    def whole(pair: tuple[Iterable[Record], Iterable[Evidence]]) -> Record:
        record = merge_records(pair[0])
        return assemble(record, pair[1]) if isinstance(record, Protein) else record

    return records.keyBy(_key).cogroup(evidence.flatMap(addressed), width).values().map(whole)


def _key(record: Record) -> Key:
    return record.proteome, record.id


def _unmatched(card: Card) -> Skipped:
    reason = f"{card.own_id} matches no protein, by id, accession or sequence"
    if card.fault and card.kind != TABLE:
        reason += f", and {card.fault}"
    return Skipped(card.uid[0], reason)
