"""Scoring by training: the draws, the epochs and the evaluation period, on any engine."""

import dataclasses
import functools
import warnings
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from wann.arrays import Doubles, Floats
from wann.data.split import RowsName
from wann.encoding.preprocessing import Preprocessing
from wann.engines.contract import UNSCALED, Engine
from wann.engines.learning import Extras
from wann.errors import InputError, SettingWarning
from wann.functions.rule_text import equations_of
from wann.hints.trained import hints_for_trained
from wann.network.network import Network
from wann.network.parts import Attributes
from wann.network.population import Population
from wann.network.weights import Seeds, Spread, feedback_weights, seeds_of, with_starting_weights
from wann.randomness import Stream, derived_seed
from wann.scoring import training_log
from wann.scoring.costs import Priced
from wann.scoring.epochs import Epochs, epochs_and_batches, run_epochs
from wann.scoring.hinting import with_hints
from wann.scoring.score import Score, Scores, scores_of
from wann.scoring.scoring import Conditions, Evaluator, Scoring
from wann.scoring.untrained import FixedWeights
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task

EvaluationPeriod = Literal[
    "last_epoch", "last_batch", "last_ten_batches", "first_ten_batches", "integral", "validation"
]

_CONFIRMING_STARTS = 4

# Which of the epochs x batches each period averages.
_PERIODS: dict[str, tuple[int | slice, slice]] = {
    "last_epoch": np.s_[-1, :],
    "last_batch": np.s_[-1, -1:],
    "last_ten_batches": np.s_[-1, -10:],
    "first_ten_batches": np.s_[-1, :10],
    "integral": np.s_[:, :],
}


