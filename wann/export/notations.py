"""How equations are written as plain text, in LaTeX and for SymPy."""

import re
from typing import Literal

NotationName = Literal["text", "latex", "sympy"]
_CALLED = ("sqrt", "exp", "log", "tanh", "floor", "erf", "abs", "arctan")


def printable(text: object) -> str:
    return "".join(each if each.isprintable() else " " for each in str(text))


class PlainText:
    """A name that is no plain word, or could be taken for one of ours, stands in quotes."""

    times = "*"
    operations = {name: f"{name}({{}})" for name in _CALLED} | {
        "add": "({} + {})",
        "subtract": "({} - {})",
        "multiply": "({}*{})",
        "divide": "({}/{})",
        "power": "({}**{})",
        "negative": "(-{})",
        "maximum": "max({}, {})",
        "minimum": "min({}, {})",
        "less": "({} < {})",
        "less_equal": "({} <= {})",
        "equal": "({} == {})",
        "where": "({1} if {0} else {2})",
        "sinpi": "sin(pi*{})",
        "cospi": "cos(pi*{})",
        "logistic": "(1/(1 + exp(-{})))",
    }

    def __init__(self, digits: int) -> None:
        self.digits, self.lines = digits, list[str]()

    def number(self, value: float, digits: int | None = None) -> str:
        return f"{value:.{digits or self.digits}g}"

    def variable(self, name: str) -> str:
        is_plain = name.isidentifier() and not re.fullmatch(r"[hwz]\d+|pi|sign", name)
        return name if is_plain else repr(printable(name))

    def symbol(self, letter: str, number: int) -> str:
        return f"{letter}{number}"

    def function(self, name: str) -> str:
        return self.variable(name)

    def call(self, function: str, *arguments: str) -> str:
        return f"{function}({', '.join(arguments)})"

    def define(self, function: str, variables: tuple[str, ...], body: str) -> None:
        self.equation(self.call(function, *variables), body)

    def equation(self, left: str, right: str) -> None:
        self.lines.append(f"{left} = {right}")

    def result(self, name: str, right: str) -> None:
        self.equation(self.variable(name), right)

    def note(self, text: str) -> None:
        self.lines.append(f"# {printable(text)}")

    def joined(self, terms: list[str]) -> str:
        """Each term after the first begins with its sign."""
        return " ".join(terms)

    def whole(self) -> str:
        return "\n".join(self.lines) + "\n"


class Latex(PlainText):
    """It needs amsmath."""

    times = r"\,"
    operations = {name: rf"\operatorname{{{{{name}}}}}({{}})" for name in _CALLED}  # noqa: RUF012
    operations = (
        PlainText.operations
        | operations
        | {
            "multiply": r"({} \cdot {})",
            "power": "({}^{{{}}})",
            "maximum": r"\max({}, {})",
            "minimum": r"\min({}, {})",
            "less": "[{} < {}]",
            "less_equal": r"[{} \le {}]",
            "equal": "[{} = {}]",
            "where": r"({1} \text{{ if }} {0} \text{{ else }} {2})",
            "sinpi": r"\sin(\pi \cdot {})",
            "cospi": r"\cos(\pi \cdot {})",
            "logistic": r"\frac{{1}}{{1 + \exp(-{})}}",
        }
    )
    _TERMS_PER_LINE = 3

    def number(self, value: float, digits: int | None = None) -> str:
        text = super().number(value, digits).replace("inf", r"\infty")
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)

    def variable(self, name: str) -> str:
        escaped = re.sub(r"[#$%&_{}]|[\\^~<>|]", _escaped, printable(name))
        return rf"\text{{{escaped}}}"

    def symbol(self, letter: str, number: int) -> str:
        return f"{letter}_{{{number}}}"

    def equation(self, left: str, right: str) -> None:
        self.lines.append(f"&{left} = {right}")

    def note(self, text: str) -> None:
        self.lines.append("&" + self.variable(text))

    def joined(self, terms: list[str]) -> str:
        starts = range(0, len(terms), self._TERMS_PER_LINE)
        parts = (" ".join(terms[start : start + self._TERMS_PER_LINE]) for start in starts)
        return " \\\\\n  &\\qquad ".join(parts)

    def whole(self) -> str:
        return "{\\allowdisplaybreaks\n\\begin{align*}\n%s\n\\end{align*}}\n" % " \\\\\n".join(  # noqa: UP031
            self.lines
        )


def _escaped(found: re.Match[str]) -> str:
    return "\\" + found[0] if found[0] in "#$%&_{}" else rf"\texttt{{\char{ord(found[0])}}}"


class Sympy(PlainText):
    """Python, in which `outputs` ends up with an expression for each output, by its name."""

    operations = PlainText.operations | {
        "abs": "Abs({})",
        "arctan": "atan({})",
        "maximum": "Max({}, {})",
        "minimum": "Min({}, {})",
        "less": "Heaviside({1} - {0}, 0)",
        "less_equal": "Heaviside({1} - {0}, 1)",
        "equal": "Heaviside(-Abs({} - {}), 1)",
        "where": "Piecewise(({2}, Eq({0}, 0)), ({1}, True))",
    }

    def __init__(self, digits: int) -> None:
        super().__init__(digits)
        self.lines += ["from sympy import *", "", "outputs = {}"]
        self._functions: dict[str, str] = {}

    def number(self, value: float, digits: int | None = None) -> str:
        return super().number(value, digits).replace("inf", "oo")

    def variable(self, name: str) -> str:
        return f"Symbol({name!r})"

    def function(self, name: str) -> str:
        word = re.sub(r"\W", "_", name, flags=re.ASCII)
        return self._functions.setdefault(name, f"f{len(self._functions)}_{word}")

    def define(self, function: str, variables: tuple[str, ...], body: str) -> None:
        self.equation(function, f"lambda {', '.join(variables)}: {body}")

    def result(self, name: str, right: str) -> None:
        self.equation(f"outputs[{name!r}]", f"S({right})")

    def joined(self, terms: list[str]) -> str:
        """Python's compiler cannot take a very long sum."""
        return f"Add({', '.join(terms)})" if len(terms) > 100 else " ".join(terms)


NOTATIONS: dict[str, type[PlainText]] = {"text": PlainText, "latex": Latex, "sympy": Sympy}
