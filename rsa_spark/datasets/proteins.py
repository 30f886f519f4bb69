"""The protein table: one row for each protein, with each track's rows laid end to end."""

import io
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rsa_spark.protein import LABELS, TRACK_WIDTHS, Protein, Track
from rsa_spark.storage.manifest import PROTEIN_TABLE
from rsa_spark.storage.parquet import open_parquet

_TEXT = ("proteome", "source", "sequence", "family", "context", "header")
_WIDTHS = TRACK_WIDTHS | dict.fromkeys(LABELS, 1)
SCHEMA = pa.schema(
    [
        pa.field("protein_id", pa.string(), nullable=False),
        *(pa.field(name, pa.string()) for name in _TEXT),
        *(pa.field(name, pa.list_(pa.float32())) for name in _WIDTHS),
        *(pa.field(f"{name}_source", pa.string()) for name in _WIDTHS),
    ],
    metadata={"format_version": str(PROTEIN_TABLE.version)},
)


def protein_part(proteins: Sequence[Protein]) -> bytes:
    """Return these proteins as one Parquet file."""
    columns: dict[str, list[object]] = {"protein_id": [protein.id for protein in proteins]}
    for name in _TEXT:
        columns[name] = [getattr(protein, name) for protein in proteins]
    known = [protein.tracks_and_labels for protein in proteins]
    for name in _WIDTHS:
        tracks = [found.get(name) for found in known]
        columns[name] = [track.values.ravel() if track else None for track in tracks]
        columns[f"{name}_source"] = [track.source if track else None for track in tracks]
    stream = io.BytesIO()
    options = {"compression": "zstd", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table(columns, SCHEMA), stream, **options)
    return stream.getvalue()


def read_proteins(data: bytes) -> Iterator[Protein]:
    """Yield the proteins of a part, of any format."""
    table = open_parquet(io.BytesIO(data)).read(use_threads=False)
    # Format 1 has no header, and no labels but `asa` and `polar_fraction`. 2 has no topology.
    values = {name: table[name].to_numpy() for name in _WIDTHS if name in table.column_names}
    texts = table.drop_columns(list(values)).to_pylist()
    for index, row in enumerate(texts):
        tracks = {
            name: Track(np.array(column[index]).reshape(-1, _WIDTHS[name]), row[f"{name}_source"])
            for name, column in values.items()
            if row[f"{name}_source"]
        }
        protein = Protein(row["protein_id"], **{name: row[name] for name in _TEXT if name in row})
        yield protein.with_tracks_and_labels(tracks)
