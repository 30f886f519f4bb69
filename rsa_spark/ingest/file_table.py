"""A job's input files, as Arrow columns: there may be millions, at about 100 bytes each."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from os import fsdecode, fsencode
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rsa_spark.ingest.kinds import FASTA, READERS
from rsa_spark.ingest.source import Source
from rsa_spark.iteration import batched
from rsa_spark.protein import Array
from rsa_spark.storage import File, locate
from rsa_spark.storage.archive import Member

# Null unless the file is in an archive, whose path is the start of the file's own.
_PLACE_IN_ARCHIVE = pa.struct([(name, pa.int64()) for name in ("path_length", "size", "start")])
# An input file. Names are bytes, because a file's name need not be UTF-8.
FILE = pa.struct(
    [
        *((name, pa.binary()) for name in ("path", "name")),
        *((name, pa.string()) for name in ("kind", "stamp")),
        *((name, pa.int64()) for name in ("size", "round")),
        ("named_by_user", pa.bool_()),
        ("archive", _PLACE_IN_ARCHIVE),
        ("row", pa.int64()),  # in its FileTable
    ]
)
# One listing of a file, under the INPUT whose number is `argument`.
_LISTING = pa.schema(
    [
        ("folder", pa.dictionary(pa.int32(), pa.binary())),
        *((name, pa.binary()) for name in ("file", "name")),
        ("kind", pa.dictionary(pa.int32(), pa.string())),
        ("stamp", pa.string()),
        ("size", pa.int64()),
        ("round", pa.int32()),
        ("named_by_user", pa.bool_()),
        ("archive", _PLACE_IN_ARCHIVE),
        ("argument", pa.int32()),
    ]
)
_BATCH = 1000


class Amount(NamedTuple):
    """How many files there are, and their size in bytes."""

    files: int
    size: int


class FileTable:
    """The files that were listed under each INPUT. One that was listed twice is read once."""

    def __init__(self, listed: Iterable[tuple[int, Source]]) -> None:
        """Take each file with the number of its INPUT."""
        batches = batched((_listing(*item) for item in listed), _BATCH)
        table = pa.concat_tables(pa.Table.from_pylist(batch, _LISTING) for batch in batches)
        self._table = table = _with_distinct_names(table.combine_chunks())
        order, is_first = _sort_listings(table)
        kinds, arguments = (table[name].take(order) for name in ("kind", "argument"))
        self._rows = {  # of each kind's distinct files, in order of name and round
            kind: order[is_first & pc.equal(kinds, kind).to_numpy()]
            for kind in sorted(pc.unique(kinds).to_pylist())
        }
        self.amounts = {kind: self._amount(rows) for kind, rows in self._rows.items()}
        # Each distinct pair of an INPUT and a file's first row, as one number.
        first_row = order[np.flatnonzero(is_first)][np.cumsum(is_first) - 1]
        pairs = np.unique(arguments.to_numpy().astype(np.int64) * len(order) + first_row)
        numbers, starts = np.unique(pairs // len(order), return_index=True)
        self.rows_by_argument: dict[int, Array] = dict(
            zip(numbers.tolist(), np.split(pairs % len(order), starts[1:]), strict=True)
        )
        self.arguments = {n: self._amount(rows) for n, rows in self.rows_by_argument.items()}
        self.listings = len(table)

    def batches(self, kinds: Collection[str], size: int = _BATCH) -> Iterator[pa.StructArray]:
        """Yield the files of these kinds, as arrays of FILE."""
        for rows in (rows for kind, rows in self._rows.items() if kind in kinds):
            for start in range(0, len(rows), size):
                some = self._table.take(rows[start : start + size])
                path = pc.binary_join_element_wise(
                    some["folder"].cast(pa.binary()), some["file"], b"/"
                )
                some = some.append_column("path", path).append_column(
                    "row", [rows[start : start + size]]
                )
                columns = [some[f.name].cast(f.type).combine_chunks() for f in FILE]
                yield pa.StructArray.from_arrays(columns, fields=list(FILE))

    def sources(self, kinds: Collection[str]) -> Iterator[Source]:
        """Yield the files of these kinds."""
        return (source_from(row) for batch in self.batches(kinds) for row in batch.to_pylist())

    def _amount(self, rows: Array) -> Amount:
        return Amount(len(rows), pc.sum(self._table["size"].take(rows)).as_py())


def file_row(source: Source) -> dict[str, Any]:
    """Return the FILE of a Source."""
    file = source.file
    row = {**vars(source), "name": fsencode(source.name), "size": file.size, "stamp": file.stamp}
    if isinstance(file, Member):
        path, size = fsencode(str(file.archive.location)), file.archive.size
        row["archive"] = {"path_length": len(path), "size": size, "start": file.start}
    return {**row, "path": fsencode(str(file.location))}


def file_from(row: dict[str, Any]) -> File:
    """Return the File of a FILE."""
    location, stamp = locate(fsdecode(row["path"])), row["stamp"]
    if not (place := row["archive"]):
        return File(location, row["size"], stamp)
    archive = File(locate(fsdecode(row["path"][: place["path_length"]])), place["size"], stamp)
    return Member(location, row["size"], stamp, archive, place["start"])


def source_from(row: dict[str, Any]) -> Source:
    """Return the Source of a FILE."""
    name = printable_name(row["name"])
    return Source(file_from(row), row["kind"], name, row["round"], row["named_by_user"])


def printable_name(name: bytes) -> str:
    """Return a FILE's name as text. Bytes that are not UTF-8 become escapes."""
    return name.decode(errors="backslashreplace")


