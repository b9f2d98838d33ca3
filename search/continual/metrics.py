"""The record of a continual run, and its file `metrics.h5`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from wann import Learner, hdf5
from wann.continual.elastic import ElasticState
from wann.continual.learner import TaskResult
from wann.continual.wiring import in_head
from wann.errors import blaming
from wann.files import Format

_FORMAT = Format("wann.metrics")
_KINDS = {
    # The strain metrics, named as in the original expandable-EWC code.
    "post_training_loss": np.float64,
    "ewc_pen": np.float64,
    "fisher_total": np.float64,
    "fisher_average": np.float64,
    "fisher_st_dev": np.float64,
    "fisher_max": np.float64,
    "expansions": np.int64,
    "hidden_neurons": np.int64,
    "seconds": np.float64,
    "engine": np.bytes_,
}


@dataclass
class Metrics:
    """A row per task that has been learnt."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    failure: int = 0
    """The task that diverged, counted from 1, or 0."""

    def record(
        self, learner: Learner, result: TaskResult, accuracy: list[float], seconds: float
    ) -> None:
        fisher = np.zeros(0, np.float32)
        if isinstance(state := learner.state, ElasticState):
            fisher = state.penalty.fisher
            fisher = fisher[~in_head(state.network)] if state.heads else fisher
        values = fisher.astype(float) if len(fisher) else np.zeros(1)
        self.rows.append(
            {
                "post_training_loss": result.loss,
                "ewc_pen": result.penalty,
                "fisher_total": values.sum(),
                "fisher_average": values.mean(),
                "fisher_st_dev": values.std(),
                "fisher_max": values.max(),
                "fisher_information": fisher,
                "expansions": result.expansions,
                "hidden_neurons": learner.network.num_hidden,
                "seconds": seconds,
                "engine": result.engine,
                "accuracy": accuracy,
            }
        )

    def scalars(self) -> list[dict[str, Any]]:
        return [row | {"mean_accuracy": float(np.mean(row["accuracy"]))} for row in self.rows]

    def figures(self) -> dict[str, Any]:
        """As JSON values. A task's forgetting is its best earlier accuracy less its final one."""
        table = [row["accuracy"] for row in self.rows]
        forgetting = [
            max(row[task] for row in table[task:-1]) - table[-1][task]
            for task in range(len(table) - 1)
        ]
        return {
            "tasks_learnt": len(table),
            "accuracy": table,
            "mean_accuracy": float(np.mean(table[-1])) if table else None,
            "forgetting": float(np.mean(forgetting)) if forgetting else None,
            "failure": self.failure,
            **{name: self.column(name) for name in ("expansions", "hidden_neurons", "engine")},
            "seconds": sum(self.column("seconds")),
        }

    def save(self, *paths: Path) -> None:
        count = len(self.rows)
        accuracy = np.full((count, count), np.nan)
        with hdf5.writing(_FORMAT, *paths) as file:
            for name, kind in _KINDS.items():
                file[name] = np.array(self.column(name), kind)
            ragged = file.create_dataset("fisher_information", count, hdf5.ragged(np.float32))
            for task, row in enumerate(self.rows):
                ragged[task] = row["fisher_information"]
                accuracy[task, : task + 1] = row["accuracy"]
            file["accuracy"], file["failure"] = accuracy, self.failure

    @classmethod
    def load(cls, path: Path, num_tasks: int | None = None) -> Self:
        """The first `num_tasks` rows, with no failure: the next task is to be tried again."""
        with blaming(path), hdf5.reading(path, _FORMAT) as file:
            columns = {name: file[name][()].tolist() for name in (*_KINDS, "accuracy")}
            fishers = file["fisher_information"][:num_tasks]
        rows = [
            {name: values[task] for name, values in columns.items()} for task in range(len(fishers))
        ]
        for task, (row, fisher) in enumerate(zip(rows, fishers, strict=True)):
            row.update(
                fisher_information=fisher,
                accuracy=row["accuracy"][: task + 1],
                engine=row["engine"].decode(),
            )
        return cls(rows)

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows]
