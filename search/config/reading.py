"""From a YAML file and the command line's overrides to a `Config`, and back."""

import copy
import math
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import yaml

from search.config import inheriting, rieke
from search.config.schema import SCORING_SECTIONS, TASK_SECTIONS, Config
from search.strategies.evolution import require_blindness_stated
from search.strategies.starting import saved_networks
from wann.data.named import NAMES
from wann.encoding.options import names_in
from wann.environments.built_in import BUILT_IN
from wann.errors import InputError, blaming, unknown
from wann.files import MAX_CONFIG_BYTES, MAX_NESTING, read_bytes
from wann.scoring.metric import Metric
from wann.tasks.data_source import is_path
from wann.tasks.dataset import Dataset
from wann.tasks.task import Task

SHIPPED = Path(__file__).parents[2] / "configs"
DEFAULT = SHIPPED / "digits.yaml"
# If all episodes are alike, one is enough, and so are small samples.
_WITHOUT_NOISE = {
    "own_weights.num_trials": 1,
    "own_weights.more_trials_every": None,
    "evolution.population_size": 42,
    "evolution.num_lineages": 3,
}
FOR_TABLES, _FIXED_LADDER = SHIPPED / "own-data.yaml", SHIPPED / "own-data-fixed.yaml"
_FOR_SIGNALS, _FOR_IMAGES = SHIPPED / "own-signals.yaml", SHIPPED / "own-images.yaml"
_SMALLEST_SCANNED_SIDE, _HELD_OUT_FOR_JUDGING, _PATIENCE_FROM_SAVED = 12, 0.2, 12
_SECONDS_FOR_A_WHOLE_TEACHER = 100
_BLIND_ON_TABLES = {"linear_start": True, "population_size": 8}
MAX_VALUES = 20_000
"""In a config, with each alias counted as what it stands for."""


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would let the later of two equal keys win unnoticed."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(f"line {key.start_mark.line + 1} repeats '{key.value}'")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def lifted_limits(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A search that is told how long to run does not stop at a default limit of another kind."""
    if overrides.get("run.generations"):
        return {"run.budget": None, "run.patience": None}
    return {"run.budget": None} if overrides.get("run.time_limit") else {}


def config_for_table(
    overrides: Mapping[str, Any], task: Task | None = None, starts_warm: bool = False
) -> tuple[Path, Config]:
    """For a data set of the user's. Signals and images are told by their `task`."""
    training = overrides.get("training")
    has_loss = overrides.get("training.loss") or (
        isinstance(training, dict) and training.get("loss")
    )
    scorings = overrides.keys() & set(SCORING_SECTIONS) - {"training"}
    path, implied = _scanning_default(task, overrides), lifted_limits(overrides)
    if has_loss or scorings:
        if path is None or scorings - {"agnostic"}:
            return _FIXED_LADDER, load_config(_FIXED_LADDER, overrides)
        # The rows have been split as that config says, and no teacher knows the loss.
        implied |= {"data.validation_fraction": 0}
        implied |= {"augmentation.num_rows": 0} if has_loss else {}
    if path is None and (starts_warm or overrides.get("run.start_from")):  # It has little to find.
        implied = {"run.patience": _PATIENCE_FROM_SAVED} | implied
    if path is None and overrides.get("training.evolve_coefficients"):
        implied |= {"evolution.grow": False}  # That needs inherited weights.
    if overrides.get("evolution.guided") is False:  # The shipped keys are for a guided search.
        implied |= {"evolution": {"scan": True} if path else _BLIND_ON_TABLES}
    path = path or FOR_TABLES
    config = load_config(path, implied | dict(overrides))
    share = (config.run.time_limit or math.inf) / _SECONDS_FOR_A_WHOLE_TEACHER
    if share < 1 and config.augmentation:
        implied["augmentation.teacher_effort"] = effort = max(0.05, round(share, 2))
        implied["augmentation.num_rows"] = round(effort * config.augmentation.num_rows)
        config = load_config(path, implied | dict(overrides))
    return path, config


def _scanning_default(task: Task | None, overrides: Mapping[str, Any]) -> Path | None:
    known = task.preprocessing if isinstance(task, Dataset) else None
    cases = known and known.cases
    is_suited = cases and (cases.is_signal or min(cases.shape[:2]) >= _SMALLEST_SCANNED_SIDE)
    if not overrides.get("evolution.scan", is_suited):
        return None
    return _FOR_IMAGES if known and known.grid and not (cases and cases.is_signal) else _FOR_SIGNALS


