"""The cuda engine on cases small enough for Numba's simulator. With --gpu they run on the card."""

import functools
import gc
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import wann
from tests.builders import (
    ACTIVATIONS,
    EVERY_VARIABLE,
    ROOT,
    random_amounts,
    random_data,
    random_network,
    with_memory,
)
from tests.wann.contract import (
    AWKWARD,
    assert_engines_agree,
    assert_overflows_agree,
    assert_signals_agree,
)
from tests.wann.test_scanning import random_scanner, rows_for
from wann import Network, Training, WeightAgnostic
from wann.engines import choice, gpu, trial

pytest.importorskip("numba_cuda", reason="the extra cuda is not installed")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # The simulator's overflows.

CUDA = "cuda", True
DEEP = random_network(3, 3, 3, num_hidden=4, density=0.6, activations=("tanh", "relu"))
DATA = random_data(0, 24, 3, 3)
SHORT_CARTPOLE = wann.GymTask("CartPole-v1", max_episode_steps=3)
BRIEF = Training(batch_size=12, num_epochs=1)


@pytest.fixture
def device():
    from wann.engines.cuda import device

    return device


def essence(scores):
    return [(score.reward, score.accuracy, score.network, score.engine) for score in scores]


@pytest.mark.parametrize(
    ("rule", "optimizer"),
    [
        ("backprop", "adam"),
        ("feedback_alignment", "sgd"),
        ("direct_feedback_alignment", "adadelta"),
        ("sign_symmetry", "adam"),
        ("hebbian", "sgd"),
        ("last_layer", "adadelta"),
    ],
)
def test_every_rule_and_optimizer(rule, optimizer):
    lr = {"sgd": 0.1, "adam": 0.01, "adadelta": 0.5}[optimizer]
    rates = {"lr": lr, "lr_schedule": "linear", "weight_decay": 0.1}
    training = BRIEF.model_copy(update={"learning_rule": rule, "optimizer": optimizer} | rates)
    assert_engines_agree(CUDA, DEEP, DATA, training)


def test_a_rule_of_every_variable():
    changes = {"learning_rule": EVERY_VARIABLE, "output_rule": EVERY_VARIABLE, "feedback": "direct"}
    assert_engines_agree(CUDA, DEEP, DATA, BRIEF.model_copy(update=changes))


def test_regression():
    network, data = random_network(3, 3, 1, num_hidden=2, density=0.8), random_amounts(0, 24, 3)
    assert_engines_agree(CUDA, network, data, BRIEF)
    assert_signals_agree(CUDA, network, data.train)
    [ours], [definition] = (
        wann.evaluate([network], data, WeightAgnostic(weight_values=[1]), 0, *on)
        for on in (CUDA, ("torch", False))
    )
    assert ours.reward == pytest.approx(definition.reward, rel=1e-4)


@pytest.mark.parametrize(
    ("network", "training"),
    [
        (AWKWARD, Training(learning_rule="hebbian", batch_size=140, num_epochs=1)),
        (AWKWARD, Training(lr=0, batch_size=140)),
        (Network(2, 2, weights=[]), Training(batch_size=140, num_epochs=1)),
    ],
    ids=["a batch of several tiles", "no learning", "no connections"],
)
def test_awkward_cases(network, training):
    assert_engines_agree(CUDA, network, random_data(0, 140, 2, 2), training)


def test_signals_through_every_activation_and_several_tiles():
    hidden = range(4, 4 + len(ACTIVATIONS))
    pairs = [pair for h in hidden for pair in ([h % 2, h], [h, 2 + h % 2])]
    weights = np.random.default_rng(0).normal(size=len(pairs))
    network = Network(2, 2, pairs, ["tanh", "linear", *ACTIVATIONS], weights)
    assert_signals_agree(CUDA, network, random_data(0, 130, 2, 2).train)


@pytest.mark.parametrize("task", [DATA, wann.SwingUp(12)], ids=type)
def test_shared_weights(task):
    sizes = task.num_inputs, task.num_outputs
    networks = [random_network(seed, *sizes, num_hidden=seed, density=0.7) for seed in (0, 2)]
    scoring = WeightAgnostic(weight_values=(-1, -0.5), num_trials=1)
    ours, definition = (wann.evaluate(networks, task, scoring, 0, e) for e in ("cuda", "torch"))
    for got, expected in zip(ours, definition, strict=True):
        np.testing.assert_allclose(got.rewards, expected.rewards, atol=1e-4, rtol=1e-4)
        assert got.accuracies == pytest.approx(expected.accuracies)


