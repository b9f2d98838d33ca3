"""Rows for a network that has an encoding already, and may have met some of them."""

import numpy as np

from wann.data.rows import Rows, checksum_of
from wann.data.seen_rows import NEW, TEST, TRAIN, VALIDATION, SeenRows
from wann.data.split import SplitName
from wann.data.splitting import Splitter, first_role_of_group
from wann.encoding.options import Preparation
from wann.encoding.preprocessing import Preprocessing
from wann.tasks.assembly import (
    Assembly,
    TestReader,
    about_new_rows,
    encoded_as,
    lacking_test,
    with_warnings,
)
from wann.tasks.dataset import Dataset


def prepare_again(
    given: dict[SplitName, Rows],
    options: Preparation,
    name: str,
    known: Preprocessing,
    read_test: TestReader | None,
    splits_new_rows: bool,
) -> Dataset:
    """Without `splits_new_rows`, the rows that the network has not met are all for testing."""
    known = known.changed(threshold=None)  # Training would undo it.
    given, keys = encoded_as(known, given, options)
    rows, own_keys, checksum = given["train"], keys["train"], checksum_of(given)
    is_same, seen = checksum == known.checksum, SeenRows.unpacked(known.row_hashes or "")
    splitter = Splitter.of(given, options, known, has_test_file=read_test is not None)
    said = [] if is_same else about_new_rows(rows, known)
    if not (is_same or splits_new_rows):
        roles = np.minimum(seen.roles_of(own_keys), TEST)
        if rows.are_windows and rows.groups is not None:  # Not every shifted one is known again.
            roles = first_role_of_group(roles, rows.groups)
        is_unseen = TRAIN not in roles
        unweighted = options.model_copy(update={"class_weights": None})
        assembly = Assembly(given, keys, np.where(is_unseen, TRAIN, roles), seen, unweighted)
        data = assembly.dataset(known, name, read_test=None)
        data.is_unseen, data.preprocessing = is_unseen, known
        return with_warnings(data, *said)
    if known.predates_hashes and is_same:
        # Its splits let copies through, and a run must go on with the rows that it trains on.
        roles = splitter.roles(rows)
        seen = seen.with_rows(own_keys, roles)
        roles[(roles == TEST) & own_keys.is_rare & (seen.roles_of(own_keys) < TEST)] = NEW
    else:
        is_unknown = known.row_hashes is None
        seen = SeenRows.all_trained(own_keys) if is_unknown else seen
        roles, seen = splitter.roles_keeping_seen(rows, own_keys, seen, is_same or is_unknown)
        seen = seen.with_split(keys.get("validation"), VALIDATION)
        known = known.changed(checksum=checksum, row_hashes=seen.packed())
    data = Assembly(given, keys, roles, seen, options).dataset(known, name, read_test)
    return with_warnings(data, *lacking_test(data, splitter), *said)
