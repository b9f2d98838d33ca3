"""Champions of continual searches against rewired copies, on permutations that no search saw.

python benchmarks/rewired_continual.py runs/continual-0 runs/continual-1 runs/continual-2
"""

import sys
from pathlib import Path

import numpy as np

import wann
from search.config.reading import load_config
from search.rewiring import rewire

COPIES, SEQUENCES = 20, 20


def final_accuracies(networks: list[wann.Network], tasks, scoring: wann.Continual) -> np.ndarray:
    """In percent, per network, on the test split. A search's seeds are 53-bit; these are small."""
    scores = [wann.evaluate(networks, tasks, scoring, seed) for seed in range(SEQUENCES)]
    chance = 1 / tasks.num_outputs  # What a diverged network counts as.
    return 100 * np.mean([[score.accuracy or chance for score in row] for row in scores], axis=0)


def main() -> None:
    print("| run | connections | lambda | evolved | rewired | rewired, degrees kept |")
    print("|---|---|---|---|---|---|")
    for folder in map(Path, sys.argv[1:]):
        config = load_config(folder / "config.yaml")
        champion, rng = wann.Network.load(folder / "champion.json"), np.random.default_rng(0)
        copies = [rewire(champion, rng, keep) for keep in (False, True) for _ in range(COPIES)]
        for strength in (config.continual.ewc_lambda, 0.0):
            scoring = config.continual.model_copy(update={"split": "test", "ewc_lambda": strength})
            evolved, *others = final_accuracies([champion, *copies], config.load_task(), scoring)
            controls = [f"{g.mean():.1f} ± {g.std():.1f}" for g in np.reshape(others, (2, COPIES))]
            cells = folder.name, champion.num_connections, f"{strength:g}", f"{evolved:.1f}"
            print("|", " | ".join(map(str, [*cells, *controls])), "|")


if __name__ == "__main__":
    main()
