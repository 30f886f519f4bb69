"""The encoder on a processor: ESM-2's graph in ONNX Runtime, one piece at a time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from rsa_spark.encoder.encoder import Encoder
from rsa_spark.encoder.spec import NEAR, Checkpoint, EncoderSpec
from rsa_spark.encoder.weights import cached_files
from rsa_spark.errors import UserError
from rsa_spark.protein import Array
from rsa_spark.storage import locate
from rsa_spark.threads import task_threads

# Raise it whenever graph.py would write other bytes, so that cached graphs are built again.
_BUILDER_VERSION = 2
_INTEGER_RATE, _FLOAT_RATE = 1.6e11, 4e10  # operations a second, on one core


@dataclass(frozen=True)
class CpuEncoder(Encoder):
    """Gives the same values to the last bit, whatever else is in a batch."""

    fetched_with: str | None = None  # the version of ONNX Runtime that the driver has

    batch_residues, batches_at_once = 16_384, 1

    @property
    def arithmetic(self) -> dict[str, str]:
        return {"onnxruntime": self._version} if self.specs else {}

    @property
    def key(self) -> str:
        return f"ort{self._version}"

    def seconds(self, checkpoint: Checkpoint, length: int) -> float:
        projections, attention = checkpoint.operations(length)
        return projections / _INTEGER_RATE + attention / _FLOAT_RATE

    def fetched(self, weights: str | None = None) -> Self:
        return replace(super().fetched(weights), fetched_with=self.arithmetic.get("onnxruntime"))

    @property
    def _version(self) -> str:
        return self.fetched_with or str(_onnxruntime().__version__)

    def _fetch(self, spec: EncoderSpec, weights: str | None) -> tuple[Path, ...]:
        def build(safetensors: Path, graph: Path, data: Path) -> None:
            from rsa_spark.encoder.graph import build_graph  # onnx is slow to import

            with locate(data).writer() as stream:
                serialised = build_graph(spec, safetensors, stream, data.name)
            locate(graph).write(serialised)

        name = f"{spec.key}-v{_BUILDER_VERSION}"
        return cached_files(spec, weights, (f"{name}.onnx", f"{name}.data"), build)

    def _encode(self, spec: EncoderSpec, pieces: Sequence[Array]) -> Iterator[Array]:
        if (here := _onnxruntime().__version__) != self._version:
            raise UserError(
                f"An executor has ONNX Runtime {here} and the driver {self._version}, "
                "which give slightly different results. Install one version on every machine."
            )
        session = _session(self.host.path(self.files[spec][0]), task_threads())
        # One piece a call: activations are quantised over the whole call, so in a batch a
        # protein's result would depend on its neighbours.
        for tokens in pieces:
            inputs = {"tokens": tokens[None]}
            if spec.attention:
                index = np.arange(len(tokens) - 2)
                inputs["far"] = np.pad(np.abs(index[:, None] - index) > NEAR, 1).astype(np.float32)
            yield np.asarray(session.run(None, inputs)[0][0, 1:-1])


@cache
def _session(graph: Path, threads: int) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads  # with 0, it uses every core
    options.enable_mem_pattern = False  # it would keep a plan for every length
    options.log_severity_level = 3
    # On ARM, KleidiAI's kernels would quantise in a way that the models were not trained on.
    options.add_session_config_entry("mlas.disable_kleidiai", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


@cache
def _onnxruntime() -> ModuleType:
    """Import ONNX Runtime late, as most models never need it, and with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the import itself would start the client
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
    return onnxruntime  # type: ignore[no-any-return]
