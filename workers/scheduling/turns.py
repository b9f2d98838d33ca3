"""Whose job is next: that of the client who has had the least of the workers' time."""

from collections import Counter, deque
from collections.abc import Collection, Hashable

from workers.scheduling.call import Call
from workers.scheduling.job import Job


class Turns:
    def __init__(self) -> None:
        self._queues: dict[Hashable, deque[Job]] = {}
        self._seconds: dict[Hashable, float] = {}

    def add(self, job: Job, is_again: bool = False) -> None:
        """A newcomer starts level with the least served, so that being away earns nothing."""
        self._seconds.setdefault(job.client, min(self._seconds.values(), default=0.0))
        jobs = self._queues.setdefault(job.client, deque())
        jobs.insert(0 if is_again else len(jobs), job)

    def charge(self, call: Call) -> None:
        if call.job.client in self._seconds:
            self._seconds[call.job.client] += call.seconds_spent()

    def keep_only(self, clients: Collection[Hashable]) -> None:
        for client in self._seconds.keys() - clients:
            del self._seconds[client]
            self._queues.pop(client, None)

    def next_jobs(self, calls: Collection[Call]) -> list[Job]:
        """Each client's first that needs workers, in the order of their turns."""
        for client, jobs in list(self._queues.items()):
            while jobs and not jobs[0].needs_workers:
                jobs.popleft()
            if not jobs:
                del self._queues[client]
        firsts = [jobs[0] for jobs in self._queues.values()]
        if len(firsts) > 1:
            busy = Counter(call.job.client for call in calls)
            firsts.sort(key=lambda job: (busy[job.client], self._seconds[job.client]))
        return firsts
