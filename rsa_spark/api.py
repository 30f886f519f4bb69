"""The Python interface."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import pyarrow as pa

from rsa_spark.analysis.annotate import AnnotateOptions, Annotations, unused_names
from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.analysis.regions import RegionRule, find_regions
from rsa_spark.analysis.selection import Selection
from rsa_spark.console import counted
from rsa_spark.datasets.rsa import rsa_rows
from rsa_spark.datasets.rsa_frame import (
    FrameRsaTable,
    names_attribute,
    proteins_of,
    require_columns,
    to_frame,
)
from rsa_spark.datasets.rsa_reader import RsaTable, StoredRsaTable, plain_schema
from rsa_spark.defaults import DEFAULT_DEVICE, DEFAULT_MODEL, DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.errors import FormatError, UserError, unknown_name
from rsa_spark.formats.headers import parse_header
from rsa_spark.formats.layouts import find_layout
from rsa_spark.formats.site_table import no_layout
from rsa_spark.ingest.pasted import records_from
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import Protein, Reject
from rsa_spark.templates.in_process import with_templates

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pyspark.sql import DataFrame

__all__ = ["UserError", "annotate", "plot", "predict", "read", "regions", "score"]

Errors = Literal["raise", "skip"]
PathOrUri = str | os.PathLike[str]
_PLOTTED = ("protein_id", "proteome", "position", "residue", "rsa", "rsa_low", "rsa_high", "model")


def predict(
    sequences: Any,
    model: str = DEFAULT_MODEL,
    *,
    scale: str = DEFAULT_SCALE,
    threshold: float = DEFAULT_THRESHOLD,
    weights: str | None = None,
    templates: PathOrUri | Iterable[PathOrUri] = (),
    device: str = DEFAULT_DEVICE,
    errors: Errors = "raise",
) -> pd.DataFrame:
    """Return the RSA table's rows for some proteins, in their order, with no Spark and no Java.

    `sequences` is one sequence, FASTA text, a FASTA file's path, a mapping of id to sequence, a
    frame with `protein_id` and `sequence`, or a list of sequences, pairs or Biopython records.
    A sequence that is not a protein raises a UserError. With `errors="skip"` it is left out, with
    a warning, and the result's `attrs["rejects"]` gives the reason for each id.
    The other arguments are the options of `rsa-spark score`.
    """
    records = records_from(sequences)
    rejects = {record.id: record.reason for record in records if isinstance(record, Reject)}
    if not _should_skip(errors) and rejects:
        name, reason = next(iter(rejects.items()))
        raise UserError(f"{name}: {reason}")
    if rejects:
        skipped = f"Skipped {counted(len(rejects), 'protein')}: {', '.join(list(rejects)[:5])}"
        warnings.warn(f"{skipped}. See the result's attrs['rejects'].", stacklevel=2)
    scorer = Scorer.for_sequences(str(model), str(scale), threshold, device).with_weights(weights)
    proteins = [record for record in records if isinstance(record, Protein)]
    named = [templates] if isinstance(templates, str | os.PathLike) else templates or ()
    proteins = with_templates(proteins, [os.fspath(uri) for uri in named], scorer.models)
    frame = to_frame(rsa_rows(scorer.score(proteins), threshold))
    frame.attrs = {"scale": scorer.scale.name, "threshold": threshold, "rejects": rejects}
    frame.attrs |= names_attribute((*p.key, *parse_header(p.id, p.header)[:2]) for p in proteins)
    return frame


def score(
    frame: "DataFrame",
    model: str = DEFAULT_MODEL,
    *,
    scale: str = DEFAULT_SCALE,
    threshold: float = DEFAULT_THRESHOLD,
    weights: str | None = None,
    device: str = DEFAULT_DEVICE,
    errors: Errors = "raise",
    keep: bool | str | Sequence[str] = False,
) -> "DataFrame":
    """Return the RSA table's rows, as a lazy Spark frame, for one of `protein_id` and `sequence`.

    It runs in the frame's own session and partitions, and changes no setting. A column `proteome`
    is carried over, and so are the columns that `keep` names, or with `keep=True` all the others.
    A sequence that is not a protein fails the action, by name, or with `errors="skip"` has no rows.
    """
    from rsa_spark.spark.frames import score_frame  # importing pyspark would slow `predict`

    scorer = Scorer.for_sequences(str(model), str(scale), threshold, device)
    if isinstance(keep, bool):
        others = [n for n in frame.columns if n not in ("protein_id", "sequence", "proteome")]
        keep = others if keep else []
    return score_frame(frame, scorer, weights, _should_skip(errors), _listed(keep))


def read(
    table: PathOrUri,
    protein: str | Iterable[str] | None = None,
    *,
    proteome: str | None = None,
    residue: str | Iterable[str] | None = None,
    exposed: bool | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return rows of an RSA table, local or in object storage, as a pandas frame.

    `protein` is one or more ids, accessions, entry names or genes, and only the parts that hold
    them are read. `residue` is one or more amino acids, such as "K" or ["Lys", "Cys"].
    """
    opened = StoredRsaTable.open(os.fspath(table))
    names = list(columns or opened.schema.names)
    if unknown := [name for name in names if name not in opened.schema.names]:
        raise unknown_name("column", unknown[0], opened.schema.names)
    selection = Selection(_listed(protein), proteome, _listed(residue), exposed)
    is_empty = protein is not None and not selection.proteins
    parts = [opened.schema.empty_table()] if is_empty else selection.rows(opened)
    frame = to_frame(pa.concat_tables(rows.select(names) for rows in parts))
    frame.attrs = {"scale": opened.scale.name, "threshold": opened.threshold}
    numbers = selection.protein_numbers(opened)
    index = opened.index if numbers is None else opened.index.take(numbers)
    described = index.select(["proteome", "protein_id", "accession", "gene"]).to_pydict()
    frame.attrs |= names_attribute(zip(*described.values(), strict=True))
    return frame


