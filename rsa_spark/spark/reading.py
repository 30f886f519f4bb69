"""Reads the inputs on the executors, and brings each protein together with its files.

Tools' files are matched by their names and parsed afterwards, so their scores are not shuffled.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from rsa_spark.errors import UserError
from rsa_spark.ingest.assembly import FileMatch, bare_protein
from rsa_spark.ingest.file_table import file_from, file_row, printable_name, source_from
from rsa_spark.ingest.kinds import FASTA, LABEL_KINDS, TABLE, TOOL_KINDS
from rsa_spark.ingest.listing import Inputs
from rsa_spark.ingest.matching import SequenceGroup, file_keys, lookup_key, sequence_key
from rsa_spark.ingest.parsing import LabelOptions, parse_file
from rsa_spark.ingest.sequences import SPAN_BYTES, Span, merge_by_id, read_records, spans
from rsa_spark.ingest.source import PROTEIN_PART, Skipped
from rsa_spark.iteration import batched
from rsa_spark.protein import Protein, Record
from rsa_spark.spark import joins, schemas
from rsa_spark.spark.joins import PROTEIN_KEY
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
from rsa_spark.spark.schemas import FILES, KEYED_RECORDS, RECORDS, SPANS, record_from, record_row
from rsa_spark.spark.sharing import set_accumulator
from rsa_spark.spark.slots import default_parallelism, is_local

T = TypeVar("T")
_TOOL_BYTES = 256 * 2**20  # for one task: the files of about a million residues
_MIN_SPAN_BYTES = 2**20
_PREFETCHED_GROUPS = 30
_SEQUENCE_KINDS = {FASTA, PROTEIN_PART}


class InputReader:
    """A job's inputs, as frames. The files that tasks skip gather in `skipped` as they run."""

    def __init__(self, spark: SparkSession, inputs: Inputs, options: LabelOptions) -> None:
        if inputs.pipes.copies and not is_local(spark):
            raise UserError("Executors on a cluster cannot read a pipe. Save it as a file first.")
        self.spark, self.inputs, self.options = spark, inputs, options
        self.skipped = skipped = set_accumulator(spark)

        # A function of its own, so that tasks are sent neither this object nor its session.
        def used(items: Iterable[T | Skipped]) -> Iterator[T]:
            for item in items:
                if isinstance(item, Skipped):
                    skipped.add({item})
                else:
                    yield item

        self._used = used
        sizes = ((kind, amount.size) for kind, amount in inputs.amounts.items())
        tasks = sum(size / (_TOOL_BYTES if k in TOOL_KINDS else SPAN_BYTES) for k, size in sizes)
        self._slots = default_parallelism(spark)
        self._partitions = self._slots * (math.ceil(tasks / self._slots) or 1)

    def map_records(
        self, function: Callable[[Iterator[Record]], Iterable[Row]], schema: pa.Schema
    ) -> DataFrame:
        """Return the rows that `function` makes of each partition's proteins and rejects.

        It is given each id once, with its files' tracks.
        """
        used, with_labels = self._used, self.options.are_used

        def merged(rows: Iterator[Row]) -> Iterator[Record]:
            for _, copies in groupby(map(record_from, rows), lambda record: record.key):
                yield from merge_by_id(list(copies))

        def assembled(rows: Iterator[Row]) -> Iterator[Record]:
            for row in _prefetching(rows):
                yield from used(_sequence_group(row).outcomes(with_labels))

        if self.inputs.amounts.keys() - _SEQUENCE_KINDS:
            return map_rows(self._groups(), lambda rows: function(assembled(rows)), schema)
        by_id = self._clustered(self._records(record_row, RECORDS), *PROTEIN_KEY)
        return map_rows(by_id, lambda rows: function(merged(rows)), schema)

    def _groups(self) -> DataFrame:
        """Return a row for each sequence, with its records and the files that may be about them."""
        kinds = self.inputs.amounts.keys()
        records = on_disk(self._records(_keyed_row, KEYED_RECORDS))
        files = self._tool_files().union(on_disk(self._parsed_files()))
        # With no FASTA file, tools' files bring proteins, and then structures that label none do.
        for brought in (TOOL_KINDS, LABEL_KINDS) if FASTA not in kinds else ():
            if kinds & set(brought):
                groups = self._grouped(records, files)
                records = on_disk(records.union(self._proteins_of_unmatched(groups, brought)))
        return self._grouped(records, files, by_likeness=FASTA in kinds)

    def _grouped(
        self, records: DataFrame, files: DataFrame, by_likeness: bool = False
    ) -> DataFrame:
        """Put each file with the proteins that its name matches, or else with its sequence's."""
        records = joins.with_copies_together(records)
        matched = on_disk(joins.with_owners_by_name(files, records))
        is_unread = sql.col("group").isNull()  # so its sequence is not known yet
        files = matched.where(~is_unread).unionByName(
            self._parsed(matched.where(is_unread)), allowMissingColumns=True
        )
        if by_likeness and self.inputs.amounts.keys() & set(LABEL_KINDS):
            files = joins.with_constructs_regrouped(on_disk(files), records)
        return joins.groups(records, files, self._partitions)

    def _proteins_of_unmatched(self, groups: DataFrame, kinds: Collection[str]) -> DataFrame:
        """Return the KEYED_RECORDS that these kinds of file bring, if no protein takes them."""

        def unmatched(rows: Iterator[Row]) -> Iterator[Row]:
            for group in map(_sequence_group, rows):
                _, left = group.share_files(merge_by_id(group.records))
                yield from (
                    _parsed_row(f) | {"group": f.default_id} for f in left if f.kind in kinds
                )

        def proteins(rows: Iterator[Row]) -> Iterator[Row]:
            for name, same in groupby(rows, itemgetter("group")):
                files = [schemas.parsed_file_from(row["parsed"]) for row in same]
                yield _keyed_row(bare_protein(name, files))

        by_id = self._clustered(map_rows(groups, unmatched, FILES), "group")
        return map_rows(by_id, proteins, KEYED_RECORDS)

    def _records(self, as_row: Callable[[Record], Row], schema: pa.Schema) -> DataFrame:
        used, with_labels = self._used, self.options.are_used

        def read(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                span = Span(source_from(row["file"]), row["start"], row["end"])
                yield from map(as_row, used(read_records(span, with_labels)))

        return map_rows(self._spans(_SEQUENCE_KINDS), read, schema)

    def _parsed_files(self) -> DataFrame:
        """Tables and structures are parsed first, because their proteins' names are inside."""
        return self._parsed(self._spans((TABLE, *LABEL_KINDS)))

    def _parsed(self, files: DataFrame) -> DataFrame:
        used, options = self._used, self.options

        def parse(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                yield from map(_parsed_row, used(parse_file(source_from(row["file"]), options)))

        return map_rows(files.select("file"), parse, FILES)

    def _spans(self, kinds: Collection[str]) -> DataFrame:
        size = sum(amount.size for kind, amount in self.inputs.amounts.items() if kind in kinds)
        span_bytes = min(max(math.ceil(size / self._slots), _MIN_SPAN_BYTES), SPAN_BYTES)
        pieces = [
            s for source in self.inputs.files.sources(kinds) for s in spans(source, span_bytes)
        ]
        rows = (
            {"file": file_row(span.source), "start": span.start, "end": span.end, "number": number}
            for number, span in enumerate(pieces)
        )
        frame, count = create_frame(self.spark, rows, SPANS), min(len(pieces), self._partitions)
        # Round robin, because files of one kind and cost are listed together.
        return repartition_exactly(frame, sql.col("number") % count, count) if count > 1 else frame

    def _tool_files(self) -> DataFrame:
        columns = pa.schema(map(FILES.field, ("file", "keys", "file_id")))

        def tables() -> Iterator[pa.Table]:
            for files in self.inputs.files.batches(TOOL_KINDS, DRIVER_BATCH_ROWS):
                keys = [[lookup_key(printable_name(n))] for n in files.field("name").to_pylist()]
                yield pa.table([files, keys, files.field("row").cast(pa.string())], schema=columns)

        listed = frame_of_tables(self.spark, tables(), columns)
        return null_columns(listed.coalesce(self._slots), FILES)

    def _clustered(self, frame: DataFrame, *columns: str) -> DataFrame:
        """Return the rows with equal ones together, in an order that is the same on every run."""
        return frame.repartition(self._partitions, *columns).sortWithinPartitions(*columns)


def _prefetching(groups: Iterable[Row]) -> Iterator[Row]:
    """Yield the groups, and have the disk fetch their files while earlier ones are parsed."""
    for some in batched(groups, _PREFETCHED_GROUPS):
        for file in (row["file"] for group in some for row in group["files"] or ()):
            if file:
                file_from(file).location.prefetch()
        yield from some


def _sequence_group(row: Row) -> SequenceGroup:
    group = SequenceGroup(list(map(record_from, row["records"] or ())), defaultdict(list), [])
    for file in row["files"] or ():
        if file["protein_id"] is None:
            group.unnamed.append(schemas.parsed_file_from(file["parsed"]))
        else:
            group.named[file["proteome"], file["protein_id"]].append(
                source_from(file["file"])
                if file["file"]
                else schemas.parsed_file_from(file["parsed"])
            )
    return group


def _keyed_row(record: Record) -> Row:
    group = sequence_key(record.sequence) if isinstance(record, Protein) else record.id
    return record_row(record) | {"key": lookup_key(record.id), "group": group}


def _parsed_row(file: FileMatch) -> Row:
    sequence = file.content.sequence
    return {
        "parsed": schemas.parsed_file_row(file),
        "keys": file_keys(file),
        "file_id": f"{file.file}\0{file.index}",
        "group": sequence_key(sequence) if sequence else file.name,
    }
