"""Where the time of standard's encoder goes, and how near it comes to the processor's limit."""

import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.timing import Measurements
from rsa_spark.encoder.devices import encoder_for
from rsa_spark.encoder.graph import WEIGHT_LIMIT
from rsa_spark.model.saving import load_model

_TOKENS, _CALLS, _SIDE = 400, 5, 2048


def encoder() -> Measurements:
    """Profile the encoder by operator, and compare its rate with a plain matrix product's."""
    (spec,) = load_model("standard").recipe.encoders
    random, options = np.random.default_rng(0), _one_thread()
    inputs = {
        "tokens": random.integers(4, 24, (1, _TOKENS)),
        "far": np.ones((_TOKENS, _TOKENS), np.float32),
    }
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = onnxruntime.InferenceSession(
            encoder_for([spec]).fetched().files[spec][0], options
        )
        for _ in range(_CALLS):
            session.run(None, inputs)
        events = json.loads(Path(session.end_profiling()).read_text())
    seconds: Counter[str] = Counter()
    for event in events:
        if event["cat"] == "Node":
            seconds[event["args"]["op_name"]] += event["dur"] / 1e6
    operations = _CALLS * _TOKENS * spec.checkpoint.depth * 24 * spec.checkpoint.width**2
    limit = _matrix_rate(random)
    return {
        "matrix_giga_operations": limit / 1e9,
        "share_of_matrix_rate": operations / seconds.total() / limit,
        **{f"time_in_{name}": spent / seconds.total() for name, spent in seconds.most_common(8)},
    }


def _matrix_rate(random: np.random.Generator) -> float:
    """Return the operations a second of the fastest of many large 8-bit products."""
    weights = random.integers(-WEIGHT_LIMIT, WEIGHT_LIMIT, (_SIDE, _SIDE), np.int8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, [_SIDE, _SIDE])],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), _one_thread())
    rows, times = random.integers(0, 256, (_SIDE, _SIDE), np.uint8), []
    for _ in range(20):
        started = time.perf_counter()
        session.run(None, {"rows": rows})
        times.append(time.perf_counter() - started)
    return 2 * _SIDE**3 / min(times)


def _one_thread() -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options
