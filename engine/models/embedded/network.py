"""A Llama-style decoder as an ONNX graph that advances several sequences in one pass.

The new tokens of all sequences go through the matrices together. Each sequence has a lane with its own attention,
so sequences of any length can share a pass, and none pays for padding.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, BinaryIO, Protocol

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper
from scipy.linalg import hadamard

from engine.models.embedded.checkpoint import Architecture, Rope

LANES = 8
GRAPH, TENSORS = "model.onnx", "tensors.bin"
BLOCK = 128
"""Values that are mixed with each other before they are rounded."""
WEIGHT_PEAK = 63
"""With a full byte, sums of products would overflow on x86 processors that lack VNNI."""
_PAGE = 4096


class Weights(Protocol):
    def __contains__(self, key: str) -> bool: ...

    def read(self, *keys: str) -> NDArray[np.float32]: ...


class Network:
    """Builds the graph, and writes each tensor to `file` as it goes."""

    def __init__(self, architecture: Architecture, weights: Weights, file: BinaryIO) -> None:
        self._architecture, self._weights, self._file = architecture, weights, file
        self._nodes: list[NodeProto] = []
        self._tensors: list[TensorProto] = []
        self._inputs = [_value(name, TensorProto.INT64, [name]) for name in ("tokens", "used", "wanted")]
        self._outputs = [_value("logits", TensorProto.FLOAT, None)]
        for lane in range(LANES):
            self._inputs += [
                _value(f"rows.{lane}", TensorProto.INT64, [f"rows.{lane}"]),
                _value(f"last.{lane}", TensorProto.INT32, [1]),
                _value(f"length.{lane}", TensorProto.INT32, []),
            ]

    def build(self) -> ModelProto:
        architecture = self._architecture
        table = self._weights.read("model.embed_tokens.weight").astype(np.float16)
        angles = np.outer(np.arange(architecture.window), _frequencies(architecture))
        rotation = [self._store(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
        x = self._op("Cast", self._op("Gather", self._store(table), "tokens"), to=TensorProto.FLOAT)
        x = self._op("Unsqueeze", x, self._op("Constant", value_ints=[0]))
        for layer in range(architecture.num_hidden_layers):
            x = self._op("Add", x, self._attention(x, layer, rotation))
            x = self._op("Add", x, self._feed_forward(x, f"model.layers.{layer}"))
        x = self._norm(self._op("Gather", x, "wanted", axis=1), "model.norm")
        logits = self._linear(x, "model.embed_tokens" if architecture.tie_word_embeddings else "lm_head")
        self._nodes.append(helper.make_node("Identity", [logits], ["logits"]))
        graph = helper.make_graph(self._nodes, "decoder", self._inputs, self._outputs, self._tensors)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=10)

    def _attention(self, x: str, layer: int, rotation: Sequence[str]) -> str:
        at, heads = f"model.layers.{layer}", self._architecture.num_attention_heads
        kv_heads = self._architecture.num_key_value_heads or heads
        qkv = self._linear(self._norm(x, f"{at}.input_layernorm"), *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
        attended = []
        for lane in range(LANES):
            past, present = ([f"{when}.{lane}.{2 * layer + part}" for part in (0, 1)] for when in ("past", "present"))
            shape: list[int | str] = [1, kv_heads, f"capacity.{lane}", self._architecture.depth]
            self._inputs += [_value(name, TensorProto.FLOAT, shape) for name in past]
            self._outputs += [_value(name, TensorProto.FLOAT, shape) for name in present]
            own = self._op("Gather", qkv, f"rows.{lane}", axis=1)
            inputs = [own, "", "", *past, f"last.{lane}", f"length.{lane}", *rotation]
            settings = {"num_heads": heads, "kv_num_heads": kv_heads, "do_rotary": 1, "domain": "com.microsoft"}
            attended.append(self._op("GroupQueryAttention", *inputs, also=present, **settings))
        joined = self._op("Gather", self._op("Concat", *attended, axis=1), "used", axis=1)
        return self._linear(joined, f"{at}.self_attn.o_proj")

    def _feed_forward(self, x: str, at: str) -> str:
        both = self._linear(self._norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp.gate_proj", f"{at}.mlp.up_proj")
        gate = self._op("Split", both, also=[f"{at}.up"], axis=-1, num_outputs=2)
        gate = self._op("QuickGelu", gate, alpha=1.0, domain="com.microsoft")  # With this alpha it is SiLU.
        return self._linear(self._op("Mul", gate, f"{at}.up"), f"{at}.mlp.down_proj")

    def _norm(self, x: str, module: str) -> str:
        gain = self._store(self._weights.read(f"{module}.weight"))
        return self._op("SimplifiedLayerNormalization", x, gain, axis=-1, epsilon=self._architecture.rms_norm_eps)

    def _linear(self, x: str, *modules: str) -> str:
        """A product in int8, with a scale for each token and each output.

        A language model has a few huge activations, which would leave no precision for the rest. So both factors are
        first turned by one orthogonal matrix, which spreads those out and leaves the product as it is (Ashkboos et al.,
        2024, "QuaRot").
        """
        matrix = self._weights.read(*(f"{module}.weight" for module in modules))
        mixer = _mixer(matrix.shape[1])
        blocks = self._op("Reshape", x, self._op("Constant", value_ints=[-1, len(mixer)]))
        x = self._op("Reshape", self._op("MatMul", blocks, self._store(mixer)), self._op("Shape", x))
        peak = self._op("ReduceMax", self._op("Abs", x), self._op("Constant", value_ints=[-1]))
        peak = self._op("Max", peak, self._op("Constant", value_float=1e-30))
        step, zero = self._store(np.array(1 / 127, np.float32)), self._store(np.array(128, np.uint8))
        rounded = self._op("QuantizeLinear", self._op("Div", x, peak), step, zero)
        integers, scales = _quantise((matrix.reshape(-1, len(mixer)) @ mixer).reshape(matrix.shape))
        factors = [rounded, self._store(integers), step, self._store(scales), zero]
        y = self._op("Mul", self._op("MatMulIntegerToFloat", *factors, domain="com.microsoft"), peak)
        if f"{modules[0]}.bias" in self._weights:
            y = self._op("Add", y, self._store(self._weights.read(*(f"{module}.bias" for module in modules))))
        return y

    def _op(self, kind: str, *inputs: str, also: Sequence[str] = (), **settings: Any) -> str:
        output = f"value.{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output, *also], **settings))
        return output

    def _store(self, array: NDArray[Any]) -> str:
        tensor = TensorProto(name=f"tensor.{len(self._tensors)}", dims=array.shape, data_location=TensorProto.EXTERNAL)
        tensor.data_type = helper.np_dtype_to_tensor_dtype(array.dtype)
        self._file.write(bytes(-self._file.tell() % _PAGE))
        for key, value in {"location": TENSORS, "offset": self._file.tell(), "length": array.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self._file.write(np.ascontiguousarray(array).data)
        self._tensors.append(tensor)
        return str(tensor.name)


def _value(name: str, kind: int, shape: Sequence[int | str] | None) -> Any:
    return helper.make_tensor_value_info(name, kind, shape)


def _mixer(width: int) -> NDArray[np.float32]:
    """An orthonormal Hadamard matrix whose size divides `width`."""
    size = math.gcd(width, BLOCK)
    return np.asarray(hadamard(size) / math.sqrt(size), np.float32)


def _quantise(matrix: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix in integers, with a column for each output, and each column's scale."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-30) / WEIGHT_PEAK
    matrix /= scales[:, None]
    return np.rint(matrix, out=matrix).astype(np.int8).T, scales


def _frequencies(architecture: Architecture) -> NDArray[np.float64]:
    """How far each pair of a head's values turns from one position to the next."""
    rope, depth = architecture.rope or Rope.model_validate({}), architecture.depth
    plain: NDArray[np.float64] = (rope.rope_theta or architecture.rope_theta) ** (-np.arange(0, depth, 2) / depth)
    if rope.rope_type == "default":
        return plain
    slowed = plain / rope.factor
    if rope.rope_type == "linear":
        return slowed
    turns = rope.original_max_position_embeddings * plain / (2 * np.pi)
    return slowed + (plain - slowed) * np.interp(turns, [rope.low_freq_factor, rope.high_freq_factor], [0, 1])
