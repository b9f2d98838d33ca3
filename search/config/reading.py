"""From a YAML file and the command line's overrides to a `Config`, and back."""

import copy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from search.config import rieke
from search.config.schema import Config
from wann.errors import InputError, blaming
from wann.files import read_bytes

SHIPPED = Path(__file__).parent.parent / "configs"
DEFAULT = SHIPPED / "digits.yaml"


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


def load_config(path: Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read our format or Rieke's. The overrides' keys are like "training.lr"."""
    with blaming(path):
        document = _parse(read_bytes(path))
        if not isinstance(document, dict):
            raise InputError("a config is a YAML mapping of sections, such as 'training:'")
        if rieke.is_rieke_file(document):
            document = rieke.translate(document)
    return build_config(document, overrides or {}, source=path)


def build_config(document: dict[str, Any], overrides: Mapping[str, Any], source: object) -> Config:
    # A section whose every line is commented out reads as null.
    document = {key: {} if value is None else value for key, value in document.items()}
    changed = copy.deepcopy(document)
    # Naming a task of the other kind, or a network file, replaces what the config has.
    for name, replaced in (("data.name", "environment"), ("environment.id", "data")):
        if name in overrides:
            changed.pop(replaced, None)
    if "network.file" in overrides:
        changed.pop("network", None)
    for dotted, value in overrides.items():
        section, _, key = dotted.rpartition(".")
        place = changed.setdefault(section, {}) if section else changed
        if isinstance(place, dict):
            place[key] = value
        else:
            raise InputError(f"cannot set {dotted}: {section} is not a section")
    try:
        with blaming("command line"):
            return Config.model_validate(changed)
    except InputError:
        with blaming(source):  # Takes the blame if it is wrong without the overrides too.
            Config.model_validate(document)
        raise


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


def to_yaml(config: Config) -> bytes:
    return yaml.safe_dump(config.sections(), sort_keys=False).encode()


def _parse(content: bytes | str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"not valid YAML ({line}{error.problem})") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"not valid YAML ({str(error).splitlines()[0]})") from None
