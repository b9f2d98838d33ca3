"""Which of a new table's rows an earlier network has met, though the columns may have changed."""

from typing import NamedTuple

from wann.data.rows import Rows
from wann.data.seen_rows import RowKeys, SeenRows
from wann.encoding.options import Preparation, gaps_of
from wann.encoding.preprocessing import Preprocessing
from wann.encoding.words import column_key
from wann.errors import quoted


class Earlier(NamedTuple):
    known: Preprocessing
    seen: SeenRows | None
    """None if it keeps no record."""

    def lost_column(self, rows: Rows) -> str | None:
        """One that is part of the hashes, and that the rows do not have."""
        if not (rows.features and rows.columns and self.known.features and self.known.columns):
            return None
        pairs = zip(rows.features, rows.columns, strict=True)
        present = {column_key(name) for name, column in pairs if column.kind != "unused"}
        old = zip(self.known.features, self.known.columns, strict=True)
        lost = (n for n, column in old if column.kind != "unused" and column_key(n) not in present)
        return next(lost, None)

    def obstacle(self, rows: Rows, options: Preparation) -> str | None:
        """Why its rows cannot be known again among these, if so."""
        if lost := self.lost_column(rows):
            return f"without the column {quoted(lost)}"
        if set(gaps_of(self.known.gaps)) != set(gaps_of(options.gaps)) and self.known.columns:
            return "with other data.gaps"
        return None

    def seen_among(self, rows: Rows, keys: RowKeys) -> SeenRows:
        """Its record, with the hashes that these rows have now."""
        if self.seen is None:
            return SeenRows.all_trained(keys)
        names, columns = self.known.features, self.known.columns
        if not (rows.features and rows.columns and names and columns) or self.lost_column(rows):
            return self.seen
        now = {column_key(name): place for place, name in enumerate(rows.features)}
        places = [now.get(column_key(name), 0) for name in names]
        as_then = tuple(
            then if then.kind == "unused" else rows.columns[place]
            for place, then in zip(places, columns, strict=True)
        )
        if places == list(range(len(rows.features))) and as_then == rows.columns:
            return self.seen
        narrow = rows._replace(x=rows.x[:, places], features=names, columns=as_then)
        return self.seen.with_rows(keys, self.seen.roles_of(RowKeys.of(narrow)))
