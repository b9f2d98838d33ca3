"""Every method as plain loops in double precision, written from docs/methods.md alone.

It shares no code with the product. To pin its results again:

python -m tests.reference.plain > tests/reference/values.json
"""

import json
import math
import random

FUNCTIONS = {
    "linear": lambda x: x,
    "step": lambda x: float(x > 0),
    "sine": lambda x: math.sin(math.pi * x),
    "gaussian": lambda x: math.exp(-x * x / 2),
    "tanh": math.tanh,
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "inverse": lambda x: -x,
    "abs": abs,
    "relu": lambda x: max(x, 0),
    "cosine": lambda x: math.cos(math.pi * x),
    "squared": lambda x: x * x,
}
BIAS, INPUTS, ROWS, BATCH = -1, 5, 16, 8
SHARED_WEIGHTS = [-2, -0.5, 1]
RATES = {"sgd": 0.2, "adam": 0.02, "adadelta": 0.5}


class Net:
    """A hidden neuron of every activation, each fed by an input and an earlier neuron."""

    def __init__(self, num_outputs, rng):
        self.outputs = list(range(INPUTS, INPUTS + num_outputs))
        self.hidden = [self.outputs[-1] + 1 + at for at in range(len(FUNCTIONS))]
        self.names = dict.fromkeys(self.outputs, "linear") | dict(
            zip(self.hidden, FUNCTIONS, strict=True)
        )
        self.pairs = [(0, self.outputs[0]), (BIAS, self.outputs[-1])]
        for at, neuron in enumerate(self.hidden):
            self.pairs += [(at % INPUTS, neuron), (rng.choice([BIAS, *self.hidden[:at]]), neuron)]
            self.pairs.append((neuron, self.outputs[at % num_outputs]))

    def arguments(self):
        return [INPUTS, len(self.outputs), self.pairs, list(self.names.values())]

    def forward(self, weights, x):
        values, sums = {BIAS: 1, **dict(enumerate(x))}, {}
        for neuron in self.hidden + self.outputs:
            incoming = zip(self.pairs, weights, strict=True)
            sums[neuron] = sum(w * values[a] for (a, b), w in incoming if b == neuron)
            values[neuron] = FUNCTIONS[self.names[neuron]](sums[neuron])
        return values, sums

    def there_and_back(self, weights, back, x, label):
        """The loss, each neuron's value and each connection's gradient."""
        values, sums = self.forward(weights, x)
        total = sum(math.exp(values[neuron]) for neuron in self.outputs)
        errors = {n: math.exp(values[n]) / total - (n == INPUTS + label) for n in self.outputs}
        for neuron in reversed(self.hidden):
            function, at = FUNCTIONS[self.names[neuron]], sums[neuron]
            slope = (function(at + 1e-7) - function(at - 1e-7)) / 2e-7
            outgoing = zip(self.pairs, back, strict=True)
            errors[neuron] = slope * sum(w * errors[b] for (a, b), w in outgoing if a == neuron)
        gradients = [values[a] * errors[b] for a, b in self.pairs]
        return math.log(total) - values[INPUTS + label], values, gradients


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def optimizer_step(name, gradient, state, count):
    first, second = state
    if name == "adam":
        state[:] = first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + gradient**2 / 1000
        return first / (1 - 0.9**count) / (math.sqrt(second / (1 - 0.999**count)) + 1e-8)
    if name == "adadelta":
        second = 0.9 * second + 0.1 * gradient**2
        step = gradient * math.sqrt((first + 1e-6) / (second + 1e-6))
        state[:] = 0.9 * first + 0.1 * step**2, second
        return step
    return gradient


def train(net, weights, feedback, rows, rule, optimizer):
    weights, states, losses, lr = list(weights), [[0, 0] for _ in weights], [], RATES[optimizer]
    for start in range(0, ROWS, BATCH):
        back = feedback if rule == "feedback_alignment" else weights
        passes = [net.there_and_back(weights, back, *row) for row in rows[start : start + BATCH]]
        losses.append(mean(loss for loss, _, _ in passes))
        for i, (a, b) in enumerate(net.pairs):
            if b in net.outputs or rule in ("backprop", "feedback_alignment"):
                gradient = mean(gradients[i] for _, _, gradients in passes)
                weights[i] -= lr * optimizer_step(optimizer, gradient, states[i], len(losses))
            elif rule == "hebbian":
                weights[i] += lr * mean(v[b] * (v[a] - v[b] * weights[i]) for _, v, _ in passes)
    return {"rule": rule, "optimizer": optimizer, "lr": lr, "losses": losses, "weights": weights}


