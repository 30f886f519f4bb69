"""Which evidence is about which protein. It holds names and hashes, never tracks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from rsa_spark.formats.kinds import LABEL_KINDS
from rsa_spark.matching.assembly import Evidence
from rsa_spark.matching.names import BY_SEQUENCE, match_keys
from rsa_spark.protein import Key, Protein, Reject

Uid = tuple[str, int]


@dataclass(frozen=True)
class Card:
    uid: Uid
    kind: str
    round: int
    own_id: str
    keys: dict[str, int]
    fault: str | None

    @classmethod
    def of(cls, item: Evidence) -> "Card":
        reading = item.reading
        keys = match_keys(item.name, reading.sequence, reading.chain)
        if reading.fault and item.kind in LABEL_KINDS:  # its chains cannot be known
            for chain in ascii_uppercase:
                keys |= match_keys(item.name, None, chain)
        return cls(item.uid, item.kind, item.round, item.own_id, keys, reading.fault)


@dataclass(frozen=True)
class Link:
    uid: Uid
    kind: str
    protein: Key
    rank: int


class Directory:
    def __init__(self, cards: Iterable[Card]) -> None:
        self._by_key: dict[str, list[tuple[Card, int]]] = defaultdict(list)
        for card in sorted(cards, key=lambda card: (-card.round, card.uid)):
            for key, rank in card.keys.items():
                listed = self._by_key[key]
                # Of many files for one sequence, one of each kind is enough.
                if rank < BY_SEQUENCE or all(other.kind != card.kind for other, _ in listed):
                    listed.append((card, rank))

    def links(self, record: Protein | Reject) -> Iterator[Link]:
        sequence = record.sequence if isinstance(record, Protein) else None
        for key, own_rank in match_keys(record.id, sequence).items():
            for card, rank in self._by_key.get(key, ()):
                yield Link(card.uid, card.kind, (record.proteome, record.id), max(rank, own_rank))


def destinations(links: Iterable[Link]) -> dict[Uid, dict[Key, int]]:
    """Each piece of evidence's proteins, and how closely it matched them."""
    found: dict[Uid, dict[Key, int]] = defaultdict(dict)
    served = set()
    for link in sorted(links, key=lambda link: link.rank):
        ranks = found.get(link.uid, {})
        if link.rank < BY_SEQUENCE:
            served.add((link.protein, link.kind))
        elif ranks and (link.kind in LABEL_KINDS or (link.protein, link.kind) in served):
            continue  # a twin may borrow a profile that it lacks, but labels count only once
        found[link.uid].setdefault(link.protein, link.rank)
    return dict(found)
