"""Gets ESM-2's weights, checks them, and caches the graph that is built from them."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError
from rsa_spark.storage import Location, locate
from rsa_spark.storage.local import LocalLocation

log = logging.getLogger(__name__)

WEIGHTS_FILE = "model.safetensors"


def cache_folder() -> Path:
    named = os.environ.get("RSA_SPARK_CACHE")
    return Path(named).absolute() if named else user_cache_path("rsa-spark")


def graph_files(spec: EncoderSpec, folder: Path) -> tuple[Path, Path]:
    return folder / f"{spec.key}.onnx", folder / f"{spec.key}.data"


def cached_graph(spec: EncoderSpec, weights: str | None = None) -> Path:
    """The encoder's graph, built on first use from `weights` or else from the Hugging Face hub."""
    graph, data = graph_files(spec, cache_folder())
    if graph.exists() and data.exists():
        return graph
    from rsa_spark.encoder.graph import build_graph  # onnx is slow to import

    with _safetensors(spec, weights or os.environ.get("RSA_SPARK_WEIGHTS")) as safetensors:
        log.info("Preparing ESM-2 %s. This is done once.", spec.size)
        # Each file appears whole, the graph last, and racing builders write the same bytes.
        with locate(data).writer() as stream:
            serialised = build_graph(spec, safetensors, stream, data.name)
        locate(graph).write(serialised)
    return graph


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
    from huggingface_hub import hf_hub_download

    repository = spec.checkpoint.repository
    try:
        return locate(hf_hub_download(repository, WEIGHTS_FILE))
    except Exception as error:  # each version of the hub's client raises its own kinds
        raise UserError(
            f"The ESM-2 {spec.size} weights are not cached and could not be downloaded "
            f"({type(error).__name__}). Copy {WEIGHTS_FILE} from https://huggingface.co/"
            f"{repository} into a folder or s3:// URI and name that with --weights, "
            "or use --model fast, which needs no weights."
        ) from error
