"""A network as an ordinary `torch.nn.Module`."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from wann.encoding import grids
from wann.encoding.encoder import Encoder
from wann.encoding.images import prepared
from wann.encoding.inputs import is_frame
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import UNSCALED
from wann.engines.torch.formulas import Tensors, activated
from wann.engines.torch.operations import TorchOperations
from wann.errors import InputError
from wann.functions.plasticity import COEFFICIENTS
from wann.network.network import Network
from wann.network.plan import Stage, plan_of
from wann.network.population import Population
from wann.network.scan_plan import scan_plan_of, scanned
from wann.network.unrolling import Step, parameters_of, unrolled
from wann.network.weights import with_starting_weights
from wann.using.prediction import feature_matrix, preprocessing_of, weights_for


class _Module(nn.Module):
    """The encoding on both sides of a network."""

    shift: Tensor
    scale: Tensor

    def __init__(self, network: Network, shared_weight: float | None, preprocess: bool) -> None:
        super().__init__()
        self.network, self.weights = network, _weights(network, shared_weight)
        # A policy has no encoded rows that a user could give it.
        self._preprocesses = preprocess or preprocessing_of(network).policy is not None
        self._known = known = preprocessing_of(network) if self._preprocesses else Preprocessing()
        self._encoder = Encoder(known.columns) if known.columns else None
        self._needs_double = known.needs_double_inputs
        self._loses_digits = known.loses_digits_in_single
        kind = torch.float64 if self._needs_double else torch.float32
        for name in "shift", "scale":
            values = torch.tensor(getattr(known, name), dtype=kind)
            self.register_buffer(name, values, persistent=not network.has_memory)
        self.target_shift, self.target_scale = known.target_shift, known.target_scale

    def _inputs(self, x: Any) -> Tensor:
        if is_frame(x) and self._preprocesses:
            x = torch.tensor(feature_matrix(self.network, x), device=self.weights.device)
        encoded = self._encoded(x)
        if encoded.shape[1] != self.network.num_inputs:
            raise InputError(f"there are {self.network.num_inputs} inputs, not {encoded.shape[1]}")
        return ((encoded - self.shift) / self.scale).to(self.weights.dtype)

    def _amounts(self, outputs: Tensor) -> Tensor:
        known = self._known
        outputs = outputs.double() if known.needs_double_outputs else outputs
        amounts = outputs * outputs.new_tensor(self.target_scale)
        amounts = amounts + outputs.new_tensor(self.target_shift)
        if known.action_range:
            return amounts.clamp(*map(amounts.new_tensor, known.action_range))
        return amounts

    def _encoded(self, x: Tensor) -> Tensor:
        known, is_double = self._known, self._needs_double or x.dtype == torch.float64
        if known.pictures:
            shape, images = known.pictures.shape_of(tuple(x.shape[1:])), x.float()
            is_whole = not x.is_floating_point()
            pixels: Tensor = prepared(
                TorchOperations(images), known.pictures, images, shape, is_whole
            )
            return pixels
        if self._loses_digits and x.is_floating_point() and x.dtype != torch.float64:
            raise InputError(f"the features have more digits than {x.dtype} holds; use float64")
        if known.cases:
            if x.shape[1:] not in (known.cases.raw_shape, (self.network.num_inputs,)):
                raise InputError(f"a case has the shape {known.cases.raw_shape}, not {x.shape[1:]}")
            x = x.flatten(1).double() if is_double else x.flatten(1).float()
            return cast(Tensor, grids.encoded(TorchOperations(x), known.cases, x))
        x = x.flatten(1)
        if self._encoder is None:
            return x
        if x.shape[1] != len(known.columns or ()):
            raise InputError(f"there are {len(known.columns or ())} features, not {x.shape[1]}")
        x = x.double() if is_double else x.float()
        encoded: Tensor = self._encoder(TorchOperations(x), x)
        return encoded


class SparseModule(_Module):
    """Its one parameter holds a weight per connection, so absent connections stay absent.

    A network with neither weights nor a shared one starts from the weights that seed 0 draws.
    """

    outputs: Tensor

    def __init__(self, network: Network, shared_weight: float | None, preprocess: bool) -> None:
        super().__init__(network, shared_weight, preprocess)
        self._scan = scan_plan_of(network) if network.scans else None
        stages, outputs, _ = (self._scan.stages, [], None) if self._scan else plan_of(network)
        self.stages = nn.ModuleList(map(_Stage, stages))
        self.register_buffer("outputs", torch.tensor(outputs))

    def forward(self, x: Any) -> Tensor:
        """Rows x inputs, or rows of images, to rows x outputs.

        With `preprocess`, it takes a DataFrame, or a tensor like `wann.feature_matrix`.
        """
        x = self._inputs(x)
        if self._scan:
            return self._amounts(
                scanned(
                    TorchOperations(x),
                    self._scan,
                    x,
                    lambda at, pre: self.stages[at](pre, self.weights),
                )
            )
        values = torch.cat([torch.ones_like(x[:, :1]), x], dim=1)
        for stage in self.stages:
            sources = values[:, stage.get_buffer("columns")]
            values = torch.cat([values, stage(sources, self.weights)], dim=1)
        return self._amounts(values[:, self.outputs])

    def to_network(self) -> Network:
        """With the weights as they are now."""
        weights = self.weights.detach().float().cpu().numpy()
        return self.network.with_weights(weights).with_metadata(self.network.metadata)


class RecurrentModule(_Module):
    """One step of a network with memory: `outputs, state = module(observations, state)`.

    Leave the state out at an episode's start. Gradients flow back through the steps.
    """

    def __init__(self, network: Network, shared_weight: float | None, preprocess: bool) -> None:
        super().__init__(network, shared_weight, preprocess)
        self._step = Step(unrolled(network))
        initial = parameters_of(network, np.zeros(network.num_connections, np.float32), UNSCALED)
        self.coefficients = nn.Parameter(torch.tensor(initial[0, network.num_connections :]))

    def forward(self, x: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = self._inputs(x)
        state = x.new_zeros(len(x), self._step.wiring.state_size) if state is None else state
        parameters = torch.cat([self.weights, self.coefficients]).expand(len(x), -1)
        outputs, state = self._step(Tensors(), x, state, parameters)
        return self._amounts(outputs), state

    def to_network(self) -> Network:
        """With the weights and coefficients as they are now."""
        weights, trained = (each.detach().float().cpu().numpy() for each in self.parameters())
        network, rule = self.network.with_weights(weights), self.network.plastic_rule
        table = np.zeros((len(weights), len(COEFFICIENTS)))
        table[list(self._step.wiring.plastic)] = trained.reshape(-1, len(COEFFICIENTS))
        network = network.with_plasticity(table[:, 0] if rule else table, rule)
        return network.with_metadata(self.network.metadata)


def _weights(network: Network, shared_weight: float | None) -> nn.Parameter:
    if shared_weight is None and "shared_weight" not in network.metadata:
        return nn.Parameter(
            torch.tensor(with_starting_weights(Population.of([network]), 0)[0].weights)
        )
    return nn.Parameter(torch.tensor(weights_for(network, shared_weight)))


class _Stage(nn.Module):
    columns: Tensor
    connections: Tensor
    entries: Tensor

    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.activation, self.width = stage.activation, len(stage.neurons)
        for name in ("columns", "connections", "entries"):
            self.register_buffer(name, torch.tensor(getattr(stage, name)))

    def forward(self, sources: Tensor, weights: Tensor) -> Tensor:
        matrix = weights.new_zeros(len(self.columns) * self.width)
        matrix = matrix.index_put((self.entries,), weights[self.connections])
        sums = sources @ matrix.view(-1, self.width)
        return activated(self.activation.formula, sums)
