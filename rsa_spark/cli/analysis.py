"""The commands that need no Spark and no Java. Each imports late, so that --help is quick."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from rsa_spark.cli.options import (
    Device,
    LabelScale,
    MaxRejects,
    Model,
    Scale,
    Templates,
    Threshold,
    Verbose,
    Weights,
)
from rsa_spark.console import counted
from rsa_spark.defaults import (
    DEFAULT_DEVICE,
    DEFAULT_MAX_REJECTS,
    DEFAULT_MODEL,
    DEFAULT_SCALE,
    DEFAULT_THRESHOLD,
)
from rsa_spark.errors import UserError
from rsa_spark.storage import Location, locate

if TYPE_CHECKING:
    from rsa_spark.datasets.rsa_reader import StoredRsaTable

app = Typer()

_NAMES = "id, accession, entry name or gene"
Table = Annotated[str, Argument(metavar="TABLE", help="An RSA table, or a folder of them.")]
ProteinName = Annotated[str, Argument(metavar="PROTEIN", help=f"Its {_NAMES}.")]
Proteins = Annotated[list[str] | None, Option(help=f"Only this {_NAMES}. Repeat it.")]
Proteome = Annotated[str | None, Option(help="Look only in this proteome.")]
OutFile = Annotated[str, Option("--out", "-o", help="The file to write, local or a URI.")]
OutText = Annotated[
    str,
    Option("--out", "-o", help="The file to write, or - for standard output. Add .gz to compress."),
]
_FORMAT = Option("--format", help="The layout.", show_default="by the suffix, or else tsv")
ExportFormat = Annotated[Literal["tsv", "csv", "netsurfp", "netsurfp3"] | None, _FORMAT]


@app.command(epilog="Example: rsa-spark predict MKTAYIAKQRQISFVKSHFSRQ")
def predict(
    sequences: Annotated[
        str, Argument(metavar="SEQUENCE|FASTA|-", help="A sequence, a FASTA file, or - for stdin.")
    ],
    out: OutText = "-",
    model: Model = None,
    layout: ExportFormat = None,
    scale: Scale = DEFAULT_SCALE,
    threshold: Threshold = DEFAULT_THRESHOLD,
    templates: Templates = None,
    max_rejects: MaxRejects = DEFAULT_MAX_REJECTS,
    weights: Weights = None,
    device: Device = DEFAULT_DEVICE,
    verbose: Verbose = False,
) -> None:
    """Predict a few sequences, as text, with no Spark and no Java."""
    from rsa_spark.analysis.export import EXPORT_FORMATS, export
    from rsa_spark.analysis.text_file import TextFile
    from rsa_spark.datasets.rsa import SCHEMA
    from rsa_spark.ingest.pasted import records_from_argument, usable_proteins
    from rsa_spark.model.scorer import Scorer

    file = TextFile.named(out, layout, EXPORT_FORMATS)
    _refuse_overwriting(file.location, None, sequences, scale, *(templates or ()))
    proteins = usable_proteins(records_from_argument(sequences), max_rejects)
    scorer = Scorer.for_sequences(model or DEFAULT_MODEL, scale, threshold, device)
    if templates:
        from rsa_spark.templates.in_process import with_templates

        proteins = with_templates(proteins, templates, scorer.models)
    rows = export(scorer.with_weights(weights).streamed_rows(proteins), SCHEMA.names, file)
    _report(out, counted(rows, "residue"))


@app.command(epilog="Example: rsa-spark annotate rsa variants.tsv -o annotated.tsv")
def annotate(
    table: Table,
    sites: Annotated[
        str, Argument(metavar="SITES", help="A table of variants or sites: text or .xlsx, or -.")
    ],
    out: OutText,
    protein_column: Annotated[
        str | None,
        Option(help=f"The column with each {_NAMES}.", show_default="by the table's layout"),
    ] = None,
    site_column: Annotated[
        str | None,
        Option(help="The column with R175H, S15 or 15.", show_default="by the table's layout"),
    ] = None,
    id_map: Annotated[
        str | None,
        Option(help="Other names of the proteins: UniProt's id mapping, or any two columns."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(help="The columns to add after status: rsa,exposed.", show_default="all"),
    ] = None,
    proteome: Proteome = None,
    layout: Annotated[Literal["tsv", "csv"] | None, _FORMAT] = None,
    verbose: Verbose = False,
) -> None:
    """Add each residue's predictions to a table of variants or sites."""
    from rsa_spark.analysis.annotate import AnnotateOptions, annotate_file
    from rsa_spark.analysis.text_file import SEPARATORS, TextFile

    opened, file = _open(table), TextFile.named(out, layout, SEPARATORS)
    _refuse_overwriting(file.location, opened, sites, id_map)
    options = AnnotateOptions(protein_column, site_column, proteome, id_map, columns or ())
    _report(out, annotate_file(opened, sites, file, options), even_for_stdout=True)


