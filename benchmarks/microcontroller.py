"""Integer exports on a simulated ATmega328P, each over its whole test split.

python -m benchmarks.microcontroller NETWORK... [--bits 8] [--emlearn]

A network that scans gets 500 pictures a pixel at a time, and its score is the twin's.

With --emlearn, a random forest and a dense network from scikit-learn are converted by that package
and compiled alike. They get the encoded inputs, so their figures leave the encoding out.
"""

import argparse
import contextlib
import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn import ensemble, neural_network

import wann
from benchmarks import devices
from search.cli.saved import config_of, fitting_task
from wann.export.integer.footprint import ram_bytes
from wann.export.integer.quantising import chosen_twin

ROWS_TIMED, PICTURES_PUSHED, RAM = 100, 500, 2048
SHIM = """
#include <stdint.h>
#include "{file}"
#define MODEL_NUM_FEATURES {inputs}
#define MODEL_NUM_OUTPUTS 1
typedef {kind} model_input_t;
typedef float model_output_t;
static inline void model_outputs(model_input_t *x, float *y) {{ *y = {call}(x, {inputs}); }}
"""


def cells(score: float, result: devices.Result) -> str:
    cycles = f"{result.cycles.mean():,.0f} (at most {result.cycles.max():,})"
    return f"{100 * score:.2f} | {result.flash:,} | {result.ram:,} | {cycles}"


def ours(twin: wann.IntegerNetwork, data: wann.Dataset) -> str:
    features = twin.in_units(data.features("test"))
    header, score = wann.to_integer_c(twin), twin.score(features, data.test.y)
    pushes = "model_push" in header and not twin.program.known.cases
    if ram_bytes(twin) + (1 if pushes else features.shape[1]) * twin.input_bits // 8 > RAM:
        return f"{100 * score:.2f} | | does not fit |"
    if pushes:  # A picture then takes no RAM.
        features = features[:PICTURES_PUSHED]
        result = devices.run("avr", header, features.reshape(-1, 1), "-DPUSH")
        cycles, ram = result.cycles.reshape(len(features), -1).sum(axis=1), result.ram
        result = result._replace(cycles=cycles, ram=ram + result.variables)
    else:
        result = devices.run("avr", header, features)
    np.testing.assert_array_equal(result.outputs, twin.outputs(features))
    return cells(score, result)


def rival(kind: str, data: wann.Dataset) -> str:
    """Ten trees of 64 leaves on 16-bit inputs, or 16 hidden neurons in floating point."""
    with np.errstate():  # Importing it makes every underflow an error.
        import emlearn

    x, tested = data.x, data.test.x
    if kind == "forest":
        make = (
            ensemble.RandomForestRegressor
            if data.is_regression
            else ensemble.RandomForestClassifier
        )
        model, options = make(10, max_leaf_nodes=64, random_state=0), {"method": "inline"}
        x, tested = (np.rint(1000 * rows).clip(-32767, 32767) for rows in (x, tested))
    else:
        make = neural_network.MLPRegressor if data.is_regression else neural_network.MLPClassifier
        model, options = make(hidden_layer_sizes=[16], random_state=0), {"method": "loadable"}
        options |= {"return_type": "regressor" if data.is_regression else "classifier"}
    # emlearn leaves files in the current folder.
    with (
        warnings.catch_warnings(action="ignore"),
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        score = model.fit(x, data.y).score(tested, data.test.y)
        emlearn.convert(model, **options).save(file=f"{folder}/rival.h", name="rival")
        header = SHIM.format(
            file=f"{folder}/rival.h",
            inputs=data.num_inputs,
            kind="int16_t" if kind == "forest" else "float",
            call="rival_regress1" if kind != "forest" and data.is_regression else "rival_predict",
        )
        try:
            flags = "-w", "-std=gnu99", f"-I{emlearn.includedir}"
            return cells(score, devices.run("avr", header, tested[:ROWS_TIMED], *flags))
        except RuntimeError as error:
            if "region" not in str(error):
                raise
            return f"{100 * score:.2f} | does not fit | |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, nargs="+")
    parser.add_argument("--bits", type=int, help="by default as `wann export` chooses")
    parser.add_argument("--emlearn", action="store_true")
    given = parser.parse_args()
    print("| data | model | score | flash | RAM | cycles |\n" + "|---" * 6 + "|")
    for file in given.networks:
        network = wann.Network.load(file)
        data = fitting_task(network, file, config_of(network, file, {}))
        [exact] = wann.evaluate([network], data, wann.FixedWeights(split="test"))
        name = data.name.split(".")[0]
        print(
            f"| {name} | {network.num_connections} connections | {100 * exact.accuracy:.2f} | | | |"
        )
        twin = chosen_twin(network, data, given.bits)
        print(f"| | with {twin.bits} bits | {ours(twin, data)} |", flush=True)
        for kind in ("forest", "network") * given.emlearn:
            print(f"| | emlearn's {kind} | {rival(kind, data)} |", flush=True)


if __name__ == "__main__":
    main()
