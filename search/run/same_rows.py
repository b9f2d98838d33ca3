"""Loading a run's data again: encoded as it was, and refused if its rows have changed."""

import warnings
from collections.abc import Sequence
from typing import cast

from search.config.schema import Config
from wann import Dataset, DataWarning, InputError, Preprocessing
from wann.data.fitting import moments_of
from wann.tasks.data_source import DataSource
from wann.tasks.sequences import TaskSequence

_HOW_TO_READ = "data.name", "data.test", "data.encoding", "data.decimal", "data.dates"


def free_to_change(old: Config, new: Config) -> tuple[str, ...]:
    """A file may move or be saved anew, since its rows are known again by their checksum."""
    return _HOW_TO_READ if all(data and data.is_own for data in (old.data, new.data)) else ()


def rows_have_changed(source: object) -> InputError:
    return InputError(
        f"{source}: the rows are not those that this run began with. Restore them, or start a new"
        " run from its networks"
    )


def data_again(source: DataSource, known: Preprocessing | None) -> Dataset:
    data = source.load(known)
    now = data.preprocessing
    if known and (known.checksum, known.test_checksum) != (now.checksum, now.test_checksum):
        raise rows_have_changed(source)
    return data


def tasks_again(config: Config, known: Sequence[Preprocessing] | None) -> TaskSequence:
    """With `known` None, it is fitted anew. A run of format version 1 has it empty."""
    assert config.tasks is not None
    sources = config.tasks.sources(config.data)
    if known is None:
        return cast(TaskSequence, config.load_task())
    known = known or [_as_in_version_1(source) for source in sources]
    return config.tasks.made_from([data_again(*each) for each in zip(sources, known, strict=True)])


def _as_in_version_1(source: DataSource) -> Preprocessing:
    """It standardised a file's columns, and did nothing else to them."""
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        today = source.load().preprocessing
        if today.columns is None:
            return today
        raw = today.changed(columns=None, shift=(0.0,), scale=(1.0,))
        if source.standardise is False:
            return raw
        shift, scale = zip(*map(moments_of, source.load(raw).x.T), strict=True)
    return raw.changed(shift=shift, scale=scale)