def config_of_rows(overrides: Mapping[str, Any]) -> Config:
    """Enough to load a user's data, which then decides the default search."""
    kept = {key: value for key, value in overrides.items() if not key.startswith("evolution")}
    return config_for_table(kept)[1]


def search_config(name: Path, overrides: Mapping[str, Any]) -> tuple[Path, Config]:
    if (path := find_config(name)) == FOR_TABLES:
        return config_for_table(overrides)
    lifted = {"run.budget": None} if path.parent == SHIPPED and lifted_limits(overrides) else {}
    return path, load_config(path, lifted | dict(overrides))


def config_for_environment(task: Task, overrides: Mapping[str, Any]) -> tuple[Path, Config]:
    path = SHIPPED / ("own-environment.yaml" if task.is_slow else "own-dynamics.yaml")
    implied = lifted_limits(overrides)
    if overrides.keys() & set(SCORING_SECTIONS) - {"own_weights"} or any(
        key.startswith("agnostic.") for key in overrides
    ):
        path, implied = SHIPPED / "own-environment-agnostic.yaml", {}
    elif not task.is_random:
        implied |= _WITHOUT_NOISE
    return path, load_config(path, implied | dict(overrides))


def config_and_task(
    name: Path | None,
    overrides: Mapping[str, Any],
    load: Callable[[Config], Task] = Config.load_task,
) -> tuple[Path, Config, Task | None]:
    """Without a name, the default for the data. Also the task, if it was loaded."""
    if name is None and is_path(str(overrides.get("data.name", "digits"))):
        saved = [
            network for _, network in saved_networks(names_in(overrides.get("run.start_from")))
        ]
        taken = inheriting.of_data(saved, overrides) | inheriting.of_metric(saved, overrides)
        task = load(config_of_rows(taken | dict(overrides)))
        kept = inheriting.announced(taken, len(cast(Dataset, task).preprocessing.classes or ()))
        is_loaded = kept == taken
        return *config_for_table(kept | dict(overrides), task), task if is_loaded else None
    if name is None and "environment.id" in overrides:
        of_environment = {
            key: value for key, value in overrides.items() if key.startswith("environment.")
        }
        path, _ = config_for_environment(Task(), overrides)
        task = load_config(path, of_environment).load_task()
        return *config_for_environment(task, overrides), task
    return *search_config(name or DEFAULT, overrides), None


def naming_task(name: str | None) -> dict[str, str]:
    """The override for a data set's name, a path, or an environment, if one is given."""
    if name is None:
        return {}
    is_id = re.search(r"-v\d+$|^[\w.]+:[\w/-]+$", name) and not Path(name).exists()
    if name in BUILT_IN or is_id:
        return {"environment.id": name}
    if name in NAMES or is_path(name):
        return {"data.name": name}
    raise unknown("data set or environment", name, [*NAMES, *BUILT_IN, "CartPole-v1"])


