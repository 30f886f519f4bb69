"""Searches the templates on the executors, and prepares the proteins that a template stage fits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from rsa_spark.console import counted
from rsa_spark.datasets.proteins import protein_part
from rsa_spark.errors import FitError
from rsa_spark.features.templates import evidence
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import Recipe
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.model.requirements import RecipeRequirements
from rsa_spark.protein import ASA, TEMPLATES, Protein, Track
from rsa_spark.spark.checking import accepted
from rsa_spark.spark.encoders import Executor
from rsa_spark.spark.rows import Row, map_rows, on_disk
from rsa_spark.spark.schemas import PROTEINS, protein_from, record_row
from rsa_spark.spark.sharing import Shared, send_file, share
from rsa_spark.spark.slots import is_local
from rsa_spark.spark.tasks import run_tasks
from rsa_spark.spark.training_set import index_shards
from rsa_spark.storage import Location
from rsa_spark.templates.evidence import with_evidence
from rsa_spark.templates.library import Library
from rsa_spark.templates.sources import TemplateSources
from rsa_spark.training.runner import Arrays
from rsa_spark.training.training_set import Shard, TrainingProtein, TrainingSet

_SEARCHED = PROTEINS.append(pa.field("covered", pa.int64()))  # residues that have a template


def with_templates(
    proteins: DataFrame, sources: TemplateSources | None, hide_own: bool = False
) -> DataFrame:
    """Return the PROTEINS with their templates' track. `hide_own` is that of `with_evidence`."""
    if sources is None:
        return proteins
    spark, library = proteins.sparkSession, Library.built(sources)
    for file in () if is_local(spark) else library.files:
        send_file(spark, file)
    library = replace(library, host=Executor(was_sent_files=not is_local(spark)))

    def search(rows: Iterator[Row]) -> Iterator[Row]:
        waiting: dict[tuple[str, str], Row] = {}  # the search takes many proteins at a time

        def found() -> Iterator[Protein]:
            for row in rows:
                waiting[row["proteome"], row["protein_id"]] = row
                yield protein_from(row)

        for protein in with_evidence(found(), library, hide_own):
            covered = int(np.isfinite(evidence(protein, "rsa")).sum())
            yield waiting.pop(protein.key) | record_row(protein) | {"covered": covered}

    searched = map_rows(accepted(proteins), search, _SEARCHED)
    rejected = proteins.where(sql.col("reject_reason").isNotNull())
    return on_disk(searched.unionByName(rejected, allowMissingColumns=True))


def coverage(searched: DataFrame) -> str:
    """Return a sentence on how much of the proteins of `with_templates` a template covers."""
    totals = sql.count_if(sql.col("covered") > 0), sql.sum("covered") / sql.sum("length")
    ((proteins, covered),) = searched.agg(*totals).collect()
    return f"Templates cover {covered:.1%} of the residues, in {counted(proteins, 'protein')}."


def for_template_stage(
    spark: SparkSession,
    labelled: TrainingSet,
    base: Model,
    recipe: Recipe,
    folder: Location,
) -> TrainingSet:
    """Return these proteins with what `base` predicts, and with areas only where a template is.

    `recipe` is the template stage's, and the new shards are written to `folder`.
    """
    groups: Sequence[list[TrainingProtein]] = labelled.by_shard()
    shards, shared = [Shard(folder / str(n)) for n in range(len(groups))], share(spark, base)
    pairs = zip(map(labelled.only, groups), shards, strict=True)
    run_tasks(spark, [partial(_write_covered, shared, *pair) for pair in pairs])
    indexed = index_shards(spark, shards, RecipeRequirements([RequiredInputs(recipe, {})]))
    if not indexed:
        raise FitError("No template covers a labelled residue of the proteins to fit on.")
    return TrainingSet(shards, (), {}, labelled.embeddings).only(indexed)


def _write_covered(base: Shared[Model], labelled: TrainingSet, shard: Shard) -> Arrays:
    def masked(protein: Protein) -> Protein:
        areas = np.where(np.isnan(evidence(protein, "rsa")), np.nan, protein.asa[:, None])
        return replace(protein, labels={ASA: Track(areas.astype(np.float32), "labels")})

    model, proteins = base.value, [p for p in labelled.read() if TEMPLATES in p.tracks]
    if proteins:
        outputs = model.outputs(model.batch(proteins, labelled.embeddings))
        proteins = list(map(masked, model.with_predictions(outputs, proteins)))
    shard.proteins.write(protein_part(proteins))
    return {}
