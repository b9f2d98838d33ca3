"""Harm a run again and again, and compare it with an undisturbed one.

A search loses workers, nodes and its driver. A continual run loses its driver and its files.

python -m benchmarks.chaos --faults 100
python -m benchmarks.chaos --faults 100 --continual
"""

import argparse
import contextlib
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
from typing import ClassVar

import h5py
import numpy as np
import psutil

import wann
from benchmarks.nodes import QUICK_CHECKS, Nodes, loopback_cluster
from search.run.folder_base import LEARNER, METRICS

WANN = Path(sys.executable).with_name("wann")
SECONDS_TO_RECOVER = 180


class Victim:
    """A run that is resumed whenever it has been killed. Its length counts generations or tasks."""

    command: tuple[str, ...]
    length_key: str
    longest: int
    shares: ClassVar[dict[str, float]]

    def __init__(self, folder: Path, arguments: Iterable[str], nodes: Nodes | None) -> None:
        self.nodes, self.folder, self.arguments = nodes, folder, [*self.command, *arguments]
        self.log = folder.with_suffix(".log")
        self.torn_writes = 0
        self.launch(*self.arguments, f"--out={folder}", f"--set={self.length_key}={self.longest}")

    def length(self) -> int:
        """Read while the run writes it."""
        raise NotImplementedError

    def findings(self, folder: Path) -> dict[str, object]:
        """Everything but timings."""
        raise NotImplementedError

    def launch(self, *arguments: object) -> None:
        address = [f"--address={self.nodes.address}"] if self.nodes else []
        with self.log.open("ab") as log:
            command = [WANN, *map(str, arguments), *address]
            self.driver = subprocess.Popen(command, stdout=log, stderr=log)

    def await_progress(self) -> None:
        before = self.length()
        self.wait_until(lambda: self.length() > before)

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
            if fault == "file":
                self.await_progress()  # By then the run has restored its other files.
            if fault == "driver in a write":
                self.stop_in_a_write(skipped=rng.randrange(4))
            self.driver.kill()
            self.driver.wait()
            self.torn_writes += bool(self.half_written())
            if fault == "file":
                names = LEARNER[0], METRICS[0], *LEARNER, *METRICS
                damage(self.folder / rng.choice(["", "baseline"]) / rng.choice(names), rng)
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
        """Gives the run's length, the last of which is run in peace."""
        self.await_progress()
        self.driver.terminate()
        self.driver.wait()
        total = self.length() + 2
        self.launch("resume", self.folder, f"--set={self.length_key}={total}")
        if self.driver.wait(SECONDS_TO_RECOVER):
            raise RuntimeError(f"the last resume failed:\n{self.log.read_text()[-3000:]}")
        return total


class Search(Victim):
    command, length_key, longest = ("search",), "run.generations", 10_000_000
    shares: ClassVar = {"worker": 0.5, "node": 0.1, "driver": 0.2, "driver in a write": 0.2}

    def length(self) -> int:
        if not (path := self.folder / "history.h5").exists():
            return 0
        with h5py.File(path) as history:
            return len(history["generation"])

    def findings(self, folder: Path) -> dict[str, object]:
        found = arrays(folder / "history.h5")
        for path in [folder / "champion.json", *folder.glob("front/*")]:
            found[path.name] = path.read_bytes()
        summary = json.loads((folder / "summary.json").read_text())
        return found | {"summary": (summary["champion"], summary["front"])}


class Continual(Victim):
    # At a rate that is safe for hundreds of tasks.
    command = (
        *("continual", "digits-continual-search", "--baseline"),
        "--set=continual={lr: 0.01, num_epochs: 100}",
    )
    length_key, longest = "tasks.num_tasks", 10_000
    shares: ClassVar = {"driver": 0.3, "driver in a write": 0.3, "file": 0.4}

    def length(self) -> int:
        for name in LEARNER:
            with contextlib.suppress(wann.InputError):
                return wann.Learner.load(self.folder / name).num_tasks
        return 0

    def findings(self, folder: Path) -> dict[str, object]:
        files = [
            Path(subfolder, name) for subfolder in ("", "baseline") for name in (*LEARNER, *METRICS)
        ]
        found = {f"{f}: {key}": array for f in files for key, array in arrays(folder / f).items()}
        summary = json.loads((folder / "summary.json").read_text())
        return found | {"summary": (summary["accuracy"], summary["baseline"]["accuracy"])}


def arrays(path: Path) -> dict[str, object]:
    with h5py.File(path) as file:
        found = {name: np.atleast_1d(file[name][()]) for name in file if "seconds" not in name}
    return {name: [row.tobytes() for row in array] for name, array in found.items()}


def damage(path: Path, rng: random.Random) -> None:
    """It is cut short, has a bit flipped, or is gone."""
    content = bytearray(path.read_bytes() if path.exists() else b"?")
    at, kind = rng.randrange(len(content)), rng.randrange(3)
    content[at] ^= 1
    path.write_bytes(content[:at] if kind else content)
    if kind == 2:
        path.unlink()


def trial(
    nodes: Nodes | None, faults: list[str], arguments: list[str], root: Path, seed: int
) -> dict:
    """Of a search on the nodes or, without any, of a continual run."""
    rng = random.Random(seed)
    victim = (Search if nodes else Continual)(root / "disturbed", arguments, nodes)
    try:
        victim.await_progress()
        for fault in faults:
            victim.suffer(fault, rng)
            if rng.random() < 0.6:  # Otherwise the next fault strikes during the recovery.
                victim.await_progress()
        total = victim.finish()
    finally:
        victim.driver.kill()
    calm = root / "undisturbed"
    settings = f"--set={victim.length_key}={total}", "--set=run.workers=0", f"--out={calm}"
    subprocess.run([WANN, *victim.arguments, *settings], check=True, capture_output=True)
    ours, expected, log = (
        victim.findings(victim.folder),
        victim.findings(calm),
        victim.log.read_text(),
    )
    return {
        "faults": dict(Counter(faults)),
        "half-written files left": victim.torn_writes,
        "shares lost": log.count("which go to others"),
        "backups used": log.count("Going on from"),
        "length": total,
        "compared": len(expected),
        "different": [name for name in ours | expected if ours.get(name) != expected.get(name)],
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--continual", action="store_true")
    parser.add_argument("--mix", help="percent of each kind of fault, as in 50,10,20,20")
    given, for_run = parser.parse_known_args()
    shares = (Continual if given.continual else Search).shares
    if given.mix:
        shares = dict(
            zip(shares, (float(percent) / 100 for percent in given.mix.split(",")), strict=True)
        )
    faults = [kind for kind, share in shares.items() for _ in range(round(share * given.faults))]
    random.Random(given.seed).shuffle(faults)
    cluster = contextlib.nullcontext() if given.continual else loopback_cluster(**QUICK_CHECKS)
    with cluster as nodes, tempfile.TemporaryDirectory() as root:
        for _ in range(2 if nodes else 0):
            nodes.add(num_cpus=1)
        report = trial(nodes, faults, for_run, Path(root), given.seed)
    print(json.dumps(report, indent=2))
    return bool(report["different"])


if __name__ == "__main__":
    sys.exit(main())
