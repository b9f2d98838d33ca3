"""Running an exported header on this machine, a simulated ATmega328P or an emulated Cortex-M0.

It needs Debian's gcc; gcc-avr, avr-libc and libsimavr-dev; and gcc-arm-none-eabi,
libnewlib-arm-none-eabi and qemu-system-arm.
"""

import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).parent
STRICT = "-std=c99", "-Wall", "-Wextra", "-Werror"
_SMALL = "-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
_CORTEX = "-mcpu=cortex-m0", "-mthumb", "-nostartfiles", f"-T{HERE / 'microbit.ld'}"
COMPILERS = {
    "host": ("gcc", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"),
    "avr": ("avr-gcc", "-mmcu=atmega328p", *_SMALL),
    "cortex-m0": ("arm-none-eabi-gcc", *_CORTEX, *_SMALL),
}
_QEMU = "qemu-system-arm", "-M", "microbit", "-nographic", "-semihosting", "-kernel", "program"
_ALSO_NEEDED = {"avr": "/usr/include/simavr/sim_avr.h", "cortex-m0": _QEMU[0]}


class Result(NamedTuple):
    outputs: np.ndarray
    """Rows x outputs."""
    cycles: np.ndarray
    """Per row. These and the rest are measured on the AVR alone."""
    flash: int
    ram: int
    """The stack."""
    variables: int
    """Their bytes, with the features and the outputs."""


def missing_for(device: str) -> str | None:
    needed = COMPILERS[device][0], _ALSO_NEEDED.get(device, "gcc")
    return next((tool for tool in needed if not (shutil.which(tool) or Path(tool).exists())), None)


def _call(*command: object, cwd: Path) -> str:
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stderr[:3000]}")
    return done.stdout


@functools.cache
def _simulator() -> tuple[Path, object]:
    folder = tempfile.TemporaryDirectory()
    flags = "-O2", "-I/usr/include/simavr", HERE / "simulator.c", "-lsimavr", "-o", "simulator"
    _call("gcc", *flags, cwd=Path(folder.name))
    return Path(folder.name, "simulator"), folder


def _type_of(header: str, role: str) -> str:
    name = re.search(rf"typedef (\w+) model_{role}_t;", header)[1]
    if name == "model_input_t":
        return _type_of(header, "input")
    return {"float": "float32"}.get(name, name.removesuffix("_t"))


def run(device: str, header: str, features: np.ndarray, *flags: str) -> Result:
    """The flag -DPOLICY makes the rows one episode, and -DSELF_TEST requires that to pass.

    With -DPUSH each row is one sample, and there are outputs for each window.
    """
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).joinpath("model.h").write_text(header)
        np.asarray(features).astype(_type_of(header, "input")).tofile(folder / "in")

        def build(*more: str) -> int:
            words = *COMPILERS[device], *STRICT, *flags, *more, "-I.", HERE / "main.c", "-lm"
            _call(*words, "-o", "program", cwd=folder)
            if device != "avr":
                return 0
            return sum(map(int, _call("avr-size", "program", cwd=folder).split()[6:8]))

        flash = -build("-DWITHOUT_MODEL") + build() if device == "avr" else build()
        variables = int(_call("avr-size", "program", cwd=folder).split()[8]) if flash else 0
        runner = {"host": ["./program"], "cortex-m0": _QEMU}.get(device) or [_simulator()[0]]
        said = _call("timeout", 1200, *runner, cwd=folder)
        cycles, stack = np.array(said.split() if device == "avr" else [], int).reshape(-1, 2).T
        outputs = np.fromfile(folder / "out", _type_of(header, "output"))
    if not len(outputs):
        raise RuntimeError(f"the self-test failed on the {device}")
    width = int(re.search(r"MODEL_NUM_OUTPUTS (\d+)", header)[1])
    return Result(outputs.reshape(-1, width), cycles, flash, int(stack.max(initial=0)), variables)
