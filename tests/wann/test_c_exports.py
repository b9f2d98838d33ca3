"""Headers are compiled and run: here under the sanitizers, and on two simulated chips."""

import re
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wann
from benchmarks import devices
from tests.builders import ACTIVATIONS, EVERY_OPERATION, fitted, mixed_table, random_network
from tests.builders import with_memory as remembering
from wann.export.integer.footprint import Overhead, flash_bytes, ram_bytes
from wann.export.notations import printable

DEVICES = list(devices.COMPILERS)


def run(device, *arguments):
    if missing := devices.missing_for(device):
        pytest.skip(f"{missing} is not installed")
    return devices.run(device, *arguments)


def pictures(side, size, deskew):
    rng = np.random.default_rng(side)
    raw = (rng.integers(256, size=(40, side, side)) * (rng.random((40, side, side)) < 0.2)).astype(
        "u1"
    )
    raw[0], raw[1], raw[2, 1:] = 0, 255, 0
    shape = {"white": 255, "size": size, "deskew": deskew, "shape": (side, side)}
    known = wann.Preprocessing(pictures=shape, classes=[0, 1, 2], shift=[0.1], scale=[0.4])
    rows = wann.data.rows.Rows(raw, np.arange(40) % 3)
    return wann.Dataset.prepared({"train": (rows, None)}, known, "pictures")


def table(target, *dropped):
    frame = mixed_table().assign(count=lambda own: own.index % 7).drop(columns=list(dropped))
    if target == "amounts":
        frame, target = frame.assign(u=frame.index * 1e3, v=frame.index % 9 / 1e3), ["u", "v"]
    return wann.prepare_dataset(frame, target, test_fraction=0)


CASES = {
    "classes": lambda: table("label"),
    "amounts": lambda: table("amounts", "day", "income"),
    "resized": lambda: pictures(14, 8, True),
    "raw pixels": lambda: pictures(28, 28, False),
}
pytestmark = pytest.mark.filterwarnings("ignore::wann.DataWarning")


@settings(max_examples=6)
@given(st.integers(0, 999), st.sampled_from([0, 0.3, 1]), st.integers(1, 3))
def test_floats_agree_for_every_activation(seed, density, outputs):
    network = random_network(seed, 5, outputs, 14, density, [*ACTIVATIONS, EVERY_OPERATION])
    x = np.random.default_rng(seed).normal(size=(30, 5))
    found = run("host", wann.to_c(network), x, "-DSELF_TEST", "-pedantic").outputs
    np.testing.assert_allclose(found, wann.predict(network, x), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("case", "device"),
    [*((case, "host") for case in CASES), ("amounts", "avr"), ("resized", "cortex-m0")],
)
def test_floats_take_raw_features(case, device):
    network, known = fitted(data := CASES[case]()), data.preprocessing
    found = run(device, wann.to_c(network), data.features("train")[:40]).outputs
    scaled = (found.astype(float) - known.target_shift) / known.target_scale
    np.testing.assert_allclose(scaled, wann.predict(network, data.x[:40]), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_a_policy_remembers_and_learns_as_the_agent_does(device):
    network, x = remembering(), np.random.default_rng(0).normal(size=(20, 3)).astype("f4")
    agent = wann.Agent(network, wann.Pendulum())
    found = run(device, wann.to_c(network), x, "-DPOLICY", "-DSELF_TEST").outputs
    np.testing.assert_allclose(found, [agent.act(row) for row in x], atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("case", CASES)
def test_integers_equal_their_twin_whatever_the_input(case, device):
    data, rng = CASES[case](), np.random.default_rng(0)
    network = fitted(data, [*ACTIVATIONS, EVERY_OPERATION])
    for bits in (8, 16):
        twin = wann.quantise(network, data, bits)
        usual = twin.in_units(data.features("train"))[:20]
        ends = (
            [0, 255]
            if data.preprocessing.pictures
            else [twin.gap, twin.gap + 1, -1, 0, -twin.gap - 1]
        )
        features = np.vstack([usual, rng.choice(ends, usual.shape)])
        header = wann.to_integer_c(twin)
        result = run(device, header, features, *["-DSELF_TEST"] * (device == "host"))
        np.testing.assert_array_equal(result.outputs, twin.outputs(features))
        if device == "avr":
            assert result.flash <= flash_bytes(twin) < 1.6 * result.flash
            assert result.ram <= ram_bytes(twin) < result.ram + 150
        if bits == 8:
            assert flash_bytes(twin) <= Overhead.of(data.preprocessing).flash_for(network)


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from([5, 300]))
def test_a_search_bounds_the_flash_of_sparse_networks_closely(seed, width):
    data, rng = CASES["raw pixels"](), np.random.default_rng(seed)
    hidden = np.arange(787, 787 + width)
    pairs = [(pixel, own) for own in hidden for pixel in rng.choice(784, 3, replace=False)]
    pairs += [(own, 784 + own % 3) for own in hidden]
    # Cubes are often small enough to round to 0.
    weights = rng.normal(size=len(pairs)) ** 3
    network = wann.Network(784, 3, pairs, ["linear"] * 3 + ["relu"] * width, weights)
    exact = flash_bytes(wann.quantise(network.with_preprocessing(data.preprocessing), data, 8))
    assert exact <= Overhead.of(data.preprocessing).flash_for(network) < 1.1 * exact


@pytest.mark.parametrize("case", CASES)
def test_integers_come_close_to_floats(case):
    network, known = fitted(data := CASES[case](), ACTIVATIONS[2:]), data.preprocessing
    expected, twin = wann.predict(network, data.x), wann.quantise(network, data)
    found = twin.outputs(twin.in_units(data.features("train"))).astype(float)
    if twin.amounts:
        found = (
            found * [own.unit for own in twin.amounts] - known.target_shift
        ) / known.target_scale
    else:
        found *= np.abs(expected).sum() / np.abs(found).sum()
    assert np.median(np.abs(found - expected)) < 0.02 * expected.std()


def test_a_self_test_notices_a_wrong_weight():
    header = wann.to_c(wann.Network(1, 1, [[0, 1]], weights=[2.25])).replace("2.25f", "3.25f")
    with pytest.raises(RuntimeError, match="self-test failed"):
        run("host", header, np.zeros((1, 1)), "-DSELF_TEST")


def test_names_stay_text_and_two_headers_go_together(tmp_path):
    if missing := devices.missing_for("host"):
        pytest.skip(f"{missing} is not installed")
    names = ['*/ #error "', "a\\", "é??/\n%s", "e %s", "/*"]
    frame = pd.DataFrame({name: np.resize(names, 30) for name in names[:-1]})
    network = fitted(data := wann.Dataset(frame, np.resize(names, 30)))
    (tmp_path / "a.h").write_text(wann.to_c(network, "3 é-x"))
    (tmp_path / "b.h").write_text(wann.to_integer_c(wann.quantise(network, data), "int"))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "a.h"\n#include "b.h"\nint main(void) {'
        ' for (int i = 0; i < 5; i++) printf("%s|", int_class_name(i));'
        " return !(int_self_test() && model_3_e_x_self_test()); }"
    )
    subprocess.run(["gcc", *devices.STRICT, "main.c", "-lm"], cwd=tmp_path, check=True)
    said = subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout
    assert said.split("|")[:-1] == list(data.preprocessing.classes) != list(map(printable, names))


