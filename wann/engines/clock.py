"""The CPU time that this process has spent in the cpu engine's kernels, compiling aside."""


class _Clock:
    seconds = 0.0


KERNEL_CLOCK = _Clock()
