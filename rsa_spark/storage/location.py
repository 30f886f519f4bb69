"""What every kind of storage can do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from rsa_spark.errors import UserError


class Location(ABC):
    """A file or folder. It prints as its path or URI, and can be sent to an executor."""

    @property
    def name(self) -> str:
        """The last part of the path."""
        return str(self).rpartition("/")[2]

    @abstractmethod
    def __truediv__(self, name: str) -> "Location":
        """Return the location of a name inside this folder."""

    @abstractmethod
    def stat(self) -> "File | None":
        """Return the file that is here, or None for a folder or nothing."""

    @abstractmethod
    def entries(self) -> Iterator["File | NotAFile"]:
        """Yield every file below this folder, and every broken link, pipe and device."""

    @abstractmethod
    def matches(self) -> list["Location"]:
        """Return the files and folders that this path matches as a glob, sorted."""

    @abstractmethod
    def open(self) -> IO[bytes]:
        """Return a seekable reader. Raises FileNotFoundError."""

    @abstractmethod
    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """Return the file's bytes from `start` up to `end`. Raises FileNotFoundError."""

    @abstractmethod
    def writer(self) -> AbstractContextManager[IO[bytes]]:
        """Yield a stream. The file appears whole when the block ends, or not at all if it raises.

        A link is followed, and a file keeps its mode. A pipe or device is written to directly.
        """

    @abstractmethod
    def create(self, data: bytes) -> bool:
        """Write the file unless it exists. Of several racing callers, exactly one gets True.

        For a moment, a reader may find it empty.
        """

    @abstractmethod
    def move_to(self, target: "Location") -> None:
        """Move a file within its storage. Raises FileNotFoundError."""

    @abstractmethod
    def delete(self) -> None:
        """Remove the file, if there is one."""

    @abstractmethod
    def delete_folder(self) -> None:
        """Remove this folder and everything below it, if it exists."""

    @abstractmethod
    def content_id(self, file: "File") -> str:
        """Return text that identifies the content of the file here: a hash, or a size and ETag."""

    def files(self) -> Iterator["File"]:
        """Yield every file below this folder."""
        return (entry for entry in self.entries() if isinstance(entry, File))

    def prefetch(self) -> None:  # noqa: B027
        """Say that this file will soon be read. Only a disk makes use of it."""

    def resolved(self) -> "Location":
        """Return the same place with every link followed, so that two names can be compared."""
        return self

    def exists(self) -> bool:
        """Return whether a file is here. A folder does not count."""
        return self.stat() is not None

    def is_folder(self) -> bool:
        """Return whether a folder is here. In a bucket, that takes a file below it."""
        return next(self.entries(), None) is not None

    def write(self, data: bytes) -> None:
        """Write the whole file at once, replacing any that is here."""
        with self.writer() as stream:
            stream.write(data)

    def read_json(self) -> Any:
        """Return the file parsed as JSON, or None if there is no such file."""
        try:
            return json.loads(self.read())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write_json(self, value: Any) -> None:
        """Write a value as indented JSON."""
        self.write(json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")

    def holds(self, other: "Location") -> bool:
        """Return whether `other` lies below this folder."""
        return str(other).startswith(f"{self}/")

    def relative_to(self, folder: "Location") -> str:
        """Return this path without the folder at its start."""
        return str(self).removeprefix(str(folder)).lstrip("/")


@dataclass(frozen=True)
class NotAFile:
    """A broken link, a pipe or a device that was found in a folder."""

    location: Location
    reason: str
    is_broken_link: bool = False


@dataclass(frozen=True)
class File:
    """A file as it was when it was listed. Its size is in bytes."""

    location: Location
    size: int
    stamp: str  # changes with the content: an ETag, or a time of modification

    def content_id(self) -> str:
        """Return text that identifies the content: a hash, or a size and ETag."""
        return self.location.content_id(self)

    def open(self) -> IO[bytes]:
        """Return a seekable reader."""
        return self.location.open()

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """Return the bytes from `start` up to `end`. Raise a UserError if the file has changed."""
        with self.unchanged():
            return self.location.read(start, end)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raise a UserError after this block if the file is no longer as it was listed.

        Read inside it, so that a result comes only from the inputs that its identity describes.
        """
        try:
            yield
        finally:
            if self.location.stat() != self:
                raise UserError(
                    f"{self.location} changed while the job ran, or an executor cannot see it. "
                    "On a cluster, inputs must be in a bucket or in a folder that every machine "
                    "shares."
                )
