"""The settings of the search for wiring and weights."""

from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from search.strategies.strategy import Strategy
from wann.functions.activations import AnyActivation
from wann.functions.function import as_record
from wann.functions.local_rules import LocalRule


def _plastic_rule(given: object) -> str | LocalRule:
    return LocalRule.setting(LocalRule.plastic(given))


class WeightSettings(Strategy):
    evolve_weights: bool = True
    activations: tuple[AnyActivation, ...] = Field(("tanh",), min_length=1)
    biases: Literal["none", "evolved", "all"] = "evolved"
    migration_interval: int = Field(32, ge=1)
    num_lineages: int = Field(4, ge=1, le=1000)
    """The weights of this many topologies evolve at once.

    Each needs at least five networks of the population.
    """
    noisy_rewards: bool = False
    """With true, weights follow the rewards' gradient, and not CMA-ES.

    That suits rewards that come from one episode or a few.
    """
    memory: Literal["none", "recurrent", "plastic", "both"] = "none"
    """The search may try this kind of memory: none, recurrent, plastic or both.

    In an environment it defaults to both.
    """
    plastic_rule: (
        Annotated[str | LocalRule, PlainValidator(_plastic_rule), PlainSerializer(as_record)] | None
    ) = None
    """Plastic connections follow this my_module:rule, in place of the ABCD rule."""

    @property
    def may_add_memory(self) -> bool:
        return self.memory != "none"

    @property
    def may_recur(self) -> bool:
        return self.memory in ("recurrent", "both")

    @property
    def may_be_plastic(self) -> bool:
        return self.memory in ("plastic", "both")
