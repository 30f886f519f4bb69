"""The keys under which a file and a protein can meet. A lower rank is a closer match."""

from rsa_spark.matching.letters import canonical
from rsa_spark.protein import digest
from rsa_spark.uniprot import accession

BY_ID, BY_ALIAS, BY_SEQUENCE = 0, 1, 2


def match_keys(name: str, sequence: str | None, chain: str | None = None) -> dict[str, int]:
    keys = {}
    if sequence:
        keys[f"sequence:{digest(canonical(sequence))}"] = BY_SEQUENCE
    if uniprot := accession(name):
        keys[f"accession:{uniprot}"] = BY_ALIAS
    if chain:
        for entry in (name, name.upper(), name.lower()):
            keys |= {f"id:{entry}{joint}{chain}": BY_ID for joint in ("", "_", ".", ":", "-")}
    return keys | {f"id:{name}": BY_ID}
