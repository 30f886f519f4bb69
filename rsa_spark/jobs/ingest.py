"""ingest: inputs of every kind -> a protein table."""

from rsa_spark.errors import UserError
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import Protein
from rsa_spark.spark.checking import validate
from rsa_spark.spark.writing import stage_protein_table
from rsa_spark.storage.manifest import PROTEIN_TABLE


class _NoteSources(Requirements):
    def notes(self, protein: Protein) -> list[str]:
        return [f"{name} from {track.source}" for name, track in protein.tracks_and_labels.items()]


def ingest(request: Request) -> str:
    """Parse sequences, tools' outputs and labels into a protein table. Return a summary."""
    job = prepare_job("ingest", request, PROTEIN_TABLE, {})
    # Tasks stage the parts as they parse, so here the lock comes before the input is judged.
    with job.session() as (reader, _), job.output.lock(refusal=UserError):
        spark, output = reader.spark, job.output
        proteins, parts = stage_protein_table(spark, reader.map_records, _NoteSources(), output)
        return commit(job, validate(proteins, reader, request.max_rejects), parts)
