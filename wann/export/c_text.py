"""Numbers and users' names as C, and what both kinds of header say about their interface."""

import functools
import math
import re
import textwrap
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from wann.encoding.columns import Column
from wann.encoding.numbers import MEANINGS
from wann.export.program import Program
from wann.version import VERSION

_LONGEST_WORD, _LONGEST_TEXT = 24, 1000
_SIGNS = {"-": "minus", "\u2212": "minus", "+": "plus", "#": "sharp", ".": "0_"}
_SIGNS |= {"<=": "up_to", "≤": "up_to", "<": "under", ">=": "from", "≥": "from", ">": "over"}
_SIGN = re.compile(r"(?<![^\W_])[-\u2212]|[-\u2212]$|^\.(?=\d)|[<>]=?|[+#≤≥]")


def string(text: object) -> str:
    """In ASCII, and safe in a comment too: it has no asterisk, trigraph or line break."""
    content = str(text)[:_LONGEST_TEXT].encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\?*' else f"\\{b:03o}" for b in content)
    return f'"{"".join(plain)}"'


def word(text: object) -> str:
    letters = unicodedata.normalize("NFKD", str(text)).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[A-Za-z0-9]+", letters))


def _label_word(label: object) -> str:
    """With its signs spelt out, so that -1 is not taken for 1, nor A+ for A."""
    return _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", str(label))


def prefix_for(name: str) -> str:
    identifier = word(name)
    return identifier if identifier[:1].isalpha() else f"model_{identifier}".rstrip("_")


def _constants(stem: str, texts: Sequence[str]) -> list[str]:
    """Those that would be alike are all told apart by their places, so that none misleads."""
    words = [word(text)[:_LONGEST_WORD].rstrip("_").upper() for text in texts]
    counts = Counter(words)
    while doubtful := [at for at, each in enumerate(words) if counts[each] > 1 or not each]:
        for at in doubtful:
            words[at] = f"{words[at]}_AT_{at}".lstrip("_")
        counts = Counter(words)
    return [f"{stem}_{each}" for each in words]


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
    # Two headers with one prefix then clash when they are compiled, and neither hides the other.
    return text.replace("_H_FROM_WANN\n", f"_H_{zlib.crc32(text.encode()):08X}\n", 2)


def interface(program: Program, name: str, units: Sequence[float] | None = None) -> dict[str, Any]:
    """For `interface.h.jinja`. `units` are the features' in an integer export."""
    known, prefix = program.known, prefix_for(name)
    upper = prefix.upper()
    used = {read.feature for read in program.inputs}
    columns = []
    categories = []
    count = 0 if known.pictures else program.num_features
    titles = known.features or [str(place) for place in range(count)]
    written = known.columns
    if known.cases:
        written = known.cases.recording.columns if known.cases.recording else None
        titles = [name.removeprefix("channel ") for name in known.cases.channel_names]
    for place, constant in enumerate(_constants(f"{upper}_COLUMN", titles)):
        column = written[place] if written else Column()
        is_named = bool(known.features or (known.cases and known.cases.recording))
        notes = [string(titles[place])] * is_named + ["not used"] * (place not in used)
        notes += ["Unix seconds"] * (column.kind == "date") + ["a category"] * column.is_text
        notes += [MEANINGS[column.unit]] if column.unit in MEANINGS else []
        notes += [f"in units of {units[place]:g}"] if units and units[place] != 1 else []
        columns.append((constant, place, ", ".join(notes)))
        labels = column.categories if column.is_text else ()
        stem = constant.replace(f"{upper}_COLUMN", f"{upper}_CATEGORY", 1)
        categories += _labelled(stem, labels)
    # The column a_b with the category c, and the column a with the category b_c.
    counts = Counter(constant for constant, *_ in categories)
    categories = [
        (constant + f"__{at}" * (counts[constant] > 1), *rest)
        for at, (constant, *rest) in enumerate(categories)
    ]
    return {
        "p": prefix,
        "P": upper,
        "columns": columns,
        "categories": categories,
        "classes": _labelled(f"{upper}_CLASS", () if program.is_policy else known.classes or ()),
        "gives_index": known.classes is not None
        or bool(known.policy and known.policy.is_one_choice),
        "targets": list(map(string, known.target_names)),
        "units": units,
    }


def _labelled(stem: str, labels: Sequence[object]) -> list[tuple[Any, ...]]:
    constants = _constants(stem, list(map(_label_word, labels)))
    return list(zip(constants, range(len(labels)), map(string, labels), strict=True))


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