def test_a_cart_that_leaves_the_track_ends_its_episode():
    pushing, scoring = Network(5, 1, [[wann.BIAS, 5]]), WeightAgnostic(weight_values=(1, 0))
    ours, definition = (
        wann.evaluate([pushing], wann.SwingUp(100), scoring, 0, e)[0] for e in ("cuda", "torch")
    )
    assert ours.terminated.tolist() == [[True] * 3, [False] * 3]
    np.testing.assert_allclose(ours.returns, definition.returns, atol=1e-3)


def test_a_guided_search_gets_its_hints():
    ours, definition = (
        wann.evaluate([DEEP], DATA, BRIEF, 0, engine, hints=wann.Hinting())[0].hints
        for engine in ("cuda", "torch")
    )
    np.testing.assert_allclose(ours.importance, definition.importance, rtol=1e-2, atol=1e-7)
    assert ours.additions[0][1:4] == definition.additions[0][1:4]


def test_no_score_depends_on_neighbours_memory_or_launches(device, monkeypatch):
    """The large network is too large for shared memory, and the last one diverges."""
    large = random_network(1, 3, 3, num_hidden=45, density=0.03)
    exploding = Network(3, 3, [[0, 6], [6, 3]], ["linear"] * 3 + ["squared"], [1e30, 1])
    networks = [DEEP, large, exploding]
    together = wann.evaluate(networks, DATA, BRIEF, engine="cuda")
    assert [score.succeeded for score in together] == [True, True, False]
    assert_engines_agree(CUDA, large, DATA, BRIEF)

    monkeypatch.setattr(device, "SHARED_FLOATS", 0)
    monkeypatch.setattr(device, "STAGED_FLOATS", 1)
    zeros = device.Device.zeros

    def with_little_memory(self, size, *kind):
        if size > 13_500:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return zeros(self, size, *kind)

    monkeypatch.setattr(device.Device, "zeros", with_little_memory)
    assert essence(wann.evaluate(networks, DATA, BRIEF, engine="cuda")) == essence(together)


def test_rows_that_take_several_launches(device, monkeypatch):
    monkeypatch.setattr(device, "STAGED_FLOATS", 1)
    data = random_data(0, 130, 2, 2)
    assert_signals_agree(CUDA, AWKWARD, data.train)
    scores = [wann.evaluate([AWKWARD], data, wann.FixedWeights(), 0, e)[0] for e in ("cuda", "cpu")]
    assert scores[0].reward == pytest.approx(scores[1].reward, abs=1e-5)


def test_engines_agree_behind_an_overflow():
    assert_overflows_agree(CUDA)


@pytest.mark.parametrize("is_writable", [True, False])
def test_data_is_sent_once_and_freed_with_its_array(is_writable):
    def copies_after_each_call():
        data = random_data(0, 5, 3, 3)
        data.x.flags.writeable = is_writable  # Ray's arrays are not.
        for _ in range(2):
            wann.evaluate([DEEP], data, wann.FixedWeights(), engine="cuda")
            yield from (own for (at, _), (own, _) in gpu._resident.items() if at == id(data.x))

    gc.collect()
    before = len(gpu._resident)
    first, second = copies_after_each_call()
    assert first is second
    gc.collect()
    assert len(gpu._resident) == before


def test_data_that_has_changed_is_sent_again():
    data = random_data(0, 5, 3, 3)
    for _ in range(2):
        ours, on_cpu = (
            wann.evaluate([DEEP], data, wann.FixedWeights(), 0, e)[0] for e in ("cuda", "cpu")
        )
        assert ours.reward == pytest.approx(on_cpu.reward, abs=1e-5)
        data.x[:] = data.x[::-1] * 3


def test_the_trial_passes_and_auto_then_takes_this_engine(monkeypatch):
    monkeypatch.setattr(gpu, "chosen", lambda: 0)
    monkeypatch.setattr(trial, "_MANY_NEURONS", 2)  # For the simulator's sake.
    monkeypatch.setattr(choice, "_best_on", choice._best_on.__wrapped__)
    assert wann.evaluate([DEEP], DATA, wann.FixedWeights(), use_cuda=True)[0].engine == "cuda"


