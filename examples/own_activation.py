"""Let a search choose between softsign and ReLU for each hidden neuron."""

import numpy as np

import search
import wann


@wann.activation
def softsign(x):
    return x / (1 + np.abs(x))


if __name__ == "__main__":
    found = search.evolve("digits", activations=[softsign, "relu"], generations=8, workers=0)
    print(found.champion.activations.count(softsign), "softsign neurons in", found.folder)
