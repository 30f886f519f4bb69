"""measure: structures -> an RSA table of what they show."""

import math
from functools import partial

from rsa_spark.console import counted
from rsa_spark.datasets.measured import measured_values
from rsa_spark.datasets.rsa import MEASURED_SCHEMA
from rsa_spark.datasets.rsa_index import write_described_part
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.ingest.parsing import Labels
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.requirements import LabelRequirement
from rsa_spark.protein import ASA
from rsa_spark.scales import Scale, check_threshold
from rsa_spark.spark.checking import checked_proteins, validate
from rsa_spark.spark.parts import Part, lock_and_plan, run_parts
from rsa_spark.spark.slots import default_parallelism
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
        **({"origin": request.origin} if request.origin else {}),
    }
    job = prepare_job(
        "measure",
        request,
        RSA_TABLE,
        settings,
        labels=Labels.NO_POLAR_FRACTION,
        read_files=[scale_name],
    )
    with job.session() as (reader, _):
        proteins = checked_proteins(reader, _HAS_AREAS)
        stats = validate(proteins, reader, request.max_rejects)
        needed = math.ceil(stats.residues.total() / _PART_RESIDUES)
        with lock_and_plan(
            job.output, stats, max(needed, default_parallelism(reader.spark))
        ) as plan:
            task = partial(_write_part, scale, threshold, job.output)
            results = run_parts(proteins, plan, job.output, task)
            staged = stage_protein_lists(plan, results, job.output)
            summary = commit(job, stats, staged, record={"scale": scale.name})
    notes = [f"For {counted(n, 'protein')}, {note}." for note, n in sorted(stats.notes.items())]
    advice = ["--origin says what such files are."] if notes else []
    return "\n".join([summary, *notes, *advice, f"Scale: {scale.name}."])


def _write_part(scale: Scale, threshold: float, output: Output, part: Part) -> bytes:
    measured = [measured_values(protein, scale) for protein in part.proteins]
    file, name = output.staged(part.name), part.name
    return write_described_part(measured, threshold, scale.name, file, name, MEASURED_SCHEMA)
