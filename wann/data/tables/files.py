"""A table from a file, by its kind."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wann.data.tables import arff, delimited
from wann.data.tables.table import Table, of_series
from wann.errors import InputError, quoted
from wann.files import MAX_CELLS, MAX_DATA_BYTES, reading, require_count, require_size

_EXTENSION = b"ARROW:extension:name"
"""It marks a type such as pandas' periods, whose bare numbers mean something else."""
_OF_AN_INDEX = "__index_level_", "__null_dask_index__"


def read_table(path: Path, suffix: str, expected: Collection[str], encoding: str | None) -> Table:
    """`expected` holds names that help to find a header."""
    with reading(path, MAX_DATA_BYTES):
        if suffix in (".xlsx", ".xlsm"):
            from wann.data.tables.workbooks import read_workbook

            with _damage_as_input_error("a workbook"):
                return read_workbook(path, expected)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix == ".arff":
            return arff.read_arff(path, encoding)
        return delimited.read_delimited(path, expected, encoding)


@contextmanager
def _damage_as_input_error(kind: str) -> Iterator[None]:
    """These libraries raise whatever their parsers happen to meet."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {kind} ({error!s:.200})") from None


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    import pyarrow.dataset as ds

    with _damage_as_input_error("Parquet"):
        schema, parts = _parquet_schema(path)
        num_rows = sum(part.num_rows for part in parts)
        require_count(num_rows * len(schema), MAX_CELLS, "cells")
        groups = (part.row_group(at) for part in parts for at in range(part.num_row_groups))
        require_size(sum(group.total_byte_size for group in groups), MAX_DATA_BYTES)
        fields = [field for field in schema if not field.name.startswith(_OF_AN_INDEX)]
        # As dictionaries, a long text that many rows share is held once.
        stored = parts[0].schema.to_arrow_schema()  # A folder's name may give a column too.
        texts = [f.name for f in stored if f.type in (pa.string(), pa.large_string())]
        form = ds.ParquetFileFormat(dictionary_columns=texts)
        coded = pa.dictionary(pa.int32(), pa.string())
        read_as = pa.schema(f.with_type(coded) if f.name in texts else f for f in schema)
        file = ds.dataset(path, read_as, form, partitioning="hive" if path.is_dir() else None)

    def column_at(place: int) -> Any:
        name, kind = (field := fields[place]).name, field.type
        if pa.types.is_nested(kind):
            raise InputError(f"column {quoted(name)} holds lists or records; use --ignore on it")
        with _damage_as_input_error("Parquet"):
            if isinstance(kind, pa.BaseExtensionType) or _EXTENSION in (field.metadata or ()):
                return of_series(pd.read_parquet(path, columns=[name]).reset_index()[name])
            values = file.to_table([name], use_threads=False).column(0)
            values.validate(full=True)
            if len(values) != num_rows:
                raise InputError(f"is damaged: column {quoted(name)} lacks rows")
            if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
                return values.cast(pa.float64())
            if pa.types.is_fixed_size_binary(kind):  # As ids are.
                return pa.array(
                    [value and value.hex() for value in values.to_pylist()], pa.string()
                )
            is_text = pa.types.is_temporal(kind) and not pa.types.is_duration(kind)
            is_text |= pa.types.is_null(kind)
            is_text |= pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
            return values.cast(pa.string()) if is_text else values

    categorical = {at for at, field in enumerate(fields) if pa.types.is_dictionary(field.type)}
    names = [field.name for field in fields]
    return Table(names, column_at, np.arange(1, num_rows + 1), categorical)


def _parquet_schema(path: Path) -> tuple[Any, list[Any]]:
    """Of a file, or of all the parts in a folder together. Also each part's metadata."""
    import pyarrow.dataset as ds

    found = ds.dataset(path, format="parquet", partitioning="hive" if path.is_dir() else None)
    parts = list(found.get_fragments())
    if not parts:
        raise InputError("holds no Parquet file")
    schemas = [part.physical_schema for part in parts]
    for part, schema in zip(parts, schemas, strict=True):
        if set(schema.names) != set(schemas[0].names):
            raise InputError(
                f"{Path(part.path).name} has other columns than {Path(parts[0].path).name}; name"
                " one file, or a folder with the parts of one table"
            )
    schemas = [found.schema, *schemas[1:]]
    whole = pa.unify_schemas(schemas, promote_options="permissive") if schemas[1:] else schemas[0]
    return whole, [part.metadata for part in parts]
