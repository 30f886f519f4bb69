"""A stored file as text, whatever its compression and line endings."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from xopen import xopen

from rsa_spark.errors import FormatError, UserError
from rsa_spark.storage import File

MAX_FILE_BYTES = 512 * 2**20
_BLOCK = 2**24
_MAX_LINE = 2**20  # characters: ten times the longest protein


class NotTextError(FormatError):
    """The file is an archive or in another encoding, so nothing in it can be seen."""


def too_large(limit: int = MAX_FILE_BYTES) -> FormatError:
    """Return the error for a file that is past its limit in bytes, once it is unpacked."""
    return FormatError(f"it is larger than the limit of {limit // 2**20} MB")


def refuse_binary(head: str) -> None:
    """Raise a NotTextError that names the cause, if a file starts like UTF-16 or an archive."""
    if head.startswith("PK\x03\x04") or head[257:262] == "ustar":
        raise NotTextError("it is a zip or tar archive: unpack it first")
    if re.match(r"\ufffd\ufffd.{0,20}\0|\0?([^\0]\0){2}", head, re.DOTALL):
        raise NotTextError("it is UTF-16 text: save it as UTF-8")


def bounded_lines(text: IO[str]) -> Iterator[str]:
    """Yield the lines, each cut to a million characters, so that none can fill the memory."""
    while line := text.readline(_MAX_LINE):
        yield line
        while len(line) == _MAX_LINE and not line.endswith("\n"):
            line = text.readline(_MAX_LINE)


@contextmanager
def open_text(stream: IO[bytes]) -> Iterator[IO[str]]:
    """Open a byte stream as UTF-8 text, decompressing it if needed. Damage raises a FormatError."""
    try:
        with xopen(stream, "rt", encoding="utf-8-sig", errors="replace", threads=0) as text:
            yield text
    except Exception as error:
        # Each decompressor has its own exception, and they share no base.
        if isinstance(error, UserError | MemoryError):
            raise
        raise FormatError(f"it is cut short or cannot be decompressed ({error})") from error


def read_text(file: File, limit: int = MAX_FILE_BYTES) -> str:
    """Return a whole file's text, or raise a FormatError if it is larger than `limit` bytes.

    The text is measured before it is held, so a file past the limit costs no memory.
    """
    if file.size > limit:
        raise too_large(limit)
    data = file.read()
    with open_text(io.BytesIO(data)) as text:
        head = text.read(_BLOCK)
        refuse_binary(head)
        size = len(head)
        while size <= limit and (block := text.read(_BLOCK)):
            size += len(block)
    if size > limit:
        raise too_large(limit)
    if size == len(head):
        return head
    with open_text(io.BytesIO(data)) as text:
        return text.read()
