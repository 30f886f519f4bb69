"""Stretches of a protein that are exposed, buried or disordered."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Literal
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from rsa_spark.analysis.smoothing import moving_mean
from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.console import counted
from rsa_spark.datasets.rsa import DISORDER_CUTOFF
from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.errors import UserError
from rsa_spark.protein import Array

log = logging.getLogger(__name__)

Kind = Literal["exposed", "buried", "disordered"]
REGION_FORMATS = ("tsv", "csv", "gff3")

_AVERAGED = ("rsa", "confidence", "disorder", "plddt")
# Terms of the Sequence Ontology, which has none for a stretch that is exposed or buried.
_GFF_TYPES = {"disordered": "intrinsically_unstructured_polypeptide_region"}


@dataclass(frozen=True)
class RegionRule:
    """A region is a run of residues whose windows' means reach the cut-off, or stay below it."""

    kind: Kind
    window: int
    cutoff: float
    min_length: int

    def __post_init__(self) -> None:
        if self.window % 2 == 0:
            raise UserError(f"The window is centred, so it must be odd, unlike {self.window}.")


DEFAULT_RULES = {
    rule.kind: rule
    for rule in (
        RegionRule("exposed", window=7, cutoff=0.35, min_length=7),
        RegionRule("buried", window=7, cutoff=0.15, min_length=5),
        RegionRule("disordered", window=9, cutoff=DISORDER_CUTOFF, min_length=10),
    )
}


def find_regions(table: RsaTable, rule: RegionRule, proteins: Array | None) -> Iterator[pa.Table]:
    """Yield the regions of these proteins, or of all, with one table for each part."""
    averaged = [name for name in _AVERAGED if name in table.schema.names]
    columns = ["protein_id", "proteome", "position", "residue", *averaged]
    index = table.index if proteins is None else table.index.take(np.unique(proteins))
    seen = without_values = 0
    for rows in table.rows(proteins, columns):
        starts = np.flatnonzero(rows["position"].to_numpy() == 1)
        values = _signal(rows, rule.kind)
        without_values += np.logical_and.reduceat(np.isnan(values), starts).sum()
        first, last = _runs(values, starts, rule)
        owners = index.take(seen + np.searchsorted(starts, first, side="right") - 1)
        seen += len(starts)
        yield _described(rows, first, last, owners, rule.kind, averaged)
    if rule.kind == "disordered" and without_values == seen:
        raise UserError(f"{table.folder} has no disorder. Score with a model that predicts it.")
    if without_values:
        missing = counted(without_values, "protein")
        log.warning("No value to look for %s regions in, for %s.", rule.kind, missing)


def write_regions(parts: Iterable[pa.Table], file: TextFile) -> int:
    """Write regions as a table or as GFF3. Return how many there were."""
    count = 0
    with file.open() as stream:
        for number, regions in enumerate(parts):
            if file.format == "gff3":
                stream.write(b"" if number else b"##gff-version 3\n")
                _write_gff(stream, regions, count)
            else:
                if number == 0:
                    write_header(stream, regions.column_names, SEPARATORS[file.format])
                write_rows(stream, regions, SEPARATORS[file.format])
            count += len(regions)
    return count


def _signal(rows: pa.Table, kind: Kind) -> Array:
    if kind != "disordered":
        return np.asarray(rows["rsa"].to_numpy())
    disorder = rows["disorder"].to_numpy()
    if "plddt" in rows.column_names:  # a predicted structure shows disorder as low confidence
        disorder = np.where(np.isnan(disorder), 1 - rows["plddt"].to_numpy() / 100, disorder)
    return np.asarray(disorder)


def _runs(values: Array, protein_starts: Array, rule: RegionRule) -> tuple[Array, Array]:
    """Return the first and last row of each region. A residue with no value is in none."""
    means = moving_mean(values, rule.window, protein_starts)
    is_inside = means < rule.cutoff if rule.kind == "buried" else means >= rule.cutoff
    joins_previous = is_inside & np.roll(is_inside, 1)
    joins_previous[protein_starts] = False
    first = np.flatnonzero(is_inside & ~joins_previous)
    last = np.flatnonzero(is_inside & ~np.roll(joins_previous, -1))
    is_long = last - first + 1 >= rule.min_length
    return first[is_long], last[is_long]


def _described(
    rows: pa.Table, first: Array, last: Array, owners: pa.Table, kind: Kind, averaged: list[str]
) -> pa.Table:
    letters, positions = sequence_of(rows), rows["position"].to_numpy()
    sequences = [letters[start : end + 1] for start, end in zip(first, last, strict=True)]

    def means(values: Array) -> pa.Array:
        sums, counts = (
            np.r_[0, np.cumsum(v, dtype=float)] for v in (np.nan_to_num(values), ~np.isnan(values))
        )
        with np.errstate(invalid="ignore"):
            mean = (sums[last + 1] - sums[first]) / (counts[last + 1] - counts[first])
        return pa.array(mean.round(4), from_pandas=True)

    return pa.table(
        {
            "protein_id": owners["protein_id"],
            "kind": pa.repeat(kind, len(first)),
            "start": positions[first],
            "end": positions[last],
            "length": last - first + 1,
            "sequence": pa.array(sequences, pa.string()),
            **{f"mean_{name}": means(rows[name].to_numpy()) for name in averaged},
            **{name: owners[name] for name in ("accession", "gene", "proteome")},
        }
    )


def _write_gff(stream: IO[bytes], regions: pa.Table, written: int) -> None:
    in_columns = {"protein_id", "kind", "start", "end", "length"}
    for number, region in enumerate(regions.to_pylist(), written + 1):
        kind = region["kind"]
        attributes = {"ID": f"region{number}", "Name": kind}
        attributes |= {
            k: v for k, v in region.items() if k not in in_columns and v not in (None, "")
        }
        cells = (
            quote(region["protein_id"], safe=":^*$!?|"),
            "rsa-spark",
            _GFF_TYPES.get(kind, "polypeptide_region"),
            *(str(region["start"]), str(region["end"]), ".", ".", "."),
            ";".join(f"{key}={quote(str(value), safe=' /')}" for key, value in attributes.items()),
        )
        stream.write(("\t".join(cells) + "\n").encode())
