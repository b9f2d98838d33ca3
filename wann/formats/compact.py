"""Settings that hold many networks, as one block of bytes. Relatives take little room in it.

It is zlib of: a line of JSON, and then the networks' arrays end to end, in little-endian order.
"""

import io
import json
import zlib
from typing import Any, TypeVar

from wann.errors import InputError
from wann.settings import Settings

_Model = TypeVar("_Model", bound=Settings)
_MOST_BYTES = 2_000_000_000


def compact(model: Settings) -> bytes:
    arrays = io.BytesIO()
    line = json.dumps(model.model_dump(context=arrays), allow_nan=False).encode()
    return zlib.compress(b"%b\n%b" % (line, arrays.getvalue()), level=1)


def expanded(kind: type[_Model], block: bytes) -> _Model:
    """The networks are not checked, which would take longer than scoring them."""
    try:
        arrays = io.BytesIO(zlib.decompressobj().decompress(block, _MOST_BYTES))
        record: Any = json.loads(arrays.readline())
    except (zlib.error, ValueError) as error:
        raise InputError(f"holds a damaged block of networks ({error})") from None
    return kind.model_validate(record, context=io.BytesIO(arrays.read()))
