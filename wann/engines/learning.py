"""How a trainer learns."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator

from wann.errors import InputError
from wann.functions.function import as_record
from wann.functions.imports import names_code
from wann.functions.local_rules import LocalRule
from wann.settings import Settings

OptimizerName = Literal["sgd", "adam", "adadelta"]

_BY_GRADIENT = "backprop", "feedback_alignment", "last_layer"
RULE_NAMES = (*_BY_GRADIENT[:2], *LocalRule.built_in, _BY_GRADIENT[2])


def _rule(given: Any) -> str | LocalRule:
    if isinstance(given, str) and not names_code(given):
        if given not in RULE_NAMES:
            raise InputError(
                f"must be {', '.join(map(repr, RULE_NAMES))} or a local rule, not {given!r:.60}"
            )
        return given
    return LocalRule.setting(given)


def _none_from_text(value: Any) -> Any:
    """YAML reads `None` and `none` as text."""
    return None if value in ("None", "none") else value


class Learning(Settings):
    learning_rule: Annotated[str | LocalRule, PlainValidator(_rule), PlainSerializer(as_record)] = (
        "backprop"
    )
    """The rule is backprop, feedback_alignment, hebbian, last_layer or my_module:rule."""
    optimizer: Annotated[OptimizerName | None, BeforeValidator(_none_from_text)] = "adam"
    """The optimizer is adam, sgd, adadelta or null."""
    lr: float = Field(0.01, ge=0)
    """The learning rate of the optimizer, and of a local rule.

    With 0 or no optimizer, one epoch runs and nothing changes.
    """
    weight_decay: float = Field(0.0, ge=0)
    """Each step shrinks the weights by this times the learning rate.

    As in AdamW, it applies to the weights that the optimizer trains. A guided search defaults to
    0.02.
    """

    @property
    def learns(self) -> bool:
        return self.lr > 0 and self.optimizer is not None

    @property
    def optimizes_hidden(self) -> bool:
        """Whether the optimizer trains the connections into hidden neurons too."""
        return self.learning_rule in ("backprop", "feedback_alignment")

    @property
    def local_rule(self) -> LocalRule | None:
        return None if self.learning_rule in _BY_GRADIENT else LocalRule.of(self.learning_rule)
