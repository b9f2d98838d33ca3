"""What every engine does."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Floats, Indices
from wann.data.split import Split
from wann.engines.learning import NO_EXTRAS, Extras, Learning
from wann.functions.motion import Motion
from wann.network.network import Network
from wann.network.population import Population
from wann.network.unrolling import Unrolled

EngineName = Literal["auto", "cpu", "torch", "cuda"]
UNSCALED = np.ones(1, np.float32)
NO_CONTINUAL_ON_CUDA = "the cuda engine has no continual learning; choose 'auto' or 'torch'"


Policy = Callable[[Floats], Floats]
"""From episodes x observations to episodes x outputs, for episodes that run side by side."""


class Episodes(NamedTuple):
    returns: Doubles
    """NaN for an episode in which an output was not finite."""
    terminated: NDArray[np.bool_]
    """Whether the episode reached an end of its own, and was not truncated by a limit."""


class Elastic(NamedTuple):
    """Turns SGD into EWC's step: (gradient + k (w - anchor)) / max(1, k), for a stiffness k."""

    stiffness: Floats
    anchors: Floats
    momentum: float


class Signals(NamedTuple):
    """What flows through a network, neurons x rows, in the network's own numbering."""

    values: Floats
    """With one more line at the end, the constant 1, which `BIAS` therefore indexes."""
    errors: Floats
    """The gradient of each row's loss at each neuron's sum. Line 0 is the first output's."""


class Trainer(Protocol):
    """Networks in training, with their optimizers' state."""

    def run(
        self, data: Split, batches: Indices, rates: Doubles | None = None
    ) -> tuple[Floats, Floats]:
        """Take a step per batch (steps x rows). Gives losses and merits, networks x steps.

        `rates` holds a learning rate per step, in place of the training's own. The data must
        be the same in every run.
        """

    def weights(self) -> Floats:
        """As they are now, finite or not."""

    def largest_local_update(self) -> float:
        """Over the latest `run`."""


class Engine(Protocol):
    """A population has weights, and any other value per connection lies end to end as they do.

    Either all of its networks scan, or none does. Those that do are for `trainer`, `classify`,
    `outputs`, `row_losses` and `moments`.

    For a single network, `weights` takes the place of its own.

    The loss is the one that the engine was made with, or else cross-entropy or, for regression,
    squared error. A row's merit is 1 if its class is right or, for regression, its mean squared
    error. In `classify` and in training, each row's part is multiplied by its weight. A soft label,
    which goes only with cross-entropy, gives its two classes' losses and merits by their shares.
    """

    name: str

    def trainer(
        self,
        networks: Population,
        training: Learning,
        extras: Extras = NO_EXTRAS,
        elastic: Elastic | None = None,
    ) -> Trainer:
        """Feedback other than symmetric needs its weights in `extras`."""

    def takes_own_batches(self, networks: Population, training: Learning) -> bool:
        """Whether their trainer can be given batches as networks x steps x rows."""

    def classify(
        self, networks: Population, scales: Floats, data: Split
    ) -> tuple[Doubles, Doubles]:
        """Mean losses and merits, networks x scales, with all weights times each scale."""

    def outputs(self, network: Network, weights: Floats, x: Floats) -> Floats:
        """Rows x outputs."""

    def fisher(self, network: Network, weights: Floats, data: Split) -> Floats:
        """Per connection, the mean square of each row's own gradient of log p(label)."""

    def moments(self, network: Network, data: Split) -> tuple[Floats, Floats]:
        """Per connection of a scanning network: the rows' mean gradient, and their mean square."""

    def row_losses(self, networks: Population, data: Split, rows: Indices | None = None) -> Floats:
        """Networks x rows: those given, or all."""

    def signals(self, network: Network, weights: Floats, data: Split) -> Signals:
        """One pass forward and, through the weights, one back."""

    def play(
        self, motion: Motion, networks: Population, scales: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        """Networks x episodes, where each episode has a scale and a start state."""

    def agents(self, wiring: Unrolled, parameters: Floats) -> Policy:
        """For episodes that run side by side from their start, each with a row of parameters.

        It takes memory along from call to call.
        """

    def play_agents(
        self, motion: Motion, wiring: Unrolled, parameters: Floats, starts: Doubles, max_steps: int
    ) -> Episodes:
        """An episode for each row of parameters, with its start state."""
