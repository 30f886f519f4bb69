"""ingest: inputs of every kind -> a protein table."""

import math

from rsa_spark.pipeline.census import Admission, Census
from rsa_spark.pipeline.job import Run, start_job
from rsa_spark.pipeline.request import Request
from rsa_spark.pipeline.tasks import run_parts
from rsa_spark.protein import Protein
from rsa_spark.storage.manifest import PROTEIN_TABLE
from rsa_spark.tables.proteins import write_proteins

_PART_RESIDUES = 500_000


def ingest(request: Request) -> str:
    with (
        start_job("ingest", request, PROTEIN_TABLE, {}) as job,
        job.run(Admission(notes=_tracks), table_parts) as run,
    ):
        return run.publish(write_table(run), {}, {})


def table_parts(census: Census) -> int:
    return math.ceil(census.residues.total() / _PART_RESIDUES)


def write_table(run: Run) -> list[str]:
    output = run.job.output

    def write(name: str, proteins: list[Protein]) -> bytes:
        write_proteins(proteins, output.staged(name))
        return b""

    run_parts(run, write)
    return run.plan.names


def _tracks(protein: Protein) -> list[str]:
    return [f"{name} from {track.source}" for name, track in protein.tracks.items()]
