"""What FASTA headers from UniProt, Ensembl, GENCODE and NCBI say about a protein."""

import re
from typing import NamedTuple

UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})(?:-\d+)?"
REFSEQ, ENSEMBL = r"[ANWXY][MP]_\d{6,9}", r"ENS[A-Z]*[PT]\d{11}"
# Of one protein or transcript, and so of one way to number the residues.
ACCESSION = rf"(?:{UNIPROT}|{REFSEQ}|{ENSEMBL})(?:\.\d+)?"

# A file name cannot hold "|" everywhere, so scripts replace it. NCBI adds a version.
_UNIPROT_NAME = re.compile(
    rf"(?:gi\|\d+\|)?(?:sp|tr)[|_-]({UNIPROT})(?:\.\d+)?(?:[|_-][A-Z\d]+_[A-Z\d]+|\|.*)?"
    rf"|AF-({UNIPROT})-F1-\w+|({UNIPROT})"
)
_ENSEMBL_ID = re.compile(r"ENS[A-Z]*P\d{11}(\.\d+)?(?=$|\|)")
_NCBI_ID = re.compile(
    r"(?:^|\|)((?:[ANWXY]P_\d{6,9}(?:\.\d+)?|[A-Z]{3}\d{5,7}\.\d+))(?:$|\|)"  # RefSeq, GenBank
)
_NCBI_FIELD = re.compile(r"\[protein_id=([^]]+)\]")
_GENCODE_FIELDS, _GENCODE_GENE = 8, 6

# In the text after the id, the first pattern that matches gives the value.
_GENE = [
    re.compile(pattern)
    for pattern in (
        r"\bGN=(.+?)(?= [A-Z]{2}=|$)",  # UniProt
        r"\bgene_symbol:(\S+)",  # Ensembl
        r"\[gene=(.+?)\](?= |\[\w+=|$)",  # NCBI's translated coding sequences
        r"^(\S+) \[organism=.*\[GeneID=",  # NCBI Datasets
        r"(?:^| )gene:(\S+)",  # Ensembl, for a gene with no symbol
    )
]
_DESCRIPTION = [
    re.compile(pattern)
    for pattern in (
        r"^(.*?) ?\b(?:OS|OX|GN)=",
        r"\bdescription:(.*?)(?: ?\[Source:|$)",
        r"\[protein=(.+?)\](?: \[|$)",
        r"^()(?:pep[ :].*\bgene:|\[\w+=|\S+ \[organism=)",  # fields, and no description among them
        r"^(.*?)(?: \[[^][]+\])?$",  # NCBI ends with the organism
    )
]


class Names(NamedTuple):
    """A protein's names besides its id. A name that the header does not give is empty."""

    accession: str
    gene: str
    description: str


def parse_header(protein_id: str, header: str) -> Names:
    """Return the names in a FASTA header, given its first word and the rest of it."""
    gene, fields = _first_match(_GENE, header), protein_id.split("|")
    if ensembl := _ENSEMBL_ID.match(protein_id):
        accession = ensembl[0]
        gene = fields[_GENCODE_GENE] if len(fields) >= _GENCODE_FIELDS else gene
    elif ncbi := _NCBI_FIELD.search(header) or _NCBI_ID.search(protein_id):
        accession = ncbi[1]
    else:
        accession = uniprot_accession(protein_id) or ""
    return Names(accession, gene, _first_match(_DESCRIPTION, header))


def uniprot_accession(name: str) -> str | None:
    """Return the accession in a FASTA id, an AlphaFold file's stem or a bare accession."""
    match = _UNIPROT_NAME.fullmatch(name)
    return (match[1] or match[2] or match[3]) if match else None


def uniprot_entry_name(protein_id: str) -> str | None:
    """Return the entry name in a FASTA id: P53_HUMAN for sp|P04637|P53_HUMAN."""
    match = re.fullmatch(r"(?:gi\|\d+\|)?(?:sp|tr)\|[^|]+\|([^|]+)", protein_id)
    return match[1] if match else None


def _first_match(patterns: list[re.Pattern[str]], header: str) -> str:
    for pattern in patterns if header else ():
        if match := pattern.search(header):
            return match[1].strip()
    return ""
