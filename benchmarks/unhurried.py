"""A fitness for long runs of `benchmarks.chaos`, which leaves the cores to restarting processes."""

import sys
import time

import wann


def swing_up(network, task, seed):
    """The real score. Workers also sleep, so the undisturbed run without them catches up soon."""
    time.sleep(0.01 if "ray" in sys.modules else 0)
    return wann.evaluate([network], task, wann.WeightAgnostic(), seed)[0]
