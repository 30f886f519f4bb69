"""Stages the parts of each kind of table, from the executors."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from rsa_spark.datasets.features import feature_rows, feature_schema, write_features
from rsa_spark.datasets.proteins import protein_part
from rsa_spark.datasets.rsa_index import SUMMARY_FILE, write_protein_lists
from rsa_spark.datasets.rsa_reader import plain_schema
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.errors import disk_errors_explained
from rsa_spark.features import Block
from rsa_spark.ingest.source import Outcome
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import Protein, batches
from rsa_spark.scales import Scale
from rsa_spark.spark.parts import FINISHED_PARTS, Plan, proteins_by_part
from rsa_spark.spark.progress import progress
from rsa_spark.spark.rows import Row, map_rows, on_disk, rows_of
from rsa_spark.spark.schemas import PROTEINS, protein_row
from rsa_spark.spark.session import residue_batches
from rsa_spark.spark.validation import statistics_row
from rsa_spark.storage import Location
from rsa_spark.storage.manifest import PROTEIN_INDEX
from rsa_spark.storage.output import Output
from rsa_spark.storage.parquet import open_parquet

_PART_RESIDUES = 500_000
_PIECE_BYTES = 2**13  # of a part in one row. Java's heap would grow to its limit on large rows
_PART = "part"  # in the column `problem`, for a row that holds a piece of a part
_DRAFT = pa.schema([*PROTEINS, ("part_name", pa.string()), ("part_data", pa.binary())])


def stage_protein_lists(plan: Plan, results: Sequence[Location], output: Output) -> list[str]:
    """Stage an RSA table's lists of proteins, from each part's result. Return all staged names."""
    described = (open_parquet(io.BytesIO(result.read())).read() for result in results)
    write_protein_lists(described, output.staged(SUMMARY_FILE), output.staged(PROTEIN_INDEX))
    return [*plan.names, SUMMARY_FILE, PROTEIN_INDEX]


def draft_protein_table(
    frame: DataFrame, read: Callable[[Iterator[Row]], Iterable[Outcome]], requirements: Requirements
) -> tuple[DataFrame, DataFrame]:
    """Return PROTEINS without their tracks, to validate, and the Parquet parts that hold them.

    The parts are made in the UDF that parses the files. As columns, the tracks would pass through
    Java twice and take six times the disk.
    """

    def draft(rows: Iterator[Row]) -> Iterator[Row]:
        report: list[Row] = []

        def assembled() -> Iterator[Protein]:
            for outcome in read(rows):
                if isinstance(outcome, Protein):
                    report.append(statistics_row(outcome, requirements))
                    yield outcome
                else:
                    report.append(protein_row(outcome))

        for batch in batches(assembled(), _PART_RESIDUES):
            with counter.counting(len(batch)):
                data = protein_part(sorted(batch, key=lambda p: (p.id, p.proteome)))
            name = hashlib.sha256(data).hexdigest()[:12]
            for at in range(0, len(data), _PIECE_BYTES):
                yield {
                    "problem": _PART,
                    "part_name": name,
                    "part_data": data[at : at + _PIECE_BYTES],
                }
        yield from report

    is_part = sql.col("problem").eqNullSafe(_PART)
    with progress(frame.sparkSession, "proteins", 0, None) as counter:
        drafted = on_disk(map_rows(frame, draft, _DRAFT))
        # Kept apart, so that each count of the proteins need not read past the parts.
        proteins = on_disk(drafted.where(~is_part).select(PROTEINS.names))
        proteins.count()
    name = sql.format_string("part-%05d-%s.parquet", sql.spark_partition_id(), "part_name")
    parts = drafted.where(is_part).select(name.alias("name"), sql.col("part_data").alias("data"))
    return proteins, parts


def stage_parts(parts: DataFrame, output: Output) -> list[str]:
    """Stage the parts that `draft_protein_table` made. Return their names."""

    def stage(rows: Iterator[Row]) -> Iterator[Row]:
        for name, pieces in groupby(rows, lambda row: row["name"]):
            output.confirm()
            output.staged(name).write(b"".join(piece["data"] for piece in pieces))
            yield {"name": name}

    return [
        row.name for row in map_rows(parts, stage, pa.schema([("name", pa.string())])).collect()
    ]


def build_features(
    assigned: DataFrame, required: RequiredInputs, scale: Scale, encoder: Encoder
) -> DataFrame:
    """Return a row for each residue, with a column for each windowed feature, by a pandas UDF."""
    blocks = required.recipe.blocks
    columns = plain_schema(feature_schema(blocks))
    given = pa.schema([*PROTEINS, ("part", pa.int64())])

    def windows(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        batches = (pa.RecordBatch.from_pandas(frame, given) for frame in frames)
        for part, proteins in proteins_by_part(chain.from_iterable(map(rows_of, batches))):
            for rows in feature_rows(
                [required.usable(p) for p in proteins], blocks, scale, encoder
            ):
                yield rows.cast(columns).to_pandas().assign(_part=part)

    schema = from_arrow_schema(columns.append(pa.field("_part", pa.int64())))
    return assigned.select(given.names).mapInPandas(windows, schema)


def stage_features(
    residues: DataFrame, plan: Plan, blocks: Sequence[Block], output: Output
) -> None:
    """Write each partition of `build_features` as its part."""
    names, sizes = plan.names, plan.residues

    def stage(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, some in groupby(batches, lambda batch: batch["_part"][0].as_py()):
            with disk_errors_explained(), counter.counting(sizes[part]):
                output.confirm()
                write_features(some, blocks, output.staged(names[part]))
            yield pa.record_batch([[part]], FINISHED_PARTS)

    done = sum(sizes[n] for n, name in enumerate(names) if output.staged(name).exists())
    spark = residues.sparkSession
    with residue_batches(spark), progress(spark, "residues", done, sizes.total()) as counter:
        residues.mapInArrow(stage, from_arrow_schema(FINISHED_PARTS)).collect()
