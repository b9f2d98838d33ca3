"""A network as an ONNX model, from rows of features to `output` (rows x outputs)."""

import json
from collections.abc import Iterable
from typing import cast

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from wann.arrays import Floats
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import UNSCALED
from wann.errors import InputError
from wann.export.onnx_graph import Graph, Tensor
from wann.export.onnx_inputs import Port, network_inputs, text_places
from wann.network.network import Network
from wann.network.plan import Stage, plan_of
from wann.network.scan_plan import scan_plan_of, scanned
from wann.network.unrolling import Step, parameters_of, unrolled
from wann.using.prediction import preprocessing_of, weights_for
from wann.version import VERSION

# Old enough for any runtime in use.
_OPSET, _ML_OPSET, _IR_VERSION = 13, 2, 7


def to_onnx(
    network: Network,
    shared_weight: float | None = None,
    preprocess: bool = True,
    probabilities: bool = False,
) -> ModelProto:
    """With `preprocess`, the features and a regression's output are in the user's own units.

    A network with memory also takes a `state`, which starts as zeros, and gives the `next_state`.
    A policy gives its `action` last.
    """
    known, g = preprocessing_of(network), Graph()
    applied = known if preprocess else Preprocessing()
    values, inputs = network_inputs(g, applied, network.num_inputs)
    weights, states = weights_for(network, shared_weight), []
    if network.has_memory:
        wiring, parameters = unrolled(network), parameters_of(network, weights, UNSCALED)
        values, state = Step(wiring)(g, values, Tensor(g, "state"), g.singles(parameters))
        g("Identity", state, output="next_state")
        inputs = [*inputs, Port("state", TensorProto.FLOAT, wiring.state_size)]
        states = [Port("next_state", TensorProto.FLOAT, wiring.state_size)]
    else:
        values = _through(g, values, network, weights)
    is_double = applied.needs_double_outputs
    if preprocess and known.classes is None:
        values = g.double(values) * g.constant(known.target_scale) + g.constant(known.target_shift)
        if known.action_range:
            low, high = map(g.constant, known.action_range)
            values = g("Min", g("Max", values, low), high)
        values = values if is_double else g.single(values)
    if applied.policy:
        action, port = _action(g, values, applied)
        g("Cast", action, to=port.kind, output=port.name)
        states.append(port)
    g("Identity", values, output="output")
    kind = TensorProto.DOUBLE if is_double else TensorProto.FLOAT
    outputs = [Port("output", kind, network.num_outputs)]
    if probabilities:
        if known.classes is None:
            raise InputError("a regression has no probabilities")
        offsets = g.singles(known.score_offsets)
        g("Softmax", values - offsets, output="probabilities")
        outputs.append(Port("probabilities", kind, network.num_outputs))

    ends = [
        [helper.make_tensor_value_info(name, kind, ["rows", width]) for name, kind, width in ports]
        for ports in (inputs, outputs + states)
    ]
    opsets = {"": _OPSET} | ({"ai.onnx.ml": _ML_OPSET} if text_places(applied) else {})
    model = helper.make_model(
        helper.make_graph(g.nodes, "wann", ends[0], ends[1], g.constants),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        ir_version=_IR_VERSION,
        producer_name="wann",
        producer_version=VERSION,
    )
    features, texts = known.features if preprocess else known.input_names, text_places(applied)
    names = {
        "features": features and [name for at, name in enumerate(features) if at not in texts],
        "text": features and [features[place] for place in texts],
        "classes": known.classes,
        "target": known.target,
    }
    helper.set_model_props(
        model, {key: json.dumps(listed) for key, listed in names.items() if listed}
    )
    return model


def ports_of(ends: Iterable[ValueInfoProto]) -> str:
    """A model's inputs or outputs, in words."""
    words = []
    for end in ends:
        kind, width = end.type.tensor_type.elem_type, end.type.tensor_type.shape.dim[1]
        name = "text" if kind == TensorProto.STRING else helper.tensor_dtype_to_np_dtype(kind)
        words.append(f"'{end.name}' (rows x {width.dim_value}, {name})")
    return " and ".join(words)


def _action(g: Graph, outputs: Tensor, known: Preprocessing) -> tuple[Tensor, Port]:
    """As `policies.actions` gives it, flattened. Amounts are within their range already."""
    form = known.policy
    assert form
    values, is_whole = g.single(outputs), not form.dtype.startswith("float")
    if known.classes is not None:
        values = g("Gather", g.constant(known.classes), g("ArgMax", values, axis=1))
    elif form.kind == "choices":
        groups = np.split(np.arange(form.num_outputs), np.cumsum(form.num_choices)[:-1])
        places = [g("ArgMax", g.columns(values, group.tolist()), axis=1) for group in groups]
        values = g.double(g.joined(places)) + g.constant(form.low)
    elif form.kind == "bits":
        values = values > g.singles(0)
    else:
        values = g("Round", values) if is_whole else outputs
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(form.dtype))
    return values, Port("action", kind, 1 if known.classes else len(form.low))


def _through(g: Graph, inputs: Tensor, network: Network, weights: Floats) -> Tensor:
    def layer(stage: Stage, sources: Tensor) -> Tensor:
        sums = g("MatMul", sources, g.singles(stage.matrix(weights)))
        return g.formula(stage.activation.formula, sums)

    if network.scans:
        plan = scan_plan_of(network)
        return cast(Tensor, scanned(g, plan, inputs, lambda at, pre: layer(plan.stages[at], pre)))
    values = g.with_ones(inputs)
    stages, outputs, _ = plan_of(network)
    for stage in stages:
        values = g.joined([values, layer(stage, g.columns(values, stage.columns.tolist()))])
    return g.taken(values, outputs.tolist(), axis=1)
