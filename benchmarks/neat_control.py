"""neat-python in a Gymnasium environment, for a given number of CPU seconds.

python -m benchmarks.neat_control LunarLander-v3 600 --seeds 0 1 2 [--recurrent]

Its settings are those usual in its examples, and were not tuned. Its champion is the best of the
last generations' winners on further episodes, whose time is not counted.
"""

import argparse
import configparser
import copy
import tempfile
import time
from collections import deque
from statistics import fmean

import gymnasium
import neat
import numpy as np

from benchmarks.control import row
from wann.tasks.spaces import Spaces

POPULATION, TRIALS, FINALISTS = 150, 3, 10
FIXED = {"init_stdev": 0, "mutate_rate": 0, "replace_rate": 0, "mutate_power": 0, "init_mean": 1}
EVOLVED = {
    "init_mean": 0,
    "init_stdev": 1,
    "mutate_rate": 0.8,
    "replace_rate": 0.1,
    "mutate_power": 0.5,
}


def config_for(spaces: Spaces, is_recurrent: bool) -> neat.Config:
    genes = {"weight": EVOLVED, "bias": EVOLVED, "response": FIXED, "time_constant": FIXED}
    genes = {name: gene | {"min_value": -30, "max_value": 30} for name, gene in genes.items()}
    genes |= {
        "activation": {"default": "tanh", "options": "tanh", "mutate_rate": 0},
        "aggregation": {"default": "sum", "options": "sum", "mutate_rate": 0},
        "enabled": {"default": True, "mutate_rate": 0.01},
        "conn": {"add_prob": 0.5, "delete_prob": 0.5},
        "node": {"add_prob": 0.2, "delete_prob": 0.2},
        "compatibility": {"disjoint_coefficient": 1, "weight_coefficient": 0.5},
        "num": {"inputs": spaces.num_inputs, "outputs": spaces.num_outputs, "hidden": 0},
    }
    genome = {f"{name}_{key}": value for name, gene in genes.items() for key, value in gene.items()}
    genome |= {"feed_forward": not is_recurrent, "initial_connection": "full_direct"}
    genome |= {"single_structural_mutation": False, "structural_mutation_surer": "default"}
    sections = configparser.ConfigParser()
    sections.read_dict(
        {
            "NEAT": {
                "pop_size": POPULATION,
                "fitness_criterion": "max",
                "fitness_threshold": 0,
                "no_fitness_termination": True,
                "reset_on_extinction": True,
            },
            "DefaultGenome": genome,
            "DefaultSpeciesSet": {"compatibility_threshold": 3},
            "DefaultStagnation": {
                "species_fitness_func": "max",
                "max_stagnation": 20,
                "species_elitism": 2,
            },
            "DefaultReproduction": {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2},
        }
    )
    with tempfile.NamedTemporaryFile("w") as file:
        sections.write(file)
        file.flush()
        parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
        return neat.Config(*parts, neat.DefaultStagnation, file.name)


def searched(name: str, seconds: float, seed: int, is_recurrent: bool) -> tuple[float, int]:
    environment = gymnasium.make(name, disable_env_checker=True)
    spaces, rng = Spaces(environment, name), np.random.default_rng(seed)
    config = config_for(spaces, is_recurrent)
    kind = neat.nn.RecurrentNetwork if is_recurrent else neat.nn.FeedForwardNetwork
    bounds = getattr(environment.action_space, "high", None)

    def mean_return(genome, seeds) -> float:
        returns = []
        for episode in seeds:
            network, seen = kind.create(genome, config), environment.reset(seed=int(episode))[0]
            total, is_over = 0.0, False
            while not is_over:
                outputs = network.activate(seen.tolist())
                action = outputs.index(max(outputs)) if bounds is None else bounds * outputs
                seen, reward, terminated, truncated, _ = environment.step(action)
                total, is_over = total + float(reward), terminated or truncated
            returns.append(total)
        return fmean(returns)

    def score(genomes, _) -> None:
        seeds = rng.integers(2**31, size=TRIALS)
        for _, genome in genomes:
            genome.fitness = mean_return(genome, seeds)
        winners.append(
            copy.deepcopy(max(dict(genomes).values(), key=lambda member: member.fitness))
        )

    winners, population = deque(maxlen=FINALISTS), neat.Population(config, seed=seed)
    end = time.process_time() + seconds
    while time.process_time() < end:
        population.run(score, 1)
    seeds = rng.integers(2**31, size=24)
    champion = max(winners, key=lambda member: mean_return(member, seeds))
    return mean_return(champion, rng.integers(2**31, size=100)), sum(champion.size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment")
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(3))
    parser.add_argument("--recurrent", action="store_true")
    given = parser.parse_args()
    name, seconds = given.environment, given.seconds
    print(
        row(name, seconds, [searched(name, seconds, seed, given.recurrent) for seed in given.seeds])
    )


if __name__ == "__main__":
    main()
