"""Adds each site's predictions to a table of variants or sites. It never guesses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.analysis.numbering import NumberedSequences
from rsa_spark.analysis.site_matching import FOUND, NONE, SiteMatcher, Status
from rsa_spark.analysis.site_proteins import SiteProteins
from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.console import counted
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.datasets.text import count_formulas, write_header, write_rows
from rsa_spark.errors import FormatError, UserError, unknown_name
from rsa_spark.formats.id_map import read_id_map
from rsa_spark.formats.layouts import Layout
from rsa_spark.formats.site_table import read_site_table
from rsa_spark.ingest.pipes import PipeCopies
from rsa_spark.protein import Array
from rsa_spark.storage import File, locate

STATUSES = [status.name.lower() for status in Status]
_PREFIX = "rsa_spark_"  # for an added column whose name the user's table already has
_OF_THE_PROTEIN = ("protein_id", "proteome")
_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class AnnotateOptions:
    """The options of `rsa-spark annotate`."""

    protein_column: str | None = None
    site_column: str | None = None
    proteome: str | None = None
    id_map: str | None = None
    columns: Sequence[str] = ()  # to add besides `status`. With none, all are


class Annotations:
    """The columns to add to a table of sites. They are put together a few rows at a time."""

    def __init__(
        self, table: RsaTable, sites: pa.Table, layout: Layout, options: AnnotateOptions
    ) -> None:
        self.names = _added_columns(table, options.columns)
        self._index = table.index.select(_OF_THE_PROTEIN)
        self._matches = matches = _match(table, sites, layout, options)
        is_placed = matches["position"] != NONE
        needed = {"rsa", *self.names} - {*_OF_THE_PROTEIN, "position"}
        self._values, places = table.take(
            matches["protein"][is_placed],
            matches["position"][is_placed],
            [name for name in table.schema.names if name in needed],
        )
        self._row_of_values = np.full(len(matches), NONE)
        self._row_of_values[is_placed] = places
        lacks_rsa = np.append(np.isnan(self._values["rsa"].to_numpy()), False)[self._row_of_values]
        matches["status"][lacks_rsa & np.isin(matches["status"], FOUND)] = Status.NO_VALUE

    def rows(self, start: int = 0, end: int | None = None) -> pa.Table:
        """Return the added columns of these rows.

        Predictions are null unless the residue was found. After a mismatch, `residue` is what the
        sequence really has there.
        """
        matches, rows = self._matches[start:end], self._row_of_values[start:end]
        is_found = matches["status"] != Status.RESIDUE_MISMATCH
        predictions = self._values.take(_nullable(np.where(is_found, rows, NONE)))
        proteins = self._index.take(_nullable(matches["protein"]))
        columns = {
            **{name: predictions[name] for name in predictions.column_names},
            **{name: proteins[name] for name in _OF_THE_PROTEIN},
            "status": pa.DictionaryArray.from_arrays(matches["status"].astype(int), STATUSES),
            "position": _nullable(matches["position"]),
            "matched_by": pa.array(matches["matched_by"], pa.string()),
        }
        if "residue" in columns:
            columns["residue"] = self._values["residue"].take(_nullable(rows))
        return pa.table({name: columns[name] for name in self.names})

    def summary(self) -> list[str]:
        """Return a line that counts each status, and one for each thing that a user should know."""
        counts = np.bincount(self._matches["status"], minlength=len(Status))
        statuses = ", ".join(f"{name} {n:,}" for name, n in zip(STATUSES, counts, strict=True))
        remarks = Counter(filter(None, self._matches["remark"])).most_common()
        return [statuses, *(f"In {counted(n, 'row')}, {remark}" for remark, n in remarks)]


def annotate_file(table: RsaTable, uri: str, file: TextFile, options: AnnotateOptions) -> str:
    """Annotate the table of sites at `uri`, which may be a pipe, into `file`. Return a summary."""
    with _input_file(uri) as source:
        sites, layout = read_site_table(source, options.protein_column, options.site_column)
    added, separator = Annotations(table, sites, layout, options), SEPARATORS[file.format]
    names = [*sites.column_names, *unused_names(added.names, sites.column_names)]
    with file.open() as stream:
        write_header(stream, names, separator)
        for start in range(0, len(sites), _BATCH_ROWS):
            end = start + _BATCH_ROWS
            columns = [*sites[start:end].columns, *added.rows(start, end).columns]
            write_rows(stream, pa.table(columns, names), separator)
    used = (name for name in (*layout.columns, layout.packed) if name in sites.column_names)
    lines = [
        f"{counted(len(sites), 'site')} in the {layout.name} layout, "
        f"by the columns {', '.join(map(repr, used))}",
        *added.summary(),
    ]
    if formulas := sum(map(count_formulas, [pa.array(names), *sites.columns])):
        lines.append(
            f"{counted(formulas, 'cell')} gained a leading apostrophe, "
            "so that a spreadsheet shows text and runs no formula"
        )
    return ".\n".join(lines)


def unused_names(added: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Return the added columns' names, changed where needed to leave the user's columns alone."""
    names, used = [], set(taken)
    for name in added:
        while name in used:
            name = _PREFIX + name
        names.append(name)
    return names


def _added_columns(table: RsaTable, chosen: Sequence[str]) -> list[str]:
    known = ["status", *table.schema.names, "matched_by"]
    wanted = [name.strip() for listed in chosen for name in listed.split(",") if name.strip()]
    for name in wanted:
        if name not in known:
            raise unknown_name("column", name, known)
    return list(dict.fromkeys(["status", *(wanted or known)]))


def _match(table: RsaTable, sites: pa.Table, layout: Layout, options: AnnotateOptions) -> Array:
    id_map = {}
    if options.id_map:
        with _input_file(options.id_map) as file:
            id_map = read_id_map(file)
    proteins = SiteProteins(ProteinLookup(table.index, options.proteome), id_map)
    return SiteMatcher(proteins, NumberedSequences(table)).match(sites, layout)


@contextmanager
def _input_file(uri: str) -> Iterator[File]:
    """Yield a file or a copy of a pipe, and name it in any FormatError."""
    pipes = PipeCopies()
    file = pipes.file_for(uri).stat()
    if file is None:
        raise UserError(f"There is no file {locate(uri)}.")
    try:
        yield file
    except FormatError as error:
        raise UserError(f"{uri}: {error}.") from None


def _nullable(numbers: Array) -> pa.Array:
    return pa.array(np.ascontiguousarray(numbers), mask=numbers == NONE)
