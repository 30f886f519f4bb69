"""Which files a job's INPUT arguments name, what each is, and what identifies their contents."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.kinds import SIDE_OUTPUTS, parse_name, sniff
from rsa_spark.formats.text import open_text
from rsa_spark.inputs.naming import tell_apart
from rsa_spark.inputs.source import PROTEINS, Skipped, Source
from rsa_spark.protein import digest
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


@dataclass(frozen=True)
class Inputs:
    sources: list[Source]
    skipped: list[Skipped]
    tables: list[Table]
    described: list[Json]  # for the manifest
    digest: str


def list_inputs(uris: Sequence[str], out: Location | None = None) -> Inputs:
    """A folder that holds `out`, or any other result, is listed without it."""
    found = {uri: list(_expand(uri, out)) for uri in uris}
    items = [item for listed in found.values() for item in listed]
    unique = {item.file.location: item for item in items if isinstance(item, Source)}
    sources = tell_apart(sorted(unique.values(), key=lambda source: str(source.file.location)))
    with ThreadPoolExecutor(8) as pool:
        files = [source.file for source in sources]
        contents = dict(zip(files, pool.map(File.content_id, files), strict=True))
    return Inputs(
        sources,
        sorted({item for item in items if isinstance(item, Skipped)}),
        [item for item in items if isinstance(item, Table)],
        [_describe(uri, listed, contents) for uri, listed in found.items()],
        digest(repr(sorted((s.kind, s.name, s.round, contents[s.file]) for s in sources))),
    )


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
    files = {file.location.relative_to(folder): file for file in folder.files()}
    results = _results(folder, files)
    if "" in results and folder != out:
        table = open_table(folder, PROTEIN_TABLE, FEATURE_TABLE)
        yield table
        for name in table.manifest["parts"]:
            is_features = table.manifest["format"] == FEATURE_TABLE.name
            yield Source(files[proteins_beside(name) if is_features else name], PROTEINS)
        return
    manifest = read_manifest(folder) if "" in results else None
    written = {MANIFEST, SUCCESS, *manifest["files"]} if manifest else set()
    if manifest and not _has_inputs(files.keys() - written):
        raise UserError(f"{folder} is both an input and the output. Choose another output.")
    nested = tuple(f"{path}/" for path in results if path)
    for path in results - {""}:
        if folder / path != out:
            yield Skipped(str(folder / path), "it is a result of rsa-spark: name it to use it")
    for name, file in files.items():
        hidden = any(part.startswith((".", STAGING)) for part in name.split("/"))
        if not hidden and name not in written and not name.startswith(nested):
            yield _classify(file, named_by_user=False)


def _results(folder: Location, files: dict[str, File]) -> set[str]:
    """The folders, by their path from this one, that this product wrote to."""
    begun = {name.partition(STAGING)[0].rstrip("/") for name in files if f"{STAGING}/" in name}
    recorded = {name.rpartition("/")[0] for name in files if name.rpartition("/")[2] == MANIFEST}
    return begun | {path for path in recorded if read_manifest(folder / path if path else folder)}


def _has_inputs(names: set[str]) -> bool:
    return any(parse_name(name.rpartition("/")[2]).kind for name in names)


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


def _describe(uri: str, listed: Sequence[object], contents: dict[File, str]) -> Json:
    files = {item.file for item in listed if isinstance(item, Source)}
    each = sorted(contents[file] for file in files)
    return {
        "uri": str(locate(uri)),
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "content": each[0] if len(each) == 1 else digest(repr(each)),
    }
