"""Finds proteins by id, accession, UniProt entry name or gene."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from rsa_spark.errors import UserError, did_you_mean, unknown_name
from rsa_spark.formats.headers import uniprot_accession, uniprot_entry_name
from rsa_spark.protein import Array

_MAX_SUGGESTED_FROM, _MAX_LISTED = 50_000, 10
_KINDS = ("accession", "accession", "id", "entry_name", "gene")  # with its version, and without


class ProteinLookup:
    """Answers with row numbers of an RSA table's index. With `proteome`, only that is searched."""

    def __init__(self, index: pa.Table, proteome: str | None = None) -> None:
        self._ids, self._proteomes, self._accessions, self._genes = (
            index[name].to_pylist() for name in ("protein_id", "proteome", "accession", "gene")
        )
        if proteome is not None and proteome not in self._proteomes:
            raise unknown_name("proteome", proteome, sorted(set(self._proteomes)))
        self.proteins = [n for n, name in enumerate(self._proteomes) if proteome in (None, name)]

    def find(self, name: str) -> list[int]:
        """Return the proteins that a name fits. An exact id or accession hides the others."""
        name = name.strip()
        if exact := self._exact.get(name):
            return exact
        found = self._any_case.get(name.casefold(), [])
        if found[1:] and not self.spans_proteomes(found):  # a fly's dl and Dl are two genes
            return [number for number in found if self._genes[number] == name] or found
        return found

    def kind_of_name(self, name: str, protein: int) -> str:
        """Return which of a protein's names this is: id, accession, entry_name or gene."""
        if name == self._ids[protein] != self._accessions[protein]:
            return "id"
        return _KINDS[self._names(protein).index(name.strip().casefold())]

    def spans_proteomes(self, proteins: Iterable[int]) -> bool:
        """Return whether these proteins are in more than one proteome."""
        return len({self._proteomes[number] for number in proteins}) > 1

    def isoform_tiers(self, proteins: Sequence[int]) -> list[list[int]]:
        """Return one gene's canonical proteins and then its others, or [] for several genes.

        Only UniProt says which protein is canonical: Swiss-Prot's, with no isoform number.
        """
        if not proteins[1:]:
            return [list(proteins)]
        genes = {self._genes[n] or self._accessions[n].partition("-")[0] or n for n in proteins}
        if len(genes) > 1 or self.spans_proteomes(proteins):
            return []
        canonical = [number for number in proteins if self._is_canonical(number)]
        others = [number for number in proteins if number not in canonical]
        return [tier for tier in (canonical, others) if tier]

    @cached_property
    def has_uniprot_accessions(self) -> bool:
        """Whether any of the proteins is UniProt's."""
        return any(uniprot_accession(self._accessions[number]) for number in self.proteins)

    def find_each(self, names: Iterable[str]) -> Array:
        """Return every protein that one of these names fits. Each name must fit some protein."""
        return np.array([number for name in names for number in self._require(name)], int)

    def find_one(self, name: str) -> int:
        """Return the one protein that a name fits, or raise a UserError that lists the choices."""
        found = self._require(name)
        found = [number for number in found if self._ids[number] == name] or found
        found = next(iter(self.isoform_tiers(found)), found)
        if len(found) > 1:
            choices = [f"{self._ids[n]} in {self._proteomes[n]}" for n in found[:_MAX_LISTED]]
            raise UserError(
                f"{name!r} fits {len(found)} proteins. Name one, by its id and --proteome: "
                f"{', '.join(sorted(choices))}."
            )
        return found[0]

    def _require(self, name: str) -> list[int]:
        if found := self.find(name) or self._without_species.get(name.strip().casefold()):
            return found
        some = self.proteins[:_MAX_SUGGESTED_FROM]
        known = [names[n] for names in (self._ids, self._accessions, self._genes) for n in some]
        hint = did_you_mean(name, filter(None, known))
        genes = "" if any(self._genes) else " It has no gene names: use an id or an accession."
        raise UserError(f"The table has no protein {name!r}.{hint or genes}")

    def _names(self, protein: int) -> list[str]:
        """Return the protein's name of each of the _KINDS, in lower case."""
        protein_id, accession = self._ids[protein], self._accessions[protein]
        entry = uniprot_entry_name(protein_id) or ""
        names = [accession, accession.partition(".")[0], protein_id, entry, self._genes[protein]]
        return [name.casefold() for name in names]

    def _is_canonical(self, protein: int) -> bool:
        accession, is_trembl = self._accessions[protein], self._ids[protein].startswith("tr|")
        return bool(uniprot_accession(accession)) and "-" not in accession and not is_trembl

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _grouped(((self._ids[n], self._accessions[n]), n) for n in self.proteins)

    @cached_property
    def _any_case(self) -> dict[str, list[int]]:
        return _grouped((self._names(n), n) for n in self.proteins)

    @cached_property
    def _without_species(self) -> dict[str, list[int]]:
        """P53 for P53_HUMAN. It may be another protein's gene, so it needs the genes to be known.

        In yeast, the gene HIS2 is HIS9_YEAST, and HIS2_YEAST is the gene HIS4. It may also be
        another's alias, as TAZ is WWTR1's, so it serves only where a person sees what was found.
        """
        with_genes = {self._proteomes[n] for n in self.proteins if self._genes[n]}
        return _grouped(
            ([entry.rpartition("_")[0].casefold()], n)
            for n in self.proteins
            if self._proteomes[n] in with_genes and (entry := uniprot_entry_name(self._ids[n]))
        )


def _grouped(named: Iterable[tuple[Iterable[str], int]]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for names, number in named:
        for name in set(names) - {""}:
            groups[name].append(number)
    return dict(groups)
