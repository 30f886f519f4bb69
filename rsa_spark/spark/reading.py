"""Reads the inputs on the executors, and brings each protein together with its files.

Tools' files are matched by their names and parsed afterwards, so their scores are not shuffled.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from os import fsdecode

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as sql

from rsa_spark.errors import UserError
from rsa_spark.ingest.assembly import FileMatch, bare_protein
from rsa_spark.ingest.file_table import batched, hashing_source_from, printable_name, source_from
from rsa_spark.ingest.kinds import FASTA, LABEL_KINDS, TOOL_KINDS
from rsa_spark.ingest.listing import Inputs
from rsa_spark.ingest.matching import SequenceGroup, file_keys, lookup_key, sequence_key
from rsa_spark.ingest.parsing import LabelOptions, parse_file
from rsa_spark.ingest.sequences import SPAN_BYTES, Span, merge_by_id, read_records, spans
from rsa_spark.ingest.source import (
    PROTEIN_PART,
    HashedFiles,
    Outcome,
    Skipped,
    Source,
    catching_errors,
)
from rsa_spark.protein import Protein, Record, Reject
from rsa_spark.spark import schemas
from rsa_spark.spark.rows import (
    DRIVER_BATCH_ROWS,
    Row,
    create_frame,
    frame_of_tables,
    map_rows,
    null_columns,
    on_disk,
    repartition_exactly,
)
from rsa_spark.spark.schemas import FILE_SPANS, MATCHING, TOOL_FILES
from rsa_spark.spark.session import default_parallelism, is_local
from rsa_spark.storage import locate

_TOOL_BYTES = 256 * 2**20  # for one task: the files of about a million residues
_MIN_SPAN_BYTES = 2**20
_PREFETCHED_FILES = 100
_SEQUENCE_KINDS = {FASTA, PROTEIN_PART}
_PROTEIN_KEY = ["proteome", "protein_id"]


def match_inputs(spark: SparkSession, inputs: Inputs, options: LabelOptions) -> DataFrame:
    """Return MATCHING rows, in groups that `assemble_groups` turns into proteins."""
    if inputs.pipes.copies and not is_local(spark):
        raise UserError("Executors on a cluster cannot read a pipe. Save it as a file first.")
    kinds, partitions = inputs.amounts.keys(), _partition_count(spark, inputs)
    rows = _read_all_but_tool_files(spark, inputs, options)
    if kinds <= _SEQUENCE_KINDS:  # then only the copies of an id need to meet
        by_id = rows.select("protein", sql.concat_ws(" ", *_PROTEIN_KEY).alias("group"))
        return _grouped(by_id, partitions)
    proteins = on_disk(rows).where(sql.col("protein").isNotNull())
    files = rows.where(sql.col("protein").isNull()).union(_unread_tool_files(spark, inputs))
    if FASTA not in kinds:
        # Structures come second, so that they can label the proteins that the others bring.
        for bringing in filter(lambda some: kinds & set(some), (TOOL_KINDS, LABEL_KINDS)):
            matched = _group_by_name(proteins, files)
            brought = _proteins_of_unmatched_files(matched, bringing, partitions)
            proteins = on_disk(proteins.union(brought))
    return _grouped(_group_by_name(proteins, files), partitions)


def assemble_groups(rows: Iterable[Row], options: LabelOptions) -> Iterator[Outcome]:
    """Yield each protein of a partition once, whole or rejected, and the files of no use."""
    hashes = bytearray()
    groups = _sequence_groups(_prefetching(rows), partial(hashing_source_from, hashes=hashes))
    yield from catching_errors(
        item for group in groups for item in group.outcomes(options.are_used)
    )
    if hashes:
        yield HashedFiles(bytes(hashes))


def _group_by_name(proteins: DataFrame, files: DataFrame) -> DataFrame:
    """Put each file in the group of each protein that its name matches, or else of its sequence."""
    # Copies of an id must meet even if their sequences differ, to be rejected together.
    proteins = proteins.withColumn("group", sql.min("group").over(Window.partitionBy(_PROTEIN_KEY)))
    matches = (
        proteins.dropDuplicates(_PROTEIN_KEY)
        .select(*_PROTEIN_KEY, sql.col("group").alias("matched"), sql.explode("keys").alias("key"))
        .join(files.select("file_id", sql.explode("keys").alias("key")), "key")
    )
    joined = files.drop(*_PROTEIN_KEY).join(matches, "file_id", "left")
    joined = on_disk(
        joined.withColumn("group", sql.coalesce("matched", "group")).select(MATCHING.names)
    )

    def parse(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            yield from map(_matching_row, catching_errors(parse_file(source_from(row["file"]))))

    is_unread = sql.col("group").isNull()  # so its sequence is not known yet
    parsed = map_rows(joined.where(is_unread).select("file"), parse, MATCHING)
    return proteins.union(joined.where(~is_unread)).union(parsed)


def _grouped(rows: DataFrame, partitions: int) -> DataFrame:
    """Return the rows with each group's together, in an order that is the same on every run."""
    return (
        rows.drop("keys", "file_id").repartition(partitions, "group").sortWithinPartitions("group")
    )


