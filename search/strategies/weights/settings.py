"""The settings of the search for wiring and weights."""

from typing import Annotated, Literal

from pydantic import Field, PlainSerializer, PlainValidator

from search.strategies.strategy import CommonSettings
from wann.functions.function import as_record
from wann.functions.local_rules import LocalRule


class WeightSettings(CommonSettings):
    num_lineages: int = Field(4, ge=1, le=1000)
    """Topologies whose weights evolve at once, with at least five networks each."""
    noisy_rewards: bool = False
    """Rewards come from one episode or a few, so weights follow their gradient and not CMA-ES."""
    memory: Literal["none", "recurrent", "plastic", "both"] = "none"
    """What evolving weights may try: none, recurrent, plastic or both.

    In an environment it defaults to both.
    """
    plastic_rule: (
        Annotated[str | LocalRule, PlainValidator(LocalRule.setting), PlainSerializer(as_record)]
        | None
    ) = None
    """my_module:rule for plastic connections, whose rates evolve. null is the ABCD rule."""

    @property
    def may_recur(self) -> bool:
        return self.memory in ("recurrent", "both")

    @property
    def may_be_plastic(self) -> bool:
        return self.memory in ("plastic", "both")
