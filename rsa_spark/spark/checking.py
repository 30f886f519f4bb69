"""Checks each protein, counts them all, and refuses a wrong input before any costly work."""

import logging
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rsa_spark.console import counted
from rsa_spark.errors import UserError
from rsa_spark.ingest.accounting import check_arguments_used
from rsa_spark.ingest.source import Skipped
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import ASA, Protein, Record, Reject
from rsa_spark.rejects import check_rejects
from rsa_spark.spark.reading import InputReader
from rsa_spark.spark.rows import Row, on_disk
from rsa_spark.spark.schemas import PROTEINS, record_from, record_row

log = logging.getLogger(__name__)

# Parts are planned by buckets of sequences, so that the driver never sees a protein.
# Identical sequences share a bucket, and so a part, where their work is done once.
BUCKETS = 2**16


@dataclass(frozen=True)
class InputStats:
    """What a job's proteins amount to."""

    proteins: Counter[str]  # by proteome
    residues: Counter[int]  # by bucket
    costs: Counter[int]  # by bucket, in whole units so that sums are exact
    tracks: Counter[str]
    notes: Counter[str]
    sparsely_labelled: int  # proteins with areas, but for less than half of their residues
    rejects: list[Reject]
    skipped: set[Skipped]
    counted_at: float = field(default_factory=time.time)


def checked_proteins(reader: InputReader, requirements: Requirements) -> DataFrame:
    """Return the input's PROTEINS, with a reject for each that does not meet the requirements."""
    return on_disk(reader.map_records(partial(checked_rows, requirements), PROTEINS))


def checked_rows(requirements: Requirements, records: Iterable[Record]) -> Iterator[Row]:
    """Do what `checked_proteins` does, for some records."""
    for record in records:
        if not isinstance(record, Protein):
            yield record_row(record)
        elif reason := requirements.rejection_reason(record):
            yield record_row(Reject(record.id, record.source, reason, record.proteome))
        else:
            yield record_row(record) | statistics_row(record, requirements)


def statistics_row(protein: Protein, requirements: Requirements) -> Row:
    """Return the columns of PROTEINS that `validate` counts."""
    labelled_share = np.isfinite(protein.label(ASA)).mean() if ASA in protein.labels else 0
    return {
        "protein_id": protein.id,
        "proteome": protein.proteome,
        "length": len(protein),
        "bucket": zlib.crc32(protein.sequence.encode()) % BUCKETS,
        "cost": 1 + int(requirements.cost(protein)),
        "track_names": sorted(protein.tracks_and_labels),
        "notes": requirements.notes(protein),
        "is_sparsely_labelled": bool(0 < labelled_share < 0.5),
    }


def accepted(proteins: DataFrame) -> DataFrame:
    """Return the rows that are no rejects."""
    return proteins.where(sql.col("reject_reason").isNull())


def validate(proteins: DataFrame, reader: InputReader, max_rejects: float) -> InputStats:
    """Count the proteins and log their notes. Raise a UserError if the input is wrong."""
    rejected = proteins.where(sql.col("reject_reason").isNotNull()).collect()
    rejects = sorted(r for row in rejected if isinstance(r := record_from(row.asDict()), Reject))
    skipped = reader.skipped.value  # whole, now that every file has been read
    check_arguments_used(reader.inputs.arguments, skipped)
    stats = _count(accepted(proteins), rejects, skipped | reader.inputs.skipped)
    if not stats.proteins and not rejects:
        causes = "".join(f"\n  {item.source}: {item.reason}" for item in sorted(stats.skipped)[:3])
        raise UserError(f"The input holds no proteins. Give a FASTA file.{causes}")
    check_rejects(stats.proteins, rejects, max_rejects)
    for note, count in sorted(stats.notes.items()):
        log.info("%s: %s.", counted(count, "protein"), note)
    return stats


def _count(proteins: DataFrame, rejects: list[Reject], skipped: set[Skipped]) -> InputStats:
    proteomes, tracks, notes, sparse = Counter[str](), Counter[str](), Counter[str](), 0
    kinds = proteins.groupBy("proteome", "track_names", "notes", "is_sparsely_labelled").count()
    for proteome, track_names, some_notes, is_sparse, count in kinds.collect():
        proteomes[proteome] += count
        tracks.update(dict.fromkeys(track_names, count))
        notes.update(dict.fromkeys(some_notes, count))
        sparse += count * is_sparse
    buckets = np.asarray(proteins.groupBy("bucket").sum("length", "cost").toPandas()).T.tolist()
    residues, costs = (Counter(dict(zip(buckets[0], sums, strict=True))) for sums in buckets[1:])
    return InputStats(proteomes, residues, costs, tracks, notes, sparse, rejects, skipped)