def _partition_count(spark: SparkSession, inputs: Inputs) -> int:
    slots = default_parallelism(spark)
    tasks = sum(
        amount.size / (_TOOL_BYTES if kind in TOOL_KINDS else SPAN_BYTES)
        for kind, amount in inputs.amounts.items()
    )
    return slots * (math.ceil(tasks / slots) or 1)


def _read_all_but_tool_files(
    spark: SparkSession, inputs: Inputs, options: LabelOptions
) -> DataFrame:
    """Tables and structures are parsed now, because the names of their proteins are inside."""

    def read(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            span = Span(source_from(row["file"]), row["start"], row["end"])
            found: Iterator[Record | Skipped | FileMatch] = (
                read_records(span, options.are_used)
                if span.source.kind in _SEQUENCE_KINDS
                else parse_file(span.source, options)
            )
            yield from map(_matching_row, catching_errors(found))

    sequence_bytes = sum(a.size for kind, a in inputs.amounts.items() if kind in _SEQUENCE_KINDS)
    span_bytes = math.ceil(sequence_bytes / default_parallelism(spark))
    span_bytes = min(max(span_bytes, _MIN_SPAN_BYTES), SPAN_BYTES)
    sources = inputs.files.of(inputs.amounts.keys() - TOOL_KINDS)
    pieces = [span for source in sources for span in spans(source, span_bytes)]
    rows = (
        {"file": schemas.file_row(span.source), "start": span.start, "end": span.end, "number": n}
        for n, span in enumerate(pieces)
    )
    frame = create_frame(spark, rows, FILE_SPANS)
    count = min(len(pieces), _partition_count(spark, inputs))
    if count > 1:  # round robin, because files of one kind and cost are listed together
        frame = repartition_exactly(frame, sql.col("number") % count, count)
    return map_rows(frame, read, MATCHING)


def _unread_tool_files(spark: SparkSession, inputs: Inputs) -> DataFrame:
    def tables() -> Iterator[pa.Table]:
        for files in inputs.files.batches(TOOL_KINDS, DRIVER_BATCH_ROWS):
            keys = [[lookup_key(printable_name(name))] for name in files.field("name").to_pylist()]
            yield pa.table([files, keys, files.field("row").cast(pa.string())], schema=TOOL_FILES)

    listed = frame_of_tables(spark, tables(), TOOL_FILES)
    return null_columns(listed.coalesce(default_parallelism(spark)), MATCHING)


def _proteins_of_unmatched_files(
    rows: DataFrame, kinds: tuple[str, ...], partitions: int
) -> DataFrame:
    """With no FASTA file, files of these kinds that match no protein bring their own."""

    def unmatched(rows: Iterator[Row]) -> Iterator[Row]:
        for group in _sequence_groups(rows):
            for file in group.share_files(merge_by_id(group.records))[1]:
                if file.kind in kinds:
                    yield {"parsed": schemas.parsed_file_row(file), "group": file.default_id}

    def proteins(rows: Iterator[Row]) -> Iterator[Row]:
        for group in _sequence_groups(rows):
            yield _matching_row(bare_protein(group.unnamed[0].default_id, group.unnamed))

    by_id = map_rows(_grouped(rows, partitions), unmatched, MATCHING)
    return map_rows(_grouped(by_id, partitions), proteins, MATCHING)


def _prefetching(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, and have the disk fetch their files while earlier ones are parsed."""
    for some in batched(rows, _PREFETCHED_FILES):
        for row in filter(lambda row: row.get("file"), some):
            locate(fsdecode(row["file"]["path"])).prefetch()
        yield from some


def _sequence_groups(
    rows: Iterable[Row], source_of: Callable[[Row], Source] = source_from
) -> Iterator[SequenceGroup]:
    for _, members in groupby(rows, itemgetter("group")):
        group = SequenceGroup([], defaultdict(list), [], [])
        for row in members:
            if row["protein"]:
                item = schemas.outcome_from(row["protein"])
                if isinstance(item, Skipped):
                    group.skipped.append(item)
                elif isinstance(item, Protein | Reject):
                    group.records.append(item)
            elif row["file"]:
                group.named[row["proteome"], row["protein_id"]].append(source_of(row["file"]))
            elif row["protein_id"] is None:
                group.unnamed.append(schemas.parsed_file_from(row["parsed"]))
            else:
                file = schemas.parsed_file_from(row["parsed"])
                group.named[row["proteome"], row["protein_id"]].append(file)
        yield group


def _matching_row(item: Record | Skipped | FileMatch) -> Row:
    if isinstance(item, FileMatch):
        sequence = item.content.sequence
        return {
            "parsed": schemas.parsed_file_row(item),
            "keys": file_keys(item),
            "file_id": f"{item.file}\0{item.index}",
            "group": sequence_key(sequence) if sequence else item.name,
        }
    row = {"protein": schemas.protein_row(item)}
    if isinstance(item, Skipped):  # no id has a space in it, so this is no protein's key
        return {**row, "proteome": "", "protein_id": f" {item.source}", "group": ""}
    group = sequence_key(item.sequence) if isinstance(item, Protein) else item.id
    names = {"proteome": item.proteome, "protein_id": item.id, "keys": [lookup_key(item.id)]}
    return {**row, **names, "group": group}
