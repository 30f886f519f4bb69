"""score: proteins -> an RSA table."""

import logging
import math
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import SparkSession

from rsa_spark.console import duration
from rsa_spark.datasets.rsa_index import write_described_part
from rsa_spark.datasets.rsa_reader import StoredRsaTable
from rsa_spark.defaults import DEFAULT_MODEL, DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.errors import UserError
from rsa_spark.ingest.kinds import LABEL_KINDS, PROFILE_KINDS
from rsa_spark.ingest.listing import Inputs
from rsa_spark.ingest.parsing import Labels
from rsa_spark.jobs.job import commit, prepare_job
from rsa_spark.jobs.request import Request
from rsa_spark.model.model import template_settings
from rsa_spark.model.requirements import MICROSECONDS, ScoringRequirements
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import PROFILE
from rsa_spark.spark.checking import InputStats, checked_proteins, validate
from rsa_spark.spark.encoders import send_encoder
from rsa_spark.spark.parts import Part, lock_and_plan, run_parts
from rsa_spark.spark.previous import Comparison, previous_values
from rsa_spark.spark.sharing import Shared, share
from rsa_spark.spark.slots import possible_slots, task_slots
from rsa_spark.spark.templates import coverage, with_templates
from rsa_spark.spark.writing import stage_protein_lists
from rsa_spark.storage import Location, locate
from rsa_spark.storage.manifest import RSA_TABLE, Json, latest_table
from rsa_spark.storage.output import Output

log = logging.getLogger(__name__)

_PART_SECONDS, _MIN_PART_SECONDS, _PART_RESIDUES = 60, 5, 500_000
_LONG_SECONDS = 300
_NIGHTLY_MAX_REMOVED = 0.2
_FASTER = {"accurate": "standard", "standard": "light", "light": "fast"}


@dataclass(frozen=True)
class ScoreOptions:
    """The options of `rsa-spark score` that other jobs do not have."""

    model: str | None = None
    fallback: str | None = None
    previous: str | None = None
    scale: str = DEFAULT_SCALE
    threshold: float = DEFAULT_THRESHOLD
    partitions: int | None = None
    previous_latest: str | None = None
    max_removed: float | None = None


def score(request: Request, options: ScoreOptions) -> str:
    """Predict every residue's RSA. Return a summary."""
    names = [options.model or DEFAULT_MODEL, *([options.fallback] if options.fallback else [])]
    scorer = Scorer.load(names, options.scale, options.threshold, request.device)
    previous = _open_previous(options, locate(request.out))
    job = prepare_job(
        "score",
        request,
        RSA_TABLE,
        _settings(scorer, request) | _previous_setting(options, previous),
        encoders=scorer.encoder.specs,
        labels=Labels.NONE,
        read_folders=[*names, options.previous],
        read_files=[options.scale],
    )
    _refuse_ignored_profiles(options.model, job.inputs)
    requirements = ScoringRequirements(scorer.without_fits())
    record = {"model_fingerprint": scorer.models[0].fingerprint, "scale": scorer.scale.name}

    with job.session() as (reader, encoder):
        proteins = checked_proteins(reader, requirements)
        comparison, covered = None, []
        if job.templates:
            validate(proteins, reader, request.max_rejects)  # before the search, which is costly
            proteins = with_templates(proteins, job.templates)
            covered = [coverage(proteins)]
        if options.previous or options.previous_latest:
            comparison = Comparison.of(proteins, previous, scorer, job.output.identity)
            proteins = comparison.proteins
        stats = validate(proteins, reader, request.max_rejects)
        if comparison:
            comparison.check(stats, _max_removed(options))
        parts = options.partitions or _part_count(reader.spark, stats, scorer)
        with lock_and_plan(job.output, stats, parts) as plan:
            ready = replace(scorer, encoder=send_encoder(reader.spark, encoder))
            task = partial(_score_part, share(reader.spark, ready), job.output, bool(job.templates))
            results = run_parts(proteins, plan, job.output, task)
            staged = stage_protein_lists(plan, results, job.output)
            if comparison:
                staged.append(comparison.stage(job.output))
                record |= comparison.record()
            summary = commit(job, stats, staged, record=record)
    changes = comparison.summary(stats) if comparison else []
    return "\n".join([summary, *changes, *covered, *_closing_lines(scorer, job.inputs)])


