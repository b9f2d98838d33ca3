"""Sequences of classification tasks. A task's rows are made when they are asked for."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from wann.arrays import Indices
from wann.data.named import NAMES
from wann.data.split import Split, SplitName
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError
from wann.randomness import Stream, generator
from wann.tasks.dataset import Dataset
from wann.tasks.task import Outcomes, Task


def require_classes(data: Dataset) -> None:
    if data.is_regression:
        raise InputError(f"continual learning needs classes, and {data.name} is a regression")
    if data.train.weights is not None:
        raise InputError(f"continual learning cannot weigh rows or classes, as {data.name} does")


def permutation(num_inputs: int, percent: float, task: int, seed: int) -> Indices:
    order, rng = np.arange(num_inputs), generator(seed, Stream.PERMUTATIONS, task)
    moved = rng.choice(num_inputs, round(percent / 100 * num_inputs) if task else 0, replace=False)
    order[moved] = rng.permutation(moved)
    return order


def classes_of_task(num_classes: int, per_task: int, task: int, seed: int | None) -> Indices:
    order = np.arange(num_classes)
    if seed is not None:
        generator(seed, Stream.PERMUTATIONS).shuffle(order)
    return np.sort(order[task * per_task : (task + 1) * per_task])


def of_some_classes(known: Preprocessing, places: Indices) -> Preprocessing:
    return known.changed(classes=[(known.classes or ())[at] for at in places], positive=None)


ONLY_CONTINUAL = (
    "Continual and a sequence of tasks, such as Permuted(data), go only with each other"
)


class TaskSequence(Task, ABC):
    metric, section = "accuracy", "tasks"
    num_tasks: int
    datasets: Sequence[Dataset] = ()
    """Those that the tasks are made from."""

    @abstractmethod
    def split(self, task: int, name: SplitName, seed: int) -> Split | None:
        """One split of one task, counted from 0."""

    def encoding_of(self, task: int, seed: int) -> Preprocessing:
        """With the labels of the task's classes, by which a learner with one head tells them."""
        return Preprocessing(classes=tuple(range(self.num_outputs)))

    def checksum(self) -> int:
        return zlib.crc32(repr([self.num_tasks, *(d.checksum() for d in self.datasets)]).encode())

    def outcomes(self, *_: Any, **__: Any) -> Outcomes:
        raise InputError(ONLY_CONTINUAL)

    def required_split(self, task: int, name: SplitName, seed: int) -> Split:
        if (split := self.split(task, name, seed)) is None:
            raise InputError(f"task {task + 1} of {self.name} has no {name} split")
        return split

    def task(self, task: int, seed: int = 0) -> Dataset:
        """One task as a data set, counted from 0."""
        if not 0 <= task < self.num_tasks:
            raise IndexError(f"{self.name} has tasks 0 to {self.num_tasks - 1}, not {task}")
        data = Dataset(
            *self.required_split(task, "train", seed),
            validation=self.split(task, "validation", seed),
            test=self.split(task, "test", seed),
            num_classes=self.num_outputs,
            name=f"task {task + 1} of {self.name}",
        )
        data.preprocessing = self.encoding_of(task, seed)
        return data


class Permuted(TaskSequence):
    """A sequence of tasks: the data as it is, and then with its features shuffled anew for each.

    Args:
        data: a classification.
        num_tasks: the first one included.
        percent: of the features, which are shuffled.

    >>> import wann
    >>> wann.Permuted(wann.load_dataset("digits"), num_tasks=3).task(2).num_inputs
    64
    """

    def __init__(self, data: Dataset, num_tasks: int = 10, percent: float = 100) -> None:
        require_classes(data)
        if num_tasks < 1 or not 0 <= percent <= 100:
            raise InputError(f"cannot make {num_tasks} tasks with {percent}% of features permuted")
        self.name, self.num_tasks = f"permuted {data.name}", num_tasks
        self.num_inputs, self.num_outputs = data.num_inputs, data.num_outputs
        self.datasets, self._percent = [data], percent

    def permutation(self, task: int, seed: int = 0) -> Indices:
        """The task's features are `x[:, permutation]`."""
        return permutation(self.num_inputs, self._percent, task, seed)

    def encoding_of(self, task: int, seed: int) -> Preprocessing:
        return Preprocessing(classes=self.datasets[0].preprocessing.classes)

    def split(self, task: int, name: SplitName, seed: int) -> Split | None:
        split = self.datasets[0].splits.get(name)
        return split and Split(split.x.take(self.permutation(task, seed), axis=1), split.y)


class SplitByClass(TaskSequence):
    """A sequence of tasks, each of which has the next few classes, relabelled from 0.

    Args:
        data: a classification.
        classes_per_task: a divisor of its number of classes.
        shuffle: whether the seed chooses the order of the classes.

    >>> import wann
    >>> wann.SplitByClass(wann.load_dataset("digits")).num_tasks
    5
    """

    def __init__(self, data: Dataset, classes_per_task: int = 2, shuffle: bool = False) -> None:
        require_classes(data)
        if classes_per_task < 2 or data.num_outputs % classes_per_task:
            raise InputError(
                f"the {data.num_outputs} classes of {data.name} cannot be split into tasks of"
                f" {classes_per_task}; choose a divisor of at least 2"
            )
        self.name, self.num_tasks = f"split {data.name}", data.num_outputs // classes_per_task
        self.num_inputs, self.num_outputs = data.num_inputs, classes_per_task
        self.datasets, self._shuffle = [data], shuffle

    def encoding_of(self, task: int, seed: int) -> Preprocessing:
        return of_some_classes(self.datasets[0].preprocessing, self._classes(task, seed))

    def split(self, task: int, name: SplitName, seed: int) -> Split | None:
        if (split := self.datasets[0].splits.get(name)) is None:
            return None
        rows = np.isin(split.y, classes := self._classes(task, seed))
        y = classes.searchsorted(split.y[rows]).astype(split.y.dtype)
        return Split(split.x[rows], y) if rows.any() else None

    def _classes(self, task: int, seed: int) -> Indices:
        count = self.datasets[0].num_outputs
        return classes_of_task(count, self.num_outputs, task, seed if self._shuffle else None)


class TaskList(TaskSequence):
    """A sequence of your own data sets. There are as many outputs as the largest has classes.

    Args:
        datasets: classifications with one number of features, in the order of learning.

    >>> import wann
    >>> tasks = [wann.Dataset([[0], [1], [2]], y) for y in ([0, 1, 1], [0, 1, 2])]
    >>> wann.TaskList(tasks).num_outputs
    3
    """

    def __init__(self, datasets: Sequence[Dataset]) -> None:
        for data in datasets:
            require_classes(data)
        widths = [data.num_inputs for data in datasets]
        if len(set(widths)) != 1:
            raise InputError(f"the tasks need one number of features, and have {widths}")
        self.name, self.num_tasks = "the list of tasks", len(datasets)
        self.num_inputs, self.num_outputs = widths[0], max(data.num_outputs for data in datasets)
        self.datasets = list(datasets)

    def encoding_of(self, task: int, seed: int) -> Preprocessing:
        data, names = self.datasets[task], {data.name for data in self.datasets}
        if len(names) == 1 or data.name not in NAMES:
            return data.preprocessing
        # A 3 in one of the known sets is not the 3 of another.
        labels = [f"{data.name} {label}" for label in data.preprocessing.classes or ()]
        return data.preprocessing.changed(classes=labels)

    def split(self, task: int, name: SplitName, seed: int) -> Split | None:
        return self.datasets[task].splits.get(name)
