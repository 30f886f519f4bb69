"""The commands that run on Spark. Each imports its job late, so that --help is quick."""

import os
from collections.abc import Callable
from functools import wraps
from glob import escape, glob
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from rsa_spark.cli.options import (
    Base,
    Device,
    Embeddings,
    Folds,
    InComplex,
    Inputs,
    LabelScale,
    MaxRejects,
    Model,
    Out,
    Overwrite,
    Recipe,
    Scale,
    Templates,
    Threshold,
    Verbose,
    Weights,
)
from rsa_spark.defaults import DEFAULT_DEVICE, DEFAULT_MAX_REJECTS, DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.errors import UserError
from rsa_spark.ingest.psiblast import Psiblast
from rsa_spark.jobs.request import Request

Command = Callable[..., None]
app = Typer()


def _job_command(example: str) -> Callable[[Command], Command]:
    """Register a command. Under spark-submit, it starts Spark before it does anything else."""

    def register(command: Command) -> Command:
        @wraps(command)
        def run(**options: Any) -> None:
            from rsa_spark.spark.session import submitted_session

            with submitted_session(command.__name__):
                command(**options)

        return app.command(epilog=f"Example: {example}")(run)

    return register


@_job_command("rsa-spark score ecoli.fasta.gz -o s3://bucket/ecoli --model fast")
def score(
    inputs: Inputs,
    out: Out,
    model: Model = None,
    fallback: Annotated[
        str | None, Option(help="For proteins that lack what --model needs.")
    ] = None,
    previous: Annotated[
        str | None, Option(help="An earlier table, to copy unchanged proteins.")
    ] = None,
    previous_latest: Annotated[
        str | None,
        Option(help="A folder of earlier tables. The newest, if there is one, is --previous."),
    ] = None,
    max_removed: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            help="The share of a proteome that may be lost since the previous table.",
            show_default="0.2 with --previous-latest, and otherwise 1",
        ),
    ] = None,
    scale: Scale = DEFAULT_SCALE,
    threshold: Threshold = DEFAULT_THRESHOLD,
    partitions: Annotated[int | None, Option(min=1, help="How many parts to write.")] = None,
    templates: Templates = None,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    weights: Weights = None,
    device: Device = DEFAULT_DEVICE,
    verbose: Verbose = False,
) -> None:
    """Predict every residue's RSA."""
    from rsa_spark.jobs import score as job

    request = Request(
        inputs,
        out,
        overwrite,
        max_rejects,
        label_scale,
        weights=weights,
        device=device,
        templates=templates or (),
    )
    options = job.ScoreOptions(
        model, fallback, previous, scale, threshold, partitions, previous_latest, max_removed
    )
    print(job.score(request, options))


