"""The loop that scores generations and keeps the run folder."""

import contextlib
import math
import time
from collections.abc import Callable, Collection
from typing import Any

from search.config.reading import lifted_limits
from search.config.schema import Config
from search.run import tensorboard
from search.run.checkpoint import Checkpoint
from search.run.ending import has_reached_target, has_spent_budget
from search.run.folder import RunFolder
from search.run.idle_workers import IdleWorkers
from search.run.imitation import TeachersReturn, imitated, smallest_as_good
from search.run.interruption import terminate_as_interrupt, uninterrupted
from search.run.rounds import steps
from search.run.summary import summarise
from search.run.time_limit import SHORTEST_KEPT, NoResultError, TimeLimit
from search.strategies.scan_settings import ScanSettings
from wann import Dataset, deadline
from wann.augmentation.labels import TeacherRows
from wann.randomness import Stream, derived_seed
from wann.tasks.task import Environment, Task
from wann.threads import num_cores
from workers import WorkerPool

Watcher = Callable[[Checkpoint], object]
"""Sees the run before its first generation and after each, or each round. True then stops it."""
Announcer = Callable[[str], None]
"""Hears of long work other than generations."""

# Checkpoints are at least a second apart, and take at most about 3% of the time.
_LEAST_SECONDS_BETWEEN_CHECKPOINTS = 1.0
WORK_PER_CHECKPOINT_TIME = 30
_MOST_THREADS_WITH_HINTS = 2
_SHARE_FOR_IMITATION = 0.4
_SET_BY_TIME = "num_rows", "teacher_effort"


def start(
    config: Config,
    folder: RunFolder,
    watch: Watcher,
    task: Task | None = None,
    started: float | None = None,
    announce: Announcer = lambda _: None,
) -> dict[str, Any]:
    """Run a new search, and give its summary. A mistake is found before anything is written."""
    started = started or time.monotonic()
    folder.require_unused()
    task = task or config.load_task()
    labels = task.teachers_labels if isinstance(task, Dataset) and config.data else None
    config = config if labels is None else config.with_labels_in(folder.path)
    config.require_searchable(task)
    if config.teacher:
        announce("asking the teacher")
    task, rows = config.asked(task)
    checkpoint = first_checkpoint(config, task)
    with _pool(config, task, rows, announce) as pool, folder.locked():
        folder.require_unused()
        if rows:
            folder.write_teacher_rows(rows, labels)
        return drive(checkpoint, pool, folder, watch, started, announce)


def first_checkpoint(config: Config, task: Task) -> Checkpoint:
    if not (config.teacher and isinstance(task, Environment)):
        return Checkpoint.first(config, task)
    seconds = _SHARE_FOR_IMITATION * max(config.run.time_limit or math.inf, SHORTEST_KEPT)
    clones, teachers_return = imitated(config, task, seconds)
    checkpoint = Checkpoint.first(config, task, clones)
    return checkpoint.model_copy(update={"teachers_return": teachers_return})


def resume(
    folder: RunFolder,
    overrides: dict[str, Any],
    watch: Watcher,
    announce: Announcer = lambda _: None,
) -> dict[str, Any]:
    started = time.monotonic()
    folder.require_run()
    with folder.locked():
        checkpoint = folder.read_checkpoint()
        config = _config_to_resume(folder, checkpoint, overrides)
        checkpoint = checkpoint.continued_with(config)
        with _pool(
            config, checkpoint.task_again(), folder.read_teacher_rows(config), announce
        ) as pool:
            return drive(checkpoint, pool, folder, watch, started, announce)


def _config_to_resume(
    folder: RunFolder, checkpoint: Checkpoint, overrides: dict[str, Any]
) -> Config:
    """A run that has ended on its budget gets twice as much, unless that has been edited."""
    overrides, budget = lifted_limits(overrides) | overrides, checkpoint.config.run.budget
    config = folder.read_config(checkpoint.config, overrides)
    has_ended = folder.summary.exists() and has_spent_budget(checkpoint)
    if budget and has_ended and config.run.budget == budget and "run.budget" not in overrides:
        return folder.read_config(checkpoint.config, overrides | {"run.budget": 2 * budget})
    return config


def go_on(
    config: Config, folder: RunFolder, watch: Watcher, task: Task | None, stated: Collection[str]
) -> dict[str, Any]:
    """As `resume`, with a config and perhaps a task that come from Python."""
    started = time.monotonic()
    with folder.locked():
        checkpoint = folder.read_checkpoint()
        if (data := checkpoint.config.data) and data.labels:
            config = config.with_labels_in(folder.path)
        if (then := checkpoint.config.augmentation) and (now := config.augmentation):
            # The first time limit has set these.
            keys = [key for key in _SET_BY_TIME if f"augmentation.{key}" not in stated]
            now = now.model_copy(update={key: getattr(then, key) for key in keys})
            config = config.model_copy(update={"augmentation": now})
        checkpoint = checkpoint.continued_with(config)
        with _pool(
            config, task or checkpoint.task_again(), folder.read_teacher_rows(config)
        ) as pool:
            return drive(checkpoint, pool, folder, watch, started)


