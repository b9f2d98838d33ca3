"""Keeping a search for two classes to one output, since only the outputs' difference matters."""

from typing import Any, Literal

from wann import BIAS, Dataset, InputError, Population, Training
from wann.network.folding import folded, with_room_for_threshold

Folding = Literal["plain", "with_bias"]
"""A threshold needs the bias."""


def folding_for(task: Any, scoring: Any, output_activation: Any) -> Folding | None:
    """A shared weight cannot change its sign, and a loss of the user's reads both outputs."""
    if not (isinstance(task, Dataset) and len(task.preprocessing.classes or ()) == 2):
        return None
    is_usual = isinstance(scoring, Training) and not scoring.loss and output_activation == "linear"
    applied = scoring.metric_on(task) if hasattr(scoring, "metric_on") else None
    if applied and applied.moves_threshold:
        if not is_usual:
            raise InputError("a threshold needs training, with the usual loss and linear outputs")
        return "with_bias"
    return "plain" if is_usual else None


def with_one_output(networks: Population, folding: Folding | None) -> Population:
    if folding is None:
        return networks
    first, columns = networks[0].num_inputs, networks.connections
    is_bias = (columns["source"] == BIAS) & (columns["target"] == first + 1)
    needs_bias = (folding == "with_bias") & (networks.counted(is_bias) == 0)
    if not (needs_bias.any() or (columns["target"] == first).any()):
        return networks
    each = map(folded, networks)
    return Population.of(map(with_room_for_threshold, each) if folding == "with_bias" else each)
