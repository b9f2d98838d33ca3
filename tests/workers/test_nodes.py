"""Pools and searches on a real cluster whose nodes, workers and driver come and go."""

import logging
import os
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray

import wann
import workers
from benchmarks import chaos
from benchmarks.nodes import QUICK_CHECKS, loopback_cluster
from tests.builders import run_wann
from tests.workers.test_gpus import fake_nvidia_smi, line

NETWORKS = [wann.dense_network(2, [width], 2) for width in range(1, 7)]
SMALL = ["--set=evolution.population_size=6", "--set=training.num_epochs=3"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    fake_nvidia_smi(folder, f"echo '{line(0, 'GPU-a', 25, 500)}'")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        with loopback_cluster(**QUICK_CHECKS) as nodes:
            yield nodes


@pytest.fixture
def nodes(cluster):
    yield cluster
    assert not ray.is_initialized()
    for node in list(cluster.nodes):
        cluster.kill(node)


def rewards(scores):
    return [score.reward for score in scores]


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline


def pids_at_work(pool):
    def pid(network, task, seed):
        time.sleep(0.02)
        return os.getpid()

    return {int(reward) for reward in rewards(pool.evaluate(NETWORKS, pid))}


def test_the_pool_follows_the_nodes_and_each_holds_the_data_once(nodes):
    def where_the_data_lies(network, data, seed):
        time.sleep(0.02)
        maps = [row.split(maxsplit=5) for row in Path("/proc/self/maps").read_text().splitlines()]
        for span, _, offset, _, inode, *name in maps:
            start, end = (int(each, 16) for each in span.split("-"))
            if start <= data.ctypes.data < end and "plasma" in "".join(name):
                return wann.Score(data.sum(), engine=(inode, data.ctypes.data - start, offset))
        return wann.Score.failed("it is a private copy")

    first = nodes.add(num_cpus=1)
    with workers.WorkerPool(np.ones(10**6), address=nodes.address) as pool:
        assert len(pids_at_work(pool)) == 1
        nodes.add(num_cpus=2)
        until(lambda: len(pids_at_work(pool)) == 3)
        scores = pool.evaluate(NETWORKS * 4, where_the_data_lies)
        assert set(rewards(scores)) == {10**6}
        assert len({score.engine for score in scores}) == 2
        nodes.kill(first)
        until(lambda: len(pids_at_work(pool)) == pool.num_workers == 2)


def test_a_frozen_worker_holds_nothing_up_and_is_replaced(nodes, caplog):
    nodes.add(num_cpus=2)
    with workers.WorkerPool(None, address=nodes.address, worker_timeout=6) as pool:
        until(lambda: len(pids_at_work(pool)) == 2)
        frozen = min(pids_at_work(pool) | pids_at_work(pool))
        os.kill(frozen, signal.SIGSTOP)
        assert len(pids_at_work(pool)) == 1
        assert "no answer" not in caplog.text  # So a second copy of its share did it.
        until(lambda: len(pids_at_work(pool)) == 2)
        assert "gave no answer in 6 s" in caplog.text
        assert frozen not in pids_at_work(pool)
        assert not psutil.pid_exists(frozen)


def test_a_deadly_network_fails_alone_and_an_unlucky_one_does_not(nodes, tmp_path):
    fuse = tmp_path / "fuse"

    def deadly(network, task, seed):
        if network.num_hidden == 3 or (seed and fuse.exists()):
            fuse.unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        return network.num_hidden

    nodes.add(num_cpus=2)
    with workers.WorkerPool(None, address=nodes.address) as pool:
        scores = pool.evaluate(NETWORKS, deadly)
        assert rewards(scores) == [1, 2, -np.inf, 4, 5, 6]
        assert "workers in a row; the last died" in scores[2].failure
        fuse.touch()
        assert ray.get(pool.submit(NETWORKS[1], deadly, seed=1), timeout=60).reward == 2
        assert not fuse.exists()


def test_workers_share_the_gpus_that_ray_assigns_and_report_on_them(nodes):
    """Ray's GPUs are only numbers, so this needs no card."""

    def device(network, task, seed):
        time.sleep(0.02)
        return wann.Score(os.getpid(), engine=os.environ["CUDA_VISIBLE_DEVICES"])

    def devices():
        return sorted({s.reward: s.engine for s in pool.evaluate(NETWORKS, device)}.values())

    nodes.add(num_cpus=8, num_gpus=2)
    with workers.WorkerPool(None, gpus_per_worker=0.5, address=nodes.address) as pool:
        until(lambda: devices() == ["0", "0", "1", "1"] and pool.gpu_usage)
        assert pool.num_workers == 4
        assert pool.gpu_usage == {"GPU-a": (0.25, 0.5)}


def test_a_cluster_without_gpus_is_waited_for_if_the_workers_are_counted(nodes):
    with workers.WorkerPool(None, address=nodes.address):
        until(
            lambda: not workers.cluster.connection.total("GPU")
        )  # Earlier tests' nodes linger a little.
    with pytest.raises(wann.InputError, match=r"no GPU\. If it adds them on demand"):
        workers.WorkerPool(None, use_cuda=True, address=nodes.address)
    with workers.WorkerPool(None, 1, use_cuda=True, address=nodes.address) as pool:
        wait = pool.start(NETWORKS[:1], lambda *_: len(ray.get_gpu_ids()))
        nodes.add(num_cpus=1, num_gpus=1)
        assert rewards(wait()) == [1]


def test_each_remote_training_on_a_gpu_reserves_one_in_a_new_process(nodes, tmp_path):
    class Noting:
        """As a data set, it notes where it is read."""

        def __len__(self):
            with (tmp_path / "seen").open("a") as file:
                print(os.getpid(), len(ray.get_gpu_ids()), file=file)
            raise wann.InputError("noted")

        __getitem__ = __len__

    nodes.add(num_cpus=1, num_gpus=1)
    workers.start_ray(nodes.address)
    try:
        for params in {"engine": "cuda"}, {"use_cuda": True}, ray.put({"use_cuda": True}):
            with pytest.raises(wann.InputError, match="noted"):
                call = workers.train_and_evaluate.remote(NETWORKS[0], Noting(), None, params)
                ray.get(call, timeout=60)
    finally:
        ray.shutdown()
    pids, counts = np.loadtxt(tmp_path / "seen").T
    assert (len(set(pids)), set(counts)) == (3, {1})


def test_without_workers_the_driver_says_why_and_leaves_a_checkpoint(nodes, tmp_path):
    arguments = f"--address={nodes.address}", "--set=run.wait_limit=2", "--generations=2"
    result = run_wann("search", *SMALL, *arguments, "--out=run", cwd=tmp_path)
    assert result.returncode == 1
    assert "No workers. Waiting up to 1 s more for a node with 1 free CPU" in result.stderr
    assert result.stderr.endswith("The checkpoint is saved. Go on with: wann resume run\n")
    assert "Traceback" not in result.stderr
    assert (tmp_path / "run/checkpoint.json").exists()


def test_a_callers_own_ray_is_used_and_left_running(nodes):
    nodes.add(num_cpus=1)
    with workers.cluster.embedded.loopback_only():
        ray.init(address=nodes.address, logging_level=logging.ERROR)
    try:
        with workers.WorkerPool(None) as pool:
            [pid] = pids_at_work(pool)
            assert pid in [process.pid for process in nodes.workers()]
        # This needs the only CPU, so the pool has given it back.
        assert ray.get(ray.remote(lambda: 7).remote(), timeout=60) == 7
    finally:
        ray.shutdown()


def test_a_search_that_suffers_every_fault_ends_as_an_undisturbed_one(nodes, tmp_path):
    nodes.add(num_cpus=1)
    nodes.add(num_cpus=1)
    report = chaos.trial(
        nodes,
        ["worker", "node", "driver in a write"],
        [*SMALL, "--set=evolution.islands=2"],
        tmp_path,
        seed=0,
    )
    assert report["different"] == []
    assert report["half-written files left"] == 1
