"""measure: structures -> an RSA table of what they show."""

import math
from functools import partial

from rsa_spark.datasets.measured import measured_values
from rsa_spark.datasets.rsa import MEASURED_SCHEMA
from rsa_spark.datasets.rsa_index import write_described_part
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.requirements import LabelRequirement
from rsa_spark.protein import ASA, Protein
from rsa_spark.scales import Scale, check_threshold
from rsa_spark.spark.parts import lock_and_plan, run_parts
from rsa_spark.spark.session import default_parallelism, spark_session
from rsa_spark.spark.validation import read_proteins, validate
from rsa_spark.spark.writing import stage_protein_lists
from rsa_spark.storage.manifest import RSA_TABLE
from rsa_spark.storage.output import Output

_PART_RESIDUES = 500_000
_HAS_AREAS = LabelRequirement(
    ASA, "it has no structure that can be measured. rsa-spark score predicts from a sequence"
)


def measure(request: Request, scale_name: str, threshold: float) -> str:
    """Write each residue's observed RSA, state and torsions. Return a summary."""
    scale = load_scale(scale_name)
    settings = {
        "scale": scale.name,
        "maxima": scale.maxima,
        "threshold": check_threshold(threshold),
    }
    job = prepare_job(
        "measure", request, RSA_TABLE, settings, labels="measured", read_files=[scale_name]
    )
    with spark_session("measure") as spark:
        proteins = read_proteins(spark, job.inputs, job.labels, _HAS_AREAS)
        stats = validate(proteins, job.inputs, request.max_rejects)
        needed = math.ceil(stats.residues.total() / _PART_RESIDUES)
        with lock_and_plan(job.output, stats, max(needed, default_parallelism(spark))) as plan:
            task = partial(_write_part, scale, threshold, job.output)
            results = run_parts(proteins, plan, job.output, task)
            staged = stage_protein_lists(plan, results, job.output)
            summary = commit(job, stats, staged, record={"scale": scale.name})
    return f"{summary}\nScale: {scale.name}."


def _write_part(
    scale: Scale, threshold: float, output: Output, name: str, proteins: list[Protein]
) -> bytes:
    measured = [measured_values(protein, scale) for protein in proteins]
    file = output.staged(name)
    return write_described_part(measured, threshold, scale.name, file, name, MEASURED_SCHEMA)
