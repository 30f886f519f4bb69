"""features: proteins -> a row of named features for each residue."""

from functools import partial

from rsa_spark.datasets.proteins import protein_part
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.recipe import load_recipe
from rsa_spark.model.required_inputs import RequiredInputs
from rsa_spark.spark.checking import validate
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.java import FULL_JAVA
from rsa_spark.spark.parts import Part, assign_parts, lock_and_plan, run_parts
from rsa_spark.spark.templates import with_templates
from rsa_spark.spark.training_set import read_for_recipes, shard_count
from rsa_spark.spark.writing import build_features, stage_features
from rsa_spark.storage.manifest import FEATURE_TABLE, proteins_beside
from rsa_spark.storage.output import Output


def features(request: Request, recipe_name: str) -> str:
    """Write the columns that a recipe's learners see. Return a summary."""
    recipe = load_recipe(recipe_name)
    scale = load_scale(recipe.scale)
    job = prepare_job(
        "features",
        request,
        FEATURE_TABLE,
        recipe.identity(scale),
        encoders=recipe.encoders,
        read_files=[recipe_name],
    )
    with job.session(FULL_JAVA) as (reader, encoder):
        proteins, requirements = read_for_recipes(reader, [recipe], with_labels=False)
        required = requirements.recipes[0]
        stats = validate(proteins, reader, request.max_rejects)
        proteins, output = with_templates(proteins, job.templates, hide_own=True), job.output
        with lock_and_plan(output, stats, shard_count(stats)) as plan:
            if todo := [n for n, name in enumerate(plan.names) if not output.staged(name).exists()]:
                assigned = assign_parts(proteins, plan, todo)
                residues = build_features(
                    assigned, required, scale, send_encoder(reader.spark, encoder)
                )
                stage_features(residues, plan, recipe.blocks, output)
            run_parts(proteins, plan, output, partial(_stage_proteins, required, output))
            staged = [*plan.names, *map(proteins_beside, plan.names)]
            record = {"scale": scale.name, "blocks": [block.key for block in recipe.blocks]}
            return commit(job, stats, staged, record=record)


def _stage_proteins(required: RequiredInputs, output: Output, part: Part) -> bytes:
    """Keep a part's proteins beside it, so that any job can take the table as its input."""
    proteins = [required.usable(protein) for protein in part.proteins]
    output.staged(proteins_beside(part.name)).write(protein_part(proteins))
    return b""
