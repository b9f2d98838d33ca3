"""A learner that takes tasks one at a time."""

import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from wann.arrays import Floats
from wann.continual import features, labelling, storage, stream, wiring
from wann.continual.discriminant import Discriminant
from wann.continual.elastic import ElasticState, TaskRows
from wann.continual.feature_search import first_features
from wann.continual.scoring import Continual
from wann.continual.settings import Growth
from wann.data.given import rows_from
from wann.data.rows import Rows
from wann.data.split import Split
from wann.encoding.inputs import as_pair
from wann.encoding.labels import as_classes, distinct
from wann.encoding.options import Preparation
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.engines.choice import engine_for_continual
from wann.engines.contract import UNSCALED, Engine, EngineName
from wann.errors import InputError, blaming, warn
from wann.files import PathLike
from wann.functions.imports import without_imports
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.settings import Settings
from wann.tasks.assembly import encoded_as
from wann.tasks.dataset import Dataset
from wann.tasks.sequences import require_classes
from wann.threads import one_blas_thread
from wann.using.prediction import predict

_USUAL_HIDDEN = (100,)


@dataclass(frozen=True)
class TaskResult:
    """How learning a task went. Loss and accuracy are on its held-out rows, after training."""

    loss: float
    accuracy: float
    penalty: float
    expansions: int
    engine: str


class _Options(Settings):
    settings: Continual
    growth: Growth | None
    seed: int = Field(ge=0)
    engine: EngineName
    metadata: dict[str, Any]
    preprocessing: Preprocessing | None = None
    task_outputs: tuple[tuple[int, ...], ...] = ()


