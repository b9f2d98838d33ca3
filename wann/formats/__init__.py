"""Network files: ours, and those of the original research code."""

from pathlib import Path

from wann.errors import blaming
from wann.files import read_json, without_stamp, write_json
from wann.formats import native, rieke
from wann.network import Network


def load_network(path: Path) -> Network:
    with blaming(path):
        document = read_json(path)
        if "in_size" in document:
            return rieke.from_record(document)
        return native.from_record(without_stamp(document, native.FORMAT, native.VERSION))


def save_network(network: Network, path: Path) -> None:
    write_json(path, native.FORMAT, native.VERSION, native.to_record(network))
