"""Where text goes: to a file whose suffixes say in which format, or to standard output."""

import io
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from xopen import xopen

from rsa_spark.errors import UserError
from rsa_spark.storage import Location, locate

STDOUT = "-"
SEPARATORS = {"tsv": "\t", "csv": ","}

_COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_SUFFIXES = (*SEPARATORS, "gff3", "bed")  # the formats that a suffix can choose
_FORMAT_OF_SUFFIX = {"": "tsv", "tab": "tsv", "txt": "tsv", "gff": "gff3"}
# No --format makes it right to put text under one of these.
_NOT_TEXT = ("xlsx", "xls", "ods", "json", "jsonl", "parquet", "zip", "tar", "tgz", "bgz", "7z")


@dataclass(frozen=True)
class TextFile:
    """Where text goes, and in which format."""

    location: Location | None  # None is standard output
    format: str
    compression: str | None

    @classmethod
    def named(cls, uri: str, asked: str | None, formats: Collection[str]) -> "TextFile":
        """Choose among `formats` by the name's suffix, unless one was `asked` for."""
        if uri == STDOUT:
            return cls(None, asked or "tsv", None)
        location = locate(uri)
        suffixes = location.name.lower().split(".")[1:]
        compression = suffixes.pop() if suffixes and suffixes[-1] in _COMPRESSIONS else None
        suffix = suffixes[-1] if suffixes else ""
        chosen = asked or _FORMAT_OF_SUFFIX.get(suffix, suffix)
        is_misleading = suffix in _NOT_TEXT or (suffix == "bed" and chosen != "bed")
        if chosen not in formats or is_misleading:
            endings = ", ".join(f".{name}" for name in formats if name in _SUFFIXES)
            raise UserError(
                f"A .{suffix} file cannot be written. End the name in one of {endings}, and to "
                f"compress it add one of .{', .'.join(_COMPRESSIONS)}."
                + ("" if is_misleading else " Or choose with --format.")
            )
        return cls(location, chosen, compression)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yield a stream. A file appears whole when the block ends, or not at all."""
        with self.location.writer() if self.location else _standard_output() as stream:
            if self.compression:
                with xopen(stream, "wb", format=self.compression, threads=0) as compressed:
                    yield compressed
            else:
                yield stream


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader has all that it wants, as `head` does
        # Python flushes standard output again as it exits, which would print the error.
        sys.stdout = io.StringIO()
        raise SystemExit(0) from None
