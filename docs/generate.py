"""Writes the manual's reference pages from the source: python -m docs.generate"""

import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Sequence
from pathlib import Path

import typer
from pydantic_core import to_jsonable_python

from search.cli.commands import app
from search.config.descriptions import as_yaml, descriptions, section_models
from search.config.schema import Config
from search.strategies.evolution import OWNERS, STRATEGIES
from search.strategies.strategy import Strategy
from wann.settings import Settings

WRITTEN_BY = "This page is written from the source by `python -m docs.generate`."
# Each public name, with those of its members that scripts have a use for.
API = {
    "Searching": {
        "search.evolve": "",
        "search.choose": "",
        "search.WannClassifier": "",
        "search.WannRegressor": "",
        "search.Search": """for_task ask population tell generation scoring_seed hinting best front
            save load""",
        "search.Evolution": "",
    },
    "Networks": {
        "wann.Network": """load save to_torch connections sources targets weights activations
            num_connections with_inputs with_outputs num_hidden
            used_inputs has_memory metadata preprocessing with_weights with_connection
            with_delayed_connection with_split with_activation with_biases with_additions
            with_plasticity with_metadata with_preprocessing without_connections
            without_dead_parts""",
        "wann.Population": "of num_hidden taken",
        "wann.Scanning": "",
        "wann.Tap": "",
        "wann.dense_network": "",
        "wann.predict": "",
        "wann.predict_labels": "",
        "wann.feature_matrix": "",
        "wann.importances": "",
    },
    "Scoring": {
        "wann.evaluate": "",
        "wann.Score": "best_reward succeeded failed",
        "wann.Scores": "reward",
        "wann.Training": "all_coefficients equations",
        "wann.WeightAgnostic": "",
        "wann.FixedWeights": "",
        "wann.Metric": "",
        "wann.train_and_evaluate": "",
        "wann.Hinting": "",
        "wann.Hints": "",
    },
    "Data": {
        "wann.load_dataset": "",
        "wann.prepare_dataset": "",
        "wann.Dataset": "train validation test learnt held_out features",
        "wann.Augmentation": "applied_to",
        "wann.Preprocessing": "",
    },
    "Environments": {
        "wann.Agent": "reset act",
        "wann.GymTask": "",
        "wann.Dynamics": "start observe step lines",
        "wann.SwingUp": "",
        "wann.CartPole": "",
        "wann.Pendulum": "",
        "wann.Acrobot": "",
        "wann.MountainCar": "",
        "wann.DoublePole": "",
        "wann.SwingUpEnv": "",
    },
    "Your own functions": {
        "wann.activation": "",
        "wann.loss": "",
        "wann.local_rule": "",
        "wann.running_mean": "",
    },
    "Studying rules and wiring": {
        "search.tune_rule": "",
        "search.compare": "",
        "search.rewire": "",
    },
    "Exports": {
        "wann.to_c": "",
        "wann.quantise": "",
        "wann.IntegerNetwork": "features outputs first_state step predict score",
        "wann.to_integer_c": "",
        "wann.to_python": "",
        "wann.equations": "",
    },
    "Continual learning": {
        "wann.Learner": "learn learn_rows grow predict accuracy network network_for num_weights"
        " kept_bytes save load",
        "wann.Continual": "",
        "wann.Growth": "",
        "wann.Permuted": "task permutation",
        "wann.SplitByClass": "task",
        "wann.TaskList": "task",
    },
    "Workers": {
        "workers.WorkerPool": "evaluate start submit close",
        "workers.Service": "start evaluate submit status cancel stop close",
        "workers.start_ray": "",
        "workers.train_and_evaluate": "remote options",
    },
    "Errors and warnings": {
        "wann.InputError": "",
        "wann.DivergenceError": "",
        "workers.NoWorkersError": "",
        "wann.DataWarning": "",
        "wann.SettingWarning": "",
    },
}


def table(heads: list[str], rows: list[list[str]]) -> str:
    cells = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in [heads, *cells]]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def page(title: str, introduction: str, blocks: list[str]) -> str:
    return "\n\n".join([f"# {title}", f"{introduction}\n{WRITTEN_BY}", *blocks]) + "\n"


def parameters(thing: object) -> list[inspect.Parameter]:
    given = inspect.signature(thing).parameters.values()
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in given
        if parameter.name != "self"
    ]


def parts(thing: object) -> tuple[str, dict[str, str], str]:
    """A docstring's prose, arguments and example."""
    text, prompt, example = inspect.getdoc(thing).partition(">>>")
    listed = re.search(r"^Args:\n((?: .*\n?)+)", text, re.M)
    arguments = (
        re.findall(r"^    (\w[\w, ]*): (.*(?:\n {8}.*)*)", listed[1], re.M) if listed else []
    )
    prose = text.replace(listed[0] + "\n", "") if listed else text
    return prose.strip(), dict(arguments), prompt + example


