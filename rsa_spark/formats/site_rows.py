"""All that one row of a table says about its protein and its site.

A cell that cannot be read makes the whole row unreadable. It never turns a check off.
"""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.formats.layouts import Columns, Layout
from rsa_spark.formats.sites import (
    BLANKS,
    Flank,
    Site,
    parse_peptide,
    parse_position,
    parse_residues,
    parse_site,
    parse_window,
)

Cells = tuple[str, ...]
_LIST_SEPARATOR = re.compile("[,;]")
# HGVS puts these at the last place where they could be, and a column of positions at the first.
_INDEL = re.compile("fs|del|ins|dup|ext")


class Reading(NamedTuple):
    """A site on one sequence. A row has several if it lists a variant on several transcripts."""

    names: Cells  # of the protein, the most exact first
    site: Site
    flanks: tuple[list[Flank], ...]  # of each list, one must lie around the site


def read_rows(rows: pa.Table, layout: Layout) -> Iterator[list[Reading]]:
    """Yield the readings of each row. An unreadable row has none."""

    groups = layout.protein, layout.site, layout.position, layout.residue
    groups_of_cells = (
        cells_of(rows, columns, layout) for columns in (*groups, layout.window, layout.peptide)
    )
    return map(_readings, *groups_of_cells)


def cells_of(rows: pa.Table, columns: Columns, layout: Layout) -> Iterator[Cells]:
    """Return each row's cells in these columns of its layout."""
    lists = [_column(rows, name, layout.packed) for name in columns]
    return zip(*lists, strict=True) if lists else repeat((), len(rows))


def _column(rows: pa.Table, name: str, packed: str | None) -> list[str]:
    """Return a column's cells, trimmed, with "" for every way of writing a blank."""
    if name in rows.column_names:
        cells = pc.utf8_trim_whitespace(rows[name])
    else:
        pairs = pc.extract_regex(rows[packed], f"(?:^|;){name}=(?P<value>[^;]*)")
        cells = pc.struct_field(pairs, "value").fill_null("")
    cells = pc.if_else(pc.is_in(cells, pa.array(BLANKS)), "", cells)
    return list(cells.to_numpy(zero_copy_only=False).tolist())


def _readings(
    names: Cells, site: Cells, position: Cells, residues: Cells, windows: Cells, peptides: Cells
) -> list[Reading]:
    site_text, position_text = "".join(site), "".join(position)
    sites = [parse_site(site_text) if site_text else parse_position(position_text)]
    if site_text and not sites[0]:
        sites, names = _listed_sites(names, site_text), ()
    readings = []
    for found in sites:
        if found and (position_text or residues):
            found = _with_columns(found, site_text, position_text, residues)
        flanks = _flanks(found, windows, peptides) if found and (windows or peptides) else ()
        if found is None or flanks is None:
            return []
        readings.append(Reading(found.names + names, found, flanks))
    return readings


def _listed_sites(names: Cells, text: str) -> list[Site | None]:
    """Return a list's entries, each with all its names, unless one is merely a second site."""
    entries = [entry.strip() for entry in _LIST_SEPARATOR.split(text)]
    lists = [_LIST_SEPARATOR.split(name) for name in names]
    if entries[1:] and any(len(each) == len(entries) for each in lists):
        # SnpSift and MaxQuant list the proteins in one column, and their sites in another.
        parallel = [
            each if len(each) == len(entries) else [name] * len(entries)
            for name, each in zip(names, lists, strict=True)
        ]
        pairs = zip(zip(*parallel, strict=True), entries, strict=True)
        return [_named(parse_site(entry), its) for its, entry in pairs if entry not in BLANKS]
    # ANNOVAR lists the transcripts on which the protein is not changed too.
    sites = [parse_site(entry) for entry in entries if "p." in entry or ":" not in entry]
    sequences = {site.names[0] for site in sites if site and site.names}
    return [_named(site, names) for site in sites] if len(sequences) == len(sites) else []


def _named(site: Site | None, names: Cells) -> Site | None:
    return site and site._replace(names=site.names + names)


def _with_columns(site: Site, site_text: str, position_text: str, residues: Cells) -> Site | None:
    """Add what the columns of positions and residues expect of the sequence."""
    placed = parse_position(position_text) if position_text else site
    is_range = "-" in position_text
    if not placed or not (placed.position == site.position or is_range or _INDEL.search(site_text)):
        return None
    expected = site.expected
    for cell in filter(None, residues):
        letters = parse_residues(cell, placed.position, is_range)
        if letters is None:
            return None
        expected += ((placed.position, letters),) if letters else ()
    return Site(site.position, expected, site.length or placed.length, site.names)


def _flanks(site: Site, windows: Cells, peptides: Cells) -> tuple[list[Flank], ...] | None:
    found = [
        *(parse_window(cell) for cell in windows if cell),
        *(parse_peptide(cell, site.residue) for cell in peptides if cell),
    ]
    readable = tuple(flanks for flanks in found if flanks)
    return readable if len(readable) == len(found) else None
