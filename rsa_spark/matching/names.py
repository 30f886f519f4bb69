"""The keys under which a file and a protein can meet. A lower rank is a closer match."""

import re

from rsa_spark.matching.letters import canonical
from rsa_spark.protein import digest

BY_ID, BY_ALIAS, BY_SEQUENCE = 0, 1, 2

_ACCESSION = r"([OPQ]\d[A-Z\d]{3}\d(?:-\d+)?|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2}(?:-\d+)?)"
# A file name cannot hold "|" everywhere, so scripts replace it.
_UNIPROT_NAME = re.compile(
    rf"(?:sp|tr)[|_-]{_ACCESSION}(?:[|_-][A-Z\d]+_[A-Z\d]+|\|.*)?|AF-{_ACCESSION}-F1-\w+|{_ACCESSION}"
)


def match_keys(name: str, sequence: str | None, chain: str | None = None) -> dict[str, int]:
    keys = {}
    if sequence:
        keys[f"sequence:{digest(canonical(sequence))}"] = BY_SEQUENCE
    if uniprot := _UNIPROT_NAME.fullmatch(name):
        keys[f"accession:{uniprot[1] or uniprot[2] or uniprot[3]}"] = BY_ALIAS
    if chain:
        for entry in (name, name.upper(), name.lower()):
            keys |= {f"id:{entry}{joint}{chain}": BY_ID for joint in ("", "_", ".", ":", "-")}
    return keys | {f"id:{name}": BY_ID}
