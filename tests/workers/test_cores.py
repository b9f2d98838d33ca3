import os

import pytest

from workers.scheduling.cores import move_to


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="only Linux can move a thread")
def test_a_thread_is_moved_and_keeps_all_its_cores(monkeypatch):
    allowed, asked, ask = sorted(os.sched_getaffinity(0)), [], os.sched_setaffinity
    monkeypatch.setattr(os, "sched_setaffinity", lambda *own: (asked.append(own[1]), ask(*own)))
    move_to(2 * len(allowed) - 1)
    assert asked[0] == allowed[-1:] and sorted(os.sched_getaffinity(0)) == allowed
