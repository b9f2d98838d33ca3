"""Kill the workers, nodes and driver of a search, and compare it with an undisturbed one.

python -m benchmarks.chaos --faults 100
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import h5py
import psutil

from benchmarks.nodes import Nodes, loopback_cluster

WANN = Path(sys.executable).with_name("wann")
SHARES = {"worker": 0.5, "node": 0.1, "driver": 0.2, "driver in a write": 0.2}
SECONDS_TO_RECOVER = 180


class Victim:
    """A search on the cluster that is resumed whenever it has been killed."""

    def __init__(self, nodes: Nodes, folder: Path, arguments: Iterable[str]) -> None:
        self.nodes, self.folder, self.arguments = nodes, folder, list(arguments)
        self.log = folder.with_suffix(".log")
        self.torn_writes = 0
        self.launch("search", *self.arguments, f"--out={folder}", "--generations=10000000")
        self.await_progress()

    def launch(self, *arguments: object) -> None:
        with self.log.open("ab") as log:
            command = [WANN, *map(str, arguments), f"--address={self.nodes.address}"]
            self.driver = subprocess.Popen(command, stdout=log, stderr=log)

    def generation(self) -> int:
        """Read from the history while the run writes it."""
        if not (path := self.folder / "history.h5").exists():
            return 0
        with h5py.File(path) as history:
            return len(history["generation"])

    def await_progress(self) -> None:
        before = self.generation()
        self.wait_until(lambda: self.generation() > before)

    def wait_until(self, condition: Callable[[], object], pause: float = 0.05) -> None:
        deadline = time.monotonic() + SECONDS_TO_RECOVER
        while not condition():
            if self.driver.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the run did not go on:\n{self.log.read_text()[-3000:]}")
            time.sleep(pause)

    def suffer(self, fault: str, rng: random.Random) -> None:
        time.sleep(rng.uniform(0, 1))
        if fault == "worker":
            self.wait_until(lambda: self.kill_a_worker(rng))
        elif fault == "node":
            self.nodes.kill(rng.choice(self.nodes.nodes))
            self.nodes.add(num_cpus=1)
        else:
            if fault == "driver in a write":
                self.stop_in_a_write(skipped=rng.randrange(6))
            self.driver.kill()
            self.driver.wait()
            self.torn_writes += bool(self.half_written())
            self.launch("resume", self.folder)

    def kill_a_worker(self, rng: random.Random) -> bool:
        try:
            rng.choice(self.nodes.workers()).kill()
        except (IndexError, psutil.NoSuchProcess):
            return False
        return True

    def half_written(self) -> list[Path]:
        return list(self.folder.glob(f"**/.*.{self.driver.pid}.tmp"))

    def stop_in_a_write(self, skipped: int) -> None:
        """Lets some writes pass, so that not only the first file of a save is hit."""
        seen = set()

        def is_caught() -> bool:
            seen.update(self.half_written())
            if len(seen) <= skipped or not self.half_written():
                return False
            self.driver.send_signal(signal.SIGSTOP)
            time.sleep(0.05)
            if not (caught := bool(self.half_written())):
                self.driver.send_signal(signal.SIGCONT)
            return caught

        self.wait_until(is_caught, pause=0.0002)

    def finish(self) -> int:
        """Gives the number of generations, the last few of which are run in peace."""
        self.await_progress()
        self.driver.terminate()
        self.driver.wait()
        total = self.generation() + 2
        self.launch("resume", self.folder, f"--generations={total}")
        if self.driver.wait(SECONDS_TO_RECOVER):
            raise RuntimeError(f"the last resume failed:\n{self.log.read_text()[-3000:]}")
        return total


def findings(folder: Path) -> dict[str, object]:
    """Everything but timings, by file or by field of the history."""
    with h5py.File(folder / "history.h5") as file:
        found = {name: file[name][:].tobytes() for name in file if "seconds" not in name}
    for path in [folder / "champion.json", *folder.glob("front/*")]:
        found[path.name] = path.read_bytes()
    summary = json.loads((folder / "summary.json").read_text())
    return found | {"summary": (summary["champion"], summary["front"])}


def trial(nodes: Nodes, faults: list[str], arguments: list[str], root: Path, seed: int) -> dict:
    rng, victim = random.Random(seed), Victim(nodes, root / "disturbed", arguments)
    try:
        for fault in faults:
            victim.suffer(fault, rng)
            if rng.random() < 0.6:  # Otherwise the next fault strikes during the recovery.
                victim.await_progress()
        total = victim.finish()
    finally:
        victim.driver.kill()
    calm = root / "undisturbed"
    command = WANN, "search", *arguments, f"--generations={total}", "--workers=0", f"--out={calm}"
    subprocess.run(command, check=True, capture_output=True)
    ours, expected = findings(victim.folder), findings(calm)
    return {
        "faults": dict(Counter(faults)),
        "half-written files left": victim.torn_writes,
        "shares lost": victim.log.read_text().count("which go to others"),
        "generations": total,
        "compared": len(expected),
        "different": [name for name in ours | expected if ours.get(name) != expected.get(name)],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    given, for_search = parser.parse_known_args()
    faults = [kind for kind, share in SHARES.items() for _ in range(round(share * given.faults))]
    random.Random(given.seed).shuffle(faults)
    with loopback_cluster() as nodes, tempfile.TemporaryDirectory() as root:
        nodes.add(num_cpus=1)
        nodes.add(num_cpus=1)
        report = trial(nodes, faults, for_search, Path(root), given.seed)
    print(json.dumps(report, indent=2))
    return bool(report["different"])


if __name__ == "__main__":
    sys.exit(main())