class Learner:
    """Learns tasks, or a stream of rows, without going back to the earlier ones.

    Args:
        network: EWC trains it, from Xavier weights if it has none, and a discriminant reads its
            neurons. With None, EWC gets 100 hidden neurons, and a discriminant finds features.
        settings: how it learns. By default `Continual()`, or without a network the class scenario.
        growth: when EWC's network grows. None keeps the size fixed.
        seed, engine, use_cuda: as for `evaluate`.

    >>> import wann
    >>> learner = wann.Learner()
    >>> learner.learn_rows([[1.0], [1.2], [3.0], [3.3]], ["small", "small", "large", "large"])
    >>> learner.learn_rows([[9.0], [9.5]], ["huge", "huge"])
    >>> wann.predict_labels(learner.network, [[1.1], [9.2]]).tolist()
    ['small', 'huge']
    """

    def __init__(
        self,
        network: Network | None = None,
        settings: Continual | None = None,
        growth: Growth | None = None,
        seed: int = 0,
        engine: str = "auto",
        use_cuda: bool = False,
    ) -> None:
        self.settings = settings or Continual(scenario="task" if network else "class")
        self.growth, self.seed, self.engine, self.use_cuda = growth, seed, engine, use_cuda
        self.metadata: dict[str, Any] = {}
        """JSON values that are saved with the learner."""
        self.preprocessing: Preprocessing | None = None
        """With all its classes. In the task scenario, each task has its own and this is None."""
        self.task_outputs: tuple[tuple[int, ...], ...] = ()
        """For each task, the output of each of its classes."""
        self.state: ElasticState | Discriminant | None = None
        if self.settings.method == "discriminant":
            if growth:
                raise InputError("growth is for EWC; a discriminant has features_per_class")
            if network:
                neurons = features.features_of(wiring.with_weights(network, seed))
                self.state = Discriminant.none(neurons)
        elif network:
            if network.scans:
                raise InputError("EWC cannot train a network that scans; use the discriminant")
            self.state = ElasticState.none(network, seed)

    @property
    def num_tasks(self) -> int:
        return len(self.task_outputs)

    @cached_property
    def network(self) -> Network:
        """An ordinary network with its encoding. In the task scenario, see `network_for`."""
        if isinstance(self.state, ElasticState):
            return self.state.network.with_preprocessing(self.preprocessing)
        if self.state is None or not self.num_tasks:
            raise InputError("the learner has learnt nothing yet")
        with one_blas_thread():
            network = self.state.solved(self.settings.features_per_class)
        return network.with_preprocessing(self.preprocessing)

    @property
    def num_weights(self) -> int:
        """All that answering every task takes: the shared weights, and each head."""
        if not (isinstance(self.state, ElasticState) and self.settings.scenario == "task"):
            return self.network.num_connections if self.num_tasks else 0
        shared = int((~wiring.in_head(self.network)).sum())
        return shared + sum(len(head.weights) for head in self.state.heads)

    @property
    def kept_bytes(self) -> dict[str, int]:
        """Of all that it needs to go on learning, by kind."""
        encoding = {"encoding": len(self.preprocessing.as_json)} if self.preprocessing else {}
        return storage.sizes(self.state) | encoding

    def learn(self, data: Dataset) -> TaskResult:
        """Learn the next task. Its validation split, or else its training rows, are held out to
        give the Fisher and to judge the need for growth. At the size limit, an attempt stands.
        """
        penalty, expansions = self.take(data)
        loss, accuracy = self.loss_and_accuracy(data.validation or data.train, self.num_tasks - 1)
        return TaskResult(loss, accuracy, penalty, expansions, self._engine.name)

    def take(self, data: Dataset) -> tuple[float, int]:
        """As `learn`, without measuring. It gives the penalty and the number of expansions."""
        after = copy.copy(self)
        figures = after._take(data)
        self.__dict__ = vars(after)
        return figures

    def learn_rows(self, x: Any, y: Any = None, **settings: Any) -> None:
        """Learn rows as you have them, with any new classes and categories.

        `x` and `y` are as for `Dataset`, and `settings` are keys of a config's `data` section.
        """
        with blaming("learn_rows"):
            options = Preparation(**{"task": "classification"} | settings)
        rows, after = rows_from(x, y, options, self.preprocessing), copy.copy(self)
        known, rows = after.adapt_to(rows, options)
        [rows] = encoded_as(known, {"train": rows}, options)[0].values()
        warn(rows.warnings)
        after._take(Dataset.prepared({"train": (rows, None)}, known, "the rows"))
        self.__dict__ = vars(after)

    def adapt_to(
        self, rows: Rows, options: Preparation, pictures: Pictures | None = None
    ) -> tuple[Preprocessing, Rows]:
        """Gain inputs for the rows' new categories. It gives their encoding, and those to learn."""
        if self.settings.scenario == "task":
            raise InputError("a stream of rows needs the scenario class or domain")
        if self.preprocessing is None:
            return stream.first_encoding(rows, options, pictures)
        if isinstance(self.state, Discriminant):
            known, places = stream.with_new_categories(self.preprocessing, rows)
            if None in places:
                rng = generator(self.seed, Stream.GROWTH, len(places))
                self.state = self.state.with_more_inputs(places, rng)
                vars(self).pop("network", None)
            self.preprocessing = known
        labels = distinct(as_classes(rows.y))[0].tolist()
        return stream.with_new_classes(self.preprocessing, labels), rows

    def _take(self, data: Dataset) -> tuple[float, int]:
        require_classes(data)
        vars(self).pop("network", None)
        state, method = self.state or self._first_state(data), self.settings
        network = state.features if isinstance(state, Discriminant) else state.network
        has_own_head = isinstance(state, ElasticState) and method.scenario == "task"
        lacks_outputs = has_own_head and data.num_outputs > network.num_outputs
        if method.scenario == "task":
            first = len(state.counts) if isinstance(state, Discriminant) else 0
            outputs, count = first + np.arange(data.num_outputs), first + data.num_outputs
        else:
            known, outputs = labelling.with_task(self.preprocessing, data, method.scenario)
            self.preprocessing, count = known, known.num_outputs
        if data.num_inputs != network.num_inputs or lacks_outputs:
            raise InputError(
                f"the learner has {network.num_inputs} inputs and {network.num_outputs} outputs,"
                f" but {data.name} needs {data.num_inputs} and {data.num_outputs}"
            )
        train, held_out = (
            Split(rows.x, outputs[rows.y].astype(np.int32))
            for rows in (data.train, data.validation or data.train)
        )
        rows, penalty, expansions = TaskRows(self.num_tasks, train, held_out), 0.0, 0
        if isinstance(state, Discriminant):
            with one_blas_thread():
                self.state = state.with_rows(train, count, self._engine)
        else:
            state = state if has_own_head else state.with_num_outputs(count)
            penalty, expansions = self._train(state, rows)
        self.task_outputs = *self.task_outputs, tuple(outputs.tolist())
        return penalty, expansions

    def _first_state(self, data: Dataset) -> ElasticState | Discriminant:
        if self.settings.method == "ewc":
            dense = wiring.dense_network(data.num_inputs, _USUAL_HIDDEN, data.num_outputs)
            return ElasticState.none(dense, self.seed)
        rng, shape = generator(self.seed, Stream.FIRST_NETWORKS), data.preprocessing.grid
        with one_blas_thread():
            return Discriminant.none(
                first_features(data.x, shape, self.settings, rng, self._engine)
            )

    def _train(self, state: ElasticState, rows: TaskRows) -> tuple[float, int]:
        given, growth, expansions = (self.settings, self.seed, self._engine), self.growth, 0
        tried = state.attempt(rows, *given)
        while growth and _should_grow(state.network, tried.accuracy, growth):
            state = state.grown(growth.scale_factor, self.seed, self.settings.scenario != "task")
            tried, expansions = state.attempt(rows, *given), expansions + 1
        self.state = state.consolidated(tried.network, rows, *given)
        return tried.penalty, expansions

    def grow(self, scale_factor: int = 2) -> None:
        """Multiply EWC's hidden neurons. The penalty and the old tasks' answers stay the same."""
        if not isinstance(self.state, ElasticState):
            raise InputError("only a network that learns by EWC can be made to grow")
        factor = Growth(scale_factor=scale_factor).scale_factor
        self.state = self.state.grown(factor, self.seed, self.settings.scenario != "task")
        vars(self).pop("network", None)

    def network_for(self, task: int | None = None) -> Network:
        """An ordinary network that answers one task, counted from 0.

        In the scenarios domain and class there is one for all, and no task need be given.
        """
        has_heads = self.settings.scenario == "task"
        if task is None and not has_heads:
            return self.network
        if task is None or not 0 <= task < self.num_tasks:
            raise InputError(
                f"there is no task {task}: {self.num_tasks} are learnt, counted from 0"
            )
        if not has_heads:
            return self.network
        if isinstance(self.state, ElasticState):
            return self.state.network_for(task)
        return self.network.with_outputs(self.task_outputs[task])

    def predict(self, x: Any, task: int | None = None) -> Floats:
        """The outputs, as `wann.predict` gives them."""
        return predict(self.network_for(task), x, engine=self._engine.name)

    def accuracy(self, rows: Any, task: int) -> float:
        """On a pair (x, y), such as that task's `test` split. 0 if the outputs overflow."""
        return self.loss_and_accuracy(rows, task)[1]

    def loss_and_accuracy(self, rows: Any, task: int) -> tuple[float, float]:
        """As `accuracy`, and the cross-entropy."""
        network = self.network_for(task).with_preprocessing(None)
        has_heads, outputs = self.settings.scenario == "task", np.array(self.task_outputs[task])
        count = network.num_outputs if has_heads else len(outputs)
        data = Dataset(*as_pair(rows), num_classes=count)
        if data.num_inputs != network.num_inputs:
            raise InputError(f"the rows have {data.num_inputs} inputs, not {network.num_inputs}")
        split = Split(data.x, data.y if has_heads else outputs[data.y].astype(np.int32))
        loss, accuracy = self._engine.classify(Population.of([network]), UNSCALED, split)
        return loss.item(), accuracy.item() if np.isfinite(loss) else 0.0

    def save(self, path: PathLike) -> None:
        """Write it as HDF5, since a dense network has a million weights."""
        options = _Options(**{name: getattr(self, name) for name in _Options.model_fields})
        storage.write(Path(path), self.state, options.model_dump_json())

    @classmethod
    def load(cls, path: PathLike, use_cuda: bool = False) -> Self:
        """Read what `save` wrote."""
        with blaming(path), without_imports():
            state, text = storage.read(Path(path))
            saved = _Options.model_validate_json(text)
        learner = cls(None, saved.settings, saved.growth, saved.seed, saved.engine, use_cuda)
        learner.state, learner.metadata = state, saved.metadata
        learner.preprocessing, learner.task_outputs = saved.preprocessing, saved.task_outputs
        if (
            isinstance(state, ElasticState) and not saved.task_outputs
        ):  # Older files have only heads.
            learner.task_outputs = (tuple(range(state.network.num_outputs)),) * len(state.heads)
        return learner

    @property
    def _engine(self) -> Engine:
        return engine_for_continual(self.engine, self.use_cuda)


def _should_grow(network: Network, accuracy: float, growth: Growth) -> bool:
    size = wiring.size_after_growth(network, growth.scale_factor)
    can_grow = network.num_connections < size <= growth.max_connections
    return can_grow and accuracy < growth.accuracy_threshold
