"""A sweep's runs, each in a thread of its own, on one pool for each task."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent import futures
from pathlib import Path
from typing import Any, NamedTuple

from search.config.reading import config_and_task, lifted_limits
from search.config.schema import Config
from search.run import driver, tensorboard
from search.run.checkpoint import Checkpoint
from search.run.driver import first_checkpoint
from search.run.ending import is_finished
from search.run.folder import RunFolder
from search.run.folder_base import Folder
from search.run.interruption import terminate_as_interrupt, uninterrupted
from search.run.time_limit import NoResultError
from search.strategies.search import GenerationFailedError
from search.sweep.plan import SweepPlan
from wann import InputError
from wann.augmentation.labels import TeacherRows
from wann.errors import blaming
from wann.tasks.task import Task
from workers import WorkerPool
from workers.settings import PoolSettings

Watcher = Callable[[float, str], None]
"""Sees the share that is done, and a line of status."""

_LEAST_AT_ONCE = 8


class _Run(NamedTuple):
    folder: RunFolder
    config: Config
    """As it is to go on."""


def start(
    path: Path, plan: SweepPlan, name: Path | None, overrides: Mapping[str, Any], watch: Watcher
) -> dict[str, str]:
    """Runs that the folder holds already go on. Gives why runs failed, by their folders' names.

    A mistake in any run's settings is found before anything is written.
    """
    if not Folder(path).holds_sweep():
        Folder(path).require_unused()
    runs, firsts, tasks = [], {}, _Tasks()
    for member in plan.runs:
        its_overrides = dict(overrides) | member.varied | {"seed": member.seed}
        with blaming(member.label) if member.varied else contextlib.nullcontext():
            _, config, _ = config_and_task(name, its_overrides, tasks.of)
            folder = RunFolder(path / member.folder)
            if config.run.tensorboard:
                tensorboard.require_installed()
            if not folder.holds_run():
                config.require_searchable(tasks.of(config))
                task, rows = tasks.asked(config)
                firsts[folder] = first_checkpoint(config, task), rows
        runs.append(_Run(folder, config))
    with Folder(path).locked(is_nested=True):
        for run in runs:
            if run.folder not in firsts:
                with blaming(run.folder.path):
                    run.folder.read_checkpoint().continued_with(run.config)
        with uninterrupted():
            (SweepPlan.load(path).joined_by(plan) if Folder(path).holds_sweep() else plan).save(
                path
            )
            while firsts:
                folder, (checkpoint, rows) = firsts.popitem()
                with folder.locked():
                    if rows:
                        folder.write_teacher_rows(rows, None)
                    folder.write(checkpoint)
        return _Sweep(runs, watch).run()


def resume(path: Path, overrides: dict[str, Any], watch: Watcher) -> dict[str, str]:
    with Folder(path).locked(is_nested=True):
        runs = []
        for member in SweepPlan.load(path).runs:
            if not (folder := RunFolder(path / member.folder)).holds_run():
                raise InputError(f"{folder.path} is missing; repeat the `wann sweep` command")
            checkpoint = folder.read_checkpoint()
            # Without flags a sweep only finishes its runs, so that all have had the same budget.
            config = folder.read_config(checkpoint.config, lifted_limits(overrides) | overrides)
            runs.append(_Run(folder, config))
            checkpoint.continued_with(runs[-1].config)
        return _Sweep(runs, watch).run()


def _task_key(config: Config) -> str:
    return repr((config.data, config.environment, config.tasks, config.run.start_from))


class _Tasks:
    """Keeps the latest, since most runs share theirs."""

    def __init__(self) -> None:
        self._latest: dict[str, Task] = {}
        self._asked: dict[object, tuple[Task, TeacherRows | None]] = {}

    def of(self, config: Config) -> Task:
        if (key := _task_key(config)) not in self._latest:
            self._latest = {key: config.load_task()}
        if not getattr(self._latest[key], "has_real_labels", True):
            raise InputError("a sweep needs labels in the data, and not only a teacher")
        return self._latest[key]

    def asked(self, config: Config) -> tuple[Task, TeacherRows | None]:
        if (key := (_task_key(config), config.augmentation)) not in self._asked:
            self._asked = {key: config.asked(self.of(config))}
        return self._asked[key]


class _Sweep:
    def __init__(self, runs: list[_Run], watch: Watcher) -> None:
        self._runs, self._watch = runs, watch
        self._generations = dict.fromkeys((run.folder for run in runs), 0)
        self._ended, self._is_stopping = 0, threading.Event()
        self._failures: dict[str, str] = {}

    def run(self) -> dict[str, str]:
        groups = defaultdict(list)
        for run in self._runs:
            if _is_done(run):
                self._generations[run.folder] = run.config.run.generations
                self._ended += 1
            else:
                of_pool = run.config.run.model_dump_json(include=set(PoolSettings.model_fields))
                groups[_task_key(run.config), run.config.augmentation, of_pool].append(run)
        for group in groups.values():
            self._run_together(group)
        return self._failures

    def _run_together(self, runs: list[_Run]) -> None:
        self._is_stopping.clear()
        task = runs[0].folder.read_checkpoint().continued_with(runs[0].config).task_again()
        task = runs[0].config.with_made_up_rows(
            task, runs[0].folder.read_teacher_rows(runs[0].config)
        )
        with WorkerPool.from_settings(task, runs[0].config.run) as pool, terminate_as_interrupt():
            workers = pool.most_workers
            # With a run for each worker, breeding there too spares the driver and the waiting.
            on_worker = pool.has_workers and len(runs) >= max(2, workers)
            threads = futures.ThreadPoolExecutor(
                max(_LEAST_AT_ONCE, 2 * workers) if pool.has_workers else 1
            )
            waiting = {threads.submit(self._drive, run, pool, on_worker) for run in runs}
            try:
                while waiting:
                    ended, waiting = futures.wait(waiting, 0.5, futures.FIRST_COMPLETED)
                    self._ended += len([future.result() for future in ended])
                    self._show()
            finally:
                with uninterrupted():  # Each run saves its checkpoint as it ends.
                    self._is_stopping.set()
                    pool.stop_work()
                    threads.shutdown(cancel_futures=True)

    def _drive(self, run: _Run, pool: WorkerPool, on_worker: bool) -> None:
        def watch(checkpoint: Checkpoint) -> None:
            self._generations[run.folder] = checkpoint.search.generation
            if self._is_stopping.is_set():
                raise KeyboardInterrupt

        with run.folder.locked():
            checkpoint = run.folder.read_checkpoint().continued_with(run.config)
            try:
                driver.drive(
                    checkpoint, pool, run.folder, watch, on_worker=on_worker, is_alone=False
                )
            except (GenerationFailedError, NoResultError) as error:
                self._failures[run.folder.path.name] = str(error)
            self._generations[run.folder] = run.config.run.generations

    def _show(self) -> None:
        total = sum(run.config.run.generations for run in self._runs)
        done = sum(self._generations.values())
        status = f"{self._ended}/{len(self._runs)} runs ended, gen {done:,}/{total:,}"
        self._watch(done / total * (1 if self._ended == len(self._runs) else 0.999), status)


def _is_done(run: _Run) -> bool:
    if not run.folder.summary.exists():
        return False
    checkpoint = run.folder.read_checkpoint()
    going_on = checkpoint.continued_with(run.config)
    return is_finished(going_on) and going_on.changes == checkpoint.changes
