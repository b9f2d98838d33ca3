"""How a trainer learns."""

import warnings
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from wann.arrays import Floats
from wann.errors import InputError, SettingWarning, unknown
from wann.functions.function import as_record
from wann.functions.imports import names_code
from wann.functions.local_rules import Feedback, LocalRule, backprop
from wann.network.population import Population
from wann.settings import Settings

OptimizerName = Literal["sgd", "adam", "adadelta"]
RULE_NAMES = tuple(LocalRule.built_in)
RULE_KEYS = (
    "learning_rule",
    "output_rule",
    "feedback",
    "coefficients",
    "evolve_coefficients",
    "term_cost",
)
"""The settings that belong to a rule, and say nothing about another."""


def _rule(given: Any) -> str | LocalRule:
    if isinstance(given, str) and not names_code(given) and given not in RULE_NAMES:
        raise InputError(
            f"must be {', '.join(map(repr, RULE_NAMES))} or a local rule, not {given!r:.60}"
        )
    return LocalRule.setting(given)


def _none_from_text(value: Any) -> Any:
    """YAML reads `None` and `none` as text."""
    return None if value in ("None", "none") else value


class _Values(dict[str, float]):
    """Settings are used as keys."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


AnyRule = Annotated[str | LocalRule, PlainValidator(_rule), PlainSerializer(as_record)]


class Extras(NamedTuple):
    """What the networks of a training have beside their weights, end to end."""

    feedback: Floats | None = None
    """Per connection or, under direct feedback, per neuron after the inputs and per output."""
    coefficients: Floats | None = None
    """Networks x `Learning.all_coefficients`, in place of those."""

    @classmethod
    def in_lanes(cls, each: list["Extras"]) -> Self:
        """Of networks with one topology. The feedback gets a last axis for them."""
        feedback, coefficients = (list[Any](arrays) for arrays in zip(*each, strict=True))
        return cls(
            None if feedback[0] is None else np.stack(feedback, axis=1),
            None if coefficients[0] is None else np.vstack(coefficients),
        )

    def divided(self, networks: Population, way: Feedback) -> list["Extras"]:
        """For each network."""
        first = networks.first_connection
        if way == "direct":
            first = networks.first_neuron * networks.kinds[networks.kind_of[0]].num_outputs
        return [
            Extras(
                None if self.feedback is None else self.feedback[first[at] : first[at + 1]],
                None if self.coefficients is None else self.coefficients[at : at + 1],
            )
            for at in range(len(networks))
        ]


NO_EXTRAS = Extras()


class Learning(Settings):
    learning_rule: AnyRule = "backprop"
    """This rule trains the connections into hidden neurons: a built-in one, or my_module:rule.

    Those are backprop, feedback_alignment, direct_feedback_alignment, sign_symmetry, hebbian, bcm,
    last_layer and term_pool.
    """
    output_rule: AnyRule | None = None
    """This rule trains the connections into the outputs, in place of the optimizer.

    It is my_module:rule, or output_pool for tuning.
    """
    feedback: Feedback | None = None
    """Errors travel back by symmetric, random, direct or sign feedback, or by none.

    By default a built-in rule has its own, and yours has symmetric.
    """
    coefficients: Annotated[dict[str, float], AfterValidator(_Values)] = _Values()
    """These values replace the defaults of the rules' coefficients, as in {rate: 0.5}."""
    batch_size: int = Field(256, ge=1)
    """Each step takes this many rows."""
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

    @model_validator(mode="after")
    def _suits_its_rules(self) -> Self:
        known = self.all_coefficients
        for name in self.coefficients.keys() - known.keys():
            if not known:
                raise InputError(f"the rule {self.learning_rule} has no coefficients")
            raise unknown("coefficient", name, known)
        if self.feedback not in (None, self.feedback_used):
            message = f"feedback has no effect: the rule {self.learning_rule} uses no error"
            warnings.warn(message, SettingWarning, stacklevel=2)
        return self

    @property
    def rules(self) -> tuple[LocalRule, LocalRule]:
        """For the connections into hidden neurons, and for those into the outputs."""
        return LocalRule.of(self.learning_rule), LocalRule.of(self.output_rule or backprop)

    @property
    def coefficient_names(self) -> tuple[list[str], list[str]]:
        """Of each rule. One that both have, with one default, is one coefficient."""
        hidden, output = (dict(rule.defaults) for rule in self.rules)
        return list(hidden), [
            "output_" * (hidden.get(name, value) != value) + name for name, value in output.items()
        ]

    @property
    def all_coefficients(self) -> dict[str, float]:
        """The coefficients of both rules, by their names."""
        return {
            name: self.coefficients.get(name, default)
            for names, rule in zip(self.coefficient_names, self.rules, strict=True)
            for name, (_, default) in zip(names, rule.defaults, strict=True)
        }

    @property
    def is_term(self) -> list[bool]:
        """For each of `all_coefficients`: whether it is a term's factor, and no rate or power."""
        factors = {
            name
            for names, rule in zip(self.coefficient_names, self.rules, strict=True)
            for name, is_factor in zip(names, rule.are_factors, strict=True)
            if is_factor
        }
        return [name in factors for name in self.all_coefficients]

    def with_values(self, values: Mapping[str, float]) -> Self:
        floats = {name: float(value) + 0.0 for name, value in values.items()}
        return self.model_copy(update={"coefficients": _Values(self.coefficients | floats)})

    def of_each_rule(self, extras: Extras, num_networks: int) -> list[Floats]:
        """Networks x the rule's coefficients."""
        names, table = list(values := self.all_coefficients), extras.coefficients
        if table is None:
            table = np.tile(np.array(list(values.values()), np.float32), (num_networks, 1))
        return [table[:, list(map(names.index, each))] for each in self.coefficient_names]

    @property
    def feedback_used(self) -> Feedback:
        """The feedback that is used."""
        hidden, output = self.rules
        if not (hidden.sees_errors or output.formula.uses("pre_error")):
            return "none"
        return self.feedback or hidden.feedback or "symmetric"

    @property
    def learns(self) -> bool:
        needs_optimizer = any(rule.uses_optimizer for rule in self.rules)
        return self.lr > 0 and not (needs_optimizer and self.optimizer is None)

    @property
    def hidden_follow_errors(self) -> bool:
        return self.rules[0].sees_errors and self.feedback_used != "none"

    @property
    def needs_formulas(self) -> bool:
        """Whether any weight changes by something other than its gradient or an estimate of it."""
        return self.learns and not all(rule.is_gradient or rule.is_zero for rule in self.rules)
