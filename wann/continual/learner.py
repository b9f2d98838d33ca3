"""A learner that takes tasks one at a time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from wann.arrays import Floats
from wann.continual import storage, wiring
from wann.continual.scoring import Continual
from wann.continual.state import LearnerState, attempt, consolidate
from wann.encoding.inputs import as_pair
from wann.engines.choice import engine_for_continual
from wann.engines.contract import EngineName
from wann.errors import InputError, blaming
from wann.files import PathLike
from wann.functions.imports import without_imports
from wann.network.network import Network
from wann.scoring.evaluation import evaluate
from wann.scoring.untrained import FixedWeights
from wann.settings import Settings
from wann.tasks.dataset import Dataset
from wann.tasks.sequences import require_classes
from wann.using.prediction import predict


class Growth(Settings):
    """While a new task's held-out accuracy is under the threshold, roll back, grow and retry.

    >>> import wann
    >>> demanding = wann.Growth(accuracy_threshold=1, max_connections=400)
    >>> learner = wann.Learner(wann.dense_network(64, [1], 10), growth=demanding)
    >>> learner.learn(wann.load_dataset("digits")).expansions, learner.network.num_hidden
    (2, 4)
    """

    accuracy_threshold: float = Field(0.9, gt=0, le=1)
    """Below this accuracy, a task is learnt again by a larger network.

    Without this section, the size is fixed.
    """
    scale_factor: int = Field(2, ge=2, le=16)
    """Each growth multiplies the number of hidden neurons by this."""
    max_connections: int = Field(2_000_000, ge=1, le=wiring.MAX_DENSE_CONNECTIONS)
    """The network grows to at most this many connections, counted with one head."""


class DivergenceError(ArithmeticError):
    """A task's loss was not finite, or above 1000. The learner is as it was before the task."""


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


class Learner:
    """Learns tasks one after another by EWC. It must be told which task a row belongs to.

    Each task has a *head* of its own, which is the connections into the outputs.

    Args:
        network: any topology. Without weights it gets Xavier ones.
        settings: how it learns. By default, `Continual()`.
        growth: when it grows. None keeps the size fixed.
        seed, engine, use_cuda: as for `evaluate`.

    >>> import wann
    >>> tasks = wann.SplitByClass(wann.load_dataset("digits"))
    >>> learner = wann.Learner(wann.dense_network(64, [16], 2), wann.Continual(num_epochs=50))
    >>> results = [learner.learn(tasks.task(number)) for number in range(2)]
    >>> learner.accuracy(tasks.task(0).test, task=0) > 0.9
    True
    """

    def __init__(
        self,
        network: Network,
        settings: Continual | None = None,
        growth: Growth | None = None,
        seed: int = 0,
        engine: str = "auto",
        use_cuda: bool = False,
    ) -> None:
        if network.scans:
            raise InputError("a learner cannot take a network that scans a signal or an image")
        self.settings, self.growth = settings or Continual(), growth
        self.seed, self.engine, self.use_cuda = seed, engine, use_cuda
        self.metadata: dict[str, Any] = {}
        """JSON values that are saved with the learner."""
        self.state = LearnerState.none(network, seed)

    @property
    def num_tasks(self) -> int:
        return len(self.state.heads)

    @property
    def network(self) -> Network:
        """At its present size, with the latest task's head."""
        return self.state.network

    @property
    def num_weights(self) -> int:
        """All that answering every task takes: the shared weights, and each head."""
        shared = int((~wiring.in_head(self.network)).sum())
        return shared + sum(len(head.weights) for head in self.state.heads)

    def learn(self, data: Dataset) -> TaskResult:
        """Learn the next task. Its validation split, or else its training rows, are held out to
        give the Fisher and to judge the need for growth. At the size limit, an attempt stands.
        """
        network = self.network
        require_classes(data)
        if data.num_inputs != network.num_inputs or data.num_outputs > network.num_outputs:
            raise InputError(
                f"the learner has {network.num_inputs} inputs and {network.num_outputs} outputs,"
                f" but {data.name} needs {data.num_inputs} and {data.num_outputs}"
            )
        state, expansions = self.state, 0
        engine = engine_for_continual(self.engine, self.use_cuda)
        while True:
            [tried] = attempt([state], data, self.settings, self.seed, engine)
            if tried.failure:
                raise DivergenceError(tried.failure)
            if self.growth is None or not _should_grow(state.network, tried.accuracy, self.growth):
                break
            state = state.grown(self.growth.scale_factor, self.seed)
            expansions += 1
        self.state = consolidate(state, tried.weights, data, self.settings, self.seed, engine)
        return TaskResult(tried.loss, tried.accuracy, tried.penalty, expansions, engine.name)

    def grow(self, scale_factor: int = 2) -> None:
        """Multiply the hidden neurons. The penalty and the old tasks' answers stay the same."""
        self.state = self.state.grown(Growth(scale_factor=scale_factor).scale_factor, self.seed)

    def network_for(self, task: int) -> Network:
        """An ordinary network that answers one task, counted from 0."""
        if not 0 <= task < self.num_tasks:
            raise InputError(
                f"there is no task {task}: {self.num_tasks} are learnt, counted from 0"
            )
        return self.state.network_for(task)

    def predict(self, x: Any, task: int) -> Floats:
        """The outputs for one task, as rows x outputs."""
        return predict(self.network_for(task), x, engine=self._engine_name)

    def accuracy(self, rows: Any, task: int) -> float:
        """On a pair (x, y), such as a data set's `test`. 0 if the outputs overflow."""
        network = self.network_for(task)
        data = Dataset(*as_pair(rows), num_classes=network.num_outputs)
        [score] = evaluate([network], data, FixedWeights(), 0, self._engine_name, self.use_cuda)
        return score.accuracy or 0.0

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
        learner = cls(
            state.network, saved.settings, saved.growth, saved.seed, saved.engine, use_cuda
        )
        learner.state, learner.metadata = state, saved.metadata
        return learner

    @property
    def _engine_name(self) -> str:
        return engine_for_continual(self.engine, self.use_cuda).name


def _should_grow(network: Network, accuracy: float, growth: Growth) -> bool:
    size = wiring.size_after_growth(network, growth.scale_factor)
    can_grow = network.num_connections < size <= growth.max_connections
    return can_grow and accuracy < growth.accuracy_threshold