@app.command(epilog="Example: rsa-spark regions rsa --kind disordered -o disordered.tsv")
def regions(
    table: Table,
    kind: Annotated[
        Literal["exposed", "buried", "disordered", "membrane", "signal"],
        Option(help="What to look for."),
    ],
    out: OutText,
    side: Annotated[
        Literal["inside", "outside"] | None,
        Option(help="Only on this side of the membrane.", show_default="either"),
    ] = None,
    window: Annotated[
        int | None, Option(min=1, help="Residues to average.", show_default="7; disordered 9")
    ] = None,
    cutoff: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            help="For the mean RSA, or the mean disorder.",
            show_default="exposed 0.35; buried 0.15; disordered 0.5",
        ),
    ] = None,
    min_length: Annotated[
        int | None,
        Option(min=1, help="The shortest.", show_default="exposed 7; buried 5; disordered 10"),
    ] = None,
    protein: Proteins = None,
    proteome: Proteome = None,
    layout: Annotated[Literal["tsv", "csv", "gff3", "bed"] | None, _FORMAT] = None,
    verbose: Verbose = False,
) -> None:
    """List exposed, buried or disordered stretches, membrane segments or signal peptides."""
    from rsa_spark.analysis.regions import (
        REGION_FORMATS,
        RegionRule,
        find_regions,
        write_regions,
    )
    from rsa_spark.analysis.selection import Selection
    from rsa_spark.analysis.text_file import TextFile

    opened, file = _open(table), TextFile.named(out, layout, REGION_FORMATS)
    _refuse_overwriting(file.location, opened)
    rule = RegionRule.of(kind, window=window, cutoff=cutoff, min_length=min_length, side=side)
    proteins = Selection(protein or (), proteome).protein_numbers(opened)
    count = write_regions(find_regions(opened, rule, proteins), file)
    _report(out, counted(count, f"{kind} region"))


