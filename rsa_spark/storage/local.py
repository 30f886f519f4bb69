"""Files on a local or mounted disk."""

import glob
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rsa_spark.storage.location import File, Location


@dataclass(frozen=True)
class LocalLocation(Location):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> "LocalLocation":
        return LocalLocation(self.path / name)

    def stat(self) -> File | None:
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_file = stat.S_ISREG(status.st_mode)
        return File(self, status.st_size, str(status.st_mtime_ns)) if is_file else None

    def files(self) -> Iterator[File]:
        if not self.path.is_dir():
            return
        # Workflow managers stage their inputs as links.
        for folder, _, names in os.walk(self.path, followlinks=True, onerror=_unless_gone):
            for name in names:
                if file := LocalLocation(Path(folder, name)).stat():
                    yield file

    def matches(self) -> list[Location]:
        return [LocalLocation(Path(path)) for path in sorted(glob.glob(str(self), recursive=True))]

    def content_id(self, file: File) -> str:
        with self.path.open("rb") as stream:
            return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"

    def open(self) -> IO[bytes]:
        return self.path.open("rb")

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        with self.open() as stream:
            stream.seek(start)
            return stream.read(-1 if end is None else end - start)

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        with self._draft() as draft:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.path)

    def create(self, data: bytes) -> bool:
        with self._draft() as draft:
            draft.write_bytes(data)
            try:
                # Unlike an exclusive open, a link never shows a half-written file.
                self.path.hardlink_to(draft)
            except FileExistsError:
                return False
        return True

    def move_to(self, target: Location) -> None:
        self.path.replace(str(target))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def delete_folder(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def _unless_gone(error: OSError) -> None:
    """Left alone, os.walk passes over a folder that it may not read."""
    if not isinstance(error, FileNotFoundError):
        raise error
