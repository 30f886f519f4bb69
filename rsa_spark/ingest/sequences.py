"""Proteins from the files that bring sequences: FASTA files and protein tables."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO

from rsa_spark.datasets.proteins import read_proteins
from rsa_spark.errors import FormatError, UserError
from rsa_spark.formats import fasta
from rsa_spark.formats.fasta import NUCLEOTIDE, EmptyFastaError, read_fasta
from rsa_spark.formats.text import bounded_lines, open_text
from rsa_spark.ingest.assembly import merge_tracks
from rsa_spark.ingest.kinds import FASTA
from rsa_spark.ingest.source import PROTEIN_PART, Skipped, Source
from rsa_spark.protein import Key, Protein, Record, Reject
from rsa_spark.storage import File
from rsa_spark.storage.parquet import reporting_damage

SPAN_BYTES = 16 * 2**20
_PEEK = 2**16


@dataclass(frozen=True)
class Span:
    """The records of a file that start within these bytes. With no `end`, all of them."""

    source: Source
    start: int = 0
    end: int | None = None


def spans(source: Source, size: int) -> list[Span]:
    """Share a large plain FASTA file out among tasks. A compressed one can only be streamed."""
    file = source.file
    if source.kind != FASTA or file.size <= size or not _starts_with_protein(file):
        return [Span(source)]
    return [Span(source, start, start + size) for start in range(0, file.size, size)]


def read_records(span: Span, with_labels: bool = True) -> Iterator[Record | Skipped]:
    """Yield the proteins and rejects of a span, or why its whole file is skipped."""
    source, file = span.source, span.source.file
    if source.kind == PROTEIN_PART:
        data = file.read()
        with reporting_damage(file):
            for protein in read_proteins(data):
                yield protein if with_labels else replace(protein, labels={})
        return
    try:
        with file.unchanged(), _open(span) as stream, open_text(stream) as text:
            records = read_fasta(bounded_lines(text))
            if span.end is None and not source.named_by_user:
                records = _refusing_dna(records)
            path = source.path
            for record in records:
                if record.fault:
                    yield Reject(record.id, path, record.fault, source.name)
                else:
                    yield Protein(
                        record.id, record.sequence, {}, source.name, path, header=record.header
                    )
    except EmptyFastaError as error:
        if span.end is None:  # otherwise an earlier span's record covers this one
            yield Skipped(source.path, str(error), is_empty=True)
    except _DnaFileError as error:
        yield Skipped(source.path, str(error))
    except FormatError as error:
        raise UserError(f"{source.path}: {error}") from None


def merge_by_id(records: Sequence[Record]) -> list[Record]:
    """Return one protein or reject for each id, in the order in which the ids first come."""
    copies: dict[Key, list[Record]] = {}
    for record in records:
        copies.setdefault(record.key, []).append(record)
    return [same[0] if len(same) == 1 else merge_records(same) for same in copies.values()]


def merge_records(records: Iterable[Record]) -> Record:
    """Return one protein out of all the records with its id. An exact repeat counts once."""
    listed = sorted(records, key=lambda record: record.source)
    if rejects := [record for record in listed if isinstance(record, Reject)]:
        return min(rejects)
    merged, *others = (record for record in listed if isinstance(record, Protein))
    for other in others:
        if other.sequence != merged.sequence:
            reason = "this id has two different sequences: give each its own id"
            return Reject(merged.id, other.source, reason, merged.proteome)
        try:
            tracks = merge_tracks(merged.tracks_and_labels, other.tracks_and_labels)
        except FormatError as error:
            return Reject(merged.id, other.source, str(error), merged.proteome)
        family, context = merged.family or other.family, merged.context or other.context
        merged = replace(
            merged.with_tracks_and_labels(tracks),
            family=family,
            context=context,
            header=max(merged.header, other.header),
        )
    return merged


class _DnaFileError(FormatError):
    pass


def _refusing_dna(records: Iterator[fasta.Record]) -> Iterator[fasta.Record]:
    """Hold the records back until one proves that the file is not all DNA."""
    held = []
    for record in records:
        held.append(record)
        if not record.only_bases:
            break
    else:
        if any(record.fault == NUCLEOTIDE for record in held):
            raise _DnaFileError("it holds only DNA or RNA: translate it first")
    yield from held
    yield from records


def _starts_with_protein(file: File) -> bool:
    """A file that starts with DNA is read whole, as only that can show whether it all is."""
    head = file.read(0, _PEEK).decode("utf-8-sig", "replace").lstrip("\r\n")
    if not head.startswith(">") or "\0" in head:
        return False
    return not all(record.only_bases for record in read_fasta(head.splitlines()))


def _open(span: Span) -> IO[bytes]:
    file = span.source.file
    if span.end is None:
        return file.open()
    start = _next_record(file, span.start, span.end) if span.start else 0
    if start >= min(span.end, file.size):
        return io.BytesIO()
    # A record that runs on past this is rejected for its length, so the rest need not be held.
    return io.BytesIO(file.read(start, _next_record(file, span.end, span.end + SPAN_BYTES)))


def _next_record(file: File, offset: int, limit: int) -> int:
    """Return where the first header at or after `offset` starts, or else `limit`."""
    limit = min(limit, file.size)
    for start in range(offset - 1, limit, _PEEK):
        if (found := file.read(start, start + _PEEK + 1).find(b"\n>")) >= 0:
            return start + found + 1
    return limit
