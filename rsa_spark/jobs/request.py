"""What every job is asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from rsa_spark.defaults import DEFAULT_DEVICE, DEFAULT_MAX_REJECTS
from rsa_spark.ingest.pipes import PipeCopies


@dataclass(frozen=True)
class Request:
    """The options that jobs share."""

    inputs: Sequence[str]
    out: str
    overwrite: bool = False
    max_rejects: float = DEFAULT_MAX_REJECTS
    label_scale: str | None = None
    in_complex: bool = False
    weights: str | None = None
    embeddings: str | None = None
    device: str = DEFAULT_DEVICE
    origin: Literal["predicted", "experimental"] | None = None
    templates: Sequence[str] = ()
    pipes: PipeCopies = field(default_factory=PipeCopies)  # so that it can be listed twice
