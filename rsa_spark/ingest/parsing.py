"""Parses the files that describe proteins: tools' outputs, structures and tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats.parsed_file import ParsedFile
from rsa_spark.formats.sheet import NoHeaderError
from rsa_spark.formats.tables import read_table
from rsa_spark.formats.text import NotTextError, read_text
from rsa_spark.formats.workbook import read_sheets
from rsa_spark.ingest.assembly import FileMatch
from rsa_spark.ingest.kinds import READERS, STRUCTURE_KINDS, TABLE
from rsa_spark.ingest.source import Skipped, Source
from rsa_spark.scales import Scale
from rsa_spark.structure.labels import read_structure, read_structure_sequences
from rsa_spark.structure.origin import Origin
from rsa_spark.structure.pieces import as_fragment

Candidate = FileMatch | Source  # or a tool's file that is yet to be read


class Labels(Enum):
    """How much of what structures and tables say a job needs."""

    ALL = auto()
    NO_POLAR_FRACTION = auto()  # which is costly, and which only `propensities` reads
    NONE = auto()  # structures give only their sequences


@dataclass(frozen=True)
class LabelOptions:
    """How labels are read."""

    scale: Scale | None = None  # of a table that gives rsa
    in_complex: bool = False  # whether a structure's chains are measured together
    wanted: Labels = Labels.ALL
    origin: Origin | None = None  # of the structures whose headers do not say

    @property
    def are_used(self) -> bool:
        """Whether the job has any use for labels."""
        return self.wanted != Labels.NONE


_DEFAULTS = LabelOptions()


def parse_file(source: Source, options: LabelOptions = _DEFAULTS) -> Iterator[FileMatch | Skipped]:
    """Yield what a file says about each of its proteins, and the chains of it that are skipped."""
    file = source.path
    try:
        contents = _read(source, options)
    except FormatError as error:
        if source.kind != TABLE:
            contents = [ParsedFile(fault=str(error))]
        elif isinstance(error, NoHeaderError | NotTextError):
            yield Skipped(file, str(error))
            return
        else:  # there is no telling which proteins it was about
            raise UserError(f"{file}: {error}") from None
    if not contents:
        yield Skipped(file, "it has no rows")
    parts = len({(content.protein_id, content.chain) for content in contents})
    usable = [content for content in contents if not content.skipped]
    for content in contents:
        if content.skipped:
            yield Skipped(file, f"chain {content.chain or '(blank)'}: {content.skipped}", parts)
    for index, content in enumerate(usable):
        name, several = content.protein_id or source.name, len(usable) > 1
        content = as_fragment(content, name)
        yield FileMatch(file, source.kind, content, name, several, index, source.round, parts=parts)


def parsed(candidate: Candidate, rank: int = 0) -> FileMatch:
    """Return a file with this rank, and read it first if it is a tool's unread file."""
    (file,) = parse_file(candidate) if isinstance(candidate, Source) else [candidate]
    assert isinstance(file, FileMatch)  # only structures and tables have parts to skip
    return file if rank == file.rank else replace(file, rank=rank)


def _read(source: Source, options: LabelOptions) -> list[ParsedFile]:
    if source.kind == TABLE:
        return _read_tables(read_sheets(source.file), options.scale)
    text = read_text(source.file)
    if source.kind not in STRUCTURE_KINDS:
        return READERS[source.kind](text)
    if options.are_used:
        return read_structure(
            text, options.in_complex, options.wanted == Labels.ALL, options.origin
        )
    return read_structure_sequences(text)


def _read_tables(sheets: list[str], scale: Scale | None) -> list[ParsedFile]:
    """A workbook may have sheets of notes beside its tables."""
    contents, refusals = [], []
    for text in sheets:
        try:
            contents += read_table(text, scale)
        except NoHeaderError as error:
            refusals.append(error)
    if refusals and not contents:
        raise refusals[0]
    return contents
