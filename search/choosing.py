"""Choosing a network from a run's front, without looking at the test split."""

from pathlib import Path
from typing import NamedTuple

from search.metrics import SHARES
from search.run.folder_base import SUMMARY_FORMAT, Folder
from wann import InputError, Network
from wann.errors import blaming, counted
from wann.files import PathLike, read_json
from wann.scoring.breakdown import is_rare
from wann.using.prediction import used_features

_ROWS = {
    "train": "the training rows, where larger networks look better than they are",
    "validation": "the validation rows",
    "held_out": "the rows that selected them, which are mostly made up",
}


class Candidate(NamedTuple):
    file: Path
    network: Network
    reward: float
    score: float
    """On the rows or episodes that selected it: the front's metric, as a share in percent."""
    columns: int
    objective: float
    follows_teacher: float | None


class Front(NamedTuple):
    candidates: list[Candidate]
    """Smallest first."""
    metric: str
    rows: str
    """What the scores were measured on, in words."""
    hides_a_class: bool
    """Whether it was scored by accuracy though a class is rare, as earlier releases did."""
    objective: str
    lower_is_better: bool


def front_in(folder: Path) -> Front:
    """As it scored when the run last stopped."""
    run = Folder(folder)
    run.require_run()
    if run.holds_learner() or not run.summary.exists():
        raise InputError(f"{folder} holds no search that has ended; `wann resume` ends one")
    with blaming(run.summary):
        summary = SUMMARY_FORMAT.content(read_json(run.summary))
    found, metric = [], summary.get("front_metric", "reward")
    for entry in summary["front"]:
        if (reward := entry["selection_reward"]) is not None:
            network = Network.load(file := folder / entry["file"])
            if (share := entry.get(f"selection_{metric}")) is None:
                metric = "reward"
            score = reward if share is None else share * (100 if metric in SHARES else 1)
            sizes = len(used_features(network)), entry.get("objective", network.num_connections)
            found.append(
                Candidate(file, network, reward, score, *sizes, entry.get("follows_teacher"))
            )
    if not found:
        raise InputError(f"the front in {folder} was not scored; `wann resume` scores it")
    classes = (summary["champion"] or {}).get("splits", {}).get("train", {}).get("classes", ())
    is_asked_for = summary["champion"] and "chosen_by" in summary["champion"]
    hides = metric == "accuracy" and not is_asked_for and is_rare([c["rows"] for c in classes])
    rows = _ROWS[summary["selection"].get("split", "train")]
    rows = _ROWS["validation"] if metric.startswith("own_") else rows
    is_lower = summary.get("lower_is_better", False) and metric != "reward"
    where = "what selected it" if metric == "reward" else rows
    return Front(found, metric, where, hides, summary.get("objective", "connections"), is_lower)


def chosen_among(
    front: Front,
    within: float | None = None,
    max_connections: int | None = None,
    max_columns: int | None = None,
    max_objective: float | None = None,
) -> Candidate:
    if within is not None and not within >= 0:
        raise InputError(f"within must be 0 or more, not {within}")
    if within is not None and front.hides_a_class:
        raise InputError(
            "this front was scored by accuracy, which hides its rare class; `wann resume` scores it"
            " again"
        )
    fitting = front.candidates
    if max_connections is not None:
        sizes = [candidate.network.num_connections for candidate in fitting]
        setting = f"max_connections={max(1, max_connections)}"
        fitting = _at_most(max_connections, sizes, fitting, "connection", setting)
    if max_columns is not None:
        sizes = [candidate.columns for candidate in fitting]
        fitting = _at_most(max_columns, sizes, fitting, "column", "objective=inputs")
    if max_objective is not None:
        if (least := min(candidate.objective for candidate in fitting)) > max_objective:
            raise InputError(
                f"no network of the front has a {front.objective} under {least:g}; search again"
                f" with --set evolution.max_objective={max_objective:g}"
            )
        fitting = [candidate for candidate in fitting if candidate.objective <= max_objective]
    best = max(fitting, key=lambda candidate: candidate.reward)
    if within is None:
        return best
    sign = -1 if front.lower_is_better else 1
    close = (candidate for candidate in fitting if sign * (best.score - candidate.score) <= within)
    return min(close, key=lambda each: (each.objective, each.network.num_connections))


def _at_most(
    most: int, sizes: list[int], candidates: list[Candidate], noun: str, setting: str
) -> list[Candidate]:
    if min(sizes) > most:
        raise InputError(
            f"no network of the front has fewer than {counted(min(sizes), noun)}; search again with"
            f" --set evolution.{setting}"
        )
    return [candidate for candidate, size in zip(candidates, sizes, strict=True) if size <= most]


def choose(
    run: PathLike,
    within: float | None = None,
    max_connections: int | None = None,
    max_columns: int | None = None,
    max_objective: float | None = None,
) -> Network:
    """The best network of a run's front that keeps to the budgets, by the score that selected it.

    Args:
        run: the folder of a search that has ended.
        within: take the smallest network that is within so many points of that best one. A metric
            that is no share, such as mae, counts in its own units.
        max_connections: the most connections that it may have.
        max_columns: the most columns of the table that it may use.
        max_objective: the most that it may have of the search's objective, such as a latency.

    >>> import search
    >>> found = search.evolve("digits", generations=3, workers=0, out="to-choose-from")
    >>> search.choose(found.folder, within=1).num_connections <= found.champion.num_connections
    True
    """
    return chosen_among(
        front_in(Path(run)), within, max_connections, max_columns, max_objective
    ).network
