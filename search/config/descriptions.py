"""What each setting means, from the docstring under its field.

`python -m search.config.descriptions > docs/settings.md` writes the manual's page from them.
"""

import ast
import inspect
import itertools
import math
import typing
from typing import Any

import yaml

from search.config.schema import Config
from wann.settings import Settings

_INTRODUCTION = """# Settings

Every key of [a config](configuration.md#configs). A Python class takes the keys of its section, as
`wann.Training` those of `training`. This page is written by `python -m search.config.descriptions`.
"""


def descriptions(model: type[Settings]) -> dict[str, list[str]]:
    """Each documented field's paragraphs. The first is short enough to stand beside its value."""
    found = {}
    for kind in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        [definition] = ast.parse(inspect.getsource(kind)).body
        for pair in itertools.pairwise(typing.cast(ast.ClassDef, definition).body):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = [" ".join(part.split()) for part in text.split("\n\n")]
    return {key: text for key, text in found.items() if key in model.model_fields}


def section_models() -> dict[str, type[Settings]]:
    """Of the sections that users write."""
    return {
        name: kind
        for name, field in Config.model_fields.items()
        for kind in typing.get_args(field.annotation) or [field.annotation]
        if inspect.isclass(kind) and issubclass(kind, Settings) and name != "given"
    }


def as_yaml(value: Any) -> str:
    listed = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=math.inf)
    return listed.strip()[1:-1]


def page() -> str:
    lines = [_INTRODUCTION]
    models: dict[str, type[Settings]] = {"Outside the sections": Config}
    for name, model in (models | section_models()).items():
        defaults = model().model_dump(mode="json")
        lines += [f"## {name}\n", "| key | default | meaning |", "|---|---|---|"]
        for key, text in descriptions(model).items():
            lines.append(f"| `{key}` | `{as_yaml(defaults[key])}` | {' '.join(text)} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
