"""Which files a job's INPUT arguments name, and what each is."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import fsdecode, fsencode

import pyarrow as pa

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.text import open_text, refuse_binary
from rsa_spark.ingest.accounting import Argument, refuse_empty
from rsa_spark.ingest.file_table import Amount, FileTable
from rsa_spark.ingest.hashing import Hashes
from rsa_spark.ingest.kinds import UNREAD, parse_name, sniff
from rsa_spark.ingest.pipes import STDIN, PipeCopies
from rsa_spark.ingest.source import PROTEIN_PART, Skipped, Source, printable
from rsa_spark.iteration import batched
from rsa_spark.storage import File, Location, NotAFile, locate
from rsa_spark.storage.archive import members
from rsa_spark.storage.manifest import (
    FEATURE_TABLE,
    MANIFEST,
    PROTEIN_TABLE,
    STAGING,
    SUCCESS,
    Json,
    Table,
    open_table,
    proteins_beside,
    read_manifest,
)

_LAST_ROUND = 1_000_000
_HIDDEN = re.compile(r"(^|.*?/)\.[^/]*")  # the path as far as its first hidden name
_AT_ONCE = 4000


@dataclass(frozen=True)
class Inputs:
    """The files that a job will read, and those that it will not."""

    files: FileTable
    skipped: set[Skipped]
    tables: list[Table]
    arguments: list[Argument]
    pipes: PipeCopies

    @property
    def amounts(self) -> dict[str, Amount]:
        """How many files there are of each kind, and how large they are."""
        return self.files.amounts

    def described(self, hashes: Hashes) -> list[Json]:
        """Return each INPUT's place, size and hash, for the manifest."""
        uris = (a.uri if a.uri == STDIN else printable(locate(a.uri)) for a in self.arguments)
        amounts = self.files.arguments
        return [
            {"uri": uri, "files": amounts[n].files, "bytes": amounts[n].size, "content": content}
            for (n, content), uri in zip(sorted(hashes.arguments.items()), uris, strict=True)
        ]


def list_inputs(
    uris: Sequence[str], out: Location | None = None, pipes: PipeCopies | None = None
) -> Inputs:
    """List every INPUT, and raise a UserError if one has no file to read.

    A folder that holds `out`, or any other result, is listed without it. `pipes` has those that an
    earlier listing has read.
    """
    uris, pipes = list(dict.fromkeys(uris)), pipes or PipeCopies()
    skipped: set[Skipped] = set()
    tables, paths = [], []

    def sources() -> Iterator[tuple[int, Source]]:
        for number, uri in enumerate(uris):
            location, unread, has_files = pipes.file_for(uri), set(), False
            matches = _matches(uri, location, out)
            paths.append([printable(match) for match in matches])
            for item in (i for match in matches for i in _expand(match, match == location, out)):
                if isinstance(item, Source):
                    has_files = True
                    yield number, item
                elif isinstance(item, Table):
                    tables.append(item)
                else:
                    unread.add(item)
            if not has_files:
                raise refuse_empty(uri, unread)
            skipped.update(unread)

    files = FileTable(sources())
    arguments = [Argument(uri, paths[n], files.arguments[n].files) for n, uri in enumerate(uris)]
    return Inputs(files, skipped, tables, arguments, pipes)


def _matches(uri: str, location: Location, out: Location | None) -> list[Location]:
    exists = location.exists() or next(location.entries(), None)
    matches = [location] if exists else [match for match in location.matches() if match != out]
    if not uri or not matches:
        raise UserError(f"{uri!r} matches no file. Check the path.")
    return matches


def _expand(
    match: Location, is_named: bool, out: Location | None
) -> Iterator[Source | Skipped | Table]:
    if not (file := match.stat()):
        yield from _folder(match, out)
    elif match.name.lower().endswith(".tar"):
        yield from _archive(file)
    else:
        yield _classify(file, is_named, may_sniff=True)


def _archive(archive: File) -> Iterator[Source | Skipped]:
    """Read it as a folder. AlphaFold DB's have each model in both formats, and mmCIF says more."""
    items = [_in_folder(m.location.relative_to(archive.location), m) for m in members(archive)]
    as_cif = {item.name for item in items if isinstance(item, Source) and item.kind == "cif"}
    for item in items:
        if not (isinstance(item, Source) and item.kind == "pdb" and item.name in as_cif):
            yield item


def _in_folder(name: str, entry: File | NotAFile) -> Source | Skipped:
    """Return what becomes of an entry that was found at this path from its folder."""
    if hidden := _HIDDEN.match(name):
        path = printable(entry.location).removesuffix(printable(name[hidden.end() :]))
        return Skipped(path, "it is hidden: name it to use it")
    if isinstance(entry, NotAFile):
        return _skip_or_refuse(entry)
    return _classify(entry, is_named=False, may_sniff=False)


