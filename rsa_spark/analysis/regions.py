"""Stretches of a protein that are exposed, buried, disordered, in a membrane or cut off."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, Any, Literal
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.analysis.smoothing import moving_mean
from rsa_spark.analysis.text_file import SEPARATORS, TextFile
from rsa_spark.console import counted
from rsa_spark.datasets.rsa import DISORDER_CUTOFF, topology_states
from rsa_spark.datasets.rsa_index import sequence_of
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.errors import UserError, unknown_name
from rsa_spark.protein import TOPOLOGY_STATES, Array
from rsa_spark.runs import find_runs
from rsa_spark.topology import IN_MEMBRANE, INSIDE, OUTSIDE, SIGNAL

log = logging.getLogger(__name__)

Kind = Literal["exposed", "buried", "disordered", "membrane", "signal"]
Side = Literal["inside", "outside"]
REGION_FORMATS = ("tsv", "csv", "gff3", "bed")

_AVERAGED = ("rsa", "confidence", "disorder", "plddt")
# Terms of the Sequence Ontology, which has none for a stretch that is exposed or buried.
_GFF_TYPES = {
    "disordered": "intrinsically_unstructured_polypeptide_region",
    "membrane": "transmembrane_polypeptide_region",
    "signal": "signal_peptide",
}
_SEGMENT_STATES = {"membrane": IN_MEMBRANE, "signal": (SIGNAL,)}
_SIDE_STATES = {"inside": INSIDE, "outside": OUTSIDE}


@dataclass(frozen=True)
class RegionRule:
    """A region is a run of residues whose windows' means reach the cut-off, or stay below it."""

    kind: Kind
    window: int
    cutoff: float
    min_length: int
    side: Side | None = None  # of a membrane. Residues elsewhere are in no region

    @classmethod
    def of(cls, kind: str, **options: float | str | None) -> "RegionRule":
        """Return the usual rule for a kind, with those of its fields that are given changed."""
        if kind not in _DEFAULT_RULES:
            raise unknown_name("kind of region", kind, _DEFAULT_RULES)
        given: dict[str, Any] = {name: v for name, v in options.items() if v is not None}
        if kind in _SEGMENT_STATES and (unused := sorted(given.keys() - {"min_length"})):
            raise UserError(f"The topology decides {kind} regions, so they take no {unused[0]}.")
        rule = replace(_DEFAULT_RULES[kind], **given)
        if rule.window % 2 == 0 or rule.window < 1:
            raise UserError(f"The window is centred, so it must be odd, unlike {rule.window}.")
        if rule.side not in (None, *_SIDE_STATES):
            raise unknown_name("side", str(rule.side), _SIDE_STATES)
        return rule


_DEFAULT_RULES: dict[str, RegionRule] = {
    rule.kind: rule
    for rule in (
        RegionRule("exposed", window=7, cutoff=0.35, min_length=7),
        RegionRule("buried", window=7, cutoff=0.15, min_length=5),
        RegionRule("disordered", window=9, cutoff=DISORDER_CUTOFF, min_length=10),
        RegionRule("membrane", window=1, cutoff=1, min_length=1),
        RegionRule("signal", window=1, cutoff=1, min_length=1),
    )
}


def find_regions(table: RsaTable, rule: RegionRule, proteins: Array | None) -> Iterator[pa.Table]:
    """Yield the regions of these proteins, or of all, with one table for each part."""
    averaged = [name for name in _AVERAGED if name in table.schema.names]
    columns = ["protein_id", "proteome", "position", "residue", "topology", *averaged]
    index = table.index if proteins is None else table.index.take(np.unique(proteins))
    seen = without_values = 0
    for rows in table.rows(proteins, columns):
        starts = np.flatnonzero(rows["position"].to_numpy() == 1)
        states = topology_states(rows)
        values = _values(rows, states, rule.kind)
        needed = states if rule.side else values
        without_values += np.logical_and.reduceat(np.isnan(needed), starts).sum()
        first, last = _runs(np.where(_is_eligible(states, rule), values, np.nan), starts, rule)
        owners = index.take(seen + np.searchsorted(starts, first, side="right") - 1)
        seen += len(starts)
        regions = _described(rows, first, last, owners, rule.kind, averaged)
        yield regions.append_column("topology", _distinct_states(states, first, last))
    output = "disorder" if rule.kind == "disordered" else "RSA"
    output = "topology" if rule.side or rule.kind in _SEGMENT_STATES else output
    if output != "RSA" and without_values == seen:
        raise UserError(f"{table} has no {output}. Score with a model that predicts it.")
    if without_values:
        missing = counted(without_values, "protein")
        log.warning("No %s to find %s regions by, for %s.", output, rule.kind, missing)


