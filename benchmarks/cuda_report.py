"""Compile the cuda engine's kernels without a card, and print what the assembler says of them.

python -m benchmarks.cuda_report
"""

import importlib.metadata
import itertools
import json
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from numba import cuda
from wann.engines.cuda.passes import Scratch, Tiles, Wiring
from wann.engines.cuda.updates import State

import wann
from wann.engines.compiling import Functions
from wann.engines.cuda import agents, control, inference, training

types = cuda.types
FLOATS, INTS, NUMBER = types.float32[::1], types.int32[::1], types.int64
WIRING = types.NamedTuple([NUMBER] * 2 + [INTS] * (len(Wiring._fields) - 2), Wiring)
SCRATCH = types.NamedTuple([FLOATS, types.int64[::1]], Scratch)
TILES = types.NamedTuple([FLOATS, INTS, FLOATS, FLOATS, NUMBER, NUMBER, NUMBER], Tiles)
LEARNING = types.NamedTuple([NUMBER, NUMBER, types.float32] + [FLOATS] * 6, State)
AGENTS = types.NamedTuple([INTS] * 4 + [NUMBER] * 4 + [FLOATS, FLOATS, NUMBER], agents.Agents)
KERNELS = {
    agents.act: (AGENTS,),
    agents.play: (AGENTS, FLOATS, *[NUMBER] * 5, FLOATS),
    training.train: (WIRING, SCRATCH, LEARNING, TILES, NUMBER, FLOATS, FLOATS),
    inference.classify: (WIRING, SCRATCH, FLOATS, FLOATS, TILES, types.float64[::1]),
    inference.row_losses: (WIRING, SCRATCH, FLOATS, TILES, FLOATS),
    inference.signals: (WIRING, FLOATS, FLOATS, TILES, FLOATS, FLOATS),
    control.play: (WIRING, SCRATCH, FLOATS, FLOATS, NUMBER, FLOATS, FLOATS, *[NUMBER] * 3),
}
BUILT_IN = Functions(motion=wann.SwingUp().motion)
INSTRUCTIONS = {
    "barriers": r"\bbar(?:rier)?\.sync",
    "atomics": r"\b(?:atom|red)\.",
    "calls": r"\bcall\b",
    "in double precision": r"\.f64\b",
}


def assembler() -> str:
    """That of the extra `dev`, or else the machine's own."""
    try:
        files = importlib.metadata.files("nvidia-cuda-nvcc")
    except importlib.metadata.PackageNotFoundError:
        return "ptxas"
    return next(str(file.locate()) for file in files if file.stem == "ptxas")


def assembled(ptx: str, architecture: str) -> dict[str, int]:
    ptxas = assembler()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        command = ptxas, "--verbose", f"--gpu-name={architecture}", "kernel.ptx"
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    said = result.stderr
    if result.returncode:
        raise SystemExit(f"{said}If {ptxas} is older than the compiler, install the extra dev.")

    def total(pattern: str) -> int:
        return sum(map(int, re.findall(pattern, said)))

    return {
        "registers": total(r"Used (\d+) registers"),
        "spilled bytes": total(r"(\d+) bytes spill"),
        "stack bytes": total(r"(\d+) bytes stack"),
        "static shared bytes": total(r"(\d+) bytes smem"),
    }


def compiled(kernel, major: int, functions: Functions = BUILT_IN) -> str:
    # For the pieces of a kernel, Numba asks the present card what it is.
    card = SimpleNamespace(compute_capability=(major, 0))
    with patch("numba.cuda.dispatcher.get_current_device", return_value=card):
        ptx, _ = cuda.compile_ptx(
            kernel.using(functions).py_func, KERNELS[kernel], cc=card.compute_capability
        )
    return ptx


def main() -> None:
    for kernel, major in itertools.product(KERNELS, (8, 9)):
        ptx, architecture = compiled(kernel, major), f"sm_{major}0"
        found = {name: len(re.findall(pattern, ptx)) for name, pattern in INSTRUCTIONS.items()}
        name = {"kernel": kernel.name, "for": architecture}
        print(json.dumps(name | assembled(ptx, architecture) | found))


if __name__ == "__main__":
    main()
