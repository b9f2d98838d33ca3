"""A table's columns as one matrix of numbers: values, seconds and the codes of categories."""

from collections.abc import Collection, Sequence

import numpy as np

from wann.arrays import Doubles
from wann.data.tables import inference
from wann.data.tables.table import USUAL_TARGETS, Table, numbered
from wann.encoding.columns import Column
from wann.encoding.options import Preparation, gaps_of
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, quoted


def inferred_features(
    table: Table, names: Sequence[str], options: Preparation
) -> tuple[Doubles, dict[str, Column], list[str]]:
    """The matrix, what each of its columns is, and a warning for each that was left out."""
    x = np.empty((len(table), len(names)), order="F")
    columns, warnings = dict[str, Column](), list[str]()
    for name in names:
        cells, stated = table.cells(name, gaps_of(options.gaps)), options.choice_for(name)
        kind = stated or inference.kind_of_column(cells)
        if kind == "category":
            values, column = inference.all_categories(cells)
            count, is_said = len(column.categories), stated or cells.is_categorical
            if not is_said and count > max(inference.FEW_VALUES, np.isfinite(values).sum() / 2):
                warnings.append(
                    f"column {quoted(name)} is left out: its {count:,} different texts are ids or"
                    " free text, and too many to be categories"
                )
                continue
            if column.is_text:
                values, column = inference.with_spellings_merged(values, column, name, options)
        else:
            if kind == "date":
                column = inference.date_column(name, cells, options)
            else:
                column = inference.number_column(table, name, cells, options, names)
            values = table.values(name, cells, column)
        if np.isnan(values).all():
            warnings.append(f"column {quoted(name)} is left out: it is empty")
            continue
        x[:, len(columns)], columns[name] = values, column
    if not columns:
        raise InputError("; ".join(["there is no feature to learn from", *warnings[:3]]))
    if len(marks := {column.decimal for column in columns.values()} - {None}) == 1:
        # A column of whole numbers has the file's mark too, for a new file that has fractions.
        numbers = {name: column for name, column in columns.items() if column.kind == "number"}
        columns |= {
            n: column.model_copy(update={"decimal": min(filter(None, marks))})
            for n, column in numbers.items()
        }
    return x[:, : len(columns)], columns, warnings


def known_features(
    table: Table,
    known: Preprocessing,
    options: Preparation,
    width: int | None = None,
    wanted: Collection[int] | None = None,
) -> tuple[Doubles, list[Column], dict[int, str]]:
    """The matrix, with gaps in the features that are not `wanted`, and the others' names.

    Its codes count the texts that this table has, which the columns list.
    """
    names: Sequence[str] | None = known.features
    if names is None:
        names = table.others([*options.ignore, *filter(table.has, USUAL_TARGETS)])
        names = table.columns if len(table.columns) == width else names
        if width not in (None, len(names)):
            raise InputError(f"the rows have {len(names)} features, not {width}")
    places = range(len(names)) if wanted is None else sorted(wanted)
    found = table.find_all([names[place] for place in places])
    # The network's other columns can still say which decimal mark the file has.
    used = [name for name in names if name in table] + found
    x = np.full((len(table), len(names)), np.nan, order="F")
    columns = list(known.columns or [Column()] * len(names))
    for place, name in zip(places, found, strict=True):
        cells = table.cells(name, gaps_of(known.gaps))
        if columns[place].is_text:
            x[:, place], columns[place] = inference.all_texts(cells)
        else:
            x[:, place] = table.values(name, cells, columns[place], options, used)
    return x, columns, dict(zip(places, found, strict=True))


def lined_up(table: Table, known: Preprocessing) -> Table:
    """A file without a header may lack the target, or all but the features."""
    width, features = len(table.columns), known.features
    if table.has_header or features is None or width == known.headerless_width:
        return table
    names = [
        name for name in numbered(known.headerless_width or 0) if name not in known.target_names
    ]
    if width in (len(features), len(names)):
        return table.renamed(features if width == len(features) else names)
    if known.headerless_width:
        raise InputError(
            f"has {width} columns and no header, so they cannot be matched to the"
            f" {known.headerless_width} that the network was trained on"
        )
    return table