def test_another_thread_scores_alike():
    job = functools.partial(wann.evaluate, [DEEP], DATA, wann.FixedWeights(), engine="cuda")
    with ThreadPoolExecutor(1) as threads:
        assert essence(threads.submit(job).result()) == essence(job())


def test_work_of_a_launch_per_step_or_candidate_stays_on_the_cpu(device, monkeypatch):
    launch, kernels = device.Device.launch, []

    def noting(self, kernel, *arguments):
        kernels.append(kernel)
        launch(self, kernel, *arguments)

    monkeypatch.setattr(device.Device, "launch", noting)
    scoring = WeightAgnostic(weight_values=[1])
    [played] = wann.evaluate([random_network(0, 4, 2)], SHORT_CARTPOLE, scoring, engine="cuda")
    assert (played.engine, kernels) == ("cpu", [])
    [hinted] = wann.evaluate([DEEP], DATA, scoring, engine="cuda", hints=wann.Hinting())
    assert (hinted.engine, len(kernels), hinted.hints.are_tried) == ("cuda", 1, True)


def test_continual_learning_is_refused_at_once(digits):
    with pytest.raises(wann.InputError, match="no continual learning"):
        wann.evaluate([random_network(0)], wann.Permuted(digits), wann.Continual(), engine="cuda")


def test_the_real_dispatcher_compiles_launches_and_caches_every_kernel(request, tmp_path):
    if request.config.getoption("--gpu") or not shutil.which("gcc"):
        pytest.skip("a mock driver needs gcc, and no card")
    source = ROOT / "tests/mock_driver/libcuda.c"
    building = (
        "gcc",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-o",
        "libcuda.so.1",
        source,
        "-ldl",
    )
    subprocess.run(building, cwd=tmp_path, check=True)
    places = {"LD_LIBRARY_PATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path)}

    def run(*arguments):
        result = subprocess.run(
            [sys.executable, "-m", "tests.mock_driver.every_kernel", *arguments],
            cwd=ROOT,
            env=os.environ | places | {"NUMBA_ENABLE_CUDASIM": "0"},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    lines = run()
    launches = [line.split()[1:] for line in lines if line.startswith("launch")]
    assert {threads for _, threads, _ in launches} == {"128"}
    assert 0 < max(int(shared) for *_, shared in launches) <= 44 * 1024
    reports = [json.loads(line) for line in lines if line.startswith("{")]
    assert len(reports) == 9
    for report in reports:
        assert report["registers"] > 0
        assert (report["spilled bytes"], report["atomics"]) == (0, 0)
        assert report["static shared bytes"] <= 4096
    assert run("cached") == lines[: len(launches)]


def test_episodes_go_on_from_launch_to_launch(device, monkeypatch):
    networks, scoring = [random_network(0, 3, 1), with_memory()], wann.FixedWeights(num_trials=17)
    task = type("Brief", (wann.Pendulum,), {"max_steps": 4})()
    whole = wann.evaluate(networks, task, scoring, engine="cuda")
    monkeypatch.setattr(device, "OPERATIONS_PER_LAUNCH", 1)
    launches, launch = [], device.Device.launch
    monkeypatch.setattr(device.Device, "launch", lambda *given: launches.append(launch(*given)))
    in_parts = wann.evaluate(networks, task, scoring, engine="cuda")
    assert len(launches) == 8
    np.testing.assert_array_equal(*([own.returns for own in both] for both in (whole, in_parts)))


@pytest.mark.parametrize("rule", ["backprop", "bcm"])
def test_scanning(rule):
    network = random_scanner(0, (3, 2, 2))
    data = rows_for(network, 6)
    training = Training(learning_rule=rule, optimizer="sgd", batch_size=3, num_epochs=1)
    [ours], [theirs] = (wann.evaluate([network], data, training, 0, *e) for e in (CUDA, ("cpu",)))
    assert ours.batch_losses == pytest.approx(theirs.batch_losses, rel=1e-4)
    assert ours.network.weights == pytest.approx(theirs.network.weights, abs=2e-6)
    ours, theirs = choice.choose_engine(*CUDA), choice.choose_engine("cpu")
    for ask in (
        lambda engine: engine.moments(network, data.train),
        lambda engine: engine.outputs(network, network.weights, data.x),
    )[rule == "bcm" :: 2]:
        assert np.array(ask(ours)) == pytest.approx(np.array(ask(theirs)), rel=1e-3, abs=1e-5)
