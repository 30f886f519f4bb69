"""features: proteins -> a row of named features for each residue."""

from rsa_spark.model.needs import Needs
from rsa_spark.model.recipe import load_recipe
from rsa_spark.pipeline.census import Admission
from rsa_spark.pipeline.corpus import commonest_sources, shard_count
from rsa_spark.pipeline.job import start_job
from rsa_spark.pipeline.request import Request
from rsa_spark.pipeline.tasks import run_parts
from rsa_spark.protein import Protein
from rsa_spark.scales import load_scale
from rsa_spark.storage.manifest import FEATURE_TABLE, proteins_beside
from rsa_spark.tables.features import write_features
from rsa_spark.tables.proteins import protein_part


def features(request: Request, recipe_name: str) -> str:
    recipe = load_recipe(recipe_name)
    scale = load_scale(recipe.scale)
    with start_job(
        "features", request, FEATURE_TABLE, recipe.identity(scale), recipe.encoders
    ) as job:
        needs, output = Needs(recipe, commonest_sources(job, [recipe])), job.output

        def write(name: str, proteins: list[Protein]) -> bytes:
            usable = [needs.usable(protein) for protein in proteins]
            write_features(usable, recipe.blocks, scale, output.staged(name))
            output.staged(proteins_beside(name)).write(protein_part(usable))
            return b""

        with job.run(Admission(needs.lack, notes=needs.notes), shard_count) as run:
            run_parts(run, write)
            staged = [*run.plan.names, *map(proteins_beside, run.plan.names)]
            record = {"scale": scale.name, "blocks": [block.key for block in recipe.blocks]}
            return run.publish(staged, {}, record)
