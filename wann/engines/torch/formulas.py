"""Formulas on tensors."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from wann.arrays import Indices
from wann.functions.derivatives import derivative
from wann.functions.formula import Formula, Table
from wann.functions.near_one import without_cancellation


def _angle(half_turns: Tensor) -> Tensor:
    """The whole turns come off first, since π times a large number has lost its angle."""
    return torch.pi * (half_turns - 2 * torch.round(half_turns.detach() / 2))


_TABLE: Table = {
    "add": torch.add,
    "subtract": torch.subtract,
    "multiply": torch.multiply,
    "divide": torch.divide,
    "power": torch.pow,
    # torch's own would share the gradient at a tie.
    "maximum": lambda a, b: torch.where((a > b) | a.isnan(), a, b),
    "minimum": lambda a, b: torch.where((a < b) | a.isnan(), a, b),
    "less": lambda a, b: (a < b).to(a.dtype),
    "less_equal": lambda a, b: (a <= b).to(a.dtype),
    "equal": lambda a, b: (a == b).to(a.dtype),
    "where": lambda condition, a, b: torch.where(condition != 0, a, b),
    "negative": torch.neg,
    "abs": torch.abs,
    "floor": torch.floor,
    "sqrt": torch.sqrt,
    "exp": torch.exp,
    "log": torch.log,
    "sinpi": lambda x: torch.sin(_angle(x)),
    "cospi": lambda x: torch.cos(_angle(x)),
    "arctan": torch.atan,
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "erf": torch.erf,
}


def on_tensors(formula: Formula, *inputs: Tensor) -> Tensor:
    """It has the shape of the inputs that it uses."""
    constant = functools.partial(inputs[0].new_full, ())
    result: Tensor = without_cancellation(formula).run(_TABLE, inputs, constant)[0]
    return result


def differentiable(formula: Formula, *inputs: Tensor) -> Tensor:
    """Errors go back to the first input through the slope that all engines share."""
    result: Tensor = _WithSlope.apply(_Whole(formula), *inputs)  # type: ignore[no-untyped-call]
    return result


def activated(formula: Formula, sums: Tensor) -> Tensor:
    """In plain torch where it can be. That takes 0 x inf for a branch that is not taken."""
    used = [step[0] for step in without_cancellation(formula).steps]
    has_branches = len(used) > 1 and not {"where", "maximum", "minimum", "abs"}.isdisjoint(used)
    if has_branches and sums.requires_grad and not torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        return differentiable(formula, sums)
    return on_tensors(formula, sums).expand_as(sums)


@dataclass(frozen=True)
class _Whole:
    """torch's transforms would take a tuple apart."""

    formula: Formula


class _WithSlope(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(whole: _Whole, *inputs: Tensor) -> Tensor:
        return on_tensors(whole.formula, *inputs).expand_as(inputs[0]).clone()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        context.slope = derivative(inputs[0].formula)
        context.save_for_backward(*inputs[1:], output)
        context.save_for_forward(*inputs[1:], output)

    @staticmethod
    def jvp(context: Any, *tangents: Any) -> Any:
        return tangents[1] * on_tensors(context.slope, *context.saved_tensors)

    @staticmethod
    def backward(context: Any, *errors: Tensor) -> tuple[Tensor | None, ...]:
        slope = on_tensors(context.slope, *context.saved_tensors)
        return None, errors[0] * slope, *[None] * (len(context.saved_tensors) - 2)


class Tensors:
    """The `Arrays` of a step with memory."""

    def columns(self, x: Tensor, places: Sequence[int]) -> Tensor:
        return x[:, list(places)]

    def joined(self, arrays: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(arrays), dim=1)

    def with_ones(self, x: Tensor) -> Tensor:
        return torch.nn.functional.pad(x, (1, 0), value=1)

    def summed(self, x: Tensor, groups: Indices, count: int) -> Tensor:
        return x.new_zeros(len(x), count).index_add(1, torch.tensor(groups, device=x.device), x)

    def formula(self, formula: Formula, *inputs: Tensor) -> Tensor:
        if len(inputs) == 1:
            return activated(formula, *inputs)
        return on_tensors(formula, *inputs).expand_as(inputs[0])
