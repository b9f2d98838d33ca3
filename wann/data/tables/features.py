"""A table's columns as one matrix of numbers: values, seconds and the codes of categories."""

import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from wann.arrays import Doubles
from wann.data.tables.cells import Cells
from wann.data.tables.dates import seconds_of
from wann.data.tables.table import USUAL_TARGETS, Table, numbered
from wann.encoding.columns import Column
from wann.encoding.options import ColumnChoice, Preparation, gaps_of
from wann.encoding.preprocessing import Preprocessing
from wann.errors import InputError, quoted

_FEW_VALUES, _SAMPLED_TEXTS = 20, 50


def inferred_features(
    table: Table, names: Sequence[str], options: Preparation
) -> tuple[Doubles, dict[str, Column], list[str]]:
    """The matrix, what each of its columns is, and a warning for each that was left out."""
    choices = {table.find(name): choice for name, choice in options.columns.items()}
    for name in choices.keys() - set(names):
        raise InputError(f"data.columns names {quoted(name)}, which is not a feature")
    x = np.empty((len(table), len(names)), order="F")
    columns, warnings = dict[str, Column](), list[str]()
    for name in names:
        cells = table.cells(name, gaps_of(options.gaps))
        choice = choices.get(name) or _choice(cells)
        if choice == "category":
            values, column = _categories(cells)
            count = len(column.categories)
            is_said = name in choices or cells.is_categorical
            if not is_said and count > max(_FEW_VALUES, np.isfinite(values).sum() / 2):
                warnings.append(
                    f"column {quoted(name)} is left out: its {count:,} different texts, such as"
                    f" {quoted(column.categories[0])}, are too many to be categories"
                )
                continue
        elif choice == "date":
            values, order = table.dates(name, cells, options.dates)
            column = Column(kind="date", order=order)
        else:
            values, column = table.numbers(name, cells, options.decimal, names), Column()
        if np.isnan(values).all():
            warnings.append(f"column {quoted(name)} is left out: it is empty")
            continue
        x[:, len(columns)], columns[name] = values, column
    if not columns:
        raise InputError("; ".join(["there is no feature to learn from", *warnings[:3]]))
    return x[:, : len(columns)], columns, warnings


def known_features(
    table: Table,
    known: Preprocessing,
    options: Preparation,
    width: int | None = None,
    wanted: Collection[int] | None = None,
) -> tuple[Doubles, dict[int, str]]:
    """The matrix, with gaps in the features that are not `wanted`, and the others' columns."""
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
    for place, name in zip(places, found, strict=True):
        column = known.columns[place] if known.columns else Column()
        cells = table.cells(name, gaps_of(known.gaps))
        if column.kind == "date":
            x[:, place] = table.dates(name, cells, options.dates or column.order)[0]
        elif column.is_text:
            x[:, place] = _codes(cells, column)
        else:
            x[:, place] = table.numbers(name, cells, options.decimal, used)
    return x, dict(zip(places, found, strict=True))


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


def _choice(cells: Cells) -> ColumnChoice:
    """A few texts among many numbers are faults to be named, and make no categories."""
    if cells.is_categorical:
        return "category"
    if cells.typed is not None:
        return "number"
    is_filled = ~cells.is_no_number & (cells.counts > 0)
    is_number = ~np.isnan(next(iter(cells.readings.values()))) & is_filled
    is_text = is_filled & ~is_number
    if not is_text.any():
        is_flag = is_number.sum() <= 1 and (cells.is_no_number & ~cells.is_gap).any()
        return "category" if is_flag else "number"
    some = cells.texts.filter(is_filled)[:_SAMPLED_TEXTS]
    if np.isfinite(np.fmax(*seconds_of(some).values())).mean() > 0.8:
        return "date"
    rows = cells.counts @ is_filled
    has_many_numbers = is_number.sum() > min(_FEW_VALUES, rows / 3)
    is_stray = is_text.sum() <= 3 or cells.counts @ is_text <= 0.05 * rows
    return "number" if has_many_numbers and is_stray and is_number.sum() > 3 else "category"


def _categories(cells: Cells) -> tuple[Doubles, Column]:
    """Every category that occurs. Those that are all numbers stand for themselves."""
    is_filled = ~cells.is_gap & (cells.counts > 0)
    if cells.typed is not None or not cells.unclear:
        numbers = next(iter(cells.readings.values()))
        distinct = np.unique(numbers[is_filled])
        if (np.abs(distinct) < 2**53).all() and len(distinct) == is_filled.sum():
            return numbers[cells.codes], Column(kind="category", categories=distinct.tolist())
    texts = sorted(
        {unicodedata.normalize("NFC", own) for own in cells.texts.filter(is_filled).to_pylist()}
    )
    column = Column.model_construct(kind="category", categories=tuple(texts))
    return _codes(cells, column), column


def _codes(cells: Cells, column: Column) -> Doubles:
    codes = np.array(column.codes_of(cells.texts.to_pylist()), float)
    return np.asarray(np.where(cells.is_gap, np.nan, codes)[cells.codes])
