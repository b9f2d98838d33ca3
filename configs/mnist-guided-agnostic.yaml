# Guided search on MNIST with one shared weight. The result is invariant by construction: in effect
# a network of integer weights, found with gradients. For a search without any, see mnist-agnostic.
data:
  name: mnist
  size: 16
  deskew: true

agnostic:
  # With the path length and activations below, predictions are the same at every weight but 0.
  # These values only set how sure the network is of them, which the loss depends on.
  weight_values: [-0.6, 0.6]
  num_samples: null

evolution:
  guided: true
  max_connections: 1849
  num_sizes: 1
  population_size: 2
  path_length: 4
  activations: [linear, inverse, abs, relu]

run:
  generations: 800