def _folder(folder: Location, out: Location | None) -> Iterator[Source | Skipped | Table]:
    entries, results = _list_folder(folder)
    is_out = out is not None and folder.resolved() == out.resolved()
    if "" in results and not is_out:
        yield from _table(open_table(folder, PROTEIN_TABLE, FEATURE_TABLE))
        return
    manifest = read_manifest(folder) if "" in results else None
    written = {MANIFEST, SUCCESS, *manifest["files"]} if manifest else set()
    nested = tuple(f"{path}/" if path else f"{STAGING}/" for path in results)
    for path in results - {""}:
        if folder / path != out:
            reason = "it is a result of rsa-spark: name it to use it"
            yield Skipped(printable(folder / path), reason)
    has_inputs = False
    for name, entry in entries:
        if name not in written and not name.startswith(nested):
            item = _in_folder(name, entry)
            has_inputs |= isinstance(item, Source)
            yield item
    if manifest and not has_inputs:
        raise UserError(f"{folder} is both an input and the output. Choose another output.")


def _list_folder(folder: Location) -> tuple[Iterator[tuple[str, File | NotAFile]], set[str]]:
    """Return what a folder holds, by relative path, and the folders in it that are results.

    The results are known only at the end, so until then the files wait as compact columns.
    """
    waiting: deque[pa.RecordBatch] = deque()
    others, results = [], set()
    for batch in batched(folder.entries(), _AT_ONCE):
        named = [(entry.location.relative_to(folder), entry) for entry in batch]
        results |= _results(folder, [name for name, _ in named])
        others += [(name, entry) for name, entry in named if isinstance(entry, NotAFile)]
        if files := [(fsencode(n), f.size, f.stamp) for n, f in named if isinstance(f, File)]:
            waiting.append(
                pa.record_batch(list(zip(*files, strict=True)), ["name", "size", "stamp"])
            )

    def entries() -> Iterator[tuple[str, File | NotAFile]]:
        yield from others
        while waiting:
            for name, size, stamp in zip(*waiting.popleft().to_pydict().values(), strict=True):
                yield fsdecode(name), File(folder / fsdecode(name), size, stamp)

    return entries(), results


def _table(table: Table) -> Iterator[Source | Skipped | Table]:
    yield table
    is_features = table.manifest["format"] == FEATURE_TABLE.name
    for name in table.manifest["parts"]:
        yield Source(table.files[proteins_beside(name) if is_features else name], PROTEIN_PART)
    for name in table.files.keys() - {MANIFEST, SUCCESS, *table.manifest["files"]}:
        if not name.startswith(STAGING):
            reason = "it lies in a table, of which only the parts are read: name it to use it"
            yield Skipped(printable(table.folder / name), reason)


def _skip_or_refuse(entry: NotAFile) -> Skipped:
    """A dead link with the name of an input may stand for a whole proteome."""
    name = parse_name(entry.location.name)
    if name.kind or (entry.is_broken_link and not name.suffix):
        raise UserError(f"{printable(entry.location)}: {entry.reason}.")
    return Skipped(printable(entry.location), entry.reason)


def _results(folder: Location, names: list[str]) -> set[str]:
    """The folders, by their path from this one, that this product wrote to."""
    begun = {name.partition(STAGING)[0].rstrip("/") for name in names if f"{STAGING}/" in name}
    recorded = {name.rpartition("/")[0] for name in names if name.rpartition("/")[2] == MANIFEST}
    return begun | {path for path in recorded if read_manifest(folder / path if path else folder)}


def _classify(file: File, is_named: bool, may_sniff: bool) -> Source | Skipped:
    name = parse_name(file.location.name)
    try:
        kind = name.kind or _kind_by_content(file, name.suffix, may_sniff)
    except FormatError as error:
        return Skipped(printable(file.location), str(error))
    # PSIPRED's .ss is the first pass of its .ss2, and PSI-BLAST's unnumbered file is its last.
    search_round = 0 if kind == "ss" else name.round or _LAST_ROUND
    return Source(file, kind, name.stem, search_round, is_named)


def _kind_by_content(file: File, suffix: str, may_sniff: bool) -> str:
    """Raise a FormatError that says why, if the file is of no kind that can be read."""
    if suffix in UNREAD:
        raise FormatError(UNREAD[suffix])
    if not file.size:
        raise FormatError("it is empty")
    if may_sniff:
        with file.location.open() as stream, open_text(stream) as text:
            head = text.read(10_000)
        refuse_binary(head)
        if kind := sniff(head):
            return kind
    raise FormatError("it is of no known format")
