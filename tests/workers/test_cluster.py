import json

import psutil

from tests.builders import run_python
from workers.cluster import embedded

# Ray is imported first, as in a user's script, and the first call is what starts it.
SCRIPT = """
import json, os, psutil, ray, wann, workers

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
net, data = wann.Network(1, 2), ([[0.0], [1.0]], [0, 1])
ray.get(workers.train_and_evaluate.remote(net, data, data, {}))
with workers.WorkerPool(wann.Dataset(*data)) as pool:
    pool.evaluate([net], wann.Training())
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections()]
    seen = {
        "workers": pool.num_workers,
        "addresses": [end.ip for socket in sockets for end in (socket.laddr, socket.raddr) if end],
        "commands": [" ".join(process.cmdline()) for process in family[1:]],
        "pids": [process.pid for process in family],
    }
print(json.dumps(seen | {"left_running": ray.is_initialized()}))
"""


def test_the_embedded_ray_stays_on_loopback_and_on_the_allowed_cores(tmp_path):
    seen = json.loads(run_python(SCRIPT, cwd=tmp_path).splitlines()[-1])
    assert seen["addresses"]
    assert set(seen["addresses"]) <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert any("raylet" in command for command in seen["commands"])
    assert not any("dashboard.py" in command for command in seen["commands"])
    assert seen["workers"] == 1
    assert seen["left_running"]
    remaining = [process for process in psutil.process_iter() if process.pid in seen["pids"]]
    _, alive = psutil.wait_procs(remaining, timeout=15)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_the_token_is_readable_by_its_owner_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "RAY_AUTH_MODE":
        monkeypatch.delenv(name, raising=False)
    embedded._keep_token_private()
    token = (path := tmp_path / ".ray" / "auth_token").read_text()
    assert len(token) == 64 and path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    embedded._keep_token_private()
    assert path.read_text() == token and path.stat().st_mode & 0o777 == 0o600
