"""Some generations of one island, as a worker runs them."""

import time
from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple, cast

from search.config.schema import Config
from search.run.checkpoint import Checkpoint, HistoryRow, Island
from search.run.generation import generations
from search.strategies.guided.growing import Ladder
from search.strategies.islands import Emigrant, spread_over_front
from search.strategies.search import Found, GenerationFailedError, SearchState
from search.strategies.starting import sizes_of
from search.strategies.strategy import Candidates, Generation, Offspring
from search.strategies.two_classes import folding_for
from search.strategies.weights.lineage import Lineages
from wann import Network, Preprocessing
from wann.formats.compact import compact, expanded
from wann.formats.native import from_record, to_record
from wann.randomness import Stream, derived_seed, generator
from workers.scheduling.worker import Scorer


class Assignment(NamedTuple):
    island: int
    state: bytes | None
    """A compact `Island`, or None before the first generation."""
    first: int
    last: int
    """The generations after `first` are run, up to this one."""
    arrivals: list[Network]
    """Migrants or, without a state, the saved networks to start from."""
    is_from_file: bool = False
    encoding: Preprocessing | None = None


class Outcome(NamedTuple):
    """Beside the state is all that the driver needs, so that it never opens one."""

    state: bytes
    rows: list[dict[str, Any]]
    """The fields of a `HistoryRow` each."""
    newcomers: list[Found]
    """To the front."""
    champion: Found | None
    emigrants: list[Emigrant]
    engine: str | None
    seconds: float


def advance(
    config: Config, provenance: dict[str, Any], scorer: Scorer, assignment: Assignment
) -> Outcome | GenerationFailedError:
    """How the generations are divided among calls changes nothing."""
    began, evolution = time.monotonic(), config.evolution
    leaving: list[Emigrant] = []
    left = assignment.last - assignment.first

    def on_candidates(generation: Generation, candidates: Candidates) -> None:
        nonlocal left
        if (left := left - 1) or not evolution.is_departure(assignment.last):
            return
        heirs = (
            generation.scored if evolution.keeps_weights else generation.scored.with_weights(None)
        )
        places, rewards = candidates.places, candidates.scores.reward
        costs = evolution.costs(heirs)[places]
        for at in spread_over_front(rewards, costs):
            leaving.append(Emigrant(heirs[places[at]], float(rewards[at]), float(costs[at])))

    checkpoint = _as_a_run(config, scorer, assignment)
    try:
        for latest in generations(
            checkpoint, scorer, provenance=provenance, on_candidates=on_candidates
        ):
            checkpoint = latest
    except GenerationFailedError as error:
        return error  # Raised, it would come wrapped in the worker's traceback.
    search, champion = checkpoint.search, checkpoint.champion
    return Outcome(
        compact(Island.of(search, champion)),
        [vars(row) for row in checkpoint.history],
        [found for found in search.front if found.generation > assignment.first],
        champion,
        leaving,
        checkpoint.engine,
        time.monotonic() - began,
    )


def _as_a_run(config: Config, scorer: Scorer, assignment: Assignment) -> Checkpoint:
    evolution, seed = config.evolution, config.seed
    if assignment.island:  # The first one has the run's own, as a single population does.
        seed = derived_seed(seed, Stream.ISLANDS, assignment.island)
    if assignment.state is None:
        task, encoding = scorer.task, assignment.encoding
        sizes = sizes_of(task, encoding)
        first = SearchState.first(
            *sizes, seed, assignment.arrivals, evolution, task, encoding, config.scoring
        )
        island = Island.of(first, None)
    else:
        island = expanded(Island, assignment.state)
    if assignment.is_from_file:  # The kernels rely on every network's being valid.
        kept = [*island.front, *filter(None, [island.champion])]
        for network in [*island.population, *(found.network for found in kept)]:
            from_record(to_record(network))
    now = Offspring(island.population, island.lineages)
    if assignment.state and assignment.arrivals:
        rng = generator(seed, Stream.MIGRATION, assignment.first)
        now = evolution.with_migrants(now, assignment.arrivals, rng)
    search = SearchState.model_construct(
        settings=evolution,
        seed=seed,
        generation=assignment.first,
        population=now.population,
        lineages=cast(Lineages | Ladder | None, now.lineages),
        front=island.front,
        encoding=assignment.encoding,
        folding=folding_for(scorer.task, config.scoring, evolution.output_activation),
    )
    run = config.run.model_copy(update={"generations": assignment.last})
    return Checkpoint.model_construct(
        config=config.model_copy(update={"run": run}), search=search, champion=island.champion
    )


def merged_row(rows: Sequence[dict[str, Any]], **timings: Any) -> HistoryRow:
    """One generation of all islands."""
    best = max(rows, key=lambda row: row["best_reward"])
    confirmed = [row for row in rows if row["champion_reward"] is not None]
    champion = max(confirmed, key=lambda row: row["champion_reward"], default=best)
    merged = best | {key: value for key, value in champion.items() if key.startswith("champion_")}
    if len(rows) > 1:
        scored = [row["networks"] - row["failures"] for row in rows]
        merged["mean_reward"] = fmean([row["mean_reward"] for row in rows], scored)
        merged["mean_connections"] = fmean(row["mean_connections"] for row in rows)
    for key in "networks", "failures", "work", "kernel_seconds":
        merged[key] = sum(row[key] for row in rows)
    return HistoryRow(**merged | timings)
