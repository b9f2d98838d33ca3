"""The ways by which errors reach hidden neurons."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wann.arrays import Floats
from wann.engines.torch.formulas import on_tensors
from wann.engines.torch.layers import Activity, MaskedLayers
from wann.functions.local_rules import Feedback
from wann.network.network import Network


class FeedbackWeights:
    def __init__(
        self, layers: MaskedLayers, way: Feedback, drawn: Floats | None, network: Network
    ) -> None:
        self._way, self._stages = way, [layer.stage for layer in layers.layers]
        self._matrices: list[Tensor] = []
        if drawn is not None and way == "direct":
            table = drawn.reshape(-1, network.num_outputs)
            outputs = [n for stage in self._stages if stage.is_output for n in stage.neurons]
            table = table[:, [output - network.num_inputs for output in outputs]]
            self._matrices = [
                layer.columns.new_tensor(
                    table[layer.stage.neurons - network.num_inputs].T, dtype=torch.float32
                )
                for layer in layers.layers
            ]
        elif drawn is not None:
            self._matrices = layers.matrices(drawn)

    def of_connections(self, weights: Sequence[Tensor]) -> list[Tensor] | None:
        """What takes the weights' place on the way back, if anything does."""
        if self._way == "sign":
            pairs = zip(weights, self._matrices, strict=True)
            return [torch.where(weight < 0, -back.abs(), back.abs()) for weight, back in pairs]
        return self._matrices if self._way == "random" else None

    def errors(self, loss: Tensor, activities: Sequence[Activity]) -> list[Tensor]:
        """At each layer's sums."""
        sums = [activity.sums for activity in activities]
        if self._way not in ("direct", "none"):
            return list(torch.autograd.grad(loss, sums, materialize_grads=True))
        first_output = sum(not stage.is_output for stage in self._stages)
        exact = torch.autograd.grad(loss, sums[first_output:])
        if self._way == "none":
            return [*map(torch.zeros_like, sums[:first_output]), *exact]
        errors = []
        for at, (_, its_sums, post) in enumerate(activities[:first_output]):
            sent = torch.cat(exact, dim=1) @ self._matrices[at]
            positions = len(post) // len(sent)  # A filter's share it equally.
            slope = on_tensors(self._stages[at].activation.slope, its_sums.detach(), post.detach())
            errors.append(sent.repeat_interleave(positions, dim=0) / positions * slope)
        return [*errors, *exact]
