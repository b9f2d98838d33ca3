"""Every check and benchmark that needs a GPU, within a time limit, into one JSON file.

Each step is a process of its own, so the others run even if it fails, crashes or hangs.

python -m benchmarks.gpu_suite
"""

import argparse
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SECONDS = 450
PYTHON = [sys.executable, "-m"]
PYTEST = [*PYTHON, "pytest", "-q", "--tb=short", "-o", "addopts=--import-mode=importlib -ra"]
SMALL_CASES = "tests/wann/test_cuda.py"
TOPICS = "reference", "memory", "engines", "agnostic", "control", "hints", "training", "regression"
CONTRACT = [SMALL_CASES, *(f"tests/wann/test_{name}.py" for name in TOPICS)]
DESCRIBE = """
import sys, numba, numpy, torch
print(sys.version, *(f"{m.__name__} {m.__version__}" for m in (numba, numpy, torch)), sep="\\n")
print(torch.cuda.get_device_name())
"""
TRIAL = """
from wann.engines.choice import choose_engine
raise SystemExit(choose_engine("auto", use_cuda=True).name != "cuda")
"""


class Step(NamedTuple):
    name: str
    command: list[str]
    most_seconds: float


def search(folder: str, *more: str) -> list[str]:
    arguments = "digits", "--workers=0", "--generations=5", f"--out={folder}/run"
    return [*PYTHON, "search.cli", "search", *arguments, *more]


def on_the_card(folder: str) -> list[Step]:
    """The first trial compiles the kernels, which the later steps find on disk."""
    contract = [*PYTEST, "--gpu", *CONTRACT]
    if importlib.util.find_spec("xdist"):
        contract += ["--numprocesses=auto", "--maxprocesses=6"]
    races = ["compute-sanitizer", "--tool=racecheck", "--error-exitcode=1", *PYTEST, "--gpu"]
    return [
        Step("machine", [sys.executable, "-c", DESCRIBE], 30),
        Step("trial, compiling", [sys.executable, "-c", TRIAL], 120),
        Step("trial, compiled", [sys.executable, "-c", TRIAL], 30),
        Step("contract of the cuda engine", [*contract, "-k", "not torch"], 120),
        Step("search", search(folder, "--set=run.use_cuda=true"), 60),
        Step("benchmarks", [*PYTHON, "benchmarks.gpu"], 120),
        Step("race checker", [*races, SMALL_CASES, "-k", "every_rule or awkward"], 60),
        Step("contract of the torch engine", [*contract, "-k", "torch"], 120),
    ]


def simulated(folder: str) -> list[Step]:
    return [
        Step("collecting the contract", [*PYTEST, "--gpu", "--collect-only", "-q", *CONTRACT], 60),
        Step("kernels, simulated and compiled", [*PYTEST, *CONTRACT[:3]], 330),
        Step("search on the CPU", search(folder), 60),
    ]


def run(step: Step, seconds_left: float) -> dict[str, object]:
    seconds = min(step.most_seconds, seconds_left)
    if seconds < 1 or not shutil.which(step.command[0]):
        reason = "no time was left" if seconds < 1 else f"there is no {step.command[0]}"
        return {"step": step.name, "status": "not run", "seconds": 0, "output": [reason]}
    began = time.monotonic()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(step.command, **pipes, errors="replace", process_group=0) as process:
        try:
            output = process.communicate(timeout=seconds)[0]
            status = "failed" if process.returncode else "passed"
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, status = process.communicate()[0], "timed out"
    spent = round(time.monotonic() - began, 1)
    return {"step": step.name, "status": status, "seconds": spent, "output": output.splitlines()}


def run_all(steps: list[Step], out: Path, seconds: float = SECONDS) -> bool:
    """Whether all passed."""
    deadline, results = time.monotonic() + seconds, []
    for step in steps:
        results.append(result := run(step, deadline - time.monotonic()))
        out.write_text(json.dumps(results, indent=1))
        print("{step}: {status}, {seconds} s".format(**result))
        print(*(f"    {line}" for line in result["output"][-8:]), sep="\n", flush=True)
    return all(result["status"] == "passed" for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default="gpu-results.json")
    parser.add_argument("--simulate", action="store_true", help="only what needs no card")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        steps = simulated(folder) if given.simulate else on_the_card(folder)
        sys.exit(not run_all(steps, given.out))


if __name__ == "__main__":
    main()
