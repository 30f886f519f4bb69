"""Moves rows between Python and DataFrames, through Arrow, with a declared schema each way."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from rsa_spark.errors import disk_errors_explained
from rsa_spark.iteration import batched
from rsa_spark.protein import Array

Row = dict[str, Any]  # a list of numbers is a NumPy array, and a missing key is null

BATCH_ROWS = 500  # of proteins with profiles, that is about 20 MB
DRIVER_BATCH_ROWS = 20_000
_KEPT: dict[int, list[DataFrame]] = {}  # by their session's id


def map_rows(
    frame: DataFrame, function: Callable[[Iterator[Row]], Iterable[Row]], schema: pa.Schema
) -> DataFrame:
    """Return the rows that `function` makes of each partition's rows, as an Arrow UDF."""

    def udf(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with disk_errors_explained():
            results = function(row for batch in batches for row in rows_of(batch))
            for rows in batched(results, BATCH_ROWS):
                yield pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(schema)))

    return frame.mapInArrow(udf, from_arrow_schema(schema))


def create_frame(spark: SparkSession, rows: Iterable[Row], schema: pa.Schema) -> DataFrame:
    """Send the driver's rows to Spark, without holding them all as Python objects."""
    tables = (pa.Table.from_pylist(some, schema) for some in batched(rows, DRIVER_BATCH_ROWS))
    return frame_of_tables(spark, tables, schema)


def frame_of_tables(
    spark: SparkSession, tables: Iterable[pa.Table], schema: pa.Schema
) -> DataFrame:
    """Send the driver's Arrow tables to Spark, one at a time, as one frame."""
    spark_schema = from_arrow_schema(schema)
    takes_arrow = not spark.version.startswith("3.")
    frames = [
        spark.createDataFrame(t if takes_arrow else t.to_pandas(), spark_schema) for t in tables
    ]
    return reduce(DataFrame.union, frames) if frames else null_columns(spark.range(0), schema)


def null_columns(frame: DataFrame, schema: pa.Schema) -> DataFrame:
    """Return the frame in this schema, with null in the columns that it lacks."""
    return frame.select(
        [
            (sql.col(f.name) if f.name in frame.columns else sql.lit(None).cast(f.dataType)).alias(
                f.name
            )
            for f in from_arrow_schema(schema)
        ]
    )


def on_disk(frame: DataFrame) -> DataFrame:
    """Keep a frame once it is computed. In memory it would make Java's heap grow with the input."""
    _KEPT.setdefault(id(frame.sparkSession), []).append(frame)
    return frame.persist(StorageLevel.DISK_ONLY)


def release_kept_frames(spark: SparkSession) -> None:
    """Free the frames that `on_disk` has kept, and none that the session's owner has cached."""
    for frame in reversed(_KEPT.pop(id(spark), [])):
        frame.unpersist()


def look_up(table: Array, index: Column) -> Column:
    """Return `table[index]` for a table of natural numbers, which is sent with the query."""
    # As bytes, because a literal array takes a call to Java for each element.
    digits = len(str(table.max()))
    text = sql.lit(bytearray(np.char.zfill(table.astype(f"S{digits}"), digits)))
    return text.substr(digits * index.cast("int") + 1, sql.lit(digits)).cast("string").cast("int")


def rows_of(batch: pa.RecordBatch) -> list[Row]:
    """Return a batch's rows."""
    return _zipped(batch.schema.names, batch.columns)


def repartition_exactly(frame: DataFrame, partition: Column, count: int) -> DataFrame:
    """Put each row in the partition that this column numbers, from 0 to `count` - 1.

    Spark 3.5 can only partition by a hash, and two numbers that shared a partition would leave a
    core idle. So each number is swapped for one that hashes to it.
    """
    if count == 1:
        return frame.repartition(1)
    candidates = np.arange(64 + 32 * count, dtype=np.int32)
    _, firsts = np.unique(_spark_hash(candidates) % count, return_index=True)
    return frame.repartition(count, look_up(firsts, partition))


def _spark_hash(numbers: Any) -> Any:
    """Return Spark's hash of each 32-bit integer, which is MurmurHash3 with the seed 42."""

    def rotated(bits: Any, by: int) -> Any:
        return (bits << np.uint32(by)) | (bits >> np.uint32(32 - by))

    bits = rotated(numbers.view(np.uint32) * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    bits = (rotated(bits ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        bits = (bits ^ (bits >> np.uint32(shift))) * np.uint32(factor)
    return bits.view(np.int32)


def _zipped(names: list[str], columns: list[pa.Array]) -> list[Row]:
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_values, columns), strict=True)]


def _values(column: pa.Array) -> list[Any]:
    """Return what `to_pylist` does, far faster, and with lists of numbers as NumPy arrays."""
    if column.null_count == len(column):
        return [None] * len(column)
    if column.null_count:
        present = iter(_values(column.drop_null()))
        return [next(present) if is_valid else None for is_valid in _values(column.is_valid())]
    if pa.types.is_struct(column.type):
        return _zipped([field.name for field in column.type], column.flatten())
    if pa.types.is_list(column.type) and not pa.types.is_primitive(column.type.value_type):
        items, offsets = _values(column.flatten()), column.offsets.to_numpy()
        return [items[start:end] for start, end in pairwise((offsets - offsets[0]).tolist())]
    return list(column.to_numpy(zero_copy_only=False).tolist())
