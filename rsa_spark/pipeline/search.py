"""search: proteins and a BLAST database -> a protein table with their profiles."""

import math
from dataclasses import replace

from pyspark import StorageLevel

from rsa_spark.console import counted
from rsa_spark.errors import FormatError, disk_errors_explained
from rsa_spark.formats.pssm import read_pssm
from rsa_spark.inputs.psiblast import Psiblast, SearchError
from rsa_spark.inputs.source import Outcome
from rsa_spark.matching.placement import place
from rsa_spark.pipeline.census import Admission
from rsa_spark.pipeline.ingest import DraftTable
from rsa_spark.pipeline.job import Run, start_job
from rsa_spark.pipeline.progress import progress
from rsa_spark.pipeline.request import Request
from rsa_spark.protein import PROFILE, Protein, Reject, digest
from rsa_spark.storage import Location
from rsa_spark.storage.manifest import PROTEIN_TABLE
from rsa_spark.tables.text import tsv

_MOST_TASKS = 5000


def search(request: Request, psiblast: Psiblast) -> str:
    # The timeout is no part of the identity, so a run that it stopped resumes with a longer one.
    settings = {
        "database": psiblast.describe_database(),
        "iterations": psiblast.iterations,
        "evalue": psiblast.evalue,
    }
    with (
        start_job("search", request, PROTEIN_TABLE, settings) as job,
        job.run(Admission(), lambda census: 1) as run,
    ):
        kept = job.output.work / "pssms"
        failures = _search_all(run, psiblast, kept)
        searched = job.records.map(lambda record: _with_profile(record, kept, failures))
        draft = DraftTable.of(searched.persist(StorageLevel.DISK_ONLY), Admission())
        run = replace(run, census=job.checked(draft.census))
        no_hits = sorted(searched.flatMap(_no_hit).collect())
        files = {"_no_hits.tsv": tsv([("protein_id", "proteome"), *no_hits])}
        summary = run.publish(draft.stage(job.output), files, {"no_hits": len(no_hits)})
        searched.unpersist()
    missed = counted(len(no_hits), "protein")
    return f"{summary}\nNo hit, and so no profile, for {missed}: see _no_hits.tsv."


def _search_all(run: Run, psiblast: Psiblast, kept: Location) -> dict[str, str]:
    """Keeps each distinct sequence's PSSM, empty if it has no hit. Returns why others failed."""
    output, proteins = run.job.output, run.census.proteins.total()

    def search_one(counted_sequence: tuple[str, int]) -> list[tuple[str, str]]:
        sequence, copies = counted_sequence
        file = kept / digest(sequence)
        with disk_errors_explained(), tally.doing(copies):
            output.confirm()
            try:
                if not file.exists():
                    file.write((psiblast.pssm(sequence) or "").encode())
            except SearchError as error:
                psiblast.describe_database()  # an executor that lacks it stops the whole job
                return [(digest(sequence), str(error))]
        return []

    sequences = run.proteins.map(lambda protein: (protein.sequence, 1))
    distinct = sequences.reduceByKey(int.__add__, min(math.ceil(proteins / 2), _MOST_TASKS))
    with progress(run.job.spark.sparkContext, "proteins", 0, proteins) as tally:
        return dict(distinct.flatMap(search_one).collect())


def _with_profile(record: Outcome, kept: Location, failures: dict[str, str]) -> Outcome:
    if not isinstance(record, Protein):
        return record
    if reason := failures.get(digest(record.sequence)):
        return Reject(record.id, record.source, reason, record.proteome)
    text = (kept / digest(record.sequence)).read().decode()
    try:
        found = place(read_pssm(text)[0], record.sequence) if text else {}
    except FormatError as error:
        return Reject(record.id, record.source, f"PSI-BLAST's PSSM: {error}", record.proteome)
    return replace(record, tracks={**record.without([PROFILE]).tracks, **found})


def _no_hit(record: Outcome) -> list[tuple[str, str]]:
    if isinstance(record, Protein) and PROFILE not in record.tracks:
        return [(record.id, record.proteome)]
    return []
