"""The functions in examples/ beside their built-in counterparts, and Pendulum beside Gymnasium."""

import gymnasium
import numpy as np

import wann
from benchmarks import workload
from examples.own_activation import softsign
from examples.own_environment import Pendulum
from examples.own_loss import quantile
from examples.own_rule import instar


def seconds(networks, task, scoring) -> float:
    return workload.least_seconds(lambda: wann.evaluate(networks, task, scoring), 7)


def all_hidden(networks, activation) -> list[wann.Network]:
    return [
        wann.Network(
            net.num_inputs,
            net.num_outputs,
            net.connections,
            ["linear"] * net.num_outputs + [activation] * net.num_hidden,
        )
        for net in networks
    ]


def steps_a_second(task: wann.Dynamics) -> float:
    """With networks of two hidden neurons, and 128 episodes for each."""
    rng, at_zero = np.random.default_rng(0), wann.WeightAgnostic(weight_values=[0], num_trials=128)
    networks = [workload.random_network(rng, 12, task.num_inputs, 1) for _ in range(96)]
    return len(networks) * at_zero.num_trials * task.max_steps / seconds(networks, task, at_zero)


def comparisons():
    networks, classes = workload.classifiers(48, 600), workload.random_rows(30_000)
    amounts, usual = wann.Dataset(classes.x, classes.x[:, : workload.OUTPUTS]), wann.Training()
    example = seconds(all_hidden(networks, softsign), classes, usual)
    for name in "tanh", "relu":
        yield "softsign", name, example / seconds(all_hidden(networks, name), classes, usual)
    example = seconds(networks, amounts, wann.Training(loss=quantile))
    yield "quantile", "squared error", example / seconds(networks, amounts, usual)
    rules = (wann.Training(learning_rule=rule) for rule in (instar, "hebbian"))
    example, oja = (seconds(networks, classes, rule) for rule in rules)
    yield "instar", "Oja's rule", example / oja
    yield "Pendulum", "swing-up", steps_a_second(wann.SwingUp(200)) / steps_a_second(Pendulum())


def gymnasium_steps_a_second(count: int = 20_000) -> float:
    """Without any network."""
    environment, action = gymnasium.make("Pendulum-v1"), np.zeros(1, np.float32)
    environment.reset(seed=0)
    return count / workload.least_seconds(lambda: [environment.step(action) for _ in range(count)])


def main() -> None:
    rows = ([example, other, f"{ratio:.2f}"] for example, other, ratio in comparisons())
    workload.print_table(["example", "against", "ratio of times"], rows)
    ours, theirs = steps_a_second(Pendulum()), gymnasium_steps_a_second()
    print(f"Pendulum: {ours:,.0f} steps a second, Gymnasium {theirs:,.0f}: {ours / theirs:,.0f}x")


if __name__ == "__main__":
    main()
