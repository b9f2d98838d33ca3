"""How a generation's time and memory grow at ten times the population, connections or rows.

A generation is scoring, ranking and breeding, in this process. Its memory is the most that it
allocates on top of the data and the parents.
"""

import tracemalloc

import wann
from benchmarks import workload
from search import Search

TRAINING = wann.Training(num_epochs=2)
# The scoring, whether it is guided, and the population, connections and rows to start from.
SEARCHES = {
    "training": (TRAINING, False, (180, 300, 6000)),
    "weight-agnostic": (wann.WeightAgnostic(num_samples=None), False, (960, 300, 1000)),
    "guided": (TRAINING, True, (18, 300, 6000)),
}


def cost(scoring, guided: bool, population: int, connections: int, rows: int) -> tuple[float, int]:
    data, parents = workload.random_rows(rows), workload.classifiers(18, connections)
    settings = {"guided": True, "max_connections": connections, "num_sizes": 1} if guided else {}
    sizes = data.num_inputs, data.num_outputs
    first = Search(*sizes, start_from=parents, population_size=population, **settings).state

    def generation() -> None:
        search = Search.from_state(first)
        search.tell(wann.evaluate(search.ask(), data, scoring, hints=search.hinting))

    seconds = workload.least_seconds(generation)
    tracemalloc.start()
    generation()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def growth(name: str) -> list[str]:
    scoring, guided, sizes = SEARCHES[name]
    seconds, peak = cost(scoring, guided, *sizes)
    cells = [name, " x ".join(f"{n:,}" for n in sizes), f"{seconds:.2f} s, {peak / 1e6:.1f} MB"]
    for axis in range(3):
        larger = [size * (10 if place == axis else 1) for place, size in enumerate(sizes)]
        later, higher = cost(scoring, guided, *larger)
        cells.append(f"{later / seconds:.1f}x, {higher / peak:.1f}x")
    return cells


def main() -> None:
    header = ["search", "networks x connections x rows", "time, memory"]
    header += [f"10x {axis}" for axis in ("networks", "connections", "rows")]
    workload.print_table(header, map(growth, SEARCHES))


if __name__ == "__main__":
    main()
