"""history.h5, which is written whole from the checkpoint."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from search.run.checkpoint import HistoryRow
from wann import hdf5
from wann.files import Format, gained_optional_keys
from workers.cluster.gpus import Usage

_FORMAT = Format("wann.history", (gained_optional_keys,))


def write_history(path: Path, history: Sequence[HistoryRow], metric: str) -> None:
    with hdf5.writing(_FORMAT, path) as file:
        for name, field in HistoryRow.model_fields.items():
            if name != "gpus":
                kind = np.int64 if field.annotation is int else np.float64  # None becomes NaN.
                file[name.replace("score", metric)] = np.array(
                    [getattr(row, name) for row in history], kind
                )
        if uuids := sorted({uuid for row in history for uuid in row.gpus}):
            unknown = Usage(None, None)
            usage = [[row.gpus.get(uuid, unknown) for uuid in uuids] for row in history]
            file["gpus"] = uuids
            file["gpu_load"], file["gpu_memory"] = np.moveaxis(np.array(usage, np.float64), 2, 0)