def _listing(argument: int, source: Source) -> dict[str, Any]:
    row = file_row(source)
    folder, _, last = row["path"].rpartition(b"/")
    return {**row, "folder": folder, "file": last, "argument": argument}


def _sort_listings(table: pa.Table) -> tuple[Array, Array]:
    """Return the rows in order of name and round, and which is the first listing of its file.

    That is one that the user named, if there is one.
    """
    keys = table.select(["name", "round", "file"]).append_column(
        "folder", [_codes(table["folder"])]
    )
    keys = keys.append_column("found", pc.invert(table["named_by_user"]))
    order = pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names])
    files, folders = (keys[name].take(order) for name in ("file", "folder"))
    differs = pc.or_(pc.not_equal(files[1:], files[:-1]), pc.not_equal(folders[1:], folders[:-1]))
    return order.to_numpy().astype(np.int64), np.r_[True, differs.to_numpy().astype(bool)]


def _codes(column: pa.ChunkedArray) -> Array:
    """Return a number for each row that is equal where a dictionary column's values are."""
    return np.asarray(column.combine_chunks().indices)


def _as_list(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Return what `to_pylist` does, many times as fast."""
    return list(column.to_numpy(zero_copy_only=False).tolist())


def _with_distinct_names(table: pa.Table) -> pa.Table:
    """Where files in several folders share a name, let their folders name them.

    `a/genes.faa` becomes the proteome `a/genes`, and `P12345/out.pssm` the protein `P12345`.
    """
    kind_codes, folder_codes = (_codes(table[name]) for name in ("kind", "folder"))
    if all(np.ptp(folder_codes[kind_codes == kind]) == 0 for kind in np.unique(kind_codes)):
        return table  # each kind is in one folder, as is usual for large inputs
    keys = list(zip(*(_as_list(table[name]) for name in ("kind", "name", "folder")), strict=True))
    kinds, names, folders = zip(*set(keys), strict=True)
    names_in_folder = Counter(zip(kinds, folders, strict=True))
    folders_with_name = Counter(zip(kinds, names, strict=True))
    sharing = defaultdict(list)
    for kind, name, folder in zip(kinds, names, folders, strict=True):
        is_only_name = kind in READERS and names_in_folder[kind, folder] == 1
        if folders_with_name[kind, name] > 1 and (kind == FASTA or is_only_name):
            sharing[kind, name].append(folder)
    renamed = {
        (kind, name, folder): b"/".join([*ending, name]) if kind == FASTA else ending[0]
        for (kind, name), group in sharing.items()
        for folder, ending in _shortest_endings(group).items()
    }
    return table.set_column(2, "name", pa.array([renamed.get(k, k[1]) for k in keys], pa.binary()))


def _shortest_endings(paths: Collection[bytes]) -> dict[bytes, list[bytes]]:
    """Return the fewest last folders of each path that tell the paths apart."""
    depth = 1
    while len({tuple(path.split(b"/")[-depth:]) for path in paths}) < len(paths):
        depth += 1
    return {path: path.split(b"/")[-depth:] for path in paths}
