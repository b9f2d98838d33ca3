"""Which of a column's texts are spellings of one word."""

from collections import defaultdict
from collections.abc import Mapping

from wann.encoding.options import Preparation
from wann.encoding.words import spelling
from wann.errors import InputError, quoted, setting

_LEAST_ROWS = 3
"""A rarer spelling is a slip."""
_SHORT_WORDS = {"no", "ok", "on", "up", "in", "go", "ja", "si"}
_INITIALS = {"m", "f"}, {"m", "w"}, {"y", "n"}, {"t", "f"}, {"j", "n"}, {"l", "r"}


def usual_spellings(
    rows: Mapping[str, int], column: object, options: Preparation
) -> dict[str, str]:
    """From each text with its number of rows, the commonest spelling of each."""
    keeps_case, words = options.keeps_case(column), defaultdict(list)
    for text in sorted(rows, key=lambda text: (-rows[text], len(text), text)):
        words[_word(text, keeps_case)].append(text)
    for word, texts in () if keeps_case or options.merge_case else words.items():
        common = sorted({spelling(text, True) for text in texts if rows[text] >= _LEAST_ROWS})
        is_initial = any(word in pair and pair <= words.keys() for pair in _INITIALS)
        if len(common) > 1 and not (is_initial and len(words) < 5) and _case_may_matter(common):
            raise InputError(
                f"in column {quoted(column)}, {' and '.join(map(quoted, common[:3]))} differ only"
                " in letter case, which may carry meaning. Keep them apart with"
                f" {setting(f'data.keep_case={column}')}, or make them one with --set"
                " data.merge_case=true"
            )
    return {text: texts[0] for texts in words.values() for text in texts}


def _word(text: str, keeps_case: bool) -> str:
    """1 and 1.0 are one, where 1.1 and 1.10 may be two versions."""
    word = spelling(text, keeps_case)
    whole, _, decimals = word.partition(".")
    return whole if whole.lstrip("-").isdigit() and not decimals.strip("0") else word


def _case_may_matter(spellings: list[str]) -> bool:
    """As in symbols and genotypes: they are very short, or have capitals in odd places."""
    letters = sum(map(str.isalpha, spellings[0]))
    if letters <= 2:
        return spellings[0].casefold() not in _SHORT_WORDS
    odd = [
        spelling
        for spelling in spellings
        if not (spelling.isupper() or spelling[1:].islower() or spelling.istitle())
    ]
    return bool(odd) and (letters <= 4 or len(odd) > 1)