def find_config(name: Path) -> Path:
    """A file, or else a shipped config by its name."""
    if name.is_file():
        return name
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}
    if str(name) in shipped:
        return shipped[str(name)]
    if name.stem in shipped:
        raise InputError(f"there is no file {name}; the shipped config is just '{name.stem}'")
    if name.suffix or len(name.parts) > 1:
        return name
    raise unknown("config", str(name), shipped)


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read our format or Rieke's. The overrides' keys are like "training.lr"."""
    with blaming(path):
        document = _parse(read_bytes(path, MAX_CONFIG_BYTES))
        if not isinstance(document, dict):
            raise InputError("a config is a YAML mapping of sections, such as 'training:'")
        if rieke.is_rieke_file(document):
            document = rieke.translate(document)
        evolution = document.get("evolution")
        if isinstance(evolution, dict) and isinstance(evolution.get("biases"), bool):
            evolution["biases"] = "all" if evolution["biases"] else "none"  # Of the first release.
    _hold_out_rows(document, overrides or {})
    return build_config(document, overrides or {}, source=path)


def _hold_out_rows(document: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """For a metric or an evolved rule that the flags ask for, whatever the config was meant for."""
    keys = {key.removeprefix("training."): value for key, value in overrides.items()}
    parts = {key.partition(".")[2]: keys[key] for key in keys if key.startswith("metric.")}
    with blaming("the metric"):
        metric = Metric.model_validate(given) if (given := parts or keys.get("metric")) else None
    if not (metric or keys.get("evolve_coefficients")):
        return
    training, data = (document.get(key) for key in ("training", "data"))
    if isinstance(training, dict):
        training.pop("evaluation_period", None)
    if isinstance(data, dict) and "validation_fraction" in data:
        needs_real_rows = metric and metric.needs_real_rows
        if data["validation_fraction"] == 0 or (
            needs_real_rows and not data["validation_fraction"]
        ):
            data["validation_fraction"] = _HELD_OUT_FOR_JUDGING


def build_config(document: dict[str, Any], overrides: Mapping[str, Any], source: object) -> Config:
    # A section whose every line is commented out reads as null.
    document = {key: {} if value is None else value for key, value in document.items()}
    changed = copy.deepcopy(document)
    # Naming a task of the other kind, or a network file, replaces what the config has.
    for name in overrides.keys() & {"data.name", "environment.id", "given"}:
        for replaced in set(TASK_SECTIONS) - {name.partition(".")[0]}:
            changed.pop(replaced, None)
    if "given" in overrides:
        changed.pop("tasks", None)
    if named := overrides.keys() & set(SCORING_SECTIONS):  # As a whole, and not one of its keys.
        for replaced in set(SCORING_SECTIONS) - named:
            changed.pop(replaced, None)
        if "training" not in named:
            changed.pop("augmentation", None)
    if overrides.get("data.name") == "digits" and isinstance(changed.get("data"), dict):
        changed["data"].pop("size", None)  # It was meant for other images.
    if "network.file" in overrides:
        changed.pop("network", None)
    in_use = {*changed, *(key.partition(".")[0] for key in overrides)}
    scoring = next((key for key in SCORING_SECTIONS if key in in_use), "training")
    overrides = {
        re.sub(r"^(?=metric\b)", f"{scoring}.", key): value for key, value in overrides.items()
    }
    if isinstance(section := changed.get(scoring), dict) and isinstance(section.get("metric"), str):
        section["metric"] = {"name": section["metric"]}
    for dotted, value in overrides.items():
        # A third part, such as a column's name, may hold dots itself.
        *sections, key = dotted.split(".", 2)
        place = changed
        for section in sections:
            if place.get(section) is None:
                place[section] = {}
            if not isinstance(place := place[section], dict):
                raise InputError(f"cannot set {dotted}: {section} is not a section")
        if dotted in SCORING_SECTIONS and isinstance(value, dict):  # Its other keys stay.
            value = before | value if isinstance(before := place.get(key), dict) else value
        place[key] = dict(value) if isinstance(value, dict) else value
    try:
        with blaming("command line"):
            config = Config.model_validate(changed)
    except InputError:
        with blaming(source):  # Takes the blame if it is wrong without the overrides too.
            Config.model_validate(document)
        raise
    if config.can_guide:
        require_blindness_stated(changed.get("evolution") or (), document.get("evolution") or ())
    return config


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Overrides from texts like "training.lr=0.1", whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        with blaming(f"--set {assignment}"):
            if not equals:
                raise InputError("write it as section.key=value")
            overrides[key.strip()] = _parse(value)
    return overrides


def to_yaml(sections: dict[str, Any]) -> bytes:
    return yaml.safe_dump(sections, sort_keys=False, allow_unicode=True).encode()


def _parse(content: bytes | str) -> Any:
    try:
        _check_limits(content)
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"not valid YAML ({line}{error.problem})") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError) as error:  # The second for a date that does not exist.
        raise InputError(f"not valid YAML ({str(error).splitlines()[0]})") from None


def _check_limits(content: bytes | str) -> None:
    """On the parser's events, before an alias has been followed."""
    count, opened = 0, list[tuple[str | None, int, int]]()
    anchored: dict[str | None, tuple[int, int]] = {}  # Each one's values and depth.
    for event in yaml.parse(content, yaml.SafeLoader):
        depth = 0
        if isinstance(event, yaml.CollectionStartEvent):
            anchored.pop(event.anchor, None)
            opened.append((event.anchor, count, 0))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, inner = opened.pop()
            anchored[anchor] = count - before, (depth := inner + 1)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = 1, 0
            count += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchored:
                raise InputError(f"the alias *{event.anchor} is not defined, or contains itself")
            size, depth = anchored[event.anchor]
            count += size
        if opened:
            opened[-1] = *opened[-1][:2], max(opened[-1][2], depth)
        if count > MAX_VALUES:
            raise InputError(f"has more than {MAX_VALUES:,} values, with its aliases written out")
        if len(opened) + depth > MAX_NESTING // 2:  # It must fit inside a checkpoint.
            raise InputError(f"is nested more than {MAX_NESTING // 2} deep")
