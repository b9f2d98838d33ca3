"""The loop that teaches a learner its tasks, and writes it after each."""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from search.config.continual import StartingNetwork
from search.config.schema import Config
from search.continual.joint import trained_at_once
from search.continual.learner_folder import LearnerFolder, Saved
from search.continual.origin import Origin
from search.run import same_rows, tensorboard
from search.run.folder_base import LEARNER, Folder
from search.run.interruption import terminate_as_interrupt
from search.run.time_limit import TimeLimit
from wann import Continual, InputError, Learner, Network
from wann.continual.settings import Method
from wann.deadline import OutOfTimeError
from wann.tasks.sequences import TaskSequence
from wann.version import VERSION
from workers.cluster.gpus import take_free_gpu

Watcher = Callable[[float, str], None]
"""Is told the share of a learner's tasks that are done, and a line of status."""

_BASELINE = "baseline"
# Another kind of CPU may round a few rows the other way.
_SAME_ACCURACY = 0.002


def start(config: Config, folder: Folder, watch: Watcher) -> dict[str, Any]:
    """Run the tasks, and give the summary. A mistake is found before anything is written."""
    limit = TimeLimit(config.run.time_limit, time.monotonic(), has_report=False)
    folder.require_unused()
    tasks = config.load_task() if config.continual else None
    if not isinstance(tasks, TaskSequence):
        raise InputError("this config has no 'continual' section; run it with `wann search`")
    paths = folder.path, folder.path / _BASELINE
    learners = [
        LearnerFolder(path, _new_learner(config, tasks, method))
        for path, method in zip(paths, _methods(config), strict=False)
    ]
    _require_runnable(config, tasks)
    with folder.locked(), terminate_as_interrupt():
        folder.require_unused()
        return _drive(learners, Origin.of(config, tasks), tasks, folder, watch, limit)


def resume(folder: Folder, overrides: dict[str, Any], watch: Watcher) -> dict[str, Any]:
    started = time.monotonic()
    with folder.locked(), terminate_as_interrupt():
        saved = [Saved.read(folder.path), Saved.read(folder.path / _BASELINE)]
        learner = saved[0].learner or saved[1].learner
        before = Origin.saved_with(learner, folder.path / LEARNER[0]) if learner else None
        config = folder.read_config(before.config if before else None, overrides)
        if not config.continual:
            raise InputError(f"{folder.config} has no 'continual' section")
        changes = before.changes_with(config, learner.num_tasks) if before and learner else ()
        tasks = same_rows.tasks_again(config, before.preprocessing if before else None)
        origin = Origin.of(config, tasks, changes)
        _require_runnable(config, tasks)
        learners = [
            LearnerFolder.resumed(place, partial(_new_learner, config, tasks, method))
            for place, method in zip(saved, _methods(config), strict=False)
        ]
        if (learnt := learners[0].learner.num_tasks) > tasks.num_tasks:
            raise InputError(f"tasks.num_tasks cannot be under the {learnt} already learnt")
        if before and not before.preprocessing:
            _require_recorded_accuracy(learners[0], tasks, config)
        limit = TimeLimit(config.run.time_limit, started, has_report=False)
        return _drive(learners, origin, tasks, folder, watch, limit)


def _require_runnable(config: Config, tasks: TaskSequence) -> None:
    tasks.required_split(0, "test", config.seed)
    _methods(config)[0].warn_of_pitfalls(has_bounds=len(_methods(config)) > 1)
    if config.run.tensorboard:
        tensorboard.require_installed()
    if config.run.on_gpu:
        take_free_gpu()  # Also refuses a missing GPU in good time.


def _require_recorded_accuracy(kept: LearnerFolder, tasks: TaskSequence, config: Config) -> None:
    """A run of format version 1 has no checksum of its rows, so this stands in for one."""
    recorded = kept.metrics.rows[-1]["accuracy"] if kept.metrics.rows else []
    if not np.allclose(kept.accuracies(tasks), recorded, 0, _SAME_ACCURACY):
        raise same_rows.rows_have_changed(config.describe_task())


def _drive(
    learners: list[LearnerFolder],
    origin: Origin,
    tasks: TaskSequence,
    folder: Folder,
    watch: Watcher,
    limit: TimeLimit,
) -> dict[str, Any]:
    config, main, learner, joint = origin.config, learners[0], learners[0].learner, None
    for kept, method in zip(learners, _methods(config), strict=True):
        kept.follow(method, config)
        kept.learner.metadata = origin.as_metadata()
        kept.save()
        if kept is main:
            folder.write_config(config)
    folder.summary.unlink(missing_ok=True)

    watch(learner.num_tasks / tasks.num_tasks, f"Learning {config.describe_task()}")
    with (
        tensorboard.log(folder.path, config.run.tensorboard) as log,
        contextlib.suppress(OutOfTimeError),
        limit.for_work(),
    ):
        log(main.metrics.scalars(), first_step=1)
        # The baseline keeps step, so a setting changed on resuming reaches both learners alike.
        while due := _next_learner(learners, tasks.num_tasks):
            due.teach(tasks)
            if due is main and not main.metrics.failure:
                log(main.metrics.scalars()[-1:], first_step=learner.num_tasks)
                watch(
                    learner.num_tasks / tasks.num_tasks,
                    f"task {learner.num_tasks}/{tasks.num_tasks}  mean accuracy"
                    f" {main.figures()['mean_accuracy']:.1%}  {learner.network.num_hidden} hidden",
                )
            if not limit.allows(0):
                break
        if config.run.bounds and learner.num_tasks == tasks.num_tasks:
            watch(1, "Learning all the tasks at once")
            plain, run = main.learner.settings.unprotected(), config.run
            network = _starting_network(config, tasks, plain)
            engine = {"engine": run.engine, "use_cuda": run.on_gpu}
            joint = trained_at_once(cast(Network, network), tasks, plain, config.seed, **engine)
    is_joint_due = config.run.bounds and not (joint or main.metrics.failure)
    summary = {
        "wann": VERSION,
        "finished": _next_learner(learners, tasks.num_tasks) is None and not is_joint_due,
        **config.provenance(),
        "changes": learner.metadata["changes"],
        **main.figures(),
        "baseline": learners[1].figures() if learners[1:] else None,
        "joint": joint,
    }
    folder.write_summary(summary)
    return summary


def _next_learner(learners: list[LearnerFolder], num_tasks: int) -> LearnerFolder | None:
    main, *others = learners
    for kept in others:
        if kept.learner.num_tasks < main.learner.num_tasks and not kept.metrics.failure:
            return kept
    return None if main.metrics.failure or main.learner.num_tasks == num_tasks else main


def _methods(config: Config) -> list[Continual]:
    """Of the learner, and of any baseline."""
    method = config.continual or Continual()
    return [method, *[method.unprotected()] * (config.run.baseline or config.run.bounds)]


def _new_learner(config: Config, tasks: TaskSequence, method: Continual) -> Learner:
    return Learner(_starting_network(config, tasks, method), method, config.growth, config.seed)


def _starting_network(config: Config, tasks: TaskSequence, method: Method) -> Network | None:
    """A discriminant's file may scan, so its bounds train the dense network."""
    start, main = config.network or StartingNetwork(), _methods(config)[0]
    return start.build(tasks, method) if method.method == main.method else start.dense(tasks)