def _score_part(shared: Shared[Scorer], output: Output, has_templates: bool, part: Part) -> bytes:
    scorer, name = shared.value, part.name
    scored = scorer.score(part.proteins, previous_values(part.rows))
    threshold, scale, file = scorer.threshold, scorer.scale.name, output.staged(name)
    return write_described_part(scored, threshold, scale, file, name, has_templates=has_templates)


def _settings(scorer: Scorer, request: Request) -> Json:
    described = [f"{model.name} {model.fingerprint}" for model in scorer.models]
    return {
        "model": described[0],
        "fallback": described[1] if described[1:] else None,
        "scale": scorer.scale.name,
        "maxima": scorer.scale.maxima,
        "threshold": scorer.threshold,
        **(template_settings(scorer.models) if request.templates else {}),
    }


def _previous_setting(options: ScoreOptions, previous: StoredRsaTable | None) -> Json:
    """A comparison adds a file to the output, so it is part of the run's identity."""
    if options.previous_latest:  # not the table, or a later one would make a finished run another
        return {"previous": f"the latest in {locate(options.previous_latest)}"}
    return {"previous": previous.identity} if previous else {}


def _part_count(spark: SparkSession, stats: InputStats, scorer: Scorer) -> int:
    """Plan whole waves of parts. A cluster that may grow gets enough parts to ask for more."""
    slots, seconds = max(task_slots(spark), 1), stats.costs.total() / MICROSECONDS
    if seconds / slots > _LONG_SECONDS:
        faster = _FASTER.get(scorer.models[0].name)
        advice = f" --model {faster} is quicker, and less accurate." if faster else ""
        log.info(
            "This will take roughly %s in %d tasks at once.%s",
            duration(seconds / slots),
            slots,
            advice,
        )
    needed = max(seconds / _PART_SECONDS, stats.residues.total() / _PART_RESIDUES)
    if_grown = min(possible_slots(spark), math.ceil(seconds / _MIN_PART_SECONDS))
    return max(slots * math.ceil(needed / slots), if_grown)


def _refuse_ignored_profiles(model: str | None, inputs: Inputs) -> None:
    given = any(kind in inputs.amounts for kind in PROFILE_KINDS)
    tabled = any(PROFILE in table.manifest["tracks"] for table in inputs.tables)
    if model is None and (given or tabled):
        raise UserError(
            "The input holds profiles, which the default model would ignore. Pass --model predrsa "
            f"to use them, or --model {DEFAULT_MODEL} to score from the sequences alone."
        )


def _open_previous(options: ScoreOptions, out: Location) -> StoredRsaTable | None:
    if options.previous and options.previous_latest:
        raise UserError("Give either --previous or --previous-latest.")
    if options.previous_latest:
        parent = locate(options.previous_latest)
        if not parent.is_folder() and not parent.resolved().holds(out.resolved()):
            raise UserError(f"--previous-latest names {parent}, and there is no such folder.")
        latest = latest_table(parent, RSA_TABLE, excluding=out)
        return StoredRsaTable(latest.folder, [latest]) if latest else None
    if options.max_removed is not None and not options.previous:
        raise UserError("--max-removed needs --previous or --previous-latest.")
    if options.previous and locate(options.previous) == out:
        raise UserError("--previous may not be the output. Write the new table beside the old.")
    return StoredRsaTable.open(options.previous) if options.previous else None


def _max_removed(options: ScoreOptions) -> float:
    default = _NIGHTLY_MAX_REMOVED if options.previous_latest else 1
    return default if options.max_removed is None else options.max_removed


def _closing_lines(scorer: Scorer, inputs: Inputs) -> list[str]:
    lines = [f"Model: {scorer.models[0].name}. Scale: {scorer.scale.name}."]
    if inputs.amounts.keys() & set(LABEL_KINDS):
        lines.append(
            "These are predictions from the structures' sequences, not from their coordinates. "
            "For the RSA that a structure shows, use rsa-spark measure."
        )
    return lines
