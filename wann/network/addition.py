"""A change that hints propose, and that a network can take up."""

from typing import NamedTuple

from wann.functions.activations import Activation
from wann.network.taps import Tap


class Addition(NamedTuple):
    """An absent connection or, if it has an activation, a new neuron with its connections."""

    gain: float
    """The expected fall in the loss."""
    sources: tuple[int, ...]
    targets: tuple[int, ...]
    activation: str | Activation | None = None
    weights: tuple[float, ...] = ()
    """A new neuron's incoming weights, unless the weight is shared."""
    level: int | None = None
    """That at which a new neuron scans."""
    taps: tuple[Tap | None, ...] = ()
    """If the network scans, one per connection: first from the sources, then to the targets."""

    @property
    def num_connections(self) -> int:
        return len(self.sources) + len(self.targets) if self.activation else 1
