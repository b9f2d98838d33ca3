import json
import sys

import psutil
import pytest

import wann
import workers
from tests.builders import ROOT, run_python, run_wann

CLIENT = """
import os, signal, sys, threading, time, wann, workers

sys.path.append(os.getcwd())
from my_fitness import fitness

with workers.Service("digits") as service:
    network = wann.dense_network(64, [4], 10)
    print(service.evaluate([network], wann.Training(), seed=2)[0].reward)
    print(service.evaluate([network], fitness, seed=2)[0].reward)
    try:
        service.evaluate([wann.Network(3, 2)], wann.Training())
    except wann.InputError as error:
        print(error)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        service.evaluate([network], lambda *_: time.sleep(1000))
    except KeyboardInterrupt:
        service.evaluate([network], fitness)
"""


def test_a_service_outlives_its_starter_and_serves_only_those_with_the_token(
    tmp_path, monkeypatch, digits
):
    monkeypatch.setenv("HOME", str(tmp_path))
    started = run_wann("service", "start", "digits", "--workers=1")
    assert started.returncode == 0, started.stderr
    try:
        [host] = [p for p in psutil.process_iter(["cwd"]) if _is_host(p, tmp_path)]
        family = [host, *host.children(recursive=True)]
        sockets = [socket for process in family for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}

        assert "hebbian: " in run_python((ROOT / "examples/attach_to_service.py").read_text())
        (tmp_path / "my_fitness.py").write_text("def fitness(_, d, seed): return len(d.y) + seed")
        trained, own, mistake = run_python(CLIENT, cwd=tmp_path).splitlines()
        [expected] = wann.evaluate([wann.dense_network(64, [4], 10)], digits, wann.Training(), 2)
        assert (float(trained), float(own)) == (expected.reward, len(digits.y) + 2)
        assert mistake.startswith("the network has 3 inputs")

        status = json.loads(run_wann("service", "status", "digits", "--json").stdout)
        assert (status["workers"], status["networks_scored"], status["open_calls"]) == (1, 7, 0)
        stranger = run_wann("service", "status", "digits", env={"RAY_AUTH_TOKEN": "wrong"})
        assert (stranger.returncode, "needs its token" in stranger.stderr) == (2, True)
        with pytest.raises(wann.InputError, match="already running"):
            workers.Service.start("digits", digits)
    finally:
        stopped = run_wann("service", "stop", "digits")
    assert stopped.returncode == 0, stopped.stderr
    _, alive = psutil.wait_procs(family, timeout=15)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    with pytest.raises(wann.InputError, match="no service 'digits' runs"):
        workers.Service("digits")


def _is_host(process, home):
    is_there = str(home) in (process.info["cwd"] or "")
    return (
        is_there
        and process.cmdline()[:2] == [sys.executable, "-c"]
        and ("host.main" in process.cmdline()[2])
    )


def test_a_name_cannot_be_a_path():
    with pytest.raises(wann.InputError, match="a service's name is"):
        workers.Service("../digits")
