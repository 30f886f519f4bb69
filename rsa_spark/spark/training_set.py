"""Prepares labelled proteins for training: shards of them in storage, with their embeddings."""

import logging
import math
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from rsa_spark.datasets import proteins as protein_table
from rsa_spark.encoder.store import EmbeddingStore
from rsa_spark.features import Block, Esm
from rsa_spark.ingest.listing import Inputs
from rsa_spark.model.recipe import Recipe
from rsa_spark.model.required_inputs import SOURCE_BOUND, RequiredInputs
from rsa_spark.model.requirements import RecipeRequirements, Requirements
from rsa_spark.spark.checking import InputStats, checked_proteins, checked_rows
from rsa_spark.spark.parts import Part, Plan, run_parts
from rsa_spark.spark.reading import InputReader
from rsa_spark.spark.rows import Row, map_rows, on_disk
from rsa_spark.spark.schemas import PROTEINS, record_from
from rsa_spark.storage import Location
from rsa_spark.storage.manifest import proteins_beside
from rsa_spark.storage.output import Output
from rsa_spark.targets import TARGETS
from rsa_spark.training.training_set import Shard, TrainingProtein, TrainingSet

log = logging.getLogger(__name__)

NO_FAMILIES = (
    "No protein has a family, so homologues may be in different folds, and accuracy will be "
    "overestimated. Give a chain table with a `family` column."
)
_SHARD_RESIDUES, _MIN_SHARDS = 30_000, 8
# A TrainingProtein.
_INDEX = pa.schema(
    [
        *((name, pa.list_(pa.string())) for name in ("key", "informative", "imputable", "hidden")),
        *((name, pa.string()) for name in ("sequence_hash", "family")),
        *((name, pa.int64()) for name in ("shard", "length", "measured")),
        ("in_complex", pa.bool_()),
        ("labelled", pa.struct([(name, pa.int64()) for name in TARGETS])),
    ]
)


def shard_count(stats: InputStats) -> int:
    """Return how many shards to make. The order of the rows must not depend on the cluster."""
    return max(_MIN_SHARDS, math.ceil(stats.residues.total() / _SHARD_RESIDUES))


def read_for_recipes(
    reader: InputReader, recipes: Sequence[Recipe], with_labels: bool = True
) -> tuple[DataFrame, RecipeRequirements]:
    """Return PROTEINS, with those that these recipes cannot use rejected, and what was required.

    Programs score on different scales, so a model learns each track from its commonest source.
    """
    requirements = RecipeRequirements([RequiredInputs(r, {}) for r in recipes], with_labels)
    bound = [name for name in SOURCE_BOUND if any(name in recipe.tracks for recipe in recipes)]
    if not bound:
        return checked_proteins(reader, requirements), requirements
    proteins = checked_proteins(reader, Requirements())
    tracks = proteins.select(sql.inline("tracks")).where(sql.col("name").isin(bound))
    counts = tracks.groupBy("name", "source").count().collect()
    sources = {row[0]: row[1] for row in sorted(counts, key=lambda row: (row[2], row))}
    requirements = RecipeRequirements([RequiredInputs(r, sources) for r in recipes], with_labels)
    checked = map_rows(
        proteins, lambda rows: checked_rows(requirements, map(record_from, rows)), PROTEINS
    )
    return on_disk(checked), requirements


def build_training_set(
    proteins: DataFrame,
    plan: Plan,
    requirements: RecipeRequirements,
    inputs: Inputs | None,
    output: Output,
    store: EmbeddingStore,
) -> TrainingSet:
    """Store the proteins in shards, embed them, and return the index that training works from.

    If `inputs` is one feature table with all the recipes' columns, its parts are the shards.
    """
    recipes = [required.recipe for required in requirements.recipes]
    blocks = list({block.key: block for recipe in recipes for block in recipe.blocks}.values())
    shards = _feature_table_shards(inputs, blocks) if inputs else []
    if not shards:
        folder = output.work / "shards"
        run_parts(proteins, plan, output, partial(_write_shard, folder, blocks, store))
        shards = [Shard(folder / proteins_beside(name)) for name in plan.names]
    indexed = index_shards(proteins.sparkSession, shards, requirements)
    if not any(protein.family for protein in indexed):
        log.warning(NO_FAMILIES)
    return TrainingSet(shards, (), requirements.recipes[0].sources, store).only(indexed)


def _write_shard(
    folder: Location, blocks: Sequence[Block], store: EmbeddingStore, part: Part
) -> bytes:
    proteins = part.proteins
    sequences = sorted((protein.sequence for protein in proteins), key=len)
    for block in blocks:
        if isinstance(block, Esm):
            block.embeddings(sequences, store)
    (folder / proteins_beside(part.name)).write(protein_table.protein_part(proteins))
    return b""


def index_shards(
    spark: SparkSession, shards: list[Shard], requirements: RecipeRequirements
) -> list[TrainingProtein]:
    """Describe each protein of these shards that meets the requirements."""
    sets = ("informative", "imputable")

    def describe(rows: Iterator[Row]) -> Iterator[Row]:
        for number in (row["id"] for row in rows):
            for protein in protein_table.read_proteins(shards[number].proteins.read()):
                if not requirements.rejection_reason(protein):
                    hidden = [name for r in requirements.recipes for name in r.ignored(protein)]
                    indexed = TrainingProtein.of(protein, number, hidden)
                    yield vars(indexed) | {name: sorted(vars(indexed)[name]) for name in sets}

    types = {"key": tuple, "hidden": tuple, **dict.fromkeys(sets, frozenset)}
    rows = (
        row.asDict(True) for row in map_rows(spark.range(len(shards)), describe, _INDEX).collect()
    )
    return [TrainingProtein(**{**r, **{n: kind(r[n]) for n, kind in types.items()}}) for r in rows]


def _feature_table_shards(inputs: Inputs, blocks: Sequence[Block]) -> list[Shard]:
    """Return the input's parts, if it is one feature table that has all these blocks' columns."""
    keys = {block.key for block in blocks}
    columns = {name for block in blocks for name in block.column_names}
    for table in inputs.tables:
        is_all = len(table.parts) == sum(amount.files for amount in inputs.amounts.values())
        if not is_all or not keys <= set(table.manifest.get("blocks", ())):
            continue
        with table.parts[0].location.open() as first_part:
            stored = pq.read_schema(first_part).names
        if columns <= set(stored):
            names = table.manifest["parts"]
            return [Shard(table.folder / proteins_beside(n), table.folder / n) for n in names]
    return []
