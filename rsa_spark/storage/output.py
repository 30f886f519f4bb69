"""An output folder: who may write to it, and how a finished result takes its place there."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from rsa_spark.errors import AlreadyDone, FitError, UserError
from rsa_spark.protein import digest
from rsa_spark.storage.claim import Claims
from rsa_spark.storage.location import File, Location
from rsa_spark.storage.manifest import (
    MANIFEST,
    STAGING,
    SUCCESS,
    Format,
    Json,
    damaged_files,
    read_manifest,
)


@dataclass(frozen=True)
class Output:
    folder: Location
    format: Format
    identity: Json  # all that decides the result
    overwrite: bool = False

    @property
    def run_id(self) -> str:
        return digest(json.dumps(self.identity, sort_keys=True))[:12]

    @property
    def work(self) -> Location:
        """This run's scratch folder. It outlives an interruption, and goes when the run ends."""
        return self._staging / self.run_id

    def staged(self, name: str) -> Location:
        """Where a file waits to be published. No reader takes this for a Parquet part."""
        return self.work / "files" / f"{name}.staged"

    def check(self) -> None:
        """Raises AlreadyDone, or a UserError if the folder is not this run's to write."""
        if self.folder.exists():
            raise UserError(f"{self.folder} is a file, and the output must be a folder.")
        claim = self._claims.current()
        if self._is_done():
            if claim is None or self._is_mine(claim):
                self._staging.delete_folder()
            raise AlreadyDone(f"{self.folder} already holds this result. There is nothing to do.")
        for other in (claim, read_manifest(self.folder)):
            if other and not self._is_mine(other) and not self.overwrite:
                state = "an unfinished or running job" if other is claim else "another result"
                raise UserError(
                    f"{self.folder} holds {state}, which differs in {self._differences(other)}. "
                    "Choose another output, or pass --overwrite."
                )
        self._check_strangers([MANIFEST, SUCCESS])

    @contextmanager
    def claim(self, parts: int = 0) -> Iterator[int]:
        """Holds the folder. Yields the number of parts that this run's first attempt planned."""
        claim = self._take(parts)
        try:
            with self._claims.beating():
                yield claim["parts"]
        except FitError:
            self.work.delete_folder()
            self._claims.release(claim)
            raise
        except Exception:
            # A twin of this run that finishes first takes the scratch folder away.
            if self._is_done():
                self.check()
            raise
        if self._is_mine(self._claims.current() or claim):
            self._staging.delete_folder()

    def confirm(self) -> None:
        claim = self._claims.current()
        if claim is None or not self._is_mine(claim):
            raise UserError(
                f"Another run has taken over {self.folder}, or an executor cannot see it. "
                "On a cluster, the output must be in S3 or in a folder that every machine shares."
            )

    def publish(self, names: Sequence[str], record: Json) -> None:
        """Moves staged files into place, then removes older ones. It can be repeated."""
        self.confirm()
        self._check_strangers(names)
        older = self._own_files()
        (self._staging / "published" / f"{self.run_id}.json").write_json([*older, *names])
        (self.folder / SUCCESS).delete()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self._move, names))
            gone = older - {*names, MANIFEST, SUCCESS}
            list(pool.map(lambda name: (self.folder / name).delete(), gone))
        files = self._files()
        manifest = {
            "product": "rsa-spark",
            "format": self.format.name,
            "format_version": self.format.version,
            **record,
            "identity": self.identity,
            "parts": [name for name in names if name.startswith("part-")],
            "files": {name: files[name].size for name in names},
        }
        self.staged(MANIFEST).write_json(manifest)
        self.staged(SUCCESS).write(b"")
        self.confirm()
        self._move(MANIFEST)
        self._move(SUCCESS)

    @property
    def _staging(self) -> Location:
        return self.folder / STAGING

    @property
    def _claims(self) -> Claims:
        return Claims(self._staging)

    def _take(self, parts: int) -> Json:
        while True:
            self.check()
            claim = self._claims.current()
            if claim and self._is_mine(claim):
                break
            if claim and (not self.overwrite or self._claims.is_running()):
                raise UserError(
                    f"Another job is writing to {self.folder}. It differs in "
                    f"{self._differences(claim)}. Wait for it, or choose another output."
                )
            self._claims.take(claim, {"identity": self.identity, "parts": parts})
        return claim

    def _move(self, name: str) -> None:
        # An earlier attempt may have moved it. If not, it is missed when the sizes are read.
        with suppress(FileNotFoundError):
            self.staged(name).move_to(self.folder / name)

    def _files(self) -> dict[str, File]:
        named = ((file.location.relative_to(self.folder), file) for file in self.folder.files())
        return {name: file for name, file in named if not name.startswith((".", f"{STAGING}/"))}

    def _own_files(self) -> set[str]:
        """Those that this product wrote: by the manifest, or by a run that began to publish."""
        names = set((read_manifest(self.folder) or {}).get("files", ()))
        for file in (self._staging / "published").files():
            if file.location.name.endswith(".json"):
                names.update(file.location.read_json() or ())
        return (names | {MANIFEST, SUCCESS} if names else names) & set(self._files())

    def _check_strangers(self, needed: Sequence[str]) -> None:
        strangers = sorted(set(self._files()) - self._own_files())
        # Readers would take another program's Parquet files for part of this table.
        if clashes := [name for name in strangers if name in needed or name.endswith(".parquet")]:
            raise UserError(
                f"{self.folder} holds {clashes[0]}, which rsa-spark did not write, and will "
                "neither replace nor mix with its own files. Move it, or choose another output."
            )
        if strangers and not self.overwrite and self._claims.current() is None:
            raise UserError(
                f"{self.folder} is not empty: it holds {strangers[0]}. Choose another output, "
                "or pass --overwrite, which leaves your own files alone."
            )

    def _is_done(self) -> bool:
        manifest = read_manifest(self.folder)
        if manifest is None or not self._is_mine(manifest):
            return False
        files = self._files()
        return SUCCESS in files and not damaged_files(manifest, files)

    def _is_mine(self, record: Json) -> bool:
        return bool(record["identity"] == json.loads(json.dumps(self.identity)))

    def _differences(self, record: Json) -> str:
        theirs, ours = record["identity"], json.loads(json.dumps(self.identity))
        keys = [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
        return ", ".join(
            _difference(key, theirs.get(key), ours.get(key))
            for key in (["job"] if "job" in keys else keys)
        )


def _difference(key: str, theirs: Any, ours: Any) -> str:
    short = len(f"{theirs}{ours}") < 60
    return f"its {key} ({theirs} there, {ours} now)" if short else f"its {key}"
