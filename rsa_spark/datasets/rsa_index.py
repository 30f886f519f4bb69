"""The RSA table's list of proteins: `_proteins.tsv` for people, and an index for look-ups.

Users may edit or delete `_proteins.tsv`, so nothing is ever looked up in it.
"""

import io
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rsa_spark.datasets.rsa import (
    DISORDER_CUTOFF,
    SCHEMA,
    Scored,
    rsa_rows,
    topology_states,
    write_part,
)
from rsa_spark.datasets.text import write_header, write_rows
from rsa_spark.formats.headers import Names, parse_header
from rsa_spark.protein import Array, digest
from rsa_spark.runs import find_runs
from rsa_spark.storage import Location
from rsa_spark.topology import IN_MEMBRANE, SIGNAL

SUMMARY_FILE = "_proteins.tsv"
SUMMARY_COLUMNS = (
    *("protein_id", "length", "mean_rsa", "exposed_fraction", "mean_confidence"),
    *("model", "input_hash", "proteome", "accession", "gene", "description", "disordered_fraction"),
    *("membrane_segments", "signal_length", "template_coverage"),
)
_FOUR_DECIMALS = pa.decimal128(9, 4)
INDEX_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("protein_id", "proteome", "accession", "gene")),
        ("sequence_hash", pa.string()),
        ("key", pa.string()),  # identifies all that decided its values
        ("part", pa.string()),
        ("start", pa.int64()),  # its first row in the part
        ("length", pa.int64()),
    ]
)


def write_described_part(
    scored: Sequence[Scored],
    threshold: float,
    scale: str,
    file: Location,
    name: str,
    schema: pa.Schema = SCHEMA,
    has_templates: bool = False,
) -> bytes:
    """Write the part that will be called `name`. Return its `describe_proteins`, as Parquet.

    `has_templates` is whether any were searched, so that a coverage of 0 means something.
    """
    rows, stream = rsa_rows(scored, threshold, schema), io.BytesIO()
    write_part(scored, rows, scale, file)
    pq.write_table(describe_proteins(scored, rows, name, has_templates), stream)
    return stream.getvalue()


def describe_proteins(
    scored: Sequence[Scored], rows: pa.Table, part: str, has_templates: bool = False
) -> pa.Table:
    """Return a row for each protein of a part, with the columns of the summary and the index."""
    proteins = [item.protein for item in scored]
    lengths = np.array([len(protein) for protein in proteins])
    starts = np.cumsum(lengths) - lengths
    names = zip(*[parse_header(protein.id, protein.header) for protein in proteins], strict=True)
    columns = {
        "protein_id": [protein.id for protein in proteins],
        "proteome": [protein.proteome for protein in proteins],
        **dict(zip(Names._fields, names, strict=True)),
        **_means(rows, starts, has_templates),
        **_topology_counts(rows, starts),
        "model": [item.model for item in scored],
        "input_hash": [protein.input_hash() for protein in proteins],
        "sequence_hash": [digest(protein.sequence) for protein in proteins],
        "key": [item.key for item in scored],
        "part": [part] * len(scored),
        "start": starts,
        "length": lengths,
    }
    return pa.table(columns)


def write_protein_lists(described: Iterable[pa.Table], summary: Location, index: Location) -> None:
    """Write `_proteins.tsv` and the index from each part's `describe_proteins`, one at a time."""
    options = {"compression": "zstd", "write_page_checksum": True, "write_statistics": False}
    with (
        summary.writer() as text,
        index.writer() as stream,
        pq.ParquetWriter(stream, INDEX_SCHEMA, **options) as parquet,
    ):
        write_header(text, SUMMARY_COLUMNS, "\t")
        for proteins in described:
            write_rows(text, proteins.select(SUMMARY_COLUMNS), "\t")
            parquet.write_table(proteins.select(INDEX_SCHEMA.names))


def index_from_rows(rows: pa.Table, part: str, keys: Sequence[str] | None = None) -> pa.Table:
    """Return the index of whole proteins' rows, as a table of format 1 needs. It has no genes."""
    starts = np.flatnonzero(rows["position"].to_numpy() == 1)
    lengths = np.diff(starts, append=len(rows))
    ids = rows["protein_id"].take(starts).to_pylist()
    letters = sequence_of(rows)
    columns = {
        "protein_id": ids,
        "proteome": rows["proteome"].take(starts).to_pylist(),
        "accession": [parse_header(protein_id, "").accession for protein_id in ids],
        "gene": [""] * len(ids),
        "sequence_hash": [digest(letters[s : s + n]) for s, n in zip(starts, lengths, strict=True)],
        "key": keys or [""] * len(ids),
        "part": [part] * len(ids),
        "start": starts,
        "length": lengths,
    }
    return pa.table(columns, INDEX_SCHEMA)


def sequence_of(rows: pa.Table) -> str:
    """Return the letters of these rows' residues, joined."""
    letters = []
    for chunk in rows["residue"].chunks:
        alphabet = np.frombuffer("".join(chunk.dictionary.to_pylist()).encode(), np.uint8)
        letters.append(alphabet[chunk.indices.to_numpy()].tobytes().decode())
    return "".join(letters)


def _topology_counts(rows: pa.Table, starts: Array) -> dict[str, pa.Array]:
    """Return each protein's number of membrane segments, and its signal peptide's last position."""
    states = topology_states(rows)
    has_none = np.logical_and.reduceat(np.isnan(states), starts)
    segment_starts, _ = find_runs(np.isin(states, IN_MEMBRANE), starts)
    segments = np.diff(np.searchsorted(segment_starts, [*starts, len(rows)]))
    signal_ends = np.maximum.reduceat(rows["position"].to_numpy() * (states == SIGNAL), starts)
    return {
        "membrane_segments": pa.array(segments, mask=has_none),
        "signal_length": pa.array(signal_ends, mask=has_none),
    }


def _means(rows: pa.Table, starts: Array, has_templates: bool) -> dict[str, pa.Array]:
    """Means leave out residues with no value: X, and those that a structure does not show."""
    rsa, confidence, disorder = (rows[n].to_numpy() for n in ("rsa", "confidence", "disorder"))

    def mean(values: Array, of: Array) -> pa.Array:
        has_value = ~np.isnan(of)
        counts = np.add.reduceat(has_value, starts, dtype=int)
        sums = np.add.reduceat(np.where(has_value, values, 0), starts, dtype=float)
        means = pa.array(sums / np.maximum(counts, 1), mask=counts == 0)
        return means.cast(_FOUR_DECIMALS).cast(pa.string()).fill_null("")

    return {
        "template_coverage": mean(
            rows["template"].is_valid().to_numpy(), of=rsa if has_templates else rsa * np.nan
        ),
        "mean_rsa": mean(rsa, of=rsa),
        "exposed_fraction": mean(rows["exposed"].to_numpy(), of=rsa),
        "mean_confidence": mean(confidence, of=confidence),
        "disordered_fraction": mean(disorder >= DISORDER_CUTOFF, of=disorder),
    }
