"""Numbers and users' names as C, and what both kinds of header say about their interface."""

import functools
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from wann.encoding.columns import Column
from wann.export.program import Program
from wann.version import VERSION

_LONGEST_WORD, _LONGEST_TEXT = 24, 1000


def string(text: object) -> str:
    """In ASCII, and safe in a comment too: it has no asterisk, trigraph or line break."""
    content = str(text)[:_LONGEST_TEXT].encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?*' else f"\\{b:03o}" for b in content)
    return f'"{"".join(plain)}"'


def word(text: object) -> str:
    letters = unicodedata.normalize("NFKD", str(text)).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Za-z0-9]+", letters))[:_LONGEST_WORD].rstrip("_")


def prefix_for(name: str) -> str:
    own = word(name)
    return own if own[:1].isalpha() else f"model_{own}".rstrip("_")


def real(value: float, is_double: bool = False) -> str:
    if not math.isfinite(value) or (not is_double and abs(value) > 3.4e38):
        return "NAN" if math.isnan(value) else "-" * (value < 0) + "INFINITY"
    if is_double:
        return repr(float(value))
    return repr(float(f"{value * (abs(value) > 1e-37):.9g}")) + "f"


def listed(items: Iterable[object]) -> str:
    """C has no empty arrays."""
    text = ", ".join(map(str, items)) or "0"
    return "{\n" + textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="  ") + "\n}"


def type_for(largest: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32) if largest < 2**bits)


def rendered(template: str, program: Program, **values: Any) -> str:
    text: str = _templates().get_template(template).render(program=program, **values)
    return text


def interface(program: Program, name: str, units: Sequence[float] | None = None) -> dict[str, Any]:
    """For `interface.h.jinja`. `units` are the features' in an integer export."""
    known, prefix, taken = program.known, prefix_for(name), set[str]()

    def constant(*parts: object) -> str:
        own = "_".join(filter(None, [prefix, *map(word, parts)])).upper()
        while own in taken:
            own += f"_{len(taken)}"
        taken.add(own)
        return own

    used, columns, categories = {own.feature for own in program.inputs}, [], []
    for place in range(0 if known.pictures else program.num_features):
        title = known.features[place] if known.features else str(place)
        column = known.columns[place] if known.columns else Column()
        notes = [string(title)] * bool(known.features) + ["not used"] * (place not in used)
        notes += ["Unix seconds"] * (column.kind == "date") + ["a category"] * column.is_text
        notes += [f"in units of {units[place]:g}"] if units and units[place] != 1 else []
        columns.append((constant("column", title), place, ", ".join(notes)))
        for code, label in enumerate(column.categories if column.is_text else ()):
            categories.append((constant("category", title, label), code, string(label)))
    labels = enumerate(() if program.is_policy else known.classes or ())
    return {
        "p": prefix,
        "P": prefix.upper(),
        "columns": columns,
        "categories": categories,
        "classes": [(constant("class", label), at, string(label)) for at, label in labels],
        "gives_index": known.classes is not None,
        "targets": list(map(string, known.target_names)),
        "units": units,
    }


@functools.cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("wann.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(listed=listed, real=real, type_for=type_for)
    environment.globals["version"] = VERSION
    return environment
