"""Guided search, blind search and pruning, each given the same CPU time for three sizes.

python -m benchmarks.guided --seconds 180 --out runs/rivals.json
python -m benchmarks.guided --config mnist-best --data mnist --methods pruning --seconds 840
"""

import argparse
import itertools
import json
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from joblib import cpu_count

import search
import wann
from benchmarks.pruning import HIDDEN, pruned
from search.config.reading import SHIPPED, load_config
from search.strategies.blind.strategy import Blind

SIZES, METHODS = tuple(HIDDEN), ("guided", "blind", "pruning")
FOLDS = 5
# The published search, helped by the same training, inherited weights and activations.
BLIND = {
    "guided": False,
    "population_size": 64,
    "num_mutations_per_generation": 10,
    "p_complexity_objective": 0.2,
    "tournament_size": 16,
    "p_initial_split": 0.1,
    "p_initial_connection_enabled": 0.08,
}


def searched(data, training, settings, seconds, seed) -> list[wann.Network]:
    began = time.process_time()
    evolution = search.Search(data.num_inputs, data.num_outputs, seed, **settings)
    while time.process_time() - began < seconds:
        scoring_seed, hints = seed * 10**6 + evolution.generation, evolution.hinting
        evolution.tell(wann.evaluate(evolution.ask(), data, training, scoring_seed, hints=hints))
    return [found.network for found in evolution.front]


def with_fold_held_out(name: str, fold: int) -> wann.Dataset:
    """For data whose test split is too small to tell methods apart. It is left out here."""
    x, y = wann.load_dataset(name, validation_fraction=0).train
    held = np.arange(len(y)) % FOLDS == fold % FOLDS
    return wann.Dataset(x[~held], y[~held], validation=(x[held], y[held]))


def compared(shipped: str, name: str, method: str, seconds: float, seed: int, split: str) -> dict:
    config = load_config(SHIPPED / f"{shipped}.yaml", {"data.name": name, "seed": seed})
    data, settings = config.with_made_up_rows(config.load_task()), dict(config.evolution)
    if split == "fold":
        data, split = with_fold_held_out(name, seed), "validation"
    # Keeps compiling out of the time.
    warm_up = search.Search(data.num_inputs, data.num_outputs, **settings)
    wann.evaluate(warm_up.ask()[:1], data, config.training, hints=warm_up.hinting)
    pruned(data, SIZES[0], 0.01, seed)
    if method == "pruning":
        networks = [pruned(data, size, seconds / len(SIZES), seed) for size in SIZES]
    else:
        if method == "blind":
            settings = {key: settings[key] for key in settings.keys() & Blind.model_fields} | BLIND
        networks = searched(data, config.training, settings, seconds, seed)
    points = []
    for size in SIZES:
        fitting = [net for net in networks if net.num_connections <= size][-1:]
        scores = wann.evaluate(fitting, data, wann.FixedWeights(split=split))
        points.append([fitting[0].num_connections, scores[0].accuracy] if fitting else None)
    return {"data": name, "method": method, "seconds": seconds, "seed": seed, "points": points}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="mnist-guided", help="for the rows and the settings")
    parser.add_argument("--data", nargs="+", default=["mnist", "fashion-mnist", "digits"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seconds", type=float, default=180, help="of CPU, per method")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument(
        "--split",
        choices=["validation", "test", "fold"],
        default="test",
        help="the seed picks a fold",
    )
    parser.add_argument("--out", type=Path, help="a JSON file for front_picture.py")
    given = parser.parse_args()
    jobs = itertools.product(
        [given.config], given.data, given.methods, [given.seconds], given.seeds, [given.split]
    )
    print("| data | method | seed |", " | ".join(f"up to {size}" for size in SIZES), "|")
    print("|---" * (3 + len(SIZES)) + "|")
    results = []
    with ProcessPoolExecutor(cpu_count()) as processes:
        for result in processes.map(compared, *zip(*jobs, strict=True)):
            cells = [f"{at[1]:.1%} ({at[0]:,})" if at else "none yet" for at in result["points"]]
            labels = [str(result[key]) for key in ("data", "method", "seed")]
            print("|", " | ".join(labels + cells), "|", flush=True)
            results.append(result)
    if given.out:
        given.out.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
