"""An output folder: who may write to it, and how a finished result takes its place there."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from rsa_spark.errors import AlreadyDone, FitError, UserError
from rsa_spark.protein import digest
from rsa_spark.storage.location import File, Location
from rsa_spark.storage.lock import Lock, check_conditional_writes
from rsa_spark.storage.manifest import (
    MANIFEST,
    STAGING,
    SUCCESS,
    Format,
    Json,
    checksum,
    damaged_files,
    files_by_name,
    read_manifest,
    stored_parts,
)
from rsa_spark.storage.parquet import is_intact

log = logging.getLogger(__name__)

# pandas, DuckDB and Spark know nothing of _SUCCESS, but all fail on a part that is not Parquet.
# The name sorts before every real part's.
UNFINISHED = "part--unfinished.parquet"
_UNFINISHED_TEXT = b"This table is unfinished. Run the rsa-spark command that began it again.\n"


@dataclass(frozen=True)
class Output:
    """The folder that a run writes. A run locks it, stages its files, and publishes them."""

    folder: Location
    format: Format
    identity: Json  # all that decides the result
    overwrite: bool = False
    redo: bool = False  # do the work although this run's result is there, as --overwrite does

    @property
    def run_id(self) -> str:
        """A short hash of the identity, which is the same for every attempt at this run."""
        return digest(json.dumps(self.identity, sort_keys=True))[:12]

    @property
    def work(self) -> Location:
        """This run's scratch folder. It outlives an interruption, and goes when the run ends."""
        # With the version, as another release's unfinished parts may have other columns.
        return self._staging / f"{self.run_id}-v{self.format.version}"

    def staged(self, name: str) -> Location:
        """Return where a file waits to be published. No reader takes it for a Parquet part."""
        return self.work / "files" / f"{name}.staged"

    def check(self) -> None:
        """Raise AlreadyDone if the result is there, or a UserError if this run may not write."""
        if self.folder.exists():
            raise UserError(f"{self.folder} is a file, and the output must be a folder.")
        holder = self._lock.holder()
        if not (self.overwrite or self.redo) and self.is_done():
            raise AlreadyDone(f"{self.folder} already holds this result. There is nothing to do.")
        for other in (holder, read_manifest(self.folder)):
            if other and not self._has_same_identity(other) and not self.overwrite:
                state = "an unfinished or running job" if other is holder else "another result"
                raise UserError(
                    f"{self.folder} holds {state}, which differs in {self._differences(other)}. "
                    "Choose another output, or pass --overwrite."
                )
        self._check_foreign_files([MANIFEST, SUCCESS])

    def remove_leftovers(self) -> None:
        """Remove the staging folder of an attempt at this run that was killed as it finished."""
        holder = self._lock.holder()
        is_ours = holder and self._has_same_identity(holder) and not (self.overwrite or self.redo)
        if holder and is_ours and self.is_done() and not self._is_being_redone(holder):
            self._staging.delete_folder()

    def is_done(self) -> bool:
        """Return whether this run's result is there, whole. It reads every part to be sure."""
        manifest = read_manifest(self.folder)
        if manifest is None or not self._has_same_identity(manifest):
            return False
        files = self._files()
        if SUCCESS not in files or damaged_files(manifest, files):
            return False
        checksums = manifest.get("checksums", {})
        return all(checksum(files[name]) == checksums[name] for name in checksums) and all(
            is_intact(files[name]) for name in stored_parts(manifest)
        )

    def check_spares_inputs(self, folders: Iterable[Location], files: Iterable[Location]) -> None:
        """Raise a UserError if this run would change one of these, which it reads."""
        out = self.folder.resolved()
        for folder in folders:
            real = folder.resolved()
            if real == out or (real.holds(out) and read_manifest(real)):
                place = "is" if real == out else "lies inside"
                raise UserError(
                    f"The output {place} {folder}, which this run reads. Choose another output."
                )
        inside = [real for file in files if out.holds(real := file.resolved())]
        replaced = self._written_files() if inside else set()
        if lost := [file for file in inside if file.relative_to(out) in replaced]:
            raise UserError(
                f"This run reads {lost[0]}, and its output would replace that. "
                "Choose another output."
            )

    @contextmanager
    def lock(self, parts: int = 0, refusal: type[UserError] = FitError) -> Iterator[int]:
        """Hold the folder's lock. Yield the number of parts that the first attempt planned.

        After a `refusal` there is nothing to resume, so the run takes away what it has written.
        """
        is_new = not self.folder.is_folder()
        holder = self._acquire(parts)
        try:
            with self._lock.heartbeat(holder):
                yield holder["parts"]
        except refusal:
            self._discard(holder, is_new)
            raise
        if self._lock.holder() in (holder, None):
            self._staging.delete_folder()

    def confirm(self) -> None:
        """Raise a UserError unless this run still holds the lock."""
        holder = self._lock.holder()
        if holder is None or not self._has_same_identity(holder):
            raise UserError(
                f"Another run has taken over {self.folder}, or an executor cannot see it. "
                "On a cluster, the output must be in a bucket or in a folder that every machine "
                "shares."
            )

    def publish(self, names: Sequence[str], record: Json) -> None:
        """Move staged files into place, and remove the older result. It is safe to repeat.

        `record` is added to the manifest.
        """
        self.confirm()
        self._check_foreign_files(names)
        older, parts = self._written_files(), [name for name in names if name.startswith("part-")]
        record_of_files = self._staging / "published" / f"{self.run_id}.json"
        record_of_files.write_json([*older, *names, UNFINISHED])
        (self.folder / SUCCESS).delete()
        if any(name.endswith(".parquet") for name in (*older, *names)):
            # Staged like a part, so that a kill can leave no draft among the table's files.
            self.staged(UNFINISHED).write(_UNFINISHED_TEXT)
            self.staged(UNFINISHED).move_to(self.folder / UNFINISHED)
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(self._move, names))
            gone = older - {*names, MANIFEST, SUCCESS, UNFINISHED}
            list(pool.map(lambda name: (self.folder / name).delete(), gone))
        files = self._files()
        manifest = {
            "product": "rsa-spark",
            "format": self.format.name,
            "format_version": self.format.version,
            **record,
            "identity": self.identity,
            "parts": parts,
            "files": {name: files[name].size for name in names},
            # Parts have checksums inside them.
            "checksums": {} if parts else {name: checksum(files[name]) for name in names},
        }
        self.staged(MANIFEST).write_json(manifest)
        self.staged(SUCCESS).write(b"")
        self.confirm()
        self._move(MANIFEST)
        (self.folder / UNFINISHED).delete()
        self._move(SUCCESS)

    @property
    def _staging(self) -> Location:
        return self.folder / STAGING

    @property
    def _lock(self) -> Lock:
        return Lock(self._staging)

    def _acquire(self, parts: int) -> Json:
        check_conditional_writes(self.folder)
        announced = False
        while True:
            self.remove_leftovers()
            self.check()
            previous = self._lock.holder()
            is_same_run = previous is not None and self._has_same_identity(previous)
            if (
                previous
                and not is_same_run
                and (not self.overwrite or self._lock.is_running(previous))
            ):
                raise UserError(
                    f"Another job is writing to {self.folder}. It differs in "
                    f"{self._differences(previous)}. Wait for it, or choose another output."
                )
            if previous and is_same_run and self._lock.is_running(previous):
                if not announced:
                    log.info("This same job is already running. Waiting for it to end.")
                announced = True
                continue
            details = {
                "identity": self.identity,
                "parts": previous["parts"] if previous and is_same_run else parts,
                "redo": self.overwrite or self.redo,
            }
            if holder := self._lock.acquire(previous, details):
                return self._rechecked(holder)

    def _discard(self, holder: Json, is_new: bool) -> None:
        # Once its files have begun to move, the staging folder is the only record of them.
        if self._lock.holder() == holder and not (self._staging / "published").is_folder():
            self._staging.delete_folder()
            if is_new and next(self.folder.entries(), None) is None:
                self.folder.delete_folder()

    def _rechecked(self, holder: Json) -> Json:
        """Another run may have finished between the check and taking the lock."""
        self.remove_leftovers()  # that run left them, as this one had its lock by then
        try:
            self.check()
        except UserError:
            self._lock.release(holder)
            raise
        return holder

    def _move(self, name: str) -> None:
        # An earlier attempt may have moved it. If not, it is missed when the sizes are read.
        with suppress(FileNotFoundError):
            self.staged(name).move_to(self.folder / name)

    def _files(self) -> dict[str, File]:
        named = files_by_name(self.folder).items()
        return {name: file for name, file in named if not name.startswith((".", f"{STAGING}/"))}

    def _written_files(self) -> set[str]:
        """Return the files that this product wrote, by the manifest or an unfinished publish."""
        names: set[str] = set()
        for file in (self._staging / "published").files():
            if file.location.name.endswith(".json"):
                names.update(file.location.read_json() or ())
        names.update((read_manifest(self.folder) or {}).get("files", ()))
        return (names | {MANIFEST, SUCCESS} if names else names) & set(self._files())

    def _check_foreign_files(self, needed: Sequence[str]) -> None:
        # Listed before and after, because another run may be publishing meanwhile.
        foreign = sorted((set(self._files()) - self._written_files()) & set(self._files()))
        # Readers would take another program's Parquet files for part of this table.
        if clashes := [name for name in foreign if name in needed or name.endswith(".parquet")]:
            raise UserError(
                f"{self.folder} holds {clashes[0]}, which rsa-spark did not write, and will "
                "neither replace nor mix with its own files. Move it, or choose another output."
            )
        if foreign and not self.overwrite and self._lock.holder() is None:
            raise UserError(
                f"{self.folder} is not empty: it holds {foreign[0]}. Choose another output, "
                "or pass --overwrite, which leaves your own files alone."
            )

    def _is_being_redone(self, holder: Json) -> bool:
        return bool(holder.get("redo")) and self._lock.is_running(holder)

    def _has_same_identity(self, record: Json) -> bool:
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
