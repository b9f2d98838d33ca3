"""Which rows a network has met, and in which split, so that none of them is later called test.

A row is known by a hash of its values, whatever its place and its kind of file. Equal rows are
copies only if chance cannot explain them: among a few categories, new rows equal old ones too.
"""

import base64
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wann.arrays import Doubles, Indices
from wann.data.rows import Rows
from wann.encoding.labels import SURELY_CLASSES, distinct
from wann.encoding.words import meaning
from wann.errors import InputError
from wann.files import MAX_ROWS

TRAIN, VALIDATION, TEST, NEW = range(4)
"""A row that has had several roles keeps the first of these."""
_HASH_BITS, _VALUES_AT_ONCE = 40, 2**18
_CHANCE, _CHANCE_OF_COPIES = 0.001, 0.05
"""A row is rare if fewer equal ones than this are expected. Equal ones are the more suspect."""
_DEVIATIONS, _MOST_CATEGORICAL, _MOST_WITH_MANY_LEVELS = 3, 12, 3
_MOST_COMPARED_VALUES, _MOST_COMPARED_COLUMNS = 5_000_000, 100
_LONGEST_RUN, _FEWEST_LEVELS = 16, 7
_Bits = NDArray[np.uint64]


class RowKeys(NamedTuple):
    features: Indices
    """The hash of each row's features."""
    whole: Indices
    """That with its target."""
    identity: Indices
    """The first of the two by which the row is rare, or else the second."""
    is_rare: NDArray[np.bool_]
    copy_of: Indices
    """A number that only a row's copies share."""

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """The codes of categories must count all the texts that the rows have."""
        x, columns = rows.x.reshape(len(rows.y), -1), rows.columns or ()
        texts = {
            at: _numbers(column.categories) for at, column in enumerate(columns) if column.is_text
        }
        used = [at for at in range(x.shape[1]) if not columns or columns[at].kind != "unused"]
        sums, step = np.zeros(len(x), np.uint64), max(1, _VALUES_AT_ONCE // len(x))
        for places in (used[start : start + step] for start in range(0, len(used), step)):
            block = x[:, places].astype(float)
            for at in (at for at, place in enumerate(places) if place in texts):
                block[:, at] = texts[places[at]][np.nan_to_num(block[:, at], nan=-1).astype(int)]
            sums += _hashed(block, places)
        labels, classes = distinct(rows.y.ravel())
        y = _numbers(labels.tolist())[classes] if rows.y.dtype.kind == "O" else rows.y
        more = y.reshape(len(x), -1).astype(float)
        features, whole = map(_shortened, (sums, _mixed(sums) + _hashed(more, range(len(more.T)))))
        by_features = _is_rare(features, [x[:, at] for at in used])
        is_rare = by_features | _is_rare(whole, [*(x[:, at] for at in used), *more.T], by_features)
        if rows.are_windows:
            features = np.where(by_features, _landmarks(rows.x, features), features)
        keys = np.where(by_features, features, whole)
        copy_of = np.where(is_rare, keys, -1 - np.arange(len(keys)))
        if rows.features and 3 < len(used) <= _MOST_COMPARED_VALUES / len(x):
            nearly = _near_copies([*(x[:, at].astype(float) for at in used), *more.T], len(used))
            copy_of = copy_of if nearly is None else np.where(nearly < 0, copy_of, nearly)
        return cls(features, whole, keys, is_rare, copy_of)

    def at(self, rows: NDArray[Any]) -> "RowKeys":
        return RowKeys(*(keys[rows] for keys in self))

    @property
    def copies(self) -> Indices | None:
        """A number for each row that only its copies share, or None if there are none."""
        kinds, places = np.unique(self.copy_of, return_inverse=True)
        return None if len(kinds) == len(places) else places


class SeenRows(NamedTuple):
    """Both hold hash * 4 + role, by rising hash."""

    rare: Indices = np.zeros(0, np.int64)
    """Each hash once."""
    common: Indices = np.zeros(0, np.int64)
    """Each as often as it came, and in that order, so that equal rows keep their own roles."""

    @classmethod
    def unpacked(cls, text: str) -> Self:
        if not text:
            return cls()
        try:
            content = zlib.decompressobj().decompress(base64.b64decode(text), 16 * MAX_ROWS)
            steps = np.frombuffer(content, np.uint8).reshape(8, -1).T.copy().view("<i8")[:, 0]
        except (ValueError, zlib.error):
            raise InputError("the network's row_hashes are damaged") from None
        entries = _by_hash(steps.cumsum())
        is_common = entries >> _HASH_BITS + 2 > 0
        return cls(entries[~is_common], entries[is_common] % 2 ** (_HASH_BITS + 2))

    def packed(self) -> str:
        """As steps, byte by byte, since their high bytes are all alike."""
        entries = np.concatenate([self.rare, self.common + 2 ** (_HASH_BITS + 2)])
        planes = np.diff(entries, prepend=0).astype("<i8")[:, None].view(np.uint8).T
        return base64.b64encode(zlib.compress(planes.tobytes())).decode()

    @classmethod
    def union(cls, records: Iterable[Self]) -> Self:
        rare, common = cls()
        for record in records:
            rare = _first_roles(np.concatenate([rare, record.rare]))
            common = _by_hash(
                np.append(common[~np.isin(common >> 2, record.common >> 2)], record.common)
            )
        return cls(rare, common)

    @classmethod
    def all_trained(cls, keys: RowKeys) -> Self:
        """For a network that keeps no record, as it may have trained on any row."""
        return cls().with_rows(keys, np.full(len(keys.identity), TRAIN))

    def with_rows(self, keys: RowKeys, roles: Indices) -> Self:
        entries, is_rare = (keys.identity * 4 + roles)[roles != NEW], keys.is_rare[roles != NEW]
        return self.union([self, type(self)(entries[is_rare], entries[~is_rare])])

    def with_split(self, keys: RowKeys | None, role: int) -> Self:
        """With the rare rows of a split that is given as it is, if there is one."""
        return self if keys is None else self.with_rows(keys, np.where(keys.is_rare, role, NEW))

    def roles_of(self, keys: RowKeys, is_same_file: bool = False) -> Indices:
        """Common rows count as seen only in a file that is evidently the old one, changed."""
        roles = np.minimum(_roles(self.rare, keys.features), _roles(self.rare, keys.whole))
        rest = np.flatnonzero(roles == NEW)
        common = _roles(self.common, keys.whole[rest], _occurrences(keys.whole[rest]))
        has_rare = len(roles) - len(rest) > max(4, min(len(self.rare), len(roles)) / 2)
        if is_same_file or has_rare or self._is_beyond_chance(common != NEW):
            roles[rest] = common
        if has_rare and len(roles) == len(self.rare) + len(self.common):
            roles[roles == NEW] = TRAIN  # As many went as came, so they may only have been edited.
        return roles

    def _is_beyond_chance(self, is_matched: NDArray[np.bool_]) -> bool:
        """Whether a fresh sample would match fewer of the common rows, or leave more unmatched."""
        counts, matched = np.unique(self.common >> 2, return_counts=True)[1], is_matched.sum()
        # A fresh row equals an old one about as often as the old ones repeat (Good and Turing).
        repeating = counts[counts > 1].sum() / max(1, len(self.common)) + _CHANCE_OF_COPIES
        expected = repeating * len(is_matched)
        if matched > expected + _DEVIATIONS * np.sqrt(expected + 1):
            return True
        # A fresh sample falls short of a count by half of its root, unless it is much larger.
        shortfall, is_larger = np.sqrt(counts).sum() / 2, len(is_matched) > 1.5 * len(self.common)
        is_whole = len(self.common) - matched < shortfall / 4 and matched > len(self.rare)
        return bool(is_whole and not is_larger)

    def hashes_of(self, role: int) -> Indices:
        """Of the rare rows."""
        return np.asarray(self.rare[self.rare % 4 == role] >> 2)

    def has_used(self, hashes: Indices) -> bool:
        """Whether training or selection has met one of these rare rows."""
        return bool((_roles(self.rare, hashes) < TEST).any())


def _by_hash(entries: Indices) -> Indices:
    return entries[np.argsort(entries >> 2, kind="stable")]


def _roles(entries: Indices, hashes: Indices, occurrences: Indices | int = 0) -> Indices:
    places = np.searchsorted(entries >> 2, hashes) + occurrences
    found = np.append(entries, -1)[np.minimum(places, len(entries))]
    return np.where(found >> 2 == hashes, found % 4, NEW)


def _first_roles(entries: Indices) -> Indices:
    ordered = np.sort(entries)
    return ordered[np.diff(ordered >> 2, prepend=-1) > 0]


def _occurrences(hashes: Indices) -> Indices:
    """How many equal ones come before each."""
    order, counts = hashes.argsort(kind="stable"), np.empty_like(hashes)
    counts[order] = np.arange(len(order)) - np.searchsorted(hashes[order], hashes[order])
    return counts


def _is_rare(
    hashes: Indices, columns: Sequence[NDArray[Any]], is_settled: NDArray[np.bool_] | bool = False
) -> NDArray[np.bool_]:
    """Were the columns independent. A value's chance is judged without the row and its equals."""
    kinds, places, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    size, equals = len(hashes), counts[places]
    expected = np.where(is_settled, 0, np.full(size, float(size)))
    limit = np.where(equals > 1, _CHANCE_OF_COPIES, _CHANCE)
    # A few combinations that fill the table again and again are categories that go together.
    if 10 * len(kinds) <= size and (len(kinds) <= SURELY_CLASSES or _are_categories(columns)):
        return np.asarray(expected == 0)
    for values in columns:
        if (expected < limit).all():
            break
        _, at, times = np.unique(values, return_inverse=True, return_counts=True)
        repeating = np.mean(times[at] > 1)
        expected *= np.maximum(times[at] - equals + repeating, 0) / (size - equals + 1)
    return expected < limit


def _landmarks(windows: NDArray[Any], otherwise: Indices) -> Indices:
    """Each window's lowest hash of a short run of samples, which a shifted one mostly has too.

    Runs that hardly vary come again by chance, and so are passed over.
    """
    landmarks, none = otherwise.copy(), np.iinfo(np.uint64).max
    for rows, runs, is_telling in runs_of_samples(windows):
        lowest = np.where(is_telling, _mixed(runs), none).min(axis=1, initial=none)
        landmarks[rows[lowest != none]] = _shortened(_mixed(lowest[lowest != none]))
    return landmarks


def runs_of_samples(windows: NDArray[Any]) -> Iterator[tuple[Indices, _Bits, NDArray[np.bool_]]]:
    """For some windows at a time: their places, a hash of each short run, and whether it varies."""
    count, steps, channels = windows.shape
    length = min(_LONGEST_RUN, 1 << (steps // 2).bit_length() - 1)
    for rows in np.array_split(np.arange(count), 1 + windows.size // _VALUES_AT_ONCE):
        samples = windows[rows].reshape(-1, channels).astype(float)
        runs = _hashed(samples, range(channels)).reshape(len(rows), steps)
        levels = (np.diff(np.sort(runs), axis=1) != 0).sum(axis=1)
        changes = np.pad(np.diff(runs) != 0, [(0, 0), (1, 0)]).cumsum(axis=1)
        for span in (2**power for power in range(length.bit_length() - 1)):
            runs = _mixed(runs[:, :-span]) + runs[:, span:]
        is_lively = 2 * (changes[:, length - 1 :] - changes[:, : runs.shape[1]]) >= length
        yield rows, runs, is_lively & (levels >= _FEWEST_LEVELS)[:, None]


def _near_copies(columns: list[Doubles], num_features: int) -> Indices | None:
    """Hashes without one feature, if most rows are copies but for it, as for a time of export.

    A row that has no such copy gets -1.
    """
    each = [_hashed(values[:, None], [at]) for at, values in enumerate(columns)]
    total = np.sum(each, axis=0)
    for place in range(min(num_features, _MOST_COMPARED_COLUMNS)):
        hashes = _shortened(total - each[place])
        _, at, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        if np.mean(counts[at] > 1) > 0.5:
            is_copy = (counts[at] > 1) & _is_rare(hashes, columns[:place] + columns[place + 1 :])
            if is_copy.mean() > 0.5 and len(counts) < 0.9 * len(np.unique(total)):
                return np.where(is_copy, hashes, -1)
    return None


def _are_categories(columns: Sequence[NDArray[Any]]) -> bool:
    if len(columns) > _MOST_CATEGORICAL or any(np.nan_to_num(x % 1.0).any() for x in columns):
        return False
    return sum(len(np.unique(x)) > SURELY_CLASSES for x in columns) <= _MOST_WITH_MANY_LEVELS


def _numbers(labels: Sequence[object]) -> NDArray[np.float64]:
    """One for each meaning, and last a gap."""
    meanings = map(meaning, labels)
    numbers = (
        zlib.crc32(m.encode(errors="replace")) if isinstance(m, str) else m for m in meanings
    )
    return np.array([*numbers, np.nan], float)


def _hashed(block: NDArray[np.float64], places: Iterable[int]) -> _Bits:
    """Fractions count in single precision, which every kind of file keeps."""
    with np.errstate(over="ignore", invalid="ignore"):
        rounded = np.where(block == np.rint(block), block, block.astype(np.float32)) + 0.0
    bits = np.where(np.isnan(rounded), np.inf, rounded).view(np.uint64)
    salts = _mixed(np.fromiter(places, np.uint64) + np.uint64(1))
    return np.asarray(_mixed(_mixed(bits) + salts).sum(axis=1))


def _mixed(bits: _Bits) -> _Bits:
    """SplitMix64's finaliser."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _shortened(bits: _Bits) -> Indices:
    return (bits >> np.uint64(64 - _HASH_BITS)).astype(np.int64)