class Training(Epochs, Priced):
    """Score a network by training it. The reward is its negative loss over the evaluation period.

    Training starts from the network's weights, or from the seed if it has none.

    >>> import wann
    >>> training = wann.Training(learning_rule="feedback_alignment", num_epochs=3)
    >>> net, data = wann.dense_network(64, [16], 10), wann.load_dataset("digits")
    >>> [score] = wann.evaluate([net], data, training)
    >>> score.batch_losses.shape
    (3, 5)
    """

    section = "training"

    evaluation_period: EvaluationPeriod = "last_epoch"
    """The reward is the negative loss over this period, such as last_epoch or validation.

    The others are last_batch, last_ten_batches, first_ten_batches and integral.
    """
    starting_weights: Spread | None = None
    """New weights have this deviation, or he or xavier scales them by their neurons' connections.

    By default it is 0.1, and filters are fitted to the data. It does not apply to the connections
    that mutations add among inherited weights.
    """
    feedback_weights: Spread = 1.0
    """The fixed random weights of feedback have this deviation, or are scaled by he or xavier."""
    evolve_coefficients: bool = False
    """With true, each network has the rules' coefficients for itself, and a search mutates them.

    It then defaults to fresh weights, and to the evaluation period validation.
    """
    term_cost: float = Field(0.0, ge=0)
    """Each term of a rule whose coefficient is not 0 adds this to the loss, so rules get short."""

    @model_validator(mode="before")
    @classmethod
    def _judges_rules_on_unseen_rows(cls, given: Any) -> Any:
        """As a metric is, too."""
        needs = isinstance(given, dict) and (
            given.get("evolve_coefficients") is True or given.get("metric")
        )
        return {"evaluation_period": "validation"} | given if needs else given

    @model_validator(mode="after")
    def _has_coefficients_to_find(self) -> Self:
        if self.evolve_coefficients and not self.all_coefficients:
            raise InputError(f"the rule {self.learning_rule} has no coefficients to evolve")
        if self.term_cost and not any(self.is_term):
            message = f"term_cost has no effect: no term of {self.learning_rule} has a coefficient"
            warnings.warn(message, SettingWarning, stacklevel=2)
        return self

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        data = rows_of(task)
        engine = self.engine_for(data, given)
        scores = _scores(networks, data, self, given.seed, engine, given.verbose)
        return self.charged(_hinted(scores, networks, data, self, given), networks, data)

    def score_with_seeds(
        self, networks: Population, task: Task, given: Conditions, seeds: list[int]
    ) -> Scores:
        data = rows_of(task)
        engine = self.engine_for(data, given)
        if given.hints or given.verbose or not engine.takes_own_batches(networks, self):
            return super().score_with_seeds(networks, task, given, seeds)
        return self.charged(_scores(networks, data, self, seeds, engine), networks, data)

    def coefficients_of(self, networks: Population) -> Doubles:
        """Networks x `all_coefficients`."""
        if self.evolve_coefficients:
            return networks.coefficients(self.all_coefficients)
        return np.tile(list(self.all_coefficients.values()), (len(networks), 1))

    def extras_for(self, networks: Population, seed: Seeds) -> Extras:
        for rule in self.rules if networks.scans.any() else ():
            if rule.formula.uses("pre_error"):
                raise InputError(f"the rule {rule} uses pre_error, which a scanning network lacks")
        feedback = feedback_weights(networks, seed, self.feedback_used, self.feedback_weights)
        with np.errstate(over="ignore"):
            return Extras(feedback, self.coefficients_of(networks).astype(np.float32))

    def origin(self, score: Score) -> dict[str, Any]:
        if not (self.evolve_coefficients and score.network):
            return {}
        found = self.with_values(score.network.coefficients)
        return found.model_copy(update={"evolve_coefficients": False}).as_metadata()

    def as_metadata(self) -> dict[str, Any]:
        """The metadata of a network whose rule has been tuned or evolved."""
        return {"training": self.model_dump(mode="json"), "rule": self.equations()}

    def equations(self) -> list[str]:
        """The rules as lines of text, with their coefficients' values and without terms of 0."""
        lines, values = [], self.all_coefficients
        for rule, names, kind in zip(
            self.rules, self.coefficient_names, ("hidden", "output"), strict=True
        ):
            if not rule.uses_optimizer:
                each = equations_of(rule, [values[name] for name in names], self.lr)
                lines += [f"into {kind} neurons:", *(f"  {line}" for line in each)]
        falls = ["with the first factor falling evenly to 0 during a training"]
        return lines + falls * bool(lines and self.lr_schedule == "linear")

    def for_hints(self) -> Scoring:
        return _AlreadyTrained(training=self)

    def describe(self) -> str:
        name, rule = str(self.learning_rule).replace("_", " "), self.rules[0]
        if self.feedback_used != (rule.feedback or "none") or rule.sees_errors > bool(
            rule.feedback
        ):
            name += f" under {self.feedback_used} feedback".replace("none", "no")
        return name + (f", and {self.output_rule} at the outputs" if self.output_rule else "")

    def require_searchable(self, task: Task, population_size: int) -> None:
        epochs_and_batches(self, len(rows_of(task).learnt.y), population_size)
        if self.metric and self.evaluation_period != "validation":
            raise InputError("a metric needs the evaluation_period validation")

    def confirmation(self, task: Task, trials: int) -> FixedWeights:
        validates = self.evaluation_period == "validation"
        kept = {key: getattr(self, key) for key in Priced.model_fields}
        data = rows_of(task)
        held_out: RowsName = "held_out" if data.teacher or self.metric else data.held_out_name
        kept["split"] = held_out if validates else "train"
        return (
            _Retrained(training=self, **kept) if self.evolve_coefficients else FixedWeights(**kept)
        )

    @property
    def is_noisy(self) -> bool:
        return self.evolve_coefficients

    def tested(
        self, networks: Sequence[Network], evaluate: Evaluator, seed: Seeds
    ) -> Sequence[Score]:
        """They keep the trained networks, and the curves of their training."""
        scores = evaluate(networks, self, seed)
        trained = [score.network for score in scores if score.network]
        tested = iter(evaluate(trained, FixedWeights(split="test", loss=self.loss), 0))
        kept = "network", "batch_losses", "batch_accuracies"
        return [
            dataclasses.replace(next(tested), **{key: getattr(score, key) for key in kept})
            if score.network
            else score
            for score in scores
        ]


class _Retrained(FixedWeights):
    """An evolved rule is confirmed from fresh starts. Only the test is of the saved weights."""

    training: Training

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        if self.split == "test":
            return super().score(networks, task, given)
        starts = range(_CONFIRMING_STARTS)
        seeds = [derived_seed(given.seed, Stream.CONFIRMATIONS, start) for start in starts]
        bare = networks.with_weights(None).taken(np.arange(len(networks)).repeat(len(seeds)))
        scores = self.training.score_with_seeds(bare, task, given, seeds * len(networks))
        figures = np.array([scores.reward, [score.accuracy or 0 for score in scores]])
        reward, accuracy = np.reshape(figures, (2, len(networks), -1)).mean(axis=2)
        failed = dict.fromkeys(
            np.flatnonzero(np.isinf(reward)).tolist(), "diverged from a fresh start"
        )
        return scores_of(scores[0].engine or "", reward, failed, accuracy=accuracy)


