"""What every job does before Spark reads anything, and once its files are staged."""

import logging
import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib import metadata
from itertools import chain

import pyarrow as pa
import pyspark
from pyspark.sql import SparkSession

from rsa_spark import __version__
from rsa_spark.console import counted, duration
from rsa_spark.datasets.text import tsv
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.formats.scale_table import load_scale
from rsa_spark.ingest.hashing import Hashes, hash_inputs
from rsa_spark.ingest.listing import Inputs, list_inputs
from rsa_spark.ingest.parsing import LabelOptions, Labels
from rsa_spark.jobs.request import Request
from rsa_spark.model.saving import SHIPPED_MODELS
from rsa_spark.spark.checking import InputStats
from rsa_spark.spark.encoders import fetch_encoder
from rsa_spark.spark.java import LIGHT_JAVA
from rsa_spark.spark.reading import InputReader
from rsa_spark.spark.session import spark_session
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import Format, Json
from rsa_spark.storage.output import Output
from rsa_spark.templates.library import template_sources
from rsa_spark.templates.mmseqs import require_mmseqs
from rsa_spark.templates.sources import TemplateSources

log = logging.getLogger(__name__)

_MAX_NAMED = 10
_SEARCH_BYTES = 2_000_000_000  # for MMseqs2, in each task
_LIBRARIES = ("numpy", "pandas", "pyarrow", "xgboost", "xgboost-cpu", "onnxruntime", "scikit-learn")


@dataclass(frozen=True)
class Job:
    """A request whose inputs are listed and hashed, and whose output is checked but untouched."""

    request: Request
    inputs: Inputs
    hashes: Hashes
    labels: LabelOptions
    encoder: Encoder  # not yet fetched
    templates: TemplateSources | None
    output: Output
    started: float

    @contextmanager
    def session(self, java: str = LIGHT_JAVA) -> Iterator[tuple[InputReader, Encoder]]:
        """Start Spark. Yield a reader of the inputs, and the encoder with its files fetched."""
        running = SparkSession.getActiveSession()
        encoder, needs = fetch_encoder(running, self.encoder, self.request.weights)
        if self.templates:
            needs = replace(needs, memory=needs.memory + _SEARCH_BYTES)
        with spark_session(self.output.identity["job"], needs, java) as spark:
            yield InputReader(spark, self.inputs, self.labels), encoder


def prepare_job(
    name: str,
    request: Request,
    result: Format,
    settings: Json,
    *,
    encoders: Sequence[EncoderSpec] = (),
    labels: Labels = Labels.ALL,
    redo: bool = False,
    read_folders: Sequence[str | None] = (),
    read_files: Sequence[str | None] = (),
) -> Job:
    """List and hash the inputs, and check the output. Raise AlreadyDone if the result is there.

    Args:
        name: The job's, for its identity.
        request: The options that jobs share.
        result: What kind of folder the job writes.
        settings: All else that decides the result.
        encoders: The language models that it runs.
        labels: How much it needs of structures and label tables.
        redo: Whether to do the work although the result is there.
        read_folders: Models and tables that it reads, which the output may not replace.
        read_files: The same for recipes and scales.
    """
    started = time.time()
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's default keeps what the listing frees
    if not request.out:
        raise UserError("The output's name is empty.")
    label_scale = load_scale(request.label_scale) if request.label_scale else None
    encoder = encoder_for(encoders, request.device)
    options = LabelOptions(label_scale, request.in_complex, labels, request.origin)
    templates = template_sources(request.templates, options)
    inputs = list_inputs(request.inputs, locate(request.out), request.pipes)
    hashes = hash_inputs(inputs.files)
    identity = {
        "job": name,
        "inputs": hashes.identity,
        "label_scale": label_scale and label_scale.model_dump(),
        "in_complex": request.in_complex,
        **encoder.arithmetic,
        **({"templates": templates.identity, "mmseqs": require_mmseqs()} if templates else {}),
        **settings,
    }
    output = Output(locate(request.out), result, identity, request.overwrite, redo)
    folders = [
        request.weights,
        *request.templates,
        *(name for name in read_folders if name not in SHIPPED_MODELS),
    ]
    files = chain([*read_files, request.label_scale], *(a.paths for a in inputs.arguments))
    output.check_spares_inputs(
        folders=[*map(locate, filter(None, folders)), *(table.folder for table in inputs.tables)],
        files=map(locate, filter(None, files)),
    )
    output.remove_leftovers()
    output.check()
    log.info("Reading %s.", counted(sum(a.files for a in inputs.amounts.values()), "file"))
    return Job(request, inputs, hashes, options, encoder, templates, output, started)


def commit(
    job: Job,
    stats: InputStats,
    staged: Sequence[str] = (),
    files: Mapping[str, bytes] | None = None,
    record: Json | None = None,
) -> str:
    """Publish the files that tasks staged and those given here, with `record` in the manifest.

    Return a summary for the user.
    """
    rejects = [(reject.id, reject.source, reject.reason) for reject in stats.rejects]
    skipped = [(item.source, item.reason) for item in sorted(stats.skipped)]
    files = {
        **(files or {}),
        "_rejects.tsv": tsv([("protein_id", "source", "reason"), *rejects]),
        "_skipped.tsv": tsv([("source", "reason"), *skipped]),
    }
    for name, data in files.items():
        job.output.staged(name).write(data)
    now = time.time()
    common = {
        "inputs": job.inputs.described(job.hashes),
        "settings": {**job.output.identity, "max_rejects": job.request.max_rejects},
        "versions": _versions(),
        "counts": {
            "proteins": stats.proteins.total(),
            "residues": stats.residues.total(),
            "rejects": len(rejects),
            "skipped": len(skipped),
        },
        "tracks": stats.tracks,
        "notes": stats.notes,
        "timings": {
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "reading_seconds": round(stats.counted_at - job.started, 1),
            "working_seconds": round(now - stats.counted_at, 1),
        },
    }
    job.output.publish([*staged, *files], {**common, **(record or {})})
    return _summary(stats, now - job.started, job.output)


def _versions() -> dict[str, str]:
    libraries = {n: found.version for n in _LIBRARIES for found in metadata.distributions(name=n)}
    python = platform.python_version()
    return {"rsa-spark": __version__, "python": python, **libraries, "spark": pyspark.__version__}


def _summary(stats: InputStats, seconds: float, output: Output) -> str:
    proteins, residues = stats.proteins.total(), stats.residues.total()
    done = f"{counted(proteins, 'protein')}, {counted(residues, 'residue')}"
    lines = [f"Wrote {output.folder}: {done}, in {duration(seconds)}."]
    if stats.rejects:
        lines.append(f"Rejected {counted(len(stats.rejects), 'protein')}: see _rejects.tsv.")
    if stats.skipped:
        lines.append(f"Skipped {counted(len(stats.skipped), 'input')}: see _skipped.tsv.")
    # Each may be a proteome that an earlier step failed to write.
    if empty := sorted(item.source for item in stats.skipped if item.is_empty):
        more = f" and {len(empty) - _MAX_NAMED:,} more" if empty[_MAX_NAMED:] else ""
        lines.append(f"Empty FASTA files: {', '.join(empty[:_MAX_NAMED])}{more}.")
    if stats.sparsely_labelled:
        lines.append(
            f"Less than half labelled: {counted(stats.sparsely_labelled, 'protein')}. "
            "Check that no structure or DSSP file is cut short."
        )
    return "\n".join(lines)
