"""The least that a PySpark job costs: one row through one pandas UDF, written as Parquet."""

import tempfile

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()


@sql.pandas_udf("long")
def length(sequences: pd.Series) -> pd.Series:
    """Return each sequence's length."""
    return sequences.str.len()


with tempfile.TemporaryDirectory() as out:
    proteins = spark.createDataFrame([("MKV",)], "sequence string")
    proteins.select(length("sequence").alias("length")).write.parquet(out, "overwrite")
spark.stop()