@_job_command("rsa-spark measure alphafold/ -o measured")
def measure(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="STRUCTURE...", help="PDB, mmCIF or DSSP files, or folders, globs or a .tar."
        ),
    ],
    out: Out,
    scale: Scale = DEFAULT_SCALE,
    threshold: Threshold = DEFAULT_THRESHOLD,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    in_complex: InComplex = False,
    origin: Annotated[
        Literal["predicted", "experimental"] | None,
        Option(help="What files with no header are.", show_default="judged by their B-factors"),
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Measure RSA, secondary structure and torsions in structures, into an RSA table."""
    from rsa_spark.jobs import measure as job

    request = Request(inputs, out, overwrite, max_rejects, in_complex=in_complex, origin=origin)
    print(job.measure(request, scale, threshold))


@_job_command("rsa-spark ingest proteins.fasta pssm/ ss2/ labels.tsv -o table")
def ingest(
    inputs: Inputs,
    out: Out,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    in_complex: InComplex = False,
    verbose: Verbose = False,
) -> None:
    """Parse sequences, tool outputs and labels into a protein table."""
    from rsa_spark.jobs import ingest as job

    request = Request(inputs, out, overwrite, max_rejects, label_scale, in_complex)
    print(job.ingest(request))


@_job_command("rsa-spark search proteins.fasta -o table --db /data/blast/uniref90")
def search(
    inputs: Inputs,
    out: Out,
    db: Annotated[str, Option(help="A BLAST protein database, at this path on every executor.")],
    iterations: Annotated[int, Option(min=2, help="PSI-BLAST's rounds.")] = 3,
    evalue: Annotated[float, Option(min=1e-180, help="To report and to include a hit.")] = 0.001,
    timeout: Annotated[float, Option(min=0.001, help="Seconds allowed for each protein.")] = 3600,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    verbose: Verbose = False,
) -> None:
    """Run PSI-BLAST for every protein, into a protein table."""
    from rsa_spark.jobs import search as job

    request = Request(inputs, out, overwrite, max_rejects, label_scale)
    # Executors have another working folder. A bare name may be one that BLASTDB finds.
    database = os.path.abspath(db) if os.sep in db or glob(f"{escape(db)}*.p??") else db
    print(job.search(request, Psiblast(database, iterations, evalue, timeout)))


@_job_command("rsa-spark features table -o features --recipe predrsa")
def features(
    inputs: Inputs,
    out: Out,
    recipe: Recipe,
    templates: Templates = None,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    in_complex: InComplex = False,
    weights: Weights = None,
    verbose: Verbose = False,
) -> None:
    """Write a recipe's features, one row for each residue."""
    from rsa_spark.jobs import features as job

    request = Request(
        inputs,
        out,
        overwrite,
        max_rejects,
        label_scale,
        in_complex,
        weights,
        templates=templates or (),
    )
    print(job.features(request, recipe))


@_job_command("rsa-spark train structures/ -o my-model --recipe fast")
def train(
    inputs: Inputs,
    out: Out,
    recipe: Recipe,
    validation: Annotated[
        str | None,
        Option(help="A FASTA file of proteins to hold out. Give their labels as inputs."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(
            min=1,
            help="Workers of distributed XGBoost.",
            show_default="on a cluster, one for each task slot",
        ),
    ] = None,
    start_from: Annotated[
        str | None,
        Option(help="A trained model to fine-tune: the recipe's networks start from its weights."),
    ] = None,
    templates: Templates = None,
    base: Base = None,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    in_complex: InComplex = False,
    weights: Weights = None,
    embeddings: Embeddings = None,
    device: Device = DEFAULT_DEVICE,
    verbose: Verbose = False,
) -> None:
    """Train a model on labelled proteins."""
    from rsa_spark.jobs import train as job

    request = Request(
        inputs,
        out,
        overwrite,
        max_rejects,
        label_scale,
        in_complex,
        weights,
        embeddings,
        device,
        templates=templates or (),
    )
    print(job.train(request, recipe, job.TrainOptions(workers, validation, base, start_from)))


@_job_command("rsa-spark tune table -o search --recipe predrsa --grid window=5,7,9")
def tune(
    inputs: Inputs,
    out: Out,
    recipe: Recipe,
    grid: Annotated[
        list[str] | None,
        Option(help="KEY=A,B,C or KEY=FIRST:LAST:STEP. Repeat it.", show_default="the recipe's"),
    ] = None,
    folds: Folds = 5,
    fit_on: Annotated[
        int | None,
        Option(min=2, help="In place of folds: fit on this many proteins, test the rest."),
    ] = None,
    metric: Annotated[Literal["pcc", "mae", "rmse"], Option(help="What to choose by.")] = "pcc",
    templates: Templates = None,
    base: Base = None,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    in_complex: InComplex = False,
    weights: Weights = None,
    embeddings: Embeddings = None,
    device: Device = DEFAULT_DEVICE,
    verbose: Verbose = False,
) -> None:
    """Cross-validate a grid of settings, and write the best recipe."""
    from rsa_spark.jobs import tune as job

    request = Request(
        inputs,
        out,
        overwrite,
        max_rejects,
        label_scale,
        in_complex,
        weights,
        embeddings,
        device,
        templates=templates or (),
    )
    print(job.tune(request, recipe, job.TuneOptions(grid or (), folds, fit_on, metric), base))


@_job_command("rsa-spark evaluate test.fasta labels.tsv -o report --model standard")
def evaluate(
    inputs: Inputs,
    out: Out,
    model: Annotated[
        list[str] | None,
        Option(help="A trained model to test. Repeat it to compare with the first."),
    ] = None,
    recipe: Annotated[str | None, Option(help="A recipe to cross-validate.")] = None,
    folds: Annotated[int | None, Option(min=2, help="For --recipe.", show_default="5")] = None,
    scale: Annotated[str | None, Option(help="The maxima.", show_default="the model's")] = None,
    templates: Templates = None,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    label_scale: LabelScale = None,
    in_complex: InComplex = False,
    weights: Weights = None,
    embeddings: Embeddings = None,
    device: Device = DEFAULT_DEVICE,
    verbose: Verbose = False,
) -> None:
    """Measure a model, or cross-validate a recipe, into metrics.json and report.html."""
    from rsa_spark.jobs import evaluate as job

    request = Request(
        inputs,
        out,
        overwrite,
        max_rejects,
        label_scale,
        in_complex,
        weights,
        embeddings,
        device,
        templates=templates or (),
    )
    if model and not recipe and not folds:
        print(job.evaluate_models(request, model, scale))
    elif recipe and not model:
        print(job.evaluate_recipe(request, recipe, folds or 5, scale))
    else:
        raise UserError("Give either --model, or --recipe with or without --folds.")


@_job_command("rsa-spark propensities structures/ -o environments")
def propensities(
    inputs: Inputs,
    out: Out,
    overwrite: Overwrite = False,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    in_complex: InComplex = False,
    verbose: Verbose = False,
) -> None:
    """Learn the table of PredRSA's side-chain environments from structures."""
    from rsa_spark.jobs import propensities as job

    request = Request(inputs, out, overwrite, max_rejects, in_complex=in_complex)
    print(job.learn_propensities(request))
