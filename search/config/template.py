"""A config as YAML with a comment on every setting, for `wann init`."""

from pathlib import Path
from typing import Any

from search.config.continual import KEYS_OF_KIND
from search.config.descriptions import as_yaml, descriptions
from search.config.schema import Config
from wann.tasks.data_source import OWN_DATA_KEYS

_COMMENT_COLUMN = 34


def commented(config: Config) -> str:
    sections = config.sections()
    lines = ["# Every key is optional, and --set section.key=value overrides one."]
    for key, text in descriptions(Config).items():
        lines += [_line(key, sections.pop(key), text[0])] if key in sections else []
    for name, section in sections.items():
        entries = [
            _line(f"  {key}", section[key], text[0])
            for key, text in descriptions(type(getattr(config, name))).items()
            if _applies(name, key, config) or section[key] != _default(config, name, key)
        ]
        lines += ["", f"{name}:", *entries] if entries else []
    return "\n".join(lines) + "\n"


def _line(key: str, value: Any, comment: str) -> str:
    return f"{f'{key}: {as_yaml(value)}':<{_COMMENT_COLUMN}}  # {comment}"


def _default(config: Config, name: str, key: str) -> Any:
    """What the key would be if it were left out."""
    sections = config.sections()
    del sections[name][key]
    return Config.model_validate(sections).sections()[name][key]


def _applies(name: str, key: str, config: Config) -> bool:
    is_learner = bool(config.network or config.growth)
    if name in ("evolution", "tuning") and is_learner:
        return False
    if name == "own_weights":
        return ("trials" in key) == bool(config.environment)
    if name == "tuning":
        return (key in ("num_epochs", "lr", "batch_size")) != bool(config.environment)
    if name == "tasks" and config.tasks:
        return key == "kind" or key in KEYS_OF_KIND[config.tasks.kind]
    if name == "data" and config.data:
        if key in ("size", "deskew"):
            return config.data.name in ("mnist", "fashion-mnist") or Path(config.data.name).is_dir()
        return key != "root" if config.data.is_own else key not in OWN_DATA_KEYS
    if name == "run":
        of_search = "generations", "workers", "address", "start_from", "confirmation_trials"
        if key == "target_return":
            return config.task_section == "environment"
        return key not in of_search if is_learner else key not in ("baseline", "bounds")
    return True
