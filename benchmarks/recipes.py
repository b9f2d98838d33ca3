"""Run the manual's cluster recipes between two hosts of this machine's own, as root on Linux.

python -m benchmarks.recipes [by_hand job slurm sharing autoscaler]

`job` needs ray[default], and `slurm` Debian's slurm-wlm and munge. Each search must find the very
champion that it finds without Ray.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.hosts import Host, two_hosts

EXAMPLES = Path(__file__).parents[1] / "examples"
HEAD = "10.77.0.1:6379"
SEARCH = "--data own_environment:Pendulum --set evolution.islands=4"
SLURM = """
ClusterName=own
SlurmctldHost=head
SlurmUser=root
AuthInfo=socket={home}/munge.socket
ProctrackType=proctrack/linuxproc
MpiDefault=none
SlurmctldLogFile={home}/slurm/controller.log
MailProg=/bin/true
StateSaveLocation={home}/slurm
SlurmdSpoolDir={home}/slurm/%n
SlurmctldPidFile={home}/slurm/controller.pid
SlurmdPidFile={home}/slurm/%n.pid
SlurmdLogFile={home}/slurm/%n.log
SlurmdParameters=config_overrides
NodeName=head,node CPUs=1
PartitionName=all Nodes=ALL Default=YES
"""
BESIDE_OTHERS = f"""
import ray, wann, workers
workers.start_ray("{HEAD}")
service = workers.Service.start("own", wann.SwingUp())
assert service.evaluate([wann.Network(5, 1)], wann.WeightAgnostic())[0].succeeded
assert ray.get(ray.remote(lambda: 7).remote()) == 7
"""
NODE_COUNTS = f"""
import json, time, ray, wann, workers
workers.start_ray("{HEAD}")
counts = {{}}
def watch(name, seconds, work=lambda: time.sleep(1)):
    ends, counts[name] = time.monotonic() + seconds, []
    while time.monotonic() < ends:
        work()
        count = sum(node["Alive"] for node in ray.nodes()) - 1
        counts[name] += [count] * (counts[name][-1:] != [count])
for number in None, 3:
    with workers.WorkerPool(None, number) as pool:
        work = lambda: pool.evaluate([wann.Network(1, 1)] * 20, lambda *_: time.sleep(0.05) or 0)
        watch(f"working, workers={{number}}", 30, work)
        watch(f"idle, workers={{number}}", 30)
json.dump(counts, open("counts.json", "w"))
"""


def require_as_without_ray(head: Host, folder: str) -> str:
    count = json.loads((head.home / folder / "summary.json").read_text())["generations"]
    head.run(f"wann search {SEARCH} --generations {count} --workers 0 --out alone")
    head.run(f"cmp alone/champion.json {folder}/champion.json")
    return f"the same champion after {count} generations"


def start_cluster(head: Host, node: Host, more: str = "--include-dashboard false") -> None:
    head.run("ray get-auth-token --generate >/dev/null")
    head.run(f"./ray-start.sh --head --port 6379 --num-cpus 0 {more}")
    node.run(f"./ray-start.sh --address {HEAD} --num-cpus 2")


def by_hand(head: Host, node: Host) -> str:
    """Only the head has the environment's module."""
    head.run("mkdir own; mv own_environment.py own")
    node.run("mount -t tmpfs none own")
    start_cluster(head, node)
    head.run(f"cd own; wann search {SEARCH} --generations 40 --address {HEAD} --out ../run")
    head.run("mv own/own_environment.py .")
    return require_as_without_ray(head, "run")


def job(head: Host, node: Host) -> str:
    start_cluster(head, node, "--dashboard-host 0.0.0.0")
    node.run(
        "mkdir own; cp own_environment.py own;"
        " ray job submit --address http://head:8265 --working-dir own --"
        f" wann search {SEARCH} --generations 40 --address auto --out {head.home}/run"
    )
    return require_as_without_ray(head, "run")


