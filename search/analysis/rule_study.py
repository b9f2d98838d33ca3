"""Networks under several learning rules, over seeds, and beside rewired copies."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from search.analysis import controls, trials
from search.analysis.controls import KINDS
from search.analysis.trials import interval_of
from wann import Dataset, InputError, Network, Population, Score, Scores, Training
from wann.arrays import Doubles
from wann.engines.learning import RULE_KEYS
from wann.errors import blaming
from wann.network.weights import with_starting_weights
from wann.randomness import Stream, derived_seed
from wann.scoring.angles import UpdateAngle
from wann.scoring.breakdown import has_rare_class
from wann.scoring.training import rows_of
from workers import WorkerPool
from workers.settings import PoolSettings

RATE_FACTORS = 0.03, 0.1, 0.3, 1, 3, 10, 30
_SEEDS_PER_RATE, _POINTS_OF_A_CURVE = 3, 50
_TRANSPORT = {"symmetric": "weights", "sign": "signs"}
Row = dict[str, Any]


class Comparison(NamedTuple):
    """Each is a list of rows, which `pandas.DataFrame` takes."""

    table: list[Row]
    """One for each network and rule."""
    trials: list[Row]
    """One for each training."""
    curves: list[Row]
    """One for each network, rule and stretch of the training."""

    @classmethod
    def joined(cls, parts: Iterable["Comparison"]) -> "Comparison":
        return cls(*([row for part in rows for row in part] for rows in zip(*parts, strict=True)))


def compare(
    networks: Sequence[Network] | Mapping[str, Network],
    data: Dataset,
    rules: Sequence[Any] | Mapping[str, Any],
    training: Training | None = None,
    seeds: Iterable[int] = range(5),
    copies: int = 5,
    workers: int | None = None,
) -> Comparison:
    """Train networks from fresh weights under several rules, beside rewired copies.

    It gives the `table`, the `trials` and the `curves`, each as a list of dictionaries.

    Args:
        networks: a list, or a dictionary by their names.
        data: it needs a test split.
        rules: the same, of rules as `Training` takes them, or of whole `Training`s.
        training: the settings for the former. Where a training does not state its `lr`, each
            network and rule gets the best of seven rates on held-out rows.
        seeds: each gives other weights, feedback weights and batches.
        copies: the number of rewired copies of each kind.
        workers: by default it uses every core. 0 uses one, without Ray.

    >>> import search, wann
    >>> net, data = wann.dense_network(64, [8], 10), wann.load_dataset("digits")
    >>> found = search.compare([net], data, ["backprop", "last_layer"], copies=0, workers=0)
    >>> [(row["rule"], row["score"] > 0.7) for row in found.table]
    [('backprop', True), ('last layer', False)]
    """
    training, given = (
        training or Training(),
        rules.values() if isinstance(rules, Mapping) else rules,
    )
    stated = {key: getattr(training, key) for key in ("output_rule", "feedback", "coefficients")}
    trainings = [
        rule if isinstance(rule, Training) else under_rule(training, rule, stated) for rule in given
    ]
    labels = (
        list(rules)
        if isinstance(rules, Mapping)
        else numbered([each.describe() for each in trainings])
    )
    if not isinstance(networks, Mapping):
        networks = {f"network {at + 1}": network for at, network in enumerate(networks)}
    if not (networks and trainings):
        raise InputError("a comparison needs at least one network and one rule")
    plan = Study(dict(zip(labels, trainings, strict=True)), list(seeds), copies)
    on = rows_of(data), PoolSettings(workers=workers)
    return Comparison.joined(
        part for name, network in networks.items() for part in plan.of(name, network, *on)
    )


def under_rule(training: Training, rule: Any, stated: Mapping[str, Any]) -> Training:
    """With another rule. Of the `stated` keys of a rule, it takes those that it has a use for."""
    shared = {key: getattr(training, key) for key in training.model_fields_set - set(RULE_KEYS)}
    with blaming("a rule"):
        plain = Training(learning_rule=rule, output_rule=stated.get("output_rule"))
        is_open = plain.feedback_used != "none" and not plain.rules[0].feedback
        known = plain.all_coefficients.keys()
        values = stated.get("coefficients") or {}
        return Training(
            **shared,
            learning_rule=plain.learning_rule,
            output_rule=plain.output_rule,
            feedback=stated.get("feedback") if is_open else None,
            coefficients={key: value for key, value in values.items() if key in known},
        )


def numbered(names: list[str]) -> list[str]:
    """Those that repeat are told apart."""
    return [
        name + f" ({names[: at + 1].count(name)})" * (names.count(name) > 1)
        for at, name in enumerate(names)
    ]


class Study(NamedTuple):
    rules: Mapping[str, Training]
    seeds: list[int]
    copies: int

    def of(
        self, name: str, network: Network, data: Dataset, on: PoolSettings
    ) -> Iterator[Comparison]:
        """Rule by rule."""
        if not self.seeds or len(set(self.seeds)) < len(self.seeds) or self.copies < 0:
            raise InputError("a comparison needs seeds that all differ, and 0 or more copies")
        trials.require_test_split(data)
        networks = controls.with_copies(network, self.copies, self.seeds[0])
        rules = self._at_best_rates(networks[0], data, on)
        with trials.pool_for(data.with_made_up(data.train), Training(), on) as pool:
            for label, training in rules.items():
                key = {"network": name, "rule": label}
                yield self._trained(key, networks, training, pool, network.metadata.get("guided"))

    def _at_best_rates(self, bare: Network, data: Dataset, on: PoolSettings) -> dict[str, Training]:
        """On held-out rows, and from other starts than those that are reported."""
        rules, seed = dict(self.rules), self.seeds[0]
        if not (left_open := [key for key in rules if "lr" not in rules[key].model_fields_set]):
            return rules
        seeds = [derived_seed(seed, Stream.TUNING, at) for at in range(_SEEDS_PER_RATE)]
        with trials.pool_for(trials.with_held_out_rows(data), Training(), on) as pool:
            for key in left_open:
                rates = [float(f"{rules[key].lr * factor:.6g}") for factor in RATE_FACTORS]
                changes = ({"lr": lr, "evaluation_period": "validation"} for lr in rates)
                tried = (rules[key].model_copy(update=change) for change in changes)
                waits = [pool.start([bare] * len(seeds), training, seeds) for training in tried]
                scores = [Scores.of(wait()) for wait in waits]
                rewards = [each.reward for each in scores]
                results = rewards if has_rare_class(data) else trials.results_of(scores)
                best = np.nan_to_num(np.mean(results, axis=1), nan=-np.inf).argmax()
                rules[key] = rules[key].model_copy(update={"lr": rates[best]})
        return rules

    def _trained(
        self,
        key: Row,
        networks: list[Network],
        training: Training,
        pool: WorkerPool,
        is_guided: Any,
    ) -> Comparison:
        training, seeds = (
            training.model_copy(update={"evaluation_period": "last_epoch"}),
            self.seeds,
        )
        scores = trials.from_scratch(networks, training, pool.evaluate, seeds)
        metric, results = trials.tested_results(scores, pool.task)
        angles = _angles(networks[0], scores[0], training, pool, seeds)
        about = key | {"metric": metric, "lr": training.lr, "feedback": training.feedback_used}
        about |= {"transport": _TRANSPORT.get(training.feedback_used, "none"), "hints": is_guided}
        wirings = [("original", 0), *itertools.product(KINDS, range(1, self.copies + 1))]
        lines = []
        for at, place in np.ndindex(results.shape):
            score = scores[at][place]
            line = about | {"wiring": wirings[at][0], "copy": wirings[at][1], "seed": seeds[place]}
            line |= {"score": _known(results[at, place]), "failure": score.failure}
            line |= {"loss": -score.reward if score.succeeded else None}
            lines.append(
                line | {when: None if at else _known(angles[when][place]) for when in angles}
            )
        row = about | _figures(results, networks)
        row |= {when: interval_of(each)[0] for when, each in angles.items()}
        curve = _curve(scores[0], training, pool.task)
        return Comparison([row], lines, [key | point for point in curve])


def _angles(
    bare: Network, scores: Sequence[Score], training: Training, pool: WorkerPool, seeds: list[int]
) -> dict[str, Doubles]:
    """Per seed, and NaN where there is none."""
    fresh = with_starting_weights(
        Population.of([bare] * len(seeds)), seeds, pool.task.x, training.starting_weights
    )
    trained = [score.network or start for score, start in zip(scores, fresh, strict=True)]
    measured = pool.evaluate([*fresh, *trained], UpdateAngle(training=training), seeds * 2)
    before, after = np.nan_to_num(Scores.of(measured).reward, neginf=np.nan).reshape(2, -1)
    has_learnt = [score.succeeded for score in scores]
    return {"angle_before": before, "angle_after": np.where(has_learnt, after, np.nan)}


def _figures(results: Doubles, networks: list[Network]) -> Row:
    """`results` is networks x seeds. A gain's interval counts the seeds' spread and the copies'."""
    row: Row = dict(zip(("score", "interval"), interval_of(results[0]), strict=True))
    row |= {"seeds": results.shape[1], "failed": int(np.isnan(results[0]).sum())}
    copies, wirings = (
        len(networks) // len(KINDS),
        [sorted(n.connections.tolist()) for n in networks],
    )
    for place, kind in enumerate(KINDS if copies else ()):
        of_kind = results[1 + place * copies :][:copies]
        gains = results[0] - of_kind
        gain, by_copy = interval_of([interval_of(line)[0] for line in gains])
        by_seed = interval_of([interval_of(line)[0] for line in gains.T])[1]
        interval = None if by_copy is None or by_seed is None else math.hypot(by_copy, by_seed)
        if not networks[0].scans and wirings[1 + place * copies :][:copies] == wirings[:1] * copies:
            gain = interval = None  # It is so dense that there is no other wiring of this kind.
        row |= {kind: interval_of(of_kind)[0], f"{kind}_failed": int(np.isnan(of_kind).sum())}
        row |= {f"gain_over_{kind}": gain, f"gain_over_{kind}_interval": interval}
    return row


def _curve(scores: Sequence[Score], training: Training, data: Dataset) -> list[Row]:
    """Each batch is scored before the network learns from it."""
    lines = [score.batch_accuracies for score in scores if score.succeeded]
    if not lines:
        return []
    steps = np.array(lines, float).reshape(len(lines), -1)
    size = min(training.batch_size, training.num_samples or len(data.learnt.y))
    points = []
    for span in np.array_split(np.arange(steps.shape[1]), min(_POINTS_OF_A_CURVE, steps.shape[1])):
        score, interval = interval_of(steps[:, span].mean(axis=1))
        points.append(
            {"rows_seen": size * (int(span[-1]) + 1), "score": score, "interval": interval}
        )
    return points


def _known(value: Any) -> float | None:
    return None if math.isnan(value) else float(value)
