"""Signals and images in every export: a case at once, and on a chip a sample at a time."""

import re
import shutil
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from hypothesis import given, settings

import wann
from tests.builders import ROOT, fitted
from tests.wann.test_c_exports import DEVICES, pictures, run
from tests.wann.test_scanning import random_scanner, rows_for, scanners
from wann import InputError, Network, Scanning, Tap
from wann.export.integer.footprint import Overhead, flash_bytes, ram_bytes
from wann.export.onnx_model import to_onnx
from wann.network.filter_bank import filter_bank

pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


def recording(count=600):
    """Pressure in pascals, a tilt in g with gaps, and a switch with a code for them."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "pressure": np.rint(rng.normal(101_325, 40, count)),
            "tilt": rng.normal(1, 0.02, count).round(4),
            "switch": rng.choice([0, 1, -9999], count, p=[0.6, 0.37, 0.03]),
        }
    )
    frame.loc[rng.random(count) < 0.2, "tilt"] = np.nan
    return frame.assign(state=np.arange(count) // 50 % 3)


def windows(hop):
    return wann.prepare_dataset(recording(), "state", window=13, hop=hop, test_fraction=0)


def arrays(axes, *sides):
    rng = np.random.default_rng(0)
    x = rng.normal(50, 9, (60, *sides)).round(2)
    x[rng.random(x.shape) < 0.05] = np.nan
    return wann.prepare_dataset(x, rng.normal(300, 20, (60, 3)), axes=axes, test_fraction=0)


CASES = {
    "windows": lambda: windows(5),
    "channels first": lambda: arrays("channels,steps", 2, 21),
    "colours": lambda: arrays("channels,width,height", 2, 9, 6),
    "resized": lambda: pictures(14, 8, True),
    "raw pixels": lambda: pictures(10, 10, False),
}


def scanner_for(data):
    return random_scanner(3, data.preprocessing.grid).with_preprocessing(data.preprocessing)


def module_of(network):
    exec(wann.to_python(network), module := {})
    return module


def assert_close(found, network, inputs, tolerance=1e-4):
    known = network.preprocessing or wann.Preprocessing()
    scaled = (np.asarray(found, float) - known.target_shift) / known.target_scale
    np.testing.assert_allclose(scaled, wann.predict(network, inputs), atol=tolerance, rtol=1e-4)


@settings(max_examples=8)
@given(scanners)
def test_any_taps_give_the_same_in_c_and_numpy(network):
    data = rows_for(network)
    assert_close(module_of(network)["outputs"](data.x), network, data.x)
    assert_close(run("host", wann.to_c(network), data.x, "-DSELF_TEST").outputs, network, data.x)
    features = (twin := wann.quantise(network, data)).in_units(data.x)
    found = run("host", wann.to_integer_c(twin), features, "-DSELF_TEST", "-pedantic").outputs
    np.testing.assert_array_equal(found, twin.outputs(features))
    exact = wann.predict(network, data.x)
    assert abs(found * abs(exact).max() / 8192 - exact).max() < 0.01 * abs(exact).max()


@pytest.mark.parametrize("make", [scanner_for, fitted])
@pytest.mark.parametrize("case", CASES)
def test_every_export_takes_raw_cases(case, make):
    network = make(data := CASES[case]())
    raw, x = data.features("train")[3:20], data.x[3:20]
    assert_close(module_of(network)["outputs"](raw), network, x)
    assert_close(run("host", wann.to_c(network), raw, "-DSELF_TEST").outputs, network, x, 1e-3)
    assert_close(network.to_torch(preprocess=True)(torch.tensor(raw)).detach(), network, x)
    session = onnxruntime.InferenceSession(to_onnx(network).SerializeToString())
    kind = float if "double" in session.get_inputs()[0].type else np.float32
    flat = raw.reshape(len(raw), -1).astype(kind)
    assert_close(session.run(None, {"input": flat})[0], network, x, 1e-3)


@pytest.mark.parametrize(
    ("case", "device"),
    [*((case, "avr") for case in CASES), *(("colours", d) for d in DEVICES[::2])],
)
def test_integers_equal_their_twin_and_keep_to_their_bounds(case, device):
    network, rng = scanner_for(data := CASES[case]()), np.random.default_rng(0)
    twin, known = wann.quantise(network, data, 8), data.preprocessing
    usual = twin.in_units(data.features("train"))[3:23]
    ends = [0, 255] if known.pictures else [twin.gap, twin.gap + 1, 0, -twin.gap - 1]
    features = np.vstack([usual, rng.choice(ends, usual.shape)])
    result = run(device, wann.to_integer_c(twin), features)
    np.testing.assert_array_equal(result.outputs, twin.outputs(features))
    assert (
        np.corrcoef(result.outputs[:20, 0], wann.predict(network, data.x[3:23])[:, 0])[0, 1] > 0.99
    )
    if device == "avr":
        assert result.flash <= flash_bytes(twin) < 1.3 * result.flash
        assert result.ram <= ram_bytes(twin)
    assert flash_bytes(twin) <= Overhead.of(known, known.grid).flash_for(network)


@pytest.mark.parametrize("hop", [1, 7, 13, 20])
def test_pushed_samples_give_the_answers_of_predict(hop):
    network, frame = scanner_for(data := windows(hop)), recording(200)
    samples, inputs = frame.to_numpy()[:, :3], data.preprocessing.inputs
    expected = inputs(wann.feature_matrix(network, frame))
    assert len(expected) == (200 - 13) // hop + 1
    assert_close(
        run("host", wann.to_c(network), samples, "-DPUSH").outputs, network, expected, 1e-3
    )
    module = module_of(network)
    assert_close(module["outputs"](module["windows"](frame)), network, expected)
    twin = wann.quantise(network, data)
    whole = np.where(np.isnan(samples), twin.gap, np.rint(samples / twin.units))
    result = run("avr" if hop == 7 else "host", wann.to_integer_c(twin), whole, "-DPUSH")
    np.testing.assert_array_equal(result.outputs, twin.outputs(twin.features(frame)))
    assert result.flash <= flash_bytes(twin)


def steepest_rise(steps):
    taps = [Tap(row=0), Tap(row=3), Tap("max", level=(steps - 1).bit_length())]
    links = [[0, steps + 1], [0, steps + 1], [steps + 1, steps]]
    scanning = Scanning((steps, 1, 1), [None, 0], taps)
    return Network(steps, 1, links, ["linear", "relu"], [1, -1, 2], scanning=scanning)


def test_a_long_window_takes_no_more_memory_than_the_taps_need():
    header = wann.to_c(steepest_rise(50_000))
    assert re.search(r"value_t values\[(\d+)\]", header)[1] == "7"
    assert "samples[" not in header
    x = np.random.default_rng(0).normal(size=50_000)
    [[found]] = run("host", header, x, "-DPUSH").outputs
    assert found == pytest.approx(2 * (x[3:] - x[:-3]).max(), rel=1e-5)


def test_equations_name_the_taps_and_pools():
    lines = wann.equations(steepest_rise(8)).splitlines()
    assert lines[1:4] == [
        "x1(t) = signal(t)",
        "f1(t) = relu(x1(t) - x1(t - 3))",
        "y0 = 2*max(f1, 8, 0)",
    ]
    with pytest.raises(InputError, match="SymPy has no pools"):
        wann.equations(steepest_rise(8), "sympy")


ARDUINO = """#include <math.h>
#include <stdio.h>
static unsigned long now;
static unsigned long millis() { return now; }
static float readAxis(int axis) { return axis == 0 ? 101300 + now % 77 : axis == 1 ? 1 : 0; }
static struct { void begin(int) {} void println(const char *line) { puts(line); } } Serial;
%s
int main() { for (setup(); now < 1000; now++) loop(); }
"""


def test_the_manuals_sketch_gives_the_answers_of_the_twin(tmp_path):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    twin = wann.quantise(scanner_for(data := windows(5)), data)
    (tmp_path / "model.h").write_text(wann.to_integer_c(twin))
    sketch = re.search("```cpp(.*?)```", (ROOT / "docs/signals.md").read_text(), re.S)[1]
    (tmp_path / "sketch.cpp").write_text(ARDUINO.replace("%s", sketch))
    subprocess.run(["g++", "-Wall", "-Wextra", "-Werror", "sketch.cpp"], cwd=tmp_path, check=True)
    frame = pd.DataFrame({"pressure": 101300 + np.arange(0, 1000, 20) % 77, "tilt": 1, "switch": 0})
    lines = subprocess.check_output(tmp_path / "a.out", text=True).split()
    assert lines == list(map(str, twin.predict(twin.features(frame))))


def test_a_large_network_on_channels_that_are_not_centred_keeps_its_answers():
    x = np.random.default_rng(0).normal(50, 1, (60, 100, 3)).round(3)
    data = wann.prepare_dataset(x, np.arange(60) % 3, axes="steps,channels", standardise=False)
    bank = filter_bank((100, 1, 3), 3, 1000, ["relu", "sigmoid"], True, np.random.default_rng(0))
    network = wann.evaluate([bank], data, wann.Training(lr=0))[0].network
    features = (twin := wann.quantise(network, data)).features(x)
    found = run("host", wann.to_integer_c(twin), features).outputs
    np.testing.assert_array_equal(found, twin.outputs(features))
    assert np.corrcoef(found[:, 0], wann.predict(network, x)[:, 0])[0, 1] > 0.95
