"""Files on a local or mounted disk."""

import errno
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

from rsa_spark.storage.location import File, Location, NotAFile

SHA256_PREFIX = "sha256:"  # of a content id
_BLOCK = 2**20
_NOTHING_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


@dataclass(frozen=True)
class LocalLocation(Location):
    """An absolute path."""

    path: str  # a Path costs more to make and to pickle than a small file does to read

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "LocalLocation":
        return LocalLocation(os.path.join(self.path, name))

    def stat(self) -> File | None:
        """Return the regular file that is here, stamped with its time of modification."""
        try:
            status = os.stat(self.path)
        except OSError as error:
            if error.errno in _NOTHING_THERE:
                return None
            raise
        is_file = stat.S_ISREG(status.st_mode)
        return File(self, status.st_size, str(status.st_mtime_ns)) if is_file else None

    def is_folder(self) -> bool:
        """Return whether a folder is here, even an empty one."""
        return os.path.isdir(self.path)

    def entries(self) -> Iterator[File | NotAFile]:
        """Yield what is below this folder, following links to other folders."""
        return self._entries(ancestors=frozenset())

    def matches(self) -> list[Location]:
        """Return the paths that this glob matches, each file once."""
        # Brackets in the name of a folder that exists, such as the working one, are no pattern.
        root = next(parent for parent in Path(self.path).parents if parent.is_dir())
        names = glob.glob(os.path.relpath(self.path, root), root_dir=root, recursive=True)
        # Through a link to a folder above it, ** finds a file many times.
        paths: dict[tuple[str, str], str] = {}
        for path in sorted((root / name for name in names), key=lambda path: len(path.parts)):
            paths.setdefault((os.path.realpath(path.parent), path.name), str(path))
        return [LocalLocation(os.path.normpath(path)) for path in sorted(paths.values())]

    def resolved(self) -> "LocalLocation":
        """Return this path with every link followed."""
        return LocalLocation(os.path.realpath(self.path))

    def content_id(self, file: File) -> str:
        """Return the SHA-256 of the file."""
        hashed = hashlib.sha256()
        # Not hashlib.file_digest, which clears a buffer far larger than most of these files.
        with file.unchanged(), open(self.path, "rb", buffering=0) as stream:
            while block := stream.read(min(file.size, _BLOCK) + 1):
                hashed.update(block)
        return SHA256_PREFIX + hashed.hexdigest()

    def prefetch(self) -> None:
        """Ask Linux to fetch the file from the disk in the background. Other systems cannot."""
        with suppress(OSError, AttributeError), open(self.path, "rb", buffering=0) as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)

    def open(self) -> IO[bytes]:
        """Open the file for reading."""
        return open(self.path, "rb")

    def read(self, start: int = 0, end: int | None = None) -> bytes:
        """Return the file's bytes from `start` up to `end`."""
        with self.open() as stream:
            stream.seek(start)
            return stream.read(-1 if end is None else end - start)

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        """Yield a hidden draft, which is renamed to this path when the block ends."""
        if self._is_stream():
            with open(self.path, "ab") as stream:
                yield stream
            return
        target = Path(os.path.realpath(self.path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            with draft.open("wb") as stream:
                _copy_permissions(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    def create(self, data: bytes) -> bool:
        """Write the file unless it exists, and return whether this call wrote it."""
        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(self.path, "xb") as stream:
                stream.write(data)
        except FileExistsError:
            return False
        return True

    def move_to(self, target: Location) -> None:
        """Rename the file, replacing the target."""
        os.replace(self.path, str(target))

    def delete(self) -> None:
        """Remove the file, if there is one."""
        Path(self.path).unlink(missing_ok=True)

    def delete_folder(self) -> None:
        """Remove the folder and everything below it, as far as that is possible."""
        shutil.rmtree(self.path, ignore_errors=True)

    def _is_stream(self) -> bool:
        """A pipe, a device, or a descriptor such as /dev/stdout, which must not be replaced."""
        is_descriptor = self.path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
        return is_descriptor or (os.path.exists(self.path) and not os.path.isfile(self.path))

    def _entries(self, ancestors: frozenset[str]) -> Iterator[File | NotAFile]:
        real = os.path.realpath(self.path)
        if real in ancestors:
            yield NotAFile(self, "it is a link back to a folder above it")
        elif os.path.isdir(real):  # or a link to one, as workflow managers stage their inputs
            with suppress(FileNotFoundError), os.scandir(self.path) as entries:
                for entry in entries:
                    location = LocalLocation(entry.path)
                    if file := location.stat():
                        yield file
                    else:
                        yield from location._entries(ancestors | {real})
        elif os.path.islink(self.path) and not os.path.exists(self.path):
            yield NotAFile(self, "it is a link to nothing: fix it or remove it", True)
        elif os.path.exists(self.path) and not os.path.isfile(self.path):
            yield NotAFile(self, "it is a pipe or a device, and only a pipe that you name is read")


def _copy_permissions(old: Path, new: Path) -> None:
    # Some file systems have no modes, and only root may give a file away.
    with suppress(OSError):
        status = old.stat()
        new.chmod(stat.S_IMODE(status.st_mode))
        os.chown(new, status.st_uid, status.st_gid)
