"""Reads a finished RSA table, a part at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from rsa_spark.datasets.rsa import (
    MEASURED_SCHEMA,
    SCHEMA,
    predicted_columns,
    protein_keys,
    with_every_column,
)
from rsa_spark.datasets.rsa_index import INDEX_SCHEMA, index_from_rows
from rsa_spark.protein import Array
from rsa_spark.scales import Scale
from rsa_spark.storage import File, Location, locate
from rsa_spark.storage.manifest import PROTEIN_INDEX, RSA_TABLE, Json, Table, open_table
from rsa_spark.storage.parquet import open_part
from rsa_spark.targets import Columns

T = TypeVar("T")
_PARTS_AT_ONCE = 2  # each may take 150 MB


@dataclass(frozen=True)
class RsaTable:
    """A table that `score` or `measure` wrote. Proteins are numbered by their row in `index`."""

    stored: Table

    @classmethod
    def open(cls, uri: str) -> "RsaTable":
        """Open the table in a local folder or at a URI."""
        return cls(open_table(locate(uri), RSA_TABLE))

    @property
    def folder(self) -> Location:
        return self.stored.folder

    @property
    def scale(self) -> Scale:
        settings = self.stored.manifest["settings"]
        return Scale(name=settings["scale"], maxima=settings["maxima"])

    @property
    def threshold(self) -> float:
        return float(self.stored.manifest["settings"]["threshold"])

    @property
    def schema(self) -> pa.Schema:
        is_measured = self.stored.manifest["settings"]["job"] == "measure"
        return MEASURED_SCHEMA if is_measured else SCHEMA

    @cached_property
    def index(self) -> pa.Table:
        """A row for each protein, with its names and the place of its rows."""
        if PROTEIN_INDEX not in self.stored.manifest["files"]:  # format 1
            return pa.concat_tables(_in_turn(self._index_of_part, self.stored.manifest["parts"]))
        with open_part(self.stored.files[PROTEIN_INDEX]) as parquet:
            return parquet.read().combine_chunks().cast(INDEX_SCHEMA)

    def read_part(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """Return a part's rows. A column that its format does not have is null."""
        wanted = pa.schema([self.schema.field(name) for name in columns or self.schema.names])
        with open_part(self.stored.files[name]) as parquet:
            present = [name for name in wanted.names if name in parquet.schema_arrow.names]
            return with_every_column(parquet.read(present, use_threads=False), wanted)

    def rows(
        self, proteins: Array | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows of these proteins, or of all, from each part that holds any of them."""
        if proteins is None:
            return _in_turn(lambda p: self.read_part(p, columns), self.stored.manifest["parts"])
        chosen = self.index.take(np.unique(proteins))
        starts, lengths = chosen["start"].to_numpy(), chosen["length"].to_numpy()

        def read(group: tuple[str, Array]) -> pa.Table:
            part, members = group
            wanted = [np.arange(starts[i], starts[i] + lengths[i]) for i in members]
            return self.read_part(part, columns).take(np.concatenate(wanted))

        return _in_turn(read, _by_part(chosen["part"]))

    def take(self, proteins: Array, positions: Array) -> pa.Table:
        """Return the row of each protein's residue at each position, which counts from 1."""
        wanted = self.index["start"].to_numpy()[proteins] + positions - 1
        groups = _by_part(self.index["part"].take(proteins))
        plain = plain_schema(self.schema)
        found = _in_turn(lambda g: self.read_part(g[0]).take(wanted[g[1]]).cast(plain), groups)
        order = np.concatenate([np.empty(0, int), *(members for _, members in groups)])
        return pa.concat_tables([plain.empty_table(), *found]).take(np.argsort(order))

    def _index_of_part(self, name: str) -> pa.Table:
        with open_part(self.stored.files[name]) as parquet:
            rows = parquet.read(["protein_id", "proteome", "position", "residue"])
            return index_from_rows(rows, name, protein_keys(parquet))


def read_earlier_values(part: File) -> Iterator[tuple[Json, Columns]]:
    """Yield each protein's row of the index and its predicted columns, from one part."""
    with open_part(part) as parquet:
        rows, keys = parquet.read(), protein_keys(parquet)
    return zip(index_from_rows(rows, "", keys).to_pylist(), predicted_columns(rows), strict=True)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    """Return the schema with plain strings in place of dictionary-encoded ones."""
    return pa.schema(
        [f.with_type(pa.string()) if pa.types.is_dictionary(f.type) else f for f in schema]
    )


def _by_part(parts: pa.ChunkedArray) -> list[tuple[str, Array]]:
    """Return each part's name with the places at which it occurs."""
    numbered = pa.table({"part": parts, "place": np.arange(len(parts))})
    groups = numbered.group_by("part", use_threads=False).aggregate([("place", "list")])
    places = (np.asarray(members.values) for members in groups["place_list"])
    return sorted(zip(groups["part"].to_pylist(), places, strict=True), key=lambda g: g[0])


def _in_turn(read: Callable[[T], pa.Table], parts: Iterable[T]) -> Iterator[pa.Table]:
    """Yield `read` of each part in order, reading a little ahead on other threads."""
    with ThreadPoolExecutor(_PARTS_AT_ONCE) as pool:
        pending: deque[Future[pa.Table]] = deque()
        for part in parts:
            pending.append(pool.submit(read, part))
            if len(pending) == _PARTS_AT_ONCE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
