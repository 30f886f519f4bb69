"""Which of a table's proteins a site is on, going by the names in its row."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.formats.headers import ACCESSION, REFSEQ, UNIPROT, uniprot_accession
from rsa_spark.formats.id_map import unversioned

_GENE, _ID_MAP = "gene", "id_map"
_KINDS_OF_ID = {
    "a RefSeq id": REFSEQ,
    "an Ensembl id": r"ENS[A-Z]*\d{11}",
    "a UniProt accession": rf"{UNIPROT}\b",
    "a date, which a spreadsheet may have made of a gene": r"\d+[-/.](\d+[-/.]\d|[A-Za-z]{3})",
}


class Evidence(IntEnum):
    """What a row holds, or must hold, to show that it is numbered on a sequence."""

    NOTHING = 0
    RESIDUE = 1
    FLANKS = 2


class Candidates(NamedTuple):
    """The proteins that a row's names stand for."""

    proteins: tuple[int, ...] = ()
    matched_by: str | None = None
    needs: Evidence = Evidence.NOTHING
    is_exact: bool = False  # the name is that of one sequence, and not of a gene
    unknown: str | None = None  # a more exact name that nothing knows


class SiteProteins:
    """Finds proteins by the table's own names, and then through an id map."""

    def __init__(self, lookup: ProteinLookup, id_map: Mapping[str, list[str]]) -> None:
        self.lookup, self._id_map = lookup, id_map
        self._by_name = lru_cache(2**17)(self._find)

    def find(self, names: Iterable[str]) -> Candidates:
        """Return the proteins of the first name that is of one sequence, or else of the genes."""
        genes: list[Candidates] = []
        unknown, needs = None, Evidence.NOTHING
        for name in filter(None, map(str.strip, names)):
            found = self._by_name(name)
            if found.is_exact:
                return found._replace(needs=max(needs, found.needs), unknown=unknown)
            if found.proteins:
                genes.append(found)
            elif not genes:
                unknown, needs = unknown or name, max(needs, self._needed_without(name))
        # An accession that UniProt's proteins lack is often another species', with the same gene.
        if not genes or needs == Evidence.FLANKS:
            return Candidates(unknown=unknown)
        sets = [set(found.proteins) for found in genes]
        proteins = tuple(sorted(set.intersection(*sets) or set.union(*sets)))
        return genes[0]._replace(
            proteins=proteins, needs=max(needs, genes[0].needs), unknown=unknown
        )

    def _needed_without(self, unknown: str) -> Evidence:
        if self.lookup.has_uniprot_accessions and re.match(rf"{UNIPROT}\b", unknown):
            return Evidence.FLANKS
        return Evidence.RESIDUE if re.match(ACCESSION, unknown) else Evidence.NOTHING

    def _find(self, name: str) -> Candidates:
        found = self._in_table(name)
        if found.proteins and found.needs < Evidence.FLANKS:
            return found
        if others := self._id_map.get(unversioned(name)):
            # An entry is listed beside its isoform, which is the more exact.
            entries = {other.partition("-")[0] for other in others if "-" in other}
            mapped = _joined(self._in_table(other) for other in others if other not in entries)
            is_exact = bool(re.fullmatch(ACCESSION, name)) and mapped.matched_by != _GENE
            if mapped.proteins or not found.proteins:
                return mapped._replace(matched_by=_ID_MAP, is_exact=is_exact)
        if not found.proteins and len(members := re.split(r"\s*[;,]\s*", name)) > 1:
            found = _joined(map(self._by_name, members))
            return found._replace(needs=max(found.needs, Evidence.RESIDUE))
        return found

    def _in_table(self, name: str) -> Candidates:
        for attempt, needs in _forms(name):
            if proteins := self.lookup.find(attempt):
                kind = self.lookup.kind_of_name(attempt, proteins[0])
                return Candidates(tuple(proteins), kind, needs, is_exact=kind != _GENE)
        return Candidates()


def kind_of_id(name: str) -> str:
    """Return what a name looks like, for a message: "a RefSeq id"."""
    kinds = (kind for kind, pattern in _KINDS_OF_ID.items() if re.match(pattern, name))
    return next(kinds, "a gene or another name")


def _forms(name: str) -> Iterator[tuple[str, Evidence]]:
    """Yield the name, and then the accessions of sequences that may be the same one."""
    yield name, Evidence.NOTHING
    accession = (uniprot_accession(name) or unversioned(name)).upper()
    yield accession, Evidence.RESIDUE if "." in name else Evidence.NOTHING
    if re.fullmatch(UNIPROT, accession) and "-" in accession:
        entry, _, isoform = accession.partition("-")
        # The first isoform is usually the canonical one, but not always.
        yield entry, Evidence.RESIDUE if isoform == "1" else Evidence.FLANKS


def _joined(alternatives: Iterable[Candidates]) -> Candidates:
    """Return the proteins of the alternatives that need the least evidence."""
    known = [found for found in alternatives if found.proteins]
    if not known:
        return Candidates()
    best = min(known, key=lambda found: found.needs)
    proteins = {
        protein for found in known if found.needs == best.needs for protein in found.proteins
    }
    return best._replace(proteins=tuple(sorted(proteins)))
