"""Which columns of the field's tables hold the protein, the site and the sequence around it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache

from rsa_spark.errors import FormatError

Columns = tuple[str, ...]

_RESIDUE = (
    *("residue", "amino acid", "amino acids", "aa", "wild type"),
    *("ref aa", "aa ref", "ref residue", "reference aa", "wt aa", "wt residue"),
)
_WINDOW = ("sequence window", "flanking sequence", "SITE_+/-7_AA")
_PEPTIDE = ("peptide", "peptide sequence", "modified peptide", "modified sequence")


@dataclass(frozen=True)
class Layout:
    """The names that a kind of table gives its columns. Case and punctuation do not count.

    A * stands for any text. Of `site` and of `position`, the first that a table has is read.
    Of the others, all are.
    """

    name: str
    protein: Columns  # the most exact name first
    site: Columns = ()  # R175H, S15 or 15
    position: Columns = ()  # a number or a range. It gives the site only where that is blank
    residue: Columns = _RESIDUE  # the letters at `position`, or else at the site
    window: Columns = _WINDOW  # the sequence around the site, which is its middle letter
    peptide: Columns = _PEPTIDE
    marks: Columns = ()  # if there are any, a table of this kind has one of them
    packed: str | None = None  # a column of NAME=VALUE; pairs, which stand for further columns
    has_long_rows: bool = False  # whether rows have more cells than the header has names

    @property
    def is_complete(self) -> bool:
        """Whether it has a column for the protein, and one for the site."""
        return bool(self.protein and (self.site or self.position))

    @property
    def columns(self) -> Columns:
        """All the columns that say something about a site."""
        flanks = (*self.window, *self.peptide)
        return (*self.protein, *self.site, *self.position, *self.residue, *flanks)


def _plain(*site: str) -> list[Layout]:
    # `id` often numbers the rows, so it names the protein only if nothing else does.
    proteins = ("protein_id", "accession", "protein", "gene"), ("id",)
    return [Layout("plain", protein, site) for protein in proteins]


# The first that fits a table is used.
LAYOUTS = (
    Layout(
        "MaxQuant",
        protein=("Protein", "Proteins"),
        site=("Position",),
        marks=("Positions within proteins", "Localization prob"),
    ),
    Layout(
        "MaxQuant",
        protein=("Proteins",),
        site=("Positions within proteins",),
        marks=("Positions within proteins",),
    ),
    Layout("DIA-NN", ("Protein",), ("Site",), window=("Sequence",), marks=("Protein.Names",)),
    *_plain("site", "variant"),
    Layout(
        "FragPipe",
        protein=("Protein ID", "Protein"),
        site=("Index",),
        marks=("Peptide", "SequenceWindow"),
    ),
    # Not GENE: the files mix species, whose genes share their names.
    Layout("PhosphoSitePlus", protein=("ACC_ID",), site=("MOD_RSD",)),
    Layout(
        "MAF",
        protein=("ENSP", "Transcript_ID", "SWISSPROT", "Hugo_Symbol"),
        site=("HGVSp_Short", "HGVSp", "Protein_Change", "Amino_Acid_Change"),
        position=("Protein_position",),
        marks=("Hugo_Symbol",),
    ),
    Layout(
        "VEP",
        protein=("ENSP", "Feature", "UNIPROT_ISOFORM", "SWISSPROT", "SYMBOL", "Gene"),
        site=("HGVSp",),
        position=("Protein_position",),
        packed="Extra",
    ),
    Layout(
        "ANNOVAR",
        protein=("Gene.*Gene*",),  # Gene.refGene, Gene.ensGene, Gene.refGeneWithVer
        site=("AAChange.*",),
        has_long_rows=True,
    ),
    Layout("ClinVar", protein=("GeneSymbol", "Gene(s)"), site=("Name",)),
    Layout("SnpSift", protein=("ANN[*].FEATUREID", "ANN[*].GENE"), site=("ANN[*].HGVS_P",)),
    *_plain("position"),
)


def find_layout(
    names: Sequence[str], protein_column: str | None = None, site_column: str | None = None
) -> Layout | None:
    """Return the first layout that fits a header, with only the header's columns, as it has them.

    The two columns that a user may name replace the layout's own.
    """
    candidates = [_as_in_header(layout, names) for layout in LAYOUTS if _is_marked(layout, names)]
    # Those that fit with no help come first: they know the most about the other columns.
    for found in sorted(candidates, key=lambda layout: not layout.is_complete):
        if protein_column:
            found = replace(found, protein=_called(protein_column, names))
        if site_column:
            found = _with_site_column(found, _called(site_column, names))
        if found.is_complete:
            return _refusing_repeats(found, names)
    return None


def _is_marked(layout: Layout, names: Sequence[str]) -> bool:
    return not layout.marks or bool(_present(layout.marks, names))


def _called(column: str, names: Sequence[str]) -> Columns:
    return tuple(name for name in names if name.strip().lower() == column.strip().lower())


def _with_site_column(layout: Layout, column: Columns) -> Layout:
    if column == layout.position:
        return replace(layout, site=())
    # A tool's positions are those of its own sites, and not of any others.
    return replace(layout, site=column, position=layout.position if column == layout.site else ())


def _as_in_header(layout: Layout, names: Sequence[str]) -> Layout:
    packed = _present((layout.packed,), names) if layout.packed else ()
    if packed:
        names = [*names, *(name for name in (*layout.protein, *layout.site) if name not in names)]
    return replace(
        layout,
        protein=_present(layout.protein, names),
        site=_present(layout.site, names)[:1],
        position=_present(layout.position, names)[:1],
        residue=_present(layout.residue, names),
        window=_present(layout.window, names),
        peptide=_present(layout.peptide, names),
        packed=packed[0] if packed else None,
    )


def _present(columns: Columns, names: Sequence[str]) -> Columns:
    return tuple(n for column in columns for n in names if fnmatchcase(_folded(n), _folded(column)))


def _refusing_repeats(layout: Layout, names: Sequence[str]) -> Layout:
    for column in layout.columns:
        if len(_called(column, names)) > 1:
            raise FormatError(f"its header has the column {column.strip().lower()!r} twice")
    return layout


@lru_cache(4096)
def _folded(name: str) -> str:
    return re.sub(r"[^\w*]|_", "", name.lower())
