"""The commands that write a saved network in another form."""

import contextlib
import math
from pathlib import Path
from typing import Annotated, cast

import numpy as np
from typer import Option

import wann
from search.cli import options
from search.cli.saved import config_of, fitting_task
from search.cli.using import LearnersTask, usable
from search.config.reading import naming_task
from search.metrics import NAMES, ranked_columns, shown_as
from search.report.names import names_for_equations
from wann import Dataset, InputError, Network
from wann.data.split import SplitName
from wann.errors import blaming, quoted, warn
from wann.export.c_text import prefix_for
from wann.export.examples import example_features
from wann.export.integer.footprint import flash_bytes, ram_bytes
from wann.export.integer.policies import returns_of
from wann.export.integer.quantising import chosen_twin, require_whole_form, score_on
from wann.export.notations import NotationName, printable
from wann.export.program import Program, is_policy
from wann.files import write_atomically
from wann.tasks.task import Environment
from wann.using.prediction import preprocessing_of, weights_for

_ONNX = ".onnx", ".pb", ""
_EPISODES, _NOTABLE_LOSS = 32, 0.01
_Rows = Annotated[
    str | None,
    Option(metavar="NAME|PATH", help="Use these rows, and not those that it was found on."),
]


def export(
    file: options.NetworkFile,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write this new .onnx, .h or .py, by default under runs/."),
    ] = None,
    integer: Annotated[
        bool, Option("--integer", help="Write a C header that uses no floating point at all.")
    ] = False,
    bits: Annotated[
        int | None,
        Option(
            metavar="8|16",
            help="Give each integer weight this many bits, by default 8 if that is as good.",
        ),
    ] = None,
    data: _Rows = None,
    weight: options.SharedWeight = None,
    bare: Annotated[
        bool, Option("--bare", help="Leave out the encoding of the features and the target.")
    ] = False,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add an output of that name to an ONNX model.")
    ] = False,
    task: LearnersTask = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Write a network with its encoding: as ONNX, a C header, or a module that needs only NumPy.

    Example: wann export runs/wine/champion.json --out model.h --integer
    """
    out = options.new_file(out, file.stem, ".h" if integer else ".onnx")
    if (kind := out.suffix.lower()) not in (*_ONNX, ".h", ".py"):
        raise InputError(f"export cannot write {out.suffix}; name a .onnx, .h or .py file")
    for is_misplaced, message in (
        (integer and kind != ".h", "--integer is for a C header, whose name ends in .h"),
        (not integer and (bits is not None or data), "--bits and --data go with --integer"),
        (integer and bare, "--integer takes raw features, so it cannot be --bare"),
        (probabilities and kind not in _ONNX, "--probabilities is for ONNX"),
    ):
        if is_misplaced:
            raise InputError(message)
    network = _with_policy_form(usable(file, inputs, outputs, weight, task), file)
    if kind in _ONNX:
        content, lines = _as_onnx(network, weight, bare, probabilities)
    elif integer:
        content, lines = _as_integers(network, file, out.stem, weight, bits, data)
    else:
        network = network.with_preprocessing(None) if bare else network
        text = (
            wann.to_c(network, out.stem, weight)
            if kind == ".h"
            else wann.to_python(network, weight)
        )
        call = "step" if is_policy(network) else "predict"
        call = f"{prefix_for(out.stem)}_{call}" if kind == ".h" else call
        content, lines = text.encode(), [f"its first lines say how to call {call}"]
    out.parent.mkdir(exist_ok=True)
    write_atomically(out, content)
    print(f"Wrote {out}: " + "\n".join(lines))


def _with_policy_form(network: Network, file: Path) -> Network:
    """A policy that was saved without one gets it from its environment, if that is at hand."""
    if network.preprocessing is None and "environment" in network.metadata:
        with contextlib.suppress(InputError):  # The export then says what it takes and gives.
            config = config_of(network, file, {})
            if ":" not in str(config.environment):  # Exporting imports no module that a file names.
                real = cast(Environment, config.load_task().reported)
                return network.with_preprocessing(real.encoding_of(network))
    return network


def _as_onnx(
    network: Network, weight: float | None, bare: bool, probabilities: bool
) -> tuple[bytes, list[str]]:
    from wann.export.onnx_model import ports_of, to_onnx

    model, known = to_onnx(network, weight, not bare, probabilities), preprocessing_of(network)
    lines = [f"from {ports_of(model.graph.input)} to {ports_of(model.graph.output)}"]
    if known.pictures and not bare:
        white = known.pictures.white
        lines.append(f"A row is one raw image, flattened, with pixels from 0 to {white:g}.")
    elif known.features and not bare:
        lines.append(
            "Its metadata names the columns in order. NaN is a gap, and dates are Unix seconds."
        )
    return model.SerializeToString(), lines


def _as_integers(
    network: Network,
    file: Path,
    name: str,
    weight: float | None,
    bits: int | None,
    data: str | None,
) -> tuple[bytes, list[str]]:
    with blaming(file):
        require_whole_form(Program.of(network, weight))
    if is_policy(network) or "environment.id" in naming_task(data):
        return _policy_as_integers(network, file, name, weight, bits, data)
    rows = _rows_for(network, file, data)
    if file.suffix.lower() == ".h5":  # A learner's last file often has only its latest classes.
        for place in np.setdiff1d(range(rows.num_outputs), rows.y):
            label = quoted((rows.preprocessing.classes or ())[place])
            raise InputError(
                f"the integers' ranges need rows of every class, and {rows.name} has none of"
                f" {label}; name a file with some of each as --data"
            )
    twin, split = chosen_twin(network, rows, bits, weight), list(rows.splits)[-1]
    with_weights = network.with_weights(weights_for(network, weight))
    [exact] = wann.evaluate([with_weights], rows, wann.FixedWeights(split=split))
    scores = score_on(twin, rows, split), exact.accuracy
    ours, theirs = (shown_as(score or 0, rows.metric) for score in scores)
    lines = [
        f"{twin.bits}-bit weights, and no floating point",
        f"  {NAMES[rows.metric]} on the {split} split: {ours}, against {theirs} in floating point",
        _about_size(twin),
    ]
    if network.preprocessing and network.preprocessing.threshold:
        lines.insert(2, _about_threshold(twin, with_weights, rows, split))
    return wann.to_integer_c(twin, name).encode(), lines


def _policy_as_integers(
    network: Network,
    file: Path,
    name: str,
    weight: float | None,
    bits: int | None,
    data: str | None,
) -> tuple[bytes, list[str]]:
    """The bits are chosen on other episodes than those that are reported."""
    if data is None and "environment" not in network.metadata:
        raise InputError(
            f"{file} does not say where it was found; name the environment with --data"
        )
    environment = fitting_task(network, file, config_of(network, file, naming_task(data)))
    if not isinstance(environment, Environment):
        raise InputError(
            f"a policy is calibrated in an environment, which {environment.name} is not"
        )
    twin = chosen_twin(network, environment, bits, weight)
    ours, theirs = (
        returns_of(twin, environment, _EPISODES, 2000, in_floats) for in_floats in (False, True)
    )
    chance = 2 * (ours - theirs).std(ddof=1) / math.sqrt(_EPISODES)
    if (theirs - ours).mean() > max(chance, _NOTABLE_LOSS * abs(theirs.mean())):
        advice = "try --bits 16, or " * (twin.bits == 8) + "export it without --integer"
        warn([f"in integers the policy does worse; {advice}"])
    return wann.to_integer_c(twin, name).encode(), [
        f"{twin.bits}-bit weights, and no floating point",
        f"  return over {_EPISODES} episodes: {ours.mean():.5g}, against {theirs.mean():.5g}"
        f" in floating point, where chance explains a difference of up to {chance:.2g}",
        _about_size(twin),
    ]


def _about_size(twin: wann.IntegerNetwork) -> str:
    return (
        f"  on an AVR: at most {flash_bytes(twin):,} bytes of flash, and {ram_bytes(twin):,} of RAM"
        " beside the features"
    )


def _about_threshold(
    twin: wann.IntegerNetwork, network: Network, rows: Dataset, split: SplitName
) -> str:
    positive, (x, y) = preprocessing_of(network).positive, rows.splits[split]
    outputs = twin.outputs(twin.in_units(rows.features(split))), wann.predict(network, x)
    ours, theirs = (
        f"{is_given[y == positive].sum()} with {is_given[y != positive].sum()} false alarms"
        for is_given in (each.argmax(axis=1) == positive for each in outputs)
    )
    return f"  of {(y == positive).sum()} positive rows it finds {ours}, against {theirs}"


def _rows_for(network: Network, file: Path, data: str | None) -> Dataset:
    if data is None and not network.metadata.keys() & {"data", "tasks"}:
        raise InputError(f"{file} does not say which rows it was found on; name them with --data")
    config = config_of(network, file, naming_task(data))
    if not isinstance(rows := fitting_task(network, file, config), Dataset):
        raise InputError(f"this needs one data set, which {rows.name} is not")
    return rows


def explain(
    file: options.NetworkFile,
    notation: Annotated[
        NotationName, Option("--format", help="Write in this notation, where sympy is Python code.")
    ] = "text",
    digits: Annotated[int, Option(metavar="N", help="Print this many digits of each weight.")] = 7,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write this new file, in place of printing.")
    ] = None,
    data: _Rows = None,
    weight: options.SharedWeight = None,
    task: LearnersTask = None,
    inputs: options.Size = None,
    outputs: options.Size = None,
) -> None:
    """Print a network as equations in your own names and units, with each column's importance.

    Example: wann explain runs/wine/champion.json --digits 3
    """
    out = out and options.new_file(out, file.stem)
    network = usable(file, inputs, outputs, weight, task)
    text = wann.equations(network, notation, digits, weight, names_for_equations(network))
    if not is_policy(network):
        mark = "%" if notation == "latex" else "#"
        lines = _importance(network, file, data, weight)
        text += "\n" + "".join(f"{mark} {printable(line)}\n" for line in lines)
    if out:
        write_atomically(out, text.encode())
    print(f"Wrote {out}" if out else text.rstrip())


def _importance(network: Network, file: Path, data: str | None, weight: float | None) -> list[str]:
    try:
        x, where = _rows_for(network, file, data).x, "the training rows"
    except InputError:
        if data:
            raise
        x = preprocessing_of(network).inputs(example_features(network, 1000))
        where = "made-up rows, as the real ones could not be loaded (see --data)"
    ranked = ranked_columns(network, x, weight)
    title = f"Importance: how far the answers move when a column is shuffled among {where}."
    return [title, *(f"{share:>6.1%}  {name}" for _, name, share in ranked)]