class _AlreadyTrained(Scoring):
    """Only the hints of its scores mean anything."""

    training: Training

    def score(self, networks: Population, task: Task, given: Conditions) -> Scores:
        return _hinted(
            Scores(reward=np.zeros(len(networks))), networks, rows_of(task), self.training, given
        )


def _hinted(
    scores: Scores, networks: Population, data: Dataset, training: Training, given: Conditions
) -> Scores:
    if not given.hints:
        return scores
    engine = training.engine_for(data, given)
    advise = functools.partial(hints_for_trained, training, given.hints, engine)
    return with_hints(scores, networks, data, given, advise)


def rows_of(task: Task) -> Dataset:
    if not isinstance(task, Task):
        raise InputError(f"a {type(task).__name__} is no data set; make a wann.Dataset of it")
    if not isinstance(task, Dataset):
        kind = "a sequence of tasks" if task.section == "tasks" else "an environment"
        raise InputError(f"Training needs a data set, and {task.name} is {kind}")
    return task


def _scores(
    networks: Population,
    data: Dataset,
    training: Training,
    seed: Seeds,
    engine: Engine,
    verbose: int = 0,
) -> Scores:
    if not engine.takes_own_batches(networks, training):
        return _trained(networks, data, training, seed, engine, verbose)
    # One topology at a time, since each takes the memory of a whole vector of networks.
    groups, seeds = networks.by_topology(), seeds_of(networks, seed)
    parts = [
        _trained(
            networks.taken(at), data, training, [seeds[i] for i in at], engine, verbose * (0 in at)
        )
        for at in groups
    ]
    return Scores.joined(parts).taken(np.concatenate(groups).argsort())


def _trained(
    networks: Population,
    data: Dataset,
    training: Training,
    seed: Seeds,
    engine: Engine,
    verbose: int,
) -> Scores:
    extras, table = training.extras_for(networks, seed), training.coefficients_of(networks)
    started = with_starting_weights(networks, seed, data.x, training.starting_weights)
    trainer = engine.trainer(started, training, extras)
    log = training_log.Log(trainer, networks[0], data, engine, verbose) if verbose else None
    curves = run_epochs(trainer, len(networks), data.learnt, training, seed, log)
    losses, accuracies = data.learnt.with_r2(*curves)

    trained = networks.with_weights(weights := trainer.weights())
    if training.evaluation_period == "validation":
        judged = data.judge(engine, trained, UNSCALED)
        if applied := training.selecting_metric_on(data):
            judged = applied.shortfalls(engine, trained, UNSCALED, None), judged[1]
    else:
        period = (slice(None), *_PERIODS[training.evaluation_period])
        judged = losses[period], accuracies[period]
    with np.errstate(all="ignore"):
        loss, accuracy = (each.reshape(len(each), -1).mean(axis=1, dtype=float) for each in judged)
    is_wild, is_steady = ~np.isfinite(weights), np.isfinite(losses).all(axis=(1, 2))
    has_wild_weights = networks.counted(is_wild) > 0
    failed = np.flatnonzero(~is_steady | has_wild_weights | ~np.isfinite(loss)).tolist()
    kept = networks.with_weights(np.where(is_wild, 0, weights)) if failed else trained
    kept = kept.with_kinds(functools.partial(_after_training, data))
    if training.evolve_coefficients:
        kept = kept.with_coefficients(list(training.all_coefficients), table)
    return scores_of(
        engine.name,
        -loss - training.term_cost * np.count_nonzero(table * training.is_term, axis=1),
        {at: _divergence(losses[at], has_wild_weights[at]) for at in failed},
        accuracy=accuracy,
        network=kept,
        batch_losses=losses,
        batch_accuracies=accuracies,
    )


def _after_training(data: Dataset, attributes: Attributes) -> Attributes:
    """Bare arrays may be inputs that the network's own preprocessing made, so that one stays."""
    if not (data.preprocessing.is_bare and attributes.encoding):
        attributes = attributes.with_preprocessing(data.preprocessing)
    elif (known := Preprocessing.model_validate_json(attributes.encoding)).score_offsets.any():
        attributes = attributes.with_preprocessing(known.without_offsets())
    return attributes._replace(metadata="{}", coefficients=())


def _divergence(losses: Floats, has_wild_weights: bool) -> str:
    if not np.isfinite(losses).all():
        epoch, batch = np.argwhere(~np.isfinite(losses))[0] + 1
        return f"diverged: the loss is not finite in epoch {epoch}, batch {batch}"
    culprit = "a trained weight" if has_wild_weights else "the validation loss"
    return f"diverged: {culprit} is not finite"
