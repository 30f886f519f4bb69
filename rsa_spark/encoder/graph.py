"""Builds ESM-2's ONNX graph from the publisher's safetensors, one tensor at a time.

Inputs: `tokens` (1, n) and, if attention is read, `far` (n, n), which marks the pairs to sum.
Output: `embedding` (1, n, columns).
"""

from pathlib import Path
from typing import IO, Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from safetensors import safe_open

from rsa_spark.encoder.pieces import MAX_PIECE
from rsa_spark.encoder.spec import EPSILON, HEADS, UNMASKED_SCALE, EncoderSpec
from rsa_spark.protein import Array

_FUSED = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention", "RotaryEmbedding"}
# Without VNNI, two products are added in 16 bits. 2 * 255 * 63 fits; 2 * 255 * 127 does not.
WEIGHT_LIMIT = 63


def build_graph(spec: EncoderSpec, safetensors: Path, data: IO[bytes], data_name: str) -> bytes:
    """Return the serialised ONNX graph.

    Its large tensors are written to `data`, which the caller must save as `data_name`.
    """
    graph = _Graph(data, data_name)
    embedding = _Esm(spec, safetensors, graph).embedding()
    graph.nodes.append(helper.make_node("Identity", [embedding], ["embedding"]))
    inputs = [helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "n"])]
    if spec.attention:
        inputs.append(helper.make_tensor_value_info("far", TensorProto.FLOAT, ["n", "n"]))
    output = helper.make_tensor_value_info("embedding", TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, spec.key, inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())


class _Graph:
    """Collects nodes and constants, and names them."""

    def __init__(self, data: IO[bytes], data_name: str) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._data, self._data_name = data, data_name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        tensor = numpy_helper.from_array(array, f"constant{len(self.constants)}")
        if array.nbytes > 1024:
            self._data.write(bytes(-self._data.tell() % 4096))  # aligned, so it can be mapped
            set_external_data(tensor, self._data_name, self._data.tell(), array.nbytes)
            self._data.write(tensor.raw_data)
            # A copy, because a cleared field keeps its memory.
            tensor.ClearField("raw_data")
            tensor = TensorProto.FromString(tensor.SerializeToString())
        self.constants.append(tensor)
        return str(tensor.name)

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: str | Array, **attributes: Any) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{kind}{len(self.nodes)}_{index}" for index in range(count)]
        domain = "com.microsoft" if kind in _FUSED else ""
        self.nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs


class _Esm:
    """The transformer, written out up to the last layer that is read."""

    def __init__(self, spec: EncoderSpec, safetensors: Path, graph: _Graph) -> None:
        self.spec, self.safetensors, self.graph = spec, safetensors, graph
        self.width = spec.checkpoint.width
        self.attention_sums: dict[int, list[str]] = {}

    def embedding(self) -> str:
        op = self.graph.op
        words = self._tensor("embeddings.word_embeddings.weight") * UNMASKED_SCALE
        state = op("Gather", words, "tokens")
        rotary = self._rotary_tables()
        states = {}
        for layer in range(1, self.spec.depth + 1):
            state = op("Add", state, self._attention(state, layer, rotary))
            state = op("Add", state, self._feed_forward(state, layer))
            if layer in self.spec.layers:
                # Raw states grow with depth, past what float16 holds well.
                unit = np.ones(self.width, np.float32)
                states[layer] = op("LayerNormalization", state, unit, epsilon=EPSILON)
        sums = [name for layer in self.spec.attention for name in self.attention_sums[layer]]
        return op("Concat", *(states[layer] for layer in self.spec.layers), *sums, axis=-1)

    def _rotary_tables(self) -> list[str]:
        frequencies = self._tensor("encoder.layer.0.attention.self.rotary_embeddings.inv_freq")
        angles = np.outer(np.arange(MAX_PIECE + 2, dtype=np.float32), frequencies)
        first_position = np.zeros(1, np.int64)
        return [self.graph.constant(t) for t in (first_position, np.cos(angles), np.sin(angles))]

    def _attention(self, state: str, layer: int, rotary: list[str]) -> str:
        op, prefix = self.graph.op, f"encoder.layer.{layer - 1}.attention"
        projections = [f"{prefix}.self.{name}" for name in ("query", "key", "value")]
        merged = self._linear(self._normalise(state, f"{prefix}.LayerNorm"), *projections)
        query, key, value = self.graph.ops("Split", 3, merged, axis=-1)
        query, key = (op("RotaryEmbedding", x, *rotary, num_heads=HEADS) for x in (query, key))
        if layer in self.spec.attention:
            mixed = self._unfused_attention(query, key, value, layer)
        else:
            mixed = op("MultiHeadAttention", query, key, value, num_heads=HEADS)
        return self._linear(mixed, f"{prefix}.output.dense")

    def _unfused_attention(self, query: str, key: str, value: str, layer: int) -> str:
        """Add unfused attention, whose weights between distant residues indicate contacts."""
        op, head_width = self.graph.op, self.width // HEADS

        def by_head(x: str, order: list[int]) -> str:
            return op(
                "Transpose", op("Reshape", x, np.array([1, -1, HEADS, head_width])), perm=order
            )

        scores = op("MatMul", by_head(query, [0, 2, 1, 3]), by_head(key, [0, 2, 3, 1]))
        weights = op("Softmax", op("Mul", scores, np.array(head_width**-0.5, np.float32)))
        far = op("Mul", weights, "far")
        sums = (op("ReduceSum", far, np.array([axis]), keepdims=0) for axis in (2, 3))
        self.attention_sums[layer] = [op("Transpose", op("Sqrt", s), perm=[0, 2, 1]) for s in sums]
        mixed = op(
            "Transpose", op("MatMul", weights, by_head(value, [0, 2, 1, 3])), perm=[0, 2, 1, 3]
        )
        return op("Reshape", mixed, np.array([1, -1, self.width]))

    def _feed_forward(self, state: str, layer: int) -> str:
        prefix = f"encoder.layer.{layer - 1}"
        normal = self._normalise(state, f"{prefix}.LayerNorm")
        hidden = self.graph.op("Gelu", self._linear(normal, f"{prefix}.intermediate.dense"))
        return self._linear(hidden, f"{prefix}.output.dense")

    def _normalise(self, x: str, name: str) -> str:
        gain, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        return self.graph.op("LayerNormalization", x, gain, bias, epsilon=EPSILON)

    def _linear(self, x: str, *names: str) -> str:
        """Add one matrix product that computes all the named projections, side by side."""
        op = self.graph.op
        weight = np.concatenate([self._tensor(f"{name}.weight") for name in names]).T
        bias = np.concatenate([self._tensor(f"{name}.bias") for name in names])
        if self.spec.quantisation == "float32":
            return op("Add", op("MatMul", x, weight), bias)
        scale = np.abs(weight).max(axis=0) / np.float32(WEIGHT_LIMIT)
        levels = np.rint(weight / scale).astype(np.int8)
        return op("DynamicQuantizeMatMul", x, levels, scale, "", bias)

    def _tensor(self, name: str) -> Array:
        # Opened anew each time, or every page that was read would stay in memory.
        with safe_open(self.safetensors, "numpy") as tensors:
            return np.asarray(tensors.get_tensor(f"esm.{name}"))