def consolidation(net, weights, anchor, rows):
    """The Fisher diagonal at `anchor`, and one step from `weights` under its penalty."""
    strength, lr = 40, 0.1
    at_anchor, now = (
        list(zip(*(net.there_and_back(own, own, *row)[2] for row in rows), strict=True))
        for own in (anchor, weights)
    )
    fisher, penalty, stepped = [mean(g * g for g in column) for column in at_anchor], 0, []
    for weight, old, own, gradients in zip(weights, anchor, fisher, now, strict=True):
        penalty += strength / 2 * own * (weight - old) ** 2
        pull = mean(gradients) + strength * own * (weight - old)
        stepped.append(weight - lr * pull / max(1, strength * own))
    given = {"lambda": strength, "lr": lr, "anchor": anchor}
    return given | {"fisher": fisher, "penalty": penalty, "weights": stepped}


def swing_up(net, weight, state, steps):
    (x, v, angle, spin), total = state, 0
    for _ in range(steps):
        s, c = math.sin(angle), math.cos(angle)
        action = net.forward([weight] * len(net.pairs), [x, v, c, s, spin])[0][INPUTS]
        push = 10 * max(-1, min(1, action)) - 0.1 * v
        dv = (-0.6 * spin**2 * s + 1.5 * 9.82 * s * c + 4 * push) / (4 - 1.5 * c * c)
        dspin = (-0.9 * spin**2 * s * c + 6 * 9.82 * s + 6 * push * c) / (2.4 - 0.9 * c * c)
        x, v, angle, spin = x + v / 100, v + dv / 100, angle + spin / 100, spin + dspin / 100
        total += (math.cos(angle) + 1) / 2 * math.cos(math.pi * x / 4.8)
    return total


def sampled(image, x, y):
    """Bilinearly, with 0 outside."""
    return sum(
        pixel * max(0, 1 - abs(x - across)) * max(0, 1 - abs(y - down))
        for down, row in enumerate(image)
        for across, pixel in enumerate(row)
    )


def resized_and_deskewed(image, size):
    places = [(at + 0.5) * len(image) / size - 0.5 for at in range(size)]
    small = [[sampled(image, x, y) / 255 for x in places] for y in places]
    pixels = [(x, y, small[y][x]) for y in range(size) for x in range(size)]
    mass = sum(value for _, _, value in pixels)
    mean_x, mean_y = (sum(each[axis] * each[2] for each in pixels) / mass for axis in (0, 1))
    mu11 = sum((x - mean_x) * (y - mean_y) * value for x, y, value in pixels)
    skew = mu11 / sum((y - mean_y) ** 2 * value for _, y, value in pixels)
    return [sampled(small, x + skew * (y - size / 2), y) for x, y, _ in pixels]


def values():
    rng = random.Random(0)

    def drawn(count):
        return [round(rng.uniform(-1, 1), 4) for _ in range(count)]

    net, policy = Net(3, rng), Net(1, rng)
    rows = [(drawn(INPUTS), rng.randrange(3)) for _ in range(ROWS)]
    weights, feedback, anchor = (drawn(len(net.pairs)) for _ in range(3))
    rules, start = ("backprop", "feedback_alignment", "hebbian", "last_layer"), [0.1, -0.2, 2, 0.3]
    shared = [[weight] * len(net.pairs) for weight in SHARED_WEIGHTS]
    stroke = [[max(0, 250 - 60 * abs(2 * x + y - 14)) for x in range(10)] for y in range(10)]
    return {
        "network": [*net.arguments(), weights],
        "rows": list(zip(*rows, strict=True)),
        "feedback": feedback,
        "training": [train(net, weights, feedback, rows, r, o) for r in rules for o in RATES],
        "consolidation": consolidation(net, weights, anchor, rows),
        "shared weights": SHARED_WEIGHTS,
        "shared losses": [mean(net.there_and_back(w, w, *row)[0] for row in rows) for w in shared],
        "policy": policy.arguments(),
        "start": start,
        "picture": stroke,
        "picture at 6x6": resized_and_deskewed(stroke, 6),
        "returns in 20 steps": [swing_up(policy, weight, start, 20) for weight in SHARED_WEIGHTS],
    }


if __name__ == "__main__":
    print(json.dumps(json.loads(json.dumps(values()), parse_float=lambda x: round(float(x), 7))))
