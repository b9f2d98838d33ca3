"""A learner that takes tasks one at a time."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field

from wann.arrays import Floats
from wann.continual import labelling, methods, storage, stream, wiring
from wann.continual.discriminant import Discriminant
from wann.continual.elastic import ElasticState, TaskRows
from wann.continual.methods import State
from wann.continual.settings import Growth, Method
from wann.continual.stream import Batch
from wann.data.given import rows_from
from wann.data.rows import Rows
from wann.data.seen_rows import TRAIN, SeenRows
from wann.data.split import Split
from wann.encoding.inputs import as_pair, is_frame
from wann.encoding.options import Preparation
from wann.encoding.pictures import Pictures
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import codes_among
from wann.engines.choice import engine_for_continual
from wann.engines.contract import UNSCALED, Engine, EngineName
from wann.errors import InputError, blaming
from wann.files import PathLike
from wann.functions.imports import without_imports
from wann.network.network import Network
from wann.network.population import Population
from wann.randomness import Stream, generator
from wann.settings import Settings
from wann.tasks.dataset import Dataset
from wann.tasks.sequences import require_classes
from wann.threads import one_blas_thread
from wann.using.prediction import feature_matrix, finite_outputs, predict, preprocessing_of


@dataclass(frozen=True)
class TaskResult:
    """How learning a task went. Loss and accuracy are on its held-out rows, after training."""

    loss: float
    accuracy: float
    penalty: float
    expansions: int
    engine: str


class _Options(Settings):
    settings: Method
    growth: Growth | None
    seed: int = Field(ge=0)
    engine: EngineName
    metadata: dict[str, Any]
    preprocessing: Preprocessing | None = None
    first_encoding: Preprocessing | None = None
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
        settings: Method | None = None,
        growth: Growth | None = None,
        seed: int = 0,
        engine: str = "auto",
        use_cuda: bool = False,
    ) -> None:
        self.settings = settings or Method(scenario="task" if network else "class")
        self.growth, self.seed, self.engine, self.use_cuda = growth, seed, engine, use_cuda
        self.metadata: dict[str, Any] = {}
        """JSON values that are saved with the learner."""
        self.preprocessing: Preprocessing | None = None
        """With all its classes. In the task scenario, each task has its own and this is None."""
        self.task_outputs: tuple[tuple[int, ...], ...] = ()
        """For each task, the output of each of its classes. Rows of a stream have none."""
        self.state: State = (
            None if network is None else methods.starting_from(network, self.settings, seed)
        )
        if growth and self.settings.method != "ewc":
            raise InputError("growth is for EWC; a discriminant has features_per_class")
        self.first_encoding = network.preprocessing if network else None
        """That of the network that it was given, until it has one of its own."""
        self._solved: tuple[object, int | None, Network] | None = None

    @property
    def num_tasks(self) -> int:
        return len(self.task_outputs)

    @property
    def network(self) -> Network:
        """An ordinary network with its encoding. In the task scenario, see `network_for`."""
        state, per_class = self.state, self.settings.features_per_class
        if isinstance(state, ElasticState):
            has_heads = self.settings.scenario == "task"
            return state.network.with_preprocessing(None if has_heads else self.encoding)
        if state is None or not self.num_tasks:
            raise InputError("the learner has learnt nothing yet")
        if not (self._solved and self._solved[0] is state and self._solved[1] == per_class):
            with one_blas_thread():
                self._solved = state, per_class, state.solved(per_class)
        return self._solved[2].with_preprocessing(self.preprocessing)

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
        return storage.sizes(self.state) | {"settings and encoding": len(self._options().encode())}

    def learn(self, data: Dataset) -> TaskResult:
        """Learn the next task. Its validation split, or else its training rows, are held out to
        give the Fisher and to judge the need for growth. At the size limit, an attempt stands.
        """
        penalty, expansions = self.add_task(data)
        loss, accuracy = self.loss_and_accuracy(data.validation or data.train, self.num_tasks - 1)
        return TaskResult(loss, accuracy, penalty, expansions, self._engine.name)

    def add_task(self, data: Dataset) -> tuple[float, int]:
        """As `learn`, without measuring. It gives the penalty and the number of expansions."""
        require_classes(data)
        method, known = self.settings, self.preprocessing
        state = self.state or methods.starting_with(data, method, self.seed, self._engine)
        if method.scenario == "task":
            outputs = methods.own_outputs(state, data)
            count = int(outputs[-1]) + 1
        else:
            first = self.encoding
            if first and not (known or data.preprocessing.is_bare):
                labelling.require_encoded_like(first, data)
            known, outputs = labelling.with_task(known, data, method.scenario)
            count = known.num_outputs
        methods.require_fit(state, data, method)
        train, held_out = (
            Split(rows.x, outputs[rows.y].astype(np.int32))
            for rows in (data.train, data.validation or data.train)
        )
        rows = TaskRows(self.num_tasks, train, held_out, count)
        self.state, penalty, expansions = methods.after_task(
            state, rows, method, self.growth, self.seed, self._engine
        )
        self.preprocessing, self.task_outputs = known, (*self.task_outputs, tuple(outputs.tolist()))
        self.first_encoding = None
        return penalty, expansions

    def learn_rows(self, x: Any, y: Any = None, **settings: Any) -> None:
        """Learn rows as you have them, with any new classes and categories.

        `x` and `y` are as for `Dataset`, and `settings` are keys of a config's `data` section.
        """
        with blaming("learn_rows"):
            options = Preparation(**{"task": "classification"} | stream.WITHOUT_SPLITS | settings)
        self.add_rows(self.encoded(rows_from(x, y, options, self.encoding), options))

    @property
    def encoding(self) -> Preprocessing | None:
        """That by which the next rows are read. At first, it is that of its network."""
        first = self.first_encoding
        if self.preprocessing or first is None or first.classes is None or first.is_bare:
            return self.preprocessing
        classes = first.classes if self.settings.method == "ewc" else ()
        return first.without_offsets().changed(classes=classes)

    def encoded(self, rows: Rows, options: Preparation, pictures: Pictures | None = None) -> Batch:
        """For `add_rows`. The learner stays as it is."""
        if self.settings.scenario == "task":
            raise InputError("a stream of rows needs the scenario class or domain")
        may_widen = self.settings.method == "discriminant"
        return stream.batch_of(rows, options, self.encoding, pictures, may_widen)

    def add_rows(self, batch: Batch) -> None:
        """They count as one task."""
        after = copy.copy(self)
        if None in batch.places and isinstance(self.state, Discriminant):
            rng = generator(self.seed, Stream.GROWTH, len(batch.places))
            after.state = self.state.with_more_inputs(batch.places, rng)
        seen = SeenRows.unpacked(batch.known.row_hashes or "")
        seen = seen.with_rows(batch.keys, np.full(len(batch.keys.identity), TRAIN))
        batch = batch._replace(known=batch.known.changed(row_hashes=seen.packed()))
        after.preprocessing = batch.known if self.encoding else None
        after.add_task(batch.as_dataset())
        self.state, self.preprocessing = after.state, after.preprocessing
        self.task_outputs, self.first_encoding = (*self.task_outputs, ()), None

    def grow(self, scale_factor: int = 2) -> None:
        """Multiply EWC's hidden neurons. The penalty and the old tasks' answers stay the same."""
        if not isinstance(self.state, ElasticState):
            raise InputError("only a network that learns by EWC can be made to grow")
        factor = Growth(scale_factor=scale_factor).scale_factor
        self.state = self.state.grown(factor, self.seed, self.settings.scenario != "task")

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
        """The outputs, for rows of the kind that it learnt: a data set's inputs, or raw rows."""
        network = self.network_for(task)
        if () in self.task_outputs:
            if any(self.task_outputs) and not (is_frame(x) or preprocessing_of(network).is_plain):
                raise InputError(
                    "it has learnt both data sets and raw rows, so an array could be either. Use"
                    " wann.predict for inputs, or wann.predict_labels for raw rows"
                )
            return finite_outputs(network, feature_matrix(network, x))
        return predict(network, x, engine=self._engine.name)

    def accuracy(self, rows: Any, task: int | None = None) -> float:
        """On a pair (x, y): that task's split, or raw rows and labels after `learn_rows`."""
        if () not in self.task_outputs or (
            task is not None and any(self.task_outputs[task : task + 1])
        ):
            if task is None:
                raise InputError("say which task the rows are from, since its labels count from 0")
            return self.loss_and_accuracy(rows, task)[1]
        x, y = as_pair(rows)
        codes = codes_among(preprocessing_of(self.network).classes or (), np.ravel(y).tolist())
        return float(np.mean(self.predict(x).argmax(axis=1) == codes))

    def loss_and_accuracy(self, rows: Any, task: int) -> tuple[float, float]:
        """On a task's split. The accuracy is 0 if the outputs overflow."""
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
        storage.write(Path(path), self.state, self._options())

    def _options(self) -> str:
        given = {name: getattr(self, name) for name in _Options.model_fields}
        return _Options(**given).model_dump_json()

    @classmethod
    def load(cls, path: PathLike, use_cuda: bool = False) -> Self:
        """Read what `save` wrote."""
        with blaming(path), without_imports():
            state, text = storage.read(Path(path))
            saved = _Options.model_validate_json(text)
        learner = cls(None, saved.settings, saved.growth, saved.seed, saved.engine, use_cuda)
        learner.state, learner.metadata = state, saved.metadata
        learner.first_encoding = saved.first_encoding
        learner.preprocessing, learner.task_outputs = saved.preprocessing, saved.task_outputs
        return learner

    @property
    def _engine(self) -> Engine:
        return engine_for_continual(self.engine, self.use_cuda)
