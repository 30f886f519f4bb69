"""UniProt's accessions, by which a protein is often named."""

import re

_ACCESSION = r"([OPQ]\d[A-Z\d]{3}\d(?:-\d+)?|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2}(?:-\d+)?)"
# A file name cannot hold "|" everywhere, so scripts replace it.
_NAME = re.compile(
    rf"(?:sp|tr)[|_-]{_ACCESSION}(?:[|_-][A-Z\d]+_[A-Z\d]+|\|.*)?|AF-{_ACCESSION}-F1-\w+|{_ACCESSION}"
)


def accession(name: str) -> str | None:
    """Of a FASTA id, an AlphaFold file's stem or a bare accession."""
    match = _NAME.fullmatch(name)
    return (match[1] or match[2] or match[3]) if match else None
