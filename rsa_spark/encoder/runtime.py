"""Runs the encoder on a sequence of any length."""

import os
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

from rsa_spark.encoder.pieces import LONGEST_PIECES, Pieces
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.encoder.weights import cached_graph
from rsa_spark.protein import AMINO_ACIDS, Array, residue_codes

NEAR = 5  # residues this close in the sequence are neighbours whatever the fold

_START, _END = 0, 2
_TOKENS = np.array([4 + "LAGVSERTIDPKQNFYMHWCX".index(letter) for letter in AMINO_ACIDS + "X"])


@cache
def _onnxruntime() -> ModuleType:
    """Import ONNX Runtime late, as most models never need it, and with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the import itself would start the client
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
    return onnxruntime  # type: ignore[no-any-return]


def runtime_version() -> str:
    """Return ONNX Runtime's version. Versions round differently, so results are never mixed."""
    return str(_onnxruntime().__version__)


class Encoder:
    """An ONNX Runtime session that embeds one sequence at a time."""

    def __init__(self, spec: EncoderSpec, graph: Path, threads: int) -> None:
        onnxruntime = _onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # it would keep a plan for every length
        options.log_severity_level = 3
        # On ARM, KleidiAI's kernels would quantise in a way that the models were not trained on.
        options.add_session_config_entry("mlas.disable_kleidiai", "1")
        self.spec = spec
        self._width = len(spec.columns)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def embed(self, sequence: str, pieces: Pieces = LONGEST_PIECES) -> Array:
        """Return the (length, columns) float16 embedding.

        A long sequence is encoded in overlapping pieces, which are blended where they overlap.
        """
        tokens = _TOKENS[residue_codes(sequence)]
        embedding = np.empty((len(tokens), self._width), np.float16)
        # A piece's ends look like termini to the encoder, so they get almost no weight.
        overlap = pieces.overlap
        fade = np.sin(np.linspace(0, np.pi / 2, overlap, dtype=np.float32))[:, None] ** 2
        for start, end in pieces.spans(len(tokens)):
            piece = self._run(tokens[start:end])
            if start:
                earlier = embedding[start : start + overlap]
                piece[:overlap] = fade * piece[:overlap] + (1 - fade) * earlier
            embedding[start:end] = piece
        return embedding

    def _run(self, tokens: Array) -> Array:
        # One protein a call: activations are quantised over the whole call, so in a batch
        # a protein's result would depend on its neighbours.
        inputs = {"tokens": np.r_[_START, tokens, _END][None].astype(np.int64)}
        if self.spec.attention:
            index = np.arange(len(tokens))
            inputs["far"] = np.pad(np.abs(index[:, None] - index) > NEAR, 1).astype(np.float32)
        return np.asarray(self._session.run(None, inputs)[0][0, 1:-1])


_loaded: dict[EncoderSpec, Encoder] = {}


def load_encoder(spec: EncoderSpec, graph: Path | None = None) -> Encoder:
    """Return the encoder, which is loaded once in each process. `graph` is a copy of its file."""
    if spec not in _loaded:
        # Spark sets this to spark.task.cpus, and XGBoost and BLAS follow it too. 0: every core.
        threads = int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0)
        _loaded[spec] = Encoder(spec, graph or cached_graph(spec), threads)
    return _loaded[spec]
