"""Reads an RSA table, a part at a time: one that is stored, or a folder of them."""

import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.datasets.rsa import (
    MEASURED_SCHEMA,
    SCHEMA,
    predicted_columns,
    protein_keys,
    with_every_column,
)
from rsa_spark.datasets.rsa_index import INDEX_SCHEMA, index_from_rows
from rsa_spark.errors import UserError
from rsa_spark.protein import Array, digest
from rsa_spark.scales import Scale
from rsa_spark.storage import File, Location, locate
from rsa_spark.storage.manifest import PROTEIN_INDEX, RSA_TABLE, Json, Table
from rsa_spark.storage.parquet import null_columns, open_part
from rsa_spark.storage.shards import open_shards, refuse_differences
from rsa_spark.targets import Columns

T = TypeVar("T")
_PARTS_AT_ONCE = 2  # each may take 150 MB
_MIN_ROWS = 100_000  # smaller parts are joined, as each costs its reader some fixed time
# The settings in which the tables of one folder must agree, and how a message names them.
_SHARED_SETTINGS = {
    "job": "job",
    "model": "model",
    "fallback": "fallback model",
    "maxima": "scale",
    "threshold": "threshold",
    "onnxruntime": "device or version of ONNX Runtime",
    "templates": "templates",
}


class RsaTable(ABC):
    """Rows for whole proteins, which are numbered by their row in `index`."""

    @property
    @abstractmethod
    def schema(self) -> pa.Schema:
        """The columns of its rows."""

    @property
    @abstractmethod
    def index(self) -> pa.Table:
        """A row for each protein, with its names and the place of its rows, in their order."""

    @property
    @abstractmethod
    def part_names(self) -> Sequence[str]:
        """The names of its parts, in the order of the index."""

    @abstractmethod
    def read_part(
        self, name: str, columns: Sequence[str] | None = None, places: Array | None = None
    ) -> pa.Table:
        """Return a part's rows, or those at these places. A column that it lacks is null."""

    @cached_property
    def proteins_by_part(self) -> dict[str, Array]:
        """The numbers of each part's proteins."""
        return dict(_by_part(self.index["part"]))

    def rows(
        self, proteins: Array | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows of these proteins, or of all, in order and a few parts at a time."""
        if proteins is None:
            return _joined(_in_turn(lambda part: self.read_part(part, columns), self.part_names))
        chosen = self.index.take(np.unique(proteins))
        starts, lengths = chosen["start"].to_numpy(), chosen["length"].to_numpy()

        def read(group: tuple[str, Array]) -> pa.Table:
            part, members = group
            wanted = [np.arange(starts[i], starts[i] + lengths[i]) for i in members]
            return self.read_part(part, columns, np.concatenate(wanted))

        return _joined(_in_turn(read, _by_part(chosen["part"])))

    def take(
        self, proteins: Array, positions: Array, columns: Sequence[str]
    ) -> tuple[pa.Table, Array]:
        """Return the rows of some residues, in any order, and where each residue's row is.

        A residue is a protein's number and a position, which counts from 1.
        """
        wanted = self.index["start"].to_numpy()[proteins] + positions - 1
        groups = _by_part(self.index["part"].combine_chunks().dictionary_encode().take(proteins))
        found = _in_turn(lambda g: self.read_part(g[0], columns, wanted[g[1]]), groups)
        rows = pa.concat_tables([self.schema.empty_table().select(columns), *found])
        for place, name in enumerate(columns):  # one at a time, so that no more is held twice
            rows = rows.set_column(place, name, rows[name].combine_chunks())
            pa.default_memory_pool().release_unused()
        order = np.concatenate([np.empty(0, int), *(members for _, members in groups)])
        return rows, np.argsort(order)


@dataclass(frozen=True)
class StoredRsaTable(RsaTable):
    """What `score` or `measure` wrote: one table, or a folder of them that are read as one."""

    folder: Location
    shards: Sequence[Table]

    @classmethod
    def open(cls, uri: str | Location) -> "StoredRsaTable":
        """Open the table, or the tables, in a local folder or at a URI."""
        folder = uri if isinstance(uri, Location) else locate(uri)
        table = cls(folder, open_shards(folder, RSA_TABLE))
        if table.shards[1:]:
            refuse_differences(table.shards, _SHARED_SETTINGS)
            table._refuse_repeated_proteins()
        return table

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def settings(self) -> Json:
        """The settings of the job that wrote it."""
        return dict(self.shards[0].manifest["settings"])

    @property
    def identity(self) -> str:
        """A short hash of all that decided its rows, wherever it is kept."""
        identities = [shard.manifest["identity"] for shard in self.shards]
        return digest(json.dumps(identities, sort_keys=True))[:12]

    @property
    def scale(self) -> Scale:
        return Scale(name=self.settings["scale"], maxima=self.settings["maxima"])

    @property
    def threshold(self) -> float:
        return float(self.settings["threshold"])

    @cached_property
    def schema(self) -> pa.Schema:
        return MEASURED_SCHEMA if self.settings["job"] == "measure" else SCHEMA

    @cached_property
    def parts(self) -> dict[str, File]:
        """Each Parquet file, by its path from the folder."""
        files = (file for shard in self.shards for file in shard.parts)
        return {file.location.relative_to(self.folder): file for file in files}

    @property
    def part_names(self) -> Sequence[str]:
        return list(self.parts)

    @cached_property
    def index(self) -> pa.Table:
        return pa.concat_tables(_in_turn(self._index_of_shard, self.shards)).combine_chunks()

    def read_part(
        self, name: str, columns: Sequence[str] | None = None, places: Array | None = None
    ) -> pa.Table:
        wanted = pa.schema([self.schema.field(n) for n in columns]) if columns else self.schema
        with open_part(self.parts[name]) as parquet:
            empty = null_columns(parquet) - {"rsa"} if len(wanted) > 2 else set()
            rows = parquet.read([n for n in wanted.names if n not in empty], use_threads=False)
        rows = rows if places is None else rows.take(places)
        if {"rsa", "exposed"} <= set(rows.column_names) and rows["rsa"].null_count:
            # Formats 1 and 2 call a residue with no RSA buried.
            exposed = pc.if_else(pc.is_valid(rows["rsa"]), rows["exposed"], None)
            rows = rows.drop_columns("exposed").append_column("exposed", exposed)
        return with_every_column(rows, wanted)

    def _index_of_shard(self, shard: Table) -> pa.Table:
        if PROTEIN_INDEX in shard.manifest["files"]:
            with open_part(shard.files[PROTEIN_INDEX]) as parquet:
                index = parquet.read(use_threads=False)
        else:  # format 1
            index = pa.concat_tables(_in_turn(_index_of_part, shard.parts))
        paths = index["part"]
        if subfolder := shard.folder.relative_to(self.folder):
            paths = pc.binary_join_element_wise(subfolder, paths, "/")
        return with_every_column(
            index.drop_columns("part").append_column("part", paths), INDEX_SCHEMA
        )

    def _refuse_repeated_proteins(self) -> None:
        """Tables of one proteome on different days are not its shards."""
        copies = self.index.group_by(["proteome", "protein_id"]).aggregate([("part", "list")])
        repeated = copies.filter(pc.greater(pc.list_value_length(copies["part_list"]), 1))
        for first in repeated.sort_by("protein_id")[:1].to_pylist():
            one, other, *_ = sorted(part.rpartition("/")[0] for part in first["part_list"])
            raise UserError(
                f"The tables in {self.folder} cannot be read as one: {one} and {other} both hold "
                f"{first['protein_id']}. Name one of them."
            )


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


def _index_of_part(part: File) -> pa.Table:
    with open_part(part) as parquet:
        rows = parquet.read(["protein_id", "proteome", "position", "residue"])
        return index_from_rows(rows, part.location.name, protein_keys(parquet))


def _by_part(parts: pa.Array | pa.ChunkedArray) -> list[tuple[str, Array]]:
    """Return each part's name with the places at which it occurs, in order of the first."""
    numbered = pa.table({"part": parts, "place": np.arange(len(parts))})
    groups = numbered.group_by("part", use_threads=False).aggregate([("place", "list")])
    places = (np.asarray(members.values) for members in groups["place_list"])
    return sorted(zip(groups["part"].to_pylist(), places, strict=True), key=lambda g: g[1][0])


def _joined(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= _MIN_ROWS:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()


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
