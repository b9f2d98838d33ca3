"""When two texts are the same name, category or class."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

OTHER = -1
"""The code of a text that is not among a column's categories."""
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SPACES = re.compile(r"(?<!\d) | (?!\d)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII)


def spelling(text: str, keeps_case: bool = False) -> str:
    """The text without what varies from one typist to the next. Digits keep their spaces."""
    plain = unicodedata.normalize("NFKC", text.replace("\ufeff", ""))
    plain = _SPACES.sub("", " ".join(plain.split()))
    return (plain if keeps_case else plain.casefold()).removesuffix(".")


def column_key(name: str) -> str:
    """Names also match whatever their underscores and quotes."""
    return spelling(name.strip("'").replace("_", " "))


def name_words(name: str) -> list[str]:
    """patientID and Patient_id both have the words patient and id."""
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def meaning(label: object, keeps_case: bool = False) -> object:
    """1 is text in one file and 1.0 in the next, and YAML reads yes and no as true and false."""
    text = spelling(str(label), keeps_case)
    return float(text) if _NUMBER.fullmatch(text) else _TRUTHS.get(text, text)


def codes_among(
    known: Sequence[object], labels: Iterable[object], keeps_case: bool = False
) -> list[int]:
    """Each label's place: by its text, or else by its spelling or meaning if only one has that."""
    keys: tuple[Callable[[object], object], ...] = (
        str,
        lambda label: spelling(str(label), True),
        lambda label: spelling(str(label), keeps_case),
        lambda label: meaning(label, keeps_case),
    )
    tables: list[dict[object, int]] = [{} for _ in keys]
    for code, label in enumerate(known):
        for key, table in zip(keys, tables, strict=True):
            table[key(label)] = OTHER if key(label) in table else code

    def code_of(label: object) -> int:
        for key, table in zip(keys, tables, strict=True):
            if (spelling := key(label)) in table:
                return table[spelling]
        return OTHER

    return list(map(code_of, labels))
