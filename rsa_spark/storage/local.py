"""Files on a local or mounted disk."""

import glob
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rsa_spark.storage.location import File, Location

_BLOCK = 2**20


@dataclass(frozen=True)
class LocalLocation(Location):
    path: str  # a Path costs more to make and to pickle than a small file does to read

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "LocalLocation":
        return LocalLocation(os.path.join(self.path, name))

    def stat(self) -> File | None:
        try:
            status = os.stat(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_file = stat.S_ISREG(status.st_mode)
        return File(self, status.st_size, str(status.st_mtime_ns)) if is_file else None

    def files(self) -> Iterator[File]:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.path) as entries:
            for entry in entries:
                location = LocalLocation(entry.path)
                if entry.is_dir():  # or a link to one, as workflow managers stage their inputs
                    yield from location.files()
                elif file := location.stat():
                    yield file

    def matches(self) -> list[Location]:
        return [
            LocalLocation(os.path.normpath(path))
            for path in sorted(glob.glob(str(self), recursive=True))
        ]

    def content_id(self, file: File) -> str:
        hashed = hashlib.sha256()
        # Not hashlib.file_digest, which clears a buffer far larger than most of these files.
        with open(self.path, "rb", buffering=0) as stream:
            while block := stream.read(min(file.size, _BLOCK) + 1):
                hashed.update(block)
        return f"sha256:{hashed.hexdigest()}"

    def open(self) -> IO[bytes]:
        return open(self.path, "rb")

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
                os.link(draft, self.path)
            except FileExistsError:
                return False
        return True

    def move_to(self, target: Location) -> None:
        os.replace(self.path, str(target))

    def delete(self) -> None:
        Path(self.path).unlink(missing_ok=True)

    def delete_folder(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = Path(self.path).with_name(f".{uuid.uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