def write_regions(parts: Iterable[pa.Table], file: TextFile) -> int:
    """Write regions as a table, as GFF3 or as BED. Return how many there were."""
    count = 0
    with file.open() as stream:
        for number, regions in enumerate(parts):
            if file.format == "gff3":
                stream.write(b"" if number else b"##gff-version 3\n")
                _write_gff(stream, regions, count)
            elif file.format == "bed":
                write_rows(stream, _as_bed(regions), "\t")
            else:
                if number == 0:
                    write_header(stream, regions.column_names, SEPARATORS[file.format])
                write_rows(stream, regions, SEPARATORS[file.format])
            count += len(regions)
    return count


def _values(rows: pa.Table, states: Array, kind: Kind) -> Array:
    """Return the number of each residue that this kind of region is found by."""
    if kind in _SEGMENT_STATES:
        return np.where(np.isnan(states), np.nan, np.isin(states, _SEGMENT_STATES[kind]))
    if kind != "disordered":
        return np.asarray(rows["rsa"].to_numpy())
    disorder = rows["disorder"].to_numpy()
    if "plddt" in rows.column_names:  # a predicted structure shows disorder as low confidence
        disorder = np.where(np.isnan(disorder), 1 - rows["plddt"].to_numpy() / 100, disorder)
    return np.asarray(disorder)


def _is_eligible(states: Array, rule: RegionRule) -> Array:
    """Return which residues may be in a region, given their topology."""
    if rule.side:
        return np.asarray(states == _SIDE_STATES[rule.side])
    # RSA counts these as exposed, but lipid covers the one and the other is cut off.
    return ~np.isin(states, (*IN_MEMBRANE, SIGNAL) if rule.kind == "exposed" else ())


def _distinct_states(states: Array, first: Array, last: Array) -> pa.Array:
    """Return the letters of the topology that each region passes through, such as O or SO."""
    letters = np.frombuffer(f"{TOPOLOGY_STATES} ".encode(), np.uint8)
    text = letters[np.nan_to_num(states, nan=-1).astype(int)].tobytes().decode()
    spans = (text[start : end + 1].replace(" ", "") for start, end in zip(first, last, strict=True))
    return pa.array(
        ["".join(key for key, _ in groupby(span)) or None for span in spans], pa.string()
    )


def _runs(values: Array, protein_starts: Array, rule: RegionRule) -> tuple[Array, Array]:
    """Return the first and last row of each region. A residue with no value is in none."""
    means = moving_mean(values, rule.window, protein_starts)
    is_inside = means < rule.cutoff if rule.kind == "buried" else means >= rule.cutoff
    first, last = find_runs(is_inside, protein_starts)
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


def _as_bed(regions: pa.Table) -> pa.Table:
    """BED counts from 0, and its end is the first position after the region."""
    columns = regions.select(["protein_id", "start", "end", "kind"])
    return columns.set_column(1, "start", pc.subtract(regions["start"], 1))


def _write_gff(stream: IO[bytes], regions: pa.Table, written: int) -> None:
    in_columns = {"protein_id", "kind", "start", "end", "length"}
    for number, region in enumerate(regions.to_pylist(), written + 1):
        kind = region["kind"]
        attributes = {"ID": f"region{number}", "Name": kind}
        attributes |= {
            k: v for k, v in region.items() if k not in in_columns and v not in (None, "")
        }
        cells = (
            quote(region["protein_id"], safe=":^*$@!+?|"),
            "rsa-spark",
            _GFF_TYPES.get(kind, "polypeptide_region"),
            *(str(region["start"]), str(region["end"]), ".", ".", "."),
            ";".join(f"{key}={_gff_value(str(value))}" for key, value in attributes.items()),
        )
        stream.write(("\t".join(cells) + "\n").encode())


def _gff_value(text: str) -> str:
    """Escape the characters that GFF3 reserves. It allows no others to be escaped."""
    return re.sub(r"[;=&,%\x00-\x1f\x7f]", lambda reserved: quote(reserved[0]), text)
