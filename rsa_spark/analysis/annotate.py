"""Adds each site's predictions to a table of variants or sites. It never guesses."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.console import counted
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.sites import (
    PROTEIN_COLUMNS,
    SITE_COLUMNS,
    Site,
    choose_column,
    parse_site,
    read_sites,
    residue_letter,
)
from rsa_spark.ingest.pipes import PipeCopies
from rsa_spark.protein import Array
from rsa_spark.storage import locate

STATUSES = ("ok", "unknown_protein", "ambiguous", "out_of_range", "residue_mismatch", "unreadable")
_OK, _UNKNOWN_PROTEIN, _AMBIGUOUS, _OUT_OF_RANGE, _MISMATCH, _UNREADABLE = range(len(STATUSES))
_PREFIX = "rsa_spark_"  # for an added column whose name the user's table already has


def annotate_sites(
    table: RsaTable,
    proteins: Sequence[str],
    sites: Sequence[str],
    residues: Sequence[str] | None = None,
    *,
    proteome: str | None = None,
) -> pa.Table:
    """Return `status` and the RSA table's columns, with a row for each protein name and site.

    `residues` are letters to check, for sites that are bare numbers. Predictions are null unless
    the status is `ok`. After a mismatch, `residue` is what the sequence really has there.
    """
    find, parse = cache(ProteinLookup(table.index, proteome).find), cache(parse_site)
    parsed = [parse(site) for site in sites]
    for row, code in enumerate(residues or ()):
        if (site := parsed[row]) and not site.residue:
            parsed[row] = Site(site.position, residue_letter(code))
    candidates = [find(name) if site else [] for name, site in zip(proteins, parsed, strict=True)]
    counts = np.array([len(found) for found in candidates], int)

    # One pair for each site and each protein that it may be in.
    site_of = np.repeat(np.arange(len(parsed)), counts)
    protein_of = np.array([number for found in candidates for number in found], int)
    position = np.array([site.position if site else 0 for site in parsed], int)[site_of]
    expected = np.array([(site and site.residue) or "" for site in parsed], "U1")[site_of]
    in_range = (position >= 1) & (position <= table.index["length"].to_numpy()[protein_of])
    rows = table.take(protein_of[in_range], position[in_range])
    actual = np.full(len(site_of), "", "U1")
    actual[in_range] = rows["residue"].to_pylist()

    # A bare number cannot choose among proteins.
    is_unchecked = (expected == "") & (counts[site_of] == 1)
    fits = in_range & (is_unchecked | (actual == expected))
    is_only_fit = fits & (np.bincount(site_of, fits, len(parsed))[site_of] == 1)
    is_chosen = is_only_fit | (counts[site_of] == 1)
    status = np.where(counts == 0, _UNKNOWN_PROTEIN, _AMBIGUOUS)
    status[[site is None for site in parsed]] = _UNREADABLE
    pair_status = np.select([fits, in_range], [_OK, _MISMATCH], _OUT_OF_RANGE)
    status[site_of[is_chosen]] = pair_status[is_chosen]

    def by_site(values: Array, pairs: Array) -> pa.Array:
        """Spread these pairs' values over the sites, with null for the other sites."""
        spread = np.full(len(parsed), -1)
        spread[site_of[pairs]] = values[pairs]
        return pa.array(spread, mask=spread < 0)

    row_of = np.cumsum(in_range) - 1
    known_protein = table.index.take(by_site(protein_of, is_chosen))
    known_residue = rows.select(["position", "residue"]).take(by_site(row_of, is_chosen & in_range))
    predictions = rows.take(by_site(row_of, is_only_fit))
    return pa.table(
        {
            "status": pa.array(STATUSES).take(status.astype(int)),
            **{name: predictions[name] for name in predictions.column_names},
            **{name: known_protein[name] for name in ("protein_id", "proteome")},
            **{name: known_residue[name] for name in known_residue.column_names},
        }
    )


def unused_names(added: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return the added columns' names, changed where needed to leave the user's columns alone."""
    names, used = [], set(taken)
    for name in added:
        while name in used:
            name = _PREFIX + name
        names.append(name)
    return names


def site_columns(names: list[str], protein: str | None, site: str | None) -> list[int]:
    """Return the places of a table's protein column, site column and, if it has one, `residue`."""
    wanted = _wanted_columns(protein, site)
    has_residue = (
        "residue" in (name.strip().lower() for name in names) and ("residue",) not in wanted
    )
    try:
        return [choose_column(names, each) for each in (*wanted, *[("residue",)] * has_residue)]
    except FormatError as error:
        raise UserError(f"The table of sites cannot be used: {error}.") from None


def annotate_file(
    table: RsaTable,
    uri: str,
    file: TextFile,
    protein_column: str | None,
    site_column: str | None,
    proteome: str | None,
) -> str:
    """Annotate the table of sites at `uri`, which may be a pipe, into `file`. Return a summary."""
    pipes = PipeCopies()
    source = pipes.file_for(uri).stat()
    if source is None:
        raise UserError(f"There is no file {locate(uri)}.")
    try:
        sites = read_sites(source, *_wanted_columns(protein_column, site_column))
    except FormatError as error:
        raise UserError(f"{uri}: {error}.") from None
    places = site_columns(sites.names, protein_column, site_column)
    added = annotate_sites(table, *(sites.columns[place] for place in places), proteome=proteome)
    names = [*sites.names, *unused_names(added.column_names, sites.names)]
    columns = [*(pa.array(cells, pa.string()) for cells in sites.columns), *added.columns]
    with file.open() as stream:
        write_header(stream, names, SEPARATORS[file.format])
        write_rows(stream, pa.table(columns, names), SEPARATORS[file.format])
    used = " and ".join(repr(sites.names[place]) for place in places)
    return f"{counted(len(added), 'site')}, by the columns {used}.\n{_count_statuses(added)}"


def _wanted_columns(
    protein: str | None, site: str | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return (
        (protein.strip().lower(),) if protein else PROTEIN_COLUMNS,
        (site.strip().lower(),) if site else SITE_COLUMNS,
    )


def _count_statuses(annotations: pa.Table) -> str:
    counts = Counter(annotations["status"].to_pylist())
    return ", ".join(f"{status} {counts[status]:,}" for status in STATUSES)
