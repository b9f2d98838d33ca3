"""What each setting means, from the docstring under its field."""

import ast
import inspect
import itertools
import math
import typing
from typing import Any

import yaml

from search.config.schema import Config
from wann.settings import Settings


def descriptions(model: type) -> dict[str, list[str]]:
    """Each documented field's paragraphs. The first is short enough to stand beside its value."""
    found = {}
    for kind in [base for base in reversed(model.__mro__) if base not in Settings.__mro__]:
        [definition] = ast.parse(inspect.getsource(kind)).body
        for pair in itertools.pairwise(typing.cast(ast.ClassDef, definition).body):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = [" ".join(part.split()) for part in text.split("\n\n")]
    # A model's signature lists its fields only once one has been made.
    keys = (
        model.model_fields if issubclass(model, Settings) else inspect.signature(model).parameters
    )
    return {key: text for key, text in found.items() if key in keys}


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