def _pool(
    config: Config, task: Task, rows: TeacherRows | None, announce: Announcer = lambda _: None
) -> WorkerPool:
    config.require_searchable(task)
    if config.run.tensorboard:
        tensorboard.require_installed()
    with contextlib.ExitStack() as meanwhile:
        if config.augmentation and config.augmentation.num_rows and not config.teacher:
            announce("making up rows")
            if _trains_on_usual_kernel(config):
                from wann.engines.cpu.ahead import compiling_ahead  # It loads Numba.

                meanwhile.enter_context(compiling_ahead())
        task = config.with_made_up_rows(task, rows)
    return WorkerPool.from_settings(task, config.run, _suits_threads(config, task))


def _trains_on_usual_kernel(config: Config) -> bool:
    training, is_on_cpu = config.training, config.run.engine != "torch" and not config.run.on_gpu
    is_usual = training is not None and not (training.loss or training.needs_formulas)
    return is_on_cpu and is_usual and not isinstance(config.evolution, ScanSettings)


def _suits_threads(config: Config, task: Task) -> bool:
    """Only one thread at a time runs Python, as islands do, and hints in part."""
    if config.evolution.islands > 1 or not config.scoring.stays_in_kernels(task):
        return False
    has_few_cores = num_cores() <= _MOST_THREADS_WITH_HINTS
    return not config.evolution.hinting or (has_few_cores and config.training is not None)


def drive(
    first: Checkpoint,
    pool: WorkerPool,
    folder: RunFolder,
    watch: Watcher,
    started: float | None = None,
    announce: Announcer = lambda _: None,
    on_worker: bool = False,
    is_alone: bool = True,
) -> dict[str, Any]:
    """Go on to the last generation, or to the time limit counted from `started`.

    `on_worker` is as in `steps`, and a run `is_alone` unless others use its pool too.
    """
    checkpoint, run, idle_workers = first, first.config.run, IdleWorkers(pool)
    limit = TimeLimit(run.time_limit, started or time.monotonic(), is_slow=pool.task.is_slow)
    with terminate_as_interrupt(), tensorboard.log(folder.path, run.tensorboard) as log:
        next_save = _save(checkpoint, folder)
        folder.summary.unlink(missing_ok=True)
        try:
            log(checkpoint.rows_from(0), first_step=1)
            watch(checkpoint)
            each_step = steps(first, pool, limit.allows, on_worker)
            with contextlib.closing(each_step):
                for latest in limit.kept_by(each_step, has_result=bool(first.champion)):
                    logged, checkpoint = len(checkpoint.history), latest
                    log(checkpoint.rows_from(logged), first_step=logged + 1)
                    if watch(checkpoint):
                        break
                    if is_alone:
                        idle_workers.watch(checkpoint, time.monotonic())
                    if time.monotonic() >= next_save:
                        next_save = _save(checkpoint, folder)
        finally:
            # Checkpoints are immutable, so whatever ended the loop, this one is whole.
            _save(checkpoint, folder)
        if checkpoint.champion is None:
            raise NoResultError(_why_no_champion(checkpoint, pool))
        announce("measuring the champion and the front")
        checkpoint, beside_teacher = _beside_teacher(checkpoint, pool.task, limit)
        summary, champion, front = summarise(checkpoint, pool, limit)
        summary |= beside_teacher
        with uninterrupted():
            folder.write_champion(checkpoint.model_copy(update={"champion": champion}))
            folder.write_front(front, checkpoint)
            folder.write_summary(summary)
    return summary


def _beside_teacher(
    checkpoint: Checkpoint, task: Task, limit: TimeLimit
) -> tuple[Checkpoint, dict[str, Any]]:
    """The result is the smallest network that does as well. A resumed run goes on from the best."""
    if not (checkpoint.teachers_return and isinstance(task, Environment) and checkpoint.champion):
        return checkpoint, {}
    teachers = TeachersReturn(*checkpoint.teachers_return)
    front = sorted([*checkpoint.search.front, checkpoint.champion], key=lambda found: found.cost)
    smallest = None
    target = checkpoint.config.run.target_return if has_reached_target(checkpoint) else None
    with contextlib.suppress(deadline.OutOfTimeError), limit.for_half_the_rest():
        smallest = smallest_as_good(front, task, teachers, target)
    found, mean = smallest or (checkpoint.champion, None)
    figures = {"return": teachers.mean, "episodes": teachers.episodes, "champions_return": mean}
    return checkpoint.model_copy(update={"champion": found}), {"controller": figures}


def _why_no_champion(checkpoint: Checkpoint, pool: WorkerPool) -> str:
    if not checkpoint.history:
        return "the time limit passed before the first generation was scored"
    if not checkpoint.search.front:
        return "no network is within the limit on size yet, so it needs more generations"
    best, config = checkpoint.search.front[-1], checkpoint.config
    seed = derived_seed(config.seed, Stream.CONFIRMATIONS, best.generation)
    [score] = pool.evaluate([best.network], config.confirmation(pool.task), seed)
    reason = f": {score.failure}" if score.failure else ""
    return f"there is no champion, since each generation's best failed when scored again{reason}"


def _save(checkpoint: Checkpoint, folder: RunFolder) -> float:
    """Gives the time at which the next checkpoint is due."""
    began = time.monotonic()
    with uninterrupted():
        folder.write(checkpoint)
    ended = time.monotonic()
    pause = WORK_PER_CHECKPOINT_TIME * (ended - began)
    return ended + max(_LEAST_SECONDS_BETWEEN_CHECKPOINTS, pause)
