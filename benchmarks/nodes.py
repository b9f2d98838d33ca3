"""A Ray cluster of several nodes on this machine's loopback, to be harmed."""

import contextlib
from collections.abc import Iterator

import psutil

from workers.cluster.embedded import loopback_only

# By default Ray takes 15 s to give a node up.
QUICK_CHECKS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}


class Nodes:
    """The head has no CPUs, so every worker is on a node that can be lost."""

    def __init__(self, cluster) -> None:
        self._cluster, self.address, self.nodes = cluster, cluster.address, []

    def add(self, **resources):
        with loopback_only():
            self.nodes.append(node := self._cluster.add_node(resources={"TPU": 0}, **resources))
        return node

    def workers(self) -> list[psutil.Process]:
        found = []
        for process in (process for node in self.nodes for process in _processes(node)):
            with contextlib.suppress(psutil.Error):
                if "".join(process.cmdline()).startswith("ray::Worker"):
                    found.append(process)
        return found

    def kill(self, node) -> None:
        """SIGKILL for all of its processes at once, as when a machine is taken away."""
        self.nodes.remove(node)
        for process in _processes(node):
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._cluster.remove_node(node, allow_graceful=False)


@contextlib.contextmanager
def loopback_cluster(**system_config) -> Iterator[Nodes]:
    from ray.cluster_utils import Cluster

    head = {"num_cpus": 0, "include_dashboard": False, "resources": {"TPU": 0}}
    with loopback_only():
        cluster = Cluster(True, head_node_args=head | {"_system_config": system_config})
    nodes = Nodes(cluster)
    try:
        yield nodes
    finally:
        for node in list(nodes.nodes):
            nodes.kill(node)
        cluster.shutdown()


def _processes(node) -> list[psutil.Process]:
    found = []
    for info in (member for group in node.all_processes.values() for member in group):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(info.process.pid)
            found += [process, *process.children(recursive=True)]
    return found
