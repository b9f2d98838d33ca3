"""The sections of a report on a search's champion."""

import base64
import warnings
from typing import Any

import numpy as np

import wann
from search.metrics import NAMES, about_decisions, breakdown_rows, last_split, shown_as, sweep_rows
from search.report import on_explanation, on_two_classes
from search.report.blocks import Block, Grid, Picture, Section, Text, picture
from search.report.charts import Line, Panel, line_charts, scatter_chart
from search.report.drawing import draw_network
from search.report.episode import recorded
from search.report.names import names_of
from search.report.runs import SearchRun
from wann import Dataset, InputError, Network, WeightAgnostic
from wann.data.split import SplitName
from wann.randomness import Stream, derived_seed
from wann.scoring.untrained import WEIGHT_VALUES
from wann.tasks.task import Environment, Task

_SWEPT = [step / 10 for step in range(-20, 21)]
_SWEEP_TRIALS, _MOST_CLASSES, _MOST_TARGETS, _MOST_ACTIONS = 10, 50, 12, 8


def sections(run: SearchRun) -> list[Section]:
    if (champion := run.champion) is None:
        return [Section("Champion", [Text("There is no champion yet.")])]
    network = champion.network
    blocks: list[Block] = [Text(f"champion.json, from generation {champion.generation}.")]
    if run.measures:
        blocks += _measures(run.measures, run.metric)
        name, figure = last_split(run.measures)
        if rows := breakdown_rows(figure):
            blocks.append(
                Grid(list(rows[0]), [list(row) for row in rows[1:]], f"On the {name} split.")
            )
        blocks += map(Text, about_decisions(run.measures))
    if lines := network.metadata.get("rule"):
        blocks += [
            Text("Its rule, for the connections"),
            Text("\n".join(lines), is_code=True, is_wide=True),
        ]
    task = _task_of(run)
    data = task if isinstance(task, Dataset) else None
    try:
        blocks.append(picture("The champion's wiring", lambda: draw_network(network, data=data)))
    except InputError as error:
        blocks.append(Text(f"Not drawn: {error}."))
    has_weights = network.weights is not None or "shared_weight" in network.metadata
    equations = [on_explanation.equations(network)] if has_weights else []
    return [Section("Champion", blocks), *_behaviour(network, run, task), *equations]


def headline(measures: dict[str, Any]) -> tuple[str, float | None]:
    """The one figure by which champions are compared, and its name."""
    key = (
        measures.get("chosen_by", measures["metric"])
        if "splits" in measures
        else measures["metric"]
    )
    name = NAMES[key]
    split, figure = last_split(measures)
    name = name if name in ("return", "reward") else f"{split} {name}"
    if "splits" in measures:
        return name, figure.get(key)
    if "return" in measures:
        return name, measures["return"].get("mean")
    if "tuned_shared" in measures:
        return f"{name}, tuned shared", measures["tuned_shared"].get("mean")
    return name, (measures.get("reward") or measures["final_accuracy"]).get("mean")


def _measures(measures: dict[str, Any], metric: str) -> list[Block]:
    def shown(figure: dict[str, Any], key: str, kind: str = metric) -> str:
        value = figure.get(key)
        return str(figure.get("failure", "")) if value is None else shown_as(value, kind)

    if "splits" in measures:
        keys = list(dict.fromkeys([metric, measures.get("chosen_by", metric)]))
        splits = measures["splits"].items()
        rows = [[n, f"{s['rows']:,}", *(shown(s, key, key) for key in keys)] for n, s in splits]
        return [Grid(["split", "rows", *(NAMES[key] for key in keys)], rows)]
    if "sweep" in measures:
        rows = [[n, shown(f, "mean"), shown(f, "spread")] for n, f in sweep_rows(measures).items()]
        episodes = f"{measures['trials']} fresh episodes"
        where = episodes if metric == "return" else f"the {last_split(measures)[0]} split"
        return [Grid(["weights", NAMES[metric], "±"], rows, f"On {where}.")]
    if figure := measures.get("return"):
        where = f" of Gymnasium's {measures['measured_on']}" if "measured_on" in measures else ""
        row = ["its own", shown(figure, "mean"), shown(figure, "spread")]
        return [
            Grid(
                ["weights", "return", "±"], [row], f"On {measures['trials']} fresh episodes{where}."
            )
        ]
    if "reward" in measures:
        return [Text(f"Reward with a fresh seed: {shown(measures['reward'], 'mean')}")]
    return [Text(f"Test accuracy after the last task: {shown(measures['final_accuracy'], 'mean')}")]


def _task_of(run: SearchRun) -> Task | None:
    if run.config.continual or run.config.fitness:
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=wann.DataWarning):  # Shown above.
            return run.task or run.checkpoint.task_again()
    except InputError:  # Its message may have a full path or a cell.
        return None


