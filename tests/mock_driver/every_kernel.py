"""The engine's trial through numba-cuda's real dispatcher, with the host's memory as the card's.

It prints each launch, and then what NVIDIA's assembler says of each kernel that was compiled.
With the argument `cached`, it may compile nothing.
"""

import contextlib
import json
import sys
from unittest.mock import patch

import numpy as np
import torch

vars(np).pop("row_stack", None)  # As in NumPy 2.5.

from benchmarks.cuda_report import reports  # noqa: E402
from wann.engines import gpu, trial  # noqa: E402
from wann.engines.cuda.engine import CudaEngine  # noqa: E402


def interface(tensor):
    assert tensor.is_contiguous() and tensor.data_ptr()
    return tensor.numpy().__array_interface__ | {"stream": None}


if __name__ == "__main__":
    with (
        patch.object(torch.Tensor, "__cuda_array_interface__", property(interface)),
        patch.object(torch.cuda, "device", contextlib.nullcontext),
        patch.object(gpu, "chosen", lambda: 0),
    ):
        engine = CudaEngine()
        engine._device._place = torch.device("cpu")
        if sys.argv[1:] == ["cached"]:
            with patch("numba.cuda.dispatcher._Kernel.__init__", side_effect=AssertionError):
                list(trial.results(engine))
        else:
            print(*map(json.dumps, reports(engine)), sep="\n")