def slurm(head: Host, node: Host) -> str:
    """The first job is stopped as at its time limit, and a second one goes on."""
    (head.home / "slurm").mkdir()
    (head.home / "slurm.conf").write_text(SLURM.format(home=head.home))
    (head.home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    exported = f"export SLURM_CONF={head.home}/slurm.conf;"
    files = " ".join(f"--{kind}-file=$HOME/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
    head.run(f"mungekey -k munge.key; munged --force --socket=$HOME/munge.socket {files}")
    head.run(f"{exported} slurmctld; slurmd")
    node.run(f"{exported} slurmd; scontrol ping || {{ cat slurm/controller.log; false; }}")
    submit = (
        f"{exported} sbatch --wait --nodes=2 --output=log --open-mode=append slurm.sh run {SEARCH}"
    )
    first = head.start(f"{submit} --generations 400 || [ $? = 130 ]")
    head.run("timeout 90 sh -c 'until [ -e run/champion.json ]; do sleep 0.2; done'")
    node.run("timeout 60 sh -c 'until pgrep ray::Worker; do sleep 0.2; done'")
    head.run(f"{exported} scancel --batch --signal=TERM --user=root")
    head.wait(first)
    head.run(f"[ ! -e run/summary.json ]; {submit}")
    return require_as_without_ray(head, "run")


def sharing(head: Host, node: Host) -> str:
    """A service and a task finish beside two searches that hold both CPUs, and then those do."""
    start_cluster(head, node)
    command = f"wann search {SEARCH} --generations 1000000 --time-limit 90 --address {HEAD} --out"
    searches = [head.start(f"{command} {name}") for name in "ab"]
    head.run("until [ -e a/champion.json -a -e b/champion.json ]; do sleep 0.2; done")
    (head.home / "others.py").write_text(BESIDE_OTHERS)
    began = time.monotonic()
    head.run("python others.py; [ ! -e a/summary.json -a ! -e b/summary.json ]")
    seconds = time.monotonic() - began
    counts = []
    for name, search in zip("ab", searches, strict=True):
        head.wait(search)
        counts.append(json.loads((head.home / name / "summary.json").read_text())["generations"])
    return f"a service and a task took {seconds:.0f} s, beside searches of {counts} generations"


def autoscaler(head: Host, node: Host) -> str:
    """Ray's fake provider may add up to six nodes of one CPU."""
    kinds = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "cpu": {"resources": {"CPU": 1, "TPU": 0}, "node_config": {}, "max_workers": 6},
    }
    provider = {"type": "fake_multinode", "use_node_id_as_ip": True}
    provider |= {"disable_node_updaters": True, "disable_launch_config_check": True}
    config = {"cluster_name": "own", "provider": provider, "available_node_types": kinds}
    config |= {"head_node_type": "ray.head.default", "max_workers": 6, "idle_timeout_minutes": 0.1}
    config |= {"auth": {}, "file_mounts": {}, "cluster_synced_files": []}
    for key in "initialization", "worker_setup", "worker_start_ray":
        config[f"{key}_commands"] = []
    (head.home / "fake.json").write_text(json.dumps(config))
    (head.home / "counts.py").write_text(NODE_COUNTS)
    head.run(
        "ray get-auth-token --generate >/dev/null;"
        " RAY_FAKE_CLUSTER=1 AUTOSCALER_UPDATE_INTERVAL_S=1 RAY_enable_autoscaler_v2=0"
        " ./ray-start.sh --head --port 6379 --num-cpus 0 --include-dashboard false"
        " --autoscaling-config fake.json; python counts.py"
    )
    return f"nodes while {(head.home / 'counts.json').read_text()}"


def main() -> None:
    recipes = {recipe.__name__: recipe for recipe in (by_hand, job, slurm, sharing, autoscaler)}
    for name in sys.argv[1:] or recipes:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            shutil.copytree(EXAMPLES / "cluster", home, dirs_exist_ok=True)
            shutil.copy(EXAMPLES / "own_environment.py", home)
            with two_hosts(Path(home)) as hosts:
                print(f"{name}: {recipes[name](*hosts)}", flush=True)


if __name__ == "__main__":
    main()
