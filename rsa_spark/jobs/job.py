"""What every job does before Spark reads anything, and once its files are staged."""

import logging
import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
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
from rsa_spark.ingest.listing import Inputs, list_inputs
from rsa_spark.ingest.parsing import LabelOptions, LabelsWanted
from rsa_spark.jobs.request import Request
from rsa_spark.model.saving import SHIPPED_MODELS
from rsa_spark.spark.encoders import fetch_encoder
from rsa_spark.spark.java import LIGHT_JAVA
from rsa_spark.spark.session import spark_session
from rsa_spark.spark.validation import InputStats
from rsa_spark.storage import locate
from rsa_spark.storage.manifest import Format, Json
from rsa_spark.storage.output import Output

log = logging.getLogger(__name__)

_MAX_NAMED = 10
_LIBRARIES = ("numpy", "pandas", "pyarrow", "xgboost", "xgboost-cpu", "onnxruntime", "scikit-learn")


@dataclass(frozen=True)
class Job:
    """A request whose inputs are listed, and whose output is checked but not yet touched."""

    request: Request
    inputs: Inputs
    labels: LabelOptions
    started: float
    _encoder: Encoder  # not yet fetched
    _output: Output  # its identity lacks the inputs' hash

    @property
    def settings(self) -> Json:
        """All that decides the result, besides the inputs."""
        return self._output.identity

    @cached_property
    def output(self) -> Output:
        """The output, with the inputs' hash. Before `validate`, the driver must read every file."""
        identity = {**self.settings, "inputs": self.inputs.files.hashes.identity}
        return replace(self._output, identity=identity)

    @contextmanager
    def session(self, java: str = LIGHT_JAVA) -> Iterator[tuple[SparkSession, Encoder]]:
        """Yield a session and the encoder, whose device is checked and whose files are fetched."""
        running = SparkSession.getActiveSession()
        encoder, needs = fetch_encoder(running, self._encoder, self.request.weights)
        with spark_session(self.settings["job"], needs, java) as spark:
            yield spark, encoder


def prepare_job(
    name: str,
    request: Request,
    result: Format,
    settings: Json,
    encoders: Sequence[EncoderSpec] = (),
    labels: LabelsWanted = "all",
    redo: bool = False,
    read_folders: Sequence[str | None] = (),
    read_files: Sequence[str | None] = (),
) -> Job:
    """List the inputs and check the output. Raise AlreadyDone if it holds this run's result.

    `settings` is all that decides the result, besides the inputs. With `redo`, the work is done
    although the result is there. The output may not replace `read_folders`, which are models and
    tables, or `read_files`, which are recipes and scales.
    """
    started = time.time()
    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's default keeps what the listing frees
    if not request.out:
        raise UserError("The output's name is empty.")
    label_scale = load_scale(request.label_scale) if request.label_scale else None
    encoder = encoder_for(encoders, request.device)
    inputs = list_inputs(request.inputs, locate(request.out), request.pipes)
    identity = {
        "job": name,
        "inputs": None,
        "label_scale": label_scale and label_scale.model_dump(),
        "in_complex": request.in_complex,
        **encoder.arithmetic,
        **settings,
    }
    output = Output(locate(request.out), result, identity, request.overwrite, redo)
    folders = [request.weights, *(name for name in read_folders if name not in SHIPPED_MODELS)]
    files = chain([*read_files, request.label_scale], *(a.paths for a in inputs.arguments))
    output.check_spares(
        folders=[
            *(locate(name) for name in folders if name),
            *(table.folder for table in inputs.tables),
        ],
        files=(locate(name) for name in files if name),
    )
    options = LabelOptions(label_scale, request.in_complex, labels)
    job = Job(request, inputs, options, started, encoder, output)
    if request.overwrite:  # then whose result is there makes no difference
        output.check()
    elif output.folder.exists() or next(output.folder.files(), None):
        job.output.check()
    log.info("Reading %s.", counted(sum(a.files for a in inputs.amounts.values()), "file"))
    return job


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
        "inputs": job.inputs.described,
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