def _behaviour(network: Network, run: SearchRun, task: Task | None) -> list[Section]:
    """The test split stays unseen while the run is going on."""
    if run.config.continual or run.config.fitness:
        return []
    title = "Predictions" if run.metric == "r2" else "Confusion matrix"
    title = "An episode" if run.metric == "return" else title
    title = "Weight sweep" if run.config.agnostic else title
    if task is None:
        reason = "Left out, since the task cannot be loaded. `wann resume` says why."
        return [Section(title, [Text(reason)])]
    split: SplitName = task.held_out_name if isinstance(task, Dataset) else "train"
    split = "test" if run.summary and getattr(task, "test", True) else split
    sweeps = [Section(title, [_sweep(network, task, split, run)])] if run.config.agnostic else []
    if isinstance(real := task.reported, Environment):
        return [*sweeps, Section("An episode", _episode(network, real, run))]
    if sweeps or not isinstance(task, Dataset):
        return sweeps
    (x, y), columns = task.splits[split], on_explanation.influence(network, task)
    outputs, known = wann.predict(network, x), task.preprocessing
    if known.classes is None:
        actual, predicted = (
            known.answers(a.reshape(len(y), -1)).reshape(len(y), -1) for a in (y, outputs)
        )
        names = known.target_names or ["The target"] * known.num_outputs
        charts: list[Block] = [
            scatter_chart(actual[:, at], predicted[:, at], f"{name}, on the {split} split")
            for at, name in enumerate(names[:_MOST_TARGETS])
        ]
        return [Section(title, charts), *columns]
    curves = on_two_classes.sections(
        network, task, split, getattr(run.config.scoring, "metric", None)
    )
    confusion = _confusion(y, outputs.argmax(axis=1), known.classes, split)
    return [Section(title, [confusion]), *curves, *columns]


def _episode(network: Network, task: Environment, run: SearchRun) -> list[Block]:
    try:
        seed = derived_seed(run.config.seed, Stream.REPORTS, 0)
        episode = recorded(network, task, seed, width=360, most_frames=150)
    except InputError as error:
        return [Text(f"Left out: {error}")]
    steps, (inputs, outputs, _) = range(1, len(episode.rewards) + 1), names_of(network)
    if (known := network.preprocessing) and known.columns:
        inputs = list(known.features or (f"input {at}" for at in range(len(known.columns))))
    if network.num_outputs > (count := episode.actions.shape[1]):  # Outputs that choose.
        outputs = [f"choice {at}" for at in range(count)] if count > 1 else ["the choice"]
    # Each has a panel of its own, since their units differ.
    curves = [
        *zip((f"Observation: {name}" for name in inputs), episode.observations.T, strict=False),
        *zip(
            (f"Action: {name}" for name in outputs), episode.actions.T[:_MOST_ACTIONS], strict=False
        ),
        ("Return so far", np.cumsum(episode.rewards)),
    ]
    panels = [
        Panel(title, "step", {"": Line(steps, values)}, is_stepped=title.startswith("Action"))
        for title, values in curves
    ]
    source = f"data:image/gif;base64,{base64.b64encode(episode.as_gif()).decode()}"
    text = Text(f"A fresh episode, with {episode.describe()}.")
    return [text, Picture("The episode", source), line_charts(panels)]


def _confusion(actual: Any, predicted: Any, classes: tuple[object, ...], split: str) -> Grid:
    pairs, counts = np.unique([actual, predicted], axis=1, return_counts=True)
    if len(classes) > _MOST_CLASSES:
        order = [i for i in np.argsort(-counts, kind="stable") if pairs[0, i] != pairs[1, i]]
        rows = [[*(classes[c] for c in pairs[:, i]), counts[i]] for i in order[:_MOST_CLASSES]]
        return Grid(["actual", "predicted", "rows"], rows, f"The {split} split's commonest errors.")
    matrix = np.zeros((len(classes), len(classes)), int)
    matrix[tuple(pairs)] = counts
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    rows = [[name, *row] for name, row in zip(classes, matrix.tolist(), strict=True)]
    note = f"Rows of the {split} split, by actual class (down) and prediction (across)."
    return Grid(["", *classes], rows, note, np.sqrt(shares).tolist())


def _sweep(network: Network, task: Task, split: SplitName, run: SearchRun) -> Block:
    weights = list(WEIGHT_VALUES) if task.is_slow else _SWEPT
    seed, results = derived_seed(run.config.seed, Stream.REPORTS, 0), []
    for weight in weights:
        scoring = WeightAgnostic(
            weight_values=(weight,), split=split, num_samples=None, num_trials=_SWEEP_TRIALS
        )
        [score] = wann.evaluate([network], task, scoring, seed)
        values = np.array(score.accuracy if score.returns is None else score.returns, float)
        results.append((values.mean(), values.min(), values.max()))
    means, least, most = np.array(results).T
    title = f"{NAMES[run.metric].capitalize()} on the {split} split"
    if run.metric == "return":
        title = f"Return: the mean and range of {_SWEEP_TRIALS} fresh episodes"
    line = Line(weights, means, (least, most))
    return line_charts([Panel(title, "shared weight", {"": line}, run.metric == "accuracy")])