@pytest.mark.parametrize("case", ["classes", "resized", "raw pixels"])
def test_the_self_test_keeps_to_the_promised_stack(case):
    twin = wann.quantise(fitted(data := CASES[case]()), data, 8)
    features = twin.in_units(data.features("train"))[:1]
    assert run("avr", wann.to_integer_c(twin), features, "-DMEASURE_SELF_TEST").ram <= ram_bytes(
        twin
    )


def constants_for(labels):
    known = wann.Preprocessing(classes=labels)
    header = wann.to_c(wann.Network(1, len(labels), weights=[]).with_preprocessing(known))
    return re.findall(r"MODEL_CLASS_(\w+) =", header)


def test_no_constant_is_named_for_another_class():
    assert constants_for([-1, 1, 0.5]) == ["MINUS_1", "1", "0_5"]
    assert constants_for(["A+", "A", "A-", "x-ray"]) == ["A_PLUS", "A", "A_MINUS", "X_RAY"]
    assert constants_for(["<=50K", ">50K"]) == ["UP_TO_50K", "OVER_50K"]
    assert constants_for(["Aa", "AA", "猫"]) == ["AA_AT_0", "AA_AT_1", "AT_2"]


def test_headers_with_like_names_never_hide_each_other(tmp_path):
    if missing := devices.missing_for("host"):
        pytest.skip(f"{missing} is not installed")
    stem = "vibration_classifier_for_pump"
    for file, name, weight in ("a", "_1", 2), ("b", "_2", 3), ("c", "-2", 4):
        network = wann.Network(1, 1, [[0, 1]], weights=[weight])
        (tmp_path / f"{file}.h").write_text(wann.to_c(network, stem + name))
    (tmp_path / "main.c").write_text(
        f"int main(void) {{ float x = 1; return {stem}_1_predict(&x) * {stem}_2_predict(&x); }}"
    )
    command = ["gcc", "main.c", "-lm", "-includea.h", "-includeb.h"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 6
    assert subprocess.run([*command, "-includec.h"], cwd=tmp_path, capture_output=True).returncode


def test_what_has_no_integer_form_is_refused_by_name():
    data = wann.Dataset(np.eye(3), [0.5, 1, 2])
    with pytest.raises(wann.InputError, match="calibrated in its environment"):
        wann.quantise(remembering(), data)
    with pytest.raises(wann.InputError, match="activation 'tanh'"):
        wann.quantise(wann.Network(3, 1, [[0, 3]], ["tanh"], [1]), data)
