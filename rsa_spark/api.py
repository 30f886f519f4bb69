"""The Python interface."""

import os
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import pyarrow as pa

from rsa_spark.analysis.annotate import annotate_sites, site_columns, unused_names
from rsa_spark.analysis.lookup import ProteinLookup
from rsa_spark.analysis.selection import Selection
from rsa_spark.analysis.sequences import records_from
from rsa_spark.console import counted
from rsa_spark.datasets.rsa import rsa_rows
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.defaults import DEFAULT_DEVICE, DEFAULT_MODEL, DEFAULT_SCALE, DEFAULT_THRESHOLD
from rsa_spark.errors import UserError, unknown_name
from rsa_spark.formats.headers import parse_header
from rsa_spark.model.scorer import Scorer
from rsa_spark.protein import Protein, Reject

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pyspark.sql import DataFrame

__all__ = ["UserError", "annotate", "plot", "predict", "read", "score"]

Errors = Literal["raise", "skip"]
PathOrUri = str | os.PathLike[str]


def predict(
    sequences: Any,
    model: str = DEFAULT_MODEL,
    *,
    scale: str = DEFAULT_SCALE,
    threshold: float = DEFAULT_THRESHOLD,
    weights: str | None = None,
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
    frame: pd.DataFrame = rsa_rows(scorer.score(proteins), threshold).to_pandas()
    frame.attrs = {"scale": scorer.scale.name, "threshold": threshold, "rejects": rejects}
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
    opened = RsaTable.open(os.fspath(table))
    names = list(columns or opened.schema.names)
    if unknown := [name for name in names if name not in opened.schema.names]:
        raise unknown_name("column", unknown[0], opened.schema.names)
    selection = Selection(_listed(protein), proteome, _listed(residue), exposed)
    is_empty = protein is not None and not selection.proteins
    parts = [opened.schema.empty_table()] if is_empty else selection.rows(opened)
    frame: pd.DataFrame = pa.concat_tables(rows.select(names) for rows in parts).to_pandas()
    frame.attrs = {"scale": opened.scale.name, "threshold": opened.threshold}
    return frame


def annotate(
    frame: pd.DataFrame,
    table: PathOrUri,
    *,
    protein_column: str | None = None,
    site_column: str | None = None,
    proteome: str | None = None,
) -> pd.DataFrame:
    """Return a frame of variants or sites, with `status` and each residue's predictions added.

    The frame has a column `protein` (or `accession`, `gene` or `id`) and a column `site` (or
    `variant` or `position`). Its rows, index and columns come back unchanged.
    """
    if not isinstance(table, str | os.PathLike):
        raise UserError("Give the folder of an RSA table, which rsa-spark score writes.")
    places = site_columns([str(name) for name in frame.columns], protein_column, site_column)
    cells = [_as_typed(frame.iloc[:, place]) for place in places]
    added = annotate_sites(RsaTable.open(os.fspath(table)), *cells, proteome=proteome)
    nullable = {pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
    names = unused_names(added.column_names, frame.columns)
    columns = added.rename_columns(names).to_pandas(types_mapper=nullable.get)
    return pd.concat([frame, columns.set_axis(frame.index)], axis="columns")


def plot(
    frame: pd.DataFrame,
    protein: str | None = None,
    *,
    range: tuple[int, int] | None = None,
    mark: str | int | Iterable[str | int] = (),
    smooth: int | None = None,
) -> "Figure":
    """Return a Matplotlib figure of one protein's rows, as `predict` or `read` gives them.

    `protein` chooses by id, accession or entry name if the frame holds several. `range` is the
    first and last position, `mark` is sites such as "R175", and `smooth` is a window in residues.
    """
    from rsa_spark.analysis.plot import protein_figure  # Matplotlib is slow to import

    needed = (
        "protein_id",
        "proteome",
        "position",
        "residue",
        "rsa",
        "rsa_low",
        "rsa_high",
        "model",
    )
    if missing := [name for name in needed if name not in frame.columns]:
        raise UserError(f"The frame needs the RSA table's columns {', '.join(missing)}.")
    rows = _rows_of_one_protein(frame, protein).sort_values("position")
    if (rows["position"].diff().iloc[1:] != 1).any():
        raise UserError("The frame must have every residue of a stretch once. Do not filter it.")
    marks = [str(site) for site in ([mark] if isinstance(mark, str | int) else mark)]
    threshold = frame.attrs.get("threshold", DEFAULT_THRESHOLD)
    return protein_figure(rows, frame.attrs.get("scale"), threshold, range, marks, smooth)


def _rows_of_one_protein(frame: pd.DataFrame, protein: str | None) -> pd.DataFrame:
    proteins = frame[["protein_id", "proteome"]].drop_duplicates().astype(str)
    if protein is None and len(proteins) != 1:
        raise UserError(f"The frame holds {len(proteins)} proteins. Name one with protein=.")
    accessions = [parse_header(protein_id, "").accession for protein_id in proteins["protein_id"]]
    index = pa.Table.from_pandas(proteins.assign(accession=accessions, gene=""))
    chosen = proteins.iloc[0 if protein is None else ProteinLookup(index).find_one(protein)]
    is_chosen = (frame[["protein_id", "proteome"]] == chosen).all(axis="columns")
    return frame[is_chosen]


def _should_skip(errors: str) -> bool:
    if errors not in ("raise", "skip"):
        raise UserError(f'errors is "raise" or "skip", not {errors!r}.')
    return errors == "skip"


def _listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(map(str, names))


def _as_typed(column: "pd.Series[Any]") -> list[str]:
    """Return each cell as text, with nothing for a missing value."""
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return ["" if is_missing else str(cell) for cell, is_missing in pairs]
