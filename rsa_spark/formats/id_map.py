"""Tables that pair the names of one protein: UniProt's id-mapping files, or any two columns."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rsa_spark.errors import FormatError
from rsa_spark.formats.headers import UNIPROT
from rsa_spark.formats.sheet import DELIMITERS, lines_of
from rsa_spark.formats.sites import BLANKS
from rsa_spark.formats.text import MAX_FILE_BYTES
from rsa_spark.formats.workbook import read_sheets
from rsa_spark.storage import File

# Of idmapping.dat's kinds of id, those that may name a site's protein. The others include ids of
# families and clusters, and numbers that collide with one another.
_PROTEIN_IDS = {"RefSeq", "Ensembl_PRO", "EnsemblGenome_PRO"}
_OTHER_IDS = {
    *("RefSeq_NT", "Ensembl_TRS", "EnsemblGenome_TRS", "CCDS", "UniProtKB-ID"),
    *("Ensembl", "EnsemblGenome", "GeneID", "HGNC"),
    *("Gene_Name", "Gene_Synonym", "Gene_OrderedLocusName", "Gene_ORFName"),
}
# The same in idmapping_selected.tab, by their places among its columns.
_SELECTED = {1: "UniProtKB-ID", 2: "GeneID", 3: "RefSeq", 18: "Ensembl", 19: "Ensembl_TRS"}
_SELECTED |= {20: "Ensembl_PRO"}
_SELECTED_WIDTH = 22
_FIRST_ROWS = 50


def read_id_map(file: File) -> dict[str, list[str]]:
    """Return the names that each name stands for, by its `unversioned` form."""
    csv.field_size_limit(MAX_FILE_BYTES)
    others = defaultdict(list)
    try:
        for name, other in chain.from_iterable(map(_pairs, read_sheets(file))):
            others[unversioned(name)].append(other)
    except csv.Error as error:
        raise FormatError(f"it cannot be read: {error}") from None
    if not others:
        raise FormatError("it pairs no names")
    return others


def unversioned(name: str) -> str:
    """Return a name in lower case, without the version that an accession may end in."""
    stem, dot, version = name.rpartition(".")
    # Not a worm's gene such as F35G12.3, or a plant's isoform such as AT1G01010.2.
    is_accession = dot and version.isdigit() and re.fullmatch(rf"{UNIPROT}|\D+\d{{5,}}", stem)
    return (stem if is_accession else name).casefold()


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    head = list(islice(lines_of(text), _FIRST_ROWS))
    # A title may lack the delimiter, and a cell may hold another.
    usual = (each for each in DELIMITERS if 2 * sum(each in line for line in head) >= len(head))
    delimiter = next(usual, "\t")
    rows = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    first = list(csv.reader(head, delimiter=delimiter, skipinitialspace=True))
    if any(len(row) == 3 and row[1] in _PROTEIN_IDS | _OTHER_IDS for row in first):
        return _uniprot_pairs(row for row in rows if len(row) == 3)
    if any(len(row) == _SELECTED_WIDTH and re.fullmatch(UNIPROT, row[0]) for row in first[:1]):
        return _uniprot_pairs(
            [row[0], kind, name]
            for row in rows
            for place, kind in _SELECTED.items()
            for name in _listed("".join(row[place : place + 1]))
        )
    # UniProt's website adds any number of columns after these two.
    if any(row[:2] == ["From", "Entry"] for row in first):
        return _both_ways(row[:2] for row in rows)
    return _both_ways(rows)


def _uniprot_pairs(rows: Iterable[list[str]]) -> Iterator[tuple[str, str]]:
    for accession, kind, name in rows:
        if kind in _PROTEIN_IDS:  # so that a table of RefSeq's proteins is found by UniProt's ids
            yield accession, name
        if kind in _PROTEIN_IDS or kind in _OTHER_IDS:
            yield name, accession


def _both_ways(rows: Iterable[list[str]]) -> Iterator[tuple[str, str]]:
    for number, row in enumerate(rows, 1):
        cells = [cell for cell in row if cell.strip()]
        if len(cells) > 2 and not cells[0].startswith("#"):
            raise FormatError(
                f"line {number} has {len(cells)} cells. Give a table of two columns, or UniProt's "
                "idmapping.dat or idmapping_selected.tab"
            )
        for one in _listed(cells[0]) if len(cells) == 2 else ():
            for other in _listed(cells[1]):
                yield from ((one, other), (other, one))


def _listed(cell: str) -> list[str]:
    return [name for name in map(str.strip, re.split("[;,]", cell)) if name not in BLANKS]
