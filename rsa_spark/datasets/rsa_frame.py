"""The RSA table's rows as a pandas frame, and such a frame as a table."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from rsa_spark.datasets.rsa import MEASURED_SCHEMA, SCHEMA, with_every_column
from rsa_spark.datasets.rsa_index import index_from_rows
from rsa_spark.datasets.rsa_reader import RsaTable
from rsa_spark.errors import UserError
from rsa_spark.formats.headers import parse_header
from rsa_spark.protein import Array

_KEY = ["proteome", "protein_id"]
_NEEDED = (*_KEY, "position", "residue", "rsa")
_NULLABLE = {pa.int32(): pd.Int32Dtype(), pa.bool_(): pd.BooleanDtype()}
_NAMES = "names"  # in a frame's attrs


def to_frame(rows: pa.Table, always_nullable: bool = False) -> pd.DataFrame:
    """Return rows as a frame. Booleans and integers that may be null keep their types.

    Each column is let go once it is converted, so the rows are never held twice.
    """
    columns = {}
    for name in rows.column_names:
        column, rows = rows[name], rows.drop_columns(name)
        is_nullable = always_nullable or (name == "exposed" and column.null_count)
        # A copy, because a view of Arrow's memory could not be written to.
        columns[name] = column.to_pandas(types_mapper=_NULLABLE.get if is_nullable else None).copy()
        pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def names_attribute(proteins: Iterable[tuple[str, str, str, str]]) -> dict[str, str]:
    """Return the attrs that keep what the ids do not tell: (proteome, id, accession, gene).

    It is one string, because pandas copies a frame's attrs at every step.
    """
    named = [p for p in proteins if p[3] or p[2] != parse_header(p[1], "").accession]
    return {_NAMES: json.dumps(named)} if named else {}


def proteins_of(frame: pd.DataFrame) -> pa.Table:
    """Return each protein's proteome, id, accession and gene, in the order of the rows."""
    kept = {(p[0], p[1]): p[2:] for p in json.loads(frame.attrs.get(_NAMES, "[]"))}
    keys = frame[_KEY].drop_duplicates().astype(str).itertuples(index=False, name=None)
    named = [(*key, *kept.get(key, (parse_header(key[1], "").accession, ""))) for key in keys]
    schema = pa.schema([(name, pa.string()) for name in (*_KEY, "accession", "gene")])
    return pa.Table.from_pandas(pd.DataFrame(named, columns=schema.names), schema)


def require_columns(frame: pd.DataFrame, needed: Sequence[str]) -> None:
    """Raise a UserError unless the frame has these columns of the RSA table."""
    if missing := [name for name in needed if name not in frame.columns]:
        raise UserError(f"The frame needs the RSA table's columns {', '.join(missing)}.")


class FrameRsaTable(RsaTable):
    """A frame from `predict` or `read`, as a table of one part."""

    def __init__(self, frame: pd.DataFrame) -> None:
        require_columns(frame, _NEEDED)
        self._names = proteins_of(frame)
        owners = frame.groupby(_KEY, sort=False, observed=True).ngroup().to_numpy()
        order = np.lexsort((frame["position"].to_numpy(), owners))
        present = [name for name in MEASURED_SCHEMA.names if name in frame.columns]
        rows = pa.table({name: pa.array(frame[name], from_pandas=True) for name in present})
        schema = MEASURED_SCHEMA if "plddt" in present else SCHEMA
        self._rows = with_every_column(rows.take(order), schema)
        first_rows = np.searchsorted(owners[order], owners[order])
        if (self._rows["position"].to_numpy() != np.arange(len(order)) - first_rows + 1).any():
            raise UserError("The frame must have each residue of a protein once. Do not filter it.")

    def __str__(self) -> str:
        return "The frame"

    @property
    def schema(self) -> pa.Schema:
        return self._rows.schema

    @cached_property
    def index(self) -> pa.Table:
        index = index_from_rows(self._rows, part="")
        for name in ("accession", "gene"):
            index = index.set_column(index.column_names.index(name), name, self._names[name])
        return index

    @property
    def part_names(self) -> Sequence[str]:
        return [""]

    def read_part(
        self, name: str, columns: Sequence[str] | None = None, places: Array | None = None
    ) -> pa.Table:
        rows = self._rows.select(columns or self.schema.names)
        return rows if places is None else rows.take(places)
