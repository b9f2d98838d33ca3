"""Is it the wiring? A network beside rewired copies of itself, all scored from scratch."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from search.analysis.rewiring import rewire
from wann import Network, Score
from wann.randomness import Stream, derived_seed, generator
from wann.scoring.scoring import Evaluator, Scoring

KINDS = {"rewired": False, "rewired_degrees_kept": True}
"""Each kind of copy, with whether it keeps every neuron's numbers of sources and targets."""


def against_rewired(
    network: Network, scoring: Scoring, evaluate: Evaluator, copies: int, repeats: int, seed: int
) -> dict[str, Any]:
    """Test accuracies or, in an environment, returns: each the mean over `repeats` seeds."""
    rng = generator(seed, Stream.REWIRING)
    rewired = [rewire(network, rng, keeps) for keeps in KINDS.values() for _ in range(copies)]
    networks = [net.with_preprocessing(network.preprocessing) for net in [network, *rewired]]
    networks[0] = networks[0].with_weights(None)
    seeds = [derived_seed(seed, Stream.REWIRING, repeat) for repeat in range(repeats)]
    scores = zip(
        *(scoring.tested(networks, evaluate, scoring_seed) for scoring_seed in seeds), strict=True
    )
    original, *results = map(_result, scores)
    report: dict[str, Any] = {"copies": copies, "repeats": repeats, "original": original}
    for place, kind in enumerate(KINDS):
        of_kind = [each for each in results[place * copies :][:copies] if each is not None]
        report[kind] = {
            "mean": fmean(of_kind) if of_kind else None,
            "spread": float(np.std(of_kind)) if of_kind else None,
            "best": max(of_kind, default=None),
            "as_good": sum(original is None or each >= original for each in of_kind),
            "failed": copies - len(of_kind),
        }
    return report


def _result(repeats: Sequence[Score]) -> float | None:
    if not all(score.succeeded for score in repeats):
        return None
    return fmean(score.reward if score.accuracy is None else score.accuracy for score in repeats)
