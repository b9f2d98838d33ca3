"""A network as an ONNX model, from `input` (rows x inputs) to `output` (rows x outputs)."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from wann.activations import Activation
from wann.network import Network
from wann.portable.stages import stages_of
from wann.prediction import preprocessing_of, weights_for

# Old enough for any runtime in use.
_OPSET, _IR_VERSION = 13, 7


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, kind: type = np.float32) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def __call__(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


_FUNCTIONS: dict[int, Callable[[_Graph, str], str]] = {
    Activation.LINEAR: lambda g, x: x,
    Activation.STEP: lambda g, x: g("Relu", g("Sign", x)),
    Activation.SINE: lambda g, x: g("Sin", g("Mul", x, g.constant(np.pi))),
    Activation.GAUSSIAN: lambda g, x: g("Exp", g("Mul", g("Mul", x, x), g.constant(-0.5))),
    Activation.TANH: lambda g, x: g("Tanh", x),
    Activation.SIGMOID: lambda g, x: g("Sigmoid", x),
    Activation.INVERSE: lambda g, x: g("Neg", x),
    Activation.ABS: lambda g, x: g("Abs", x),
    Activation.RELU: lambda g, x: g("Relu", x),
    Activation.COSINE: lambda g, x: g("Cos", g("Mul", x, g.constant(np.pi))),
    Activation.SQUARED: lambda g, x: g("Mul", x, x),
}


def to_onnx(
    network: Network, shared_weight: float | None = None, preprocess: bool = True
) -> ModelProto:
    """With `preprocess`, the features and a regression's output are in the user's own units."""
    weights, known, g = weights_for(network, shared_weight), preprocessing_of(network), _Graph()
    values = "input"
    if preprocess and known.scales_inputs:
        values = g("Div", g("Sub", values, g.constant(known.shift)), g.constant(known.scale))
    values = g("Pad", values, g.constant([0, 1, 0, 0], np.int64), g.constant(1))
    stages, outputs = stages_of(network)
    for stage in stages:
        matrix = np.zeros((len(stage.columns), stage.width), np.float32)
        matrix.ravel()[stage.entries] = weights[stage.connections]
        sources = g("Gather", values, g.constant(stage.columns, np.int64), axis=1)
        sums = g("MatMul", sources, g.constant(matrix))
        values = g("Concat", values, _FUNCTIONS[stage.activation](g, sums), axis=1)
    values = g("Gather", values, g.constant(outputs, np.int64), axis=1)
    if preprocess and known.classes is None:
        values = g("Mul", values, g.constant(known.target_scale))
        values = g("Add", values, g.constant(known.target_shift))
    g("Identity", values, output="output")

    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", width])]
        for name, width in (("input", network.num_inputs), ("output", network.num_outputs))
    ]
    model = helper.make_model(
        helper.make_graph(g.nodes, "wann", ends[0], ends[1], g.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="wann",
        producer_version=version("wann"),
    )
    names = known.model_dump(include={"features", "classes", "target"}, exclude_none=True)
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items()})
    return model
