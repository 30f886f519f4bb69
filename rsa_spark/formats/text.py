"""A stored file as text, whatever its compression and line endings."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from xopen import xopen

from rsa_spark.errors import FormatError, UserError
from rsa_spark.storage import File

MAX_FILE_BYTES = 512 * 2**20
_BLOCK = 2**24


@contextmanager
def open_text(stream: IO[bytes]) -> Iterator[IO[str]]:
    try:
        with xopen(stream, "rt", encoding="utf-8-sig", errors="replace", threads=0) as text:
            yield text
    except Exception as error:
        # Each decompressor has its own exception, and they share no base.
        if isinstance(error, UserError | MemoryError):
            raise
        raise FormatError(f"it is cut short or cannot be decompressed ({error})") from error


def read_text(file: File, limit: int = MAX_FILE_BYTES) -> str:
    """A whole file. It is measured before it is held, so one past the limit costs no memory."""
    too_large = FormatError(f"it is larger than the limit of {limit // 2**20} MB")
    if file.size > limit:
        raise too_large
    data = file.read()
    with open_text(io.BytesIO(data)) as text:
        head = text.read(_BLOCK)
        size = len(head)
        while size <= limit and (block := text.read(_BLOCK)):
            size += len(block)
    if size > limit:
        raise too_large
    if size == len(head):
        return head
    with open_text(io.BytesIO(data)) as text:
        return text.read()
