"""search: proteins and a BLAST database -> a protein table with their profiles."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rsa_spark.console import counted
from rsa_spark.datasets import proteins as protein_table
from rsa_spark.datasets.text import tsv
from rsa_spark.errors import FormatError
from rsa_spark.formats.pssm import read_pssm
from rsa_spark.ingest.psiblast import TIMED_OUT, Psiblast, SearchError
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.requirements import Requirements
from rsa_spark.protein import PROFILE, Protein, Record, Reject, Track, digest
from rsa_spark.spark.checking import accepted, checked_proteins, validate
from rsa_spark.spark.progress import progress
from rsa_spark.spark.rows import Row, map_rows
from rsa_spark.spark.schemas import record_from
from rsa_spark.spark.tasks import run_tasks
from rsa_spark.spark.writing import stage_protein_table
from rsa_spark.storage import File, Location, locate
from rsa_spark.storage.manifest import PROTEIN_TABLE, open_table, read_manifest
from rsa_spark.storage.output import Output
from rsa_spark.structure.placement import place
from rsa_spark.training.runner import Arrays

_MAX_TASKS = 5000
_FAILURES = pa.schema([("sequence_hash", pa.string()), ("reason", pa.string())])


def search(request: Request, psiblast: Psiblast) -> str:
    """Run PSI-BLAST once for each distinct sequence. Return a summary."""
    # The timeout is no part of the identity, so a run that it stopped resumes with a longer one.
    settings = {
        "database": psiblast.describe_database(),
        "iterations": psiblast.iterations,
        "evalue": psiblast.evalue,
    }
    earlier = read_manifest(locate(request.out)) or {}
    has_more_time = earlier.get("timed_out", 0) > 0 and psiblast.timeout > earlier["timeout"]
    job = prepare_job("search", request, PROTEIN_TABLE, settings, redo=has_more_time)
    with job.session() as (reader, _):
        proteins = checked_proteins(reader, Requirements())
        count = validate(proteins, reader, request.max_rejects).proteins.total()
        output, profiles = job.output, job.output.work / "profiles"
        with output.lock():
            if not request.overwrite and output.is_done():  # then only its rejects are searched
                finished = open_table(output.folder, PROTEIN_TABLE).parts
                run_tasks(
                    reader.spark, [partial(_keep_profiles, part, profiles) for part in finished]
                )
            failures = _search_all(accepted(proteins), count, psiblast, output, profiles)
            add_profiles = partial(_with_profiles, profiles, failures)
            searched, parts = stage_protein_table(
                reader.spark,
                lambda stage, schema: map_rows(proteins, lambda r: stage(add_profiles(r)), schema),
                Requirements(),
                output,
            )
            stats = validate(searched, reader, request.max_rejects)
            unmatched = accepted(searched).where(~sql.array_contains("track_names", PROFILE))
            no_hits = sorted(unmatched.select("protein_id", "proteome").collect())
            files = {"_no_hits.tsv": tsv([("protein_id", "proteome"), *no_hits])}
            timed_out = sum(reason.startswith(TIMED_OUT) for reason in failures.values())
            record = {"no_hits": len(no_hits), "timeout": psiblast.timeout, "timed_out": timed_out}
            summary = commit(job, stats, parts, files, record)
    missed = counted(len(no_hits), "protein")
    return f"{summary}\nNo hit, and so no profile, for {missed}: see _no_hits.tsv."


def _search_all(
    proteins: DataFrame, count: int, psiblast: Psiblast, output: Output, profiles: Location
) -> dict[str, str]:
    """Store each distinct sequence's profile. Return why each search that failed did so."""

    def run(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            with counter.counting(row["count"]):
                output.confirm()
                reason = _search_one(row["sequence"], psiblast, profiles)
            if reason:
                yield {"sequence_hash": digest(row["sequence"]), "reason": reason}

    tasks = min(math.ceil(count / 2), _MAX_TASKS)
    distinct = proteins.repartition(tasks, "sequence").groupBy("sequence").count()
    with progress(proteins.sparkSession, "proteins", 0, count) as counter:
        return {row[0]: row[1] for row in map_rows(distinct, run, _FAILURES).collect()}


def _search_one(sequence: str, psiblast: Psiblast, profiles: Location) -> str | None:
    file = profiles / digest(sequence)
    try:
        if not file.exists():
            text = psiblast.pssm(sequence)
            file.write(_as_bytes(place(read_pssm(text)[0], sequence)[PROFILE] if text else None))
    except FormatError as error:
        return f"PSI-BLAST's PSSM: {error}"
    except SearchError as error:
        psiblast.describe_database()  # an executor that lacks it stops the whole job
        return str(error)
    return None


def _keep_profiles(part: File, profiles: Location) -> Arrays:
    for protein in protein_table.read_proteins(part.read()):
        (profiles / digest(protein.sequence)).write(_as_bytes(protein.tracks.get(PROFILE)))
    return {}


def _as_bytes(profile: Track | None) -> bytes:
    """Return a search's result as it is kept until the table is written. No hit is no bytes."""
    return profile.values.astype("<f4").tobytes() if profile else b""


def _with_profiles(
    profiles: Location, failures: dict[str, str], rows: Iterator[Row]
) -> Iterator[Record]:
    for protein in map(record_from, rows):
        if not isinstance(protein, Protein):
            yield protein
        elif reason := failures.get(digest(protein.sequence)):
            yield Reject(protein.id, protein.source, reason, protein.proteome)
        else:
            values = np.frombuffer((profiles / digest(protein.sequence)).read(), "<f4")
            found = (
                {PROFILE: Track(values.reshape(len(protein), -1), "pssm")} if values.size else {}
            )
            yield replace(protein, tracks={**protein.without([PROFILE]).tracks, **found})
