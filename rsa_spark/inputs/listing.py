"""Which files a job's INPUT arguments name, what each is, and what identifies their contents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.kinds import SIDE_OUTPUTS, parse_name, sniff
from rsa_spark.formats.text import open_text
from rsa_spark.inputs.hashing import with_content_ids
from rsa_spark.inputs.index import Amount, SourceIndex
from rsa_spark.inputs.packing import chunks, pack, unpack
from rsa_spark.inputs.source import PROTEINS, Skipped, Source
from rsa_spark.storage import File, Location, locate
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
_HIDDEN = re.compile(rf"(^|/)(\.|{STAGING})")
_AT_ONCE = 4000


@dataclass(frozen=True)
class Inputs:
    sources: SourceIndex
    amounts: dict[str, Amount]  # by kind
    skipped: set[Skipped]
    tables: list[Table]
    described: list[Json]  # for the manifest


def list_inputs(uris: Sequence[str], out: Location | None = None) -> Inputs:
    """A folder that holds `out`, or any other result, is listed without it."""
    index, skipped, tables = SourceIndex(), set(), []

    def sources(uri: str) -> Iterator[Source]:
        for item in _expand(uri, out):
            if isinstance(item, Source):
                yield item
            elif isinstance(item, Table):
                tables.append(item)
            else:
                skipped.add(item)

    described = [
        {"uri": str(locate(uri)), **index.add(number, with_content_ids(sources(uri)))}
        for number, uri in enumerate(dict.fromkeys(uris))
    ]
    index.rename_namesakes()
    return Inputs(index, index.amounts(), skipped, tables, described)


def _expand(uri: str, out: Location | None) -> Iterator[Source | Skipped | Table]:
    location = locate(uri)
    exists = location.exists() or next(location.files(), None)
    matches = [location] if exists else [match for match in location.matches() if match != out]
    if not uri or not matches:
        raise UserError(f"{uri!r} matches no file. Check the path.")
    for match in matches:
        if file := match.stat():
            yield _classify(file, named_by_user=True)
        else:
            yield from _folder(match, out)


def _folder(folder: Location, out: Location | None) -> Iterator[Source | Skipped | Table]:
    packs, results = [], set()
    for some in chunks(folder.files(), _AT_ONCE):
        packs.append(pack(some))
        results |= _results(folder, [file.location.relative_to(folder) for file in some])
    if "" in results and folder != out:
        table = open_table(folder, PROTEIN_TABLE, FEATURE_TABLE)
        yield table
        for name in table.manifest["parts"]:
            is_features = table.manifest["format"] == FEATURE_TABLE.name
            yield Source(table.files[proteins_beside(name) if is_features else name], PROTEINS)
        return
    manifest = read_manifest(folder) if "" in results else None
    written = {MANIFEST, SUCCESS, *manifest["files"]} if manifest else set()
    if manifest and not any(_is_input(file, folder, written) for file in unpack(packs)):
        raise UserError(f"{folder} is both an input and the output. Choose another output.")
    nested = tuple(f"{path}/" for path in results if path)
    for path in results - {""}:
        if folder / path != out:
            yield Skipped(str(folder / path), "it is a result of rsa-spark: name it to use it")
    for file in unpack(packs):
        name = file.location.relative_to(folder)
        if not _HIDDEN.search(name) and name not in written and not name.startswith(nested):
            yield _classify(file, named_by_user=False)


def _results(folder: Location, names: list[str]) -> set[str]:
    """The folders, by their path from this one, that this product wrote to."""
    begun = {name.partition(STAGING)[0].rstrip("/") for name in names if f"{STAGING}/" in name}
    recorded = {name.rpartition("/")[0] for name in names if name.rpartition("/")[2] == MANIFEST}
    return begun | {path for path in recorded if read_manifest(folder / path if path else folder)}


def _is_input(file: File, folder: Location, written: set[str]) -> bool:
    is_known = parse_name(file.location.name).kind is not None
    return is_known and file.location.relative_to(folder) not in written


def _classify(file: File, named_by_user: bool) -> Source | Skipped:
    name = parse_name(file.location.name)
    if name.suffix in SIDE_OUTPUTS:
        return Skipped(str(file.location), SIDE_OUTPUTS[name.suffix])
    kind = name.kind or (_sniffed(file) if named_by_user else None)
    if kind is None:
        return Skipped(str(file.location), "it is of no known format")
    # PSIPRED's .ss is the first pass of its .ss2, and PSI-BLAST's unnumbered file is its last.
    search_round = 0 if kind == "ss" else name.round or _LAST_ROUND
    return Source(file, kind, name.stem, search_round, named_by_user)


def _sniffed(file: File) -> str | None:
    try:
        with file.location.open() as stream, open_text(stream) as text:
            return sniff(text.read(10_000))
    except FormatError as error:
        raise UserError(f"{file.location}: {error}") from None
