"""Compiled kernels on disk."""

import os
import re

import numba
import pytest

from wann.engines import caching


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()
    yield
    monkeypatch.undo()
    numba.config.reload_config()


def is_loaded(name):
    """Whether a kernel of that name runs without being compiled."""

    def function():
        return 1

    function.__qualname__ = name
    caching.cache_on_disk(kernel := numba.njit(function))
    assert kernel() == 1
    return bool(kernel.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_kernel_is_compiled_again(tmp_path, suffix):
    assert [is_loaded("one"), is_loaded("one")] == [False, True]
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:100])
    assert [is_loaded("one"), is_loaded("one")] == [False, True]


def test_the_kernels_that_were_used_longest_ago_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "_MOST_KEPT", 2)
    for name, last_used in ("old_in_use", 2), ("old", 1), ("new", 3):
        is_loaded(name)
        for index in tmp_path.rglob(f"*.{name}-*.nbi"):
            os.utime(index, (last_used, index.stat().st_mtime))
    kept = {re.search("old(_in_use)?|new", path.name)[0] for path in tmp_path.glob("*/*")}
    assert kept == {"old_in_use", "new"}