@app.command(epilog="Example: rsa-spark export rsa -o lysines.tsv.gz --residue K --exposed")
def export(
    table: Table,
    out: OutText,
    layout: ExportFormat = None,
    protein: Proteins = None,
    proteome: Proteome = None,
    residue: Annotated[list[str] | None, Option(help="Only these amino acids: K,C.")] = None,
    exposed: Annotated[
        bool | None,
        Option("--exposed/--buried", help="Only exposed, or only buried.", show_default="both"),
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Write an RSA table as one text file."""
    from rsa_spark.analysis.export import EXPORT_FORMATS, export
    from rsa_spark.analysis.selection import Selection
    from rsa_spark.analysis.text_file import TextFile

    opened, file = _open(table), TextFile.named(out, layout, EXPORT_FORMATS)
    _refuse_overwriting(file.location, opened)
    selection = Selection(protein or (), proteome, residue or (), exposed)
    _report(out, counted(export(selection.rows(opened), opened.schema.names, file), "residue"))


@app.command(epilog="Example: rsa-spark diff rsa/2027-01-01 rsa/2027-02-01 -o changes.tsv")
def diff(
    old: Annotated[str, Argument(metavar="OLD", help="The earlier RSA table.")],
    new: Annotated[str, Argument(metavar="NEW", help="The later one.")],
    out: OutText = "-",
    layout: Annotated[Literal["tsv", "csv"] | None, _FORMAT] = None,
    verbose: Verbose = False,
) -> None:
    """List the proteins that were added, removed or changed, and the calls that flipped."""
    from rsa_spark.analysis.diff import diff
    from rsa_spark.analysis.text_file import SEPARATORS, TextFile

    tables, file = (_open(old), _open(new)), TextFile.named(out, layout, SEPARATORS)
    for table in tables:
        _refuse_overwriting(file.location, table)
    _report(out, diff(*tables, file), even_for_stdout=True)


@app.command(epilog="Example: rsa-spark plot rsa TP53 -o p53.png --range 94-312 --mark R175,R248")
def plot(
    table: Table,
    protein: ProteinName,
    out: OutFile,
    span: Annotated[
        str | None, Option("--range", help="Only these positions, such as 100-300.")
    ] = None,
    mark: Annotated[list[str] | None, Option(help="Sites to point out: R175,R248.")] = None,
    smooth: Annotated[
        int | None,
        Option(help="Residues to average RSA over. 1 is none.", show_default="for a long protein"),
    ] = None,
    observed: Annotated[
        str | None, Option(help="A label table, DSSP file or structure to draw beside it.")
    ] = None,
    proteome: Proteome = None,
    label_scale: LabelScale = None,
    verbose: Verbose = False,
) -> None:
    """Draw one protein's RSA, secondary structure, disorder and topology, as PNG, SVG or PDF."""
    from rsa_spark.analysis.observed import observed_rsa
    from rsa_spark.analysis.plot import parse_range, protein_figure, save_figure
    from rsa_spark.analysis.selection import one_protein
    from rsa_spark.formats.scale_table import load_scale
    from rsa_spark.ingest.parsing import LabelOptions

    opened = _open(table)
    _refuse_overwriting(locate(out), opened, observed, label_scale)
    rows = one_protein(opened, protein, proteome).to_pandas()
    if observed:
        options = LabelOptions(load_scale(label_scale) if label_scale else None)
        rows["observed"] = observed_rsa(rows, observed, opened.scale, options)
    shown = parse_range(span) if span else None
    figure = protein_figure(rows, opened.scale.name, opened.threshold, shown, mark or (), smooth)
    save_figure(figure, locate(out))
    _report(out, rows["protein_id"][0])


@app.command(
    epilog="Example: rsa-spark colour rsa P0A7V8 AF-P0A7V8-F1-model_v4.cif -o coloured.cif"
)
def colour(
    table: Table,
    protein: ProteinName,
    structure: Annotated[str, Argument(help="A PDB or mmCIF file of that protein.")],
    out: OutFile,
    proteome: Proteome = None,
    verbose: Verbose = False,
) -> None:
    """Write predicted RSA, in percent, into a structure's B-factor column."""
    from rsa_spark.analysis.colour import NO_PREDICTION, colour
    from rsa_spark.analysis.selection import one_protein

    opened = _open(table)
    _refuse_overwriting(locate(out), opened, structure)
    rows = one_protein(opened, protein, proteome).to_pandas()
    counts = colour(rows, locate(structure), locate(out))
    chains = ", ".join(f"{counted(count, 'residue')} of chain {n}" for n, count in counts.items())
    _report(out, f"{chains}. All other atoms have {NO_PREDICTION:g}")


@app.command()
def models() -> None:
    """List the shipped models, with their accuracy and cost."""
    from rich import print as show

    from rsa_spark.analysis.catalogue import catalogue

    show(catalogue())


def _open(table: str) -> "StoredRsaTable":
    import pyarrow as pa

    from rsa_spark.datasets.rsa_reader import StoredRsaTable

    pa.set_memory_pool(pa.system_memory_pool())  # Arrow's default keeps what each part frees
    return StoredRsaTable.open(table)


def _refuse_overwriting(
    out: Location | None, table: "StoredRsaTable | None", *read: str | None
) -> None:
    """Raise a UserError if writing `out` would change the table, or another file that is read."""
    if out and table and table.folder.resolved().holds(out.resolved()):
        raise UserError(f"{out} is inside the table, whose readers would trip over it.")
    if out and any(_is_same_file(uri, out) for uri in read if uri):
        raise UserError(f"{out} is a file that this command reads. Choose another output.")


def _is_same_file(uri: str, out: Location) -> bool:
    if uri != "-":
        return locate(uri).resolved() == out.resolved()
    with suppress(OSError, ValueError):  # there is no such file yet, or no standard input
        return out.exists() and os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(str(out)))
    return False


def _report(out: str, details: str, even_for_stdout: bool = False) -> None:
    if out != "-":
        # A pipe may be standard output itself, where the line would become part of the data.
        print(f"Wrote {out}: {details}.", file=sys.stdout if locate(out).exists() else sys.stderr)
    elif even_for_stdout:
        print(f"{details[0].upper()}{details[1:]}.", file=sys.stderr)
