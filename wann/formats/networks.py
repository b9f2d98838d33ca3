"""Network files: ours, and those of the original research code."""

from pathlib import Path

from wann.errors import InputError, blaming
from wann.files import MAX_NETWORK_BYTES, read_bytes, read_json, write_json
from wann.formats import native, rieke, wann_out
from wann.network.network import Network


def load_network(path: Path, num_inputs: int | None, num_outputs: int | None) -> Network:
    with blaming(path):
        if path.suffix.lower() == ".out":
            return wann_out.from_table(read_bytes(path, MAX_NETWORK_BYTES), num_inputs, num_outputs)
        if path.suffix.lower() == ".h5":
            raise InputError(
                "is not a network's file. A learner holds a network for each task: give predict or"
                " export --task, or call wann.Learner.load(path).network_for(task)"
            )
        if (num_inputs, num_outputs) != (None, None):
            raise InputError("states its own numbers of inputs and outputs, unlike a .out file")
        document = read_json(path, MAX_NETWORK_BYTES)
        if "in_size" in document:
            return rieke.from_record(document)
        if "format" not in document and "connections" in document:
            return native.from_record(document)  # Just the arguments of `Network`.
        return native.from_record(native.FORMAT.content(document))


def save_network(network: Network, path: Path) -> None:
    write_json(path, native.FORMAT, native.to_record(network))
