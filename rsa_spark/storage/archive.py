"""The files in a tar archive, which are read where they lie."""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from rsa_spark.errors import UserError
from rsa_spark.storage.local import SHA256_PREFIX
from rsa_spark.storage.location import File


@dataclass(frozen=True)
class Member(File):
    """A file in an archive. Its location, which is the archive's with its name, only names it."""

    archive: File
    start: int  # in the archive, in bytes

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        end = self.size if end is None else min(end, self.size)
        return self.archive.read(self.start + min(start, end), self.start + end)

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read())

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        with self.archive.unchanged():
            yield

    def content_id(self) -> str:
        if "://" in str(self.archive.location):  # its ETag spares downloading it again
            return f"{self.archive.content_id()} at {self.start}"
        return SHA256_PREFIX + hashlib.sha256(self.read()).hexdigest()


def members(archive: File) -> Iterator[Member]:
    """Yield the regular files of an archive that is not compressed."""
    try:
        with archive.open() as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            for entry in tar:
                if entry.isreg() and not entry.issparse():
                    location = archive.location / entry.name.lstrip("/").removeprefix("./")
                    yield Member(location, entry.size, archive.stamp, archive, entry.offset_data)
            # tarfile takes an archive that was cut between two files for a whole one.
            stream.seek(tar.offset)
            if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it has no end")
    except tarfile.TarError as error:
        raise UserError(
            f"{archive.location} is cut short, or is no plain tar archive ({error})."
        ) from None
