"""Pipes and standard input, which can be read only once and only by the driver."""

import os
import shutil
import stat
import sys
import tempfile
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

from rsa_spark.errors import UserError
from rsa_spark.storage import Location, locate

STDIN = "-"


class PipeCopies:
    """Temporary files with what the pipes held. They are removed when this object goes."""

    def __init__(self) -> None:
        self.copies: dict[str, Location] = {}

    def file_for(self, uri: str) -> Location:
        """Return a copy of the pipe that `uri` names, or if it names no pipe, its own location."""
        location = locate(uri)
        if uri != STDIN and not _is_pipe(str(location)):
            return location
        if uri in self.copies:
            return self.copies[uri]
        if uri == STDIN and sys.stdin.isatty():
            raise UserError("'-' reads standard input, but nothing is piped to it.")
        name = "stdin" if uri == STDIN else location.name
        copy = Path(self._folder.name, f"pipe{len(self.copies) + 1}", name)
        copy.parent.mkdir()
        source = nullcontext(sys.stdin.buffer) if uri == STDIN else location.open()
        with source as pipe, copy.open("wb") as stream:
            shutil.copyfileobj(pipe, stream)
        self.copies[uri] = locate(copy)
        return self.copies[uri]

    @cached_property
    def _folder(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="rsa-spark-")


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)
