"""The models that a teacher blends for signals."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax
from sklearn import linear_model

from wann.arrays import Floats, Indices
from wann.augmentation.members import Member, Predictor, Problem, trained
from wann.augmentation.warping import warped_copies
from wann.engines.cpu.compiling import kernel
from wann.network.filter_bank import filter_bank
from wann.network.first_filters import fitted_to
from wann.scoring.training import Training

_NETWORKS, _CONNECTIONS, _ROWS_SEEN, _VALUES_SEEN = 3, 2000, 48_000, 2e7
_EPOCHS, _ACTIVATIONS = 3, ("relu", "abs", "sigmoid")
_KERNELS, _THRESHOLDS, _TAPS, _MOST_CHANNELS = 400, 8, 9, 9
_MOST_ROWS_FITTED, _SHARPNESS = 1500, 3.5


def _filters(strength: float, stretches: bool, problem: Problem) -> Predictor:
    """The mean of some scanning networks, or in a fold one, each trained on its own copies."""
    shape, predictors = problem.grid, []
    assert shape
    for number in range(1 if problem.is_trial else _NETWORKS):
        rng = np.random.default_rng([problem.seed, number, round(10 * strength)])
        seen = problem.within(_ROWS_SEEN, _VALUES_SEEN / shape[0], least=64)
        rows = warped_copies(problem.rows, shape, seen // _EPOCHS, strength, rng, stretches)
        network = filter_bank(shape, problem.num_outputs, _CONNECTIONS, _ACTIVATIONS, True, rng)
        network = network.with_weights(fitted_to(network, rows.x, rng))
        training = Training(
            lr=0.02, lr_schedule="linear", weight_decay=0.05, batch_size=32, num_epochs=_EPOCHS
        )
        predictors.append(trained(network, rows, training, problem.seed))
    return lambda x: np.mean([predict(x) for predict in predictors], axis=0)


def filters(problem: Problem) -> Predictor:
    """For signals in which the exact time, size or frequency matters."""
    return _filters(0.5, False, problem)


def warped_filters(problem: Problem) -> Predictor:
    return _filters(1.5, True, problem)


def random_kernels(problem: Problem) -> Predictor:
    """A linear model of how often random filters exceed thresholds, after Dempster and others'
    MiniRocket (2021).
    """
    rng, rows = np.random.default_rng(problem.seed), problem.rows
    rows = rows.at(rng.permutation(len(rows.y))[:_MOST_ROWS_FITTED])
    features = _kernel_features(problem, rows.x, rng)
    fitted = features(rows.x)
    mean, deviation = fitted.mean(axis=0), fitted.std(axis=0) + 1e-3
    is_class = rows.y[:, None] == np.arange(problem.num_outputs)
    targets = rows.y.reshape(len(rows.y), -1) if rows.is_regression else 2.0 * is_class - 1
    model = linear_model.RidgeCV(np.logspace(0, 4, 9))
    model.fit((fitted - mean) / deviation, targets, sample_weight=rows.weights)

    def predict(x: Floats) -> Floats:
        scores = model.predict((features(x) - mean) / deviation).reshape(len(x), -1)
        return np.asarray(
            scores if rows.is_regression else softmax(_SHARPNESS * scores, 1), np.float32
        )

    return predict


def _kernel_features(
    problem: Problem, x: Floats, rng: np.random.Generator
) -> Callable[[Floats], Floats]:
    assert problem.grid
    steps, _, channels = problem.grid
    count = problem.within(_KERNELS, _KERNELS, least=8)
    dilations = (max(1, (steps - 1) / (_TAPS - 1)) ** rng.random(count)).astype(np.int64)
    weights = rng.permuted(np.tile(np.array([2] * 3 + [-1] * 6, np.float32), (count, 1)), axis=1)
    sizes = ((min(channels, _MOST_CHANNELS) + 1) ** rng.random((count, 1))).astype(int)
    mixes = (rng.random((count, channels)).argsort(axis=1) < sizes).astype(np.float32)
    margins = np.where(
        (rng.random(count) < 0.5) & (steps > 2 * _TAPS * dilations), _TAPS // 2 * dilations, 0
    )
    thresholds = np.empty((count, _THRESHOLDS), np.float32)
    for at, case in enumerate(rng.integers(len(x), size=count)):
        mixed = np.pad(x[case].reshape(steps, channels) @ mixes[at], _TAPS // 2 * dilations[at])
        taps = mixed[np.arange(steps)[:, None] + dilations[at] * np.arange(_TAPS)]
        thresholds[at] = np.quantile(taps @ weights[at], rng.random(_THRESHOLDS))

    def features(x: Floats) -> Floats:
        cases = np.ascontiguousarray(x.reshape(len(x), steps, channels).transpose(0, 2, 1)).copy()
        shares = np.empty((len(x), count, _THRESHOLDS), np.float32)
        scratch = np.zeros(steps + _TAPS * dilations.max(), np.float32), np.empty(steps, np.float32)
        _exceeding.using()(cases, mixes, weights, dilations, margins, thresholds, *scratch, shares)
        return shares.reshape(len(x), -1)

    return features


@kernel
def _exceeding(
    cases: Floats,
    mixes: Floats,
    weights: Floats,
    dilations: Indices,
    margins: Indices,
    thresholds: Floats,
    padded: Floats,
    sums: Floats,
    shares: Floats,
) -> None:
    """Cases x kernels x thresholds: at what share of its steps the filtered case is above."""
    steps, middle = len(sums), (len(padded) - len(sums)) // 2
    mixed = padded[middle : middle + steps]
    for case in range(len(cases)):
        for number in range(len(dilations)):
            for step in range(steps):
                mixed[step] = sums[step] = 0
            for channel in range(mixes.shape[1]):
                values = cases[case, channel]
                for step in range(steps if mixes[number, channel] else 0):
                    mixed[step] += values[step]
            for tap in range(_TAPS):
                weight = weights[number, tap]
                values = padded[middle + (tap - _TAPS // 2) * dilations[number] :]
                for step in range(steps):
                    sums[step] += weight * values[step]
            values = sums[margins[number] : steps - margins[number]]
            for place in range(_THRESHOLDS):
                threshold, count = thresholds[number, place], np.int32(0)
                for step in range(len(values)):
                    count = np.int32(count + (values[step] > threshold))
                shares[case, number, place] = count / len(values)


MEMBERS: dict[Member, float] = {warped_filters: 0.2, filters: 0.15, random_kernels: 0.65}
"""With their shares where the rows are too few to choose by."""
