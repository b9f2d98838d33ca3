"""Training scanning networks on one core, beside torch's own convolutions on the same networks.

python -m benchmarks.scanning [NETWORK...] [--batch 64]
python -m benchmarks.scanning --samples 10000000

Without files it takes a random network for images and one for signals. In torch, the filters of
one stage are one masked `conv2d`. Both sides take the same steps of Adam, and their losses must
agree. With --samples, it times commands on a recording of that length, and on a tenth of it.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

import wann
from wann.network.costs import multiply_adds
from wann.network.filter_bank import filter_bank
from wann.network.graph import BIAS
from wann.network.scan_plan import Map, scan_plan_of
from wann.network.taps import MAX

STEPS, LR = 20, 0.001


class Convolutions(torch.nn.Module):
    def __init__(self, network: wann.Network) -> None:
        super().__init__()
        self.plan, self.stages = scan_plan_of(network), []
        self.weights = torch.nn.Parameter(torch.tensor(network.weights))
        for stage in self.plan.stages:
            reads = [self.plan.reads[at] for at in self.plan.read_of[stage.connections]]
            is_tap = np.array([read.map.neuron != BIAS for read in reads], bool)
            taps = [read for read in reads if read.map.neuron != BIAS]
            maps = list(dict.fromkeys(read.map for read in taps))
            places = np.array([(maps.index(read.map), *read[1:]) for read in taps]).reshape(-1, 3).T
            targets = stage.entries % len(stage.neurons)
            self.stages.append((stage, maps, places, targets, is_tap))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        plan = self.plan
        grid = x.view(-1, *plan.shape).permute(0, 3, 1, 2)
        # Each map is a channel of a block, and blocks are pooled whole.
        known = {plan.maps[at]: (grid, at) for at in range(plan.shape[2])}
        pooled: dict[tuple[int, int], torch.Tensor] = {}

        def find(of: Map) -> tuple[torch.Tensor, int]:
            if of not in known:
                block, at = find(plan.halved[of])
                if (key := (id(block), of.pool)) not in pooled:
                    size = [min(2, side) for side in block.shape[2:]]
                    rest = [side % 2 * (side > 1) for side in block.shape[2:]]
                    even = functional.pad(block, (0, rest[1], 0, rest[0])) if any(rest) else block
                    pool = functional.max_pool2d if of.pool == MAX else functional.avg_pool2d
                    pooled[key] = pool(even, size)
                known[of] = pooled[key], at
            return known[of]

        def gathered(maps: list[Map]) -> tuple[list[torch.Tensor], list[int]]:
            """As few tensors as there are blocks, and the order of the maps in them."""
            blocks: dict[int, list[int]] = {}
            for place, each in enumerate(maps):
                blocks.setdefault(id(find(each)[0]), []).append(place)
            parts = [
                find(maps[places[0]])[0][:, [find(maps[place])[1] for place in places]]
                for places in blocks.values()
            ]
            return parts, [place for places in blocks.values() for place in places]

        for stage, maps, (sources, rows, columns), targets, is_tap in self.stages:
            count, weights = len(stage.neurons), self.weights[stage.connections]
            bias = torch.zeros(count).index_put((torch.tensor(targets[~is_tap]),), weights[~is_tap])
            parts, order = gathered(maps)
            if not maps:
                sums = bias[:, None, None].expand(len(x), count, *plan.map_of(stage)[1:3])
            elif plan.scans(stage):
                up, left, right = rows.max(), max(0, columns.max()), max(0, -columns.min())
                kernel = torch.zeros(count, len(maps), up + 1, left + right + 1)
                at = targets[is_tap], np.argsort(order)[sources], up - rows, left - columns
                kernel = kernel.index_put(tuple(map(torch.tensor, at)), weights[is_tap])
                padded = functional.pad(torch.cat(parts, 1), (left, right, up, 0))
                sums = functional.conv2d(padded, kernel, bias)
            else:
                sizes = np.array([maps[place].rows * maps[place].columns for place in order])
                starts = (sizes.cumsum() - sizes)[np.argsort(order)][sources]
                cells = starts + rows * np.array([each.columns for each in maps])[sources] + columns
                at = torch.tensor(targets[is_tap]), torch.tensor(cells)
                matrix = torch.zeros(count, sizes.sum()).index_put(at, weights[is_tap])
                flat = torch.cat([part.flatten(1) for part in parts], 1)
                sums = functional.linear(flat, matrix, bias)[..., None, None]
            block = (
                sums
                if stage.activation.name == "linear"
                else getattr(sums, stage.activation.name)()
            )
            known |= {plan.maps[neuron]: (block, at) for at, neuron in enumerate(stage.neurons)}
        return block.flatten(1)


def compared(name: str, network: wann.Network, batch: int) -> None:
    rng, count = np.random.default_rng(0), STEPS * batch
    x = rng.standard_normal((count, network.num_inputs), np.float32)
    data = wann.Dataset(x, np.arange(count) % network.num_outputs)
    training = wann.Training(lr=LR, batch_size=batch, num_epochs=1, shuffle=False)
    network = wann.evaluate([network.with_preprocessing(None)], data, training)[0].network
    ours, theirs = [], []
    for _ in range(3):
        began = time.process_time()
        [score] = wann.evaluate([network], data, training)
        ours.append(time.process_time() - began)
        module, began = Convolutions(network), time.process_time()
        optimizer = torch.optim.Adam(module.parameters(), LR)
        for rows, labels in zip(
            torch.tensor(x).split(batch), torch.tensor(data.y).long().split(batch), strict=True
        ):
            optimizer.zero_grad()
            (loss := functional.cross_entropy(module(rows), labels)).backward()
            optimizer.step()
        theirs.append(time.process_time() - began)
    np.testing.assert_allclose(score.batch_losses[0, -1], loss.item(), rtol=1e-2)
    times = " | ".join(f"{1e6 * min(each) / count:.1f}" for each in (ours, theirs))
    sizes = f"{network.num_connections:,} | {multiply_adds(network):,}"
    print(f"| {name} | {sizes} | {times} | {min(theirs) / min(ours):.1f} |", flush=True)


def measured(*arguments: object) -> str:
    command = "/usr/bin/time", "-f", "%e s, %M kB", sys.executable, "-m", "search.cli", *arguments
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return done.stderr.splitlines()[-1]


def long_recordings(most: int) -> None:
    print("| samples | a search of one generation | predict |\n|---|---|---|")
    for count in most // 10, most:
        at, rng = np.arange(count), np.random.default_rng(0)
        kind = at // 5000 % 3
        axes = {name: np.sin(at * (1 + kind) / 4) + rng.normal(size=count) for name in "xyz"}
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame({"ms": 20 * at, **axes, "kind": kind}).round(3).to_csv(
                file := f"{folder}/log.csv", index=False
            )
            flags = "--target=kind", "--time=ms", "--window=128", "--generations=1"
            search = measured("search", "--data", file, *flags, f"--out={folder}/run")
            predict = measured(
                "predict", f"{folder}/run/champion.json", file, f"--out={folder}/p.csv"
            )
        print(f"| {count:,} | {search} | {predict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", type=Path, nargs="*")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--samples", type=int)
    given = parser.parse_args()
    if given.samples:
        return long_recordings(given.samples)
    torch.set_num_threads(1)
    networks = {str(file): wann.Network.load(file) for file in given.networks} or {
        f"random, {shape}": filter_bank(shape, 10, 1000, ["relu"], True, np.random.default_rng(0))
        for shape in [(28, 28, 1), (128, 1, 6)]
    }
    print(
        "| network | weights | multiply-adds | our µs a case | torch's | ratio |\n"
        + "|---" * 6
        + "|"
    )
    for name, network in networks.items():
        compared(name, network, given.batch)


if __name__ == "__main__":
    main()
