"""Finding, downloading and reading image sets in MNIST's file format."""

import gzip
import hashlib
import io
import itertools
import math
import os
import re
import sys
import urllib.request
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wann.errors import InputError, blaming
from wann.files import (
    MAX_DATA_BYTES,
    MAX_ROWS,
    MAX_VALUES,
    PathLike,
    read_bytes,
    require_count,
    require_size,
    write_atomically,
)

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_LONGEST_HEADER = 16


@dataclass(frozen=True)
class Source:
    mirror: str
    checksums: tuple[str, ...]
    """MD5 of each of `FILES`, decompressed, since mirrors compress differently."""


SOURCES = {
    "mnist": Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        (
            "6bbc9ace898e44ae57da46a324031adb",
            "a25bea736e30d166cdddb491f175f624",
            "2646ac647ad5339dbf082846283269ea",
            "27ae3e4e09519cfbb04c329615203637",
        ),
    ),
    "fashion-mnist": Source(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
        (
            "f4a8712d7a061bf5bd6d2ca38dc4d50a",
            "9018921c3c673c538a1fc5bad174d6f9",
            "8181f5470baa50b63fa0f6fddb340f0a",
            "15d484375f8d13e6eb1aabb0c3f46965",
        ),
    ),
}


def read_image_set(name: str, root: PathLike | None) -> list[NDArray[np.uint8]]:
    """Training images and labels, then test images and labels.

    A folder that the user names is only read, so that a mistyped one gives an error and not a
    download. Without one, the files are fetched once into the user's cache.
    """
    root = root or os.environ.get("WANN_DATA")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "wann"
    folder = Path(root or cache).expanduser() / name
    arrays = []
    for file, checksum in zip(FILES, SOURCES[name].checksums, strict=True):
        path = folder / file if (folder / file).is_file() else folder / f"{file}.gz"
        if not path.exists():
            if root:
                raise InputError(
                    f"{name} is missing: there is no {path}. Put its four files in that folder,"
                    " or set neither WANN_DATA nor a root to have them downloaded"
                )
            _download(name, path, checksum)
        arrays.append(read_array(path))
    return arrays


def read_folder(folder: Path) -> list[NDArray[np.uint8]]:
    """As `read_image_set`, for a set of the user's. Its test files may be missing."""
    arrays: list[NDArray[np.uint8]] = []
    for split, kind in itertools.product(("train", "t10k|test"), ("images", "labels")):
        name = re.compile(rf"({split})[-_.]{kind}[-_.]idx\d-ubyte(\.gz)?$", re.IGNORECASE)
        paths = sorted(path for path in folder.iterdir() if name.search(path.name))
        if len({path.name.removesuffix(".gz") for path in paths}) > 1:
            raise InputError(f"has both {paths[0].name} and {paths[-1].name}; keep one set")
        if not paths and len(arrays) == 2:
            break
        if not paths:
            raise InputError(f"has no IDX file named like {FILES[len(arrays)]}")
        arrays.append(read_array(paths[0]))
    return arrays


def read_array(path: Path) -> NDArray[np.uint8]:
    with blaming(path):
        return _parse(read_bytes(path, MAX_DATA_BYTES), is_gzipped=path.suffix == ".gz")


def _download(name: str, path: Path, checksum: str) -> None:
    mirror = os.environ.get("WANN_MIRROR")
    url = f"{mirror.rstrip('/')}/{name}" if mirror else SOURCES[name].mirror
    url += f"/{path.name}"
    print(f"Downloading {url}", file=sys.stderr)
    with blaming(url):
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                content = response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise InputError(
                f"the download failed ({error}). Set WANN_DATA to a folder that holds"
                f" {name}/{path.name} and its three companions"
            ) from None
        found = hashlib.md5(_decompressed(content), usedforsecurity=False).hexdigest()
        if found != checksum:
            raise InputError(f"the checksum is {found}, not {checksum}; nothing was kept")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


def _decompressed(content: bytes, size: int = -1) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"damaged or truncated ({error})") from None


def _parse(content: bytes, is_gzipped: bool) -> NDArray[np.uint8]:
    head = _decompressed(content, _LONGEST_HEADER) if is_gzipped else content
    if head[:4] not in (b"\0\0\x08\x01", b"\0\0\x08\x03"):
        raise InputError("not an IDX file of images or labels")
    start = 4 + 4 * head[3]
    shape = [int.from_bytes(head[at : at + 4]) for at in range(4, start, 4)]
    require_size(size := start + math.prod(shape), MAX_DATA_BYTES)
    require_count(math.prod(shape), MAX_VALUES, "values")
    require_count(shape[0], MAX_ROWS, "rows")
    content = _decompressed(content, size + 1) if is_gzipped else content
    if len(content) != size:
        raise InputError(f"truncated or damaged: its length does not fit its shape {shape}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
