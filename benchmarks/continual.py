"""The Fisher's one backward pass against one per row, and a learner's costs over 100 tasks."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

import wann
from benchmarks.workload import least_seconds
from wann.data.split import Split
from wann.engines.choice import choose_engine

FISHER_ROWS, NUM_TASKS = 200, 100


def fisher_row_by_row(model: torch.nn.Module, rows: Split) -> np.ndarray:
    """The usual way, on a plain torch model."""
    sums = [torch.zeros_like(parameter) for parameter in model.parameters()]
    for x, y in zip(torch.tensor(rows.x), torch.tensor(rows.y).long(), strict=True):
        loss = torch.nn.functional.cross_entropy(model(x), y)
        for total, gradient in zip(
            sums, torch.autograd.grad(loss, model.parameters()), strict=True
        ):
            total.addcmul_(gradient, gradient)
    return torch.nn.utils.parameters_to_vector(sums).numpy() / len(rows.y)


def compare_fishers(data: wann.Dataset, width: int) -> None:
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    model = torch.nn.Sequential(
        linear(784, width), relu(), linear(width, width), relu(), linear(width, 10)
    )
    network = wann.dense_network(784, [width, width], 10)
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach().numpy()
    for count in (FISHER_ROWS, 10 * FISHER_ROWS):
        rows = Split(data.x[:count], data.y[:count])
        expected = fisher_row_by_row(model, rows)
        slow = least_seconds(partial(fisher_row_by_row, model, rows), 7)
        line = f"784-{width}-{width}-10, {count} rows: {slow * 1e3:.1f} ms row by row"
        for name in ("cpu", "torch"):
            fisher = choose_engine(name).fisher
            np.testing.assert_allclose(fisher(network, weights, rows), expected, 1e-2, 1e-8)
            fast = least_seconds(partial(fisher, network, weights, rows), 7)
            line += f", {name} {fast * 1e3:.2f} ms ({slow / fast:.0f}x)"
        print(line)


def follow_many_tasks(data: wann.Dataset) -> None:
    tasks = wann.Permuted(data, NUM_TASKS)
    learner = wann.Learner(wann.dense_network(784, [100, 100], 10))
    seconds, sizes = [], []
    with tempfile.TemporaryDirectory() as folder:
        for task in range(NUM_TASKS):
            permuted = tasks.task(task)
            started = time.process_time()
            learner.learn(permuted)
            seconds.append(time.process_time() - started)
            learner.save(path := Path(folder, "learner.h5"))
            sizes.append(path.stat().st_size)
    medians = " ".join(f"{s:.3f}" for s in np.median(np.reshape(seconds, (5, -1)), axis=1))
    print(f"Seconds to learn a task, median of each fifth of {NUM_TASKS} tasks: {medians}")
    head = learner.state.heads[0].weights.nbytes
    growth = (sizes[-1] - sizes[0]) / (NUM_TASKS - 1)
    print(f"learner.h5: {sizes[0]:,} bytes, then {growth:,.0f} more per task; a head is {head:,}")


def main() -> None:
    torch.set_num_threads(1)
    data = wann.load_dataset("mnist", size=28, deskew=False)
    for width in (20, 100, 400):
        compare_fishers(data, width)
    follow_many_tasks(wann.Dataset(data.x[:10_000], data.y[:10_000], data.validation))


if __name__ == "__main__":
    main()
