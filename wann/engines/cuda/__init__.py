"""Fused GPU kernels: a block for each network, and a sample for each of its threads.

Only the kernels themselves use `cuda`, so every barrier is in plain sight. The pieces that they
inline are ordinary functions of one thread's `lane`.
"""

import numpy as np

# numba-cuda 0.30 looks this name up before it compiles anything, and NumPy 2.5 has dropped it.
vars(np).setdefault("row_stack", np.vstack)
