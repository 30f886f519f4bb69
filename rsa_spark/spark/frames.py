"""Scoring inside the user's own Spark program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from rsa_spark.datasets.rsa import SCHEMA
from rsa_spark.datasets.rsa_reader import plain_schema
from rsa_spark.errors import UserError
from rsa_spark.ingest.pasted import as_record
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import Protein, Reject
from rsa_spark.spark.encoders import fetch_encoder, send_encoder
from rsa_spark.spark.sharing import share

_PLAIN = plain_schema(SCHEMA)  # Spark has no dictionary strings


def score_frame(
    frame: DataFrame, scorer: Scorer, weights: str | None, skip_errors: bool, keep: Sequence[str]
) -> DataFrame:
    """Return a row for each residue, with the protein's columns that `keep` names at its end."""
    if missing := [n for n in ("protein_id", "sequence", *keep) if n not in frame.columns]:
        raise UserError(
            f"The frame needs the column {' and '.join(missing)}. It has {frame.columns}."
        )
    if clashes := [name for name in keep if name.lower() in map(str.lower, SCHEMA.names)]:
        raise UserError(f"The result has its own column {clashes[0]}. Rename yours to keep it.")
    spark = frame.sparkSession
    encoder, _ = fetch_encoder(spark, scorer.encoder, weights)
    shared = share(spark, replace(scorer, encoder=send_encoder(spark, encoder)))

    def predict(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            records = [as_record(**row) for row in batch["protein"].to_pylist()]
            for record in records:
                if isinstance(record, Reject) and not skip_errors:
                    raise UserError(f"{record.id}: {record.reason}")
            usable = {row: r for row, r in enumerate(records) if isinstance(r, Protein)}
            owners = np.repeat(np.array(list(usable), np.int32), [len(p) for p in usable.values()])
            for rows in shared.value.streamed_rows(usable.values()):
                repeated = [column.take(owners[: len(rows)]) for column in batch.columns[1:]]
                columns = [*rows.cast(_PLAIN).columns, *repeated]
                yield from pa.table(columns, [*_PLAIN.names, *keep]).to_batches()
                owners = owners[len(rows) :]

    proteome = sql.col("proteome") if "proteome" in frame.columns else sql.lit("")
    protein = sql.struct(
        sql.col("protein_id").cast("string").alias("protein_id"),
        "sequence",
        proteome.cast("string").alias("proteome"),
    )
    kept = [
        sql.col(f"`{name.replace('`', '``')}`").alias(f"kept{n}") for n, name in enumerate(keep)
    ]
    schema = StructType([*from_arrow_schema(_PLAIN), *(frame.schema[name] for name in keep)])
    return frame.select(protein.alias("protein"), *kept).mapInArrow(predict, schema)
