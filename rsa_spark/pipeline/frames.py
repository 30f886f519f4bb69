"""Scoring inside the user's own Spark program."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from rsa_spark.errors import UserError
from rsa_spark.formats.fasta import bare_protein
from rsa_spark.model.scorer import Scorer
from rsa_spark.pipeline.encoders import Encoders
from rsa_spark.tables.residues import WORD, batches
from rsa_spark.tables.rsa import SCHEMA, rsa_rows

# Spark has no dictionary strings.
_PLAIN = pa.schema([f.with_type(pa.string()) if f.type == WORD else f for f in SCHEMA])
_BATCH_RESIDUES = 100_000


def score_frame(frame: DataFrame, scorer: Scorer, weights: str | None) -> DataFrame:
    if missing := [name for name in ("protein_id", "sequence") if name not in frame.columns]:
        raise UserError(
            f"The frame needs the column {' and '.join(missing)}. It has {frame.columns}."
        )
    spark = frame.sparkSession
    encoders = Encoders.fetch(scorer.encoders, weights).send(spark)
    shared = spark.sparkContext.broadcast(scorer)

    def predict(given: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        encoders.load()
        proteins = (bare_protein(**row) for rows in given for row in rows.to_pylist())
        for batch in batches(proteins, _BATCH_RESIDUES):
            rows = rsa_rows(shared.value.score(batch), shared.value.threshold)
            yield from rows.cast(_PLAIN).to_batches()

    proteome = sql.col("proteome") if "proteome" in frame.columns else sql.lit("")
    selected = frame.select(
        sql.col("protein_id").cast("string"), "sequence", proteome.cast("string").alias("proteome")
    )
    return selected.mapInArrow(predict, from_arrow_schema(_PLAIN))
