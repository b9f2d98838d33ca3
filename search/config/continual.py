"""The config sections that only continual learning has."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from wann import (
    Dataset,
    InputError,
    Network,
    Permuted,
    SplitByClass,
    TaskList,
    dense_network,
)
from wann.continual.settings import Method
from wann.continual.stream import unclipped
from wann.encoding.preprocessing import OF_INPUTS
from wann.files import absolute
from wann.functions.activations import AnyActivation
from wann.settings import Settings
from wann.tasks.data_source import DataSource
from wann.tasks.sequences import TaskSequence

KEYS_OF_KIND = {
    "permuted": ("num_tasks", "percent"),
    "split": ("classes_per_task", "shuffle_classes"),
    "list": ("datasets",),
}


class Tasks(Settings):
    """How the tasks are made: from the `data` section, or for a list from `datasets`."""

    kind: Literal["permuted", "split", "list"] = "permuted"
    """The tasks are permuted copies of the data, a split of its classes, or a list.

    The values are permuted, split and list.
    """
    num_tasks: int = Field(10, ge=1, le=10_000)
    """The number of permuted tasks. The first is the data as it is."""
    percent: float = Field(100.0, ge=0, le=100)
    """This percentage of the features is shuffled anew for each task."""
    classes_per_task: int = Field(2, ge=2)
    """This many consecutive classes form a task, and are relabelled from 0."""
    shuffle_classes: bool = False
    """With true, the seed chooses the order of those classes."""
    datasets: tuple[DataSource, ...] = ()
    """A list of tasks has a data section for each of them.

    An example is [{name: mnist}, {name: fashion-mnist}]. All must have the same number of features.
    For your own arrays, use wann.TaskList.
    """

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        for key in self.model_dump(exclude_defaults=True).keys() - {"kind"}:
            if key not in KEYS_OF_KIND[self.kind]:
                raise InputError(f"{key} does not apply to tasks of the kind '{self.kind}'")
        if self.kind == "list" and not self.datasets:
            raise InputError("the kind 'list' needs datasets")
        return self

    def sources(self, data: DataSource | None) -> tuple[DataSource, ...]:
        return self.datasets or (data or DataSource(),)

    def loaded(self, data: DataSource | None, shares_head: bool) -> TaskSequence:
        """With one head nothing says which task a row is from, so all are encoded as the first."""
        sources = self.sources(data)
        datasets = [source.load() for source in sources]
        if shares_head and len(sources) > 1:
            first = unclipped(datasets[0].preprocessing)
            inputs = {key: getattr(first, key) for key in OF_INPUTS}
            datasets = [
                source.load(data.preprocessing.changed(**inputs)) if source.is_own else data
                for source, data in zip(sources, datasets, strict=True)
            ]
        return self.made_from(datasets)

    def made_from(self, datasets: Sequence[Dataset]) -> TaskSequence:
        if self.kind == "list":
            return TaskList(datasets)
        if self.kind == "split":
            return SplitByClass(datasets[0], self.classes_per_task, self.shuffle_classes)
        return Permuted(datasets[0], self.num_tasks, self.percent)

    def describe(self, data: DataSource) -> str:
        if self.kind == "list":
            return ", then ".join(map(str, self.datasets))
        if self.kind == "split":
            return f"{data} split into tasks of {self.classes_per_task} classes"
        return f"{self.num_tasks} tasks of {data}, {self.percent:g}% permuted"


class StartingNetwork(Settings):
    """What `wann continual` starts from: a saved network, or else a dense one."""

    file: str | None = None
    """Learning starts from this saved network, in place of a dense one."""
    hidden: tuple[PositiveInt, ...] = (20, 20)
    """The widths of the dense network's hidden layers.

    The network has biases, and at most 50 million connections.
    """
    activation: AnyActivation = "relu"
    """The activation of the dense network's hidden layers."""

    @field_validator("file")
    @classmethod
    def _absolute(cls, file: str | None) -> str | None:
        return file and absolute(file)

    @model_validator(mode="after")
    def _file_or_layers(self) -> Self:
        if self.file and self.model_dump(exclude_defaults=True).keys() - {"file"}:
            raise InputError("give either a file, or hidden and activation")
        return self

    def build(self, tasks: TaskSequence, method: Method) -> Network | None:
        """A discriminant finds its own features, unless it is given a file."""
        if self.file is None:
            return None if method.method == "discriminant" else self.dense(tasks)
        network = Network.load(self.file)
        if method.method == "ewc" and method.scenario == "task":
            tasks.require_fit(network)
        elif network.num_inputs != tasks.num_inputs:
            raise InputError(
                f"{self.file} has {network.num_inputs} inputs, and the tasks {tasks.num_inputs}"
            )
        return network

    def dense(self, tasks: TaskSequence) -> Network:
        return dense_network(tasks.num_inputs, self.hidden, tasks.num_outputs, self.activation)