def annotate(
    frame: pd.DataFrame,
    table: PathOrUri | pd.DataFrame,
    *,
    protein_column: str | None = None,
    site_column: str | None = None,
    proteome: str | None = None,
    id_map: PathOrUri | None = None,
    columns: str | Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return a frame of variants or sites, with `status` and each residue's predictions added.

    `frame` has a column `protein` or `gene` and a column `site` or `variant`, or is a table of a
    tool that `rsa-spark annotate` knows. Its rows, index and columns come back unchanged.
    `table` is an RSA table's folder, or a frame from `predict` or `read`.
    The other arguments are the options of the command.
    """
    opened, names = _as_table(table), [str(name) for name in frame.columns]
    try:
        if not (layout := find_layout(names, protein_column, site_column)):
            raise no_layout(protein_column, site_column)
    except FormatError as error:
        raise UserError(f"The frame of sites cannot be used: {error}.") from None
    used = [name for name in (*layout.columns, layout.packed) if name in names]
    sites = pa.table({name: _as_typed(frame.iloc[:, names.index(name)]) for name in used})
    map_file = os.fspath(id_map) if id_map else None
    options = AnnotateOptions(proteome=proteome, id_map=map_file, columns=_listed(columns))
    rows = Annotations(opened, sites, layout, options).rows()
    added = to_frame(rows.cast(plain_schema(rows.schema)), always_nullable=True)
    added = added.set_axis(unused_names(rows.column_names, frame.columns), axis="columns")
    return pd.concat([frame, added.set_axis(frame.index)], axis="columns")


def regions(
    table: PathOrUri | pd.DataFrame,
    kind: str,
    *,
    side: str | None = None,
    window: int | None = None,
    cutoff: float | None = None,
    min_length: int | None = None,
    protein: str | Iterable[str] | None = None,
    proteome: str | None = None,
) -> pd.DataFrame:
    """Return a row for each exposed, buried, disordered, membrane or signal region.

    `table` is an RSA table's folder, or a frame from `predict` or `read`.
    The other arguments are the options of `rsa-spark regions`.
    """
    opened = _as_table(table)
    rule = RegionRule.of(kind, window=window, cutoff=cutoff, min_length=min_length, side=side)
    proteins = Selection(_listed(protein), proteome).protein_numbers(opened)
    found: pd.DataFrame = pa.concat_tables(find_regions(opened, rule, proteins)).to_pandas()
    return found


def plot(
    frame: pd.DataFrame,
    protein: str | None = None,
    *,
    range: tuple[int, int] | None = None,
    mark: str | int | Iterable[str | int] = (),
    smooth: int | None = None,
) -> "Figure":
    """Return a Matplotlib figure of one protein's rows, as `predict` or `read` gives them.

    `protein` chooses by id, accession, entry name or gene. `range` is the first and last position,
    `mark` is sites such as "R175", and `smooth` is a window in residues.
    """
    from rsa_spark.analysis.plot import protein_figure  # Matplotlib is slow to import

    require_columns(frame, _PLOTTED)
    rows = _rows_of_one_protein(frame, protein).sort_values("position")
    if (rows["position"].diff().iloc[1:] != 1).any():
        raise UserError("The frame must have every residue of a stretch once. Do not filter it.")
    marks = [str(site) for site in ([mark] if isinstance(mark, str | int) else mark)]
    threshold = frame.attrs.get("threshold", DEFAULT_THRESHOLD)
    return protein_figure(rows, frame.attrs.get("scale"), threshold, range, marks, smooth)


def _rows_of_one_protein(frame: pd.DataFrame, protein: str | None) -> pd.DataFrame:
    proteins = proteins_of(frame)
    if protein is None and len(proteins) != 1:
        raise UserError(f"The frame holds {len(proteins)} proteins. Name one with protein=.")
    number = 0 if protein is None else ProteinLookup(proteins).find_one(protein)
    protein_id, proteome = (proteins[name][number].as_py() for name in ("protein_id", "proteome"))
    return frame[(frame["protein_id"] == protein_id) & (frame["proteome"] == proteome)]


def _as_table(table: PathOrUri | pd.DataFrame) -> RsaTable:
    if isinstance(table, pd.DataFrame):
        return FrameRsaTable(table)
    if not isinstance(table, str | os.PathLike):
        raise UserError("Give the folder of an RSA table, or a frame from predict or read.")
    return StoredRsaTable.open(os.fspath(table))


def _should_skip(errors: str) -> bool:
    if errors not in ("raise", "skip"):
        raise UserError(f'errors is "raise" or "skip", not {errors!r}.')
    return errors == "skip"


def _listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(map(str, names))


def _as_typed(column: "pd.Series[Any]") -> pa.Array:
    """Return each cell as text, with nothing for a missing value."""
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pa.array(["" if is_missing else str(cell) for cell, is_missing in pairs], pa.string())
