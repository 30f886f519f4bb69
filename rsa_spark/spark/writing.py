"""Stages the parts of each kind of table, from the executors."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby

import pandas as pd
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from rsa_spark.datasets.features import feature_rows, feature_schema, write_features
from rsa_spark.datasets.proteins import protein_part
from rsa_spark.datasets.rsa_index import SUMMARY_FILE, write_protein_lists
from rsa_spark.datasets.rsa_reader import plain_schema
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.errors import disk_errors_explained
from rsa_spark.features import Block
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import Protein, Record, batches
from rsa_spark.scales import Scale
from rsa_spark.spark.checking import accepted, statistics_row
from rsa_spark.spark.parts import FINISHED_PARTS, Plan, rows_by_part
from rsa_spark.spark.progress import progress
from rsa_spark.spark.rows import Row, on_disk, rows_of
from rsa_spark.spark.schemas import PROTEINS, protein_from, record_row
from rsa_spark.spark.session import residue_batches
from rsa_spark.spark.task_errors import task_errors_raised
from rsa_spark.storage import Location
from rsa_spark.storage.manifest import PROTEIN_INDEX
from rsa_spark.storage.output import Output
from rsa_spark.storage.parquet import open_parquet

# Takes a function from a partition's records to rows, and their schema, as InputReader's does.
MapRecords = Callable[[Callable[[Iterator[Record]], Iterable[Row]], pa.Schema], DataFrame]
_PART_RESIDUES = 500_000
_STAGED = PROTEINS.append(pa.field("part_name", pa.string()))


def stage_protein_lists(plan: Plan, results: Sequence[Location], output: Output) -> list[str]:
    """Stage an RSA table's lists of proteins, from each part's result. Return all staged names."""
    described = (open_parquet(io.BytesIO(result.read())).read() for result in results)
    write_protein_lists(described, output.staged(SUMMARY_FILE), output.staged(PROTEIN_INDEX))
    return [*plan.names, SUMMARY_FILE, PROTEIN_INDEX]


def stage_protein_table(
    spark: SparkSession, map_records: MapRecords, requirements: Requirements, output: Output
) -> tuple[DataFrame, list[str]]:
    """Stage a protein table. Return its PROTEINS, without their tracks, and its parts' names.

    The task that assembles the proteins stages them, so their tracks never pass through Java.
    """

    def stage(records: Iterator[Record]) -> Iterator[Row]:
        rejects: list[Row] = []

        def proteins() -> Iterator[Protein]:
            for record in records:
                if isinstance(record, Protein):
                    yield record
                else:
                    rejects.append(record_row(record))

        for batch in batches(proteins(), _PART_RESIDUES):
            with counter.counting(len(batch)):
                data = protein_part(sorted(batch, key=lambda p: (p.id, p.proteome)))
                task, content = TaskContext.get(), hashlib.sha256(data).hexdigest()[:12]
                name = f"part-{task.partitionId() if task else 0:05}-{content}.parquet"
                output.confirm()
                output.staged(name).write(data)
            yield from (statistics_row(p, requirements) | {"part_name": name} for p in batch)
        yield from rejects

    with task_errors_raised(), progress(spark, "proteins", 0, None) as counter:
        staged = on_disk(map_records(stage, _STAGED))
        names = accepted(staged).select("part_name").distinct().collect()
    return staged, sorted(row.part_name for row in names)


def build_features(
    assigned: DataFrame, required: RequiredInputs, scale: Scale, encoder: Encoder
) -> DataFrame:
    """Return a row for each residue, with a column for each windowed feature, by a pandas UDF."""
    blocks = required.recipe.blocks
    columns = plain_schema(feature_schema(blocks))
    given = pa.schema([*PROTEINS, ("part", pa.int64())])

    def windows(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        batches = (pa.RecordBatch.from_pandas(frame, given) for frame in frames)
        for part, members in rows_by_part(chain.from_iterable(map(rows_of, batches))):
            proteins = [required.usable(protein_from(row)) for row in members]
            for rows in feature_rows(proteins, blocks, scale, encoder):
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
