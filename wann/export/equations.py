"""A network as equations, in the user's own names and units."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wann.encoding.numbers import PERCENT, SECONDS
from wann.encoding.policy_form import UNBOUNDED
from wann.errors import InputError, unknown
from wann.export.notations import NOTATIONS, NotationName, PlainText, Sympy
from wann.export.program import Input, Program, is_policy
from wann.functions.activations import Activation
from wann.functions.formula import Formula
from wann.network.folding import can_fold, folded
from wann.network.network import Network
from wann.network.streaming import Pool
from wann.using.prediction import preprocessing_of, weights_for

# Further from 0, in deviations, a column's mean would cancel too many of a bias's digits.
_FURTHEST_FOLDED = 20
_EXACT = 15
_WELL_KNOWN = ("linear", "tanh", "abs")


def equations(
    network: Network,
    notation: NotationName = "text",
    digits: int = 7,
    shared_weight: float | None = None,
    names: tuple[Sequence[str], Sequence[str]] | None = None,
) -> str:
    """One for each neuron. The standardising of the columns is folded into the weights.

    Args:
        network: any network, also one with memory.
        notation: "text", "latex" or "sympy". The last is Python that fills a dict, `outputs`.
        digits: the significant digits of each weight.
        shared_weight: one weight for all connections, in place of the network's own.
        names: of the inputs and of the outputs, for a network that does not know them.

    >>> import wann
    >>> net = wann.Network(1, 1, [[0, 1], [wann.BIAS, 1]], weights=[2, -1])
    >>> print(wann.equations(net, names=(["x"], ["y"])), end="")
    y = 2*x - 1
    """
    if notation not in NOTATIONS:
        raise unknown("notation", notation, NOTATIONS)
    if not 1 <= digits <= _EXACT:
        raise InputError(f"digits must be from 1 to {_EXACT}, not {digits}")
    if (
        len(preprocessing_of(network).classes or ()) == 2
        and notation != "sympy"
        and not is_policy(network)
    ):
        known = network.with_weights(weights_for(network, shared_weight))
        network, shared_weight = folded(known), None
    program, out = Program.of(network, shared_weight, streams=False), NOTATIONS[notation](digits)
    if program.stream and notation == "sympy":
        raise InputError("SymPy has no pools, so a network that scans needs text or latex")
    _Writer(program, out, names).write()
    return out.whole()


class _Writer:
    def __init__(
        self, program: Program, out: PlainText, names: tuple[Sequence[str], Sequence[str]] | None
    ) -> None:
        self._program, self._out, known = program, out, program.known
        inputs = [f"x{at}" for at in range(program.network.num_inputs)]
        if known.image_shape:
            inputs = [
                "pixel_{}_{}".format(*divmod(at, known.image_shape[1])) for at in range(len(inputs))
            ]
        outputs = known.target_names or [f"y{at}" for at in range(len(program.outputs))]
        if known.classes is not None and not program.is_policy:
            outputs = [f"score of {label}" for label in known.classes]
        self._inputs, self._outputs = names or (known.input_names or inputs, outputs)
        # Per slot, its value is (symbol - shift) / scale.
        self._slots: list[tuple[str, float, float]] = [("", 0, 1)]
        network = program.network
        is_simple = len(known.classes or ()) == 2 and not program.is_policy and can_fold(network)
        self._has_one_score = (
            is_simple and network.num_inputs not in network.targets and not isinstance(out, Sympy)
        )

    def write(self) -> None:
        program = self._program
        for activation in program.activations:
            if activation.name not in _WELL_KNOWN or activation != activation.built_in.get(
                activation.name
            ):
                self._define(activation.name, activation.formula)
        if program.plastic:
            self._define("change", program.change)
        self._slots += self._cells() if program.stream else map(self._input, program.inputs)
        labels = self._labels()
        for slot in program.remembered:
            self._slots.append(self._before(slot, labels[slot]))
        for slot in range(program.first_neuron, len(labels)):
            self._neuron(slot, labels[slot])
        self._plasticity(labels)
        self._notes(labels)

    def _before(self, slot: int, label: str) -> tuple[str, float, float]:
        """It is 0 in the first step as the network sees it, so it is never in the user's units."""
        name = f"scaled {label}" if self._scaling(slot) != (0, 1) else label
        return self._out.variable(f"{name} before"), 0, 1

    def _scaling(self, slot: int) -> tuple[float, float]:
        """The shift and scale of an input or an output."""
        program, known = self._program, self._program.known
        if 0 < slot <= len(program.inputs) and not program.stream:
            return program.inputs[slot - 1].shift, program.inputs[slot - 1].scale
        if slot not in program.outputs or known.classes is not None:
            return 0, 1
        both, place = (known.target_shift, known.target_scale), program.outputs.index(slot)
        shift, scale = (each[place] if isinstance(each, tuple) else each for each in both)
        return shift, scale

    def _as_seen(self, slot: int) -> str:
        symbol, shift, scale = self._slots[slot]
        if (shift, scale) == (0, 1):
            return symbol or "1"
        return f"({self._less(symbol, shift)}/{self._out.number(scale, _EXACT)})"

    def _labels(self) -> list[str]:
        program = self._program
        labels = ["1", *(self._inputs[read.place] for read in program.inputs)]
        labels = (labels + [""] * program.first_neuron)[: program.first_neuron]
        labels += [f"h{at}" for at in range(1, 1 + len(program.neurons))]
        for slot, name in zip(program.outputs, self._outputs, strict=True):
            labels[slot] = name
        return labels

    def _define(self, name: str, formula: Formula) -> None:
        """A step that is used twice becomes a function of its own, so that nothing is repeated."""
        out, written = self._out, {each: each for each in formula.variables}
        uses = Counter(operand for step in formula.steps for operand in step[1:])

        def text(operand: str) -> str:
            if operand in written:
                return written[operand]
            return out.number(float(operand), _EXACT).join("()" if "-" in operand else ("", ""))

        for at, (operation, *operands) in enumerate(formula.steps):
            body = out.operations[operation].format(*map(text, operands))
            if uses[f"t{at}"] > 1:
                out.define(part := out.function(f"{name}_{at}"), formula.variables, body)
                body = out.call(part, *formula.variables)
            written[f"t{at}"] = body
        out.define(out.function(name), formula.variables, text(formula.results[0]))

    def _input(self, read: Input) -> tuple[str, float, float]:
        out, features = self._out, self._program.known.features
        symbol, shift = out.variable(self._inputs[read.place]), read.shift
        column = out.variable(features[read.feature] if features else f"input {read.feature}")
        if read.kind in ("log", "wave"):
            symbol, do = out.symbol("z", len(self._slots)), out.operations
            second = out.number(read.second, _EXACT)
            if read.kind == "log":
                distance = self._less(column, read.first)
                size = do["log"].format(f"1 + {do['abs'].format(distance)}/{second}")
                value = do["where"].format(do["less"].format(distance, "0"), f"-{size}", size)
            else:
                value = do["sinpi"].format(
                    f"(2{out.times}{column}/{read.first:.0f} + {2 * read.second:g})"
                )
            out.equation(symbol, value)
        elif abs(shift) > _FURTHEST_FOLDED * read.scale:
            symbol, shift = self._less(symbol, read.shift), 0
        return symbol, shift, read.scale

    def _less(self, symbol: str, amount: float) -> str:
        number = self._out.number(abs(amount), _EXACT)
        return f"({symbol} {'-' if amount > 0 else '+'} {number})" if amount else symbol

    def _neuron(self, slot: int, label: str) -> None:
        program, out = self._program, self._out
        activation, sources, weights = program.neurons[slot - program.first_neuron]
        offset, factor = self._scaling(slot)
        is_linear = activation == activation.built_in["linear"]
        inner = factor if is_linear else 1.0
        terms, bias = [], 0.0
        for source, weight in zip(sources.tolist(), weights * inner, strict=True):
            symbol, shift, scale = self._slots[source]
            terms += [(weight / scale, symbol)] * bool(source)
            bias += -weight * shift / scale if source else weight
        texts = self._signed([*terms, (bias, "")])
        gain = "" if inner == 1 else out.number(inner) + out.times
        for at, connection in enumerate(program.plastic, 1):
            if connection.target == slot:
                texts.append(
                    f"+ {self._weight(at)}{out.times}{gain}{self._as_seen(connection.source)}"
                )
        if not is_linear:
            texts = self._signed([(factor, self._activated(activation, self._sum(texts)))])
        value = self._sum(
            texts + self._signed([(offset, "")], _EXACT if abs(offset) > 1e3 * factor else None)
        )
        is_plastic = any(connection.target == slot for connection in program.plastic)
        if is_linear and offset and abs(offset) <= 1e3 * factor and not is_plastic:
            value = self._sum(self._signed([*terms, (bias + offset, "")]))
        if slot in program.outputs:
            if not (self._has_one_score and slot == program.outputs[0]):
                out.result(label, value)
            self._slots.append((out.variable(label), offset, factor))
        else:
            out.equation(symbol := out.symbol("h", slot + 1 - program.first_neuron), value)
            self._slots.append((symbol, 0, 1))

    def _activated(self, activation: Activation, total: str) -> str:
        out, name = self._out, activation.name
        if name in _WELL_KNOWN and activation == activation.built_in[name]:
            return total if name == "linear" else out.operations[name].format(total)
        return out.call(out.function(name), total)

    def _cells(self) -> list[tuple[str, float, float]]:
        """It defines each channel and filter as a function of the position."""
        program, out, stream = self._program, self._out, self._program.stream
        assert stream
        axes = ("t",) if stream.shape[1] == 1 else ("r", "c")
        names = program.known.cases.channel_names if program.known.cases else ("pixel",)
        maps = [out.symbol("x", 1 + at) for at in stream.channels]
        maps += [out.symbol("f", 1 + at) for at in range(len(stream.filters))]

        def pooled(pool: Pool, places: Iterable[object]) -> str:
            at, size = list(map(str, places))[: len(axes)], 2 ** max(pool.down, pool.across)
            if size == 1:
                return out.call(maps[pool.source], *at)
            kind = out.function("max" if pool.is_max else "mean")
            return out.call(kind, maps[pool.source], str(size), *at)

        def tap(slot: int) -> str:
            number, *offsets = stream.taps[slot]
            each = zip(axes, offsets, strict=False)
            moved = (f"{a} {'-' if by > 0 else '+'} {abs(by)}" if by else a for a, by in each)
            return pooled(stream.pools[number], moved)

        for symbol, read in zip(maps, program.inputs, strict=False):
            raw = self._less(out.call(out.variable(names[read.place]), *axes), read.shift)
            out.define(symbol, axes, raw + f"/{out.number(read.scale)}" * (read.scale != 1))
        for symbol, neuron in zip(maps[len(program.inputs) :], program.filters, strict=True):
            terms = zip(neuron.weights.tolist(), neuron.sources.tolist(), strict=True)
            total = self._sum(self._signed([(w, tap(slot) if slot else "") for w, slot in terms]))
            out.define(symbol, axes, self._activated(neuron.activation, total))
        return [(pooled(pool, cell), 0, 1) for pool in stream.pools for cell in pool.cells]

    def _signed(self, terms: list[tuple[float, str]], digits: int | None = None) -> list[str]:
        def size(weight: float, symbol: str) -> str:
            if weight == 1 and symbol:
                return symbol
            return self._out.number(weight, digits) + (self._out.times + symbol) * bool(symbol)

        return [f"{'-' if w < 0 else '+'} {size(abs(w), symbol)}" for w, symbol in terms if w]

    def _sum(self, terms: list[str]) -> str:
        if not terms:
            return "0"
        return self._out.joined([terms[0].replace(" ", "", 1).removeprefix("+"), *terms[1:]])

    def _weight(self, number: int) -> str:
        return self._out.variable(f"weight_{number}")

    def _plasticity(self, labels: list[str]) -> None:
        out = self._out
        for at, connection in enumerate(self._program.plastic, 1):
            ends = map(self._as_seen, (connection.source, connection.target))
            numbers = map(out.number, connection.coefficients)
            change = out.call(out.function("change"), *ends, self._weight(at), *numbers)
            out.result(f"next weight_{at}", f"{self._weight(at)} + {change}")
            out.note(f"weight_{at} starts each episode at {connection.weight:.{out.digits}g}.")

    def _notes(self, labels: list[str]) -> None:
        program, out, known = self._program, self._out, self._program.known
        if program.remembered:
            out.note("A value 'before' is that of the last step, and 0 in the first.")
        for slot in program.remembered:
            if self._scaling(slot) != (0, 1):
                out.note(f"scaled {labels[slot]} is {self._as_seen(slot)}.")
        for note in self._about_actions():
            out.note(note)
        if known.classes and self._has_one_score:
            first, second = known.classes
            odds = self._less("score", float(np.diff(known.score_offsets)[0]))
            out.note(f"The answer is {second} if the score is above 0, and otherwise {first}.")
            out.note(f"The probability of {second} is 1/(1 + exp(-{odds})).")
        elif known.classes is not None and not program.is_policy:
            out.note("The class with the highest score is the answer.")
        if program.stream:
            out.note("Positions count from 0, and beyond its ends a function is 0.")
            out.note("mean(f, n, i) and max(f, n, i) pool f from position n*i to n*i + n - 1.")
        if known.cases:
            before = "the last value before it, or else " * known.cases.is_signal
            out.note(f"A gap is {before}its channel's mean.")
        if known.score_offsets.any() and not self._has_one_score:
            offsets = ", ".join(map(out.number, known.score_offsets))
            out.note(f"For probabilities, first subtract these from the scores: {offsets}.")
        if known.pictures:
            size = known.pictures.size
            out.note(
                f"Pixels are from 0 to 1, by row and column, of the prepared {size}x{size} image."
            )
        if any(read.kind in ("equals", "gap") for read in program.inputs):
            out.note("A statement about a category or a gap is 1 if it holds, and otherwise 0.")
        numeric = {read.feature: read.column for read in program.inputs if read.kind != "equals"}
        for place, column in numeric.items():
            facts = ["is in Unix seconds"] * (column.kind == "date")
            facts += {PERCENT: ["is a fraction"], SECONDS: ["is in seconds"]}.get(
                column.unit or "", []
            )
            if column.is_limited and math.isfinite(column.limits[0]):
                span = "from {:.{n}g} to {:.{n}g}".format(*column.limits, n=out.digits)
                facts.append(
                    f"counts as missing unless {span}" if column.reach else f"is kept {span}"
                )
            if (column.has_gaps or column.reach) and column.kind != "category":
                facts.append(f"is {column.fill:.{_EXACT}g} where it is missing")
            if facts:
                name = known.features[place] if known.features else f"input {place}"
                out.note(f"{name} {', and '.join(facts)}.")

    def _about_actions(self) -> Iterator[str]:
        form, classes = self._program.known.policy, self._program.known.classes
        names = list(self._outputs)
        if form and classes is not None:
            yield f"The highest output gives the action: in order, {', '.join(map(str, classes))}."
        elif form and form.kind == "bits":
            yield "Each value of the action is 1 if its output is positive, and otherwise 0."
        elif form and form.kind == "choices":
            for low, count in zip(form.low, form.num_choices, strict=True):
                group, names = ", ".join(names[:count]), names[count:]
                yield f"The highest of {group} gives an action's value, counted from {low:.0f}."
        elif form:
            verb = "Clip" if form.dtype.startswith("float") else "Round and clip"
            for name, low, high in zip(names, form.low, form.high, strict=True):
                if min(-low, high) < UNBOUNDED:
                    yield f"{verb} {name} to between {low:.7g} and {high:.7g}."
