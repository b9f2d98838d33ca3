"""What `wann continual` saves with a learner, and the networks that this lets it hand out."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from search.config.changes import Change, changes_between
from search.config.schema import Config
from search.continual import learner_file
from search.run import same_rows
from wann import InputError, Learner, Network, Preprocessing
from wann.errors import blaming
from wann.functions.imports import without_imports
from wann.settings import Settings
from wann.tasks.sequences import TaskSequence, classes_of_task, of_some_classes, permutation


class Origin(Settings):
    config: Config
    changes: tuple[Change, ...] = ()
    preprocessing: tuple[Preprocessing, ...] = ()
    """Of each data set that the tasks are made from."""

    @classmethod
    def of(cls, config: Config, tasks: TaskSequence, changes: tuple[Change, ...] = ()) -> Self:
        known = tuple(data.preprocessing for data in tasks.datasets)
        return cls(config=config, changes=changes, preprocessing=known)

    @classmethod
    def saved_with(cls, learner: Learner, path: Path) -> Self:
        with blaming(f"{path} was not written by `wann continual`"), without_imports():
            stored = learner.metadata.keys() & cls.model_fields.keys()
            return cls.model_validate({key: learner.metadata[key] for key in stored})

    def as_metadata(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"config": self.config.sections()}

    def changes_with(self, config: Config, after: int) -> tuple[Change, ...]:
        movable = same_rows.free_to_change(self.config, config) if self.preprocessing else ()
        old, new = self.config.portable(), config.portable()
        return *self.changes, *changes_between(old, new, after, ["tasks.num_tasks", *movable])


def network_for_task(path: Path, number: int | None) -> Network:
    """The network that answers a task, counted from 1, or all tasks if they share their head.

    That of a run takes rows as its data has them, before any permutation, and gives their labels.
    """
    learner = learner_file.read(path)[0]
    has_heads = learner.settings.scenario == "task"
    number = 1 if number is None and learner.num_tasks == 1 else number
    if (number is None and has_heads) or (number or 1) > learner.num_tasks:
        raise InputError(
            f"{path} has learnt {learner.num_tasks} tasks; say which one answers with --task,"
            " counted from 1"
        )
    network = learner.network_for(task := (number or 1) - 1)
    if "config" not in learner.metadata:
        return network.with_metadata(
            {key: learner.metadata[key] for key in learner.metadata.keys() & {"data"}}
        )
    origin = Origin.saved_with(learner, path)
    tasks, known = origin.config.tasks, origin.preprocessing
    assert tasks is not None
    if not has_heads and tasks.kind != "permuted":
        return network
    known = (
        known or Origin.of(origin.config, same_rows.tasks_again(origin.config, ())).preprocessing
    )
    encoding, sources = known[task if tasks.kind == "list" else 0], np.arange(network.num_inputs)
    if tasks.kind == "permuted":
        sources = permutation(network.num_inputs, tasks.percent, task, learner.seed)
    if tasks.kind == "split":
        seed = learner.seed if tasks.shuffle_classes else None
        classes = classes_of_task(encoding.num_outputs, tasks.classes_per_task, task, seed)
        encoding = of_some_classes(encoding, classes)
    network = network.with_preprocessing(None).with_outputs(range(encoding.num_outputs))
    if tasks.kind == "permuted":
        network = network.with_inputs(sources.argsort().tolist())
    return network.with_preprocessing(encoding)
