"""Assembles and checks the proteins, counts them, and refuses a wrong input before costly work."""

import logging
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from rsa_spark.console import counted
from rsa_spark.errors import UserError
from rsa_spark.ingest.accounting import check_arguments_used
from rsa_spark.ingest.listing import Inputs
from rsa_spark.ingest.parsing import LabelOptions
from rsa_spark.ingest.source import HashedFiles, Outcome, Skipped
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import ASA, Protein, Reject
from rsa_spark.rejects import check_rejects
from rsa_spark.spark.reading import assemble_groups, match_inputs
from rsa_spark.spark.rows import Row, map_rows, on_disk
from rsa_spark.spark.schemas import PROTEINS, outcome_from, protein_row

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


def read_proteins(
    spark: SparkSession, inputs: Inputs, options: LabelOptions, requirements: Requirements
) -> DataFrame:
    """Return PROTEINS: every protein with its tracks, and every reject and skipped file."""
    proteins = map_rows(
        match_inputs(spark, inputs, options),
        lambda rows: checked_rows(assemble_groups(rows, options), requirements),
        PROTEINS,
    )
    return on_disk(proteins)


def checked_rows(outcomes: Iterable[Outcome], requirements: Requirements) -> Iterator[Row]:
    """Yield PROTEINS rows, with a reject for each protein that does not meet the requirements."""
    for outcome in outcomes:
        if not isinstance(outcome, Protein):
            yield protein_row(outcome)
        elif reason := requirements.rejection_reason(outcome):
            yield protein_row(Reject(outcome.id, outcome.source, reason, outcome.proteome))
        else:
            yield protein_row(outcome) | statistics_row(outcome, requirements)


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
    """Return the rows that are proteins."""
    return proteins.where(sql.col("problem").isNull())


def validate(proteins: DataFrame, inputs: Inputs, max_rejects: float) -> InputStats:
    """Count the proteins and log their notes. Raise a UserError if the input is wrong."""
    problems = proteins.where(sql.col("problem").isNotNull())
    outcomes = [outcome_from(row.asDict()) for row in problems.collect()]
    for hashed in (outcome for outcome in outcomes if isinstance(outcome, HashedFiles)):
        inputs.files.take_hashes(hashed.entries)
    skipped = {outcome for outcome in outcomes if isinstance(outcome, Skipped)}
    if fatal := [item.reason for item in skipped if item.is_fatal]:
        raise UserError(min(fatal))
    check_arguments_used(inputs.arguments, skipped)
    rejects = sorted(outcome for outcome in outcomes if isinstance(outcome, Reject))
    stats = _count(accepted(proteins), rejects, skipped | inputs.skipped)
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
