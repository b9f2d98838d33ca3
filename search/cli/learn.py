"""`wann learn`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from search.cli import options
from search.config.reading import build_config
from search.config.schema import Config
from search.continual import learner_file
from search.continual.teaching import Teaching, teach
from search.metrics import about_kept_bytes
from wann import InputError, Learner, Network, Preprocessing
from wann.continual.settings import Method
from wann.continual.stream import WITHOUT_SPLITS
from wann.encoding.options import names_in
from wann.encoding.words import column_key
from wann.errors import counted, quoted

_OF_ONE_FILE = "name", "test", "encoding"
_MAY_CHANGE = "data.", "continual.features_per_class"
_OF_ENCODING = tuple(
    f"data.{key}"
    for key in ("gaps", "columns", "keep_case", "max_categories", "standardise", "class_weights")
)
_OF_SPLITS = "data.test_fraction", "data.validation_fraction", "data.split_seed"


@options.with_flags(*(flag for flag in options.NEW_DATA if flag not in ("data", "weight")), "seed")
def learn(
    file: Annotated[Path, Argument(metavar="LEARNER", help="Its .h5 file, which may be new.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Labelled rows, as --data takes them.")],
    start_from: Annotated[
        Path | None,
        Option(metavar="NETWORK", help="Give a new learner this network's neurons and encoding."),
    ] = None,
    *,
    overrides: options.Overrides,
) -> None:
    """Teach a learner more rows, with any new classes and categories. It does not forget.

    Example: wann learn learner.h5 monday.csv --target label
    """
    for key in overrides:
        if key in _OF_SPLITS or not key.startswith(("data.", "continual.", "seed")):
            raise InputError(f"{key} does not apply to `wann learn`")
    overrides = overrides | {"data.name": str(data.absolute())}
    with learner_file.locked(file):
        learner, before = learner_file.read(file) if file.exists() else (None, None)
        if learner is None:
            method = "ewc" if "continual.kept_rows" in overrides else "discriminant"
            usual = {"continual": {"scenario": "class", "method": method}, "data": WITHOUT_SPLITS}
            config = build_config(usual, overrides, "wann learn")
            network = Network.load(start_from) if start_from else None
            learner = Learner(network, config.continual, seed=config.seed)
        elif start_from:
            raise InputError(f"--start-from is for a new learner, and {file} exists")
        else:
            config = _config_for(learner, file, overrides)
        assert config.data and config.continual
        old, wanted = (
            learner.preprocessing,
            Method(**config.continual.model_dump(exclude={"split"})),
        )
        has_changed, learner.settings = learner.settings != wanted, wanted
        learner.settings.warn_of_pitfalls()
        outcome = teach(learner, config.data)
        if outcome.learnt or has_changed or before != file:
            learner.metadata = learner.metadata | {"data": config.provenance()["data"]}
            learner_file.write(file, learner, before)
        learner_file.back_up(file)
    print("\n".join(_lines(learner, old, outcome, file)))


def _config_for(learner: Learner, file: Path, overrides: dict[str, Any]) -> Config:
    """Its files are read as the last one was, unless the flags say otherwise."""
    if "config" in learner.metadata:
        raise InputError(f"{file} belongs to a run of `wann continual`; use `wann resume`")
    then = learner.metadata.get("data", {})
    saved: dict[str, Any] = {
        "continual": learner.settings.model_dump(mode="json"),
        "seed": learner.seed,
    }
    saved["data"] = {key: value for key, value in then.items() if key not in _OF_ONE_FILE}
    saved["data"] |= WITHOUT_SPLITS | {"name": overrides["data.name"]}
    config = build_config(saved, overrides, file)
    inputs = map(column_key, (learner.encoding or Preprocessing()).features or ())
    ignored = set(map(column_key, names_in(overrides.get("data.ignore"))))
    for key, value in overrides.items():
        is_fixed = not key.startswith(_MAY_CHANGE) or key.startswith(_OF_ENCODING)
        is_fixed |= key == "data.ignore" and not ignored.isdisjoint(inputs)
        is_fixed |= (key, value) == ("data.task", "regression")
        others = {other: overrides[other] for other in overrides.keys() - {key}}
        if is_fixed and config != build_config(saved, others, file):
            raise InputError(f"{key} cannot change once {file} has learnt")
    return config


def _lines(learner: Learner, old: Preprocessing | None, outcome: Teaching, file: Path) -> list[str]:
    known, network = learner.preprocessing, learner.network
    assert known and known.classes
    noun = "window" if known.hop else "row"
    lines = [f"Made a new learner, with {Method.describe(learner.settings)}."] * (not old)
    lines.append(f"Learnt {counted(outcome.learnt, noun)}.")
    gains = {"classes": known.classes[len(old.classes or ()) if old else 0 :]}
    if old and old.input_names and known.input_names:
        gains["inputs"] = tuple(name for name in known.input_names if name not in old.input_names)
    lines += (
        f"New {kind}: {', '.join(map(quoted, new)):.300}" for kind, new in gains.items() if new
    )
    for count, kind, when in (outcome.before, "new", ", before"), (outcome.test, "test", ""):
        if count and count.rows:
            rows = f"{counted(count.rows, f'{kind} {noun}')} of known classes{when}"
            lines.append(f"Accuracy on {rows}: {count.right / count.rows:.1%}")
    if outcome.test and not outcome.test.rows:
        lines.append("No test row is both of a class that it knows and new to it.")
    size = f"{counted(len(known.classes), 'output')} and {network.num_connections:,} connections"
    return [*lines, f"{file} has {size}. It keeps {about_kept_bytes(learner.kept_bytes)}."]
