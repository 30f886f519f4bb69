"""Gets ESM-2's weights, checks them, and caches what each device builds from them."""

import fcntl
import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.storage import Location, locate
from rsa_spark.storage.local import LocalLocation

log = logging.getLogger(__name__)

WEIGHTS_FILE = "model.safetensors"


def cache_folder() -> Path:
    """Return the folder for cached encoders: RSA_SPARK_CACHE, or else the user's cache folder."""
    named = os.environ.get("RSA_SPARK_CACHE")
    return Path(named).absolute() if named else user_cache_path("rsa-spark")


def cached_files(
    spec: EncoderSpec, weights: str | None, names: Sequence[str], build: Callable[..., None]
) -> tuple[Path, ...]:
    """Return the paths of files in the cache, which are built if they are missing or damaged.

    `weights` is a folder with the published checkpoint, or None for the Hugging Face hub.
    `build` takes the checkpoint's path and then those of the files, which it must each write whole.
    """
    files = tuple(cache_folder() / name for name in names)
    checksums = files[0].with_suffix(".sha256")

    def is_whole() -> bool:
        is_there = all(file.exists() for file in (*files, checksums))
        return is_there and checksums.read_bytes() == _checksums(*files)

    if is_whole():
        return files
    with one_at_a_time(files[0].with_suffix(".lock")):
        if is_whole():  # another job built it meanwhile
            return files
        if checksums.exists():
            log.info("The cached ESM-2 %s is damaged, and is built again.", spec.size)
        with _safetensors(spec, weights or os.environ.get("RSA_SPARK_WEIGHTS")) as safetensors:
            log.info("Preparing ESM-2 %s. This is done once.", spec.size)
            build(safetensors, *files)
        locate(checksums).write(_checksums(*files))
    return files


@contextmanager
def one_at_a_time(lock_file: Path) -> Iterator[None]:
    """Make other jobs wait, so that none replaces a file that another machine is reading.

    On a file system with no locks they all build. Each file then appears whole, the checksums last,
    and every builder writes the same bytes.
    """
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with lock_file.open("a") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _checksums(*files: Path) -> bytes:
    lines = (f"{_sha256(file, file.stat().st_ctime_ns)}  {file.name}\n" for file in files)
    return "".join(lines).encode()


@cache
def _sha256(file: Path, changed_at: int) -> str:
    """Return a file's hash. `changed_at` keys the cache, so an unchanged file is hashed once."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _safetensors(spec: EncoderSpec, weights: str | None) -> Iterator[Path]:
    source = _find(spec, locate(weights)) if weights else _download(spec)
    with source.open() as stream, tempfile.NamedTemporaryFile() as copy:
        found = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        if found != spec.sha256:
            raise UserError(
                f"{source} is not the ESM-2 {spec.size} that this model was trained on: its "
                f"SHA-256 is {found}, not {spec.sha256}. Get {WEIGHTS_FILE} of "
                f"{spec.checkpoint.repository} again."
            )
        if isinstance(source, LocalLocation):
            yield Path(source.path)
        else:
            stream.seek(0)
            shutil.copyfileobj(stream, copy)
            copy.flush()
            yield Path(copy.name)


def _find(spec: EncoderSpec, weights: Location) -> Location:
    name = spec.checkpoint.repository.rpartition("/")[2]
    for candidate in (weights / name / WEIGHTS_FILE, weights / WEIGHTS_FILE, weights):
        if candidate.exists():
            return candidate
    raise UserError(f"{weights} holds neither {name}/{WEIGHTS_FILE} nor {WEIGHTS_FILE}.")


def _download(spec: EncoderSpec) -> Location:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # the client reads it as it is imported
    from huggingface_hub import hf_hub_download

    repository, revision = spec.checkpoint.repository, spec.checkpoint.revision
    try:
        return locate(hf_hub_download(repository, WEIGHTS_FILE, revision=revision))
    except Exception as error:  # each version of the hub's client raises its own kinds
        raise UserError(
            f"The ESM-2 {spec.size} weights are not cached and could not be downloaded "
            f"({type(error).__name__}). Copy {WEIGHTS_FILE} from https://huggingface.co/"
            f"{repository} into a folder or a bucket, and name that with --weights, "
            "or use --model fast, which needs no weights."
        ) from error