def fields_of(kind: type) -> str:
    for section, model in section_models().items():
        if model is kind:
            return f"It takes the keys of [the section `{section}`](settings.md#{section})."
    rows = [[f"`{key}`", " ".join(text)] for key, text in descriptions(kind).items()]
    return table(["field", "meaning"], rows)


def member(owner: object, name: str) -> list[str]:
    attribute = getattr(owner, name)
    call = "" if isinstance(attribute, property) else inspect.Signature(parameters(attribute))
    return [f"`{name}{call}`", inspect.getdoc(attribute)]


def has_fields(thing: object) -> bool:
    """Whether its arguments are described where they are declared."""
    is_record = dataclasses.is_dataclass(thing) and "Args:" not in thing.__doc__
    is_record = is_record and not issubclass(thing, Sequence)
    return inspect.isclass(thing) and (issubclass(thing, Settings) or is_record)


def takes_arguments(thing: object) -> bool:
    is_only_received = inspect.isclass(thing) and issubclass(thing, Exception | Sequence)
    return callable(thing) and not is_only_received and not has_fields(thing)


def entry(name: str, members: str) -> list[str]:
    thing = pkgutil.resolve_name(name)
    prose, arguments, example = parts(thing)
    blocks = [f"### {name}"]
    if takes_arguments(thing):
        blocks.append(f"`{name}{inspect.Signature(parameters(thing))}`")
    blocks.append(prose)
    if arguments:
        rows = [[re.sub(r"\w+", r"`\g<0>`", key), text] for key, text in arguments.items()]
        blocks.append(table(["argument", "meaning"], rows))
    if has_fields(thing) and descriptions(thing):
        blocks.append(fields_of(thing))
    if members:
        blocks.append(table(["member", "meaning"], [member(thing, key) for key in members.split()]))
    return blocks + [f"```pycon\n{example}\n```"] * bool(example)


def api() -> str:
    blocks = [" · ".join(f"[{title}](#{title.lower().replace(' ', '-')})" for title in API)]
    for title, entries in API.items():
        blocks.append(f"## {title}")
        blocks += [block for pair in entries.items() for block in entry(*pair)]
    introduction = (
        "Every public class and function. The [page on Python](python.md) is a tour of them."
    )
    return page("API reference", introduction, blocks)


def command(name: str, entry: typer.core.TyperCommand) -> list[str]:
    if members := getattr(entry, "commands", None):
        return [block for key, one in members.items() for block in command(f"{name} {key}", one)]
    context, (prose, *examples) = typer.Context(entry), entry.help.split("Example: ")
    records = filter(None, (parameter.get_help_record(context) for parameter in entry.params))
    return [
        f"## {name}",
        prose.strip(),
        "\n".join(["```sh", *(" ".join(example.split()) for example in examples), "```"]),
        table(["argument", "meaning"], [[f"`{usage}`", text] for usage, text in records]),
    ]


def commands() -> str:
    introduction = (
        "What `--help` says of each command. [Running](configuration.md) has their common rules."
    )
    return page("Command reference", introduction, command("wann", typer.main.get_command(app)))


def setting(key: str, model: type[Settings]) -> list[str]:
    field = model.model_fields[key]
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if issubclass(model, Strategy) and key in ("grow", "scan"):  # They choose their strategies.
        default = False
    return [
        f"`{key}`",
        f"`{as_yaml(to_jsonable_python(default))}`",
        " ".join(descriptions(model)[key]),
    ]


def strategies() -> list[str]:
    """The keys of `evolution` that only some strategies have."""
    blocks = []
    for kind in STRATEGIES:
        keys = [key for key in kind.model_fields if key not in Strategy.model_fields]
        blocks += [f"### A search that is {kind.title}", inspect.getdoc(kind).split("\n\n")[0]]
        if earlier := [f"`{key}`" for key in keys if OWNERS[key] is not kind]:
            blocks[-1] += f" Of the keys above, it also has {', '.join(earlier)}."
        if rows := [setting(key, kind) for key in keys if OWNERS[key] is kind]:
            blocks.append(table(["key", "default", "meaning"], rows))
    return blocks


def settings() -> str:
    blocks = []
    for name, model in ({"Outside the sections": Config} | section_models()).items():
        rows = [setting(key, model) for key in descriptions(model)]
        blocks += [f"## {name}", table(["key", "default", "meaning"], rows)]
        blocks += strategies() if model is Strategy else []
    introduction = (
        "Every key of [a config](configuration.md#configs). A Python class takes the keys of its"
        " section, as\n`wann.Training` those of `training`."
    )
    return page("Settings", introduction, blocks)


PAGES = {"api.md": api, "commands.md": commands, "settings.md": settings}

if __name__ == "__main__":
    for file, text in PAGES.items():
        Path(__file__).with_name(file).write_text(text(), "utf-8")
