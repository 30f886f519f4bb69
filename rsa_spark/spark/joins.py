"""The joins that find which proteins a file may be about. They take KEYED_RECORDS and FILES."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql

from rsa_spark.spark.schemas import RECORDS

PROTEIN_KEY = ["proteome", "protein_id"]
# Words of eight residues, which unrelated proteins seldom share. Only a quarter of them are taken.
_SEED = "(?=([LAG].{7}))"


def with_copies_together(records: DataFrame) -> DataFrame:
    """Give the copies of an id one group, so that they are rejected together if they differ."""
    return records.withColumn("group", sql.min("group").over(Window.partitionBy(PROTEIN_KEY)))


def with_owners_by_name(files: DataFrame, records: DataFrame) -> DataFrame:
    """Repeat a file for each protein that its name matches, with that protein's key and group."""
    owners = records.select(*PROTEIN_KEY, "key", sql.col("group").alias("matched")).distinct()
    matches = owners.join(files.select("file_id", sql.explode("keys").alias("key")), "key")
    return _regrouped(files, matches.drop("key"))


def with_constructs_regrouped(files: DataFrame, records: DataFrame) -> DataFrame:
    """Move each chain that no name or sequence matched to the group of the protein most like it."""
    is_lone_chain = sql.col("protein_id").isNull() & sql.col("parsed.content.numbers").isNotNull()
    chains = files.where(is_lone_chain).join(records, "group", "left_anti")
    if chains.isEmpty():
        return files
    wanted = chains.select("file_id", _seeds("parsed.content.residues"))
    offered = records.select(sql.col("group").alias("matched"), _seeds("sequence")).distinct()
    shared = wanted.join(offered, "seed").groupBy("file_id", "matched").count()
    likest = sql.max_by("matched", sql.struct("count", "matched")).alias("matched")
    return _regrouped(files, shared.groupBy("file_id").agg(likest))


def groups(records: DataFrame, files: DataFrame, partitions: int) -> DataFrame:
    """Return a row for each group, with a list of its `records` and a list of its `files`."""

    def listed(frame: DataFrame, columns: list[str], name: str) -> DataFrame:
        members = sql.collect_list(sql.struct(*columns)).alias(name)
        return frame.repartition(partitions, "group").groupBy("group").agg(members)

    return listed(records, RECORDS.names, "records").join(
        listed(files, ["file", "parsed", *PROTEIN_KEY], "files"), "group", "full"
    )


def _regrouped(files: DataFrame, matches: DataFrame) -> DataFrame:
    joined = files.join(matches, "file_id", "left")
    return joined.withColumn("group", sql.coalesce("matched", "group")).drop("matched")


def _seeds(sequence: str) -> Column:
    words = sql.regexp_extract_all(sequence, sql.lit(_SEED))
    return sql.explode(sql.array_distinct(words)).alias("seed")
