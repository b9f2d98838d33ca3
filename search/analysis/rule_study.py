"""Networks under several learning rules, over seeds, and beside rewired copies."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from search.analysis import controls
from search.analysis.controls import KINDS
from wann import Dataset, InputError, Network, Population, Score, Scores, Training
from wann.arrays import Doubles
from wann.errors import blaming
from wann.network.weights import with_starting_weights
from wann.randomness import Stream, derived_seed
from wann.scoring.angles import UpdateAngle
from wann.scoring.training import rows_of
from workers import WorkerPool
from workers.settings import PoolSettings

RATE_FACTORS = 0.03, 0.1, 0.3, 1, 3, 10, 30
_SEEDS_PER_RATE, _POINTS_OF_A_CURVE, _CONFIDENCE = 3, 50, 0.95
OF_A_RULE = "learning_rule", "output_rule", "feedback", "coefficients", "evolve_coefficients"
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
    """Train networks from fresh weights under several rules, as `wann compare` does.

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
    >>> [(row["rule"], row["score"] > 0.85) for row in found.table]
    [('backprop', True), ('last_layer', False)]
    """
    given = rules.values() if isinstance(rules, Mapping) else rules
    trainings = [under_rule(training or Training(), rule) for rule in given]
    labels = list(rules) if isinstance(rules, Mapping) else labels_of(trainings)
    named = dict(zip(labels, trainings, strict=True))
    if not isinstance(networks, Mapping):
        networks = {f"network {at + 1}": network for at, network in enumerate(networks)}
    if not (networks and named):
        raise InputError("a comparison needs at least one network and one rule")
    with pool_for_study(rows_of(data), named, PoolSettings(workers=workers)) as pool:
        seeds = list(seeds)
        return Comparison.joined(
            part
            for name, net in networks.items()
            for part in study(name, net, named, pool, seeds, copies)
        )


def under_rule(training: Training, rule: Any) -> Training:
    """A built-in rule keeps its own feedback and outputs, and only its own coefficients stay."""
    if isinstance(rule, Training):
        return rule
    with blaming("a rule"):
        alone = Training(learning_rule=rule)
    stated = {key: getattr(training, key) for key in training.model_fields_set}
    stated |= {
        "learning_rule": alone.learning_rule,
        "coefficients": {},
        "evolve_coefficients": False,
    }
    if alone.rules[0].feedback or not alone.rules[0].sees_errors:
        stated["feedback"] = None
    if isinstance(alone.learning_rule, str) and alone.learning_rule != "term_pool":
        stated["output_rule"] = None
    changed = Training(**stated)
    known = changed.values.keys() & training.coefficients.keys()
    is_same = training.rules[0] == changed.rules[0]
    return changed.with_values({key: training.coefficients[key] for key in known if is_same})


def labels_of(trainings: Sequence[Training]) -> list[str]:
    names = [training.describe() for training in trainings]
    return [
        name + f" ({names[: at + 1].count(name)})" * (names.count(name) > 1)
        for at, name in enumerate(names)
    ]


def pool_for_study(
    data: Dataset, rules: Mapping[str, Training], settings: PoolSettings
) -> WorkerPool:
    controls.require_test_split(data)
    chooses = any(map(_leaves_rate_open, rules.values()))
    task = controls.with_held_out_rows(data) if chooses else data.with_made_up(data.train)
    return controls.pool_for(task, next(iter(rules.values())), settings)


def study(
    name: str,
    network: Network,
    rules: Mapping[str, Training],
    pool: WorkerPool,
    seeds: list[int],
    copies: int,
) -> Iterable[Comparison]:
    """Of one network, rule by rule."""
    if not seeds or len(set(seeds)) < len(seeds) or copies < 0:
        raise InputError("a comparison needs seeds that all differ, and 0 or more copies")
    networks = controls.with_copies(network, copies, seeds[0])
    wirings = [("original", None), *((kind, at + 1) for kind in KINDS for at in range(copies))]
    for label, given in rules.items():
        training = _at_best_rate(networks[0], given, pool, seeds[0])
        scores = controls.from_scratch(networks, training, pool.evaluate, seeds)
        results, angles = (
            controls.results_of(scores),
            _angles(networks[0], scores[0], training, pool, seeds),
        )
        key, metric = {"network": name, "rule": label}, pool.task.metric
        about = key | {"metric": metric, "lr": training.lr, "feedback": training.way_back}
        trials = [
            about
            | {"wiring": kind, "copy": copy, "seed": seed, "score": _known(results[at, place])}
            | {"loss": -score.reward if score.succeeded else None, "failure": score.failure}
            | {when: None if copy else _known(each[place]) for when, each in angles.items()}
            for at, (kind, copy) in enumerate(wirings)
            for place, (seed, score) in enumerate(zip(seeds, scores[at], strict=True))
        ]
        row = about | _figures(results, copies)
        row |= {when: interval_of(each)[0] for when, each in angles.items()}
        yield Comparison(
            [row], trials, [key | point for point in _curve(scores[0], training, pool.task)]
        )


def _leaves_rate_open(training: Training) -> bool:
    return "lr" not in training.model_fields_set and training.learns


def _at_best_rate(network: Network, training: Training, pool: WorkerPool, seed: int) -> Training:
    """On held-out rows, and from other starts than those that are reported."""
    final = training.model_copy(update={"evaluation_period": "last_epoch"})
    if not _leaves_rate_open(training):
        return final
    seeds = [derived_seed(seed, Stream.TUNING, at) for at in range(_SEEDS_PER_RATE)]
    rates = [float(f"{training.lr * factor:.6g}") for factor in RATE_FACTORS]
    trials = (
        training.model_copy(update={"lr": lr, "evaluation_period": "validation"}) for lr in rates
    )
    waits = [pool.start([network] * len(seeds), trial, seeds) for trial in trials]
    means = controls.results_of([wait() for wait in waits]).mean(axis=1)
    return final.model_copy(update={"lr": rates[np.nan_to_num(means, nan=-np.inf).argmax()]})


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


def _figures(results: Doubles, copies: int) -> Row:
    """`results` is networks x seeds. A gain's interval counts the seeds' spread and the copies'."""
    row: Row = dict(zip(("score", "interval"), interval_of(results[0]), strict=True))
    row |= {"seeds": results.shape[1], "failed": int(np.isnan(results[0]).sum())}
    for place, kind in enumerate(KINDS if copies else ()):
        of_kind = results[1 + place * copies :][:copies]
        gains = results[0] - of_kind
        gain, by_copy = interval_of([interval_of(line)[0] for line in gains])
        by_seed = interval_of([interval_of(line)[0] for line in gains.T])[1]
        interval = None if by_copy is None or by_seed is None else math.hypot(by_copy, by_seed)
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


def interval_of(given: Any) -> tuple[float | None, float | None]:
    """The mean of those that are known, and half the width of Student's interval around it."""
    from scipy.stats import t

    values = (values := np.array(given, float))[~np.isnan(values)]
    if (count := len(values)) < 2:
        return float(values[0]) if count else None, None
    error = values.std(ddof=1) / math.sqrt(count)
    return float(values.mean()), float(t.ppf((1 + _CONFIDENCE) / 2, count - 1) * error)


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
