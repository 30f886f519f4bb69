"""Options that several commands take."""

from typing import Annotated

from typer import Argument, Option

from rsa_spark.console import start_logging

_INPUT, _ENCODER = "Reading the input", "Language model"

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="Files, folders, globs or protein tables, local or a URI. A pipe, or -.",
    ),
]
Out = Annotated[str, Option("--out", "-o", help="The folder to write, local or a URI.")]
Model = Annotated[
    str | None,
    Option(help="A name from `rsa-spark models`, or a folder.", show_default="standard"),
]
Scale = Annotated[str, Option(help="The maximum ASA: a scale's name, or your own table.")]
Threshold = Annotated[float, Option(help="Exposed at or above this RSA.")]
Recipe = Annotated[str, Option(help="A shipped recipe's name, or a TOML file.")]
Folds = Annotated[int, Option(min=2, help="Folds of the cross-validation.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an earlier result, once the new one is complete.")
]
MaxRejects = Annotated[
    float,
    Option(
        min=0, max=1, help="The share of a proteome that may be rejected.", rich_help_panel=_INPUT
    ),
]
LabelScale = Annotated[
    str | None, Option(help="The scale of a label table that gives rsa.", rich_help_panel=_INPUT)
]
InComplex = Annotated[
    bool,
    Option("--in-complex", help="Measure a structure's chains together.", rich_help_panel=_INPUT),
]
Templates = Annotated[
    list[str] | None,
    Option(help="Known structures: a measured table, or files with labels. Repeat it."),
]
Base = Annotated[
    str | None, Option(help="A trained model, for which the recipe is a template stage.")
]
Weights = Annotated[
    str | None,
    Option(help="A folder with ESM-2's weights, in place of a download.", rich_help_panel=_ENCODER),
]
Device = Annotated[
    str,
    Option(metavar="cpu|cuda", help="Where it runs. cuda needs PyTorch.", rich_help_panel=_ENCODER),
]
Embeddings = Annotated[
    str | None,
    Option(help="A folder that keeps embeddings for later jobs.", rich_help_panel=_ENCODER),
]
Verbose = Annotated[
    bool, Option("--verbose", callback=start_logging, help="Show Spark's log, and tracebacks.")
]
