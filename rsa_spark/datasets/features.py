"""The feature table: one row for each residue, with a named column for each feature."""

import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rsa_spark.datasets.residues import (
    DICTIONARY_STRING,
    FIELDS,
    per_residue,
    residue_columns,
)
from rsa_spark.encoder.encoder import Embedder
from rsa_spark.features import Batch, Block
from rsa_spark.protein import Array, Protein, batches
from rsa_spark.scales import Scale
from rsa_spark.storage import Location
from rsa_spark.storage.parquet import open_parquet

_PROTEIN_TEXTS = ("proteome", "family", "context")
_LABELS = ("asa", "rsa")
_CELLS_IN_MEMORY = 10_000_000


def feature_schema(blocks: Sequence[Block]) -> pa.Schema:
    """Return the table's columns: the residue, its labels, and then these blocks' features."""
    features = dict.fromkeys(name for block in blocks for name in block.column_names)
    texts = [*FIELDS, *((name, DICTIONARY_STRING) for name in _PROTEIN_TEXTS)]
    return pa.schema([*texts, *((name, pa.float32()) for name in (*_LABELS, *features))])


def feature_rows(
    proteins: Sequence[Protein], blocks: Sequence[Block], scale: Scale, encoder: Embedder
) -> Iterator[pa.Table]:
    """Yield the table's rows for a few proteins at a time."""
    schema = feature_schema(blocks)
    for batch in batches(proteins, _CELLS_IN_MEMORY // len(schema)):
        yield pa.table(_columns(batch, blocks, scale, encoder), schema)


def write_features(rows: Iterable[pa.RecordBatch], blocks: Sequence[Block], file: Location) -> None:
    """Write rows that have passed through Spark as one Parquet file."""
    schema = feature_schema(blocks)
    options = {"compression": "zstd", "write_page_checksum": True}
    with file.writer() as stream, pq.ParquetWriter(stream, schema, **options) as parquet:
        for some in batches(rows, _CELLS_IN_MEMORY // len(schema)):
            table = pa.Table.from_batches(some)
            parquet.write_table(
                pa.table([_as_stored(table[f.name], f) for f in schema], schema=schema)
            )


def _as_stored(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    if pa.types.is_dictionary(field.type):
        return column.dictionary_encode()
    # A missing feature is NaN, which pandas hands to Spark as null. A missing label is null.
    return column.fill_null(np.nan) if column.null_count and field.name not in _LABELS else column


def read_block(data: bytes, block: Block) -> Array:
    """Return the (residues, columns) values of one block, from a part's bytes."""
    table = open_parquet(io.BytesIO(data)).read(block.column_names)
    return np.array([table[name].to_numpy() for name in block.column_names]).T


def _columns(
    proteins: list[Protein], blocks: Sequence[Block], scale: Scale, encoder: Embedder
) -> dict[str, object]:
    columns: dict[str, object] = dict(residue_columns(proteins))
    for name in _PROTEIN_TEXTS:
        columns[name] = per_residue([getattr(protein, name) for protein in proteins], proteins)
    asa = np.concatenate([protein.asa for protein in proteins])
    rsa = scale.rsa(asa, np.concatenate([protein.codes for protein in proteins]))
    columns |= {"asa": pa.array(asa, from_pandas=True), "rsa": pa.array(rsa, from_pandas=True)}
    computed = Batch(proteins, encoder).by_protein(blocks, {})
    for block, pieces in zip(blocks, zip(*computed, strict=True), strict=True):
        by_column = np.ascontiguousarray(np.concatenate(pieces).T, np.float32)
        columns |= dict(zip(block.column_names, by_column, strict=True))
    return columns
