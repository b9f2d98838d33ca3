"""The loop that teaches a learner its tasks, and writes it after each."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from search.config.changes import changes_between
from search.config.continual import StartingNetwork
from search.config.schema import Config
from search.continual.course import Course
from search.run import tensorboard
from search.run.folder_base import LEARNER, Folder
from search.run.interruption import terminate_as_interrupt, uninterrupted
from wann import Continual, InputError, Learner
from wann.continual.sequences import TaskSequence
from wann.errors import blaming
from wann.version import VERSION
from workers.gpus import take_free_gpu

Watcher = Callable[[float, str], None]
"""Is told the share of a learner's tasks that are done, and a line of status."""

_BASELINE = "baseline"


def start(config: Config, folder: Folder, watch: Watcher) -> dict[str, Any]:
    """Run the tasks, and give the summary. A mistake is found before anything is written."""
    folder.require_unused()
    tasks = _load_tasks(config)
    learner = _new_learner(config, tasks)
    learner.metadata = {"config": config.sections(), "changes": []}
    with folder.locked(), terminate_as_interrupt():
        folder.require_unused()
        return _drive(learner, config, tasks, folder, watch)


def resume(folder: Folder, overrides: dict[str, Any], watch: Watcher) -> dict[str, Any]:
    with folder.locked(), terminate_as_interrupt():
        learner = Learner.load(folder.path / LEARNER)
        with blaming(f"{folder.path / LEARNER} was not written by `wann continual`"):
            saved = Config.model_validate(learner.metadata.get("config"))
        config = folder.read_config(saved, overrides)
        changes = changes_between(
            saved.portable(), config.portable(), learner.num_tasks, free=["tasks.num_tasks"]
        )
        learner.metadata = {
            "config": config.sections(),
            "changes": [*learner.metadata["changes"], *(c.model_dump() for c in changes)],
        }
        return _drive(learner, config, _load_tasks(config), folder, watch)


def _load_tasks(config: Config) -> TaskSequence:
    tasks = config.load_task() if config.continual else None
    if not isinstance(tasks, TaskSequence):
        raise InputError("this config has no 'continual' section; run it with `wann search`")
    tasks.required_split(0, "test", config.seed)
    if config.run.tensorboard:
        tensorboard.require_installed()
    if config.run.on_gpu:
        take_free_gpu()  # Also refuses a missing GPU in good time.
    return tasks


def _drive(
    learner: Learner, config: Config, tasks: TaskSequence, folder: Folder, watch: Watcher
) -> dict[str, Any]:
    if learner.num_tasks > tasks.num_tasks:
        raise InputError(f"tasks.num_tasks cannot be under the {learner.num_tasks} already learnt")
    settings = config.continual or Continual()
    deadline = time.monotonic() + (config.run.time_limit or float("inf"))
    courses = [main := Course(learner, settings, config, folder.path)]
    if config.run.baseline:
        unprotected, path = settings.model_copy(update={"ewc_lambda": 0.0}), folder.path / _BASELINE
        courses.append(Course(_baseline(config, tasks, path), unprotected, config, path))
    with uninterrupted():
        for course in courses:
            course.path.mkdir(exist_ok=True)
            course.learner.save(course.path / LEARNER)
        folder.write_config(config)
        folder.summary.unlink(missing_ok=True)

    watch(learner.num_tasks / tasks.num_tasks, f"Learning {config.describe_task()}")
    with tensorboard.log(folder.path, config.run.tensorboard) as log:
        log(main.metrics.scalars(), first_step=1)
        # The baseline keeps step, so a setting changed on resuming reaches both learners alike.
        while course_due := _next_course(courses, tasks.num_tasks):
            course_due.teach(tasks)
            if course_due is main and not main.metrics.failure:
                log(main.metrics.scalars()[-1:], first_step=learner.num_tasks)
                watch(
                    learner.num_tasks / tasks.num_tasks,
                    f"task {learner.num_tasks}/{tasks.num_tasks}  mean accuracy"
                    f" {main.figures()['mean_accuracy']:.1%}  {learner.network.num_hidden} hidden",
                )
            if time.monotonic() >= deadline:
                break
    summary = {
        "wann": VERSION,
        "finished": _next_course(courses, tasks.num_tasks) is None,
        **config.provenance(),
        "changes": learner.metadata["changes"],
        **main.figures(),
        "baseline": courses[1].figures() if config.run.baseline else None,
    }
    folder.write_summary(summary)
    return summary


def _next_course(courses: list[Course], num_tasks: int) -> Course | None:
    main, *others = courses
    for course in others:
        if course.learner.num_tasks < main.learner.num_tasks and not course.metrics.failure:
            return course
    return None if main.metrics.failure or main.learner.num_tasks == num_tasks else main


def _baseline(config: Config, tasks: TaskSequence, path: Path) -> Learner:
    return (
        Learner.load(path / LEARNER) if (path / LEARNER).exists() else _new_learner(config, tasks)
    )


def _new_learner(config: Config, tasks: TaskSequence) -> Learner:
    return Learner((config.network or StartingNetwork()).build(tasks), seed=config.seed)
