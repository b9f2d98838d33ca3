"""Compile the cuda engine's kernels for the card at hand, and print what the assembler says.

python -m benchmarks.cuda_report
"""

import importlib.metadata
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from wann.engines import trial
from wann.engines.cuda.engine import CudaEngine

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


def reports(engine: CudaEngine) -> Iterator[dict]:
    """The trial reaches every kernel."""
    kernels, launch = {}, engine._device.launch
    engine._device.launch = lambda kernel, *rest: launch(
        kernels.setdefault(id(kernel), kernel), *rest
    )
    list(trial.results(engine))
    for kernel in kernels.values():
        for ptx in kernel.inspect_asm().values():
            architecture = re.search(r"\.target (\w+)", ptx)[1]
            found = {name: len(re.findall(pattern, ptx)) for name, pattern in INSTRUCTIONS.items()}
            name = {"kernel": kernel.py_func.__name__, "for": architecture}
            yield name | assembled(ptx, architecture) | found


if __name__ == "__main__":
    for report in reports(CudaEngine()):
        print(json.dumps(report))
