import math
import os
import signal
import threading
import time

import pytest
import ray
import torch
from torch.utils.data import TensorDataset

import wann
import workers
from tests.builders import random_network
from wann import deadline
from workers.scheduling.sizing import Sizing

NETWORKS = [random_network(seed, num_hidden=seed).with_weights(None) for seed in range(7)]
TRAINING = wann.Training(learning_rule="feedback_alignment", num_epochs=2)


def essence(scores):
    return [(score.reward, score.accuracy, score.network) for score in scores]


@pytest.fixture(scope="module")
def pool(digits):
    with workers.WorkerPool(digits, num_workers=2) as pool:
        yield pool
    assert not ray.is_initialized()


def test_scores_and_trained_weights_do_not_depend_on_the_workers(pool, digits):
    expected = essence(wann.evaluate(NETWORKS, digits, TRAINING, seed=1))
    assert essence(pool.evaluate(NETWORKS, TRAINING, seed=1)) == expected
    assert essence(ray.get([pool.submit(net, TRAINING, seed=1) for net in NETWORKS])) == expected
    for count in (0, 1):
        with workers.WorkerPool(digits, num_workers=count) as other:
            assert essence(other.evaluate(NETWORKS, TRAINING, seed=1)) == expected
    assert essence(pool.evaluate(NETWORKS[:1], TRAINING, seed=1)) == expected[:1]
    assert pool.evaluate([], TRAINING) == []


def test_a_closure_scores_with_the_task_and_the_seed(pool, digits):
    offset = 0.5

    def fitness(network, task, seed):
        return network.num_hidden + len(task.y) + seed + offset if network.num_hidden else math.nan

    failed, *scores = pool.evaluate(NETWORKS, fitness, seed=3)
    assert [score.reward - len(digits.y) for score in scores] == [4.5, 5.5, 6.5, 7.5, 8.5, 9.5]
    assert (failed.reward, failed.failure) == (-math.inf, "its reward is nan")
    assert ray.get(pool.submit(NETWORKS[1], fitness, seed=3)).reward == scores[0].reward


def test_over_a_thousand_open_calls_each_keep_their_closure_as_it_was(pool):
    calls = [pool.submit(NETWORKS[0], lambda *_: number) for number in range(1050)]  # noqa: B023
    assert [score.reward for score in ray.get(calls, timeout=100)] == list(range(1050))


def test_ctrl_c_frees_the_workers(pool):
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        pool.evaluate(NETWORKS, lambda *_: time.sleep(1000))
    assert ray.get(pool.submit(NETWORKS[0], lambda *_: 1), timeout=60).reward == 1


def test_mistakes_come_back_as_one_line_and_bugs_propagate(pool):
    with pytest.raises(wann.InputError, match=r"^the network has 3 inputs"):
        pool.submit(wann.Network(3, 2), TRAINING)
    with pytest.raises(wann.InputError, match=r"^the network has no weights[^\n]*$"):
        pool.evaluate(NETWORKS, wann.FixedWeights())
    with pytest.raises(TypeError):
        pool.evaluate(NETWORKS, TRAINING, seed=None)
    with pytest.raises(ZeroDivisionError):
        ray.get(pool.submit(NETWORKS[0], lambda network, task, seed: 1 / seed), timeout=60)
    with pytest.raises(Exception, match="StopIteration"):  # Ray cannot pass this one on as it is.
        pool.evaluate(NETWORKS, lambda *_: next(iter([])))
    lock = threading.Lock()
    with pytest.raises(TypeError, match="pickle"):
        pool.evaluate(NETWORKS, lambda network, task, seed: lock.locked())
    assert pool.evaluate(NETWORKS[:1], TRAINING)[0].succeeded


def test_remote_train_and_evaluate_runs_beside_a_pool(pool, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, params = TensorDataset(*map(torch.tensor, digits.train)), {"num_epochs": 1}
    call = workers.train_and_evaluate.remote(
        NETWORKS[3], ray.put(data), data, params, save_net=True, filename="net.json"
    )
    assert ray.get(call, timeout=60) == wann.train_and_evaluate(NETWORKS[3], data, data, params)
    assert wann.Network.load(tmp_path / "net.json").weights is not None


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_an_absent_gpu_fails_at_once(pool, digits):
    with pytest.raises(wann.InputError, match="no GPU"):
        workers.WorkerPool(digits, use_cuda=True)
    with pytest.raises(wann.InputError, match="no GPU"):
        workers.WorkerPool(digits, gpus_per_worker=0.5)
    with pytest.raises(wann.InputError, match="no GPU"):
        workers.train_and_evaluate.remote(NETWORKS[0], digits, digits, {"use_cuda": True})


def test_a_missed_look_at_the_cluster_fails_no_job(pool, monkeypatch):
    misses, status = [ray.exceptions.RpcError("timed out")], Sizing.target

    def sometimes(*given):
        if misses:
            raise misses.pop()
        return status(*given)

    def until_missed(*_):
        time.sleep(0.3)
        return 1

    monkeypatch.setattr(Sizing, "target", sometimes)
    for _ in range(50):
        assert pool.evaluate([random_network(0)], until_missed)[0].reward == 1
        if not misses:
            return
    pytest.fail("the pool never looked")


def test_workers_are_taken_off_what_outlasts_a_deadline(pool):
    with pytest.raises(deadline.OutOfTimeError), deadline.at(time.monotonic() + 1):
        pool.evaluate(NETWORKS[:1], lambda *_: time.sleep(1000))
    assert pool.evaluate(NETWORKS[:1], lambda *_: 1)[0].reward == 1


def test_an_exception_of_the_users_own_class_reaches_ray_get(pool, tmp_path, monkeypatch):
    source = "class Boom(Exception): ...\ndef fitness(network, task, seed): raise Boom('far off')"
    (tmp_path / "raising.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    import raising

    with pytest.raises(raising.Boom, match="far off"):
        ray.get(pool.submit(NETWORKS[0], raising.fitness), timeout=60)
