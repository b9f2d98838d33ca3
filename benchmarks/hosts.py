"""Two hosts on this machine: namespaces that are joined by one cable, and have no route out."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

ADDRESSES = {"head": "10.77.0.1", "node": "10.77.0.2"}


class Host:
    """It has its own network, name, mounts and processes, which all end with it."""

    def __init__(self, name: str, home: Path) -> None:
        self.home, self.address = home, ADDRESSES[name]
        spaces = "--net", "--uts", "--mount", "--pid", "--mount-proc", "--kill-child"
        # A shell that waits also reaps the orphans, which Ray would otherwise wait for.
        self.holder = subprocess.Popen(["unshare", *spaces, "bash", "-c", "sleep infinity & wait"])
        while not (children := psutil.Process(self.holder.pid).children(recursive=True))[1:]:
            time.sleep(0.05)
        self.pid = children[0].pid
        self.run(f"hostname {name}; mount --bind {home}/hosts /etc/hosts; ip link set lo up")
        self.run("mkdir -p ray; mount -t tmpfs none ray")  # Ray notes its address there.

    def start(self, script: str) -> subprocess.Popen:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        variables = {"HOME": str(self.home), "RAY_TMPDIR": str(self.home), "PATH": path}
        variables |= {"RAY_AUTH_MODE": "token", "RAY_USAGE_STATS_ENABLED": "0"}
        entering = "nsenter", f"--target={self.pid}", "--net", "--uts", "--mount", "--pid"
        with (self.home / "log").open("a") as log:
            command = *entering, "bash", "-ec", f"cd; {script}"
            return subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)

    def run(self, script: str) -> None:
        self.wait(self.start(script))

    def wait(self, process: subprocess.Popen) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(300)
        if process.poll() != 0:
            raise RuntimeError(f"{process.args[-1]}\n{(self.home / 'log').read_text()[-3000:]}")


@contextlib.contextmanager
def two_hosts(home: Path) -> Iterator[tuple[Host, Host]]:
    lines = ["127.0.0.1 localhost", *(f"{address} {name}" for name, address in ADDRESSES.items())]
    (home / "hosts").write_text("\n".join(lines) + "\n")
    with contextlib.ExitStack() as stack:
        head, node = (Host(name, home) for name in ADDRESSES)
        for host in head, node:
            stack.callback(host.holder.kill)
        cable = f"ip link add wire netns {head.pid} type veth peer name wire netns {node.pid}"
        subprocess.run(cable.split(), check=True)
        for host in head, node:
            host.run(f"ip address add {host.address}/24 dev wire; ip link set wire up")
        yield head, node
